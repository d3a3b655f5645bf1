"""Each rule has a page, and the examples on it are true."""

import re
import runpy
from pathlib import Path, PurePosixPath

import pytest

import horizon_lint_rules
from harness import REPOSITORY, findings, write_app
from horizon_lint.engine.findings import RANK
from horizon_lint.report.pages import Page
from horizon_lint_rules import RULES, page

HEADINGS = ["What it finds", "Why it hurts", "Bad", "Good", "How to fix it"]
NAMED_FENCE = re.compile(r"^`([^`\n]+)`\n\n```\w+\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FRAMEWORK_CLASSES = r"""
    Broadcasting\PrivateChannel Contracts\Broadcasting\ShouldBroadcast Contracts\Config\Repository
    Contracts\Foundation\Application Contracts\Queue\ShouldBeUnique Contracts\Queue\ShouldQueue
    Foundation\Queue\Queueable Http\Request Queue\Middleware\RateLimited Queue\Middleware\WithoutOverlapping
    Support\Facades\Broadcast Support\Facades\Bus Support\Facades\DB Support\Facades\Schedule Support\ServiceProvider
""".split()

every_page = pytest.mark.parametrize("rule_page", [Page(rule, page(rule)) for rule in RULES], ids=RULES)


def class_in(path):
    return "App\\" + path.removeprefix("app/").removesuffix(".php").replace("/", "\\")


def completed(files):
    """Pages leave out the opening tag, the namespace and the imports."""
    classes = [f"Illuminate\\{name}" for name in FRAMEWORK_CLASSES]
    classes += [class_in(path) for path in files if path.startswith("app/")]
    whole = dict(files)
    for path, code in files.items():
        if path.endswith(".php"):
            words = set(re.findall(r"\w+", code)) - {PurePosixPath(path).stem}
            head = ["<?php"]
            if path.startswith("app/"):
                head.append(f"namespace {class_in(path).rpartition('\\')[0]};")
            head += [f"use {name};" for name in classes if name.rpartition("\\")[2] in words]
            whole[path] = "\n".join([*head, code])
    return whole


def example(rule_page, *headings):
    """A later section's files replace an earlier one's."""
    return completed(dict(file for heading in headings for file in NAMED_FENCE.findall(rule_page.section(heading))))


@pytest.mark.parametrize("suffix", ["py", "md"])
def test_modules_and_pages_are_those_of_the_listed_rules(suffix):
    files = Path(horizon_lint_rules.__file__).parent.glob(f"[a-z]*.{suffix}")
    assert sorted(file.stem.replace("_", "-") for file in files) == sorted(RULES)


@every_page
def test_layout(rule_page):
    assert rule_page.text.startswith(f"# {rule_page.rule}\n\n")
    assert re.findall(r"^## (.*)", rule_page.text, re.MULTILINE) == HEADINGS
    assert re.fullmatch(r"[^.]+\.", rule_page.summary)
    assert rule_page.severities == sorted(rule_page.severities, key=RANK.__getitem__, reverse=True)
    assert "silent" in rule_page.section("What it finds")
    assert rule_page.text.count("```") == 2 * len(NAMED_FENCE.findall(rule_page.text))


@every_page
def test_bad_example_fires(rule_page, tmp_path):
    found = findings(write_app(tmp_path, example(rule_page, "Bad")), rule=rule_page.rule)
    assert found
    assert {finding["severity"] for finding in found} <= set(rule_page.severities)


@every_page
def test_good_example_is_clean(rule_page, tmp_path):
    folder = write_app(tmp_path, example(rule_page, "Bad", "Good"))
    assert findings(folder, rule=rule_page.rule) == []
    assert [finding["message"] for finding in findings(folder) if finding["severity"] != "note"] == []


def test_the_list_in_the_docs_is_current():
    generator = runpy.run_path(REPOSITORY / "docs/generate_rules.py")
    assert generator["TARGET"].read_text("utf-8") == generator["render"](), "run docs/generate_rules.py"
