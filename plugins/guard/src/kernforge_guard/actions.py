"""A tool call of any host, or of our own agent, reduced to what it would do."""
# ruff: noqa: PTH111, PTH118

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

SHELLS: dict[str, str | None] = {
    "Bash": "bash",
    "Monitor": "bash",
    "PowerShell": "powershell",
    "run_shell_command": None,
    "run_shell": None,
}
EDITORS = (
    *("Write", "Edit", "MultiEdit", "NotebookEdit"),
    *("write_file", "replace", "replace_in_file"),
)
PATCHER = "apply_patch"
READERS = ("Read", "read_file", "Glob", "glob", "list_directory", "list_files")
SEARCHERS = ("Grep", "grep", "grep_search", "search_file_content", "read_many_files")

_SHELL_NAMES = {
    **dict.fromkeys(("bash", "sh", "zsh"), "bash"),
    **dict.fromkeys(("powershell", "pwsh"), "powershell"),
    "cmd": "cmd",
}
_PATH_KEYS = ("file_path", "notebook_path", "absolute_path", "path", "dir_path")
_NEW_KEYS = ("content", "new_string", "new_source", "replace")
_OLD_KEYS = ("old_string", "search")
_PATCH_HEADS = ("*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:")


class Unreadable(Exception):
    """Input that is not what the host's protocol promises."""


class Write:
    """`new` goes into the file, in the place of `old`, or of everything if `old` is None."""

    __slots__ = ("new", "old", "path")

    def __init__(self, path: str, new: str, old: str | None) -> None:
        self.path = path
        self.new = new
        self.old = old


class Action:
    """A `command` to run, `writes`, or `reads`. A search reads everything below its `reads`."""

    __slots__ = ("command", "cwd", "only", "reads", "root", "searches", "shell", "writes")

    def __init__(self, cwd: str, root: str) -> None:
        self.cwd = cwd
        self.root = root
        self.command = ""
        self.shell: str | None = None
        self.writes: list[Write] = []
        self.reads: list[str] = []
        self.searches = False
        self.only = ""

    def locate(self, path: str) -> str:
        """The real place of a path as an agent wrote it."""
        path = os.path.expanduser(path.replace("\\", "/"))
        if os.name == "nt":
            path = path.removeprefix("//?/").removeprefix("//./")
            if path[:1] == "/" == path[2:3] and path[1].isalpha():  # Git Bash's /c/Users
                path = f"{path[1]}:{path[2:]}"
            if path.startswith("//"):  # resolving it would sign in to that host
                return os.path.normpath(path)
        return os.path.realpath(os.path.join(self.cwd, path))


def action_of(tool: str, arguments: Mapping[str, Any], cwd: str, root: str) -> Action:
    """A tool that the guard does not know gives an action that does nothing."""
    action = Action(cwd, root)
    if tool in SHELLS:
        _add_command(action, tool, arguments)
    elif tool == PATCHER:
        action.writes = _patched(_text(arguments, ("patch", "command", "input")))
    elif tool in EDITORS:
        path, edits = _text(arguments, _PATH_KEYS), arguments.get("edits") or [arguments]
        if not isinstance(edits, list) or not all(hasattr(edit, "get") for edit in edits):
            raise Unreadable("the tool's edits are not a list of objects")
        for edit in edits:
            old = _text(edit, _OLD_KEYS, "") if "content" not in edit else None
            action.writes.append(Write(path, _text(edit, _NEW_KEYS, ""), old))
    elif tool in READERS or tool in SEARCHERS:
        action.searches = tool in SEARCHERS
        listed = arguments.get("include") if tool == "read_many_files" else None
        action.reads = listed if isinstance(listed, list) else [_text(arguments, _PATH_KEYS, ".")]
        action.only = _text(arguments, ("glob", "include_pattern"), "")
    return action


def shell_named(name: str) -> str | None:
    return _SHELL_NAMES.get(name.strip().lower().removesuffix(".exe"))


def _add_command(action: Action, tool: str, arguments: Mapping[str, Any]) -> None:
    words = arguments.get("command")
    if isinstance(words, list) and all(isinstance(word, str) for word in words):
        import shlex

        action.command, action.shell = shlex.join(words), "bash"
    else:
        # Claude's Monitor can also watch a socket, and then has no command.
        action.command = _text(arguments, ("command",), "" if tool == "Monitor" else None)
        action.shell = shell_named(_text(arguments, ("shell",), "")) or SHELLS[tool]
    if folder := _text(arguments, ("dir_path", "cwd", "workdir"), ""):
        action.cwd = os.path.normpath(os.path.join(action.cwd, folder))
    if action.command.lstrip().startswith(PATCHER) or f"&& {PATCHER}" in action.command:
        action.writes = _patched(action.command)


def _text(arguments: Mapping[str, Any], keys: tuple[str, ...], default: str | None = None) -> str:
    value = next((arguments[key] for key in keys if arguments.get(key) is not None), default)
    if not isinstance(value, str):
        raise Unreadable(f"the tool's {keys[0]} is missing, or is not text")
    return value


def _patched(patch: str) -> list[Write]:
    """Codex's patch format, or a unified diff."""
    files: list[tuple[str, list[str], list[str] | None]] = []
    lines = patch.replace("\r\n", "\n").split("\n")
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if line.lstrip().startswith(_PATCH_HEADS):
            head, _, path = line.strip().partition(":")
            files.append((path.strip(), [], None if "Add" in head else []))
        elif line.startswith("--- ") and following.startswith("+++ "):
            for name in (line[4:], following[4:]):
                name = name.partition("\t")[0].strip().strip('"')
                if name != "/dev/null":
                    files.append((name[2:] if name[:2] in ("a/", "b/") else name, [], []))
        elif files and line.startswith("+"):
            files[-1][1].append(line[1:])
        elif files and line.startswith("-") and (removed := files[-1][2]) is not None:
            removed.append(line[1:])
    return [
        Write(path, "\n".join(new), None if old is None else "\n".join(old))
        for path, new, old in files
    ]
