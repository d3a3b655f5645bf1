"""The bundled example, which is the first thing that a new user sees."""

import shutil
import subprocess

import pytest

from harness import REPOSITORY, cli, findings


@pytest.fixture
def shop(tmp_path):
    return shutil.copytree(REPOSITORY / "fixtures/shop", tmp_path / "shop")


def test_it_shows_one_fault_of_each_core_rule_in_about_a_screen(shop):
    code, out, err = cli("check", shop)
    assert (code, err) == (1, "")
    assert [line.partition(":")[0] for line in out.splitlines() if line.startswith(("error", "warning"))] == [
        "error[unsupervised-queue]",
        "error[singleton-captures-request]",
        "error[timeout-exceeds-retry-after]",
    ]
    assert len(out.splitlines()) < 48
    assert out.endswith("Checked 3 routes and 2 workers in production; nothing is unresolved.\n")


def test_a_finding_shows_both_ends_of_the_fault(shop):
    assert cli("check", shop).out.split("\n\n")[0].splitlines() == [
        'error[unsupervised-queue]: nothing reads the queue "email" in production, so SendReceipt waits for ever',
        "  --> app/Jobs/SendReceipt.php:16:24",
        "   |",
        "16 |         $this->onQueue('email');",
        "   |                        ^^^^^^^ sent to redis:email",
        "  ::: app/Http/Controllers/CheckoutController.php:17:9",
        "   |",
        "17 |         SendReceipt::dispatch($order);",
        "   |         ----------------------------- sent from here",
        "  ::: config/horizon.php:7:24",
        "   |",
        "7  |             'queue' => ['default', 'emails'],",
        '   |                        --------------------- "main" reads "default" and "emails"',
        '   = help: did you mean "emails"? Otherwise add "email" to a supervisor',
    ]


def test_fix_leaves_only_the_fault_that_needs_a_person(shop):
    cli("check", shop, "--fix")
    assert [finding["rule"] for finding in findings(shop)] == ["singleton-captures-request"]


def test_it_is_valid_php(shop, php):
    for file in shop.rglob("*.php"):
        assert subprocess.run([php, "-l", file], capture_output=True).returncode == 0, file
