"""Export as JSON Lines, and import of that and of other tools' files."""

from __future__ import annotations

import itertools
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from attrs import evolve, frozen

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.errors import NewerFormatError
from kernforge.files import read_text
from kernforge.paging import PAGE, pages
from kernforge.records import EVIDENCE, Evidence
from kernforge.serial import from_data, parse_json, to_data
from kernforge.storage import Query, Record, Storage
from kernforge_evidence import agentdb, original
from kernforge_evidence.consolidate import consolidate
from kernforge_evidence.evidence import composed
from kernforge_evidence.query import MEMORY
from kernforge_evidence.remembered import Memory

MAX_WHOLE_FILE = 256 << 20
MAX_LINE = 32 << 20

_FORMAT = "kernforge.records/1"
_HEADING = re.compile(r"kernforge\.records/\d+")
_READERS: dict[str, Callable[[Record], Evidence | Memory]] = {
    EVIDENCE: Evidence.of,
    MEMORY: Memory.of,
}


@frozen
class ImportRequest:
    """The original keeps every project in one file: `project` or `everything` chooses."""

    path: Path
    project: str = ""
    everything: bool = False


@frozen
class Imported:
    evidence: int
    memory: int
    already_here: int
    left_out: dict[str, int]
    next: str


@frozen
class Exported:
    path: Path
    records: int
    next: str


def export_lines(app: App, collections: Sequence[str]) -> Iterator[str]:
    """A heading, a line for each record, and a count by which a cut file is known."""
    consolidate(app.storage)
    yield json.dumps({"format": _FORMAT})
    count = 0
    for collection in collections:
        for record in itertools.chain.from_iterable(pages(app.storage, Query(collection))):
            line = to_data(evolve(record, data={})) | {"data": record.data}
            del line["revision"]
            count += 1
            yield json.dumps(line)
    yield json.dumps({"records": count})


def export(app: App, collections: Sequence[str], path: Path) -> Exported:
    scratch = path.with_name(f".{path.name}.part")
    lines = 0
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with scratch.open("w", encoding="ascii", newline="\n") as file:
                for line in export_lines(app, collections):
                    file.write(line + "\n")
                    lines += 1
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise KernforgeError(f"cannot write {path}: {error.strerror}") from None
    return Exported(path, lines - 2, f'kernforge evidence import "{path}"')


def import_file(app: App, request: ImportRequest) -> Imported:
    """Nothing is stored unless the whole file is good. A record already here stays as it is."""
    records, left_out = _read(app, request)
    added = _store(app.storage, records)
    follow = "kernforge " + ("memory" if added[MEMORY] > added[EVIDENCE] else "evidence")
    return Imported(added[EVIDENCE], added[MEMORY], added[""], left_out, f"{follow} dashboard")


def _read(app: App, request: ImportRequest) -> tuple[Iterable[Record], dict[str, int]]:
    path = request.path
    if _begins(path, agentdb.SQLITE_MARK):
        if path.stat().st_size > MAX_WHOLE_FILE:
            raise KernforgeError(
                f"cannot read {path}: it is larger than {MAX_WHOLE_FILE >> 20} MiB"
            )
        records, left_out = agentdb.records(agentdb.read_database(path), str(path))
        return _distinct(records), left_out
    if heading := _HEADING.search(next(_lines(path), "")[:60]):
        if heading[0] != _FORMAT:
            raise NewerFormatError(path)
        for _ in _exported(path):  # checks every line
            pass
        return _exported(path), {}
    data = parse_json(read_text(path, MAX_WHOLE_FILE), path, 1)
    if isinstance(data, dict) and "tables" in data:
        records, left_out = agentdb.records(data["tables"], str(path))
        return _distinct(records), left_out
    if not isinstance(data, list):
        raise KernforgeError(
            f"{path} is not an export, an evidence.json, a persistent-memory.json or an agentdb"
        )
    workspace = None if request.everything else request.project or str(app.workspace.root)
    records = original.records(data, str(path), workspace, named=bool(request.project))
    others = len(data) - len(records)
    return _distinct(records), {"other workspaces": others} if others else {}


def _begins(path: Path, mark: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(mark)) == mark


def _lines(path: Path) -> Iterator[str]:
    """An export is streamed, at any size, unless it was saved again in another encoding."""
    if _begins(path, b'{"format": "kernforge.records/'):
        with path.open(encoding="utf-8", errors="replace") as file:
            while line := file.readline(MAX_LINE + 1):
                if len(line) > MAX_LINE:
                    raise KernforgeError(f"{path} has a line longer than {MAX_LINE >> 20} MiB")
                yield line
    else:
        yield from read_text(path, MAX_WHOLE_FILE).lstrip().split("\n")


def _exported(path: Path) -> Iterator[Record]:
    count, promised = 0, None
    for number, line in enumerate(_lines(path), 1):
        if number == 1 or not line.strip():
            continue
        data = parse_json(line.rstrip(), path, number)
        if isinstance(data, dict) and data.keys() == {"records"}:
            promised = data["records"]
        else:
            count += 1
            yield _checked(data, f"{path}:{number}")
    if promised != count:
        raise KernforgeError(f"{path} is cut short or edited: its last line does not count {count}")


def _checked(data: object, source: str) -> Record:
    record = from_data(data, Record, source)
    if record.collection not in _READERS:
        raise KernforgeError(f"{source}: {record.collection!r} is neither evidence nor memory")
    try:
        item = _READERS[record.collection](record)
    except KernforgeError as error:
        raise KernforgeError(f"{source}: {error}") from None
    for time in (record.created_at, item.created_at, getattr(item, "last_seen", "")):
        if time and original.time_of(time, source) != time:
            raise KernforgeError(f"{source}: {time!r:.60} is not a time in UTC with microseconds")
    return record


def _distinct(records: Iterable[Record]) -> Iterator[Record]:
    """Other tools repeat ids: the original's come from a clock. Each record is kept."""
    uses: Counter[tuple[str, str]] = Counter()
    for record in records:
        uses[record.collection, record.id] += 1
        repeat = uses[record.collection, record.id]
        id = record.id if repeat == 1 else f"{record.id}-{repeat}"
        yield evolve(record, id=id, text=composed(record.text), data={**record.data, "id": id})


def _store(storage: Storage, records: Iterable[Record]) -> Counter[str]:
    """Counts by collection what was added, and under "" what was here before."""
    added: Counter[str] = Counter()
    remaining = iter(records)
    while batch := list(itertools.islice(remaining, PAGE)):
        for collection in {record.collection for record in batch}:
            own = {record.id: record for record in batch if record.collection == collection}
            for record in storage.find(Query(collection, ids=tuple(own))):
                del own[record.id]
                added[""] += 1
            storage.put(own.values())
            added[collection] += len(own)
    return added
