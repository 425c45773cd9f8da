"""`release package`: a pack as a split archive with a manifest, instructions and checksums."""

from __future__ import annotations

import io
import json
import re
import shutil
import tarfile
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from attrs import frozen

from kernforge.app import App
from kernforge.errors import KernforgeError
from kernforge.output import listed
from kernforge.serial import to_data
from kernforge_corpus import validate
from kernforge_corpus.pack import DATABASE, Pack
from kernforge_corpus.records import Result, now
from kernforge_corpus.release import relocate, volumes
from kernforge_corpus.release.extract import is_portable
from kernforge_corpus.suggestions import quoted

SCHEMA = "kernel_corpus_release_package_v1"
MANIFEST = "artifact-manifest.json"
README = "README-install.md"
PACK = "kernel-pack"
CORPUS = "raw-corpus"

_COMPRESSION = 6
_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,119}")


@frozen(kw_only=True)
class PackageRequest:
    artifact_id: str
    output_dir: Path
    corpus: Path | None
    run_logs: Path | None
    extras: tuple[Path, ...]
    volume_size: str
    install_root: str
    github_repo: str
    pseudoforge_commit: str
    dry_run: bool


@frozen
class Component:
    name: str
    source_path: str
    kind: str
    file_count: int
    total_bytes: int


@frozen(kw_only=True)
class Packaged(Result):
    schema_version: str = SCHEMA
    artifact_id: str
    output_dir: str
    dry_run: bool
    components: tuple[Component, ...]
    files: tuple[str, ...]
    publish_command: str


def checked_id(artifact_id: object) -> str:
    if not (
        isinstance(artifact_id, str) and _ID.fullmatch(artifact_id) and is_portable(artifact_id)
    ):
        raise KernforgeError(
            f"{artifact_id!r:.140} is not an artifact id: use letters and digits, with . _ - inside"
        )
    return artifact_id


def package(app: App, pack: Pack, request: PackageRequest) -> Packaged:
    """The folder appears whole or not at all, and the pack is only read."""
    folder = request.output_dir / checked_id(request.artifact_id)
    _check(pack, request, folder)
    warnings: list[str] = []
    entries: dict[str, Path] = {}
    components = [
        _collect(name, source, request.output_dir, entries, warnings)
        for name, source in _sources(pack, request)
    ]
    manifest = _manifest(pack, request, components)
    names: list[str] = []
    if not request.dry_run:
        request.output_dir.mkdir(parents=True, exist_ok=True)
        with (
            tempfile.TemporaryDirectory(prefix=".packaging-", dir=request.output_dir) as scratch,
            app.progress("Packaging", len(entries)) as advance,
        ):
            names = _write(pack, request, manifest, entries, Path(scratch), advance)
            Path(scratch, "release").rename(folder)
    assets = [quoted(folder / name) for name in names]
    publish = ["gh release create", request.artifact_id, *assets, "--repo", request.github_repo]
    return Packaged(
        pack_root=str(pack.root),
        artifact_id=request.artifact_id,
        output_dir=str(folder),
        dry_run=request.dry_run,
        components=tuple(components),
        files=tuple(names),
        publish_command=" ".join(publish) if names else "",
        warnings=tuple(warnings),
    )


def _check(pack: Pack, request: PackageRequest, folder: Path) -> None:
    volumes.parse_size(request.volume_size)
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", request.github_repo, re.ASCII):
        raise KernforgeError(f"{request.github_repo!r} is not a repository: write OWNER/NAME")
    if request.install_root and not re.match(r"(?:[A-Za-z]:)?[\\/]", request.install_root):
        raise KernforgeError(f"the install root {request.install_root} must be an absolute path")
    if folder.is_relative_to(pack.root):
        raise KernforgeError(f"{folder} is inside the pack: choose another --output-dir")
    if folder.exists():
        raise KernforgeError(f"{folder} exists: remove it, or choose another id")
    report = validate.check(pack.root, artifacts=str(request.corpus or ""))
    for issue in report.issues:
        if issue.severity == "error":
            raise KernforgeError(f"the pack is not fit to release: {issue.message}")


def _sources(pack: Pack, request: PackageRequest) -> Iterator[tuple[str, Path]]:
    yield PACK, pack.root
    if request.corpus:
        yield CORPUS, request.corpus
    if request.run_logs:
        yield "run-logs", request.run_logs
    for number, path in enumerate(request.extras, 1):
        yield f"extra-{number:02}-{re.sub('[^A-Za-z0-9._-]', '_', path.name)}", path


def _collect(
    name: str, source: Path, skip: Path, entries: dict[str, Path], warnings: list[str]
) -> Component:
    """Adds the component's files to `entries`, by their names in the archive."""
    if source.is_dir():
        found = list(relocate.files_in(source, skip))
        if name == PACK:  # its hidden files are locks, and scraps of killed commands
            found = [path for path in found if not path.name.startswith(".")]
        files = {f"{name}/{path.relative_to(source).as_posix()}": path for path in found}
    elif source.is_file():
        files = {name: source}
    else:
        raise KernforgeError(f"{source} does not exist")
    unfit = [n for n, p in files.items() if p.is_symlink() or not (p.is_file() and is_portable(n))]
    if unfit:
        warnings.append(f"left out, as links or as names that Windows refuses: {listed(unfit)}")
    for each in unfit:
        del files[each]
    entries |= files
    size = sum(path.stat().st_size for path in files.values())
    return Component(
        name, source.name, "directory" if source.is_dir() else "file", len(files), size
    )


def _installed(request: PackageRequest, component: str) -> str:
    return relocate.joined(request.install_root or ".", request.artifact_id, component)


def _manifest(pack: Pack, request: PackageRequest, parts: Sequence[Component]) -> dict[str, Any]:
    texts = "pack_schema", "target_path", "source_index_sha256", "pseudoforge_version"
    return {
        "schema": SCHEMA,
        "artifact_id": request.artifact_id,
        "created_at": now().replace("+00:00", "Z"),
        "distribution": "github_release",
        "github_repo": request.github_repo,
        "relocation": {"enabled": bool(request.install_root), "install_root": request.install_root},
        "install": {"pack_root_after_extract": _installed(request, PACK)},
        "archive": {
            "format": "tar.gz.split",
            "base_name": f"{request.artifact_id}.tar.gz",
            "volume_size": request.volume_size,
            "volume_size_bytes": volumes.parse_size(request.volume_size),
            "compression": "gzip",
            "compression_level": _COMPRESSION,
        },
        "components": to_data(list(parts)),
        "source": {
            **{key: pack.text(key) for key in texts},
            **{key: pack.number(key) for key in ("function_count", "skipped_count")},
            "pack_generated_at": pack.text("generated_at"),
            "pseudoforge_commit": request.pseudoforge_commit,
        },
    }


def _write(
    pack: Pack,
    request: PackageRequest,
    manifest: Mapping[str, Any],
    entries: Mapping[str, Path],
    scratch: Path,
    advance: Callable[[int], None],
) -> list[str]:
    folder, top = scratch / "release", request.artifact_id
    folder.mkdir()
    template = Path(__file__).with_name(README).read_text("utf-8")
    readme = template.format(id=top, repo=request.github_repo, pack=_installed(request, PACK))
    (folder / README).write_bytes(readme.encode())
    (folder / MANIFEST).write_bytes((json.dumps(manifest, indent=2) + "\n").encode())
    files = {MANIFEST: folder / MANIFEST, README: folder / README, **entries}
    move = None
    if request.install_root:
        corpus = _installed(request, CORPUS) if request.corpus else ""
        move = relocate.move_to(pack, _installed(request, PACK), corpus)
        files[f"{PACK}/{DATABASE}"] = shutil.copyfile(pack.file(DATABASE), scratch / DATABASE)
        relocate.update_rows(scratch / DATABASE, move.rows(pack))
    size = volumes.parse_size(request.volume_size)
    with (
        volumes.VolumeWriter(folder / f"{top}.tar.gz", size) as parts,
        tarfile.open(fileobj=parts, mode="w:gz", compresslevel=_COMPRESSION) as archive,
    ):
        for name, path in files.items():
            moved = move.file(path) if move and name.startswith(f"{PACK}/") else None
            _add(archive, f"{top}/{name}", path, moved)
            advance(name in entries)
    names = [MANIFEST, README, *(path.name for path in parts.paths)]
    volumes.write_checksums(folder, names)
    return [*names, volumes.CHECKSUMS]


def _add(archive: tarfile.TarFile, name: str, path: Path, content: bytes | None) -> None:
    """Without the owner and mode, which mean nothing on another machine."""
    entry, stat = tarfile.TarInfo(name), path.stat()
    entry.size, entry.mtime = len(content) if content else stat.st_size, int(stat.st_mtime)
    with io.BytesIO(content) if content else path.open("rb") as file:
        archive.addfile(entry, file)
