"""Against a scripted server on loopback, which answers as GitHub's documentation says."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest

from kernforge_root_cause import github

ISSUES = ".kernforge/root_cause/github_issues.json"
PACK = ".kernforge/root_cause/pattern_pack.json"
NOW = 1_800_000_000
SPENT = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(NOW + 30)}


def issue(number, **more):
    url = f"https://github.example/acme/sensor/issues/{number}"
    return {"number": number, "title": f"Crash {number}", "html_url": url, "body": None, **more}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        status, headers, body = self.server.replies.pop(0)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


class Server(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.replies, self.slept = [], [], []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *details):
        self.shutdown()
        self.server_close()

    def page(self, numbers, following=None, **headers):
        if following:
            headers["Link"] = f'<{self.url}/first>; rel="first", <{following}>; rel="next"'
        self.replies.append((200, headers, {"items": [issue(number) for number in numbers]}))


@pytest.fixture
def server(project, monkeypatch):
    with Server() as server:
        monkeypatch.setenv("KERNFORGE_ROOT_CAUSE_GITHUB_API", server.url)
        monkeypatch.setenv("GITHUB_TOKEN", "test-token")
        monkeypatch.setenv("no_proxy", "*")
        clock = SimpleNamespace(time=lambda: NOW, sleep=server.slept.append)
        monkeypatch.setattr(github, "time", clock)
        yield server


def search(project, *arguments):
    return project.run("root-cause-patterns", "github-search", "--json", *arguments)


def saved(project):
    return [item["number"] for item in json.loads((project.root / ISSUES).read_text())["items"]]


def test_follows_links_until_the_limit(project, server, promised):
    server.page(range(100), f"{server.url}/opaque?after=x")
    server.page(range(99, 199), f"{server.url}/unwanted")
    found = search(project, "pool", "leak", "--limit", "150").json
    assert promised("root-cause-patterns github-search", found)["issues"] == 150
    assert saved(project) == list(range(150))
    (first, headers), (second, _) = server.requests
    assert parse_qs(urlsplit(first).query) == {
        "q": ["pool leak is:issue is:closed reason:completed"],
        "per_page": ["100"],
    }
    assert (second, headers["Authorization"]) == ("/opaque?after=x", "Bearer test-token")


def test_types_share_the_limit(project, server):
    server.page(range(4))
    server.page(range(10, 14))
    search(project, "--type", "server", "--type", "web_backend", "--limit", "4")
    assert saved(project) == [0, 1, 10, 11]


@pytest.mark.parametrize(
    ("refusals", "waits"),
    [
        ([(429, {"Retry-After": "7", **SPENT}, {})], [7]),
        ([(403, SPENT, {})], [31]),
        ([(403, {}, {"message": "You have exceeded a secondary rate limit"})] * 2, [60, 120]),
        ([(502, {}, b"<html>")] * 2, [1, 2]),
    ],
)
def test_waits_as_asked(project, server, refusals, waits):
    server.replies += refusals
    server.page([1])
    assert search(project, "leak", "--max-wait", "200").json["issues"] == 1
    assert server.slept == waits


def test_spent_allowance_is_waited_out_before_asking(project, server):
    server.page([1], f"{server.url}/2", **SPENT)
    server.page([2], **SPENT)
    assert search(project, "leak").json["issues"] == 2
    assert server.slept == [31]


@pytest.mark.limit
def test_long_wait_keeps_what_came(project, server):
    server.page([1], f"{server.url}/2")
    server.replies.append((403, {"Retry-After": "3600"}, {}))
    assert "3600 s" in search(project, "leak").json["stopped"]
    assert (saved(project), server.slept) == ([1], [])


@pytest.mark.parametrize(
    ("replies", "cause"),
    [
        ([(401, {}, {"message": "Bad credentials"})], "check GITHUB_TOKEN"),
        ([(403, {}, {"message": "Forbidden"})], "403: Forbidden"),
        ([(503, {}, {})] * 5, "503"),
        ([(200, {}, b"<html>")], "did not answer with search results"),
        ([(200, {}, {"items": []})], "no issue"),
    ],
)
@pytest.mark.limit
def test_failure_keeps_the_last_file(project, server, replies, cause):
    earlier = project.write(ISSUES, "earlier")
    server.replies += replies
    outcome = search(project, "leak")
    assert (outcome.status, earlier.read_text(), server.replies) == (2, "earlier", [])
    assert cause in outcome.err


def test_token_goes_to_no_other_host(project, server):
    with Server() as other:
        server.page([1], f"{other.url}/2")
        assert "another host" in search(project, "leak").json["stopped"]
        server.replies.append((302, {"Location": other.url}, {}))
        assert "302" in search(project, "leak").err
        assert other.requests == []


def test_workspace_cannot_name_the_api(project, server, monkeypatch):
    monkeypatch.delenv("KERNFORGE_ROOT_CAUSE_GITHUB_API")
    personal = project.app().settings
    personal.write("root_cause.github_api", server.url, personal=True)
    personal.set_trusted(True)
    project.write(".kernforge/config.json", json.dumps({"root_cause": {"github_api": "ftp://"}}))
    server.page([1])
    assert search(project, "leak").json["issues"] == 1


def test_issues_become_patterns_that_guide_a_search(project, server, find, promised):
    body = "It dies in ReadPolicy (queue.c). This is caused by an empty blob. password=hunter2222"
    items = [
        issue(1, title="Upgrade wipes rules", body=body, labels=[{"name": "bug"}]),
        issue(2, labels=[{"name": "duplicate"}]),
        issue(3, pull_request={}),
    ]
    server.replies.append((200, {}, {"items": items, "incomplete_results": True}))
    assert "timed out" in search(project, "--type", "windows_kernel_driver").json["stopped"]
    assert "hunter2" not in (project.root / ISSUES).read_text()

    result = project.run("root-cause-patterns", "normalize", "--json").json
    promised("root-cause-patterns normalize", result)
    assert (result["added"], result["skipped"]) == (1, 1)
    assert project.run("root-cause-patterns", "validate", "--json").json["problems"] == []
    best = find("An upgrade wipes my rules when I reboot")["candidates"][0]
    assert (best["function"], best["cause"]) == ("ReadPolicy", "This is caused by an empty blob.")

    edited = (project.root / PACK).read_text().replace("an empty blob", "our own words")
    project.write(PACK, edited)
    assert project.run("root-cause-patterns", "normalize", "--json").json["added"] == 0
    assert (project.root / PACK).read_text() == edited


@pytest.mark.parametrize("text", ["7", '{"items": [7]}', '[{"title": 7, "html_url": ""}]'])
def test_normalize_refuses_other_json(project, text):
    project.write("a.json", text)
    outcome = project.run("root-cause-patterns", "normalize", "--in", "a.json")
    assert (outcome.status, "a.json" in outcome.err) == (2, True)


@pytest.mark.limit
def test_a_reply_past_the_limit_is_refused(project, server):
    server.replies.append((200, {}, b" " * ((32 << 20) + 1)))
    assert "more than 32 MiB" in search(project, "crash").err


@pytest.mark.limit
def test_limits_of_pages_and_of_an_issue(project, server):
    for number in range(30):
        server.page([number], f"{server.url}/more")
    server.replies[0][2]["items"][0]["body"] = "long " * 2000
    assert search(project, "crash", "--limit", "50").json["stopped"] == "stopped after 30 pages"
    assert len(json.loads((project.root / ISSUES).read_bytes())["items"][0]["body"]) == 8000


@pytest.mark.parametrize(
    ("arguments", "figure"), [(["x" * 257], "256"), (["crash", "--limit", "1001"], "1000")]
)
@pytest.mark.limit
def test_a_request_past_a_limit_is_not_sent(project, server, arguments, figure):
    assert figure in search(project, *arguments).err
    assert server.requests == []
