"""Input past a limit is refused by name while the rest is checked, and nothing hangs or leaves the repository."""

import os

import pytest

from harness import cli, commit, findings, job, on_queue, routes, sends, write_app, write_files
from horizon_lint.laravel.channel_patterns import can_match
from horizon_lint.php import parsing
from horizon_lint.php.search import Search
from horizon_lint.sources import tree
from horizon_lint.sources.text import SourceFile

BAD = "app/Jobs/Bad.php"
DEEP = 2000
needs_unix = pytest.mark.skipif(os.name != "posix", reason="needs links, FIFOs and file modes")


@pytest.fixture
def app(tmp_path):
    """It has one fault, which every test must still find."""
    return write_app(tmp_path / "shop", job("Lost", on_queue("lost")))


def refusals(app, *flags):
    found = findings(app, *flags)
    assert [f["queue"] for f in found if f["rule"] == "unsupervised-queue"] == ["lost"]
    return {f["path"]: f["message"] for f in found if f["rule"] == "unreadable-source"}


def constructs(code):
    return job("Bad", f"public function __construct() {{ {code} }}")


@pytest.mark.parametrize("name", [BAD, "compose.yaml", ".env.production", "composer.lock"])
def test_a_file_over_8_mb(app, name):
    write_files(app, {name: b" " * (8 * 1024 * 1024 + 1)})
    assert "8 MB" in refusals(app)[name]


def test_a_slow_parse(app, monkeypatch):
    monkeypatch.setattr(parsing, "MAX_PARSE_SECONDS", 0.05)
    write_files(app, constructs("//\n" * 100_000 + "$this->onQueue('bad');"))
    assert "parsing it takes longer" in refusals(app)[BAD]


def test_the_methods_of_a_file_share_its_time_for_parsing(app, monkeypatch):
    monkeypatch.setattr(parsing, "MAX_PARSE_SECONDS", 0.05)
    # Each is too small for its own parse to be watched.
    methods = (f"function m{number}() {{ {'//\n' * 2000} Bad::dispatch(); }}" for number in range(200))
    assert "parsing it takes longer" in refusals(write_files(app, job("Bad", "".join(methods))))[BAD]


def test_a_file_too_dense_to_hold_as_a_tree(app):
    assert "symbols" in refusals(write_files(app, constructs(f"$this->onQueue([{'1,' * 1_100_000}]);")))[BAD]


@pytest.mark.parametrize("name", [".gitignore", "horizon-lint.toml"])
def test_a_costly_path_pattern(app, name):
    pattern = "*a" * 25 + "b"
    write_files(
        app, {name: pattern if name == ".gitignore" else f"exclude = ['{pattern}']", f"app/{'a' * 60}.php": "<?php"}
    )
    if name == ".gitignore":
        assert refusals(app) == {}
    else:
        result = cli("check", app)
        assert (result.code, "too many wildcards" in result.err) == (2, True)


@pytest.mark.parametrize(
    "code",
    [
        f"$this->onQueue({'(' * DEEP}'bad'{')' * DEEP});",
        f"$this->onQueue({'[' * DEEP}'bad'{']' * DEEP}{'[0]' * DEEP});",
        f"{'if (true) {' * DEEP} $this->onQueue('bad'); {'}' * DEEP}",
        f"{'f(function () {' * DEEP} Bad::dispatch(); {'});' * DEEP}",
    ],
    ids=["brackets", "arrays", "blocks", "closures"],
)
def test_php_nested_too_deeply(app, code):
    assert "limit of 500" in refusals(write_files(app, constructs(code)))[BAD]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("compose.yaml", "# octane:start\na: " + "[" * 100_000),
        ("vapor.yml", "a: " + "[" * 100_000),
        ("fly.toml", "# octane:start\na = " + "[" * 100_000),
        ("composer.lock", "[" * 1_000_000),
    ],
    ids=["Compose", "Vapor", "TOML", "JSON"],
)
def test_data_nested_too_deeply(app, name, text):
    assert list(refusals(write_files(app, {name: text}))) == [name]


@pytest.mark.parametrize("in_git", [False, True], ids=["folder", "repository"])
def test_too_many_files(app, in_git, monkeypatch):
    assert tree.MAX_FILES == 200_000
    monkeypatch.setattr(tree, "MAX_FILES", 20)
    write_files(app, {f"public/{number}.txt": "" for number in range(20)})
    if in_git:
        commit(app)
    result = cli("check", app)
    assert (result.code, result.out) == (2, "")
    assert "more than 20 files" in result.err


def heirs(count):
    return "<?php namespace App\\Jobs;" + "".join(f"class C{n + 1} extends C{n} {{}}" for n in range(count))


@pytest.mark.parametrize(
    ("name", "text", "limit"),
    [
        (BAD, heirs(600), "500 ancestors"),
        (BAD, heirs(2001), "2,000 classes"),
        (BAD, "<?php " + "/* horizon-lint: ignore[idle-queue] */" * 2001, "2,000 ignore comments"),
        ("start.sh", "note octane:start\n" * 10_000, "100 KB"),
    ],
    ids=["ancestors", "classes", "ignore comments", "shell lines"],
)
def test_too_many_of_one_thing_in_a_file(app, name, text, limit):
    assert limit in refusals(write_files(app, job("C0") | {name: text}))[name]


def test_a_dispatch_deeper_than_calls_are_followed_is_still_sent(app):
    write_files(app, sends(f"{'f(function () {' * 40} Lost::dispatch(); {'});' * 40}"))
    assert [route["sent"] for route in routes(app)["routes"]] == [True]


@pytest.mark.parametrize("measure", [len, lambda text: len(text.encode())], ids=["characters", "bytes"])
def test_columns_far_along_one_line(measure):
    line = "aé€" * 9000
    file = SourceFile("long.php", f"<?php\n{line}".encode())
    for length in (26_999, 5, 9001, 27_000):
        assert file.column_at(6 + len(line[:length].encode()), measure) == measure(line[:length]) + 1


def test_too_many_steps(app):
    loops = "foreach (range(1, 200) as $n) " * 5
    write_files(app, constructs(f"$q = 0; {loops} $q++; $this->onQueue($q);"))
    assert "more steps than the limit" in refusals(app)[BAD]


@pytest.mark.parametrize(
    "code",
    [
        "$q = 'ab';" + "$q .= $q;" * 64,
        "$q = str_repeat('ab', 9999999999);",
        "$q = 'ab';" + "$q = str_replace('a', $q . $q, $q);" * 64,
        "$l = ['a'];" + "$l = [...$l, ...$l];" * 64 + "$q = implode($l);",
        "$l = ['a'];" + "$l = [$l, $l];" * 64 + "$q = implode(collect($l)->flatten()->all());",
        "$l = ['a'];" + "$l = [$l, $l];" * 64 + "$q = implode(array_replace_recursive($l, $l));",
        "$q = implode(range(1, 9999999999));",
        "$q = 9;" + "$q = $q ** $q;" * 64,
        "$q = 'a';" + "if (rand()) { $q .= 'b'; } " * 3 + "".join(f"if (f({n})) {{ $q .= {n}; }}" for n in range(64)),
        "$q = f(); while (true) { $q .= 'b'; }",
    ],
    ids=["string", "repeat", "replace", "spread", "flatten", "recursive merge", "range", "number", "arms", "loop"],
)
def test_a_value_that_grows_without_bound_is_unknown(app, code):
    write_files(app, constructs(f"{code} $this->onQueue($q);"))
    assert set(refusals(app)) <= {BAD}


CYCLES = {
    "inheritance": {
        BAD: "<?php namespace App\\Jobs; class Bad extends Worse {} class Worse extends Bad {} Bad::dispatch();"
    },
    "traits": job("Bad", "use A;")
    | {"app/Jobs/A.php": "<?php namespace App\\Jobs; trait A { use B; } trait B { use A; }"},
    "constants": job("Bad", "const A = self::B; const B = self::A; public $queue = self::A;"),
    "helpers": constructs("$this->onQueue(a());") | {"app/helpers.php": "<?php function a() { return a() . a(); }"},
    "closures": constructs("$f = function () use (&$f) { return $f() . $f(); }; $this->onQueue($f());"),
    "constructors": constructs("new Bad; new Bad;") | sends("Bad::dispatch();"),
    "require": constructs("$this->onQueue(config('a'));") | {"config/a.php": "<?php return require __FILE__;"},
    "config": constructs("$this->onQueue(config('a.q'));") | {"config/a.php": "<?php return ['q' => config('a.q')];"},
    "env": constructs("$this->onQueue(env('A'));") | {".env.example": "A=${B}${B}\nB=${A}${A}"},
    "YAML": {"compose.yaml": "# queue:work\nservices: &a\n  a: *a\n  <<: *a\n"},
}


@pytest.mark.parametrize("name", CYCLES)
def test_a_cycle_ends(app, name):
    assert refusals(write_files(app, CYCLES[name])) == {}


def test_a_property_that_is_assigned_to_itself(app):
    helper = "<?php class Box { public $held = 7; } function pick($a) { %s return $o->held; }"
    loop = "$o = new Box; $w = 0; do { $o->held = $o->held; if ($a) { return 'default'; } } while (++$w < 2);"
    write_files(app, constructs("$this->onQueue(pick(rand()));") | {"app/helpers.php": helper % loop})
    assert "lost" in [finding.get("queue") for finding in findings(app)]


def test_a_file_that_repeats_its_namespace_is_searched_once():
    file = SourceFile("many.php", b"<?php " + b"namespace App;" * 3)
    assert Search([file]).namespaces["app"] == [file]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("worker.conf", f"[program:a]\n# octane:start\na{' ' * 500_000}b"),
        ("pm2.js", "// octane:start\n" + '\\":' * 500_000),
    ],
    ids=["blanks", "quotes that never close"],
)
def test_a_long_line_in_a_process_file_ends(app, name, text):
    assert refusals(write_files(app, {name: text})) == {}


def test_an_env_bomb(app):
    doubling = "".join(f"V{n + 1}=${{V{n}}}${{V{n}}}\n" for n in range(64))
    write_files(app, constructs("$this->onQueue(env('V64'));") | {".env.example": f"V0=ab\n{doubling}"})
    assert refusals(app) == {}


def test_a_yaml_alias_bomb_is_read_without_being_expanded(app):
    layers = "".join(f"x{n + 1}: &x{n + 1} {{a: *x{n}, b: *x{n}, services: [*x{n}, *x{n}]}}\n" for n in range(64))
    text = f"x0: &x0 {{}}\n{layers}services:\n  mail:\n    <<: *x64\n    command: php artisan queue:work --queue=mail\n"
    assert refusals(write_files(app, {"compose.yaml": text})) == {}
    assert ["mail"] in [worker["queues"] for worker in routes(app)["workers"]]


def test_yaml_with_too_many_aliases(app):
    wide = ", ".join(f"k{n}: 1" for n in range(5000))
    text = f"# octane:start\nx: &x {{{wide}}}\nservices: [{'{<<: *x}, ' * 5000}]\n"
    assert "aliases" in refusals(write_files(app, {"compose.yaml": text}))["compose.yaml"]


@pytest.mark.parametrize("pattern", ["(a+)+b", "(a|a)*(a*)*b", "{x}" * 90 + "b", "(" * 70 + "a*" + ")*" * 70 + "b"])
def test_a_costly_channel_pattern_is_decided(pattern):
    assert not can_match(pattern, ["a" * 60], literal_dots=False)
    assert can_match(pattern, ["a" * 99 + "b"], literal_dots=False)


@needs_unix
@pytest.mark.parametrize("in_git", [False, True], ids=["folder", "repository"])
def test_link_loops_and_a_fifo(app, in_git):
    (app / "app/Again").symlink_to("..")
    (app / BAD).symlink_to("Bad.php")
    (app / "app/Pipe.php").touch()
    if in_git:
        commit(app)
    (app / "app/Pipe.php").unlink()
    os.mkfifo(app / "app/Pipe.php")
    if not in_git:
        os.mkfifo(app / "app/.gitignore")
    assert set(refusals(app)) == {BAD, "app/Pipe.php"}


def test_an_unreadable_file(app, monkeypatch):
    # The superuser can read a file whatever its mode, so the refusal is staged.
    def refuse(path, *arguments, **options):
        if path.endswith("Bad.php"):
            raise PermissionError(13, "Permission denied")
        return open(path, *arguments, **options)

    monkeypatch.setattr("horizon_lint.sources.folder.open", refuse, raising=False)
    assert "Permission denied" in refusals(write_files(app, job("Bad")))[BAD]


@needs_unix
@pytest.mark.parametrize(
    "route", ["relative require", "absolute require", "file link", "folder link", "tracked folder"]
)
def test_nothing_outside_the_repository_is_read(app, route):
    outside = write_files(app.parent / "outside", {"names.php": "<?php return 'from-outside';"})
    required = {
        "relative require": "__DIR__ . '/../../../outside/names.php'",
        "absolute require": f"'{outside}/names.php'",
    }.get(route, "__DIR__ . '/../data/names.php'")
    write_files(
        app, constructs(f"$this->onQueue(require {required});") | {"app/data/names.php": "<?php return 'default';"}
    )
    commit(app)
    if route.endswith("link") or route == "tracked folder":
        (app / "app/data/names.php").unlink()
    if route == "file link":
        (app / "app/data/names.php").symlink_to(outside / "names.php")
    elif not route.endswith("require"):
        (app / "app/data").rmdir()
        (app / "app/data").symlink_to(outside)
    # Until the change is committed, git still lists the files of a folder that has become a link.
    flags = [] if route == "tracked folder" else ["--since", commit(app)]
    assert "from-outside" not in cli("routes", app).out + cli("check", app, *flags).out
    assert BAD in cli("routes", app, "--format", "json").out


@pytest.mark.parametrize(
    ("broken", "name"),
    [
        ("horizon_lint.php.files.Class", BAD),
        ("horizon_lint.php.targets.assignment_statement", BAD),
        ("horizon_lint.laravel.workers.formats.line_commands", "Procfile"),
    ],
    ids=["parsing", "evaluating", "process file"],
)
def test_a_fault_of_ours_names_the_file_and_fails_the_run(tmp_path, broken, name, monkeypatch):
    def fail(*_):
        raise KeyError("a value that could be secret")

    app = write_app(tmp_path, constructs("$this->queue = 'bad';") | {"Procfile": "worker: php artisan queue:work"})
    monkeypatch.setattr(broken, fail)
    result = cli("check", app, "--fail-on", "never")
    assert (result.code, result.out) == (2, "")
    assert f"internal error while reading {name}" in result.err
    assert "issue tracker" in result.err
    assert "secret" not in result.err
