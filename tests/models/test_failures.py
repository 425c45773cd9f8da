import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest

from kernforge.chat import Message, ModelError, Prompt
from kernforge_models import failures
from kernforge_models.testing import Answer, Failure, ModelServer, Raw, cut, overlong

OVERLOADED = 'data: {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}\n\n'
PASSING = {
    "429": (Failure(429), "rate_limit", "rate limited (HTTP 429"),
    "500": (Failure(500), "server", "the server failed (HTTP 500"),
    "cut": (cut(), "stream", "cut off"),
    "reset": (Raw("data: {", length=999), "stream", "cut off"),
    "empty": ("", "stream", "empty"),
    "garbled": (Raw("data: {oops\n\n"), "stream", "malformed"),
    "in-stream": (Raw(OVERLOADED), "server", "Busy"),
}


class Waits(threading.Event):
    """A `cancel` that notes each wait instead of waiting."""

    def __init__(self):
        super().__init__()
        self.seconds = []

    def wait(self, timeout=None):
        self.seconds.append(timeout)


@pytest.mark.parametrize(("step", "kind", "words"), PASSING.values(), ids=PASSING)
def test_a_passing_failure_is_retried_then_named(server, ask, step, kind, words):
    server.script(step, "Recovered.", step, step, step)
    assert ask().message.text == "Recovered."
    assert words in ask.streamed("retry")[0]
    with pytest.raises(ModelError, match="after 3 tries") as raised:
        ask()
    assert raised.value.kind == kind


@pytest.mark.parametrize(
    ("step", "kind", "words"),
    [
        (overlong(), "context", "too long"),
        (Failure(400, "prompt is too long: 210000 tokens > 200000 maximum"), "context", "210000"),
        (Failure(413), "context", "too long"),
        (Failure(401, "bad key own-key-0123456789"), "auth", r"bad key \[redacted\]"),
        (Failure(429, "You exceeded your quota", "insufficient_quota"), "auth", "out of credit"),
        (Failure(404, "no such model"), "request", "check the model's name"),
        (Failure(429, headers={"Retry-After": "3600"}), "rate_limit", "wait of 3600 s"),
        (Failure(307, headers={"Location": "/v1/messages"}), "request", "base_url"),
        (Raw("<html>", "text/html"), "request", "text/html"),
    ],
)
def test_a_lasting_failure_is_not_retried(server, ask, monkeypatch, step, kind, words):
    monkeypatch.setenv("KERNFORGE_API_KEY", "own-key-0123456789")
    server.script(step)
    with pytest.raises(ModelError, match=words) as raised:
        ask()
    assert (raised.value.kind, len(server.requests)) == (kind, 1)


def test_retry_after_is_honoured_and_other_waits_double(model_server, ask, monkeypatch):
    monkeypatch.setenv("KERNFORGE_MAX_REQUEST_RETRIES", "3")
    monkeypatch.setenv("KERNFORGE_REQUEST_RETRY_DELAY_MS", "1000")
    model_server.script(Failure(429, headers={"Retry-After": "7"}), *[Failure(503)] * 2, "Yes.")
    ask(cancel=(waits := Waits()))
    asked, second, third = waits.seconds
    assert (asked, 2 <= second <= 2.5, 4 <= third <= 5) == (7, True, True)


def test_retry_after_as_a_date(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1_000_000)
    headers = {"retry-after": formatdate(1_000_030, usegmt=True)}
    assert failures.from_response(429, "", headers).wait == 30
    assert failures.from_response(429, "", {"retry-after": "soon"}).wait is None


@pytest.mark.limit
def test_the_time_limit_covers_a_reply_that_trickles(model_server, ask, monkeypatch):
    monkeypatch.setenv("KERNFORGE_REQUEST_TIMEOUT_SECONDS", "0.3")
    monkeypatch.setenv("KERNFORGE_MAX_REQUEST_RETRIES", "0")
    model_server.script(Answer("slow " * 100, pause=0.1))
    with pytest.raises(ModelError, match="request_timeout_seconds") as raised:
        ask()
    assert raised.value.kind == "timeout"


def test_cancel_ends_a_wait_for_a_silent_server(server, ask):
    cancel = threading.Event()
    server.script(lambda request: cancel.set() or Answer("never", delay=600))
    with pytest.raises(ModelError) as raised:
        ask(cancel=cancel)
    assert raised.value.kind == "cancelled"


def test_a_server_that_is_down_is_named(model_server, ask, monkeypatch):
    monkeypatch.setenv("KERNFORGE_MAX_REQUEST_RETRIES", "0")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setenv("KERNFORGE_BASE_URL", address)
        with pytest.raises(ModelError, match=f"no answer from http://{address}/v1"):
            ask()


def test_fallbacks_are_models_or_profiles(model_server, configure, ask):
    spare = {"name": "spare", "provider": "anthropic", "model": "c", "base_url": model_server.url}
    configure(fallback_models=["b", "spare"], profiles=[spare], max_request_retries=0)
    model_server.script(Failure(500), Failure(404), "From the third.")
    assert ask().model == "anthropic/c"
    assert [each.model for each in model_server.requests] == ["scripted", "b", "c"]
    assert "test-key" not in str(model_server.requests[2].headers)


def test_the_cross_reviewer_never_falls_back(model_server, configure, ask):
    configure(fallback_models=["scripted"], max_request_retries=0)
    model_server.assign("cross_review", "second")
    model_server.script(Failure(500))
    with pytest.raises(ModelError, match="second"):
        ask(role="cross_review")


@pytest.mark.limit
def test_roles_on_one_server_share_its_limit(project, model_server, configure):
    configure(model_routes={"provider_limits": {"openai-compatible": 2}})
    model_server.assign("analysis_worker", "worker")
    pairs, running, most = threading.Barrier(2), [], []

    def answer(request):
        running.append(request)
        pairs.wait(60)
        time.sleep(0.1)  # time for a third to arrive, were it let through
        most.append(len(running))
        running.pop()
        return "Yes."

    model_server.default = answer
    models = [project.app().model(role) for role in ("main", "analysis_worker")] * 3
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda each: each.complete(Prompt((Message("user", "hi"),))), models))
    assert (len(most), max(most), models[0].concurrency) == (6, 2, 2)


def test_a_server_on_this_machine_is_not_sought_through_a_proxy(server, ask, monkeypatch):
    server.script("Direct.")
    with ModelServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "example.invalid")
        assert ask().message.text == "Direct."


def test_limits_saved_as_zero_mean_the_defaults(model_server, configure, ask):
    configure(max_tokens=0, request_timeout_seconds=0, profiles=None, active_profile_key="a\0b")
    model_server.script("Yes.")
    ask()
    assert model_server.requests[0].body["max_tokens"] == 8192
