"""Packaging, unpacking and relocating packs, and installing the skill."""

import gzip
import hashlib
import io
import json
import random
import re
import shutil
import tarfile

import pytest

from kernforge.errors import KernforgeError
from kernforge_corpus.release.relocate import Move
from kernforge_corpus.release.volumes import parse_size
from kernforge_corpus.skill.install import SOURCE

TOPIC = "process_object_lifecycle"


@pytest.fixture
def release(project):
    return lambda *arguments: project.run("corpus", "release", *arguments)


@pytest.fixture
def package(release, pack):
    return lambda *options: release(
        "package", "nt-1", "--pack", "pack", "--output-dir", "out", *options
    )


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def seal(folder):
    files = [path for path in folder.iterdir() if path.name != "checksums.sha256"]
    lines = [f"{hashlib.sha256(path.read_bytes()).hexdigest()} *{path.name}\r\n" for path in files]
    (folder / "checksums.sha256").write_bytes("".join(lines).encode("utf-16"))


def test_a_pack_survives_the_round_trip(project, pack, package, release):
    project.run("corpus", "atlas", "--pack", "pack")
    project.run("corpus", "canonical", "build", "--pack", "pack", "--topic", TOPIC)
    project.run("corpus", "canonical", "decide", TOPIC, "approved", "--pack", "pack")
    noise = project.write("noise.bin", random.Random(1).randbytes(2_200_000)).read_bytes()
    before = contents(pack.root)
    made = package(
        "--corpus", "pack-corpus", "--extra", "noise.bin", "--volume-size", "1m", "--json"
    )
    assert contents(pack.root) == before
    parts = sorted((project.root / "out/nt-1").glob("*.tar.gz.*"))
    assert [part.stat().st_size for part in parts[:-1]] == [1 << 20] * 2
    assert len(made.json["files"]) == 6
    with tarfile.open(fileobj=io.BytesIO(b"".join(part.read_bytes() for part in parts))) as archive:
        texts = [
            archive.extractfile(m).read() for m in archive if m.name.endswith((".json", ".md"))
        ]
    assert not any(project.root.parent.name.encode() in text for text in texts)

    shutil.rmtree(project.root / "pack-corpus")
    unpacked = release("unpack", "out/nt-1", "--to", "else where", "--json").json
    home = project.root / "else where" / "nt-1"
    assert unpacked["validation"]["status"] == "pass"
    assert (home / "extra-01-noise.bin").read_bytes() == noise
    assert (
        "IopCloseFile"
        in project.run("corpus", "code", "NtClose", "--pack", home / "kernel-pack").out
    )
    queue = project.run(
        "corpus", "canonical", "queue", "--pack", home / "kernel-pack", "--json"
    ).json
    assert [(t["quality_status"], t["review_state"]) for t in queue["topics"]] == [
        ("pass", "approved")
    ]
    assert "exists" in release("unpack", "out/nt-1", "--to", "else where").err
    assert "exists" in package().err


def test_a_dry_run_writes_nothing(project, package):
    assert package("--dry-run", "--json").json["components"][0]["file_count"] == 2
    assert not (project.root / "out").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        ["../up"],
        ["nul"],
        ["x."],
        ["x", "--volume-size", "1k"],
        ["x", "--extra", "absent"],
        ["x", "--github-repo", "a; b"],
        ["x", "--install-root", "relative"],
        ["x", "--output-dir", "pack/out"],
        ["x", "--pack", "pack-corpus"],
    ],
)
def test_bad_input_packages_nothing(project, pack, release, arguments):
    before = contents(project.root)
    assert release("package", "--pack", "pack", "--output-dir", "out", *arguments).status == 2
    assert contents(project.root) == before


def test_sizes():
    sizes = [parse_size(text) for text in ("1900m", "1.5G", "64 MiB", "1048576")]
    assert sizes == [1900 << 20, 3 << 29, 64 << 20, 1 << 20]
    with pytest.raises(KernforgeError, match="not a size"):
        parse_size("big")


@pytest.mark.parametrize("problem", ["does not match", "is missing", "has no checksum"])
def test_a_damaged_download_is_named_and_not_unpacked(project, package, release, problem):
    package()
    part, sums = (project.root / "out/nt-1" / n for n in ("nt-1.tar.gz.001", "checksums.sha256"))
    assert release("verify", part).status == 0
    if problem == "does not match":
        part.write_bytes(part.read_bytes() + b"x")
    elif problem == "is missing":
        part.unlink()
    else:
        sums.write_text("".join(sums.read_text("utf-8").splitlines(True)[:-1]), "utf-8")
    verified = release("verify", "out/nt-1")
    assert verified.status == 1 and f"nt-1.tar.gz.001 {problem}" in verified.out
    assert release("unpack", "out/nt-1", "--to", "home").status == 2
    assert not (project.root / "home").exists()


def entry(name, kind=tarfile.REGTYPE, size=0, **more):
    info = tarfile.TarInfo(name)
    info.type, info.size, info.linkname = kind, size, "../../outside"
    info.pax_headers = more
    return info


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([entry("nt-1/../../outside")], "not a plain path"),
        ([entry("nt-1/..\\..\\outside")], "not a plain path"),
        ([entry("/nt-1/outside")], "not a plain path"),
        ([entry("other/file")], "not a plain path"),
        ([entry("nt-1/C:outside")], "not a plain path"),
        ([entry("nt-1/aux.txt")], "not a plain path"),
        ([entry("nt-1/link", tarfile.SYMTYPE)], "no links"),
        ([entry("nt-1/link", tarfile.LNKTYPE)], "no links"),
        ([entry("nt-1/pipe", tarfile.FIFOTYPE)], "no links"),
        ([entry("nt-1/a"), entry("nt-1/a")], "two entries"),
        ([entry("nt-1/zeros", size=20 << 20)], "far more"),
        ([entry("nt-1/a", comment="x" * (5 << 20))], "too large"),
        ([entry("nt-1/a")], "no kernel-pack"),
    ],
)
def test_an_unsafe_archive_leaves_nothing_behind(project, release, entries, message):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz", compresslevel=1) as archive:
        for each in entries:
            archive.addfile(each, io.BytesIO(bytes(each.size)))
    project.write("r/nt-1.tar.gz.001", content.getvalue())
    project.write("r/README-install.md", "")
    seal(project.write("r/artifact-manifest.json", '{"artifact_id": "nt-1"}').parent)
    before = contents(project.root.parent)
    outcome = release("unpack", "r", "--to", "home")
    assert outcome.status == 2 and message in outcome.err
    assert contents(project.root.parent) == before


@pytest.mark.parametrize("cut", [lambda data: data[:-4], lambda data: gzip.compress(b"text")])
def test_a_broken_archive_with_good_checksums_is_an_error(project, package, release, cut):
    package()
    part = project.root / "out/nt-1/nt-1.tar.gz.001"
    part.write_bytes(cut(part.read_bytes()))
    seal(part.parent)
    assert "damaged or incomplete" in release("unpack", "out/nt-1", "--to", "home").err


def test_relocating_mends_files_made_on_windows(project, pack, release):
    old = "F:\\corpora\\old pack"
    evidence = {
        "schema": "kernel_corpus_evidence_pack_v1",
        "pack_root": old,
        "created_at": pack.text("generated_at"),
        "output_path": f"{old}\\evidence-packs\\t.json",
    }
    project.write("pack/evidence-packs/t.json", json.dumps(evidence))
    moved = pack.root.rename(project.root / "moved")
    assert project.run("corpus", "validate", "--include-derived", "--pack", moved).status == 1
    before = contents(moved)
    assert release("relocate", "--pack", moved, "--dry-run", "--json").json["changed_files"]
    assert contents(moved) == before
    result = release("relocate", "--pack", moved, "--json").json
    assert result["validation"]["status"] == "pass"
    assert set(result["previous_roots"]) == {old, str(pack.root)}
    saved = moved / "evidence-packs" / "t.json"
    assert json.loads(saved.read_text("utf-8"))["output_path"] == str(saved)
    assert release("relocate", "--pack", moved, "--json").json["changed_files"] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("`/a/pack/x/y.md`", "`D:\\new\\x\\y.md`"),
        ("/a/pack.", "D:\\new."),
        ("/a/pack2 /a/pack-corpus /b/a/pack", "/a/pack2 /a/pack-corpus /b/a/pack"),
        ("f:/OLD\\x", "/old/sub/x"),
        ("/old/x /old/sub/x", "/old/sub/x /old/sub/x"),
    ],
)
def test_a_move_takes_whole_folders_only(text, expected):
    move = Move(
        {"/a/pack": "D:\\new", "F:\\old": "/old/sub", "/old": "/old/sub", "/": "/x", "": "/y"}
    )
    assert move.text(text) == expected


def test_the_skill_is_installed_only_on_request(project):
    def skill(*arguments):
        return project.run("corpus", "skill", *arguments, "codex", "--project")

    target = project.root / ".agents/skills/kernel-corpus-analysis/SKILL.md"
    assert "Would install" in skill("install").out and not target.exists()
    assert "Installed" in skill("install", "--apply").out
    assert "Nothing to do" in skill("install", "--apply").out
    target.write_text("mine", "utf-8")
    assert skill("install", "--apply").status == 2 and target.read_text("utf-8") == "mine"
    skill("install", "--apply", "--replace")
    assert target.read_text("utf-8") == SOURCE.read_text("utf-8")
    notes = project.write(target.with_name("notes.md"), "mine")
    assert "Would remove" in skill("uninstall").out and target.exists()
    skill("uninstall", "--apply")
    assert notes.exists() and not target.exists()


def test_the_skill_names_real_tools_and_commands(project):
    text = SOURCE.read_text("utf-8")
    assert set(re.findall(r"`([a-z]+_[a-z_]+)`", text)) <= project.app().tools().keys()
    commands = re.findall(r"`kernforge (corpus(?: [a-z]+(?= |`))+)([^`]*)`", text)
    assert len(commands) >= 4
    for words, rest in commands:
        usage = project.run(*words.split(), "--help").out
        assert all(option in usage for option in re.findall(r"--[\w-]+", rest)), words


def test_the_scraps_of_a_killed_build_are_not_released(project, package):
    project.write("pack/.building-0.sqlite", "half a database")
    assert package("--dry-run", "--json").json["components"][0]["file_count"] == 2
