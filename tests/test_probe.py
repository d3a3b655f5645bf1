"""What `probe` calls healthy, and each thing that it fails on."""

import time

import pytest

from harness import findings, job, on_queue, sends, write_app, write_files
from probing import Outcome, app, empty, horizon, probe, shop, socket, supervisor

__all__ = ["app", "empty", "shop", "socket"]  # fixtures


def test_a_healthy_system_passes(app, shop):
    write_files(app, job("Ship"))
    shop.supervisor(pools={"default": 3})
    shop.push(count=2)
    shop.hold("default", "delayed", 600)
    shop.hold("default", "reserved", 60)
    outcome = Outcome(app, shop)
    assert (outcome.checks, outcome.notes) == ([], "")
    row = outcome.rows["redis:default"]
    assert row.pop("wait") is not None
    assert row == {
        "connection": "redis",
        "queue": "default",
        "status": "ok",
        "ready": 2,
        "delayed": 1,
        "reserved": 1,
        "processes": 3,
        "workers": ["web-a1b2:main"],
        "classes": ["App\\Jobs\\Ship"],
    }


def test_the_table(app, shop):
    write_files(app, job("Ship") | job("Export", on_queue("exports")))
    shop.push("lost\x1b[2J", 1200, age=7300)
    assert probe(app, shop.url).out.splitlines() == [
        "queue              status  ready  delayed  reserved  wait  processes  classes",
        "redis:default      ok          0        0         0     -          1  Ship",
        "redis:exports      idle        0        0         0     -          0  Export",
        "redis:lost\\x1b[2J  unread  1,200        0         0    2h          0",
        "",
        'error[unread-queue]: the queue "lost\\x1b[2J" holds 1,200 jobs, '
        "and no live supervisor or known worker reads it",
        "1 problem in production: 3 queues probed, 1 live supervisor, 0 failures in the last hour.",
    ]


def test_the_default_queue_is_forgotten_behind_three_channel_supervisors(tmp_path, empty):
    channels = ("mail", "sms", "push")
    files = horizon("".join(supervisor(channel, f"'{channel}'") for channel in channels)) | job("SyncContact")
    for channel in channels:
        files |= job(f"Send{channel.title()}", on_queue(channel))
    app = write_app(tmp_path, files | sends("\\App\\Jobs\\SyncContact::dispatch();"))
    assert [(found["rule"], found["queue"]) for found in findings(app, rule="unsupervised-queue")] == [
        ("unsupervised-queue", "default")
    ]

    empty.master()
    for channel in channels:
        empty.supervisor(channel, channel)
        empty.push(channel)
    for total in (40, 80):
        empty.push("default", 40)
        outcome = Outcome(app, empty)
        assert [(each["check"], each["queue"]) for each in outcome.json["problems"]] == [("unread-queue", "default")]
        assert outcome.rows["redis:default"]["ready"] == total
        assert outcome.rows["redis:default"]["classes"] == ["App\\Jobs\\SyncContact"]
        assert [outcome.rows[f"redis:{channel}"]["status"] for channel in channels] == ["ok"] * 3


@pytest.mark.parametrize(
    ("part", "due_in", "checks"),
    [("delayed", 600, ["unread-queue"]), ("reserved", -600, ["unread-queue"]), ("reserved", 600, [])],
)
def test_jobs_that_are_not_ready_wait_too_unless_a_worker_has_them(app, shop, part, due_in, checks):
    shop.hold("reports", part, due_in)
    assert Outcome(app, shop).checks == checks


def test_a_queue_whose_name_ends_like_a_suffix(app, shop):
    shop.push("mail:delayed")
    assert Outcome(app, shop).rows["redis:mail:delayed"]["ready"] == 1


def test_a_pool_with_no_process_reads_nothing(app, shop):
    shop.supervisor(pools={"default": 0})
    shop.push()
    assert 'it has no process in "web-a1b2:main"' in Outcome(app, shop).messages


def test_a_tenants_queue_gets_the_class_whose_name_fits_it(app, shop):
    write_files(app, job("Bill") | sends("\\App\\Jobs\\Bill::dispatch()->onQueue('tenant-' . request('id'));"))
    shop.push("tenant-7")
    outcome = Outcome(app, shop)
    assert outcome.checks == ["unread-queue"]
    assert [row["classes"] for row in outcome.rows.values()] == [[], ["App\\Jobs\\Bill"]]
    assert "does not settle the queue of 1 route" in outcome.notes


@pytest.mark.parametrize(
    ("files", "status"),
    [
        ({"horizon-lint.toml": '[[workers]]\nname = "forge"\nqueues = ["tenant-*"]\ntimeout = 60'}, "outside"),
        ({"Procfile": "worker: php artisan queue:work redis --queue=tenant-7"}, "outside"),
        ({"Procfile": "worker: php artisan queue:work redis --queue=$QUEUES"}, "unknown"),
        ({"Procfile": "worker: php artisan queue:work database --queue=tenant-7"}, "unread"),
    ],
)
def test_workers_outside_horizon(app, shop, files, status):
    shop.push("tenant-7")
    outcome = Outcome(write_files(app, files), shop)
    assert outcome.rows["redis:tenant-7"]["status"] == status
    assert outcome.checks == ["unread-queue"] * (status == "unread")


def test_an_application_without_horizon(app, empty):
    composer = '{"require": {"laravel/framework": "^12.0"}}'
    write_files(app, {"config/horizon.php": None, "composer.json": composer, "Procfile": "w: php artisan queue:work"})
    empty.push()
    assert Outcome(app, empty).checks == []


def test_a_crash_leaves_the_names_and_not_the_hashes(app, shop):
    shop.redis.delete("shop_horizon:master:web-a1b2", "shop_horizon:supervisor:web-a1b2:main")
    assert Outcome(app, shop).checks == ["horizon-dead"]
    shop.push()
    assert Outcome(app, shop).checks == ["horizon-dead", "unread-queue"]


def test_a_stale_heartbeat_is_dead(app, shop):
    shop.redis.zadd("shop_horizon:masters", {"web-a1b2": time.time() - 600})
    assert Outcome(app, shop).checks == ["horizon-dead"]


@pytest.mark.parametrize(("master", "named"), [("paused", 'master "web-a1b2"'), ("running", '"web-a1b2:main"')])
def test_a_pause_is_reported_once(app, shop, master, named):
    shop.master(status=master)
    shop.supervisor(status="paused")
    outcome = Outcome(app, shop)
    assert outcome.checks == ["paused"]
    assert f"{named} is paused" in outcome.messages
    assert outcome.rows["redis:default"]["status"] == "paused"


def test_every_master_must_run_every_supervisor(app, shop):
    shop.master("web-c3d4")
    outcome = Outcome(app, shop)
    assert outcome.checks == ["supervisor-missing"]
    assert '"web-c3d4:main" is not running, though config/horizon.php:5' in outcome.messages


@pytest.mark.parametrize(
    ("live", "message"),
    [
        ({"queue": "default,mail"}, 'reads "default,mail", where the source says "default"'),
        ({"timeout": 90}, "has a timeout of 90s, where the source says 60s"),
        ({"timeout": None}, "has a timeout of 0s"),
        ({"connection": "other"}, 'is on the connection "other"'),
    ],
)
def test_a_supervisor_that_differs_from_the_source(app, shop, live, message):
    shop.supervisor(**live)
    outcome = Outcome(app, shop)
    assert outcome.checks == ["supervisor-differs"]
    assert message in outcome.messages


@pytest.mark.parametrize(("balance", "checks"), [("'auto'", []), ("false", ["supervisor-differs"])])
def test_the_order_of_queues_matters_only_without_balancing(app, shop, balance, checks):
    write_files(app, horizon(supervisor("main", "'high', 'low'", f"'balance' => {balance}")))
    shop.supervisor(queue="low,high", pools={"low,high": 2})
    outcome = Outcome(app, shop)
    assert outcome.checks == checks
    assert [row["processes"] for row in outcome.rows.values()] == [2, 2]


def test_what_the_source_does_not_settle_is_no_difference(app, shop):
    vague = supervisor("main", "'default', 'node-' . gethostname()", "'timeout' => random_int(1, 9)")
    write_files(app, horizon(vague + supervisor("spare", more="'maxProcesses' => random_int(0, 1)")))
    shop.supervisor(queue="default,node-7")
    shop.supervisor("extra")
    outcome = Outcome(app, shop)
    assert outcome.checks == []
    assert '"web-a1b2:spare" is not running' in outcome.notes
    assert '"web-a1b2:extra" runs' in outcome.notes


@pytest.mark.parametrize(("live", "checks"), [("eu", []), ("us", []), ("asia", ["supervisor-differs"])])
def test_any_arm_of_an_unsettled_condition_may_run(app, shop, live, checks):
    write_files(app, horizon(supervisor(queues="gethostname() === 'paris' ? 'eu' : 'us'")))
    shop.supervisor(queue=live)
    assert Outcome(app, shop).checks == checks


def test_a_supervisor_reads_the_queue_that_its_own_is_forwarded_to(app, shop):
    provider = r"""<?php namespace App\Providers;
    class AppServiceProvider extends \Illuminate\Support\ServiceProvider {
        public function boot() { \Illuminate\Support\Facades\Queue::forward('default', 'moved'); }
    }"""
    composer = '{"require": {"laravel/framework": "^13.26"}}'
    write_files(app, {"app/Providers/AppServiceProvider.php": provider, "composer.json": composer})
    shop.push("moved")
    assert Outcome(app, shop, "--prefix", shop.prefix).rows["redis:moved"]["status"] == "ok"


def test_a_difference_names_the_variable_that_could_explain_it(app, shop):
    write_files(app, horizon(supervisor(more="'timeout' => env('WORK_TIMEOUT', 30)")))
    assert "WORK_TIMEOUT is not set" in Outcome(app, shop).messages
    assert Outcome(app, shop, "--set", "WORK_TIMEOUT=60").checks == []


def test_the_backlog_limit(app, shop):
    shop.push(count=1000)
    assert Outcome(app, shop).checks == []
    assert Outcome(app, shop, "--max-backlog", "999").checks == ["backlog"]
    shop.push()
    assert Outcome(app, shop).rows["redis:default"]["status"] == "behind"


def test_the_wait_limit_goes_by_the_oldest_job(app, shop):
    shop.push(age=900)
    shop.push()
    assert Outcome(app, shop).checks == ["wait"]
    assert Outcome(app, shop, "--max-wait", "9000").checks == []


def test_without_horizons_timestamp_laravels_is_used(app, shop):
    shop.push(pushedAt=None, createdAt=int(time.time()) - 900)
    assert Outcome(app, shop).checks == ["wait"]


def test_a_delay_is_not_a_wait(app, shop):
    shop.push(age=9000, delay=9000)
    assert Outcome(app, shop).checks == []


def test_a_retried_job_waits_from_when_it_came_back(app, shop):
    identifier = shop.push(age=9000, attempts=1)
    shop.redis.hset(f"shop_horizon:{identifier}", "updated_at", time.time())
    assert Outcome(app, shop).checks == []


@pytest.mark.parametrize("payload", [b"\xff\x00", b"[]", b'{"pushedAt": "nan"}', b"[" * 100_000], ids=range(4))
def test_an_unreadable_payload_has_no_wait(app, shop, payload):
    shop.redis.rpush("shop_database_queues:default", payload)
    row = Outcome(app, shop).rows["redis:default"]
    assert (row["ready"], row["wait"]) == (1, None)


def test_only_the_last_hours_failures_count(app, shop):
    shop.record("failed", 50, age=4000)
    shop.record("failed", 10, age=60)
    assert Outcome(app, shop).checks == []
    assert Outcome(app, shop, "--max-failed", "9").checks == ["failures"]
