import json

import pytest

from kernforge_corpus.ontology import PHASES, builtin


@pytest.fixture
def trace(project):
    return lambda *more: project.run("corpus", "lifecycle", *more, "--pack", "pack", "--json")


def phases(traced):
    return {f["name"]: phase["id"] for phase in traced["phases"] for f in phase["functions"]}


@pytest.mark.parametrize(
    ("topic", "expected"),
    [
        ("process_object", "PspAllocateProcess allocate PspProcessDelete delete"),
        ("thread_object", "PspInsertThread publish PspExitThread exit"),
        ("file_object", "NtCreateFile entry IopCloseFile rundown"),
        ("driver_object", "NtUnloadDriver exit IopDeleteDriver delete"),
        ("device_object", "IoAttachDeviceToDeviceStack publish IopDeleteDevice delete"),
        ("registry_key", "CmpCreateKeyControlBlock allocate CmpCallCallBacks notify"),
        ("section_object", "MiCreateSegment allocate MiSegmentDelete delete"),
        ("module_image", "MmLoadSystemImage entry PsCallImageNotifyRoutines notify"),
    ],
)
def test_everything_cited_is_in_the_pack_and_the_rest_is_a_gap(pack, trace, topic, expected):
    traced = trace(topic).json
    words = expected.split()
    assert dict(zip(words[::2], words[1::2], strict=True)).items() <= phases(traced).items()
    assert [phase["id"] for phase in traced["phases"]] == list(PHASES)
    cited = {(f["ea"], f["name"]) for phase in traced["phases"] for f in phase["functions"]}
    assert cited <= set(pack.rows("SELECT ea, name FROM functions"))
    eas = {ea for ea, _ in cited}
    among = {e for e in pack.rows("SELECT src_ea, dst_ea FROM call_edges") if set(e) <= eas}
    assert {(edge["src_ea"], edge["dst_ea"]) for edge in traced["edges"]} == among != set()
    for seed in builtin()[topic].seed_names:
        assert (seed in phases(traced)) != (f"the seed {seed} is not in the pack" in traced["gaps"])
    for phase in traced["phases"]:
        if builtin()[topic].phases[phase["id"]].required and not phase["functions"]:
            assert f"no function was selected for the phase {phase['id']}" in traced["gaps"]


def test_a_renamed_seed_is_found_by_its_words_and_marked_inferred(make_pack, trace):
    more = "NtCreateUserProcess PspInsertNewProcess\nPspExitProcess PspUninitializeProcess"
    make_pack(without=["PspInsertProcess"], more=more)
    traced = trace("process").json
    (found,) = traced["phases"][3]["functions"]
    assert (found["name"], found["confidence"] < 0.9) == ("PspInsertNewProcess", True)
    assert "inferred" in found["inference_notes"][0]
    assert "the phase publish has only inferred functions, and no seed" in traced["gaps"]
    assert phases(traced)["PspUninitializeProcess"] == "exit"


def test_other_topics_and_general_helpers_stay_out(make_pack, trace):
    crowd = "\n".join(f"Rtl{number} KeLock" for number in range(60))
    make_pack(more=f"PspAllocateProcess memset\nPspAllocateProcess KeLock\n{crowd}")
    chosen = phases(trace("process_object").json).keys()
    assert "ObInsertObject" in chosen
    assert not chosen & {"PspAllocateThread", "memset", "KeLock", "Rtl1"}


def test_a_small_budget_is_spread_over_the_phases(pack, trace):
    traced = trace("process_object", "--max-seeds", "9").json
    assert sorted(phases(traced).values()) == sorted(PHASES)
    assert traced["gaps"][-1].startswith("only 9 of")


TOKEN = {"topic": "token", "labels": ["token"]}
TOKEN |= {"phases": {"entry": {"seed_names": ["ntduplicatetoken"]}, "delete": {}}}


@pytest.mark.parametrize("folder", ["pack/ontologies", ".kernforge/ontologies", "anywhere"])
def test_a_users_ontology(project, pack, trace, folder):
    path = project.write(f"{folder}/token.json", json.dumps(TOKEN).encode("utf-16"))
    traced = trace(*(["--ontology", path] if folder == "anywhere" else ["token"])).json
    assert phases(traced) == {"NtDuplicateToken": "entry", "SepDuplicateToken": "entry"}
    assert traced["gaps"] == ["no function was selected for the phase delete"]
    listed = project.run("corpus", "ontologies", "--pack", "pack", "--json").json["topics"]
    assert len(listed) == 8 + (folder != "anywhere")


def test_an_ontology_file_may_stand_for_the_topic(project, pack, trace):
    project.write("mine.json", json.dumps(TOKEN))
    assert trace("--ontology", "mine.json").json["topic"] == "token"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"phases": {"entyr": {}}}, 'did you mean "entry"'),
        ({"phases": {"entry": {"seed_name": []}}}, 'did you mean "seed_names"'),
        ({"phases": {}, "labels": []}, "to start from"),
        ({"labels": "token"}, "expected a list"),
        ({"topic": "../x"}, "a topic is"),
        ({"schema": "kernel_corpus_lifecycle_ontology_v2"}, "reads the schema"),
    ],
)
def test_a_bad_ontology_names_its_line(project, pack, trace, change, cause):
    project.write("bad.json", json.dumps(TOKEN | change))
    refused = trace("--ontology", "bad.json")
    assert (refused.status, "bad.json:1:" in refused.err, cause in refused.err) == (2, True, True)


def test_an_unknown_topic(pack, trace):
    assert "did you mean process_object" in trace("proces_object").err
    assert "use device_object" in trace("../../x").err


def test_an_evidence_pack_of_chosen_functions(project, pack):
    wanted = "NtClose", "nt!IopCloseFile", "NtClose", "0x1", "--topic", "../closing a file"
    gathered = project.run("corpus", "evidence", *wanted, "--pack", "pack", "--save", "--json").json
    assert [each["name"] for each in gathered["functions"]] == ["NtClose", "IopCloseFile"]
    assert (len(gathered["edges"]), gathered["gaps"]) == (1, ["the pack has no function at 0x1"])
    saved = pack.root / "evidence-packs/_closing_a_file.json"
    assert json.loads(saved.read_bytes()) == gathered


def test_the_report(project, pack):
    shown = project.run("corpus", "lifecycle", "process_object", "--pack", "pack").out
    assert "gap: seeds not in the pack: NtCreateProcessEx" in shown
    assert shown.index("PspInsertProcess") < shown.index("PspProcessDelete")
