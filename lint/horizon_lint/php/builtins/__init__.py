"""PHP's own functions. One that is missing here gives an unknown."""

from horizon_lint.php.builtins import arrays, language, text
from horizon_lint.php.library import Library

BUILTINS = Library().including(arrays.library, language.library, text.library)
