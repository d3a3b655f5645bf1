"""A loopback server that enforces the rules GitHub documents for one pull request, and a clone to go with it."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

import pytest

from harness import BASE, cli, commit, git, job, on_queue, write_app, write_files

TOKEN = "ghs_standInToken0123456789"
REPOSITORY_NAME = "acme/shop"
NUMBER = 7
BOT = {"login": "github-actions[bot]", "type": "Bot"}
MAX_BODY = 65_536


class Request(NamedTuple):
    method: str
    path: str
    headers: dict
    payload: object


class Reply(NamedTuple):
    """A status of 0 drops the connection."""

    status: int
    document: object = None
    headers: dict | None = None


def refusal(status, message, **headers):
    return Reply(status, {"message": message}, {name.replace("_", "-"): value for name, value in headers.items()})


class StandIn:
    """The pull request is from the branch "feature" to "main" of a real repository."""

    def __init__(self, folder):
        self.folder = folder
        self.origin = self.prefix = ""
        self.user = BOT
        self.denial = None
        self.page_size = 100
        self.has_patches = True
        self.requests, self.reviews, self.threads, self.conversation = [], [], [], []
        self._interruptions = []
        self._ids = count(1)

    @property
    def writes(self):
        return [request for request in self.requests if request.method != "GET"]

    def pull(self):
        head, base = git(self.folder, "rev-parse", "feature", "main").split()
        return {"number": NUMBER, "head": {"sha": head, "ref": "feature"}, "base": {"sha": base, "ref": "main"}}

    def files(self):
        names = git(self.folder, "diff", "--name-only", "-z", "main...feature").split("\0")[:-1]
        return [{"filename": name} | ({"patch": self._patch(name)} if self.has_patches else {}) for name in names]

    def interrupt(self, method, ending, reply, times=1):
        """Answer the next such requests with `reply`. A function is called instead, and the request goes on."""
        self._interruptions += [(method, ending, reply)] * times

    def add(self, comments, body, user, **fields):
        comments.append({"id": next(self._ids), "body": body, "user": user, **fields})
        return comments[-1]

    def answer(self, request):
        self.requests.append(request)
        path = urlsplit(request.path).path
        for entry in self._interruptions:
            if entry[0] == request.method and path.endswith(entry[1]):
                self._interruptions.remove(entry)
                if not callable(entry[2]):
                    return entry[2]
                entry[2]()
                break
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return refusal(401, "Bad credentials")
        if not request.headers.get("User-Agent"):
            return refusal(403, "Please make sure your request has a User-Agent header")
        if path == f"{self.prefix}/user":
            return refusal(403, "Resource not accessible by integration") if self.user is BOT else Reply(200, self.user)
        if not (found := re.fullmatch(rf"{self.prefix}/(?:repos/{REPOSITORY_NAME}|repositories/1)/(.*)", path)):
            return refusal(404, "Not Found")
        if request.method == "GET":
            return self._read(found[1], request)
        if self.denial:
            return refusal(self.denial, "Resource not accessible by integration", X_RateLimit_Remaining="999")
        return self._write(found[1], request)

    def _read(self, resource, request):
        if resource == f"pulls/{NUMBER}":
            return Reply(200, self.pull())
        lists = {
            f"pulls/{NUMBER}/files": self.files,
            f"pulls/{NUMBER}/comments": self.threads.copy,
            f"issues/{NUMBER}/comments": self.conversation.copy,
        }
        if resource not in lists:
            return refusal(404, "Not Found")
        items, query = lists[resource](), parse_qs(urlsplit(request.path).query)
        size, page = min(int(query.get("per_page", [30])[0]), self.page_size), int(query.get("page", [1])[0])
        url = f"{self.origin}{self.prefix}/repositories/1/{resource}?per_page={size}&page="
        links = [f'<{url}{page - 1}>; rel="prev"'] * (page > 1)
        links += [f'<{url}{page + 1}>; rel="next"'] * (page * size < len(items))
        return Reply(200, items[(page - 1) * size : page * size], {"Link": ", ".join(links)} if links else {})

    def _write(self, resource, request):
        method, payload = request.method, request.payload
        if method != "DELETE" and not _is_body(payload.get("body")):
            return refusal(422, "Validation Failed")
        if (method, resource) == ("POST", f"pulls/{NUMBER}/reviews"):
            return self._review(payload)
        if (method, resource) == ("POST", f"issues/{NUMBER}/comments"):
            return Reply(201, self.add(self.conversation, payload["body"], self.user))
        for kind, comments in (("pulls", self.threads), ("issues", self.conversation)):
            for comment in comments:
                if (method, resource) == ("DELETE", f"{kind}/comments/{comment['id']}"):
                    comments.remove(comment)
                    return Reply(204)
                if (method, resource) == ("PATCH", f"{kind}/comments/{comment['id']}"):
                    comment["body"] = payload["body"]
                    return Reply(200, comment)
        return refusal(404, "Not Found")

    def _review(self, review):
        is_current = review.get("event") == "COMMENT" and review.get("commit_id") == self.pull()["head"]["sha"]
        if not is_current or not all(map(self._is_placed, review["comments"])):
            return Reply(422, {"message": "Unprocessable Entity", "errors": ["Line could not be resolved"]})
        self.reviews.append(review)
        for comment in review["comments"]:
            self.add(self.threads, user=self.user, **{"start_line": None, **comment})
        return Reply(200, {"id": next(self._ids)})

    def _is_placed(self, comment):
        last, first = comment["line"], comment.get("start_line")
        if first is not None and (first >= last or comment.get("start_side") != "RIGHT"):
            return False
        hunks = re.findall(r"^@@ -\S+ \+(\d+),?(\d*) @@", self._patch(comment["path"]), re.MULTILINE)
        is_in_hunk = any(int(at) <= (first or last) and last < int(at) + int(size or 1) for at, size in hunks)
        return is_in_hunk and comment["side"] == "RIGHT" and _is_body(comment["body"])

    def _patch(self, name):
        return "".join(git(self.folder, "diff", "-U3", "main...feature", "--", name).partition("@@")[1:])


def _is_body(body):
    return isinstance(body, str) and 0 < len(body) <= MAX_BODY


@contextmanager
def serving(stand_in):
    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            payload = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
            reply = stand_in.answer(Request(self.command, self.path, dict(self.headers), payload))
            if reply.status:
                data = b"" if reply.document is None else json.dumps(reply.document).encode()
                self.send_response(reply.status)
                for name, value in {"Content-Length": len(data), **(reply.headers or {})}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data)

        do_GET = do_POST = do_PATCH = do_DELETE = do_CONNECT = respond

        def log_message(self, *_):
            """The tests read stderr."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        stand_in.origin = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield stand_in
        finally:
            server.shutdown()


class Scene:
    """A clone with the pull request's branch checked out, in the surroundings that Actions gives a job."""

    def __init__(self, server, monkeypatch):
        self.server = server
        self.folder = server.folder
        self.event = self.folder.parent / "event.json"
        self.waits = []
        monkeypatch.setattr("horizon_lint.github.api.sleep", self.waits.append)
        monkeypatch.setenv("GITHUB_API_URL", server.origin)
        monkeypatch.setenv("GITHUB_REPOSITORY", REPOSITORY_NAME)
        monkeypatch.setenv("GITHUB_EVENT_PATH", str(self.event))
        monkeypatch.setenv("GITHUB_TOKEN", TOKEN)

    def open(self, before, after):
        commit(write_app(self.folder, before))
        git(self.folder, "checkout", "-qb", "feature")
        self.push(after)

    def push(self, files):
        commit(write_files(self.folder, files))
        self.announce()

    def announce(self):
        self.event.write_text(json.dumps({"pull_request": self.server.pull()}))

    def check_out_merge(self, on_main):
        """What actions/checkout gives after "main" has moved on."""
        git(self.folder, "checkout", "-q", "main")
        commit(write_files(self.folder, on_main))
        git(self.folder, "checkout", "-q", "--detach")
        git(self.folder, "merge", "-q", "--no-ff", "-m", "Merge", "feature")

    def review(self, *flags, path=""):
        result = cli("review", self.folder / path, *flags)
        assert TOKEN not in result.out + result.err
        return result

    @property
    def summary(self):
        (comment,) = self.server.conversation
        return comment["body"]


@pytest.fixture(name="scene")
def scene_fixture(tmp_path, monkeypatch):
    with serving(StandIn(tmp_path / "shop")) as server:
        yield Scene(server, monkeypatch)


def horizon(*queues, root=""):
    """The base application's config/horizon.php, whose line 5 lists these queues."""
    return {f"{root}config/horizon.php": BASE["config/horizon.php"].replace("['default']", repr(list(queues)))}


def sent_to(queue, *names):
    """Jobs that choose their queue on line 12, and the file that dispatches them."""
    jobs = {path: text for name in names for path, text in job(name, on_queue(queue)).items()}
    return jobs | {f"routes/{names[0]}.php": "<?php\n" + "".join(f"App\\Jobs\\{n}::dispatch();\n" for n in names)}
