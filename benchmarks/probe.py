"""Times a probe of 100,000 keys and 200 queues against one bare SCAN pass. Exits 1 above twice that time."""

import statistics
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from itertools import batched
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

import redis

from harness import job, on_queue, write_app
from horizon_lint.cli.shared import applications_at, read_options
from horizon_lint.probe.output import as_text
from horizon_lint.probe.results import Limits
from horizon_lint.probe.run import Choices, Probe
from horizon_lint.probe.server import SCAN_COUNT, Server
from horizon_lint.report.terminal import Terminal
from live_redis import Deployment, redis_server

KEYS = 100_000
QUEUES = [f"queue-{number}" for number in range(200)]
ROUNDS = 15
TARGET = 2


def populate(shop: Deployment, folder: Path) -> None:
    """Ten supervisors, and ready, delayed and reserved jobs on every queue. Job records make up the rest."""
    files, supervisors = {}, []
    shop.master()
    for number, queues in enumerate(batched(QUEUES, 20, strict=True)):
        shop.supervisor(f"pool-{number}", ",".join(queues))
        supervisors.append(f"'pool-{number}' => ['connection' => 'redis', 'queue' => {list(queues)}]")
    for number, queue in enumerate(QUEUES):
        files |= job(f"Job{number}", on_queue(queue))
        shop.push(queue, 20)
        shop.hold(queue, "delayed", 600)
        shop.hold(queue, "reserved", 600)
    horizon = f"<?php return ['defaults' => [{', '.join(supervisors)}], 'environments' => ['production' => []]];"
    write_app(folder, files | {"config/horizon.php": horizon})
    pipeline = shop.redis.pipeline(transaction=False)
    for _ in range(KEYS - shop.redis.dbsize()):
        pipeline.hset(f"{shop.horizon_prefix}{uuid.uuid4()}", "status", "completed")
    pipeline.execute()


def milliseconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def main() -> int:
    with redis_server() as socket, tempfile.TemporaryDirectory() as folder:
        shop = Deployment(socket)
        populate(shop, Path(folder))
        [application] = applications_at(Path(folder), read_options((), (), (), None))
        server = Server(shop.url, "--url")
        probe = Probe(application, server, server, Choices(), Limits(1000, 300, 10))
        # The first run analyses the source, which is start-up.
        report = probe.run()
        assert not report.problems and [row.ready for row in report.queues] == [20] * len(QUEUES)
        client = redis.Redis.from_url(shop.url)
        actions: dict[str, Callable[[], object]] = {
            "probe": lambda: as_text(probe.run(), Terminal()),
            "bare SCAN": lambda: list(client.scan_iter(count=SCAN_COUNT)),
            "SCAN matching no key": lambda: list(client.scan_iter(match="none:*", count=SCAN_COUNT)),
        }
        # In turn, so that other load on the machine falls on all alike.
        rounds = [{name: milliseconds(action) for name, action in actions.items()} for _ in range(ROUNDS)]
    medians = {name: statistics.median(each[name] for each in rounds) for name in actions}
    for name, median in medians.items():
        print(f"{name:<22}{median:6.0f} ms   the probe takes {medians['probe'] / median:.2f} x")
    return int(medians["probe"] > TARGET * medians["bare SCAN"])


if __name__ == "__main__":
    sys.exit(main())
