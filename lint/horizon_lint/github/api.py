"""GitHub's REST API: where the token may go, pages, and rate limits."""

import json
import re
from collections.abc import Iterator
from time import sleep, time
from typing import Any
from urllib.parse import unquote, urljoin
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3.util import parse_url

from horizon_lint import __version__
from horizon_lint.errors import RunError

MAX_PAGES = 200
MAX_REDIRECTS = 5
MAX_RETRIES = 3
MAX_WAIT = 300
SECONDS_BETWEEN_WRITES = 1
TIMEOUT = urllib3.Timeout(connect=10, read=60)


class ApiError(RunError):
    """GitHub understood a request and turned it down, for a reason other than its rate limits."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status

    @property
    def is_denial(self) -> bool:
        """GitHub answers 404 for what a token may not see."""
        return self.status in (403, 404)


class Api:
    def __init__(self, url: str, token: str) -> None:
        if not re.fullmatch(r"[!-~]+", token):
            raise RunError("GITHUB_TOKEN holds characters that no token has")
        if (origin := _origin(url)) is None:
            raise RunError("GITHUB_API_URL must be an http or https address, with no user name or password")
        self._url = url.rstrip("/")
        self._origin = origin
        self._token = token
        self._pool = _pool_for(*origin)
        self._has_written = False

    def close(self) -> None:
        self._pool.clear()

    def get(self, path: str) -> Any:
        return self._document(self._request("GET", self._url + path)[0], dict)

    def pages(self, path: str) -> Iterator[Any]:
        url = f"{self._url}{path}?per_page=100"
        for _ in range(MAX_PAGES):
            response, url = self._request("GET", url)
            yield from self._document(response, list)
            if not (link := re.search(r'<([^>]*)>\s*;\s*rel="next"', response.headers.get("Link", ""))):
                return
            url = urljoin(url, link[1])
        raise RunError(f"GitHub's answer for {path} has more than {MAX_PAGES} pages")

    def write(self, method: str, path: str, payload: object = None) -> None:
        if self._has_written:
            sleep(SECONDS_BETWEEN_WRITES)
        self._has_written = True
        self._request(method, self._url + path, None if payload is None else json.dumps(payload).encode())

    def _request(self, method: str, url: str, body: bytes | None = None) -> tuple[urllib3.BaseHTTPResponse, str]:
        """The answer, and the address that gave it. Redirects are followed here so that each hop is checked."""
        for _ in range(MAX_REDIRECTS):
            if _origin(url) != self._origin:
                raise RunError("GitHub's answer points to another origin, where the token may not go")
            response = self._patiently(method, url, body)
            if not (location := response.get_redirect_location()):
                if response.status >= 300:
                    raise ApiError(response.status, self._complaint(method, url, response))
                return response, url
            url = urljoin(url, location)
        raise RunError(f"GitHub redirected a request {MAX_REDIRECTS} times")

    def _patiently(self, method: str, url: str, body: bytes | None) -> urllib3.BaseHTTPResponse:
        headers = {
            "Accept": "application/vnd.github+json",
            "Authorization": f"Bearer {self._token}",
            "Content-Type": "application/json",
            "User-Agent": f"horizon-lint/{__version__}",
        }
        for attempt in range(MAX_RETRIES + 1):
            # A POST that failed may have been carried out all the same, and a second would post twice.
            wait: float | None = None if method == "POST" else 2**attempt
            try:
                response = self._pool.request(method, url, body=body, headers=headers, redirect=False, retries=False)
            except urllib3.exceptions.HTTPError as error:
                failure = self._redacted(f"cannot reach {self._url}: {error}")
            else:
                if (limited := _rate_limit_wait(response, attempt)) is not None:
                    wait, failure = limited, f"GitHub's rate limit is spent; run again in {limited:.0f} seconds"
                elif response.status >= 500:
                    failure = self._complaint(method, url, response)
                else:
                    return response
            if wait is None or wait > MAX_WAIT or attempt == MAX_RETRIES:
                break
            sleep(wait)
        raise RunError(failure)

    def _document(self, response: urllib3.BaseHTTPResponse, kind: type) -> Any:
        if not isinstance(document := _parsed(response), kind):
            raise RunError(f"{self._url} does not answer as GitHub's API does; check GITHUB_API_URL")
        return document

    def _complaint(self, method: str, url: str, response: urllib3.BaseHTTPResponse) -> str:
        document = _parsed(response)
        said = [document.get("message"), document.get("errors")] if isinstance(document, dict) else []
        reasons = "".join(f": {reason}" for reason in said if reason)
        return self._redacted(f"GitHub answered {response.status} to {method} {parse_url(url).path}{reasons}")

    def _redacted(self, text: str) -> str:
        """A gateway's error page may repeat the request's headers."""
        return text.replace(self._token, "***")[:400]


def _origin(url: str) -> tuple[str, str, int] | None:
    try:
        parts = parse_url(url)
    except ValueError:
        return None
    if parts.scheme not in ("http", "https") or not parts.host or parts.auth:
        return None
    return parts.scheme, parts.host, parts.port or (443 if parts.scheme == "https" else 80)


def _pool_for(scheme: str, host: str, port: int) -> urllib3.PoolManager:
    """Only HTTPS goes through a proxy, because there the tunnel hides the token from it."""
    proxy = getproxies().get("https")
    if scheme != "https" or not proxy or proxy_bypass(f"{host}:{port}"):
        return urllib3.PoolManager(timeout=TIMEOUT)
    try:
        parts = parse_url(proxy if "://" in proxy else f"http://{proxy}")
        headers = urllib3.make_headers(proxy_basic_auth=parts.auth and unquote(parts.auth))
        return urllib3.ProxyManager(parts._replace(auth=None).url, proxy_headers=headers, timeout=TIMEOUT)
    except ValueError:
        raise RunError("HTTPS_PROXY must be an http or https address") from None


def _parsed(response: urllib3.BaseHTTPResponse) -> object:
    try:
        return response.json()
    except ValueError:
        return None


def _rate_limit_wait(response: urllib3.BaseHTTPResponse, attempt: int) -> float | None:
    """The seconds to wait, or None if this is no rate limit. A missing permission is a 403 too."""
    if response.status not in (403, 429):
        return None
    retry_after, reset = (response.headers.get(name, "") for name in ("Retry-After", "X-RateLimit-Reset"))
    is_spent = response.headers.get("X-RateLimit-Remaining") == "0"
    if retry_after.isdecimal():
        return int(retry_after)
    if is_spent and reset.isdecimal():
        return max(int(reset) - time(), 0) + 1
    if is_spent or retry_after or response.status == 429 or b"rate limit" in response.data.lower():
        return 60 << attempt
    return None
