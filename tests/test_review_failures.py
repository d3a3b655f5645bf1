"""How a review copes with GitHub's limits and failures, and with bad input."""

import subprocess
import sys

import pytest

from github_stand_in import TOKEN, Reply, StandIn, horizon, refusal, scene_fixture, sent_to, serving  # noqa: F401
from harness import commit, git, write_files

NOW = 1_800_000_000


@pytest.fixture
def stranded(scene, monkeypatch):
    monkeypatch.setattr("horizon_lint.github.api.time", lambda: NOW)
    scene.open(horizon("default", "emails") | sent_to("emails", "SendReceipt"), horizon("default"))
    return scene


@pytest.fixture
def elsewhere(tmp_path):
    with serving(StandIn(tmp_path)) as server:
        yield server


def test_every_page_is_read(stranded):
    server = stranded.server
    server.page_size = 2
    stranded.push({f"a/{number}.txt": "text\n" for number in range(5)})
    for comments in (server.threads, server.conversation) * 5:
        server.add(comments, "Looks good", {"login": "ada", "type": "User"})
    stranded.review()
    stranded.review()
    assert len(server.threads) == len(server.conversation) == 6


def test_writes_are_a_second_apart(stranded):
    stranded.review()
    assert (len(stranded.server.writes), stranded.waits) == (2, [1])


@pytest.mark.parametrize(
    ("reply", "waits"),
    [
        (refusal(429, "Slow down", Retry_After="7"), [7, 7]),
        (refusal(403, "Slow down", Retry_After="7", X_RateLimit_Remaining="0", X_RateLimit_Reset=NOW + 99), [7, 7]),
        (refusal(403, "Limit exceeded", X_RateLimit_Remaining="0", X_RateLimit_Reset=NOW + 30), [31, 31]),
        (refusal(403, "You have exceeded a secondary rate limit"), [60, 120]),
        (refusal(429, "Slow down"), [60, 120]),
    ],
)
def test_rate_limits_are_waited_out(stranded, reply, waits):
    stranded.server.interrupt("POST", "/reviews", reply, times=2)
    assert stranded.review().code == 1
    assert stranded.waits == [*waits, 1]
    assert len(stranded.server.threads) == 1


@pytest.mark.parametrize(("seconds", "waits"), [(5, [5, 5, 5]), (3000, [])])
def test_waiting_is_bounded(stranded, seconds, waits):
    stranded.server.interrupt("GET", "/files", refusal(429, "Slow down", Retry_After=seconds), times=9)
    result = stranded.review()
    assert (result.code, stranded.waits) == (2, waits)
    assert "rate limit" in result.err
    assert "error[unsupervised-queue]" in result.out


@pytest.mark.parametrize("reply", [Reply(502), Reply(0)])
def test_a_failed_read_is_repeated_but_a_failed_post_is_not(stranded, reply):
    stranded.server.interrupt("GET", "/files", reply, times=2)
    stranded.server.interrupt("POST", "/reviews", reply)
    assert stranded.review().code == 2
    assert (stranded.waits, len(stranded.server.writes)) == ([1, 2], 1)


def test_a_refused_review_goes_in_the_summary(stranded):
    stranded.server.interrupt("POST", "/reviews", refusal(422, "Line could not be resolved"))
    result = stranded.review()
    assert (result.code, stranded.server.threads) == (1, [])
    assert "Line could not be resolved" in result.err
    assert "**Help:**" in stranded.summary
    assert "see the comment" not in stranded.summary


def test_a_file_without_a_patch_goes_in_the_summary(stranded):
    stranded.server.has_patches = False
    stranded.review()
    assert stranded.server.reviews == []
    assert "**Help:**" in stranded.summary


def test_comments_deleted_meanwhile_are_no_failure(stranded):
    server = stranded.server
    stranded.review()
    stranded.push(horizon("default", "emails"))
    server.interrupt("DELETE", "", server.threads.clear)
    server.interrupt("PATCH", "", server.conversation.clear)
    assert stranded.review().code == 0
    assert "unsupervised-queue" not in stranded.summary


def test_nothing_is_posted_once_the_head_has_moved(stranded):
    stranded.server.interrupt("GET", "/files", lambda: commit(stranded.folder))
    result = stranded.review()
    assert (result.code, stranded.server.writes) == (1, [])
    assert "head has moved" in result.err


def test_nothing_is_posted_from_a_clone_that_is_behind(stranded, monkeypatch):
    monkeypatch.delenv("GITHUB_EVENT_PATH")
    ahead = stranded.server.pull() | {"head": {"sha": "f" * 40}}
    stranded.server.interrupt("GET", "/pulls/7", Reply(200, ahead), times=2)
    result = stranded.review("--pr", 7)
    assert (result.code, stranded.server.writes) == (1, [])
    assert "head has moved" in result.err


def test_a_shallow_clone_is_told_what_to_fetch(stranded):
    stranded.check_out_merge({"README.md": "Hello\n"})
    git(stranded.folder, "checkout", "-qb", "merge")
    git(stranded.folder, "clone", "-q", "--depth=1", stranded.folder.as_uri(), "../shallow")
    result = stranded.review(path="../shallow")
    assert result.code == 2
    assert "fetch-depth: 0" in result.err


@pytest.mark.parametrize("status", [403, 404])
def test_a_read_only_token_gets_annotations(stranded, status, monkeypatch, tmp_path):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    stranded.server.denial = status
    result = stranded.review()
    assert (result.code, stranded.waits) == (1, [])
    assert "\n::error file=" in result.out
    assert "unsupervised-queue" in (tmp_path / "summary.md").read_text("utf-8")


@pytest.mark.parametrize("variable", ["GITHUB_API_URL", "GITHUB_SERVER_URL"])
def test_enterprise_keeps_its_path(stranded, monkeypatch, variable):
    server = stranded.server
    server.prefix = "/api/v3"
    monkeypatch.delenv("GITHUB_API_URL")
    monkeypatch.setenv(variable, server.origin + ("/api/v3/" if variable == "GITHUB_API_URL" else ""))
    assert stranded.review().code == 1
    assert len(server.threads) == 1


def test_flags_stand_in_for_the_event(stranded, monkeypatch):
    monkeypatch.delenv("GITHUB_EVENT_PATH")
    monkeypatch.delenv("GITHUB_REPOSITORY")
    assert stranded.review("--repo", "acme/shop", "--pr", 7).code == 1
    assert len(stranded.server.threads) == 1


def test_a_renamed_repository_is_followed(stranded):
    stranded.server.interrupt("POST", "/reviews", refusal(307, "Moved", Location="/repositories/1/pulls/7/reviews"))
    stranded.review()
    assert len(stranded.server.threads) == 1


@pytest.mark.parametrize(("status", "header", "form"), [(302, "Location", "{}/x"), (200, "Link", '<{}/x>; rel="next"')])
def test_the_token_goes_to_no_other_origin(stranded, elsewhere, status, header, form):
    stranded.server.interrupt("GET", "/files", Reply(status, [], {header: form.format(elsewhere.origin)}))
    result = stranded.review()
    assert (result.code, elsewhere.requests) == (2, [])
    assert "another origin" in result.err


def test_a_proxy_sees_a_tunnel_and_no_token(stranded, elsewhere, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("https_proxy", elsewhere.origin)
    monkeypatch.setenv("GITHUB_API_URL", stranded.server.origin.replace("http:", "https:"))
    assert stranded.review().code == 2
    assert {request.method for request in elsewhere.requests} == {"CONNECT"}
    assert TOKEN not in str(elsewhere.requests)


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (refusal(401, f"Bad credentials: Bearer {TOKEN}"), "Bearer ***"),
        (Reply(200, "<html>"), "check GITHUB_API_URL"),
        (Reply(200, [{}]), "not in the form"),
        (refusal(302, "Again", Location="files"), "redirected"),
        (Reply(200, [], {"Link": '<files>; rel="next"'}), "more than 200 pages"),
    ],
)
def test_a_strange_answer_fails_the_run(stranded, reply, said):
    stranded.server.interrupt("GET", "/files", reply, times=200)
    result = stranded.review()
    assert (result.code, stranded.server.writes) == (2, [])
    assert said in result.err


@pytest.mark.parametrize(
    ("variables", "flags", "said"),
    [
        ({"GITHUB_TOKEN": ""}, [], "set GITHUB_TOKEN"),
        ({"GITHUB_TOKEN": f"{TOKEN}\nx"}, [], "characters that no token has"),
        ({"GITHUB_API_URL": "/api/v3"}, [], "GITHUB_API_URL must be"),
        ({"GITHUB_EVENT_PATH": ""}, [], "no pull request"),
        ({"GITHUB_EVENT_PATH": ""}, ["--dry-run"], "pass --since"),
        ({"GITHUB_EVENT_PATH": "missing.json"}, [], "cannot read GITHUB_EVENT_PATH"),
        ({"GITHUB_EVENT_PATH": __file__}, [], "not valid JSON"),
        ({}, ["--repo", "acme/..", "--pr", 7], "OWNER/NAME"),
        ({}, ["--pr", 8], "404"),
        ({}, ["--since", "nowhere"], "git fetch"),
    ],
)
def test_bad_input_is_named(stranded, monkeypatch, variables, flags, said):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    result = stranded.review(*flags)
    assert (result.code, stranded.server.writes) == (2, [])
    assert said in result.err


def test_uncommitted_edits_are_no_part_of_a_pull_request(stranded):
    write_files(stranded.folder, horizon("default", "emails"))
    assert stranded.review().code == 1


def test_a_dry_run_without_a_token_loads_no_http_client(stranded, monkeypatch):
    monkeypatch.delenv("GITHUB_TOKEN")
    script = "import sys; from horizon_lint.cli.main import main; main(sys.argv[1:]); print('urllib3' in sys.modules)"
    command = [sys.executable, "-c", script, "review", stranded.folder, "--dry-run"]
    out = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    assert "would comment on config/horizon.php:5" in out
    assert out.endswith("False\n")
