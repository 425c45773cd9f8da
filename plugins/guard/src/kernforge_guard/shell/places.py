"""What a path is to this project and this user. The lists are in data/places.json."""
# ruff: noqa: PTH111

from __future__ import annotations

import os
import re

from kernforge_guard.shell import paths
from kernforge_guard.shell.patterns import is_any
from kernforge_guard.shell.rulebook import built_in
from kernforge_guard.shell.values import MARKS, UNSET, is_known
from kernforge_guard.state import personal_folder

MAX_PATH = 4096
_LENIENT = ("temporary", "caches", "disposable", "public")


class Places:
    def __init__(self, project_root: str, extra: dict[str, list[str]]) -> None:
        self.native_root = os.path.realpath(project_root)
        self.home = self.of_native(os.path.expanduser("~"))
        self.project = self.of_native(project_root)
        self.personal = self.portable(self.of_native(personal_folder()))
        self._lists: dict[str, list[str]] = dict(built_in("places")["paths"])
        temporary = filter(None, map(os.environ.get, ("TMPDIR", "TEMP", "TMP")))
        self._extend("temporary", [self.of_native(folder) for folder in temporary])
        self._lists["guard-state"] = [f"{self.personal}/guard", "~/.kernforge/guard"]
        records = ("config.json", "decision-rationales")
        self._extend("guard-records", [f"{self.personal}/{name}" for name in records])
        for variable, names in built_in("places")["moved-by"].items():
            if folder := os.environ.get(variable):
                self._extend("agent-settings", [f"{self.of_native(folder)}/{n}" for n in names])
        for kind, patterns in extra.items():
            self._extend(kind, patterns)

    def _extend(self, kind: str, patterns: list[str]) -> None:
        self._lists[kind] = self._lists.get(kind, []) + [
            pattern.lower().replace("\\", "/")
            if pattern.startswith("**")
            else self.portable(paths.canonical(pattern, self.project, self.home))
            for pattern in patterns
        ]

    @staticmethod
    def of_native(path: str) -> str:
        return paths.canonical(os.path.realpath(path), "/", "~")

    def environment(self, name: str) -> str:
        """A variable that the command has not set. Windows' own are known on every system."""
        value = os.environ.get(name) or built_in("places")["variables"].get(name.upper(), UNSET)
        if value[1:3] == ":\\":  # As Git Bash has it; backslashes would be lost in a nested shell.
            return value.replace("\\", "/")
        return self.home + value[1:] if value[:1] == "~" else value

    def resolve(self, typed: str, cwd: str, follow: bool = True) -> str:
        """Links are followed; without `follow`, not one that is the last name, as `rm` does."""
        path = paths.canonical(typed[:MAX_PATH], cwd, self.home)
        local = path[1:3] == ":/" if os.name == "nt" else path[:1] == "/" and path[:2] != "//"
        if not local or not path.isprintable() or path.startswith(("/dev/", "/proc/")):
            return path
        folder, _, name = path.rpartition("/")
        try:
            if follow or typed.endswith(("/", "\\", "/.")):
                return self.of_native(path)
            return paths.canonical(f"{self.of_native(folder + '/')}/{name}", "/", "~")
        except (OSError, ValueError):
            return path

    def portable(self, path: str) -> str:
        """The form that the lists use: lower case, with `~` for anyone's home folder."""
        if self.home != "/" and paths.is_under(path, self.home):
            return "~" + path[len(self.home) :].lower()
        return re.sub(r"^(?:(?:[a-z]:)?/users/[^/]+|/home/[^/]+|/root)(?=/|$)", "~", path.lower())

    def is_a(self, kind: str, path: str, holders: bool = False) -> bool:
        portable, patterns = self.portable(path), self._lists.get(kind, ())
        if kind in _LENIENT:
            return any(paths.lies_in(each, portable) for each in patterns)
        return any(paths.covers(each, portable, holders) for each in patterns)

    def is_secret(self, path: str) -> bool:
        return self.is_a("secrets", path) and not self.is_a("public", path)

    def relative(self, path: str) -> str | None:
        return path[len(self.project) :].lstrip("/") if paths.is_under(path, self.project) else None

    def shortened(self, path: str) -> str:
        """For a message: `./src` inside the project, and `d:/` for a bare drive."""
        return (
            f"./{relative}" if (relative := self.relative(path)) else path + "/" * (path[1:] == ":")
        )

    def zone(self, path: str) -> str:
        """One of unknown, registry, session, device, root, home, git, project, inside, temporary,
        cache, system and outside."""
        if path[0] in MARKS:
            return "unknown"
        drive = path.partition(":")[0] if ":" in path.partition("/")[0] else ""
        if len(drive) > 1:
            return "registry" if drive[:2] == "hk" else "system" if drive == "cert" else "session"
        if self.is_a("devices", path.removesuffix("*")) or re.fullmatch(r"//[.?]/\w:", path):
            return "device"
        whole = paths.without_everything(path)
        if whole == "/" or whole == drive + ":":
            return "root"
        if self.portable(whole) in built_in("places")["homes"]:
            return "home"
        if paths.is_under(whole, self.project) and self.portable(self.project) not in ("/", "~"):
            if self.is_a("git", "/" + (self.relative(path) or "")):
                return "git"
            return "project" if whole == self.project else "inside"
        return "home" if paths.is_under(self.project, whole) else self._outer_zone(path, whole)

    def _outer_zone(self, path: str, whole: str) -> str:
        if self.is_a("temporary", whole.rpartition("/")[0]) or self.is_a("disposable", whole):
            return "temporary"
        if self.is_a("temporary", whole):
            return "cache" if path != whole else "system"
        if self.is_a("caches", whole) and is_known(whole):
            return "cache"
        if self.is_a("system", whole):
            return "system"
        return "outside"


def is_named(kind: str, path: str) -> bool:
    return is_any(built_in("places")["names"][kind], paths.base_name(path))
