"""Laravel's helpers, as far as names and numbers pass through them."""

from horizon_lint.laravel.support import application, collections, strings
from horizon_lint.php.builtins import BUILTINS
from horizon_lint.php.library import Library

SUPPORT = Library().including(BUILTINS, application.library, collections.library, strings.library)
