import pytest

from kernforge_models.testing import Failure

PARTY = "After inviting and kicking members repeatedly, the party size limit does not block invites"
NONE = {"hypotheses": []}


def place(line, quote, role="acts"):
    return {"file": "game/Party.cpp", "line": line, "quote": quote, "role": role}


def hypothesis(cause, fault, **changes):
    chain = [fault, place(5, "MemberCount>=MaxMembers", "trusts it")]
    parts = {"out_of_range_case": "-1", "probe": "Log it.", "disproof": "It stays right."}
    return {"cause": cause, "fault": fault, "chain": chain, **parts, **changes}


def proposed(*hypotheses):
    return {"hypotheses": hypotheses}


def judged(*verdicts, wants=()):
    fields = {"reason": "I read it.", "confidence": "high", "evidence_requests": wants}
    return {"verdicts": [{"number": n, "verdict": v, **fields} for n, v in enumerate(verdicts, 1)]}


KICK = hypothesis("Kick counts down for a stranger.", place(15, "MemberCount--;"))
INVITE = hypothesis("Invite never counts up.", place(8, "Members.Add(Id)"))
RENAME = hypothesis("Rename forgets the count.", place(20, "Title = Text"))


@pytest.fixture(autouse=True)
def with_models(alone, project, model_server, monkeypatch):
    project.plugins = ["root-cause", "models"]
    monkeypatch.setenv("KERNFORGE_MAX_REQUEST_RETRIES", "0")


def causes(result):
    return [c["cause"] for c in result["candidates"] if c["reasons"][0]["kind"] == "model"]


def test_a_cause_must_pass_the_gate_and_the_reviewer(find, model_server):
    model_server.assign("analysis_reviewer", "checker")
    invented = [
        hypothesis("Misquoted.", place(15, "MemberCount = 0")),
        hypothesis("Nowhere.", place(400, "x")),
        hypothesis("Untestable.", place(15, "MemberCount--"), probe=" "),
    ]
    model_server.script(proposed(INVITE, RENAME, *invented), judged("accept", "reject"))
    result = find(PARTY)
    best = result["candidates"][0]
    assert (best["function"], best["line"], causes(result)) == (
        "UParty::Invite",
        8,
        [INVITE["cause"]],
    )
    assert best["chain"][1]["note"] == "trusts it: if (MemberCount >= MaxMembers) {"
    assert [each["reason"] for each in result["model"]["rejected"]] == [
        "game/Party.cpp:15 does not hold 'MemberCount = 0'",
        "game/Party.cpp:400 is not inside a function",
        "it gives no probe",
        "the reviewer disagrees: I read it.",
    ]
    assert [each.model for each in model_server.requests] == ["scripted", "checker"]
    assert "Misquoted" not in model_server.requests[1].last


def test_a_rejection_is_a_hint_in_the_next_search(project, find, model_server):
    model_server.script(proposed(RENAME), judged("reject"), NONE)
    assert RENAME["cause"] in project.run("find-root-cause", PARTY).out
    find(PARTY)
    assert f"Rejected before: game/Party.cpp:20 {RENAME['cause']}" in model_server.requests[2].last


def test_the_reviewer_gets_the_evidence_that_it_asks_for_once(find, model_server):
    asking = judged("needs_evidence", wants=["OnControl()"])
    model_server.script(proposed(KICK), asking, NONE, judged("accept"))
    assert causes(find(PARTY)) == [KICK["cause"]]
    shown = ["OnControl in service/agent.cpp" in each.last for each in model_server.requests[1:]]
    assert shown == [False, True, True]
    model_server.script(proposed(KICK), asking, NONE, asking)
    assert causes(find(PARTY)) == []


def test_causes_are_clustered_and_ordered(find, model_server):
    clusters = {"clusters": [[2, 1, 2, 40]]}
    model_server.script(proposed(KICK, INVITE, RENAME), judged(*["accept"] * 3), clusters)
    result = find(PARTY)
    assert causes(result) == [INVITE["cause"], RENAME["cause"]]
    assert result["candidates"][1]["confidence"] == "medium"


@pytest.mark.parametrize("script", [[], [proposed(KICK)]], ids=["worker", "reviewer"])
@pytest.mark.parametrize("failure", [Failure(429), Failure(500), "not JSON"])
def test_a_failing_provider_leaves_the_deterministic_result(find, model_server, script, failure):
    plain = find(PARTY, "--no-model")
    model_server.script(*script)
    model_server.default = failure
    result = find(PARTY)
    assert (plain["model"], result["candidates"]) == (None, plain["candidates"])
    assert result["model"]["problems"]


def test_a_shard_that_timed_out_is_halved(find, model_server):
    model_server.script(Failure(504), NONE, NONE)
    assert find(PARTY)["model"]["problems"] == []
    whole, *halves = (len(each.last) for each in model_server.requests)
    assert max(halves) < whole


def test_much_code_makes_at_most_eight_shards(project, find, model_server):
    body = "    party_members += invites;\n" * 500
    project.write("many.c", "".join(f"void Kick{n}(void) {{\n{body}}}\n" for n in range(12)))
    model_server.default = NONE
    assert find(PARTY)["model"]["shards"] == len(model_server.requests) == 8


def test_a_model_supplies_search_terms_that_the_source_has(find, model_server):
    model_server.script({"terms": ["party", "kick", "member count", "unicorn"]}, NONE)
    result = find("パーティーの上限がおかしい")
    assert result["candidates"][0]["file"] == "game/Party.cpp"
    model_server.script({"terms": ["unicorn", "rainbow", "cloud"]})
    assert find("it crashes sometimes")["vague"]


@pytest.mark.limit
def test_what_a_model_is_sent_and_may_answer_is_cut(project, find, model_server):
    project.write("long.c", f"void KickParty(void) {{\n{'members += invites; ' * 10}PAST;\n}}\n")
    invented = [hypothesis(f"Guess {n}.", place(400, "x")) for n in range(6)]
    model_server.script(proposed(*invented))
    model_server.default = NONE
    filler = "\n".join(["and so on " * 100] * 7)
    result = find(f"{PARTY}\n{filler}\nMIDDLE\n{filler}\nLAST")
    sent = "".join(request.last for request in model_server.requests)
    assert [word in sent for word in ("LAST", "MIDDLE", "KickParty", "PAST")] == [1, 0, 1, 0]
    assert len(result["model"]["rejected"]) == 5
