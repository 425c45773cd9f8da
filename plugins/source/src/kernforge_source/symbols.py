"""What the front end knows about a file and its functions. Light to import and to cache."""

from __future__ import annotations

import pickle
from collections.abc import Mapping
from typing import NamedTuple

from kernforge_source import ir
from kernforge_source.build import Build
from kernforge_source.problems import Problem

TRANSFER_METHODS = ("METHOD_BUFFERED", "METHOD_IN_DIRECT", "METHOD_OUT_DIRECT", "METHOD_NEITHER")
_ACCESS = ("FILE_ANY_ACCESS", "FILE_READ_ACCESS", "FILE_WRITE_ACCESS")


class Ioctl(NamedTuple):
    name: str
    code: int
    file: str
    line: int

    @property
    def method(self) -> str:
        return TRANSFER_METHODS[self.code & 3]

    @property
    def access(self) -> str:
        return (*_ACCESS, " | ".join(_ACCESS[1:]))[self.code >> 14 & 3]


class Registration(NamedTuple):
    """A function's address was put somewhere: `RECORD.member[index]`, or `Routine#argument`."""

    function: str
    slot: str
    line: int


class Symbol(NamedTuple):
    """A function definition. `code` is empty if it could not be lowered; a `Problem` says why.

    `calls` maps each name that it calls to a line; `undeclared` are those that no project header
    declares. `marks` are what its declarations say of its role, such as `DRIVER_DISPATCH`.
    """

    name: str
    file: str
    line: int
    end_line: int
    static: bool
    parameters: tuple[str, ...] = ()
    calls: Mapping[str, int] = {}
    undeclared: frozenset[str] = frozenset()
    marks: tuple[str, ...] = ()
    size: int = 0
    digest: bytes = b""
    code: bytes = b""

    def load(self) -> ir.Function:
        function: ir.Function = pickle.loads(self.code)
        return function


class Job(NamedTuple):
    """Preprocess `main`, and give a `Unit` for each of `files`: itself, or headers of its."""

    main: str
    build: Build
    files: tuple[str, ...]


class Unit(NamedTuple):
    """One file's definitions. `read` has the line count of each file in the translation unit."""

    file: str
    project: str
    kernel_mode: bool
    read: Mapping[str, int]
    files_with_code: tuple[str, ...]
    symbols: tuple[Symbol, ...]
    registrations: tuple[Registration, ...]
    ioctls: tuple[Ioctl, ...]
    problems: tuple[Problem, ...]
