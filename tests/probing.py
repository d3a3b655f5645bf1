"""The fixtures and shorthands that the tests of `probe` share."""

import shutil

import pytest

from harness import cli, write_app
from live_redis import PASSWORD, PRIVATE, Deployment, redis_server


@pytest.fixture(scope="module")
def socket():
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not installed")
    with redis_server() as path:
        yield path


@pytest.fixture
def empty(socket):
    deployment = Deployment(socket)
    deployment.redis.flushall()
    return deployment


@pytest.fixture
def shop(empty):
    """Runs just what the base application configures."""
    empty.master()
    empty.supervisor()
    return empty


@pytest.fixture
def app(tmp_path):
    return write_app(tmp_path, {})


def probe(folder, url, *flags):
    result = cli("probe", folder, "--url", url, *flags)
    assert PASSWORD not in result.out + result.err
    assert PRIVATE not in result.out + result.err
    return result


class Outcome:
    def __init__(self, folder, deployment, *flags):
        result = probe(folder, deployment.url, "--format", "json", *flags)
        self.json = result.json
        self.checks = [problem["check"] for problem in self.json["problems"]]
        self.messages = "\n".join(problem["message"] for problem in self.json["problems"])
        self.notes = "\n".join(self.json["notes"])
        self.rows = {f"{row['connection']}:{row['queue']}": row for row in self.json["queues"]}
        assert result.code == bool(self.checks) == (not self.json["healthy"])


def horizon(supervisors, environments="'production' => []", more=""):
    text = f"<?php return [{more} 'defaults' => [{supervisors}], 'environments' => [{environments}]];"
    return {"config/horizon.php": text}


def supervisor(name="main", queues="'default'", more="'balance' => 'auto'"):
    return f"'{name}' => ['connection' => 'redis', 'queue' => [{queues}], {more}],"
