"""The composite action's own steps, and the workflows that docs/ci.md gives."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from github_stand_in import TOKEN, horizon, scene_fixture, sent_to  # noqa: F401
from harness import REPOSITORY, git, write_files

TOOLS = Path(sys.executable).parent
ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text("utf-8"))
MANUAL = (REPOSITORY / "docs/ci.md").read_text("utf-8")
EXAMPLES = dict(re.findall(r"```yaml\n# (\S+)\n(.*?)```", MANUAL, re.DOTALL))
WORKFLOWS = [name for name in EXAMPLES if name.startswith(".github/workflows/")]


def tool(name, *arguments, folder=REPOSITORY):
    done = subprocess.run([TOOLS / name, *arguments], cwd=folder, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout + done.stderr


def run_step(name, folder, context):
    """Run one of the action's steps as the runner does."""
    step = next(step for step in ACTION["runs"]["steps"] if step.get("name") == name)
    variables = {key: context.get(expression.strip("${} "), "") for key, expression in step["env"].items()}
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
    return subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True, check=False)


@pytest.fixture
def act(scene, tmp_path, monkeypatch):
    """Runs the action with the installed linter. Returns its exit code, its log and its outputs."""
    (tmp_path / "horizon-lint").mkdir()
    (tmp_path / "horizon-lint/bin").symlink_to(TOOLS)
    # The script's linter is another process, which the scene's patch does not reach.
    write_files(tmp_path, {"site/sitecustomize.py": "import time\ntime.sleep = lambda seconds: None\n"})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    monkeypatch.delenv("GITHUB_TOKEN")
    monkeypatch.setenv("RUNNER_TEMP", str(tmp_path))
    monkeypatch.setenv("GITHUB_ACTION_PATH", str(REPOSITORY))
    monkeypatch.setenv("GITHUB_OUTPUT", str(tmp_path / "outputs"))
    scene.open(horizon("default", "emails") | sent_to("emails", "A") | sent_to("old", "B"), horizon("default"))

    def run(inputs, folder=scene.folder, *, on_pull=True):
        given = {name: spec["default"] for name, spec in ACTION["inputs"].items()} | {"token": TOKEN} | inputs
        context = {f"inputs.{name}": value for name, value in given.items()}
        pull = json.loads(scene.event.read_bytes())["pull_request"]
        context |= {f"github.event.pull_request.{end}.sha": pull[end]["sha"] for end in ("head", "base") if on_pull}
        (tmp_path / "outputs").write_text("")
        lint = run_step("Run horizon-lint", folder, context)
        outputs = dict(line.split("=", 1) for line in (tmp_path / "outputs").read_text().splitlines())
        code = (
            lint.returncode
            or run_step("Pass or fail", folder, {"steps.lint.outputs.exit-code": outputs["exit-code"]}).returncode
        )
        return code, lint.stdout + lint.stderr, outputs

    return run


def test_one_step_annotates_what_is_new(act, scene):
    code, log, outputs = act({})
    assert (code, outputs, scene.server.requests) == (1, {"exit-code": "1"}, [])
    assert (log.count("::error "), '"old"' in log) == (1, False)


@pytest.mark.parametrize(("inputs", "on_pull"), [({}, False), ({"since": "none"}, True)])
def test_everything_is_annotated_without_a_base(act, inputs, on_pull):
    code, log, _ = act(inputs | {"fail-on": "never"}, on_pull=on_pull)
    assert (code, log.count("::error ")) == (0, 2)


def test_findings_skip_neither_the_sarif_file_nor_the_review(act, scene):
    code, log, outputs = act({"sarif": "true", "review": "true"})
    assert code == 1
    assert len(json.loads(Path(outputs["sarif-file"]).read_bytes())["runs"][0]["results"]) == 2
    assert len(scene.server.threads) == 1
    assert TOKEN not in log


def test_a_fork_gets_each_annotation_once(act, scene):
    scene.server.denial = 403
    code, log, _ = act({"review": "true"})
    assert (code, log.count("::error ")) == (1, 1)


def test_a_shallow_merge_commit_is_deepened_and_mains_faults_are_left_out(act, scene, tmp_path):
    scene.check_out_merge(sent_to("mains-own-fault", "C"))
    git(scene.folder, "checkout", "-qb", "merge")
    git(tmp_path, "clone", "-q", "--depth=1", scene.folder.as_uri(), "shallow")
    code, log, _ = act({"review": "true"}, tmp_path / "shallow")
    assert (code, log.count("::error "), len(scene.server.threads)) == (1, 1, 1)


def test_each_line_of_args_is_one_argument(act, scene):
    write_files(scene.folder, {"my $settings.toml": '[rules]\nunsupervised-queue = "off"\n'})
    assert act({"args": "--config\n  my $settings.toml\n\n"})[0] == 0


@pytest.mark.parametrize(
    "inputs", [{"path": "no where", "sarif": "true"}, {"review": "yes"}, {"since": "$(echo main)"}]
)
def test_bad_inputs_fail_the_run_and_upload_nothing(act, inputs):
    code, _, outputs = act(inputs)
    assert (code, "sarif-file" in outputs) == (2, False)


def test_the_manual_lists_every_input():
    assert [name for name in ACTION["inputs"] if f"| `{name}` |" not in MANUAL] == []


@pytest.mark.parametrize(
    ("schema", "names"),
    [
        ("github-actions", [REPOSITORY / "action.yml"]),
        ("github-workflows", WORKFLOWS),
        ("gitlab-ci", [".gitlab-ci.yml"]),
    ],
)
def test_the_files_pass_their_schemas(tmp_path, schema, names):
    folder = write_files(tmp_path, EXAMPLES)
    code, output = tool("check-jsonschema", "--builtin-schema", f"vendor.{schema}", *names, folder=folder)
    assert code == 0, output


def test_zizmor_finds_nothing(tmp_path):
    # Readers put a commit where the manual has a placeholder.
    folder = write_files(tmp_path, {name: EXAMPLES[name].replace("COMMIT", "0123456789" * 4) for name in WORKFLOWS})
    code, output = tool(
        "zizmor", "--offline", "--strict-collection", REPOSITORY / "action.yml", *WORKFLOWS, folder=folder
    )
    assert code == 0, output
