"""Vector recall, with the real MiniLM model, which the first run downloads."""

import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

needs_extra = pytest.mark.skipif(
    find_spec("onnxruntime") is None and not (os.environ.get("CI") and sys.platform != "win32"),
    reason="the vectors extra is not installed",
)
INDEX = "pack/experimental/vector_recall/vector-index.npz"


@pytest.fixture
def vectors(project, pack):
    return lambda *arguments: project.run("corpus", "vectors", *arguments, "--pack", "pack")


@pytest.fixture
def indexed(vectors):
    """What the first build reports."""
    built = vectors("build", "--json")
    if "cannot download" in built.err and not os.environ.get("CI"):
        pytest.skip(built.err.strip())
    return built.json


def names(outcome):
    return [hit["name"] for hit in outcome.json["results"]]


@needs_extra
def test_recall_finds_what_text_search_cannot(project, vectors, indexed, promised):
    promised("corpus vectors build", indexed)
    query = "killing"
    assert names(project.run("corpus", "search", query, "--pack", "pack", "--json")) == []
    found = vectors("search", query, "--limit", "3", "--json")
    promised("corpus vectors search", found.json)
    assert "NtTerminateProcess" in names(found)
    assert found.json["results"][0]["function"]["citation"].endswith("function.cleaned.cpp")
    assert names(vectors("search", "드라이버 언로드", "--json"))[0].endswith("UnloadDriver")
    (exact,) = vectors(
        "search", "IopDeleteFile", "--tag", "io_registry", "--limit", "1", "--json"
    ).json["results"]
    assert exact["sources"] == ["vector", "text", "tag", "exact_name"]


@needs_extra
@pytest.mark.limit
def test_only_the_start_of_a_text_is_embedded(limits, indexed):
    from kernforge_corpus.vectors.encoder import Encoder

    [tokens] = limits("A text to embed")
    encoder = Encoder(indexed["model"], 1)
    for before, same in ((tokens - 3, False), (tokens - 2, True)):  # two tokens mark the ends
        one, other = (encoder.encode(["a " * before + word]) for word in ("pool", "lock"))
        assert (one == other).all() == same


@needs_extra
def test_a_stale_index_warns_and_is_brought_up_to_date_cheaply(vectors, indexed, make_pack):
    make_pack(more="KeBugCheckEx")
    assert "another corpus" in vectors("search", "crash", "--json").json["warnings"][0]
    second = vectors("build", "--json").json
    assert 0 < second["embedded"] < indexed["embedded"] / 4
    assert vectors("search", "crash", "--json").json["warnings"] == []


@needs_extra
def test_a_missing_index_a_damaged_one_and_a_bad_model_are_errors(project, vectors):
    assert "vectors build" in vectors("search", "x").err
    project.write(INDEX, "PK junk")
    assert "build it again" in vectors("search", "x").err
    folder = project.write("model/model.onnx", "junk").parent
    assert "has no tokenizer.json" in vectors("build", "--model", folder).err
    project.write("model/tokenizer.json", "{}")
    assert "cannot load the model" in vectors("build", "--model", "model").err


def test_other_commands_do_not_load_the_extra(project, pack):
    command = project.command("corpus", "plan", "pool", "--pack", "pack")
    command[1:1] = ["-X", "importtime"]
    imports = subprocess.run(command, capture_output=True, check=True).stderr
    assert b"kernforge_corpus" in imports and b"numpy" not in imports
