"""Real PHP runs generated code. The evaluator may not know a result, but may never give another."""

import json
import re
import subprocess
from functools import cache, partial
from random import Random

import pytest

from horizon_lint.php.builtins import BUILTINS
from horizon_lint.php.index import Index
from horizon_lint.php.machine import Machine
from horizon_lint.php.values import Array, Known, Unknown
from horizon_lint.sources.text import SourceFile, decode, encode
from php_programs import DECLARATIONS, GRAMMAR, RUN_TIME_GRAMMAR, generate

# For each function, what it returns for each setting of its three booleans, less the runs that throw.
DRIVER = """
function plain($value) {
    if (is_array($value)) {
        return ['array' => array_map(fn ($key) => [plain($key), plain($value[$key])], array_keys($value))];
    }
    return is_string($value) ? bin2hex($value) : (is_float($value) ? ['float' => var_export($value, true)] : $value);
}
for ($number = 0; function_exists("program$number"); $number++) {
    $results = [];
    for ($bits = 0; $bits < 8; $bits++) {
        try {
            $results[] = plain("program$number"((bool) ($bits & 1), (bool) ($bits & 2), (bool) ($bits & 4)));
        } catch (Throwable) {}
    }
    echo json_encode($results), "\\n";
}
"""
# The code's template, its grammar, how many to try, and the share whose result must be wholly known.
KINDS = {
    "operators": ("return <operation>;", GRAMMAR, 1500, 0.8),
    "text functions": ("return <text_call>;", GRAMMAR, 1500, 0.8),
    "array functions": ("return <array_call>;", GRAMMAR, 800, 0.8),
    "declarations": ("return <declared>;", GRAMMAR, 200, 0.9),
    "programs": ("<program>", GRAMMAR, 400, 0.95),
    "run-time conditions": ("<program>", RUN_TIME_GRAMMAR, 400, 0.9),
}
both_machines = pytest.mark.parametrize("eager", [True, False], ids=["eager", "deferred"])


class Host(Machine):
    """Like the linter with a job, it marks where an object is made and follows it from there."""

    def __init__(self, source, eager):
        super().__init__(Index([source], {}), BUILTINS, eager=eager)
        self.marks = {source: [match.start() for match in re.finditer(rb"new Box|clone", source.data)]}

    def watches(self, instance):
        return True


def from_php(value):
    match value:
        case {"array": pairs}:
            return {from_php(key): from_php(item) for key, item in pairs}
        case {"float": digits}:
            return float(digits)
    return decode(bytes.fromhex(value)) if isinstance(value, str) else value


def source_of(bodies):
    functions = (f"function program{number}($a, $b, $c) {{ {body} }}\n" for number, body in enumerate(bodies))
    return encode("<?php\n" + DECLARATIONS + "".join(functions))


@cache
def run_php(php, bodies):
    script = source_of(bodies) + DRIVER.encode()
    done = subprocess.run(
        [php, "-d", "error_reporting=E_ERROR|E_PARSE|E_COMPILE_ERROR"], input=script, capture_output=True, timeout=60
    )
    assert done.returncode == 0, done.stderr + done.stdout[-300:]
    return [[from_php(result) for result in json.loads(line)] for line in done.stdout.splitlines()]


def allows(machine, slot, expected):
    """Whether PHP's result is among the possibilities that a value stands for."""
    return any(_arm_allows(machine, arm, expected) for _, arm in machine.arms(slot))


def _arm_allows(machine, value, expected):
    if isinstance(value, Known):
        return repr(value.value) == repr(expected)  # tells 1 from 1.0 and True, and 0.0 from -0.0
    if isinstance(value, Unknown):
        pattern = b"".join(b".*" if part is None else re.escape(encode(part)) for part in value.parts)
        return not value.parts or (isinstance(expected, str) and re.fullmatch(pattern, encode(expected), re.DOTALL))
    if not isinstance(value, Array) or not isinstance(expected, dict):
        return False
    if not value.exact:
        # Such an array promises only that it lists every item, unless it has a rest.
        return value.rest or all(
            any(allows(machine, s, item) for s in value.slots.values()) for item in expected.values()
        )
    return list(value.slots) == list(expected) and all(allows(machine, value.slots[k], expected[k]) for k in expected)


def is_decided(machine, slot):
    return all(
        isinstance(arm, Known)
        or (isinstance(arm, Array) and not arm.rest and all(is_decided(machine, s) for s in arm.slots.values()))
        for _, arm in machine.arms(slot)
    )


def compare(php, bodies, eager):
    """The programs on which we differ from PHP, and the share of those that PHP can run whose result we know."""
    source = SourceFile("programs.php", source_of(bodies))
    machine = Host(source, eager)
    file = machine.index.load(source)

    def judge(number, results):
        call = machine.call_at(file, source.line(1), "program", [Unknown("run time decides") for _ in "abc"])
        value = machine.run(file.function_names[f"program{number}"], call)
        return [result for result in results if not allows(machine, value, result)], is_decided(machine, value)

    wrong, decided = [], []
    for number, (body, results) in enumerate(zip(bodies, run_php(php, bodies), strict=True)):
        missed, is_known = machine.attempt(file, partial(judge, number, results)) or ([], False)
        wrong += [f"{body}  PHP gives {result!r}" for result in missed[:1]]
        decided += [is_known] if results else []
    return sorted(wrong, key=len), sum(decided) / len(decided)


@both_machines
@pytest.mark.parametrize("kind", KINDS)
def test_generated_code(php, kind, eager):
    template, grammar, count, least_share = KINDS[kind]
    random, grammar = Random(kind), grammar | {"start": [template]}
    wrong, share = compare(php, tuple(generate(random, "start", grammar) for _ in range(count)), eager)
    assert wrong == []
    assert share >= least_share
