"""clang and its companions: finding them, the flags, and the shim's own objects."""

from __future__ import annotations

import functools
import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal, NamedTuple

from kernforge import KernforgeError
from kernforge.programs import find_program

Sanitizer = Literal["address", "memory"]

OLDEST_CLANG = 14
_TOOL_SECONDS = 300
_ADVICE = {
    "win32": "The shim runs on x64 Linux. Run `wsl --install`, and in WSL install Kernforge and "
    "`sudo apt install clang lld llvm libclang-rt-dev`.",
    "darwin": "The shim runs on x64 Linux. In an x64 Linux container or VM, install Kernforge and "
    "`apt install clang lld llvm libclang-rt-dev`.",
    "apt": "Install it with `sudo apt install clang lld llvm libclang-rt-dev`.",
    "dnf": "Install it with `sudo dnf install clang lld llvm compiler-rt`.",
    "pacman": "Install it with `sudo pacman -S clang lld llvm compiler-rt`.",
}
DIALECT = (
    *("-fms-extensions", "-fms-compatibility", "-mms-bitfields", "-fshort-wchar", "-ffreestanding"),
    *("-fwrapv", "-fno-strict-aliasing", "-fno-common", "-fno-spell-checking", "-nostdinc"),
    *("-Wno-everything", "-Werror=implicit-function-declaration", "-ferror-limit=0"),
    *("-fno-caret-diagnostics", "-fno-color-diagnostics"),
)
_LANGUAGES = (
    ("-x", "c", "-std=gnu17", "-fgnu89-inline"),
    (
        *("-x", "c++", "-std=gnu++20", "-fms-compatibility-version=19.30", "-fno-exceptions"),
        *("-fno-rtti", "-fno-threadsafe-statics", "-fno-sized-deallocation", "-fcheck-new"),
        "-fno-access-control",
    ),
)
_FRAMES = ("-fPIE", "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls")
_WATCHED = "-fsanitize-coverage=func,trace-loads,trace-stores"
_SANITIZERS = {
    "address": (
        *("-fsanitize=address,array-bounds,integer-divide-by-zero", "-fno-sanitize-recover=all"),
        *("-fsanitize-address-use-after-return=never", "-ftrivial-auto-var-init=pattern"),
    ),
    # No origins: MSan keeps their numbers among the variables that each input resets.
    "memory": ("-fsanitize=memory,array-bounds", "-fno-sanitize-recover=all"),
}
_GUIDED = (
    "-fsanitize-coverage=bb,no-prune,inline-8bit-counters,pc-table,trace-cmp,indirect-calls,"
    "trace-loads,trace-stores"
)
_MARKER = "unsigned long long kf_{0}_data = 1, kf_{0}_bss;\nvoid kf_{1}_code(void) {{}}\n"
_CODE_MARKERS = {"first": "first", "middle": "last", "last": "end"}


class Toolchain(NamedTuple):
    """`launcher` turns address randomisation off, at which older sanitizers fail to start."""

    clang: str
    version: str
    symbolizer: str
    has_lld: bool
    launcher: tuple[str, ...]

    def run(self, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        return run_tool([self.clang, *arguments])

    def check_syntax(self, source: Path, headers: Sequence[Path], cpp: bool) -> str:
        return self.run(
            "-fsyntax-only", *DIALECT, *_LANGUAGES[cpp], *_after(headers), source
        ).stderr

    def compile_driver(
        self, source: Path, headers: Sequence[Path], cpp: bool, sanitizer: Sanitizer
    ) -> subprocess.CompletedProcess[str]:
        # At -O0 a variable that is set inside __try keeps its value in the handler.
        flags = (*DIALECT, *_LANGUAGES[cpp], *_FRAMES, *_SANITIZERS[sanitizer], _GUIDED)
        output = source.with_suffix(f".{sanitizer}.o")
        return self.run(
            "-c", "-O0", "-gline-tables-only", *flags, *_after(headers), source, "-o", output
        )

    def link(
        self, objects: Sequence[Path], shim: Path, sanitizer: Sanitizer, output: Path
    ) -> subprocess.CompletedProcess[str]:
        """The order matters: `shim/host` finds the driver's code and variables between markers."""
        wrapped = (shim / "wrapped.txt").read_text("ascii").split()
        options = ["-z", "muldefs", "--no-demangle", *(f"--wrap={name}" for name in wrapped)]
        return self.run(
            *("-pie", f"-fsanitize=fuzzer,{sanitizer}", "-o", output),
            *(("-fuse-ld=lld", "-Wl,--error-limit=0") if self.has_lld else ()),
            "-Wl," + ",".join(options),
            *(shim / "first.o", *objects, shim / "middle.o", *sorted(shim.glob("kernel-*.o"))),
            *(shim / "last.o", *sorted(shim.glob("host-*.o"))),
        )

    def shim(self, cache: Path, sanitizer: Sanitizer) -> Path:
        """The folder with the shim's objects, which are compiled once for each version."""
        from kernforge_fuzz.native.prelude import SHIM, prelude

        sources = [path.read_bytes() for path in sorted(SHIM.rglob("*.[ch]"))]
        key = repr((self.version, sources, prelude(False).text, Path(__file__).read_bytes()))
        folder = cache / f"{sanitizer}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"
        if not folder.exists():
            cache.mkdir(parents=True, exist_ok=True)
            scratch = Path(tempfile.mkdtemp(dir=cache))
            try:
                self._compile_shim(scratch, sanitizer)
                scratch.replace(folder)
            except OSError:
                if not folder.exists():  # else another process was first
                    raise
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
        return folder

    def _compile_shim(self, folder: Path, sanitizer: Sanitizer) -> None:
        from kernforge_fuzz.native.prelude import SHIM, prelude, shim_source

        plain = ("-O2", "-fno-builtin", *_FRAMES)
        jobs: dict[str, tuple[str | Path, ...]] = {}
        for name, code in _CODE_MARKERS.items():
            (folder / f"{name}.c").write_text(_MARKER.format(name, code), "ascii")
            jobs[name] = (*plain, folder / f"{name}.c")
        for path in SHIM.glob("host/*.c"):
            jobs[f"host-{path.stem}"] = (*plain, path)
        checked = (_SANITIZERS[sanitizer][0].split(",")[0], *_SANITIZERS[sanitizer][1:], _WATCHED)
        for path in SHIM.glob("kernel/*.c"):
            (folder / path.name).write_text(prelude(False).text + shim_source(path), "ascii")
            flags = (*DIALECT, *_LANGUAGES[False], *_FRAMES, *checked)
            jobs[f"kernel-{path.stem}"] = ("-O1", *flags, folder / path.name)
        commands = (("-c", *flags, "-o", folder / f"{name}.o") for name, flags in jobs.items())
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            results = list(pool.map(lambda command: self.run(*command), commands))
        for done in (each for each in results if each.returncode):
            raise KernforgeError(f"{self.clang} cannot compile the shim: {done.stderr[:3000]}")
        symbols = (folder / "host-sanitizers.o").read_bytes()
        wrapped = sorted(set(re.findall(rb"__wrap_(\w+)\0", symbols)))
        (folder / "wrapped.txt").write_bytes(b"\n".join(wrapped))


def _after(headers: Sequence[Path]) -> list[str | Path]:
    return [word for header in headers for word in ("-include", header)]


def run_tool(command: Sequence[str | Path], stdin: str = "") -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_TOOL_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise KernforgeError(f"{command[0]} did not finish in {_TOOL_SECONDS} s") from None


def install_advice() -> str:
    manager = next((name for name in ("dnf", "pacman") if find_program(name)), "apt")
    return _ADVICE.get(sys.platform, _ADVICE[manager])


def find_toolchain(named: str = "") -> Toolchain:
    """Raises KernforgeError with what is missing, and how to get it on this system."""
    if sys.platform != "linux" or platform.machine() != "x86_64":
        raise KernforgeError(_ADVICE.get(sys.platform, _ADVICE["darwin"]))
    clang = named if Path(named).is_absolute() else find_program(named or "clang")
    if not clang or not Path(clang).is_file():
        raise KernforgeError(f"{named or 'clang'} was not found. {install_advice()}")
    return _examine(clang)


@functools.cache
def _examine(clang: str) -> Toolchain:
    version = run_tool([clang, "-dumpversion"]).stdout.strip()
    major = version.partition(".")[0]
    if not major.isdigit() or int(major) < OLDEST_CLANG:
        raise KernforgeError(f"clang {OLDEST_CLANG} or later is needed. {install_advice()}")

    def companion(name: str) -> str | None:
        beside = Path(clang).resolve().with_name(name)
        return str(beside) if beside.is_file() else find_program(name)

    symbolizer = companion("llvm-symbolizer")
    resources = Path(run_tool([clang, "-print-resource-dir"]).stdout.strip())
    if not symbolizer or not any(resources.glob("lib/*/libclang_rt.fuzzer*.a")):
        raise KernforgeError(f"clang lacks libFuzzer or llvm-symbolizer. {install_advice()}")
    setarch = find_program("setarch")
    allowed = setarch and not run_tool([setarch, "-R", clang, "-dumpversion"]).returncode
    launcher = (setarch, "-R") if setarch and allowed else ()
    return Toolchain(clang, version, symbolizer, bool(companion("ld.lld")), launcher)
