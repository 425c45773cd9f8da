"""Collects closed issues through GitHub's search API, within its paging and rate limits."""

from __future__ import annotations

import http.client
import json
import os
import re
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from email.message import Message
from typing import Any
from urllib.parse import urlencode, urlsplit

from attrs import frozen

from kernforge import KernforgeError, log
from kernforge.app import App
from kernforge.files import write_atomic
from kernforge.serial import to_data
from kernforge.storage import now
from kernforge_root_cause.issues import Issue, read_issue, target_file
from kernforge_root_cause.patterns import type_name
from kernforge_root_cause.requests import ISSUES_FILE, RootCauseSettings, SearchRequest

MAX_RESULTS = 1000  # GitHub gives no more for one search
MAX_QUERY = 256
MAX_PAGES = 30
MAX_RETRIES = 4
MAX_REPLY_BYTES = 32 << 20

_TOPICS = {
    "windows_kernel_driver": "windows driver BSOD",
    "windows_user_service": '"windows service" stop',
    "unreal5_game_client": "unreal crash",
    "unreal5_game_server": "unreal replication",
    "server": "server deadlock",
    "web_backend": "api database 500",
    "web_frontend": "component state render",
    "go_cli_agent": "cli hang language:go",
}


@frozen
class Collected:
    """`stopped` says why there are fewer issues than were asked for and exist."""

    file: str
    queries: tuple[str, ...]
    issues: int
    stopped: str
    next: str


def search(app: App, request: SearchRequest) -> Collected:
    if not 1 <= request.limit <= MAX_RESULTS:
        raise KernforgeError(f"the limit must be from 1 to {MAX_RESULTS}, which is GitHub's")
    types = [type_name(name) for name in request.types]
    queries = _queries(" ".join(request.words), types)
    path = target_file(app, request.out, ISSUES_FILE)
    client = _Client(app.settings.get(RootCauseSettings).github_api, request.max_wait)
    found: dict[str, Issue] = {}
    stopped = ""
    try:
        for position, query in enumerate(queries, 1):
            share = -(-request.limit * position // len(queries))
            for issue in client.issues(query, request.limit) if len(found) < share else ():
                found.setdefault(issue.html_url, issue)
                if len(found) >= share:
                    break
    except KernforgeError as error:
        if not found:
            raise
        stopped = str(error)
    if client.incomplete:
        stopped = stopped or "GitHub's search timed out, so it may have missed issues"
    if not found:
        raise KernforgeError(f"GitHub found no issue for {' or '.join(queries)}")
    corpus = {"generated_at": now(), "queries": queries, "project_types": types}
    items = to_data(list(found.values()))
    write_atomic(path, json.dumps(corpus | {"items": items}, indent=2, ensure_ascii=False) + "\n")
    shown = app.workspace.relative(path)
    following = f'kernforge root-cause-patterns normalize --in "{shown}"'
    return Collected(shown, tuple(queries), len(found), stopped, following)


def _queries(words: str, types: list[str]) -> list[str]:
    if len(words) > MAX_QUERY:
        raise KernforgeError(f"GitHub takes at most {MAX_QUERY} characters in a query")
    if not words and not (types and _TOPICS.keys() >= set(types)):
        raise KernforgeError(f"give words to search for, or a --type: {', '.join(_TOPICS)}")
    topics = [words] if words else [f"{_TOPICS[name]} label:bug" for name in types]
    return [f"{topic} is:issue is:closed reason:completed" for topic in topics]


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *arguments: Any, **options: Any) -> None:
        return None


class _Client:
    def __init__(self, api: str, max_wait: int) -> None:
        if not re.match(r"https://\w|http://(?:localhost|127\.0\.0\.1)(?::\d+)?(?:/|$)", api):
            raise KernforgeError("root_cause.github_api must be an https:// address")
        self.incomplete = False
        self._api, self._patience = api.rstrip("/"), float(max_wait)
        self._pause = 0.0
        self._headers = {
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": "2022-11-28",
            "User-Agent": "kernforge",
        }
        if token := (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN") or "").strip():
            if not re.fullmatch(r"[!-~]+", token):
                raise KernforgeError("the GitHub token has characters that no token has")
            self._headers["Authorization"] = f"Bearer {token}"

    def issues(self, query: str, wanted: int) -> Iterator[Issue]:
        url = f"{self._api}/search/issues?{urlencode({'q': query, 'per_page': min(wanted, 100)})}"
        for _ in range(MAX_PAGES):
            page, headers = self._get(url)
            if not isinstance(page.get("items"), list):
                raise KernforgeError(f"{self._api} did not answer with search results")
            self.incomplete |= bool(page.get("incomplete_results"))
            for item in page["items"]:
                if not (isinstance(item, dict) and "pull_request" in item):
                    yield read_issue(item, self._api)
            link = re.search(r'<([^<>]+)>\s*;\s*rel="next"', headers.get("Link", ""))
            if not link or not page["items"]:
                return
            url = link[1]
            if not url.startswith("{0.scheme}://{0.netloc}/".format(urlsplit(self._api))):
                raise KernforgeError("the next page is on another host, so it was not fetched")
        raise KernforgeError(f"stopped after {MAX_PAGES} pages")

    def _get(self, url: str) -> tuple[dict[str, Any], Message]:
        for attempt in range(MAX_RETRIES + 1):
            self._wait()
            status, page, headers = self._send(url)
            message = str(page.get("message", ""))[:300]
            self._pause = _asked_pause(headers)
            if status == 200:
                return page, headers
            limited = status == 429 or self._pause or "rate limit" in message.lower()
            if status in (403, 429) and limited:
                self._pause = self._pause or 60 * 2**attempt
            elif status >= 500:
                self._pause = self._pause or 2**attempt
            else:
                break
        hint = ": check GITHUB_TOKEN" if status == 401 else ""
        raise KernforgeError(f"GitHub answered {status}: {message or 'no reason given'}{hint}")

    def _wait(self) -> None:
        if self._pause > self._patience:
            raise KernforgeError(
                f"GitHub asks for a wait of {self._pause:.0f} s: try again then, raise --max-wait,"
                " or set GITHUB_TOKEN for a higher rate limit"
            )
        if self._pause:
            log.warning(f"waiting {self._pause:.0f} s for GitHub")
            self._patience -= self._pause
            time.sleep(self._pause)

    def _send(self, url: str) -> tuple[int, dict[str, Any], Message]:
        opener = urllib.request.build_opener(_NoRedirects)
        try:
            try:
                reply = opener.open(urllib.request.Request(url, headers=self._headers), timeout=30)
            except urllib.error.HTTPError as refusal:
                reply = refusal
            with reply:
                body = reply.read(MAX_REPLY_BYTES + 1)
        except (OSError, ValueError, http.client.HTTPException) as error:
            cause = getattr(error, "reason", error)
            raise KernforgeError(f"cannot reach {self._api}: {cause}") from None
        if len(body) > MAX_REPLY_BYTES:
            raise KernforgeError(f"{self._api} answered with more than {MAX_REPLY_BYTES >> 20} MiB")
        try:
            page = json.loads(body)
        except (ValueError, RecursionError):
            page = {}
        return reply.status, page if isinstance(page, dict) else {}, reply.headers


def _asked_pause(headers: Message) -> float:
    """Retry-After comes first; else a spent allowance lasts until its reset."""
    after, reset = headers.get("Retry-After", ""), headers.get("X-RateLimit-Reset", "")
    if re.fullmatch(r"\d{1,12}", after):
        return max(int(after), 1)
    if headers.get("X-RateLimit-Remaining") == "0" and re.fullmatch(r"\d{1,12}", reset):
        return max(int(reset) - time.time(), 0) + 1
    return 0
