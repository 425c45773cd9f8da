"""An INF against itself, its binaries and its catalog."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path, PureWindowsPath

from kernforge.contracts import StepResult
from kernforge_verify.checks.common import closeness, verdict
from kernforge_verify.checks.inf import Inf, Line

_Faults = Iterator[tuple[int, str]]

_SECTION_LISTS = ("addreg", "delreg", "bitreg", "addproperty", "copyfiles", "delfiles", "renfiles")
_KERNEL_SERVICE_TYPES = re.compile(r"(?:0x)?0*[12]")
_ARCHITECTURE = re.compile(r"\.nt(x86|amd64|arm64|arm|ia64|\$arch\$)?(?:\.|$)")


def check(path: Path, binaries: Sequence[Path]) -> StepResult:
    """`binaries` are all that the workspace has."""
    inf = Inf(path)
    copied = _copied_files(inf)
    built = _built_files(path, copied, binaries)
    faults = [
        *_version(inf),
        *((number, f"%{name}% is not in [Strings]") for number, name in inf.undefined),
        *_references(inf),
        *_sources(inf, copied),
        *_services(inf, copied),
        *_against_binaries(inf, path, copied, built, binaries),
        *_against_catalog(inf, path, copied, built),
    ]
    compared = f"agrees with {', '.join(each.name for each in built.values())}"
    return verdict(
        (f"{path.name}:{number}: {fault}" for number, fault in sorted(faults)),
        compared if built else "consistent in itself; no binary of it is built to compare with",
    )


def _version(inf: Inf) -> _Faults:
    lines = {line.key: line for line in inf.sections.get("version", ())}
    signature = lines.get("signature")
    if not signature or signature.value(0).lower() not in ("$windows nt$", "$chicago$"):
        yield signature.number if signature else 1, '[Version] needs Signature="$Windows NT$"'
    # The build stamps an empty DriverVer.
    if (stamp := lines.get("driverver")) and stamp.value(0):
        try:
            datetime.strptime(stamp.value(0).replace("-", "/"), "%m/%d/%Y")
        except ValueError:
            yield stamp.number, f"DriverVer's date {stamp.value(0)} is not month/day/year"
        parts = stamp.value(1).split(".") if stamp.value(1) else []
        if len(parts) > 4 or not all(re.fullmatch(r"\d{1,5}", p) and int(p) < 65535 for p in parts):
            yield stamp.number, f"DriverVer's version {stamp.value(1)} is not w.x.y.z"


def _references(inf: Inf) -> _Faults:
    wanted = [
        (line, name)
        for lines in inf.sections.values()
        # A section that includes one of Windows' own INFs may use that file's sections.
        if all(line.key != "include" for line in lines)
        for line in lines
        if line.key in _SECTION_LISTS
        for name in line.values
        if not name.startswith("@")
    ]
    wanted += [(line, line.value(at)) for line in inf.directives("addservice") for at in (2, 3)]
    for maker in inf.sections.get("manufacturer", ()):
        names = [f"{maker.value(0)}.{each}" for each in maker.values[1:] if each]
        for name in names or [maker.value(0)]:
            wanted.append((maker, name))
            for model in inf.sections.get(name.lower(), ()):
                if model.key and not inf.has_decorated(model.value(0)):
                    yield model.number, f"there is no install section [{model.value(0)}]"
    for line, name in wanted:
        if name and name.lower() not in inf.sections:
            yield line.number, f"there is no section [{name}]"


class _Copy:
    """One file that the INF installs, and the folder ids that it goes to."""

    def __init__(self, line: Line, source: str) -> None:
        self.line = line
        self.source = source.lower()
        self.folders: set[str] = set()


def _copied_files(inf: Inf) -> dict[str, _Copy]:
    """By the name that each file is installed under."""
    folders = {line.key: line.value(0) for line in inf.sections.get("destinationdirs", ())}
    default = folders.get("defaultdestdir", "")
    copied: dict[str, _Copy] = {}
    for directive in inf.directives("copyfiles"):
        for name in map(str.lower, directive.values):
            single = [Line(directive.number, "", (name[1:].strip(),))] * name.startswith("@")
            for line in single or inf.sections.get(name, []):
                copy = _Copy(line, line.value(1) or line.value(0))
                copied.setdefault(line.value(0).lower(), copy).folders.add(
                    folders.get(name, default)
                )
    return copied


def _sources(inf: Inf, copied: dict[str, _Copy]) -> _Faults:
    files = inf.decorated("sourcedisksfiles")
    disks = {line.key for line in inf.decorated("sourcedisksnames")}
    listed = {line.key for line in files}
    for copy in copied.values():
        if copy.source not in listed and not inf.directives("layoutfile"):
            yield copy.line.number, f"{copy.source} is copied, but not in [SourceDisksFiles]"
    for line in files:
        if line.key and line.value(0).lower() not in disks:
            yield line.number, f"the disk {line.value(0)} is not in [SourceDisksNames]"


def _service_binaries(inf: Inf) -> Iterator[tuple[Line, str, bool]]:
    """Each service's ServiceBinary line, its file's name, and whether it is a kernel service."""
    for directive in inf.directives("addservice"):
        entries = {line.key: line for line in inf.sections.get(directive.value(2).lower(), ())}
        if (binary := entries.get("servicebinary")) and (kind := entries.get("servicetype")):
            name = PureWindowsPath(binary.value(0)).name.lower()
            yield binary, name, bool(_KERNEL_SERVICE_TYPES.fullmatch(kind.value(0).lower()))


def _services(inf: Inf, copied: dict[str, _Copy]) -> _Faults:
    for directive in inf.directives("addservice"):
        if lines := inf.sections.get(directive.value(2).lower()):
            keys = {line.key for line in lines}
            for key in ("ServiceType", "StartType", "ErrorControl", "ServiceBinary"):
                if key.lower() not in keys:
                    yield directive.number, f"[{directive.value(2)}] has no {key}"
    drivers = sorted(name for name in copied if name.endswith(".sys"))
    services = list(_service_binaries(inf))
    unused = set(drivers) - {name for _, name, _ in services}
    for line, name, kernel in services:
        folder = re.match(r"%(\d+)%\\[^\\]+$", line.value(0))
        if name not in copied:
            # A service may run a file that Windows ships, but not in place of the INF's own.
            if kernel and unused and name != "wudfrd.sys":
                yield line.number, f"the service runs {name}, but the INF copies {min(unused)}"
        elif (
            folder and folder[1] not in (places := copied[name].folders) and places <= {"12", "13"}
        ):
            yield (
                line.number,
                f"the service looks in %{folder[1]}%, but {name} goes to %{min(places)}%",
            )


def _built_files(path: Path, copied: dict[str, _Copy], binaries: Sequence[Path]) -> dict[str, Path]:
    """For each source name, the file beside the INF, else the nearest binary of that name."""
    beside = [each for each in path.parent.iterdir() if each.is_file()]
    by_distance = sorted(binaries, key=lambda each: closeness(each, path))
    sources = {copy.source for copy in copied.values()}
    return {
        each.name.lower(): each for each in (*by_distance, *beside) if each.name.lower() in sources
    }


def _against_binaries(
    inf: Inf, path: Path, copied: dict[str, _Copy], built: dict[str, Path], binaries: Sequence[Path]
) -> _Faults:
    others = [
        each for each in binaries if each.parent == path.parent and each.suffix.lower() == ".sys"
    ]
    strays = [each.name for each in others if each.name.lower() not in built]
    kernel_services = {name for _, name, kernel in _service_binaries(inf) if kernel}
    targets = {found[1] for name in inf.sections if (found := _ARCHITECTURE.search(name))}
    models = {
        found[1]
        for line in inf.sections.get("manufacturer", ())
        for each in line.values[1:]
        if (found := _ARCHITECTURE.search(f".{each.lower()}"))
    }
    targets = models or targets
    for name, copy in copied.items():
        file = built.get(copy.source)
        if file is None and strays and name.endswith(".sys"):
            yield copy.line.number, f"{copy.source} is missing; beside the INF is {strays[0]}"
        if file is None or file.suffix.lower() != ".sys":
            continue
        from kernforge_verify.checks import pe

        binary = pe.parse(file)
        if name in kernel_services and not pe.is_kernel_mode(binary):
            yield copy.line.number, f"{file.name} is a kernel service, but not a kernel-mode binary"
        machine = pe.architecture(binary)
        if file.parent == path.parent and targets and not targets & {machine, None, "$arch$"}:
            wanted = ", ".join(sorted(targets))
            yield (
                copy.line.number,
                f"{file.name} is for {machine}, but the INF installs on {wanted}",
            )


def _against_catalog(
    inf: Inf, path: Path, copied: dict[str, _Copy], built: dict[str, Path]
) -> _Faults:
    """With its catalog beside it, the INF is in a finished package, which must be whole."""
    beside = {each.name.lower(): each for each in path.parent.iterdir()}
    for line in inf.sections.get("version", ()):
        file = beside.get(line.value(0).lower())
        if file is None or not line.key.startswith("catalogfile") or path.suffix.lower() == ".inx":
            continue
        from kernforge_verify.checks.catalog import Catalog

        catalog = Catalog(file)
        for member in (path, *(each for each in built.values() if each.parent == path.parent)):
            if not catalog.lists(member):
                yield line.number, f"{file.name} does not list this {member.name}: rebuild it"
        packaged = {each.name.lower() for each in path.parent.rglob("*")}
        for copy in copied.values():
            if copy.source not in packaged:
                yield copy.line.number, f"{copy.source} is missing from the package"
