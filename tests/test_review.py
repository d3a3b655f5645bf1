"""What a review says, and where."""

import re

import pytest

from github_stand_in import horizon, scene_fixture, sent_to  # noqa: F401
from harness import BASE, cli, commit, git, job, write_app, write_files

PERSON = {"login": "ada", "type": "User"}
RECEIPT = "app/Jobs/SendReceipt.php"
WORKER = {"Procfile": "worker: php artisan queue:work redis --queue=reports\n"}


def dispatching(*queues, between=""):
    lines = (f"App\\Jobs\\A::dispatch()->onQueue('{queue}');\n" for queue in queues)
    return {"routes/web.php": "<?php\n" + between.join(lines)}


def places(scene):
    return [(comment["path"], comment["line"]) for comment in scene.server.threads]


def accept_suggestion(scene, comment):
    text = re.search(r"^(`{3,})suggestion\n(.*)\n\1$", comment["body"], re.DOTALL | re.MULTILINE)[2]
    lines = (scene.folder / comment["path"]).read_text("utf-8").split("\n")
    lines[(comment["start_line"] or comment["line"]) - 1 : comment["line"]] = [text]
    scene.push({comment["path"]: "\n".join(lines)})


def test_accepting_a_suggestion_clears_the_review(scene):
    scene.open(horizon("default", "emails"), sent_to("email", "SendReceipt"))
    assert scene.review().code == 1
    assert places(scene) == [(RECEIPT, 12)]
    assert "1 error" in scene.summary
    accept_suggestion(scene, scene.server.threads[0])
    assert scene.review().code == 0
    assert scene.server.threads == []
    assert "unsupervised-queue" not in scene.summary


def test_jobs_stranded_by_a_config_edit_fold_into_one_comment_on_that_edit(scene):
    scene.open(horizon("default", "emails") | sent_to("emails", "SendReceipt", "SendInvoice"), horizon("default"))
    assert scene.review().code == 1
    assert places(scene) == [("config/horizon.php", 5)]
    assert "And 1 more with the same cause: SendReceipt" in scene.server.threads[0]["body"]
    assert (
        "- `SendInvoice` and `SendReceipt` in `production`: "
        "`redis:emails` (read by `main`) → `redis:emails` (**nothing reads it**)"
    ) in scene.summary


def test_a_deletion_is_anchored_on_its_context(scene):
    def config(*queues):
        lines = "".join(f"\n'{queue}'," for queue in queues)
        return {"config/horizon.php": BASE["config/horizon.php"].replace("['default']", f"[{lines}\n]")}

    scene.open(config("default", "emails") | sent_to("emails", "SendReceipt") | WORKER, config("default"))
    scene.review()
    assert places(scene) == [("config/horizon.php", 5)]


def test_a_deleted_worker_file_is_explained_in_the_summary(scene, monkeypatch):
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://git.example.invalid")
    scene.open(WORKER | sent_to("reports", "SendReceipt"), {"Procfile": None})
    assert scene.review().code == 1
    assert scene.server.reviews == []
    head = scene.server.pull()["head"]["sha"]
    assert f"(https://git.example.invalid/acme/shop/blob/{head}/{RECEIPT}#L12)" in scene.summary
    assert "**Help:**" in scene.summary


def test_a_fix_outside_the_diff_is_described_but_not_suggested(scene):
    scene.open({}, sent_to("reports", "SendReceipt"))
    scene.review()
    (comment,) = scene.server.threads
    assert "**Fix**" in comment["body"]
    assert "```suggestion" not in comment["body"]


def test_a_fix_of_two_lines_is_suggested_over_both(scene):
    twice = dispatching("email", "email", between="// ```\n")
    scene.open(horizon("default", "emails") | job("A"), twice)
    scene.review()
    (comment,) = scene.server.threads
    assert (comment["start_line"], comment["line"]) == (2, 4)
    accept_suggestion(scene, comment)
    assert scene.review().code == 0


def test_a_second_run_writes_nothing(scene):
    scene.open({}, sent_to("reports", "SendReceipt"))
    scene.review()
    scene.server.requests.clear()
    assert scene.review().code == 1
    assert scene.server.writes == []


def test_a_comment_lasts_while_its_cause_does(scene):
    scene.open({}, sent_to("reports", "SendReceipt"))
    scene.review()
    scene.push(sent_to("reports", "Archive"))
    scene.review()
    assert len(scene.server.reviews) == len(scene.server.threads) == 1
    assert "And 1 more" in scene.server.threads[0]["body"]


def test_an_outdated_comment_is_replaced(scene):
    scene.open({}, sent_to("reports", "SendReceipt"))
    scene.review()
    scene.server.threads[0]["line"] = None
    scene.review()
    assert places(scene) == [(RECEIPT, 12)]


def test_an_answered_comment_is_kept_marked_resolved_and_reopened(scene):
    scene.open(horizon("default", "emails"), sent_to("email", "SendReceipt"))
    scene.review()
    comment, original = scene.server.threads[0], scene.server.threads[0]["body"]
    scene.server.add(scene.server.threads, "Thanks", PERSON, in_reply_to_id=comment["id"])
    scene.push(sent_to("emails", "SendReceipt"))
    scene.review()
    scene.review()
    assert comment["body"].count("**Resolved.**") == 1
    assert "suggestion" not in comment["body"]
    scene.push(sent_to("email", "SendReceipt"))
    scene.review()
    assert comment["body"] == original
    assert len(scene.server.threads) == 2


def test_an_answered_comment_on_other_lines_loses_its_suggestion(scene):
    scene.open(horizon("default", "emails"), sent_to("email", "SendReceipt"))
    scene.review()
    comment = scene.server.threads[0]
    comment["line"] = 3
    scene.server.add(scene.server.threads, "Why?", PERSON, in_reply_to_id=comment["id"])
    scene.review()
    assert "```suggestion" not in comment["body"]
    assert len(scene.server.reviews) == 1


@pytest.mark.parametrize("user", [None, {"login": "linter", "type": "User"}])
def test_another_persons_copy_of_a_comment_is_left_alone(scene, user):
    scene.server.user = user or scene.server.user
    scene.open({}, sent_to("reports", "SendReceipt"))
    scene.review()
    copies = [
        dict(scene.server.add(comments, comments[0]["body"], PERSON, path=RECEIPT, line=12))
        for comments in (scene.server.threads, scene.server.conversation)
    ]
    scene.push(horizon("default", "reports"))
    scene.review()
    assert scene.server.threads + scene.server.conversation[1:] == copies
    assert "unsupervised-queue" not in scene.server.conversation[0]["body"]


def test_runs_on_two_applications_leave_each_other_alone(scene):
    both = {f"{root}/{path}": text for root in ("api", "admin") for path, text in BASE.items()}
    stranded = {f"{r}/{path}": text for r in ("api", "admin") for path, text in sent_to("reports", "A").items()}
    scene.open(dict.fromkeys(BASE) | both, stranded)
    for path in ("api", "admin", "api/app/Jobs/A.php"):
        scene.review(path=path)
    assert places(scene) == [("api/app/Jobs/A.php", 12), ("admin/app/Jobs/A.php", 12)]
    assert len(scene.server.conversation) == 2


def test_a_change_that_touches_no_queue_posts_nothing(scene):
    scene.open(sent_to("already-dead", "SendReceipt"), {"README.md": "Hello\n"})
    assert scene.review().code == 0
    assert scene.server.writes == []


def test_a_harmless_move_is_summarised(scene):
    scene.open(WORKER | sent_to("default", "SendReceipt"), sent_to("reports", "SendReceipt"))
    assert scene.review().code == 0
    assert "`redis:default` (read by `main`) → `redis:reports` (read by `" in scene.summary


def test_lines_are_the_heads_when_the_merge_commit_is_checked_out(scene):
    scene.open(horizon("default", "emails") | sent_to("emails", "SendReceipt"), horizon("default"))
    (config,) = horizon("default", "emails").values()
    shifted = {"config/horizon.php": config.replace("<?php\n", "<?php\n" + "// A comment.\n" * 20)}
    scene.check_out_merge(shifted | sent_to("mains-own-fault", "Other"))
    scene.announce()
    scene.review()
    assert places(scene) == [("config/horizon.php", 5)]
    assert "Other" not in scene.summary


def test_large_changes_stay_within_githubs_limits(scene):
    queues = [f"{'long' * 40}-{number}" for number in range(150)]
    scene.open(job("A"), dispatching(*queues))
    scene.review()
    scene.review()
    assert len(scene.server.threads) == 30
    assert "more do not fit here" in scene.summary


def test_names_from_the_code_cannot_mention_or_mark_up(scene):
    stranded = job("A", "public $queue = '@everyone <b>';")
    scene.open({}, {"app/Jobs/é a/A.php": stranded["app/Jobs/A.php"]})
    scene.review()
    assert places(scene) == [("app/Jobs/é a/A.php", 12)]
    for body in (scene.server.threads[0]["body"], scene.summary):
        assert "@everyone" in body
        assert not re.search("@|<b>", re.sub("`[^`]*`", "", body))


def test_fail_on_sets_the_exit_code(scene):
    scene.open({}, sent_to("reports", "SendReceipt"))
    assert scene.review("--fail-on", "never").code == 0
    assert len(scene.server.threads) == 1


def test_a_dry_run_prints_what_a_real_run_then_sends(scene):
    scene.open(horizon("default", "emails"), sent_to("email", "SendReceipt"))
    preview = scene.review("--dry-run")
    assert (preview.code, scene.server.writes) == (1, [])
    scene.review()
    assert f"=== would comment on {RECEIPT}:12\n{scene.server.threads[0]['body']}" in preview.out
    assert f"=== would post the summary\n{scene.summary}" in preview.out
    assert scene.review("--dry-run").out == "Nothing to send.\n"


@pytest.mark.parametrize("is_committed", [True, False])
@pytest.mark.parametrize("path", ["app/Jobs/A.php", 'app/Jobs/é "a"/A.php', "app/Jobs/a b/A.php"])
def test_a_dry_run_needs_only_git(tmp_path, path, is_committed):
    base = commit(write_app(tmp_path, horizon("default", "emails")))
    git(tmp_path, "config", "diff.noprefix", "true")
    write_files(tmp_path, {path: job("A", "public $queue = 'email'; // ##[error]")["app/Jobs/A.php"]})
    if is_committed:
        commit(tmp_path)
    result = cli("review", tmp_path, "--dry-run", "--since", base)
    assert f"=== would comment on {path}:12\n" in result.out
    assert "```suggestion\n    public $queue = 'emails'; // ## [error]\n```" in result.out


def test_a_dry_run_starts_none_of_the_repositorys_filters(tmp_path):
    base = commit(write_app(tmp_path, horizon("default", "emails") | sent_to("emails", "A")))
    git(tmp_path, "config", "filter.mark.clean", "touch .git/filtered; cat")
    git(tmp_path, "config", "filter.mark.required", "true")
    write_files(tmp_path, horizon("default") | {".gitattributes": "*.php filter=mark\n"})
    assert "would comment on config/horizon.php:5" in cli("review", tmp_path, "--dry-run", "--since", base).out
    assert not (tmp_path / ".git/filtered").exists()


@pytest.mark.parametrize(("ending", "is_suggested"), [(b"\r\n", True), (b" // caf\xe9\n", False)])
def test_only_text_that_a_comment_can_carry_is_suggested(tmp_path, ending, is_suggested):
    base = commit(write_app(tmp_path, horizon("default", "emails") | job("A")))
    write_files(tmp_path, {"routes/web.php": b"<?php\nApp\\Jobs\\A::dispatch()->onQueue('email');" + ending})
    out = cli("review", tmp_path, "--dry-run", "--since", base).out
    assert "would comment on routes/web.php:2" in out
    assert ("onQueue('emails');\n```" in out) == ("```suggestion" in out) == is_suggested
