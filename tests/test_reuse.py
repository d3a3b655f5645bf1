"""An analysis that starts from another version's gives the same routes as one that starts afresh."""

import pytest

from harness import BASE, job, sends
from horizon_lint.laravel.application import Application
from horizon_lint.laravel.project import Given, Project
from horizon_lint.laravel.routing.tracer import Tracer
from horizon_lint.sources.tree import MemoryTree


def php(name, code):
    return {f"app/Jobs/{name}.php": f"<?php\nnamespace App\\Jobs;\n{code}\n"}


def sender(name, code):
    return php(name, f"class {name} {{ function send() {{ {code} }} }}")


FILES = {
    **job("Base", "use Lane;"),
    **php("Lane", "trait Lane { function lane() { return Names::MAIL; } }"),
    **php("Mail", "class Mail extends Base { function __construct() { $this->onQueue($this->lane()); } }"),
    **php("Names", "class Names { const MAIL = Inner::NAME; }"),
    **php("Inner", "class Inner { const NAME = 'mail'; }"),
    **php("Plain", "class Plain {}"),
    **sender("A", "Mail::dispatch();"),
    **sender("B", "Mail::dispatch();"),
    **sender("C", "Mail::dispatch()->onQueue(pick());"),
    **sender("D", "Mail::dispatch()->onQueue(Later::NAME);"),
    **sender("E", "dispatch(new Plain);"),
    **php("F", "class F { static function to($queue) { Mail::dispatch()->onQueue($queue); } }"),
    **sends("F::to('first');"),
}
CHANGES = {
    "a constant behind another": php("Inner", "class Inner { const NAME = 'post'; }"),
    "a parent's trait": php("Lane", "trait Lane { function lane() { return 'post'; } }"),
    "a parent": php("Base", "class Base {}"),
    "a function that was missing": {"app/helpers.php": "<?php function pick() { return 'picked'; }"},
    "a class that was missing": php("Other", "class Later { const NAME = 'later'; }"),
    "a class that becomes a job": job("Plain"),
    "a caller": sends("F::to('second');"),
}


def project(files, similar=None):
    contents = {path: text.encode() for path, text in files.items()}
    return Project(MemoryTree(contents, similar and similar.tree), "", Given(), similar)


def routes(version):
    (environment,) = Application(version).environments
    return sorted((str(r.site), str(r.cls), str(r.queue.value), r.sent) for r in environment.routes)


@pytest.mark.parametrize("name", CHANGES)
@pytest.mark.parametrize("steps", [1, 2], ids=["at once", "after another change"])
def test_a_change_reaches_every_trace_that_depends_on_it(name, steps):
    earlier = project(BASE | FILES)
    before = routes(earlier)
    if steps == 2:
        earlier = project(php("Unrelated", ""), earlier)
        assert routes(earlier) == before
    assert routes(project(CHANGES[name], earlier)) == routes(project(BASE | FILES | CHANGES[name])) != before


def test_only_what_a_change_touches_is_evaluated_again(monkeypatch):
    earlier = project(BASE | FILES)
    routes(earlier)
    entered, enter = [], Tracer.enter
    monkeypatch.setattr(Tracer, "enter", lambda self, entry: entered.append(entry.file.path) or enter(self, entry))
    routes(project(sender("B", "Mail::dispatch()->onQueue('b');"), earlier))
    assert entered == ["app/Jobs/B.php"]
