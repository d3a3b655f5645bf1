"""Horizon's quirks and the rules' edges, where the cases do not show them."""

import json

import pytest

from harness import findings, job, on_queue, routes, sends, write_app

MAIN = "'main' => ['connection' => 'redis', 'queue' => ['default']]"
EXPORT = job("Export", on_queue("exports")) | sends("Export::dispatch();")
REVERB = {"composer.json": json.dumps({"require": {"laravel/framework": "^12.0", "laravel/reverb": "^1.1"}})}


def horizon(defaults=MAIN, environments="'production' => []", more=""):
    return {
        "config/horizon.php": f"<?php return [{more} 'defaults' => [{defaults}], 'environments' => [{environments}]];"
    }


def main(options):
    return horizon(f"'main' => ['connection' => 'redis', {options}]")


def queue(redis, more=""):
    return {
        "config/queue.php": f"<?php return ['default' => 'redis', 'connections' => ['redis' => ['driver' => 'redis', {redis}], {more}]];"
    }


def origins(listed):
    return REVERB | {
        "config/reverb.php": f"<?php return ['apps' => ['provider' => 'config', 'apps' => [['allowed_origins' => {listed}]]]];"
    }


def event(channel, pattern, version="^12.0"):
    return {
        "composer.json": json.dumps({"require": {"laravel/framework": version}}),
        "routes/channels.php": f"<?php Broadcast::channel({pattern}, fn () => true);",
        "app/E.php": f"""<?php namespace App; use Illuminate\\Broadcasting\\PrivateChannel;
            class E implements \\Illuminate\\Contracts\\Broadcasting\\ShouldBroadcastNow {{ function broadcastOn() {{ return {channel}; }} }}""",
    }


def in_transaction(statement, body=""):
    return job("Export", body) | sends(f"\\DB::transaction(function () {{ {statement} }});")


# fmt: off
FINDINGS = {
    "a null timeout is unlimited": (main("'timeout' => env('UNSET')"), ["error timeout-exceeds-retry-after"]),
    "a retry_after of 0": (queue("'queue' => 'default', 'retry_after' => 0"), ["error timeout-exceeds-retry-after"]),
    "a null maxProcesses switches a supervisor off": (main("'queue' => 'exports', 'maxProcesses' => env('UNSET')") | EXPORT, ["error unsupervised-queue"]),
    "an unknown maxProcesses starts": (main("'queue' => 'exports', 'maxProcesses' => cores()") | EXPORT, []),
    "an empty list changes nothing": (horizon("'main' => ['connection' => 'redis', 'queue' => ['exports']]", "'production' => ['main' => ['queue' => []]]") | EXPORT, []),
    "a hole keeps the default's item": (
        horizon("'main' => ['connection' => 'redis', 'queue' => ['exports']]", "'production' => ['main' => ['queue' => array_filter([null, 'default'])]]") | EXPORT, []),
    "a list that run time picks may read either": (main("'queue' => gethostname() === 'a' ? ['exports'] : ['default']") | EXPORT, []),
    "an enum case as a queue": (main("'queue' => [App\\L::A]") | {"app/L.php": "<?php namespace App; enum L: string { case A = 'default'; }"}, ["error invalid-supervisor"]),
    "a null block": (horizon(environments="'production' => [], 'local' => null"), ["error invalid-supervisor"]),
    "a null supervisor": (horizon(environments="'production' => ['main' => null]"), ["error invalid-supervisor"]),
    "a null connection has no follow-on": (horizon("'main' => ['connection' => null, 'queue' => 'exports']") | EXPORT, ["error invalid-supervisor"]),
    "a missing connection has no follow-on": (horizon("'main' => ['connection' => 'gone', 'queue' => 'exports']") | EXPORT, ["error unknown-connection"]),
    "use names no Redis connection": (horizon(more="'use' => 'gone',"), ["error invalid-supervisor"]),
    "Horizon's own Redis connection is another place": (
        queue("'queue' => 'default', 'retry_after' => 90", "'own' => ['driver' => 'redis', 'connection' => 'horizon', 'queue' => 'default']")
        | job("Export") | sends("Export::dispatch()->onConnection('own');"), ["error unsupervised-queue"]),
    "a class names no connection": (job("Export") | sends("Export::dispatch()->onConnection('gone');"), ["error unknown-connection"]),
    "simple pools starve too": (
        main("'queue' => ['default', 'a', 'b'], 'balance' => 'simple', 'maxProcesses' => 4, 'balanceMaxShift' => 2"),
        ["error starved-queue", "note idle-queue", "note idle-queue"]),
    "a pool that cannot grow never shrinks": (
        horizon("'main' => ['connection' => 'redis', 'minProcesses' => 2, 'maxProcesses' => 2, 'timeout' => 30], 'b' => ['connection' => 'redis', 'queue' => 'exports', 'timeout' => 80]")
        | job("Long", "public $timeout = 70;") | job("Export", on_queue("exports")) | sends("Long::dispatch(); Export::dispatch();"), []),
    "queue:listen ignores a job's timeout": (
        {"Procfile": "a: php artisan queue:listen --queue=exports"} | job("Export", "public $timeout = 600;" + on_queue("exports")) | sends("Export::dispatch();"), []),
    "a queues key is ignored": (main("'queues' => ['exports']") | EXPORT, ["error unsupervised-queue", "warning ignored-setting"]),
    "horizon.env names no block": (horizon(more="'env' => 'workers',"), ["error missing-environment"]),
    "a star block covers a named environment": (horizon(environments="'*' => []") | {".env.staging": "APP_ENV=staging"}, []),
    "a block named by APP_ENV": (horizon(environments="env('APP_ENV') => []") | {".env.staging": "APP_ENV=staging"}, []),
    "the published waits entry": (horizon("'main' => ['connection' => 'redis', 'queue' => 'exports']", more="'waits' => ['redis:default' => 60],") | EXPORT, []),
    "a string retry_after before Carbon 3": (
        queue("'queue' => 'default', 'retry_after' => '90'") | {"composer.json": '{"require": {"laravel/framework": "^10.0"}}'}, []),
    "a transaction reaches into a method of the same class": (
        job("Export") | {"app/S.php": "<?php class S { function a() { DB::transaction(function () { $this->b(); }); } function b() { App\\Jobs\\Export::dispatch(); } }"},
        ["warning dispatch-before-commit"]),
    "a transaction that only a condition reads has ended": (
        job("Export") | sends("do { $ids = \\DB::transaction(fn () => due()); Export::dispatch(); } while ($ids->count() > 1);"), []),
    "DB::afterCommit waits": (in_transaction("\\DB::afterCommit(fn () => Export::dispatch());"), []),
    "a pending dispatch that is returned waits": (in_transaction("return Export::dispatch();"), []),
    "an afterCommit property waits": (in_transaction("Export::dispatch();", "public $afterCommit = true;"), []),
    "beforeCommit is a choice": (in_transaction("Export::dispatch()->beforeCommit();"), []),
    "onQueue in a mailable's build": (
        {"app/M.php": "<?php class M extends Illuminate\\Mail\\Mailable implements Illuminate\\Contracts\\Queue\\ShouldQueue { function build() { return $this->onQueue('a'); } }"},
        ["warning ignored-setting"]),
    "a protected timeout that the class reads": (job("Export", "protected $timeout = 5; function handle() { wait($this->timeout); }"), []),
    "a null releaseAfter releases nothing": (
        job("Export", "public $tries = 1; function middleware() { return [new \\Illuminate\\Queue\\Middleware\\WithoutOverlapping('a', null, 60)]; }"), []),
    "some origins cannot match": (origins("['example.com', 'Example.org']"), ["warning invalid-reverb-origin"]),
    "no origins": (origins("[]"), ["error invalid-reverb-origin"]),
    "origins as a string": (origins("'example.com'"), ["error invalid-reverb-origin"]),
    "a star with no dot": (origins("['*example.com']"), ["warning open-reverb-origins"]),
    "unknown origins": (origins("hosts()"), []),
    "a string with a prefix is private": (event("['private-a']", "'b'"), ["warning unauthorized-channel"]),
    "a name that starts with an unknown": (event("new PrivateChannel($this->a.'.b')", "'c'"), []),
    "an unknown pattern": (event("new PrivateChannel('a')", "pattern()"), []),
    "dots match anything before 11.39.1": (event("new PrivateChannel('a.'.$this->id)", "'a.*'", "11.20.0"), []),
}
# fmt: on


@pytest.mark.parametrize("name", FINDINGS)
def test_findings(name, tmp_path):
    files, expected = FINDINGS[name]
    assert sorted(f"{f['severity']} {f['rule']}" for f in findings(write_app(tmp_path, files))) == expected


def test_an_empty_item_is_the_connections_own_queue(tmp_path):
    write_app(tmp_path, main("'queue' => 'a,'") | queue("'queue' => 'shop'"))
    assert routes(tmp_path)["workers"][0]["queues"] == ["a", "shop"]


def test_the_lock_file_gives_the_version(tmp_path):
    lock = {"composer.lock": json.dumps({"packages": [{"name": "laravel/framework", "version": "v13.26.1"}]})}
    export = job("Export") | sends("Export::dispatch();")
    export["app/Jobs/Export.php"] = export["app/Jobs/Export.php"].replace(
        "class ", "#[\\Illuminate\\Queue\\Attributes\\Timeout(5)] class "
    )
    assert routes(write_app(tmp_path, export | lock))["routes"][0]["timeout"] == 5


@pytest.mark.parametrize(("read", "unread"), [("exports", []), ("other", ["exports"])])
def test_workers_that_all_name_another_driver_settle_a_placeholder_connection(read, unread, tmp_path):
    files = EXPORT | {
        "composer.json": '{"require": {"laravel/framework": "^12.0"}}',
        "config/horizon.php": None,
        "config/queue.php": "<?php return ['default' => env('QUEUE_CONNECTION', 'database')];",
        "Procfile": f"worker: php artisan queue:work redis --queue={read}",
    }
    found = findings(write_app(tmp_path, files), rule="unsupervised-queue")
    assert [(f["subject"]["connection"], f["subject"]["queue"]) for f in found] == [("redis", q) for q in unread]


@pytest.mark.parametrize(
    ("more", "count"),
    [
        ("", 1),
        ("public $maxExceptions = 2;", 1),
        ("public $maxExceptions = 1;", 0),
        ("function retryUntil() { return now(); }", 0),
    ],
)
def test_backoff_matters_only_where_exceptions_spend_the_tries(more, count, tmp_path):
    folder = write_app(tmp_path, job("Export", "public $tries = 3;" + more) | sends("Export::dispatch();"))
    assert len(findings(folder, rule="retry-without-backoff")) == count


@pytest.mark.parametrize(("required", "count"), [({"laravel/reverb": "^1.1"}, 1), ({}, 0)])
def test_reverb_in_a_stale_lock_file_has_no_origins(required, count, tmp_path):
    packages = [{"name": "laravel/framework", "version": "v12.1.0"}, {"name": "laravel/reverb", "version": "v1.4.0"}]
    files = {"composer.json": json.dumps({"require": required}), "composer.lock": json.dumps({"packages": packages})}
    assert len(findings(write_app(tmp_path, files), rule="open-reverb-origins")) == count


def test_a_comment_inside_a_channel_declaration(tmp_path):
    files = event("new PrivateChannel('a')", "'b'")
    files["routes/channels.php"] += "Broadcast:: /* c */ channel /* c */ ('a', fn () => true);"
    assert findings(write_app(tmp_path, files), rule="unauthorized-channel") == []
    assert findings(write_app(tmp_path, event("new PrivateChannel('a')", "'b'")), rule="unauthorized-channel")


UNIQUE = job("Once", implements=r"ShouldQueue, \Illuminate\Contracts\Queue\ShouldBeUnique") | job("Plain")


@pytest.mark.parametrize(
    ("statement", "count"),
    [
        (r"\Bus::chain([new Once, new Plain])->dispatch();", 1),
        ("Once::withChain([new Plain])->dispatch();", 1),
        (r"\Bus::chain([new Plain, new Once])->dispatch();", 0),
        (r"\Bus::chain([new Once])->prepend(new Plain)->dispatch();", 0),
        ("Plain::withChain([new Once])->dispatch();", 0),
        ("Plain::dispatch()->chain([new Once]);", 0),
        (r"\Bus::batch([[new Plain, new Once]])->dispatch();", 0),
    ],
)
def test_only_the_first_job_of_a_chain_is_sent_without_its_lock(statement, count, tmp_path):
    assert len(findings(write_app(tmp_path, UNIQUE | sends(statement)), rule="ineffective-unique")) == count


@pytest.mark.parametrize(
    ("name", "more", "count"),
    [("staging", "", 1), ("budapest", "", 1), ("dusk", "", 0), ("preview", "QUEUE_CONNECTION=sync", 0)],
)
def test_an_env_file_for_browser_tests_or_without_a_queue_needs_no_block(name, more, count, tmp_path):
    write_app(tmp_path, {f".env.{name}": f"APP_ENV={name}\n{more}"})
    assert len(findings(tmp_path, rule="missing-environment")) == count


def test_a_worker_for_another_connection_s_default_queue_overrules_a_placeholder(tmp_path):
    workers = ("", "redis", "redis --queue=exports")
    files = EXPORT | {
        "composer.json": '{"require": {"laravel/framework": "^12.0"}}',
        "config/horizon.php": None,
        ".env.example": "QUEUE_CONNECTION=database",
        "Procfile": "".join(f"w{n}: php artisan queue:work {words}\n" for n, words in enumerate(workers)),
    }
    assert findings(write_app(tmp_path, files)) == []


@pytest.mark.parametrize(("other_retry_after", "count"), [(100, 1), (900, 0)])
def test_a_timeout_on_an_unknown_queue_is_judged_against_every_worker(other_retry_after, count, tmp_path):
    slow = f"'slow' => ['driver' => 'redis', 'queue' => 'slow', 'retry_after' => {other_retry_after}]"
    files = job("Export", "public $timeout = 300;") | sends("Export::dispatch()->onQueue(request('q'));")
    files |= queue("'queue' => 'default', 'retry_after' => 90", slow) | horizon(
        f"{MAIN}, 's' => ['connection' => 'slow']"
    )
    assert len(findings(write_app(tmp_path, files), rule="timeout-exceeds-retry-after")) == count
