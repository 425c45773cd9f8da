"""Extracts an untrusted archive: plain files, under one folder, up to a known size."""

from __future__ import annotations

import gzip
import io
import re
import shutil
import tarfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

from kernforge.errors import KernforgeError
from kernforge_corpus.release.volumes import VolumeReader

MAX_FILES = 2_000_000
_CHUNK = 1 << 20
_LARGEST_HEADER = 4 << 20
# What Windows would read as a drive, a stream, a device or another spelling of a name.
_UNSAFE_PART = re.compile(
    r'.*[\\:*?"<>|\x00-\x1f].*|.*[. ]|(con|prn|aux|nul|com\d|lpt\d|conin\$|conout\$) *(\..*)?|',
    re.IGNORECASE | re.DOTALL,
)


def is_portable(name: str) -> bool:
    """Whether this `/`-separated name stays below its folder, and means one file on every OS."""
    return not any(_UNSAFE_PART.fullmatch(part) for part in name.split("/"))


class _Unzipped(gzip.GzipFile):
    """tarfile keeps an extended header whole, at whatever size the archive claims."""

    allowance = _LARGEST_HEADER

    def read(self, size: int | None = -1) -> bytes:
        if size is None or not 0 <= size <= self.allowance:
            raise tarfile.ReadError("an entry's header is too large")
        self.allowance -= size
        return super().read(size)


def extract(
    volumes: Sequence[Path], top: str, target: Path, max_bytes: int, advance: Callable[[int], None]
) -> int:
    """Write what the archive holds under `top/` into `target`. Returns the number of files."""
    files = size = 0
    try:
        with (
            io.BufferedReader(VolumeReader(volumes), _CHUNK) as joined,
            _Unzipped(fileobj=joined, mode="rb") as stream,
            tarfile.open(fileobj=stream, mode="r:") as archive,
        ):
            for count, member in enumerate(iter(archive.next, None)):
                archive.members.clear()  # type: ignore[attr-defined]  # it would keep them all
                path = target / _relative_name(member, top)
                size += member.size
                if size > max_bytes or count >= MAX_FILES:
                    raise KernforgeError("the archive holds far more than its manifest declares")
                stream.allowance = _LARGEST_HEADER + member.isfile() * member.size
                if member.isfile():
                    _write(archive, member, path)
                    files += 1
                    advance(member.size)
            # gzip checks its CRC only at the end of the stream.
            if len(stream.read(_CHUNK)) == _CHUNK:
                raise tarfile.ReadError("data follows its end")
    except (tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile, RecursionError) as error:
        raise KernforgeError(f"the archive is damaged or incomplete: {error}") from None
    return files


def _relative_name(member: tarfile.TarInfo, top: str) -> str:
    name = member.name.removeprefix("./")
    first, _, rest = name.partition("/")
    if not (member.isfile() or member.isdir()) or member.size < 0:
        raise KernforgeError(f"refused {name!r:.200}: a release holds no links or devices")
    if first != top or not is_portable(name) or not (rest or member.isdir()):
        raise KernforgeError(f"refused {name!r:.200}: it is not a plain path under {top}/")
    return rest


def _write(archive: tarfile.TarFile, member: tarfile.TarInfo, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with archive.extractfile(member) or io.BytesIO() as source, path.open("xb") as file:
            shutil.copyfileobj(source, file, _CHUNK)
    except (FileExistsError, NotADirectoryError):
        raise KernforgeError(f"refused {member.name!r:.200}: two entries share it") from None
