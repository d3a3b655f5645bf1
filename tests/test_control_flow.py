"""The queue that a variable names after jumps, long loops and caught exceptions."""

import pytest

from harness import job, routes, sends, write_app

# fmt: off
QUEUES = {
    "a write behind a comment": ("$q /* c */ = 'b';", {"b"}),
    "a write behind a line comment": ("$q // c\n # d\n = 'b';", {"b"}),
    "a write behind a comment that names a variable": ("$q /* $c */ .= 'b';", {"ab"}),
    "a read before a comment": ("strlen($q /* $c */);", {"a"}),
    "continue 2": ("foreach ([1] as $m) { foreach ([1] as $n) { continue 2; } $q = 'b'; }", {"a"}),
    "continue 2 goes on": (
        "foreach ([1, 2] as $m) { $q .= $m; foreach ([1] as $n) { continue 2; } $q = 'b'; }", {"a12"}),
    "break 2": ("foreach ([1, 2] as $m) { $q .= $m; foreach ([1] as $n) { break 2; } $q = 'b'; } $q .= 'c';", {"a1c"}),
    "break 3": ("foreach ([1] as $l) { foreach ([1] as $m) { while (true) { break 3; } } $q = 'b'; }", {"a"}),
    "continue 2 in a switch": ("foreach ([1, 2] as $m) { switch ($m) { case 1: continue 2; } $q .= $m; }", {"a2"}),
    "break 2 on some runs": (
        "foreach ([1] as $m) { foreach ([1] as $n) { if (rand()) { break 2; } } $q = 'b'; }", {"a", "b"}),
    "break before break 2": (
        "foreach ([1] as $m) { foreach ([1] as $n) { if (rand()) { break; } break 2; } $q = 'b'; }", {"a", "b"}),
    "continue before break": (
        "foreach ([1, 2] as $m) { $q = 'q' . $m; if (rand()) { continue; } break; }", {"q1", "q2"}),
    "break before return": ("foreach ([1] as $m) { if (rand()) { $q = 'b'; break; } return; }", {"b"}),
    "a loop at the limit": ("for ($i = 0; $i < 64; $i++) { $q = 'q' . $i; }", {"q63"}),
    "a long loop": ("for ($i = 0; $i < 70; $i++) { $q .= 'b'; }", {None}),
    "a long loop that assigns": ("for ($i = 0; $i < 70; $i++) { $q = $q . 'b'; }", {None}),
    "the counter of a long loop": ("for ($i = 0; $i < 70; ++$i) {} $q = 'q' . $i;", {None}),
    "a long loop that only reads": ("for ($i = 0; $i < 70; $i++) { strlen($q); }", {"a"}),
    "a caught throw": (r"try { if (rand()) { throw new \Exception; } $q = 'b'; } catch (\Exception) {}", {"a", "b"}),
    "a handler that assigns": (
        r"try { if (rand()) { throw new \Exception; } $q = 'b'; } catch (\Exception) { $q = 'c'; }", {"b", "c"}),
    "a handler that returns": (
        r"try { if (rand()) { throw new \Exception; } $q = 'b'; } catch (\Exception) { return; }", {"b"}),
    "a throw with no handler": (r"try { if (rand()) { throw new \Exception; } $q = 'b'; } finally {}", {"b"}),
}
# fmt: on


@pytest.mark.parametrize(("code", "queues"), QUEUES.values(), ids=QUEUES)
def test_queue(tmp_path, code, queues):
    write_app(tmp_path, job("J") | sends("$q = 'a';", code, "J::dispatch()->onQueue($q);"))
    assert {route["queue"] for route in routes(tmp_path)["routes"] if route["sent"]} == queues


@pytest.mark.parametrize("gap", ["", "\n    ", " /* c */ ", "/* c */"])
@pytest.mark.parametrize(
    "call",
    [
        r"\Schedule::{}job(\App\Jobs\Export::class, 'q');",
        r"\Artisan::{}queue('a');",
        r"\Mail::to('a')->{}queue($mail);",
    ],
)
def test_a_gap_before_a_method_name_hides_nothing(call, gap, tmp_path):
    def found(folder, code):
        return [
            (r["class"], r["queue"])
            for r in routes(write_app(tmp_path / folder, job("Export") | sends(code)))["routes"]
        ]

    assert found("spaced", call.format(gap)) == found("plain", call.format("")) != []


@pytest.mark.parametrize("name", ["StaticPages", "SelfCheck", "ParentNotice"])
def test_a_class_whose_name_starts_like_a_keyword(name, tmp_path):
    code = f"<?php namespace App\\Jobs; class Sender {{ function go() {{ {name}::dispatch()->onQueue('q'); }} }}"
    found = routes(write_app(tmp_path, job(name) | {"app/Jobs/Sender.php": code}))["routes"]
    assert [(route["queue"], route["sent"]) for route in found] == [("q", True)]
