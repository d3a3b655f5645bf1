"""Where a database transaction begins and ends."""

from horizon_lint.laravel.hierarchy import facade
from horizon_lint.laravel.routing.spellings import PENDING_DISPATCH, configure
from horizon_lint.laravel.routing.tracer import tracer_of
from horizon_lint.php.frames import Call
from horizon_lint.php.library import ANY, Library
from horizon_lint.php.values import ABSENT, Closure, Object, Value

library = Library()


@library.method(
    rf"{facade('db')} illuminate\database\connectioninterface illuminate\database\databasemanager {ANY}", "transaction"
)
def _transaction(call: Call) -> Value:
    tracer, callback = tracer_of(call), call.argument(0, "callback", ABSENT)
    if not isinstance(callback, Closure):
        return call.unknown()
    with tracer.inside_transaction(call.span.first_line()):
        result = call.invoke(callback)
    if isinstance(result, Object) and result.name == PENDING_DISPATCH and tracer.transaction is None:
        call.method(result, "aftercommit")  # it is handed out of the transaction, and sent only then
    return result


@library.function("defer")
@library.method(ANY, "afterCommit afterResponse terminating")
def _outside_transaction(call: Call) -> Value:
    if not call.arguments:
        return configure(call) if call.name == "aftercommit" else call.unknown()
    with tracer_of(call).inside_transaction(None):
        return call.unknown()
