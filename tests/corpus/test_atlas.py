import re

import pytest

from kernforge import KernforgeError
from kernforge_corpus.atlas import read_page

PAGES = {
    "process": "PspAllocateProcess",
    "thread": "PspInsertThread",
    "object-manager": "ObpCreateHandle",
    "memory": "MmCopyVirtualMemory",
    "io-manager": "IopParseDevice",
    "registry": "CmpCallCallBacks",
    "security": "SepDuplicateToken",
    "etw-wmi": "EtwpEventWriteFull",
    "driver-load-unload": "IopLoadDriver",
}


@pytest.fixture
def atlas(project):
    return lambda *more: project.run("corpus", "atlas", *more, "--pack", "pack", "--json")


def test_nine_pages_cite_only_what_the_pack_has(project, pack, atlas):
    project.run("corpus", "lifecycle", "process_object", "--pack", "pack", "--save")
    assert [page["filename"] for page in atlas().json["pages"]] == [f"{p}.md" for p in PAGES]
    for page, name in PAGES.items():
        rows = re.findall(r"\| `(0x\w+)` \| `(\w+)` \|.*`(.+)` \|", read_page(pack, page))
        assert name in [row[1] for row in rows]
        for ea, cited, path in rows:
            assert (pack.names[ea], (pack.corpus_root / path).is_file()) == (cited, True)
    assert "evidence-packs/process_object.json" in read_page(pack, "process")
    assert "not in the pack: NtCreateProcessEx" in read_page(pack, "process")
    assert "NtCreateKey" not in read_page(pack, "process")


def test_hubs_belong_to_the_subsystem(make_pack, atlas):
    called = "CmpLockRegistry", "memset", "KeAcquireLock", "VerifierRegistryCheck"
    pack = make_pack(chains="\n".join(f"CmpKey{n} {each}" for n in range(3) for each in called))
    atlas()
    hubs = read_page(pack, "registry").partition("## Hubs")[2].partition("##")[0]
    assert re.findall(r"`0x\w+` \| `(\w+)`", hubs) == ["CmpLockRegistry"]


def test_pages_are_listed_and_read_within_a_bound(project, pack, atlas):
    assert "corpus atlas" in atlas("process").err
    atlas()
    project.write("pack/reports/atlas/notes.md", "mine")
    listed = {
        p["filename"]: p["is_kernel_corpus_atlas_page"] for p in atlas("--list").json["pages"]
    }
    assert [name for name, is_page in listed.items() if not is_page] == ["notes.md"]
    wanted = {"pack_root": "pack", "page": "Process.md", "max_chars": 11}
    page = project.app().call_tool("get_atlas_page", wanted)
    assert (page["markdown"], page["truncated"]) == ("# Processes", True)
    with pytest.raises(KernforgeError, match="no atlas page"):
        read_page(pack, "../../manifest.json")


def test_it_writes_only_in_the_pack_and_over_its_own_pages(project, pack, atlas):
    for folder in ("../out", "..\\out", project.root / "out"):
        assert "outside the pack" in atlas("--output-dir", folder).err
    notes = project.write("pack/notes/memory.md", "mine")
    assert "not an atlas page" in atlas("--output-dir", "notes").err
    assert list(notes.parent.iterdir()) == [notes]


def test_a_name_cannot_break_out_of_its_cell(make_pack, atlas):
    pack = make_pack(chains="A", extras={"A": {"name": "CmpKey`|\n# <b>"}})
    atlas()
    assert "| `` CmpKey`\\| # <b> `` |" in read_page(pack, "registry")
