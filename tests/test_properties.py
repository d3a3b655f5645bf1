"""Changes that mean nothing to PHP change no verdict, and damage never causes a fault of ours."""

import re
import tempfile
from pathlib import Path
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from harness import CONFORMANCE, cli, findings, read_case, routes, write_files
from mutation import mutate

# An ignore comment goes by its line and its file, so moving those is meant to change the verdict.
PATHS = [path for path in sorted(CONFORMANCE.rglob("*.case")) if b"horizon-lint: ignore" not in path.read_bytes()]
CASES = {f"{path.parent.name}/{path.stem}": read_case(path) for path in PATHS}
any_case = given(st.sampled_from(list(CASES)), st.integers(0, 2**32).map(Random))
# Strings, comments and tags are kept whole, so that the gaps between tokens are safe to change.
PHP_TOKEN = re.compile(
    r"""<\?php\s|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|(?://|\#(?!\[))[^\n]*\n|/\*.*?\*/|\s+|\??->|::|\#\[|\(\)|\[\]|[\w\\$]+|.""",
    re.DOTALL,
)
SPACES = (" ", "\n", "\r\n\t", "  ")
COMMENTS = (" /* a } comment */ ", " // it's a comment\n")
PLACES = {"path", "line", "column", "end_line", "end_column", "unknown"}


def verdicts(name, files):
    with tempfile.TemporaryDirectory() as folder:
        flags = [flag.replace("{app}", folder) for flag in CASES[name][0].get("args", [])]
        found = findings(write_files(Path(folder), files), *flags)
        table = routes(folder, *flags)
    rows = [
        {key: value for key, value in row.items() if key not in PLACES} for row in table["routes"] + table["workers"]
    ]
    return sorted({repr(row) for row in rows} | {repr((f["rule"], f["severity"], f["subject"])) for f in found})


def reformat(random, text):
    tokens = PHP_TOKEN.findall(text)
    for position, token in enumerate(tokens):
        if token.isspace():
            tokens[position] = random.choice(SPACES)
        elif token in ("->", "?->", ")", "]"):
            tokens[position] = random.choice(SPACES) + token
        elif token in ("(", "[", ",", ";", "{", "}"):
            tokens[position] = token + random.choice(SPACES + COMMENTS)
    return "".join(tokens)


@settings(max_examples=60)
@any_case
def test_reformatting_changes_no_verdict(name, random):
    files = CASES[name][1]
    changed = {path: reformat(random, text) for path, text in files.items() if path.endswith(".php")}
    assert verdicts(name, files | changed) == verdicts(name, files)


def classes_of(files):
    """Those whose names mean nothing to Laravel, which finds providers, kernels and models' channels by name."""
    free = re.compile(r"app/(?:Jobs|Events|Listeners|Mail|Notifications|Services|Enums|Support)/(\w+)\.php")
    return [match[1] for path in files if (match := free.fullmatch(path))]


@settings(max_examples=60)
@given(st.sampled_from([(name, cls) for name, (_, files) in CASES.items() for cls in classes_of(files)]))
def test_renaming_a_class_changes_only_its_name(choice):
    name, old = choice
    files = CASES[name][1]

    def rename(text):
        return re.sub(rf"\b{old}\b", f"{old}Zz9", text)

    renamed = {rename(path): rename(text) for path, text in files.items()}
    assert verdicts(name, renamed) == sorted(map(rename, verdicts(name, files)))


@settings(max_examples=60)
@any_case
def test_reordering_files_changes_no_verdict(name, random):
    # Files are read in the order of their paths, so moving them is what reorders them.
    files = CASES[name][1]
    movable = {f"{cls}.php" for cls in classes_of(files)}
    moved = {}
    for path in random.sample(list(files), len(files)):
        folder, _, file = path.rpartition("/")
        moved[f"{folder}/{random.choice('AMZ')}/{file}" if file in movable else path] = files[path]
    assert verdicts(name, moved) == verdicts(name, files)


@settings(max_examples=200)
@any_case
def test_a_truncated_or_mutated_source_never_raises(name, random):
    files = CASES[name][1]
    path = random.choice(list(files))
    data = files[path].encode()
    damaged = data[: random.randint(0, len(data))] if random.random() < 0.4 else mutate(random, data, data)[:5000]
    with tempfile.TemporaryDirectory() as folder:
        result = cli("check", write_files(Path(folder), files | {path: damaged}), "--min-severity", "note")
    assert "internal error" not in result.err
    assert result.code in (0, 1) or not path.endswith(".php")
