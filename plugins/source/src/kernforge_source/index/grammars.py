"""Which language a file is in, and where its grammar comes from."""

from __future__ import annotations

import ctypes
import functools
import importlib
import importlib.util
from pathlib import Path

from tree_sitter import Language, Parser

from kernforge_source import tree

LANGUAGES = {
    **dict.fromkeys(tree.C_SUFFIXES, "c"),
    **dict.fromkeys((*tree.CPP_SUFFIXES, ".h", ".hh", ".hpp", ".hxx", ".inl"), "cpp"),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
    ".cs": "c_sharp",
    ".go": "go",
    ".py": "python",
    ".rs": "rust",
    ".java": "java",
}
_OFFICIAL = ("c_sharp", "go")
_CAPSULE_NAME = b"tree_sitter.Language"


def language_of(path: str) -> str:
    return LANGUAGES.get(path[path.rfind(".") :].lower(), "")


@functools.cache
def parser(language: str) -> Parser:
    """Raises ImportError when no grammar is installed."""
    grammar = None if language in _OFFICIAL else _bundled(language)
    return Parser(Language(grammar or _official(language)))


def _official(language: str) -> object:
    if language in ("typescript", "tsx"):
        return getattr(importlib.import_module("tree_sitter_typescript"), f"language_{language}")()
    return importlib.import_module(f"tree_sitter_{language}").language()


def _bundled(language: str) -> object | None:
    # The wrapper of tree-sitter-languages needs an old tree-sitter. Its grammars do not.
    spec = importlib.util.find_spec("tree_sitter_languages")
    library = (
        next(Path(spec.origin).parent.glob("languages.*"), None) if spec and spec.origin else None
    )
    if library is None:
        return None
    function = getattr(ctypes.CDLL(str(library)), f"tree_sitter_{language}")
    function.restype = ctypes.c_void_p
    signature = ctypes.PYFUNCTYPE(
        ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
    )
    capsule: object = signature(("PyCapsule_New", ctypes.pythonapi))(
        function(), _CAPSULE_NAME, None
    )
    return capsule
