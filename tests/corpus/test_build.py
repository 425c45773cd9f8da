import hashlib
import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from kernforge_corpus.building import stream, writer
from kernforge_corpus.pack import load

INDEX = "corpus/pseudoforge-corpus-index.json"
BUILD = ("corpus", "build", "corpus", "--pack", "pack", "--overwrite", "--json")


def index(*functions, **header):
    return json.dumps({"schema": "pseudoforge_corpus_index_v1", "functions": functions} | header)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_the_pack_keeps_the_published_tables_and_manifest(project, make_corpus):
    make_corpus(chains="A B C\nA C")
    built = project.run(*BUILD).json
    assert (built["functions"], built["call_edges"]) == (3, 3)
    manifest = json.loads((project.root / "pack/manifest.json").read_bytes())
    published = """schema pack_schema source_index_schema source_corpus_root source_index_path
        sqlite_path source_index_sha256 pseudoforge_version target_path generated_at builder
        fts5_enabled max_cleaned_chars function_count unique_ea_count skipped_count tag_count
        edge_count import_count string_count fts_row_count"""
    assert set(published.split()) <= manifest.keys()
    digest = hashlib.sha256((project.root / INDEX).read_bytes()).hexdigest()
    assert manifest["source_index_sha256"] == digest
    with closing(sqlite3.connect(project.root / "pack/corpus.sqlite")) as database:
        columns = [row[1] for row in database.execute("PRAGMA table_info(functions)")]
        rows = dict(database.execute("SELECT * FROM corpus_manifest"))
        text = database.execute("SELECT name FROM function_fts WHERE function_fts MATCH 'B'")
        assert sorted(text) == [("A",), ("B",)]
    assert " ".join(columns[:12]) == (
        "ea name directory summary_path cleaned_path raw_path diff_path mode llm_status "
        "warning_count buffer_contract_count cleaned_excerpt"
    )
    assert (rows["fts5_enabled"], rows["edge_count"]) == ("true", "3")


def test_loose_entries_are_read_as_far_as_they_make_sense(project):
    first = {"ea": "0x00a0", "name": "Old", "tags": ["stale"], "cleaned_excerpt": "stale"}
    second = {"ea": 160, "name": "New\ud800", "callee_eas": ["176", "junk", -1, True, "0xB0"]}
    second |= {"imports_called": ["Plain", {"name": "Rich"}, None], "counts": [], "tags": "x"}
    third = {"ea": "0xB0", "caller_eas": [160, "0x999"], "artifacts": 7}
    skipped = {"report_summary": {"status_counts": {"skipped": 4}}}
    project.write(INDEX, index(first, second, third, **skipped))
    built = project.run(*BUILD).json
    assert (built["functions"], built["call_edges"], built["skipped"]) == (2, 2, 4)
    assert "1 function listed twice" in built["warnings"][0]
    pack = load(project.root / "pack")
    assert (pack.names, pack.tags) == ({"0xA0": "New?", "0xB0": "sub_B0"}, {})
    assert (pack.number("fts_row_count"), pack.number("import_count")) == (2, 2)
    assert project.run("corpus", "search", "stale", "--pack", "pack", "--json").json["total"] == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("chunk", [1, 7, 1 << 20])
def test_any_encoding_and_chunking_gives_the_same_pack(project, monkeypatch, encoding, chunk):
    monkeypatch.setattr(stream, "_CHUNK", chunk)
    data = {"size": 1234.5e3, "functions": [{"ea": 4096, "name": 'é"\\', "x": [True, None]}]}
    data |= {"schema": "pseudoforge_corpus_index_v1", "last": 123456}
    text = json.dumps(data, indent=1, ensure_ascii=False).replace("\n", "\r\n")
    project.write(INDEX, text.encode(encoding))
    assert project.run(*BUILD).status == 0
    assert load(project.root / "pack").names == {"0x1000": 'é"\\'}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "expected '{', not the end of the file"),
        ("[]", "expected '{'"),
        (index({"ea": 1})[:-9], ":1: not valid JSON"),
        ('{\n"functions": [\n{"ea": 1},\n{"ea": }]}', ":4: not valid JSON"),
        (index({"ea": 1}) + "{}", "more after"),
        (index({"ea": 1}, {"ea": "140001000h"}), "function 2 has no address"),
        (index(7), "function 1 has no address"),
        (index(schema="pseudoforge_corpus_index_v2"), "pseudoforge_corpus_index_v2"),
        (index(functions={}), "must be a list"),
        pytest.param('{"a": ' + "[" * 200_000, "nested too deeply", id="deep"),
    ],
)
def test_a_failed_build_names_the_cause_and_leaves_the_old_pack(project, make_corpus, text, cause):
    make_corpus(chains="A B")
    project.run(*BUILD)
    before = contents(project.root / "pack")
    project.write(INDEX, text)
    failed = project.run(*BUILD)
    assert (failed.status, cause in failed.err) == (2, True), failed.err
    assert contents(project.root / "pack") == before
    assert project.run("corpus", "build", "corpus", "--pack", "new").status == 2
    assert not (project.root / "new").exists()


@pytest.mark.parametrize(
    ("step", "error"), [("as_row", KeyboardInterrupt), ("replace_patiently", PermissionError)]
)
def test_an_interrupted_build_leaves_the_old_pack(project, make_corpus, monkeypatch, step, error):
    make_corpus(chains="A B")
    project.run(*BUILD)
    before = contents(project.root / "pack")
    make_corpus(chains="A B C")

    def fail(*arguments):
        raise error

    monkeypatch.setattr(writer, step, fail)
    assert project.run(*BUILD).status in (2, 130)
    assert contents(project.root / "pack") == before


def test_a_killed_build_leaves_the_old_pack_and_its_scrap_is_cleared(project, make_corpus):
    make_corpus(chains="A B")
    project.run(*BUILD)
    before = contents(project.root / "pack")
    make_corpus(chains="A B C")
    script = (
        "import os; from kernforge import cli; from kernforge_corpus.building import writer;"
        "writer.as_row = lambda value: os._exit(9); cli.main()"
    )
    killed = subprocess.run([sys.executable, "-c", script, *project.command(*BUILD)[3:]])
    assert killed.returncode == 9
    assert before.items() <= contents(project.root / "pack").items()
    (scrap,) = (project.root / "pack").glob(".building-*")
    os.utime(scrap, (0, 0))
    assert project.run(*BUILD).json["functions"] == 3
    assert not scrap.exists()


@pytest.mark.parametrize("writable", [True, False])
def test_a_build_killed_between_its_renames_leaves_the_new_pack_whole(
    project, make_corpus, monkeypatch, writable
):
    make_corpus(chains="A B")
    project.run(*BUILD)
    make_corpus(chains="A B C")

    def die_at_the_manifest(source, target):
        if target.name == "manifest.json":
            raise KeyboardInterrupt
        source.replace(target)

    def refuse(*paths):
        raise PermissionError

    monkeypatch.setattr(writer, "replace_patiently", die_at_the_manifest)
    assert project.run(*BUILD).status == 130
    project.write("pack/.building-another.json", '{"function_count": 99}')
    if not writable:
        monkeypatch.setattr(Path, "replace", refuse)
    assert project.run("corpus", "validate", "--pack", "pack", "--json").json["status"] == "pass"
    assert load(project.root / "pack").number("function_count") == 3
    on_disk = json.loads((project.root / "pack/manifest.json").read_bytes())
    assert on_disk["function_count"] == (3 if writable else 2)


def test_what_is_there_is_replaced_only_when_asked_and_understood(project, make_corpus):
    make_corpus(chains="A B")
    project.run(*BUILD)
    kept = project.write("pack/canonical-answers/review-decisions.json", "{}")
    assert "--overwrite" in project.run(*BUILD[:5]).err
    assert project.run(*BUILD).status == 0
    assert kept.exists()
    newer = project.write("pack/manifest.json", '{"schema": "kernel_corpus_manifest_v2"}')
    assert "kernel_corpus_manifest_v2" in project.run(*BUILD).err
    assert b"_v2" in newer.read_bytes()


def test_a_rebuild_is_seen_by_a_running_process(project, make_pack):
    app, question = project.app(), {"pack_root": "pack", "query": "Fresh"}
    make_pack(chains="A B")
    assert app.call_tool("search_functions", question)["total"] == 0
    make_pack(chains="A B\nFresh")
    assert app.call_tool("search_functions", question)["total"] == 1


def test_with_no_pack_named_the_workspace_has_one(project, make_corpus):
    assert "kernforge corpus build" in project.run("corpus", "status").err
    make_corpus(chains="A B")
    project.run("corpus", "build", "corpus")
    assert project.run("corpus", "status", "--json").json["counts"]["functions"] == 2
    assert (project.root / ".kernforge/.gitignore").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="making a link needs a privilege")
def test_a_link_in_the_state_folder_is_not_written_through(project, pack, tmp_path):
    (project.root / ".kernforge").mkdir(exist_ok=True)
    writers = {"corpus": "build pack-corpus", "releases": "release package r --pack pack"}
    for folder, line in writers.items():
        (project.root / ".kernforge" / folder).symlink_to(tmp_path)
        assert "is a link" in project.run("corpus", *line.split()).err


def test_a_corpus_without_its_index_is_not_taken_for_source(project, make_corpus):
    (make_corpus(chains="A B") / "pseudoforge-corpus-index.json").unlink()
    assert "has no pseudoforge-corpus-index.json" in project.run(*BUILD).err


@pytest.mark.parametrize("folder", ["download", "download/corpus/functions"])
def test_a_folder_next_to_a_corpus_is_not_taken_for_source(project, make_corpus, folder):
    corpus = make_corpus("download/corpus")
    assert f"did you mean {corpus}?" in project.run("corpus", "build", folder).err
    assert "that is a corpus" in project.run("corpus", "status", "--pack", str(corpus)).err
