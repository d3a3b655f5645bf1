"""A private redis-server on a Unix socket, and the keys that Laravel and Horizon would write to it."""

import json
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import redis

PASSWORD = "s3cret-pa55"
PRIVATE = "private-payload"
# Exactly the commands that docs/probe.md lists.
COMMANDS = "select scan type exists llen lindex zcard zcount zrangebyscore hmget".split()


@contextmanager
def redis_server(*options):
    """Yields the socket's path. The user "probe" can only read; the default user sets the scene."""
    # Not pytest's folders, whose paths can be too long for a socket.
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "redis.sock")
        user = ["--user", "probe", "on", f">{PASSWORD}", "~*", *(f"+{command}" for command in COMMANDS)]
        command = ["redis-server", "--port", "0", "--unixsocket", socket, "--save", "", *user, *options]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
            try:
                _await(process, socket)
                yield socket
            finally:
                process.terminate()


def _await(process, socket):
    while process.poll() is None:
        try:
            with redis.Redis.from_url(f"unix://{socket}") as client:
                client.ping()
                return
        except redis.ConnectionError:
            time.sleep(0.01)
    raise RuntimeError("redis-server did not start")


class Deployment:
    """What the application "Shop" keeps in one database."""

    def __init__(self, socket, database=0, prefix="shop_database_", horizon_prefix="shop_horizon:"):
        self.socket = socket
        self.redis = redis.Redis.from_url(f"unix://{socket}?db={database}")
        self.url = f"unix://probe:{PASSWORD}@{socket}?db={database}"
        self.prefix = prefix
        self.horizon_prefix = horizon_prefix

    def master(self, name="web-a1b2", environment="production", status="running"):
        self._heartbeat("master", name, {"environment": environment, "status": status, "supervisors": "[]"})

    def supervisor(
        self, name="main", queue="default", *, master="web-a1b2", connection="redis", status="running", **options
    ):
        """`pools` gives the processes, by the queues that they read."""
        pools = options.pop("pools", None) or dict.fromkeys(queue.split(","), 1)
        fields = {
            "master": master,
            "status": status,
            "processes": json.dumps({f"{connection}:{pool}": count for pool, count in pools.items()}),
            "options": json.dumps({"connection": connection, "queue": queue, "timeout": "60"} | options),
        }
        self._heartbeat("supervisor", f"{master}:{name}", fields)

    def _heartbeat(self, kind, name, fields):
        self.redis.hset(f"{self.horizon_prefix}{kind}:{name}", mapping={"name": name, "pid": 7} | fields)
        self.redis.zadd(f"{self.horizon_prefix}{kind}s", {name: int(time.time())})

    def push(self, queue="default", count=1, age=0, **fields):
        """Returns the id of the first job."""
        payloads = [_payload(age) | fields for _ in range(count)]
        self.redis.rpush(f"{self.prefix}queues:{queue}", *map(json.dumps, payloads))
        self.redis.rpush(f"{self.prefix}queues:{queue}:notify", *[1] * count)
        return payloads[0]["uuid"]

    def hold(self, queue, part, due_in):
        """Adds a job to the "delayed" or the "reserved"."""
        self.redis.zadd(f"{self.prefix}queues:{queue}:{part}", {json.dumps(_payload(0)): time.time() + due_in})

    def record(self, kind, count=1, age=0):
        """Adds to Horizon's "failed" or "pending" jobs."""
        scores = {str(uuid.uuid4()): age - time.time() for _ in range(count)}
        self.redis.zadd(f"{self.horizon_prefix}{kind}_jobs", scores)


def _payload(age):
    return {"uuid": str(uuid.uuid4()), "data": {"command": PRIVATE}, "attempts": 0, "pushedAt": str(time.time() - age)}
