"""Checks users' files against the published JSON Schemas, and says what is wrong in one line."""

import json
from pathlib import Path
from typing import Any

from horizon_lint.errors import RunError, suggestion


def validate(document: Any, schema_name: str, path: str) -> None:
    from jsonschema import Draft202012Validator

    schema = json.loads(Path(__file__).with_name(f"{schema_name}.schema.json").read_bytes())
    errors = list(Draft202012Validator(schema).iter_errors(document))
    if not errors:
        return
    # A misspelt key also makes a required one go missing, and the misspelling is the cause.
    error = min(errors, key=lambda error: error.validator != "additionalProperties")
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error.absolute_path)
    expected: Any = error.validator_value
    found: Any = error.instance
    rules: Any = error.schema
    match error.validator:
        case "additionalProperties":
            key = next(key for key in found if key not in rules["properties"])
            place, problem = f"{place}.{key}", "is not a known key" + suggestion(key, rules["properties"])
        case "enum":
            problem = f"must be one of {', '.join(expected)}{suggestion(str(found), expected)}"
        case "type":
            problem = f"must be of type {expected if isinstance(expected, str) else ' or '.join(expected)}"
        case "required":
            problem = f'needs the key "{next(key for key in expected if key not in found)}"'
        case "const":
            problem = f"must be {expected}"
        case "minimum":
            problem = f"must be at least {expected}"
        case "minItems" | "minLength":
            problem = "must not be empty" if expected == 1 else f"needs at least {expected} items"
        case _:
            problem = f"breaks the limit {error.validator} = {expected}"
    raise RunError(f"{path}: {place.lstrip('.') or 'the file'} {problem}")
