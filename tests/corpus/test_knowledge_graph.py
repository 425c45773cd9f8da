"""The knowledge graph."""

import json

import pytest

from kernforge.errors import KernforgeError

TOPICS = """{"topics": [
  {"id": "load", "seeds": ["NtLoadDriver", "IopLoadDriver"]},
  {"id": "image", "seeds": ["IopLoadDriver", "MmLoadSystemImage"]},
  {"id": "notify", "seeds": ["PsCallImageNotifyRoutines"]},
  {"id": "etw", "seeds": ["EtwWrite"]}
]}"""


@pytest.fixture
def call(project, pack):
    project.write("topics.json", TOPICS)
    project.run("corpus", "canonical", "build", "--pack", "pack", "--topics", "topics.json")
    return lambda tool, **arguments: project.app().call_tool(
        tool, {"pack_root": "pack", **arguments}
    )


def export(project, *options):
    return project.run("corpus", "graph", "export", "--pack", "pack", *options, "--json").json


def test_the_export_has_every_kind_with_stable_ids(project, call):
    project.run("corpus", "atlas", "--pack", "pack")
    graph = export(project, "--include-atlas")
    assert len(graph["summary"]["node_type_counts"]) == 8
    assert len(graph["summary"]["edge_type_counts"]) == 9
    nodes = {node["id"] for node in graph["nodes"]}
    assert all({edge["source"], edge["target"]} <= nodes for edge in graph["edges"])
    assert export(project, "--include-atlas") == graph
    assert {edge["id"] for edge in export(project)["edges"]} < {e["id"] for e in graph["edges"]}


def test_bounds_keep_the_topic_and_leave_no_loose_edge(project, call):
    graph = call("get_topic_graph", topic_id="image", max_nodes=3, max_edges=2)
    assert graph["nodes"][0]["id"] == "topic:image"
    assert (graph["node_count"], graph["edge_count"]) == (3, 2)
    assert graph["nodes_truncated"] and graph["edges_truncated"]
    nodes = {node["id"] for node in graph["nodes"]}
    assert all({edge["source"], edge["target"]} <= nodes for edge in graph["edges"])
    assert (
        export(project, "--max-edges", "1")["summary"]["edge_type_counts"][
            "function_calls_function"
        ]
        == 1
    )


def test_paths_come_shortest_first(call):
    def labels(source, target):
        paths = call("find_topic_paths", source_topic=source, target_topic=target)["paths"]
        return [[node["label"] for node in path["nodes"][1:-1]] for path in paths]

    assert labels("load", "image")[0] == ["IopLoadDriver"]
    assert labels("load", "notify")[0] == [
        "IopLoadDriver",
        "MmLoadSystemImage",
        "PsCallImageNotifyRoutines",
    ]
    assert labels("load", "etw") == []


def test_roles_and_shared_functions(project, call):
    roles = call("get_function_roles", ea_or_name="nt!IopLoadDriver")["roles"]
    assert [role["topic_id"] for role in roles] == ["image", "load"]
    shared = project.run("corpus", "graph", "shared", "load", "image", "--pack", "pack", "--json")
    assert [each["name"] for each in shared.json["functions"]] == ["IopLoadDriver"]
    assert "load" in project.run("corpus", "graph", "topic", "image", "--pack", "pack").out
    with pytest.raises(KernforgeError, match="did you mean image"):
        call("get_topic_graph", topic_id="imgae")


def test_saved_traces_are_optional_and_may_be_damaged(project, call):
    arguments = {"ea_or_name": "PspExitProcess", "include_lifecycle": True}
    assert "no saved evidence packs" in call("get_function_roles", **arguments)["warnings"][0]
    trace = project.run("corpus", "lifecycle", "process_object", "--pack", "pack", "--json")
    project.write("pack/evidence-packs/process_object.json", trace.out)
    project.write("pack/evidence-packs/broken.json", "{")
    found = call("get_function_roles", **arguments)
    assert [(role["topic_id"], role["phase"]) for role in found["roles"]] == [
        ("process_object", "exit")
    ]
    assert "broken.json" in found["warnings"][0]


def test_addresses_of_an_older_build_are_left_out(project, call, make_pack):
    make_pack(base=0x140001100)
    graph = export(project)
    assert "function" not in graph["summary"]["node_type_counts"]
    assert any("another build" in warning for warning in graph["warnings"])


def test_a_topic_graph_cut_to_size_stays_connected_and_says_so(call):
    graph = call("get_topic_graph", topic_id="load", max_chars=1500)
    assert len(json.dumps([graph["nodes"], graph["edges"]], separators=(",", ":"))) <= 1500
    assert graph["nodes_truncated"]
    ends = {edge[end] for edge in graph["edges"] for end in ("source", "target")}
    assert ends == {node["id"] for node in graph["nodes"]}
