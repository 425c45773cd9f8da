import pytest


def notify(desk, receiver):
    return desk("notify", "--webhook-url", receiver.url, "--json")


def test_a_receiver_that_is_down_loses_no_digest(desk, receiver):
    desk.add_due("a", "--fail")
    first = desk("monitor", "--webhook-url", receiver.url, "--json")
    second = notify(desk, receiver)
    assert (second.status, second.json["delivery"]["waiting"]) == (1, 2)
    assert second.json["delivery"]["problem"] == "cannot connect"
    assert "2 digests undelivered" in desk().out
    receiver.start()
    third = notify(desk, receiver)
    assert (third.status, third.json["delivery"]["sent"]) == (0, 3)
    ids = [each.json["digest"]["id"] for each in (first, second, third)]
    assert [digest["id"] for digest in receiver.taken] == ids
    assert receiver.taken[0]["runs"][0]["status"] == "failed"
    assert desk("outbox", "--json").json["total"] == 0


@pytest.mark.parametrize("trouble", ["silent", "trickle", "hang up", 500, 429, 404, 307])
@pytest.mark.limit
def test_a_slow_or_failing_receiver_loses_no_digest(desk, receiver, monkeypatch, trouble):
    receiver.start()
    receiver.answer = lambda digest: trouble
    with monkeypatch.context() as patch:
        if trouble in ("silent", "trickle"):
            patch.setenv("KERNFORGE_AUTOMATION_WEBHOOK_TIMEOUT_SECONDS", "1")
        kept = notify(desk, receiver)
    assert (kept.status, kept.json["delivery"]["waiting"]) == (1, 1)
    receiver.answer = lambda digest: 200
    later = notify(desk, receiver)
    ids = [each.json["digest"]["id"] for each in (kept, later)]
    assert [digest["id"] for digest in receiver.taken] == ids
    assert {key for _, key in receiver.requests} == set(ids)
    assert all(path.startswith("/hooks/") for path, _ in receiver.requests)


def test_a_digest_whose_content_is_refused_holds_up_no_other(desk, receiver):
    bad = notify(desk, receiver).json["digest"]["id"]
    receiver.answer = lambda digest: 400 if digest["id"] == bad else 200
    receiver.start()
    for _ in range(2):
        delivery = notify(desk, receiver).json["delivery"]
        assert (delivery["sent"], delivery["waiting"]) == (1, 1)
    assert desk("outbox", "discard", "--json").json == {"discarded": 1}


def test_digests_go_to_another_address_only_on_request(desk, receiver):
    notify(desk, receiver)
    receiver.start()
    other = receiver.url.replace("hooks", "other")
    assert desk("notify", "--webhook-url", other, "--json").json["delivery"]["sent"] == 1
    assert desk("outbox", "send", "--webhook-url", other, "--json").json["sent"] == 1


def test_the_address_is_shown_stored_and_inherited_nowhere(desk, receiver, monkeypatch):
    monkeypatch.setenv("KERNFORGE_WEBHOOK_URL", receiver.url.replace("//", "//me:T0PSECRET@"))
    desk.add_due("a")
    results = [desk("watch", "--once", "--notify"), desk("outbox"), desk("notify", "--json")]
    assert f"127.0.0.1:{receiver.server_port}/[redacted]" in results[0].out
    assert not any("T0PSECRET" in each.out + each.err for each in results)
    assert desk.runs("a") == "x"
    assert b"T0PSECRET" not in desk.stored()


@pytest.mark.parametrize(
    "url", ["file:///T0PSECRET", "T0PSECRET", "http://", "http://127.0.0.1:99999/T0PSECRET"]
)
def test_a_bad_address_is_refused_before_anything_runs(desk, url):
    desk.add_due("a")
    for command in ("monitor", "watch", "daemon-start"):
        refused = desk(command, "--webhook-url", url)
        assert refused.status == 2
        assert "not a valid" in refused.err
        assert "T0PSECRET" not in refused.err
    assert desk.runs("a") == ""


def test_no_proxy_is_asked_for_this_machine(desk, receiver, monkeypatch):
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{receiver.server_port}")
    receiver.start()
    notify(desk, receiver)
    assert receiver.requests[0][0].startswith("/hooks/")  # a proxy is sent the whole address
