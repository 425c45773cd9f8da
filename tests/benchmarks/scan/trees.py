"""Read the truth files, and export the source trees that they name from git clones."""

import io
import json
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

Json = dict[str, Any]

TRUTH = Path(__file__).resolve().parent / "truth"
COUNTED = {".c", ".cpp", ".h"}
EXPORTED = COUNTED | {".cc", ".hpp", ".inl", ".vcxproj", ".props"}


def truth(name: str) -> Any:
    return json.loads((TRUTH / f"{name}.json").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Snapshot:
    """Some folders of a repository at one commit. No folders means the whole repository."""

    repo: str
    commit: str
    folders: tuple[str, ...]

    @classmethod
    def of(cls, entry: Json) -> "Snapshot":
        return cls(entry["repo"], entry["commit"], tuple(entry["folders"]))

    def parent(self) -> "Snapshot":
        return Snapshot(self.repo, f"{self.commit}^", self.folders)

    def read(self, repos: Path) -> dict[str, bytes]:
        """Map each source path to its content.

        Unlike `git archive`, this works on a clone that lacks unrelated large blobs.
        """
        blobs = dict(self._blobs(repos))
        if not blobs:
            sys.exit(f"{self.repo} has no source in {list(self.folders)} at {self.commit}")
        wanted = "".join(f"{blob}\n" for blob in blobs.values()).encode()
        stream = io.BytesIO(self._git(repos, "cat-file", "--batch", stdin=wanted))
        files = {}
        for path in blobs:
            size = stream.readline().split()[-1]
            if size == b"missing":
                print(f"warning: the clone of {self.repo} lacks {path}", file=sys.stderr)
                continue
            files[path] = stream.read(int(size))
            stream.readline()
        return files

    def _blobs(self, repos: Path) -> Iterator[tuple[str, str]]:
        listing = self._git(repos, "ls-tree", "-r", "-z", self.commit, "--", *self.folders)
        for row in listing.decode().split("\0")[:-1]:
            about, path = row.split("\t", 1)
            mode, _, blob = about.split()
            if mode.startswith("100") and suffix(path) in EXPORTED:
                yield path, blob

    def _git(self, repos: Path, *arguments: str, stdin: bytes = b"") -> bytes:
        clone = repos / self.repo.replace("/", "+")
        if not clone.is_dir():
            sys.exit(f"clone {self.repo} to {clone} first")
        if (clone / "repo").is_dir():
            clone /= "repo"
        command = ["git", "-C", str(clone), *arguments]
        done = subprocess.run(command, input=stdin, capture_output=True, check=False)
        if done.returncode:
            sys.exit(f"git failed in {clone}: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout


def suffix(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


def count_lines(files: dict[str, bytes]) -> int:
    return sum(content.count(b"\n") for path, content in files.items() if suffix(path) in COUNTED)


def write_tree(files: dict[str, bytes], root: Path) -> Path:
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content)
    return root
