import json
import shutil

import pytest

ENTRY = """#include "link.h"
ULONG Opened;
static void Note(void) { Opened++; }

NTSTATUS
OnCreate(PDEVICE_OBJECT Device, PIRP Irp)
{
    Note();
    MAKE_LINK();
    return 0;
}

NTSTATUS DriverEntry(PDRIVER_OBJECT Driver, PUNICODE_STRING Path)
{
    DbgPrint("starting up");
    Driver->MajorFunction[IRP_MJ_CREATE] = OnCreate;
    return 0;
}
"""
LINK = """static void Note(void) {}
void *AllocateLink(void) { Note(); return ExAllocatePool2(64, 8, 'knil'); }
#ifdef EXTRA
void FreeLink(void *link) { ExFreePool(link); }
#endif
"""


@pytest.fixture
def corpus(project):
    project.write("driver/entry.c", ENTRY.replace("\n", "\r\n").encode("utf-16"))
    project.write("driver/sub/link.c", LINK)
    project.write("driver/link.h", "void *AllocateLink(void);\n#define MAKE_LINK AllocateLink\n")
    project.write("other/unrelated.c", "void Unrelated(void) {}")

    def run(*arguments, pack="pack"):
        return project.run("corpus", *arguments, "--pack", pack, "--json").json

    return run


@pytest.mark.parametrize("plugins", [["corpus"], ["corpus", "source"]])
def test_a_tree_becomes_a_pack_that_cites_file_and_line(project, corpus, plugins):
    project.plugins = plugins
    built = corpus("build", "driver")
    assert (built["kind"], built["functions"], built["call_edges"]) == ("source", 5, 3)
    nodes = corpus("neighbors", "OnCreate")["nodes"]
    assert {node["citation"] for node in nodes} == {"entry.c:5", "entry.c:3", "sub/link.c:2"}
    assert nodes[0]["tags"] == ["callback", "create"]
    for by, query, name in [
        ("import", "ExAllocatePool2", "AllocateLink"),
        ("string", "starting", "DriverEntry"),
        ("data", "Opened", "Note"),
        ("data", "OnCreate", "DriverEntry"),
    ]:
        assert [each["name"] for each in corpus("search", "--by", by, query)["results"]] == [name]
    assert "(sub/link.c:1)" in project.run("corpus", "show", "Note", "--pack", "pack").err
    assert corpus("build", "driver", "-D", "EXTRA", "--overwrite")["functions"] == 6


def test_addresses_survive_edits_and_moves(project, corpus):
    corpus("build", "driver")
    (project.root / "driver").rename(project.root / "moved")
    project.write("moved/entry.c", "void First(void) {}\n" + ENTRY.replace("++", "--"))
    corpus("build", "moved", pack="new")
    result = project.run("corpus", "diff", "pack", "new", "--json").json
    assert [each["name"] for each in result["changes"]] == ["Note (entry.c)", "First"]
    assert result["counts"]["moved"] == 0


def test_the_pack_notices_edits_and_outlives_the_tree(project, corpus):
    corpus("build", "driver")
    assert corpus("validate")["status"] == "pass"
    project.write("driver/sub/link.c", "")
    assert "sub/link.c" in corpus("validate")["issues"][0]["message"]
    shutil.rmtree(project.root / "driver")
    code = corpus("code", "entry.c:9")
    assert (code["first_line"], code["text"].splitlines()) == (5, ENTRY.splitlines()[4:11])


def test_a_lifecycle_from_a_users_ontology(project, corpus):
    phases = {"entry": {"seed_names": ["OnCreate"]}, "allocate": {"name_terms": ["Allocate"]}}
    project.write("link.json", json.dumps({"topic": "link", "labels": ["link"], "phases": phases}))
    corpus("build", "driver")
    (found,) = corpus("lifecycle", "--ontology", "link.json")["phases"][1]["functions"]
    assert (found["name"], found["citation"]) == ("AllocateLink", "sub/link.c:2")


def test_secrets_in_source_stay_out_of_the_pack(project, corpus):
    body = 'char *password = "hunter2hunter2";\nUse(password);\npassword = Allocate();\n'
    project.write("driver/login.c", f"void Login(void) {{\n{body}}}")
    corpus("build", "driver")
    assert b"hunter2" not in (project.root / "pack/corpus.sqlite").read_bytes()
    assert corpus("code", "Login")["text"].splitlines()[3] == "password = Allocate();"


def test_a_folder_with_nothing_to_read(project):
    project.write("empty/readme.txt", "")
    assert "nor any C function" in project.run("corpus", "build", "empty", "--pack", "pack").err


def test_headers_outside_the_tree_are_named_with_a_flag(project, corpus):
    project.write("tree/a.c", '#include "far.h"\nvoid Near(void) { FAR(); }\nvoid Far(void) {}\n')
    project.write("headers/far.h", "#define FAR Far\n")
    assert corpus("build", "tree")["call_edges"] == 0
    assert corpus("build", "tree", "-I", "headers", "--overwrite")["call_edges"] == 1
