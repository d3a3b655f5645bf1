"""Every case under fixtures/ is a small application and the right answer for it."""

import pytest

from harness import REPOSITORY, cli, judge, read_case, write_files

CASES = sorted((REPOSITORY / "fixtures").rglob("*.case"))
every_case = pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.stem}")


@every_case
def test_answer(case, tmp_path):
    spec, files = read_case(case)
    assert judge(spec, write_files(tmp_path, files)) == []


@every_case
def test_parsing_everything_changes_nothing(case, tmp_path, monkeypatch):
    folder = write_files(tmp_path, read_case(case)[1])

    def answers():
        return cli("check", folder, "--format", "json", "--min-severity", "note"), cli(
            "routes", folder, "--format", "json"
        )

    on_demand = answers()
    monkeypatch.setenv("HORIZON_LINT_PARSE_EVERYTHING", "1")
    assert answers() == on_demand
