"""Which prefixes, database and environment `probe` looks at."""

import pytest

from harness import job, sends, write_files
from live_redis import Deployment
from probing import Outcome, app, empty, horizon, probe, shop, socket, supervisor

__all__ = ["app", "empty", "shop", "socket"]  # fixtures

TWO_DATABASES = {
    "config/database.php": """<?php return ['redis' => [
        'options' => ['prefix' => 'shop_database_'],
        'default' => ['host' => 'redis', 'database' => 0],
        'second' => ['host' => 'redis', 'database' => 2],
    ]];""",
    "config/queue.php": """<?php return ['default' => 'redis', 'connections' => [
        'redis' => ['driver' => 'redis', 'connection' => 'default', 'queue' => 'default'],
        'long' => ['driver' => 'redis', 'connection' => 'default', 'queue' => 'default'],
        'bulk' => ['driver' => 'redis', 'connection' => 'second', 'queue' => 'default'],
    ]];""",
}


def database(redis):
    return {"config/database.php": f"<?php return ['redis' => [{redis}]];"}


@pytest.mark.parametrize(
    ("files", "prefix", "horizon_prefix"),
    [
        ({".env.example": "APP_NAME='My Shop'"}, "my_shop_database_", "my_shop_horizon:"),
        ({".env.example": None}, "laravel_database_", "laravel_horizon:"),
        ({"composer.json": '{"require": {"laravel/framework": "^13.0"}}'}, "shop-database-", "shop_horizon:"),
        ({".env.production": "REDIS_PREFIX=q[1]*\nHORIZON_PREFIX=h:"}, "q[1]*", "h:"),
        ({".env.production": "REDIS_PREFIX=\nHORIZON_PREFIX="}, "", "horizon:"),
        ({"config/database.php": "<?php return ['default' => 'mysql'];"}, "shop_database_", "shop_horizon:"),
        (database("'default' => []"), "", "shop_horizon:"),
        (database("'options' => ['prefix' => 'all:'], 'default' => []"), "all:", "shop_horizon:"),
        (database("'options' => ['prefix' => 'all:'], 'default' => ['prefix' => 'own:']"), "own:", "shop_horizon:"),
        (horizon(supervisor(), more="'prefix' => env('APP_NAME') . ':',"), "shop_database_", "Shop:"),
    ],
)
def test_prefixes_come_from_the_configuration(app, empty, files, prefix, horizon_prefix):
    live = Deployment(empty.socket, 0, prefix, horizon_prefix)
    live.master()
    live.supervisor()
    live.push()
    outcome = Outcome(write_files(app, files), live)
    assert (outcome.checks, outcome.rows["redis:default"]["ready"]) == ([], 1)


def test_wrong_prefixes_name_the_right_ones_which_flags_then_give(app, empty):
    live = Deployment(empty.socket, 0, "store_", "store_horizon:")
    live.master()
    live.supervisor()
    live.push()
    live.redis.set("cache:illuminate:queues:paused", 1)
    outcome = Outcome(app, live)
    assert outcome.checks == ["nothing-found", "horizon-dead"]
    assert 'under the prefix "shop_database_"; there are queues under "store_".' in outcome.messages
    assert 'there is one under "store_horizon:"' in outcome.messages
    assert outcome.rows["redis:default"]["ready"] is None
    assert Outcome(app, live, "--horizon-prefix", "store_horizon:").checks == ["nothing-found"]
    assert Outcome(app, live, "--horizon-prefix", "store_horizon:", "--prefix", "store_").checks == []


def test_an_empty_database_is_not_healthy(app, empty):
    assert Outcome(app, empty).checks == ["nothing-found", "horizon-dead"]


def test_an_idle_application_is_healthy_even_beside_a_busy_one(app, shop):
    assert Outcome(app, shop).checks == []
    neighbour = Deployment(shop.socket, 0, "blog_database_", "blog_horizon:")
    neighbour.master()
    neighbour.push()
    outcome = Outcome(app, shop)
    assert outcome.checks == []
    assert '"blog_database_"' in outcome.notes
    shop.record("pending")
    assert Outcome(app, shop).checks == ["nothing-found"]


def test_a_prefix_from_a_private_env_file_is_named_by_its_variable(app, empty):
    write_files(app, {"secrets": "REDIS_PREFIX=hush\nHORIZON_PREFIX=hush"})
    for form in ("text", "json"):
        result = probe(app, empty.url, "--env-file", app / "secrets", "--format", form)
        assert "REDIS_PREFIX from" in result.out
        assert "hush" not in result.out + result.err


def test_a_prefix_that_the_source_does_not_settle_must_be_given(app, shop):
    write_files(app, database("'options' => ['prefix' => gethostname()], 'default' => []"))
    result = probe(app, shop.url)
    assert (result.code, result.err.endswith("pass --prefix\n")) == (2, True)
    assert Outcome(app, shop, "--prefix", "shop_database_").checks == []


def test_a_queue_in_another_database_is_neither_healthy_nor_dead(app, shop):
    write_files(app, TWO_DATABASES | job("Import") | sends("\\App\\Jobs\\Import::dispatch()->onConnection('bulk');"))
    shop.push()
    second = Deployment(shop.socket, 2)
    second.push(count=5)
    outcome = Outcome(app, shop)
    assert outcome.checks == []
    assert (outcome.rows["bulk:default"]["status"], outcome.rows["bulk:default"]["ready"]) == ("not-probed", None)
    assert 'the queues on "bulk" are not probed' in outcome.notes

    # The supervisor of the same name in the first database does not read it.
    outcome = Outcome(app, second, "--horizon-url", shop.url)
    assert (outcome.json["connection"], outcome.checks) == ("bulk", ["unread-queue"])
    assert outcome.rows["redis:default"]["status"] == "not-probed"
    assert Outcome(app, second, "--horizon-url", shop.url, "--connection", "redis").checks == []
    assert 'did you mean "bulk"?' in probe(app, second.url, "--connection", "bulks").err


def test_connections_in_one_database_share_their_queues(app, shop):
    shop.supervisor("slow", "exports", connection="long")
    shop.push("exports")
    assert Outcome(write_files(app, TWO_DATABASES), shop).rows["redis:exports"]["status"] == "ok"


def test_a_horizon_that_lives_elsewhere_is_not_called_dead(app, empty):
    write_files(app, TWO_DATABASES | horizon(supervisor(), more="'use' => 'second',"))
    empty.push()
    records = Deployment(empty.socket, 2)
    records.master()
    records.supervisor()
    for url in (empty.url, records.url):
        result = probe(app, url)
        assert (result.code, "--horizon-url" in result.err) == (2, True)
    assert Outcome(app, empty, "--horizon-url", records.url).checks == []


BLOCKS = "'production' => [], 'staging-*' => ['main' => ['timeout' => 30]]"


def test_the_environment_is_the_flags_else_the_masters_else_production(app, empty):
    write_files(app, horizon(supervisor(), BLOCKS))
    assert Outcome(app, empty).json["environments"] == ["production"]
    empty.master(environment="staging-eu")
    empty.supervisor(timeout=30)
    outcome = Outcome(app, empty)
    assert (outcome.json["environments"], outcome.checks) == (["staging-eu"], [])
    outcome = Outcome(app, empty, "--env", "production")
    assert (outcome.json["environments"], outcome.checks) == (["production"], ["supervisor-differs"])
    assert 'runs as "staging-eu"' in outcome.notes


def test_each_master_is_compared_with_its_own_block(app, shop):
    write_files(app, horizon(supervisor(), BLOCKS))
    shop.master("eu-c3d4", "staging-eu")
    shop.supervisor(master="eu-c3d4", timeout=30)
    assert Outcome(app, shop).checks == []
    assert Outcome(app, shop, "--env", "production").checks == []


def test_a_master_that_process_files_start_beside_another_is_missed(app, shop):
    procfile = "a: php artisan horizon\nb: php artisan horizon --environment=heavy"
    write_files(app, horizon(supervisor(), "'production' => [], 'heavy' => []") | {"Procfile": procfile})
    assert 'no master runs as "heavy"' in Outcome(app, shop).messages


def test_a_master_in_an_environment_with_no_block_starts_nothing(app, empty):
    empty.master(environment="prod")
    assert 'no block of horizon.environments matches "prod"' in Outcome(app, empty).messages
