"""What a run writes: reruns, stale markers, the verifier, and interrupted runs."""

import json
import os
import sqlite3
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from kernforge import hookimpl
from kernforge.markdown import escape


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_every_listed_artifact_exists_under_its_own_name(driver):
    artifacts = driver.analyze()["artifacts"]
    assert set(map(Path, artifacts.values())) == set(contents(driver.latest))
    wanted = """snapshot structural_index architecture_facts knowledge_pack final_report dashboard
    vector_corpus claim_verification unsupported_claims security_overlay graph_shards graph_reuse"""
    assert set(wanted.split()) <= artifacts.keys()
    assert artifacts["fuzz_targets"].endswith("docs/FUZZ_TARGETS.md")


def test_a_rerun_equals_a_fresh_run_and_says_what_changed(driver):
    first = driver.analyze()
    driver.edit("sys/widget.h", "(1, METHOD_NEITHER)", "(1, METHOD_BUFFERED)")
    driver.edit("sys/driver.c", "Settle();", "Settle(); PsSetLoadImageNotifyRoutine(OnImage);")
    driver.analyze()
    driver.write("sys/image.c", "void OnImage(void) {}")
    driver.edit("sys/widget.h", "(0, METHOD_BUFFERED)", "(5, METHOD_BUFFERED)")
    driver.edit("sys/handlers.c", "#include", "\n\n#include")
    result = driver.analyze()
    assert result["previous"] not in ("", first["id"])
    assert {(c["what"], c["how"], c["name"]) for c in result["changes"] if c["what"] != "file"} == {
        ("IOCTL", "changed", "IOCTL_WIDGET_READ"),
        ("entry point", "added", "OnImage"),
        ("function", "added", "OnImage"),
        ("subsystem", "changed", "sys"),
    }
    warm = driver.saved()
    driver.analyze("--no-cache")
    differing = {key for key, value in driver.saved().items() if warm[key] != value}
    assert differing == {"id", "created_at", "previous", "changes"}


def test_docs_refresh_marks_the_rows_that_went_stale(driver):
    driver.analyze()
    (driver.latest / "docs/IOCTLS.md").unlink()
    assert driver.run("docs-refresh", "--json").json["stale"] == []
    assert "stale" not in driver.document("IOCTLS").lower()
    driver.edit("sys/handlers.c", "Table", "Other")
    driver.write("sys/new.c", "")
    assert driver.run("docs-refresh", "--json").json["stale"] == ["sys/handlers.c", "sys/new.c"]
    rows = [line for line in driver.document("ENTRYPOINTS").split("\n") if "sys/" in line]
    assert {("handlers.c" in row, "**stale**" in row) for row in rows} == {
        (True, True),
        (False, False),
    }


def test_saved_runs_that_are_absent_damaged_or_newer(driver):
    assert "no analysis yet" in driver.run("docs-refresh").err
    driver.analyze()
    for name in ("snapshot.json", "fingerprints.json"):
        (driver.latest / name).write_text("{")
    assert "damaged" in driver.run("analyze-dashboard").err
    assert driver.analyze()["previous"] == ""
    for name in ("snapshot.json", "fingerprints.json"):
        (driver.latest / name).write_text('{"format": 99}')
    before = contents(driver.latest)
    assert "newer" in driver.run("analyze-project").err
    assert "newer" in driver.run("docs-refresh").err
    assert contents(driver.latest) == before


@pytest.mark.parametrize(("method", "nth"), [("write_bytes", 5), ("rename", 1), ("rename", 2)])
@pytest.mark.parametrize("how", ["raise KeyboardInterrupt", "os._exit(9)"])
def test_an_interrupted_run_leaves_the_last_one_whole(driver, method, nth, how):
    first = driver.analyze()["id"]
    before = contents(driver.latest)
    script = f"""
import itertools, os, pathlib, sys
from kernforge import cli
real, count = pathlib.Path.{method}, itertools.count(1)
def interrupted(path, *arguments):
    if "analysis" in path.parts and next(count) == {nth}:
        {how}
    return real(path, *arguments)
pathlib.Path.{method} = interrupted
sys.exit(cli.run(sys.argv[1:]))
"""
    arguments = driver.project.command("analyze-project")[3:]
    assert subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True
    ).returncode
    assert driver.project.app().call_tool("latest_analysis", {})["id"] == first
    assert contents(driver.latest) == before


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege there")
def test_links_huge_files_and_binary_files_are_named_and_skipped(driver):
    root = driver.project.root
    (root / "sys/loop").symlink_to(root)
    (root / "self.c").symlink_to("self.c")
    driver.write("table.c", "0x00,\n" * 400_000)
    driver.write("bundle.js", "f();" * 50_000)
    driver.write("deep.c", "void f() {" + "if (a\n" * 300)
    driver.write("blob.c", b"\x7fELF\0\0\1\0\0")
    result = driver.analyze()
    assert result["stats"]["files"] == 3
    assert {name: why.split()[-1] for name, why in result["skipped"].items()} == {
        "sys/loop": "followed",
        "self.c": "followed",
        "table.c": "generated",
        "bundle.js": "generated",
        "blob.c": "file",
        "deep.c": "levels",
    }


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege there")
def test_state_is_not_written_through_a_link(driver, tmp_path):
    (driver.project.root / ".kernforge").mkdir()
    (driver.project.root / ".kernforge/analysis").symlink_to(tmp_path)
    assert "is a link" in driver.run("analyze-project").err
    assert not (tmp_path / "latest").exists()


def test_the_verifier_keeps_only_claims_that_the_source_supports(driver):
    def step(line, function="", shows="", file="sys/handlers.c"):
        return {"file": file, "line": line, "function": function, "shows": shows}

    chains = {
        "true": [step(13, "PokeWidget", "Store"), step(2, "Store", "RtlCopyMemory")],
        "it cites nothing": [],
        "../x.c is not a file of the project": [step(1, file="../x.c")],
        "sys/handlers.c has no line 99": [step(99)],
        "sys/handlers.c:13 is not inside Settle": [step(13, "Settle")],
        "sys/handlers.c:13 does not mention ProbeForRead": [step(13, "PokeWidget", "ProbeForRead")],
        "PokeWidget does not call Settle": [step(13, "PokeWidget"), step(15, "Settle")],
    }

    class Model:
        @hookimpl
        def kernforge_analysis_claims(self, shards):
            assert "sys/handlers.c" in shards[0]["files"]
            return [{"text": text, "chain": chain} for text, chain in chains.items()]

    driver.project.register("model", Model())
    for _ in ("cold", "cached"):
        assert driver.run("analyze-project", "--json").json["unsupported_claims"] == 6
        rejected = driver.saved("unsupported_claims")
        assert [each["reason"] for each in rejected] == [each["claim"]["text"] for each in rejected]
    assert "| true |" in driver.document("FINAL_REPORT")
    assert "does not call" not in driver.document("FINAL_REPORT")


def test_staging_files_load_and_keep_embeddings_of_unchanged_texts(driver):
    database = sqlite3.connect(":memory:")

    def load():
        driver.analyze()
        database.executescript((driver.latest / "vector_sqlite.sql").read_text("utf-8"))
        return dict(database.execute("SELECT title, embedding FROM kernforge_documents"))

    odd = driver.write("sys/it's; --.c", "void Odd(void) {}")
    assert "sys/it's; --.c" in load()
    database.execute("UPDATE kernforge_documents SET embedding = 1")
    database.commit()
    odd.unlink()
    driver.edit("sys/handlers.c", "VOID Settle", "VOID Added() {}\nVOID Settle")
    rows = load()
    assert "sys/it's; --.c" not in rows
    assert (rows["sys/driver.c"], rows["sys/handlers.c"]) == (1, None)
    points = list(map(json.loads, (driver.latest / "vector_qdrant.jsonl").read_text().splitlines()))
    assert len({uuid.UUID(point["id"]) for point in points}) == len(rows)
    database.close()


def test_tools(driver):
    call = driver.project.app().call_tool
    assert call("analyze_project", {"mode": "surface"})["mode"] == "surface"
    assert (
        call("latest_analysis", {"limit": 1})["fuzz_targets"][0]["at"]["function"] == "PokeWidget"
    )
    assert "0x80012007" in call("read_analysis_doc", {"document": "ioctls.md"})["text"]
    [best] = call("analysis_context", {"query": "Settle WidgetDpc", "limit": 1})["results"]
    assert best["path"] == "sys/handlers.c"


@given(
    st.lists(
        st.sampled_from([*"\\`*_[]()<>|&#!~ a;", "<b>", "&lt;", "http://x.y", "\n"]), max_size=12
    )
)
def test_any_text_stays_text_in_a_markdown_table(pieces):
    text = "".join(pieces)
    parser = MarkdownIt().enable(["table", "strikethrough"])
    tokens = parser.parse(f"| h | i |\n|---|---|\n| {escape(text)} | end |\n")
    *_, cell, last = (token.children for token in tokens if token.type == "inline")
    assert {child.type for child in cell} <= {"text"}
    assert "".join(child.content for child in cell) == " ".join(text.split())
    assert last[0].content == "end"


def test_names_stay_inert_in_the_terminal_and_in_commands(bench):
    bench.write("$(x) `y`.c", 'void F() { recv(s); IoCreateDevice(d, 0, L"\\\\\x1b[2J", 0); }')
    outcome = bench.run("analyze-project", "--mode", "surface")
    assert "\\?[2J" in outcome.out
    assert "kernforge fuzz-func F --file FILE" in bench.document("FUZZ_TARGETS")


def test_a_rerun_reads_an_unchanged_file_again_when_its_words_gain_a_meaning(driver):
    driver.edit("sys/driver.c", "Settle();", "PsSetLoadImageNotifyRoutine(OnImage);")
    driver.analyze()
    driver.edit("sys/handlers.c", "VOID Settle", "void OnImage(void) {}\nVOID Settle")
    driver.analyze()
    assert "OnImage" in {entry["at"]["function"] for entry in driver.saved()["entries"]}
