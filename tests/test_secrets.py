"""What must never be printed: an env file's values, and characters that command a terminal."""

import os
import re

import pytest

from harness import BASE, cli, job, on_queue, sends, write_app

SECRET = "hunter2secret"
CHECK_FORMATS = ("text", "concise", "json", "sarif", "github", "gitlab", "checkstyle", "rdjson")
COMMANDS = [
    *(["check", "--min-severity", "note", "--format", name] for name in CHECK_FORMATS),
    *(["routes", "--format", name] for name in ("text", "json", "mermaid")),
]
READS_THE_SECRET = "env('TOKEN')"


def horizon(old, new):
    return {"config/horizon.php": BASE["config/horizon.php"].replace(old, new)}


def sent(chain):
    return job("Send") | sends(f"Send::dispatch()->{chain};")


# The secret reaches each of these places, and none of them is a queue, a connection or a number.
USES = {
    "beside a value that is shown": sent("onQueue(env('QUEUE'))"),
    "beside a value that --fix would change": horizon("60", "env('TIMEOUT', 60)"),
    "timeout": horizon("60", READS_THE_SECRET),
    "balance": horizon("'auto'", READS_THE_SECRET),
    "process count": horizon("=> 4", f"=> {READS_THE_SECRET}"),
    "driver": {
        "config/queue.php": BASE["config/queue.php"].replace("'driver' => 'redis'", f"'driver' => {READS_THE_SECRET}")
    },
    "part of an unknown name": sent(f"onQueue({READS_THE_SECRET} . request('part'))"),
    "config key": sent(f"onQueue(config({READS_THE_SECRET}))"),
    "function": sent(f"onQueue(({READS_THE_SECRET})())"),
    "method": sent(f"onQueue(app()->{{{READS_THE_SECRET}}}())"),
    "class": sent(f"onQueue(({READS_THE_SECRET})::name())"),
    "job's class": sends(f"dispatch(new ({READS_THE_SECRET}))->onQueue('a');"),
    "magic method": sends(
        "class M { function __call($name, $given) { return $name::name(); } }",
        f"dispatch(fn () => 1)->onQueue((new M)->{{{READS_THE_SECRET}}}());",
    ),
    "required file": sent(f"onQueue(require {READS_THE_SECRET})"),
    "worker's option": {"start.sh": "php artisan queue:work --timeout=$TOKEN --name=$TOKEN --tries=$TOKEN"},
    "origin": {
        "composer.json": '{"require": {"laravel/reverb": "^1"}}',
        "config/reverb.php": "<?php return ['apps' => ['apps' => [['allowed_origins' => [env('URL')]]]]];",
    },
}
ENV = f"""TOKEN={SECRET}
QUEUE=lost # {SECRET}
URL=https://user:{SECRET}@shop.test
TIMEOUT=300
BROKEN={SECRET} {SECRET}
"""


def everything_printed(folder, commands, *flags):
    results = [cli(*command, folder, *flags) for command in commands]
    assert "internal error" not in "".join(result.err for result in results)
    return "".join(result.out + result.err for result in results)


@pytest.mark.parametrize("use", USES)
def test_no_output_holds_a_secret(use, tmp_path):
    write_app(tmp_path, USES[use] | {".env.production": ENV})
    assert SECRET not in everything_printed(tmp_path, [*COMMANDS, ["check", "--diff"]])


@pytest.mark.parametrize("text", [f'A="{SECRET}', f"{SECRET}\n={SECRET}", f"A={SECRET}\0", f"A=${{{SECRET}}}"])
@pytest.mark.parametrize("flag", ["--env-file", "--config", "--baseline"])
def test_no_error_quotes_an_env_file(text, flag, tmp_path):
    write_app(tmp_path, sent("onQueue(env('A'))") | {".env": text})
    assert SECRET not in everything_printed(tmp_path, [["check"]], flag, tmp_path / ".env")


def test_the_env_file_and_the_surroundings_are_read_only_when_named(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", SECRET)
    write_app(tmp_path, sent("onQueue(env('TOKEN', env('QUEUE')))") | {".env": f"QUEUE={SECRET}"})
    assert SECRET not in everything_printed(tmp_path, COMMANDS)
    assert SECRET in cli("routes", tmp_path, "--env-file", tmp_path / ".env").out


@pytest.mark.skipif(os.name != "posix", reason="needs links")
@pytest.mark.parametrize("link", ["config/horizon.php", "compose.yaml", ".env.production", "horizon-lint.toml"])
def test_a_link_does_not_pass_off_an_env_file_as_source(link, tmp_path):
    write_app(tmp_path, sent("onQueue(env('TOKEN'))") | {link: None, ".env": f"TOKEN={SECRET} # queue:work '"})
    (tmp_path / link).symlink_to(tmp_path / ".env")
    assert SECRET not in everything_printed(tmp_path, COMMANDS)


@pytest.mark.skipif(os.name != "posix", reason="needs odd file names")
def test_control_characters_are_escaped_wherever_they_stand(tmp_path):
    controls = "\x1b]0;title\x07\x9b2J\x08\u202e"
    files = {
        f"app/{controls}.php": job("Send", on_queue(f"a{controls}") + f" // {controls}")["app/Jobs/Send.php"],
        "worker.conf": f"[program:{controls}]\ncommand=php artisan queue:work --timeout=900 --queue=b{controls}\n",
        "config/horizon.php": BASE["config/horizon.php"].replace("main", controls).replace("production", controls),
        "routes/web.php": f"<?php // horizon-lint: ignore[{controls}]\n",
    }
    printed = everything_printed(write_app(tmp_path, files), COMMANDS)
    assert r"\x1b]0;title\x07" in printed
    assert re.findall("[\0-\x09\x0b-\x1f\x7f-\x9f\u202e]", printed) == []
