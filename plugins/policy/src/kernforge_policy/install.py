"""Adds Kernforge to git's pre-push hook, and takes it out again.

An existing shell hook keeps its name and gains a block, because hook managers dispatch on `$0`.
Any other hook (a link, a binary, a Python script) is renamed and called afterwards.
"""

from __future__ import annotations

import os
import re
import shlex
import sys
from pathlib import Path

from attrs import frozen

from kernforge import KernforgeError, git
from kernforge.app import App
from kernforge.files import write_atomic

_SHELL = re.compile(rb"#!\s*\S*(?:/|env\s+)(?:ba|da|z|k)?sh\b[^\r\n]*\n")
_OURS = re.compile(rb"# >>> kernforge\n.*?# <<< kernforge\n", re.DOTALL)
_SHEBANG = b"#!/bin/sh\n"
_RENAMED = "pre-push.before-kernforge"
_CHAIN = f"""\
earlier="$(dirname "$0")/{_RENAMED}"
[ ! -x "$earlier" ] || exec "$earlier" "$@"
""".encode()
# -P keeps a folder named kernforge in the repository from being run in our place.
_BLOCK = """\
# >>> kernforge
kernforge_refs=$(cat)
kernforge_run() {{
    if [ -x {python} ]; then {python} -P -m kernforge "$@"; else kernforge "$@"; fi
}}
printf '%s\\n' "$kernforge_refs" | kernforge_run -C {workspace} hooks pre-push -- "$1" || exit 1
if [ -z "$kernforge_refs" ]; then exec </dev/null; else exec <<KERNFORGE_REFS
$kernforge_refs
KERNFORGE_REFS
fi
# <<< kernforge
"""


@frozen
class Installation:
    path: Path
    installed: bool
    kept_existing: bool
    next: str


def hook_path(app: App) -> Path:
    root = app.workspace.root
    if not git.is_repository(root):
        raise KernforgeError(f"{root} is not in a git repository")
    return (root / git.git(root, "rev-parse", "--git-path", "hooks")).resolve() / "pre-push"


def is_installed(app: App) -> bool:
    if not git.is_repository(app.workspace.root):
        return False
    path = hook_path(app)
    return os.access(path, os.X_OK) and bool(_OURS.search(_content(path)))


def install(app: App) -> Installation:
    path = hook_path(app)
    root = app.workspace.root
    places = git.git(root, "rev-parse", "--git-common-dir", "--show-toplevel").splitlines()
    if not any(path.is_relative_to((root / place).resolve()) for place in places):
        raise KernforgeError(
            f"core.hooksPath names {path.parent}, which other repositories may share:"
            ' add `kernforge hooks pre-push "$1"` to its pre-push hook yourself'
        )
    content = _OURS.sub(b"", _content(path))
    in_place = _SHELL.match(content) and os.access(path, os.X_OK) and not path.is_symlink()
    if os.path.lexists(path) and not in_place and not _OURS.search(_content(path)):
        if os.path.lexists(path.with_name(_RENAMED)):
            raise KernforgeError(f"both {path} and {_RENAMED} exist: merge or remove one")
        path.rename(path.with_name(_RENAMED))
        content = _SHEBANG + _CHAIN
    first, _, rest = (content or _SHEBANG).partition(b"\n")
    block = _BLOCK.format(
        python=shlex.quote(Path(sys.executable).as_posix()),
        workspace=shlex.quote(f"./{git.git(root, 'rev-parse', '--show-prefix')}"),
    )
    _write(path, first + b"\n" + os.fsencode(block) + rest)
    return Installation(path, True, bool(rest), "kernforge hooks check PreGitPush")


def uninstall(app: App) -> Installation:
    path = hook_path(app)
    content, removed = _OURS.subn(b"", _content(path))
    if removed and content in (_SHEBANG, _SHEBANG + _CHAIN):
        path.unlink()
        if os.path.lexists(path.with_name(_RENAMED)):
            path.with_name(_RENAMED).rename(path)
    elif removed:
        _write(path, content)
    return Installation(path, False, os.path.lexists(path), "kernforge hooks install")


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _write(path: Path, content: bytes) -> None:
    write_atomic(path, content)
    path.chmod(0o755)
