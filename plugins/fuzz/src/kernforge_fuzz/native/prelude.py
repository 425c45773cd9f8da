"""What comes before every unit: the source plugin's kernel headers and the shim's routines."""

from __future__ import annotations

import functools
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import kernforge_source
from kernforge_source.parse.dialect import strip_annotations
from kernforge_source.preprocess.macros import Macro
from kernforge_source.preprocess.preprocessor import Files, Preprocessor, Section

SHIM = Path(__file__).parent.parent / "shim"

_KERNEL_HEADERS = Path(kernforge_source.__file__).parent / "kernel"
_ROUTINE = re.compile(r"^API ([^{;]+?)\s*\{", re.M)
_PUBLIC_MACRO = re.compile(r"^#define (?:KF_|WDF_|\w*[a-z])(?:.*\\\n)*.*", re.M)
# The headers give some routines a return type and no parameters.
_RETURN_TYPES = re.compile(r"^(\w+) ((?:\w+\(\)(?:,\s*|;))+)", re.M)
_WIDTHS = re.compile(
    r"""(?P<string>"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])++')"""
    r"|(?<![\w$.])(?:(?P<long>long(?P<more>(?:\s+(?:unsigned|signed|int|long|double))*))"
    r"|(?P<number>0[xX][0-9a-fA-F]+|\d+)(?P<suffix>[uU]?[lL]|[lL][uU])"
    r"|(?P<wide>_?wcs[a-z_]+|_?[a-z]*wprintf(?:_s)?))(?![\w$])"
)
_C = "typedef unsigned short wchar_t;\ntypedef long kf_any;\n#define KF_ANY(value) (value)\n"
_CPP = """\
struct kf_any {
    long value;
    template <class T> operator T() const {
        if constexpr (__is_class(T) || __is_union(T)) return T{}; else return (T)value;
    }
};
#define KF_ANY(value) kf_any{(long)(value)}
void *operator new(unsigned long) __asm__("kf_new");
void *operator new[](unsigned long) __asm__("kf_new_array");
void operator delete(void *) noexcept __asm__("kf_delete");
void operator delete[](void *) noexcept __asm__("kf_delete_array");
"""


class Prelude(NamedTuple):
    macros: dict[str, Macro]
    text: str
    return_types: dict[str, str]


def harmless_routines() -> list[str]:
    """Those that return 0 and need do nothing else."""
    return (SHIM / "harmless.txt").read_text("ascii").split()


def open_declaration(name: str, result: str, cpp: bool) -> str:
    """Declares a routine that takes any arguments."""
    return f'extern "C" {result} {name}(...);' if cpp else f"{result} {name}();"


@functools.cache
def prelude(cpp: bool) -> Prelude:
    files = Files()
    macros = {"__cplusplus": Macro("__cplusplus 202002L")} if cpp else {}
    preprocessor = Preprocessor(files, macros, lambda *_: None)
    for header in sorted(_KERNEL_HEADERS.glob("*.h")):
        preprocessor.run(str(header))
    for name, macro in list(macros.items()):
        if re.match("(?:NDIS_)?STATUS_", name):
            macros[name] = Macro(f"{name} ((NTSTATUS){macro.body})")
    shim = "\n".join(path.read_text("ascii") for path in sorted(SHIM.glob("kernel/*.c")))
    files.add("routines", "".join(f"{header};\n" for header in _ROUTINE.findall(shim)))
    files.add("macros", "\n".join(_PUBLIC_MACRO.findall(shim)))
    for name in (str(SHIM / "dialect.h"), "routines", "macros"):
        preprocessor.run(name)
    text = "\n".join(section.text for section in preprocessor.sections)
    return_types = {
        name: result
        for result, names in _RETURN_TYPES.findall(text)
        for name in re.findall(r"\w+", names)
    }
    text = with_windows_widths(_RETURN_TYPES.sub("", text))
    if cpp:
        text = f'extern "C" {{\n{text}\n}}\n'
    harmless = (
        open_declaration(name, return_types.get(name, "kf_any"), cpp)
        for name in harmless_routines()
    )
    return Prelude(macros, (_CPP if cpp else _C) + text + "\n".join(harmless), return_types)


def with_windows_widths(text: str) -> str:
    """`long` gets 32 bits, and wide-string routines get names that glibc does not answer to."""

    def respell(match: re.Match[str]) -> str:
        if match["number"]:
            return match["number"] + match["suffix"].lower().replace("l", "")
        if match["wide"]:
            return "kf_" + match["wide"]
        if match["string"] or "double" in match["more"]:
            return match[0]
        more = match["more"]
        return (
            "long" + more.replace("long", "") if "long" in more else f"int{more.replace('int', '')}"
        )

    return _WIDTHS.sub(respell, text)


def compilable(sections: Iterable[Section]) -> str:
    """Preprocessed text as clang needs it, one character to a byte."""
    pieces: list[bytes | bytearray] = []
    for section in sections:
        stripped, notes = strip_annotations(section.text.encode("utf-8", "replace"))
        for offset, name, arguments in reversed(notes):
            if name == "__kf_pack":
                stripped[offset:offset] = f'_Pragma("pack({int(arguments) or ""})")'.encode()
            elif name.endswith("declspec") and arguments.startswith("align"):
                stripped[offset:offset] = f"__declspec({''.join(arguments.split())})".encode()
        file = section.file.replace('"', "?").replace("\n", "?").encode("utf-8", "replace")
        pieces += [b'\n#line %d "%s"\n' % (section.line, file), stripped]
    return with_windows_widths(b"".join(pieces).decode("latin-1"))


def shim_source(path: Path) -> str:
    """A file of `shim/kernel`, ready to compile after the prelude."""

    def beside(name: str, includer: str, quoted: bool) -> str:
        return posixpath.normpath(posixpath.join(posixpath.dirname(includer), name))

    preprocessor = Preprocessor(Files(), dict(prelude(False).macros), beside)
    preprocessor.run(path.as_posix())
    text = "\n".join(section.text for section in preprocessor.sections)
    return with_windows_widths(text)
