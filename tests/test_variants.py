"""The same application, saved or spelt in other ordinary ways, gets the same answer."""

import os
import subprocess
import sys
from codecs import BOM_UTF8
from pathlib import PureWindowsPath

import pytest

from harness import BASE, cli, commit, findings, git, job, on_queue, routes, write_app, write_files
from horizon_lint.sources.layout import prefix_of

SEND = "app/Jobs/Send.php"
# Each file changes the answer, so none can be passed over unnoticed.
APPLICATION = (
    BASE
    | job("Send", on_queue("lost"))
    | job("Sync")
    | {
        "routes/web.php": "<?php\n\nuse App\\Jobs\\Sync;\n\nSync::dispatch()->onQueue(config('shop.queue'));\n",
        "config/shop.php": "<?php\n\nreturn ['queue' => env('SHOP_QUEUE', 'unread')];\n",
        ".env.example": "SHOP_QUEUE=shop-sync\n",
        "compose.yaml": "services:\n  one:\n    command: >\n      php artisan queue:work\n      --queue=one\n",
        "supervisord.conf": "[program:two]\ncommand=php artisan queue:work\n  --queue=two\n",
        "fly.toml": '[processes]\nthree = "php artisan queue:work --queue=three"\n',
        "start.sh": "php artisan queue:work \\\n  --queue=four\n",
        "five.service": "[Service]\nExecStart=php artisan queue:work --queue=five\n",
        "Dockerfile": 'CMD ["php", "artisan", "queue:work", "--queue=six"]\n',
        "Procfile": "seven: php artisan queue:work --queue=seven\n",
        "horizon-lint.toml": '[[workers]]\nname = "eight"\nconnection = "redis"\nqueues = ["eight"]\n',
    }
)
WORKED = {"default", "one", "two", "three", "four", "five", "six", "seven", "eight"}
EXPECTED = [("unsupervised-queue", "lost"), ("unsupervised-queue", "shop-sync")], WORKED


def answer(folder):
    found = sorted((f["rule"], f.get("queue")) for f in findings(folder) if f["severity"] != "note")
    return found, {queue for worker in routes(folder)["workers"] for queue in worker["queues"]}


def latin1_comment(name, data):
    return data if name.endswith(".json") else data + "# café\n".encode("latin-1")


SAVED = {
    "as it is": lambda name, data: data,
    "BOM": lambda name, data: BOM_UTF8 + data,
    "CRLF": lambda name, data: data.replace(b"\n", b"\r\n"),
    "no last newline": lambda name, data: data.rstrip(),
    "Latin-1 comment": latin1_comment,
    "closing tag": lambda name, data: data + b"?>\n" if name.endswith(".php") else data,
    "inline HTML": lambda name, data: b"<p>it's {</p>\n" + data + b"?><b>}</b>" if name.startswith("routes") else data,
}
SPELT = {
    "case": "use app\\JOBS\\sync;\nSYNC::Dispatch()->ONQUEUE(Config('shop.queue'));",
    "comments": "\\App\\Jobs\\Sync /* a */ :: // b\n dispatch /* c */ ()->onQueue(# d\n config('shop.queue'),);",
    "grouped import": "use App\\Jobs\\{Send, /* both */ Sync,};\nSync::dispatch()->onQueue(config('shop.queue'));",
    "aliased import": "use App\\Jobs\\Sync as Other;\nOther::dispatch()->onQueue(config('shop.queue'));",
    "aliased namespace": "use App\\Jobs as J;\nJ\\Sync::dispatch()->onQueue(\\config('shop.queue'));",
    "aliased function": "use function dispatch as send;\nsend(new App\\Jobs\\Sync)->onQueue(config('shop.queue'));",
}


@pytest.mark.parametrize("name", SAVED)
def test_ways_to_save_a_file(name, tmp_path):
    write_files(tmp_path, {path: SAVED[name](path, text.encode()) for path, text in APPLICATION.items()})
    assert answer(tmp_path) == EXPECTED


@pytest.mark.parametrize("name", SPELT)
def test_ways_to_spell_php(name, tmp_path):
    assert answer(write_files(tmp_path, APPLICATION | {"routes/web.php": f"<?php\n{SPELT[name]}\n"})) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        'SHOP_QUEUE="shop-sync"',
        "SHOP_QUEUE='shop-sync' # a comment",
        "export SHOP_QUEUE=shop-sync#a comment",
        "# SHOP_QUEUE=old\n\n  SHOP_QUEUE = shop-sync  ",
        'PREFIX=shop\nSHOP_QUEUE="${PREFIX}-sync"',
        'SHOP_QUEUE=shop-sync\nKEY="two\nSHOP_QUEUE=lines"',
    ],
)
def test_ways_to_write_an_env_file(text, tmp_path):
    assert answer(write_files(tmp_path, APPLICATION | {".env.example": text})) == EXPECTED


@pytest.mark.parametrize("in_git", [False, True], ids=["folder", "repository"])
@pytest.mark.parametrize("name", ["my shop", "boutique-été", os.fsdecode(b"caf\xe9"), "a[1]*"], ids=ascii)
def test_odd_paths(name, in_git, tmp_path):
    files = APPLICATION | {SEND: None, f"app/{name}/Send.php": APPLICATION[SEND]}
    try:
        folder = write_files(tmp_path / name, files)
    except OSError:
        pytest.skip("this file system refuses the name")
    if in_git:
        commit(folder)
    assert answer(folder) == EXPECTED


def real_program(*arguments, **options):
    command = [sys.executable, "-m", "horizon_lint", *arguments]
    return subprocess.run(command, stderr=subprocess.PIPE, timeout=60, **options)


def test_a_c_locale(tmp_path):
    folder = write_app(tmp_path / "été", {"app/été/Send.php": job("Send", on_queue("déjà"))[SEND]})
    plain = os.environ | {"LC_ALL": "C"}
    done = real_program("check", folder, stdout=subprocess.PIPE, env=plain)
    assert (done.returncode, done.stdout.decode(), done.stderr) == (0, cli("check", folder).out, b"")
    assert "app/été/Send.php" in done.stdout.decode()


@pytest.mark.parametrize(("command", "code"), [("check", 1), ("routes", 0)])
def test_a_closed_pipe(command, code, tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        done = real_program(command, write_files(tmp_path, APPLICATION), stdout=pipe)
    assert (done.returncode, done.stderr) == (code, b"")


@pytest.mark.parametrize("setting", ["no repository", "repository", "git is not installed"])
def test_files_that_git_ignores_are_not_read(setting, tmp_path, monkeypatch):
    ignored = (
        job("Generated", on_queue("generated")) | job("Local", on_queue("local")) | {".env.production": "SHOP_QUEUE=x"}
    )
    rules = {".gitignore": ".env*\r\nGenerated.php\r\n", "app/Jobs/.gitignore": "/[LS]*.php\n!S*.php\n"}
    write_files(tmp_path, APPLICATION | ignored | rules)
    if setting != "no repository":
        commit(tmp_path)
    if setting == "git is not installed":
        monkeypatch.setenv("PATH", "")
    assert answer(tmp_path) == EXPECTED


def test_an_ignored_file_that_is_tracked_all_the_same_is_read(tmp_path):
    commit(write_files(tmp_path, APPLICATION | {".gitignore": "Send.php\n"}))
    git(tmp_path, "add", "--force", SEND)
    assert answer(tmp_path) == EXPECTED


def test_a_windows_folder_becomes_a_prefix_with_forward_slashes():
    root = PureWindowsPath(r"C:\Users\Dev Team\shop")
    assert prefix_of(PureWindowsPath(r"c:\users\dev team\shop\apps\api"), root) == "apps/api/"
    assert prefix_of(PureWindowsPath("C:/Users/Dev Team/shop/"), root) == ""
