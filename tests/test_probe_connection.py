"""How `probe` talks to Redis, and how it ends when it cannot."""

import gc
import socket as sockets
import subprocess
import sys

import pytest
import redis

from harness import cli, write_app
from horizon_lint.errors import RunError
from horizon_lint.probe.server import Server
from live_redis import COMMANDS, PASSWORD, Deployment, redis_server
from probing import Outcome, app, empty, probe, shop, socket

__all__ = ["app", "empty", "shop", "socket"]  # fixtures


def assert_fails(result, words):
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert words in result.err
    assert PASSWORD not in result.err


def test_the_tests_user_cannot_write(shop):
    with redis.Redis.from_url(shop.url) as client, pytest.raises(redis.exceptions.NoPermissionError):
        client.set("key", 1)


def test_it_scans_and_fetches_one_payload_for_each_queue(app, shop):
    shop.redis.mset({f"cache:{number}": 1 for number in range(10_000)})
    for number in range(30):
        shop.push(f"tenant-{number}", 3)
    shop.redis.config_resetstat()
    assert len(Outcome(app, shop).rows) == 31
    stats = {name.removeprefix("cmdstat_"): each for name, each in shop.redis.info("commandstats").items()}
    assert set(stats) <= {*COMMANDS, "auth", "hello", "config|resetstat"}
    assert stats["lindex"]["calls"] == 30
    assert stats["scan"]["calls"] > 1


def test_the_address_comes_from_the_variable_and_has_no_default(app, shop, monkeypatch):
    assert_fails(cli("probe", app), "HORIZON_LINT_REDIS_URL")
    monkeypatch.setenv("HORIZON_LINT_REDIS_URL", shop.url)
    assert cli("probe", app).code == 0


def test_over_tcp(app, socket):
    with sockets.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
    with redis_server("--bind", "127.0.0.1", "--port", str(port)) as path:
        live = Deployment(path, 3)
        live.master()
        live.supervisor()
        assert probe(app, f"redis://probe:{PASSWORD}@127.0.0.1:{port}/3").code == 0


@pytest.mark.parametrize(
    "url",
    [
        "redis://",
        "unix://",
        "host.invalid:6379",
        "redis://host.invalid/first",
        "redis://host.invalid?colour=red",
        f"redis://:{PASSWORD}/x@host.invalid",
        f"redis://user.invalid:12#{PASSWORD}@host.invalid",
        f"redis://user.invalid:12?{PASSWORD}@host.invalid",
    ],
)
def test_a_malformed_url_is_refused_before_any_connection(url):
    with pytest.raises(RunError, match="--url is not a valid Redis URL") as raised:
        Server(url, "--url")
    assert PASSWORD not in str(raised.value)


def test_a_url_in_place_of_the_path_is_not_repeated(app, shop):
    assert_fails(cli("probe", shop.url), "as --url")
    assert_fails(cli("probe", app, shop.url), "as --url")


def test_several_applications(tmp_path, shop):
    for name in ("one", "two"):
        write_app(tmp_path / name, {})
    assert_fails(probe(tmp_path, shop.url), "several applications")


def test_an_unreachable_server(app, shop):
    gone = shop.url.replace("redis.sock", "gone.sock")
    assert_fails(probe(app, gone), "--url cannot be reached: No such file")
    assert_fails(probe(app, shop.url, "--horizon-url", gone), "--horizon-url cannot be reached")


@pytest.mark.parametrize("scheme", ["redis", "rediss"])
def test_a_server_that_never_answers(app, scheme):
    with sockets.create_server(("127.0.0.1", 0)) as silent:
        url = f"{scheme}://127.0.0.1:{silent.getsockname()[1]}?socket_timeout=0.1"
        assert_fails(probe(app, url), "did not answer in time")


def test_a_wrong_password(app, shop):
    assert_fails(probe(app, shop.url.replace(PASSWORD, PASSWORD + "x")), "the user or password is wrong")


def test_a_missing_password(app, socket):
    with redis_server() as path:
        Deployment(path).redis.config_set("requirepass", PASSWORD)
        assert_fails(probe(app, f"unix://{path}"), "the user or password is wrong, or missing")


def limited_url(shop, *rules):
    shop.redis.execute_command("ACL", "SETUSER", "limited", "reset", "on", f">{PASSWORD}", "+@read", *rules)
    return shop.url.replace("probe:", "limited:")


@pytest.mark.parametrize("command", ["SCAN", "LINDEX", "HMGET"])
def test_a_denied_command(app, shop, command):
    shop.push()
    assert_fails(probe(app, limited_url(shop, "~*", f"-{command}")), f"denied {command}")


def test_a_user_may_be_kept_to_the_applications_keys(app, shop):
    Deployment(shop.socket, prefix="blog_").push()
    assert probe(app, limited_url(shop, "~shop_*")).code == 0


def test_a_cluster(app, socket):
    with sockets.create_server(("127.0.0.1", 0)) as holder:
        bus = str(holder.getsockname()[1])
    with redis_server("--cluster-enabled", "yes", "--bind", "127.0.0.1", "--cluster-port", bus) as path:
        assert_fails(probe(app, Deployment(path).url), "is part of a cluster")


def test_a_missing_extra(app, monkeypatch):
    monkeypatch.setitem(sys.modules, "redis", None)
    assert_fails(probe(app, f"unix://{app}/none.sock"), 'pip install ".[probe]"')


def test_other_commands_import_neither_the_probe_nor_redis(app):
    script = "import sys; from horizon_lint.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script, "check", app], capture_output=True, text=True, check=True)
    assert {"horizon_lint.cli.probe", "horizon_lint.probe", "redis"} & set(done.stdout.split()) == {
        "horizon_lint.cli.probe"
    }


def test_watch_follows_changes_and_outlives_a_failure(app, shop, monkeypatch):
    url = limited_url(shop, "~*")
    collecting = []

    def interrupt():
        collecting.append(gc.isenabled())
        raise KeyboardInterrupt

    steps = [lambda: limited_url(shop, "~*", "-scan"), lambda: (limited_url(shop, "~*"), shop.push("lost")), interrupt]
    monkeypatch.setattr("horizon_lint.cli.probe.time.sleep", lambda _: steps.pop(0)())
    gc.disable()
    try:
        result = probe(app, url, "--watch")
    finally:
        gc.enable()
    closing = [line.split(" in ")[0] for line in result.out.splitlines() if " in production" in line]
    assert (result.code, closing, collecting) == (130, ["Healthy", "1 problem"], [True])
    assert "denied SCAN" in result.err


def test_watch_ends_when_its_first_probe_fails(app):
    assert_fails(probe(app, f"unix://{app}/none.sock", "--watch"), "cannot be reached")
