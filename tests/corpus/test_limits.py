"""Each limit of the corpus section of docs/limits.md, with its figure read from that page."""

import json
import os
import zipfile
from itertools import product

import pytest

from kernforge.errors import KernforgeError
from kernforge_corpus import patterns
from kernforge_corpus.answers import harness
from kernforge_corpus.building import stream
from kernforge_corpus.canonical import catalog
from kernforge_corpus.graph import views
from kernforge_corpus.graph.requests import Scope
from kernforge_corpus.records import EVIDENCE_SCHEMA
from kernforge_corpus.release import extract, volumes
from kernforge_corpus.release.relocate import Move

HUGE = 10**9


def numbered(prefix, count):
    return [f"{prefix}{number}" for number in range(count)]


def star(hub, leaves):
    return "\n".join(f"{hub} {leaf}" for leaf in leaves)


@pytest.fixture
def call(project):
    app = project.app()
    return lambda tool, **arguments: app.call_tool(tool, {"pack_root": "pack", **arguments})


@pytest.fixture
def corpus(project):
    return lambda *words: project.run("corpus", *words, "--pack", "pack", "--json")


@pytest.fixture
def answers(project, corpus):
    """Builds the topics that are given as id and seeds."""

    def build(pack="pack", most=200, **seeds):
        topics = [{"id": id, "seeds": each, "max_functions": most} for id, each in seeds.items()]
        project.write("topics.json", json.dumps({"topics": topics}))
        return project.run(
            "corpus", "canonical", "build", "--topics", "topics.json", "--pack", pack
        )

    return build


def test_an_entry_of_an_index(limits, project, corpus, monkeypatch):
    assert limits("One entry of a corpus index") == [stream.MAX_VALUE]
    monkeypatch.setattr(stream, "MAX_VALUE", 1 << 20)
    project.write("c/pseudoforge-corpus-index.json", '{"functions": ["' + "x" * (5 << 20))
    assert "larger than 1 MiB" in corpus("build", "c").err


def test_queries_and_questions(limits, pack, call):
    length, repeats, seconds = limits("A corpus query")
    assert seconds == patterns.MATCH_SECONDS
    [question], [words] = limits("A question, or a vector"), limits("Words used from a corpus")
    for tool, key, text, cause in (
        ("search_functions", "query", "x" * (length + 1), f"{length:,}"),
        ("search_by_string", "query", "x" * (length + 1), f"{length:,}"),
        ("search_functions", "name_regex", "x" * (length + 1), f"{length:,}"),
        ("search_functions", "name_regex", f"x{{{repeats + 1}}}", "repeat counts"),
        ("plan_kernel_answer", "question", "x" * (question + 1), f"{question:,}"),
    ):
        with pytest.raises(KernforgeError, match=cause):
            call(tool, **{key: text})
    padding = numbered("zz", words)
    assert call("search_functions", query=" ".join([*padding[1:], "NtClose"]))["total"]
    assert not call("search_functions", query=" ".join([*padding, "NtClose"]))["total"]


def test_what_one_large_function_gives(limits, project, make_pack, call):
    imports, strings, data, disassembly = limits("Details of one function")
    lines, characters = limits("A page of code")
    extras = {
        "Long": {"code": "x;\n" * (lines + 1), "imports_called": numbered("I", imports + 1)},
        "Wide": {"code": "x" * (characters + 1), "strings_referenced": numbered("S", strings + 1)},
        "Busy": {
            "data_refs": [{"target_name": name} for name in numbered("D", data + 1)],
            "artifacts": {"disassembly": "functions/busy.asm"},
        },
    }
    make_pack(chains="Long Wide Busy", extras=extras)
    project.write("pack-corpus/functions/busy.asm", "x" * (disassembly + 1))
    assert call("get_pseudocode", ea="Long", page_lines=HUGE)["text"].count("\n") == lines
    assert len(call("get_pseudocode", ea="Wide")["text"]) == characters
    everything = {
        "data_ref_limit": HUGE,
        "include_disassembly": True,
        "max_disassembly_chars": HUGE,
    }
    for name, field, most in (
        ("Long", "imports", imports),
        ("Wide", "strings", strings),
        ("Busy", "data_refs", data),
        ("Busy", "disassembly", disassembly),
    ):
        assert len(call("get_function", ea=name, **everything)["function"][field]) == most


def test_the_differences_of_one_function(limits, project, make_pack):
    gained, lost, characters, lines = limits("Differences of one function")
    for pack, letter in (("old", "a"), ("new", "b")):
        uses = {"imports_called": numbered(letter, gained + 1)}
        wide = "\n".join(numbered(letter * 99, 500))
        long = "\n".join([*numbered("x", lines), letter])
        make_pack(pack, "Wide Long", extras={"Wide": uses | {"code": wide}, "Long": {"code": long}})

    def compared(name):
        return project.run("corpus", "diff", "old", "new", "--function", name, "--json").json

    wide, long = compared("Wide"), compared("Long")
    assert len(wide["changes"][0]["details"]) == gained + lost
    assert len(wide["code_diff"].removesuffix("\n(cut short)")) == characters
    assert (long["changes"][0]["code_changed"], long["code_diff"]) == (True, "\n(cut short)")


def test_pages_traces_and_the_atlas(limits, project, make_pack, call):
    (results, edges), (functions, depth) = limits("Results on a page"), limits("An evidence pack")
    names = numbered("PspCreateProcess", results + 1)
    dense = "\n".join(f"{a} {b}" for a, b in product(names[:20], repeat=2) if a != b)
    pack = make_pack(chains=star("NtCreateUserProcess", names), more=dense)
    assert len(call("search_functions", limit=HUGE, max_chars=HUGE)["results"]) == results
    around = call("get_neighbors", ea=names[0], depth=HUGE)
    assert [around["depth"]] == limits("Distance of a neighbour")
    assert len(around["edges"]) == edges * len(around["nodes"])
    traced = call("trace_lifecycle", topic="process", max_seeds=HUGE, depth=HUGE)
    assert (traced["selected_function_count"], traced["depth"]) == (functions, depth)
    with pytest.raises(KernforgeError, match=f"{functions} functions"):
        call("build_evidence_pack", eas=names, topic="all")
    listed, characters = limits("An atlas page")
    assert call("generate_atlas", limit=HUGE)["pages"][0]["function_count"] == listed
    (pack.root / "reports/atlas/process.md").write_bytes(b"x" * (characters + 1))
    assert len(call("get_atlas_page", page="process", max_chars=HUGE)["markdown"]) == characters


def test_call_paths(limits, make_pack, call):
    paths, calls, _ = limits("Call paths")
    knot = numbered("Knot", 14)
    lines = [f"Top {middle} Bottom" for middle in numbered("Middle", paths + 1)]
    lines += [f"{a} {b}" for a, b in product(["Gate", *knot], repeat=2) if a != b]
    make_pack(chains="\n".join([*lines, "Gate Exit", " ".join(numbered("Link", calls + 2))]))

    def found(source, target):
        result = call(
            "find_call_paths", source=source, target=target, max_paths=HUGE, max_depth=HUGE
        )
        return len(result["paths"]), result["truncated"]

    assert found("Top", "Bottom") == (paths, True)
    assert [found("Link0", f"Link{n}")[0] for n in (calls, calls + 1)] == [1, 0]
    assert found("Gate", "Exit") == (1, True)  # the steps run out among billions of detours


def test_an_ontology(limits, project, pack, corpus):
    count, length = limits("Names and terms in an ontology")
    for seeds in (numbered("Seed", count + 1), ["x" * (length + 1)]):
        project.write("a.json", json.dumps({"topic": "a", "seed_names": seeds, "phases": {}}))
        assert f"{count:,} names" in corpus("lifecycle", "--ontology", "a.json").err


def test_an_answer_to_check(limits, project, pack, corpus, monkeypatch):
    (size, functions), [warnings] = limits("An answer to check"), limits("Warnings about an")
    project.write("a.md", "x" * (size + 1))
    assert "larger than 1 MiB" in corpus("answer", "check", "a.md").err
    project.write("a.md", "- NtClose and NtCreateFile\n" * warnings)
    assert len(corpus("answer", "check", "a.md").json["validation"]["warnings"]) == warnings
    assert functions == harness.MAX_MENTIONS
    monkeypatch.setattr(harness, "MAX_MENTIONS", 1)
    assert "at most 1 functions" in corpus("answer", "check", "a.md").err


def test_canonical_answers_and_their_drift(limits, project, make_pack, answers, call):
    [functions], (topics, characters) = limits("Functions in a canon"), limits("Canonical answers")
    of_each, of_one, report = limits("Drift listed")
    names = numbered("New", of_one + 1)
    make_pack(chains=star("Root", names))
    make_pack("old", "Root")
    assert f"1 to {functions}" in answers(most=functions + 1, first=["Root"]).err
    for pack in ("old", "pack"):
        answers(pack, first=["Root", *names], second=["Root"])
    assert call("list_canonical_answers", max_topics=HUGE)["max_topics"] == topics
    project.write("pack/canonical-answers/P2/first/answer.md", "x" * characters)
    answer = call("get_canonical_answer", topic_id="first", max_chars=HUGE)
    assert answer["returned_chars"] == characters
    compare, pair = project.app().call_tool, {"pack_root_a": "old", "pack_root_b": "pack"}
    for only, most in (("", of_each), ("first", of_one)):
        drift = compare("compare_canonical_answers", pair | {"topic_id": only})["topics"][0]
        assert len(drift["evidence_changes"]["functions_added"]) == most
    assert compare("get_canonical_drift_report", pair | {"max_chars": HUGE})["max_chars"] == report


def test_a_topics_graph(limits, make_pack, answers, call):
    _, edges, imports, strings, paths, steps = limits("A topic's graph")
    dense, chain = numbered("Dense", 72), numbered("Link", steps)
    lines = [f"{a} {b}" for a, b in product(dense, repeat=2) if a != b]
    uses = {"imports_called": numbered("I", 99), "strings_referenced": numbered("S", 99)}
    make_pack(chains="\n".join([*lines, " ".join(chain)]), extras={chain[0]: uses})
    links = {f"link{n}": [name] for n, name in enumerate(chain)}
    answers(dense=dense, again=dense[:30], **links)
    everything = {"max_nodes": HUGE, "max_edges": HUGE, "max_chars": HUGE}
    assert call("get_topic_graph", topic_id="dense", **everything)["edge_count"] == edges
    kinds = [node["type"] for node in call("get_topic_graph", topic_id="link0")["nodes"]]
    assert (kinds.count("import"), kinds.count("string")) == (imports, strings)

    def joined(source, target):
        ends = {"source_topic": source, "target_topic": target}
        return call("find_topic_paths", max_paths=HUGE, **ends)["path_count"]

    assert joined("dense", "again") == paths
    assert [joined("link0", f"link{n}") for n in (steps - 2, steps - 1)] == [1, 0]


def test_the_whole_graph(limits, project, make_pack, corpus, call):
    calls, each_topic, shared = limits("The whole graph")
    names = numbered("F", shared + each_topic)
    dense = {"callee_eas": [0x140001000 + 0x100 * number for number in range(each_topic)]}
    extras = {name: dict(dense) for name in names[: 2 * each_topic]}
    for name, extra in extras.items():
        extra["imports_called"] = extra["strings_referenced"] = numbered(f"{name}_", 8)
    pack = make_pack(chains="\n".join(names), extras=extras)
    for number, start in product(range(2), range(0, len(names), each_topic)):
        cited = list(pack.names.items())[start : start + each_topic + 1]
        saved = {"schema": EVIDENCE_SCHEMA, "functions": [{"ea": e, "name": n} for e, n in cited]}
        project.write(f"pack/evidence-packs/t{number}_{start}.json", json.dumps(saved))
    found = corpus("graph", "shared", "--include-lifecycle", "--limit", HUGE).json
    assert len(found["functions"]) == shared
    scope = Scope(pack_root="pack", include_lifecycle=True)
    summary = views.export(project.app(), scope, "", HUGE, HUGE).summary
    assert summary.edge_type_counts["function_calls_function"] == calls
    assert summary.topics[0].function_count == each_topic
    everything = {"max_nodes": HUGE, "max_chars": HUGE, "include_lifecycle": True}
    graph = call("get_topic_graph", topic_id="t0_200", **everything)
    assert graph["node_count"] == limits("A topic's graph")[0]


def test_topics_in_a_plan(limits, pack, call):
    question = " ".join(list(catalog.builtin())[:40])
    plan = call("plan_kernel_answer", question=question, max_topics=HUGE)
    assert [len(plan["excluded_canonical_candidates"])] == limits("Topics in a plan")


def test_a_vector_index(limits, tmp_path, monkeypatch):
    pytest.importorskip("onnxruntime")
    from kernforge_corpus.vectors import encoder, recall

    assert limits("A text to embed") == [encoder.MAX_TOKENS]
    assert limits("A vector index") == [recall.MAX_INDEX_BYTES]
    monkeypatch.setattr(recall, "MAX_INDEX_BYTES", 99)
    with zipfile.ZipFile(tmp_path / "index.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("vectors.npy", bytes(100))
    with pytest.raises(KernforgeError, match="too large"):
        recall._read(tmp_path / "index.npz")


def test_a_release(limits, project, pack, corpus, monkeypatch, tmp_path):
    most, least = limits("Volumes of a release")
    assert "below the least" in corpus("release", "package", "r", "--volume-size", least - 1).err
    with volumes.VolumeWriter(tmp_path / "v", 1) as parts:
        parts.write(bytes(most))
        with pytest.raises(KernforgeError, match=f"more than {most}"):
            parts.write(b"x")
    corpus("release", "package", "r", "--output-dir", "out")
    assert limits("Unpacking a release")[0] == extract.MAX_FILES
    monkeypatch.setattr(extract, "MAX_FILES", 3)
    assert "far more" in project.run("corpus", "release", "unpack", "out/r", "--to", "in").err
    os.truncate(project.root / "out/r/checksums.sha256", limits("A release's checksum")[0] + 1)
    assert "larger than 1 MiB" in project.run("corpus", "release", "verify", "out/r").err


def test_a_file_to_relocate(limits, project):
    path, move = project.write("big.md", "/old/pack "), Move({"/old/pack": "/new"})
    assert move.file(path) == b"/new "
    os.truncate(path, limits("A file to relocate")[0] + 1)
    assert move.file(path) is None
