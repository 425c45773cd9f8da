"""Layered settings: personal `config.json`, the workspace's, the environment, then flags."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar, get_origin

import attrs

from kernforge import log
from kernforge.errors import KernforgeError
from kernforge.files import write_atomic
from kernforge.locks import locked
from kernforge.serial import from_data, read_json, to_data
from kernforge.workspace import Workspace

T = TypeVar("T")
Scope = Literal["any", "trusted", "personal"]

_LOCK_SECONDS = 30


def setting(default: T, help: str, scope: Scope = "trusted") -> T:
    """A field of a section. `scope` says which workspaces may set it: any, trusted ones or none.

    Use "any" only for what cannot run a command, load code, name an endpoint or loosen a rule.
    """
    return attrs.field(default=default, metadata={"help": help, "scope": scope})


@attrs.frozen
class Section:
    """An attrs class read from the object `name` in `config.json`; "" means the top level."""

    name: str
    kind: type

    def fields(self) -> Iterator[tuple[str, attrs.Attribute[Any]]]:
        for field in attrs.fields(attrs.resolve_types(self.kind)):
            yield f"{self.name}.{field.name}".lstrip("."), field


@attrs.frozen
class CoreSettings:
    storage: str = setting("", "The storage plugin to use; by default the first installed.")
    jobs: int = setting(0, "Worker processes for parallel work; 0 means one for each core.", "any")
    log_level: Literal["debug", "info", "warning", "error"] = setting(
        "warning", "The least severe log messages to print.", "any"
    )


CORE = Section("", CoreSettings)


@attrs.frozen
class Value:
    key: str
    value: Any
    source: str
    help: str


class Settings:
    def __init__(
        self, workspace: Workspace, home: Path, sections: Sequence[Section], flags: Sequence[str]
    ) -> None:
        self.personal_file = home / "config.json"
        self.workspace_file = workspace.state / "config.json"
        self._root = workspace.root
        self._sections = {section.kind: section for section in (CORE, *sections)}
        self._fields = {
            key: field for each in self._sections.values() for key, field in each.fields()
        }
        self._personal = _read(self.personal_file)
        self._workspace = _read(self.workspace_file)
        self._flags = dict(self._flag(flag) for flag in flags)
        self._ignored: set[str] = set()

    def get(self, kind: type[T]) -> T:
        """The section that a plugin registered with the class `kind`."""
        keys = self._sections[kind].fields()
        return kind(**{field.name: self.value(key).value for key, field in keys})

    def values(self) -> list[Value]:
        return [self.value(key) for key in sorted(self._fields)]

    def value(self, key: str, *, saved: bool = False) -> Value:
        """With `saved`, what the files say, whatever the flags and the environment do."""
        field = self._field(key)
        help = field.metadata.get("help", "")
        for source, data in self._layers(key, field):
            if data is not None and not (saved and source.startswith(("--set", "KERNFORGE_"))):
                return Value(key, _checked(data, field, f"{key} in {source}"), source, help)
        factory = getattr(field.default, "factory", None)
        return Value(key, factory() if factory else field.default, "default", help)

    def unknown_keys(self) -> list[str]:
        """Likely typos: keys in a known section that the section does not have."""
        names = {section.name for section in self._sections.values()}
        return [
            f"{name}.{key} in {path}"
            for path, data in self._files()
            for name, section in data.items()
            if name in names and isinstance(section, dict)
            for key in section
            if f"{name}.{key}" not in self._fields
        ]

    def write(self, key: str, text: str | None, *, personal: bool) -> Path:
        """Set a key from its command-line spelling, or remove it. Other keys stay as they are."""
        field = self._field(key)
        if not personal and field.metadata.get("scope") == "personal":
            raise KernforgeError(f"{key} is a personal setting: a workspace cannot hold it")
        value = None if text is None else to_data(_checked(_parse(text, field), field, key))
        section, _, name = key.rpartition(".")
        with self._changing(personal=personal) as (path, data):
            _lookup(data, key, path)
            target = data.setdefault(section, {}) if section else data
            if text is None:
                target.pop(name, None)
            else:
                target[name] = value
        self._flags.pop(key, None)  # in a REPL, the later choice wins
        return path

    @property
    def trusted(self) -> bool:
        entry = self._projects().get(self._project_key())
        return isinstance(entry, dict) and entry.get("trust_level") == "trusted"

    def set_trusted(self, trusted: bool) -> None:
        with self._changing(personal=True) as (_, data):
            projects = data["projects"] = self._projects()
            projects[self._project_key()] = {"trust_level": "trusted" if trusted else "untrusted"}

    @contextlib.contextmanager
    def _changing(self, *, personal: bool) -> Iterator[tuple[Path, dict[str, Any]]]:
        """A file's content as it is now: another process may have changed it since it was read."""
        path, data = self._files()[0 if personal else 1]
        self.personal_file.parent.mkdir(0o700, parents=True, exist_ok=True)
        with locked(self.personal_file.with_suffix(".lock"), _LOCK_SECONDS, private=True):
            current = _read(path)
            data.clear()
            data.update(current)
            yield path, data
            text = json.dumps(data, indent=2, ensure_ascii=False) + "\n"
            write_atomic(path, text, private=personal)

    def _projects(self) -> dict[str, Any]:
        projects = self._personal.get("projects", {})
        if not isinstance(projects, dict):
            raise KernforgeError(f'{self.personal_file}: "projects" must be an object')
        return projects

    def _project_key(self) -> str:
        return next((key for key in self._projects() if Path(key) == self._root), str(self._root))

    def _files(self) -> list[tuple[Path, dict[str, Any]]]:
        return [(self.personal_file, self._personal), (self.workspace_file, self._workspace)]

    def _field(self, key: str) -> attrs.Attribute[Any]:
        if key not in self._fields:
            raise KernforgeError(f"there is no setting {key!r}: `kernforge config` lists them")
        return self._fields[key]

    def _flag(self, flag: str) -> tuple[str, object]:
        key, equals, text = flag.partition("=")
        if not equals:
            raise KernforgeError(f"--set takes KEY=VALUE, not {flag!r}")
        return key, _parse(text, self._field(key))

    def _layers(self, key: str, field: attrs.Attribute[Any]) -> Iterator[tuple[str, object]]:
        yield "--set", self._flags.get(key)
        variable = "KERNFORGE_" + key.upper().replace(".", "_").replace("-", "_")
        if os.environ.get(variable):
            yield variable, _parse(os.environ[variable], field)
        shared = _lookup(self._workspace, key, self.workspace_file)
        scope = field.metadata.get("scope", "trusted")
        if scope == "any" or (scope == "trusted" and self.trusted):
            yield str(self.workspace_file), shared
        elif shared is not None and key not in self._ignored:
            self._ignored.add(key)
            why = "it is personal" if scope == "personal" else "run `kernforge trust` to allow it"
            log.warning(f"ignored {key} in {self.workspace_file}: {why}")
        yield str(self.personal_file), _lookup(self._personal, key, self.personal_file)


def _lookup(data: Mapping[str, Any], key: str, path: Path) -> object:
    name, _, field = key.rpartition(".")
    section = data.get(name, {}) if name else data
    if not isinstance(section, dict):
        raise KernforgeError(f'{path}: "{name}" must be an object')
    return section.get(field)


def _checked(data: object, field: attrs.Attribute[Any], source: str) -> Any:
    assert field.type is not None
    if field.type in (str, int, bool) and type(data) is field.type:
        return data  # most runs then never import cattrs
    return from_data(data, field.type, source)


def _parse(text: str, field: attrs.Attribute[Any]) -> object:
    """Typed text is JSON, except that strings need no quotes and lists may be `a,b`."""
    if field.type is str:
        return text
    if get_origin(field.type) in (tuple, list) and not text.lstrip().startswith("["):
        return [item.strip() for item in text.split(",") if item.strip()]
    try:
        return json.loads(text.lower() if field.type is bool else text)
    except (ValueError, RecursionError):
        return text


def _read(path: Path) -> dict[str, Any]:
    data = read_json(path) if path.exists() and path.stat().st_size else {}
    if not isinstance(data, dict):
        raise KernforgeError(f"{path}: the top level must be an object")
    return data
