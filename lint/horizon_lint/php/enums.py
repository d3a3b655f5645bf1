"""The methods that every enum has."""

from horizon_lint.php.declarations import Class
from horizon_lint.php.frames import Call
from horizon_lint.php.objects import enum_case
from horizon_lint.php.operators import binary, truth
from horizon_lint.php.values import NEVER, NULL, Case, Known, Value, force, list_of, text_of, unknown_from


def enum_method(cls: Class, call: Call) -> Value:
    if cls.error:
        return call.machine.syntax_error(cls.file, cls.error)
    cases = [enum_case(call.machine, cls, name) for name in cls.cases]
    if call.name == "cases":
        return list_of(cases, call.span)
    if call.name not in ("from", "tryfrom"):
        return call.unknown()

    def find(wanted: Value) -> Value:
        # Two strings are compared as text, so that "01" is not the case "1".
        values = [enum_value(case) for case in cases]
        verdicts = [truth(binary("===" if text_of(v) and text_of(wanted) else "==", v, wanted, None)) for v in values]
        if not isinstance(wanted, Known) or None in verdicts:
            return unknown_from([wanted], "the case is chosen at run time", call.span).derived(cls.name)
        return cases[verdicts.index(True)] if True in verdicts else NEVER if call.name == "from" else NULL

    return call.machine.each(call.argument(0), find)


def enum_value(value: Value) -> Value:
    """A backed case's value, a pure case's name, and anything else as it is."""
    return force(value.properties.get("value") or value.properties["name"]) if isinstance(value, Case) else value
