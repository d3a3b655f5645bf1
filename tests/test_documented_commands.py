"""The examples in the manual work as they are written."""

import re
import shlex
import shutil

import pytest

from harness import REPOSITORY, cli, commit


def blocks(page, language):
    text = (REPOSITORY / "docs" / page).read_text("utf-8")
    found = re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    assert found, f"{page} has no {language} block"
    return found


SHELL = [*blocks("commands.md", "sh"), *blocks("../README.md", "sh")]
COMMANDS = [line for block in SHELL for line in block.splitlines() if line.startswith("horizon-lint")]


@pytest.fixture
def shop(tmp_path, monkeypatch):
    folder = shutil.copytree(REPOSITORY / "fixtures/shop", tmp_path / "shop")
    commit(folder)
    monkeypatch.chdir(folder)
    return folder


@pytest.mark.parametrize("command", dict.fromkeys(COMMANDS))
def test_a_documented_command_runs(command, shop, monkeypatch):
    monkeypatch.chdir(REPOSITORY if "fixtures/" in command else shop)
    result = cli(*shlex.split(command, comments=True)[1:])
    assert result.code in (0, 1), result.err


@pytest.mark.parametrize("settings", blocks("configuration.md", "toml"), ids=lambda block: block.split()[0])
def test_documented_settings_are_accepted(shop, settings):
    (shop / "example.toml").write_text(settings, "utf-8")
    result = cli("check", "--config", "example.toml")
    assert result.code in (0, 1), result.err


def test_the_finding_in_the_readme_is_real(monkeypatch):
    monkeypatch.chdir(REPOSITORY)
    assert blocks("../README.md", "text")[0] in cli("check", "fixtures/shop").out
