import re

import pytest

from kernforge_models.testing import Answer, Failure, overlong

COPY = {"file": "sys/handlers.c", "line": 2, "function": "Store", "shows": "RtlCopyMemory"}
CALL = {"file": "sys\\handlers.c", "line": 13, "function": "", "shows": " Store(Poke)"}
TRUE = {"text": "A user pointer is copied unprobed.", "chain": [CALL, COPY]}
REFUTED = {"text": "Store takes a lock.", "chain": [COPY]}
UNSUPPORTED = {
    "has no line 900": [COPY | {"line": 900}],
    "does not mention memset": [COPY | {"shows": "memset"}],
    "is not a file of the project": [COPY | {"file": "../secrets.c"}],
    "does not call": [COPY, CALL],
    "quotes no line": [COPY | {"shows": ""}],
    "cites nothing": [],
}


def stage(request):
    return re.search('"(observations|verdicts|conclusions)"', request.system)[1]


def team(request):
    if stage(request) == "observations":
        invented = [{"text": "Invented.", "chain": chain} for chain in UNSUPPORTED.values()]
        return {"observations": [TRUE, REFUTED, *invented] if "Store(Poke)" in request.last else []}
    if stage(request) == "verdicts":
        verdicts = [(1, "It is.", True), (2, "There is no lock.", False), (9, "", True)]
        return {"verdicts": [{"number": n, "reason": why, "holds": h} for n, why, h in verdicts]}
    conclusions = {"Probe first.": [1], "Unfounded.": [1, 7]}
    return {"conclusions": [{"text": t, "rests_on": on} for t, on in conclusions.items()]}


@pytest.fixture
def analyze(driver, model_server, monkeypatch):
    driver.project.plugins = ["analysis", "models"]
    model_server.default = team
    monkeypatch.setenv("KERNFORGE_MAX_REQUEST_RETRIES", "0")
    return lambda *arguments: driver.run("analyze-project", "--json", *arguments).json


def texts(claims):
    return [claim["text"] for claim in claims]


def states(result):
    return [shard["state"] for shard in result["model"]["shards"]]


def test_only_verified_and_reviewed_claims_reach_the_report(driver, analyze, model_server):
    model_server.assign("analysis_reviewer", "checker")
    result = analyze("--mode", "security", "Answer in Korean")
    assert texts(result["model"]["observations"]) == [TRUE["text"]]
    assert texts(result["model"]["conclusions"]) == ["Probe first. [1]"]
    reasons = "\n".join(each["reason"] for each in driver.saved("unsupported_claims"))
    assert all(reason in reasons for reason in (*UNSUPPORTED, "There is no lock."))
    assert result["unsupported_claims"] == len(UNSUPPORTED) + 2
    worker, reviewer, _ = model_server.requests
    assert "Answer in Korean" in worker.last
    assert "PokeWidget handles IOCTL_WIDGET_POKE" in worker.last
    assert (reviewer.model, "Invented" in reviewer.last) == ("checker", False)
    driver.run("docs-refresh")
    report = driver.document("FINAL_REPORT")
    assert "Probe first." in report
    assert not any(word in report for word in ("Invented", "takes a lock", "Unfounded"))


def test_unchanged_shards_are_reused(driver, analyze, model_server):
    driver.write("tool/main.c", "int main(void) { return 0; }\n")
    first = analyze()
    asked = len(model_server.requests)
    again = analyze()
    assert (states(again), again["model"]["requests"]) == (["reused", "reused"], 0)
    assert again["model"]["conclusions"] == first["model"]["conclusions"]
    driver.edit("tool/main.c", "return 0", "return 1")
    assert states(analyze()) == ["reused", "read"]
    assert len(model_server.requests) == asked + 1
    assert states(analyze("--no-cache")) == ["read", "read"]


@pytest.mark.parametrize("failure", [Failure(504), overlong(), Answer("{", stop="length")])
def test_a_shard_that_was_too_much_is_read_in_parts(analyze, model_server, failure):
    model_server.script(failure)
    result = analyze()
    assert set(states(result)) == {"read"}
    assert len(states(result)) > 1
    assert texts(result["model"]["observations"]) == [TRUE["text"]]
    assert analyze()["model"]["requests"] == 0


@pytest.mark.parametrize(
    ("failure", "most_requests"),
    [(Failure(429), 1), (Failure(401), 1), (Failure(500), 4), ("not JSON", 8)],
)
def test_a_failing_provider_leaves_the_deterministic_result(
    analyze, model_server, failure, most_requests
):
    plain = analyze("--no-model")
    assert (plain["model"], model_server.requests) == (None, [])
    model_server.default = failure
    result = analyze()
    assert (result["sections"], set(states(result))) == (plain["sections"], {"failed"})
    assert "openai-compatible/scripted" in result["model"]["problems"][0]
    assert len(model_server.requests) <= most_requests


def test_claims_that_no_reviewer_saw_are_marked(driver, analyze, model_server):
    model_server.script(team, Failure(429))
    text = driver.run("analyze-project").out
    assert "[not reviewed] A user pointer is copied unprobed. (handlers.c:13)" in text
    assert "rate limited" in text
    assert states(analyze()) == ["reused"]


def test_an_answer_of_the_wrong_shape_is_sent_back(analyze, model_server):
    model_server.script({"observations": [{"text": "No chain."}]}, {"observations": []})
    assert states(analyze()) == ["read"]
    assert "observations[0].chain" in model_server.requests[1].last


def test_shards_cover_every_line_once_within_the_limits(driver, analyze, model_server, monkeypatch):
    monkeypatch.setenv("KERNFORGE_PROJECT_ANALYSIS_MAX_LINES_PER_SHARD", "12")
    model_server.default = {"observations": []}
    result = analyze()
    sizes = [shard["lines"] for shard in result["model"]["shards"]]
    assert (max(sizes), sum(sizes)) == (12, result["stats"]["lines"])
    monkeypatch.setenv("KERNFORGE_PROJECT_ANALYSIS_MAX_TOTAL_SHARDS", "1")
    run = analyze("--mode", "security", "the handlers")["model"]
    assert (run["left_out"], run["shards"][0]["files"]) == (len(sizes) - 1, ["sys/handlers.c"])


def test_a_trace_reads_only_what_it_passes_through(driver, analyze):
    driver.write("tool/main.c", "int main(void) { return 0; }\n")
    shards = analyze("--mode", "trace", "--to", "Store")["model"]["shards"]
    assert [shard["name"] for shard in shards] == ["sys"]


def test_the_tool_uses_a_model_only_when_asked(driver, analyze):
    assert driver.project.app().call_tool("analyze_project", {})["model"] is None
    assert driver.project.app().call_tool("analyze_project", {"with_model": True})["model"]


def test_a_misnamed_provider_costs_only_a_warning(driver, analyze):
    outcome = driver.run("--set", "provider=nobody", "analyze-project")
    assert (outcome.status, "going on without a model" in outcome.err) == (0, True)


def test_a_model_too_slow_for_every_shard_still_reads_the_smaller(driver, analyze, model_server):
    for number in range(8):
        functions = (f"int f{number}_{n}(void) {{ return {n}; }}\n" for n in range(100))
        driver.write(f"part{number}/a.c", "".join(functions))
    model_server.default = lambda request: (
        Failure(504) if request.last.count("\n") > 70 else {"observations": []}
    )
    assert set(states(analyze())) == {"read"}


@pytest.mark.limit
def test_a_long_answer_is_cut(driver, analyze, model_server):
    many = [{"text": f"{number} " + "x" * 900, "chain": []} for number in range(13)]
    model_server.default = {"observations": many}
    analyze()
    kept = [each["claim"]["text"] for each in driver.saved("unsupported_claims")]
    assert list(map(len, kept)) == [800] * 12
