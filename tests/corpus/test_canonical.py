"""Canonical answers: building, auditing, reading, reviewing and comparing."""

import json
import shutil
import sys
from collections import Counter

import pytest

from kernforge.errors import KernforgeError
from kernforge_corpus import ontology
from kernforge_corpus.canonical import catalog
from kernforge_corpus.patterns import matching

PROCESS, REMOTE, ALPC = (
    "process_object_lifecycle",
    "remote_process_access_flow",
    "alpc_port_message_flow",
)
FILE = "file_object_lifecycle"
NOTIFY = "callback_registration_inventory"


@pytest.fixture
def canonical(project):
    return lambda *arguments: project.run("corpus", "canonical", *arguments, "--pack", "pack")


@pytest.fixture
def answers(pack, canonical):
    canonical("build", "--topic", PROCESS, "--topic", REMOTE, "--topic", ALPC)
    return pack.root / "canonical-answers"


@pytest.fixture
def call(project):
    return lambda tool, **arguments: project.app().call_tool(
        tool, {"pack_root": "pack", **arguments}
    )


def grades(outcome):
    return {topic["topic_id"]: topic for topic in outcome.json["topics"]}


def codes(grade):
    return {finding["code"] for finding in grade["findings"]}


def edit_json(path, change):
    data = json.loads(path.read_text("utf-8"))
    change(data)
    path.write_text(json.dumps(data), "utf-8")


def test_every_topic_can_meet_its_own_expectations():
    topics = catalog.builtin().values()
    assert Counter(topic.priority for topic in topics) == {"P0": 24, "P1": 15, "P2": 36}
    for topic in topics:
        assert topic.references and topic.keywords and topic.expect.required, topic.id
        assert all(matching(pattern, topic.seeds) for pattern in topic.expect.required), topic.id
        assert set(topic.expect.phases) <= set(ontology.PHASES)
    assert {topic.lifecycle for topic in topics} == {"", *ontology.builtin()}


def test_every_draft_cites_only_what_the_pack_has(pack, canonical):
    built = grades(canonical("build", "--json"))
    assert len(built) == 75
    assert built[PROCESS]["status"] == built[REMOTE]["status"] == "pass"
    assert built[ALPC]["status"] == "fail" and "no_evidence" in codes(built[ALPC])
    for grade in built.values():
        folder = pack.root / "canonical-answers" / grade["directory"]
        assert len(list(folder.iterdir())) == 11
        assert grade["validation_warning_count"] == 0, grade
        assert "foreign_evidence" not in codes(grade)


def test_a_focused_answer_lists_calls_and_absent_seeds(answers):
    text = (answers / "P1" / REMOTE / "answer.md").read_text("utf-8")
    assert "`NtOpenProcess` -> `PsOpenProcess` -> `ObOpenObjectByPointer`" in text
    assert "Not in this pack: NtWriteVirtualMemory" in text
    assert "EtwWrite" not in text


def test_an_edit_is_kept_but_voids_the_audit(answers, canonical, call):
    path = answers / "P0" / PROCESS / "answer.md"
    edited = path.read_text("utf-8").replace(
        "## Major functions\n", "## Major functions\n- `PspMadeUpName`\n"
    )
    path.write_text(edited, "utf-8")
    assert (
        call("get_canonical_answer", topic_id=PROCESS)["metadata"]["quality"]["status"] == "missing"
    )
    again = canonical("build", "--topic", PROCESS, "--json")
    assert again.json["kept"] == [PROCESS] and path.read_text("utf-8") == edited
    assert "validation_warnings" in codes(grades(again)[PROCESS])
    assert (
        grades(canonical("build", "--topic", PROCESS, "--force", "--json"))[PROCESS]["status"]
        == "pass"
    )


def test_the_audit_finds_what_a_build_lacks(make_pack, canonical):
    make_pack(without=["PspProcessDelete", "NtOpenProcess", "PsOpenProcess"])
    canonical("build", "--topic", PROCESS, "--topic", REMOTE)
    outcome = canonical("audit", "--json")
    process, remote = grades(outcome)[PROCESS], grades(outcome)[REMOTE]
    assert (process["status"], remote["status"], outcome.status) == ("degraded", "fail", 1)
    assert process["missing_required_functions"] == ["^PspProcessDelete$"]
    assert list(grades(canonical("audit", "--priority", "p0", "--json"))) == [PROCESS]


def test_a_users_topics_and_expectations(project, pack, canonical):
    topic = {
        "id": "tracing",
        "title": "Tracing <b>",
        "queries": ["Etwp* provider"],
        "seeds": ["EtwRegister"],
    }
    project.write("topics.json", json.dumps({"topics": [topic | {"expect": {"min_functions": 2}}]}))
    assert (
        grades(canonical("build", "--topics", "topics.json", "--json"))["tracing"]["score"] == 100
    )
    assert grades(canonical("audit", "--json"))["tracing"]["status"] == "pass"
    assert "Tracing \\<b>" in canonical("show", "tracing").out
    strict = {"forbidden": ["^Etwp"], "min_edges": 5, "min_references": 1, "phases": ["exit"]}
    project.write("topics.json", json.dumps({"topics": [topic | {"expect": strict}]}))
    found = codes(grades(canonical("audit", "--topics", "topics.json", "--json"))["tracing"])
    assert found == {"forbidden", "weak_edges", "few_references", "few_functions", "missing_phases"}


@pytest.mark.parametrize(
    ("topic", "message"),
    [
        ({"id": "../x", "seeds": ["A"]}, "lower-case letters"),
        ({"id": "x"}, "needs a lifecycle"),
        ({"id": "x", "seed": ["A"]}, 'did you mean "seeds"'),
        ({"id": "x", "lifecycle": "nothing"}, "no ontology"),
        ({"id": "x", "seeds": ["A"], "expect": {"required": ["("]}}, "not a regular expression"),
    ],
)
def test_a_bad_topic_is_refused(project, pack, canonical, topic, message):
    project.write("topics.json", json.dumps({"topics": [topic]}))
    outcome = canonical("build", "--topics", "topics.json")
    assert outcome.status == 2 and message in outcome.err
    assert not (pack.root / "canonical-answers").exists()


def test_listing_finding_and_reading(answers, call):
    listed = call("list_canonical_answers", status="pass", max_topics=1)
    assert (listed["topic_count"], [t["topic_id"] for t in listed["topics"]]) == (2, [PROCESS])
    for query, expected in [
        ("remote process access", REMOTE),
        ("KeStackAttachProcess", REMOTE),
        ("프로세스 종료", PROCESS),
    ]:
        assert call("find_canonical_answers", query=query)["results"][0]["topic_id"] == expected
    assert call("find_canonical_answers", query="zebra")["results"] == []
    cut = call("get_canonical_answer", topic_id=PROCESS, max_chars=900)
    assert cut["truncated"] and cut["returned_chars"] == 900
    assert all(page["text"] for page in cut["content"].values())
    report = call("get_canonical_quality_report", max_chars=50)
    assert (report["report"]["pass_count"], report["report"]["fail_count"]) == (2, 1)
    assert report["truncated"] and len(report["markdown"]) == 50


def test_no_answers_is_a_warning_and_a_wrong_id_an_error(pack, call):
    assert "canonical build" in call("list_canonical_answers")["warnings"][0]
    with pytest.raises(KernforgeError, match="no topic"):
        call("get_canonical_answer", topic_id="../../manifest.json")


def test_a_damaged_or_newer_bundle_is_skipped_and_a_newer_one_kept(answers, canonical, call):
    (answers / "P1" / REMOTE / "evidence-pack.json").write_text("{", "utf-8")
    manifest = answers / "P0" / PROCESS / "manifest.json"
    edit_json(
        manifest, lambda data: data.update(schema="kernel_corpus_canonical_answer_artifact_v2")
    )
    listed = call("list_canonical_answers")
    assert listed["topic_count"] == 2 and len(listed["warnings"]) == 2
    assert canonical("build", "--force").status == 2
    assert "_v2" in manifest.read_text("utf-8")


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_a_link_cannot_lead_out_of_the_pack(project, answers, call):
    answer = answers / "P0" / PROCESS / "answer.md"
    answer.unlink()
    answer.symlink_to(project.write("private.txt", "private"))
    with pytest.raises(KernforgeError, match="outside the pack"):
        call("get_canonical_answer", topic_id=PROCESS)


def test_a_bundle_in_the_originals_form_opens(project, pack, call):
    (ea,) = pack.named("NtClose")
    summary = f"F:\\corpus\\functions\\{int(ea, 16):016X}_NtClose\\function.ida-batch-summary.json"
    function = {"ea": ea, "name": "NtClose", "phase": "focused", "artifacts": {"summary": summary}}
    files = {
        "index.json": {"topics": [{"id": "closing", "directory": str(project.root)}]},
        "quality-report.json": {
            "topics": [{"topic_id": "closing", "status": "degraded", "score": 70}]
        },
        "P2/closing/manifest.json": {
            "topic": {"id": "closing", "mode": "focused", "title": "Closing", "question": "How?"},
            "files": {"answer": "F:\\pack\\canonical-answers\\P2\\closing\\answer.md"},
            "source_index_sha256": pack.text("source_index_sha256"),
            "pack_generated_at": pack.text("generated_at"),
        },
        "P2/closing/evidence-pack.json": {
            "schema": "kernel_corpus_evidence_pack_v1",
            "functions": [function],
        },
    }
    for name, data in files.items():
        project.write(f"pack/canonical-answers/{name}", json.dumps(data))
    project.write(
        "pack/canonical-answers/P2/closing/answer.md",
        f"Major Functions:\r\n- `{ea}` `NtClose`: `{summary}`",
    )
    found = call("get_canonical_answer", topic_id="closing")
    assert found["metadata"]["quality"]["score"] == 70 and not found["metadata"]["stale"]
    assert found["metadata"]["major_functions"] == ["NtClose"]
    assert summary in found["content"]["answer"]["text"]
    audited = grades(project.run("corpus", "canonical", "audit", "--pack", "pack", "--json"))
    assert audited["closing"]["validation_warning_count"] == 0


def test_a_pass_is_not_an_approval_and_an_approval_goes_stale(answers, canonical, make_pack):
    def states():
        entries = grades(canonical("queue", "--json")).values()
        return [(each["review_state"], each["suggested_review_action"]) for each in entries]

    assert states() == [("unreviewed", "review_candidates")] * 2 + [
        ("unreviewed", "tune_and_rebuild")
    ]
    canonical("decide", PROCESS, "rejected")
    canonical("decide", PROCESS, "approved", "--reviewer", "analyst")
    canonical("decide", REMOTE, "approved")
    assert states()[:2] == [("approved", "none")] * 2
    with (answers / "P1" / REMOTE / "answer.md").open("a", encoding="utf-8") as file:
        file.write("More.")
    assert states()[:2] == [("approved", "none"), ("stale", "re_review_source_changed")]
    make_pack(more="PspExitProcess PspNewStep")
    assert states()[0] == ("stale", "rebuild_answer")
    assert canonical("decide", PROCESS, "approved").status == 2
    canonical("build", "--topic", PROCESS, "--force")
    assert states()[0] == ("stale", "re_review_source_changed")


def test_the_newest_decision_wins_and_a_bad_ledger_is_not_overwritten(answers, canonical):
    ledger = answers / "review-decisions.json"
    times = {"rejected": "2026-06-13T01:00:00Z", "approved": "2026-06-13T09:00:00+09:00"}
    decisions = [{"topic_id": PROCESS, "decision": d, "reviewed_at": at} for d, at in times.items()]
    ledger.write_text(json.dumps({"decisions": decisions}), "utf-8")
    assert (
        grades(canonical("queue", "--json"))[PROCESS]["review_decision"]["decision"] == "rejected"
    )
    ledger.write_text("{oops", "utf-8")
    assert canonical("decide", PROCESS, "approved").status == 2
    assert ledger.read_text("utf-8") == "{oops"


def test_the_queue_is_saved_only_beside_the_answers(answers, canonical):
    assert canonical("queue", "-o", "queue.md").status == 2
    assert canonical("queue", "-o", answers / "review-decisions.json").status == 2
    assert canonical("queue", "-o", answers / "review-queue.md").status == 0
    assert "## Audit: fail" in (answers / "review-queue.md").read_text("utf-8")


def test_drift_matches_by_name(project, answers, canonical, make_pack):
    canonical("build", "--topic", FILE)
    make_pack(
        "new",
        base=0x150000000,
        more="NtWriteVirtualMemory MiReadWriteVirtualMemory",
        without=["KeStackAttachProcess"],
    )
    project.run(
        "corpus",
        "canonical",
        "build",
        "--pack",
        "new",
        "--topic",
        FILE,
        "--topic",
        REMOTE,
        "--topic",
        NOTIFY,
    )
    packs = {"pack_root_a": "pack", "pack_root_b": "new"}
    result = project.app().call_tool("compare_canonical_answers", packs)
    topics = {topic["topic_id"]: topic for topic in result["topics"]}
    assert result["catalog_summary"]["missing_in_a"] == [NOTIFY]
    assert topics[ALPC]["presence"] == "missing_in_b"
    assert not topics[FILE]["changed"]
    assert topics[FILE]["evidence_changes"]["same_name_different_ea"]
    changes = topics[REMOTE]["evidence_changes"]
    assert [each["name"] for each in changes["functions_added"]] == ["NtWriteVirtualMemory"]
    assert [each["name"] for each in changes["functions_removed"]] == ["KeStackAttachProcess"]
    assert changes["call_edges_removed"] == [
        {"src_name": "MmCopyVirtualMemory", "dst_name": "KeStackAttachProcess"}
    ]
    report = project.app().call_tool("get_canonical_drift_report", packs | {"topic_id": REMOTE})
    assert "- added NtWriteVirtualMemory" in report["markdown"]
    assert (
        project.run("corpus", "canonical", "drift", "pack", "new", "-o", "new/drift.md").status == 2
    )


def test_a_copied_pack_has_not_drifted(project, answers):
    shutil.copytree(project.root / "pack", project.root / "copy")
    result = project.run("corpus", "canonical", "drift", "pack", "copy", "--json").json
    assert (result["topic_count"], result["changed_count"], result["warnings"]) == (3, 0, [])


def test_the_start_of_a_topics_id_names_it(project, pack, canonical, call):
    assert canonical("build", "--topic", "Remote_Process_A", "--json").json["built"] == [REMOTE]
    assert canonical("decide", "remote", "rejected", "--json").json["topic_id"] == REMOTE
    assert call("get_topic_graph", topic_id="REMOTE")["topic_id"] == REMOTE
    assert "more than one topic" in canonical("build", "--topic", "process").err
