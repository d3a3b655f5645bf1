import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from harness import REPOSITORY

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"not allowed to skip: {report.longrepr[-1]}"
    return report


@pytest.fixture(autouse=True)
def plain_surroundings(monkeypatch):
    for name in os.environ:
        if name.startswith("GITHUB_") or name in ("NO_COLOR", "FORCE_COLOR", "HORIZON_LINT_REDIS_URL"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def php():
    return shutil.which("php") or pytest.skip("PHP is not installed")


@pytest.fixture(scope="session")
def schema():
    """Loads a third party's JSON Schema by its file's name. They are not ours to distribute."""
    folder = Path(os.environ.get("HORIZON_LINT_SCHEMAS", REPOSITORY.parent / "shared/schemas"))
    if not folder.is_dir():
        pytest.skip("set HORIZON_LINT_SCHEMAS to a folder that holds the SARIF and rdjson schemas")
    return lambda name: json.loads((folder / name).read_bytes())
