"""Times the main operations on a pack, leaving the pack as it is."""

from __future__ import annotations

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import frozen

from kernforge.errors import KernforgeError
from kernforge_corpus import atlas, calls, lifecycle, queries, requests, status
from kernforge_corpus.building.build import build
from kernforge_corpus.pack import open_pack
from kernforge_corpus.records import PackRequest, Result

if TYPE_CHECKING:
    from kernforge.app import App


@frozen(kw_only=True)
class ProfileRequest(PackRequest):
    build_from: str = ""
    query: str = "create process"
    topic: str = "process_object"
    repeat: int = 5


@frozen
class Timing:
    """The first call also loads what it needs; `repeated_ms` is what a running server takes."""

    operation: str
    first_ms: float
    repeated_ms: float | None


@frozen(kw_only=True)
class Profile(Result):
    functions: int
    call_edges: int
    timings: tuple[Timing, ...]


def profile(app: App, request: ProfileRequest) -> Profile:
    with tempfile.TemporaryDirectory(prefix="kernforge-profile-") as scratch:
        timings, root = [], request.pack_root
        if request.build_from:
            root = str(Path(scratch, "pack"))
            building = requests.BuildRequest(folder=request.build_from, pack_root=root)
            timings.append(_timed("pack_build", lambda: build(app, building), 0))
        operations = _operations(app, request, root, Path(scratch, "atlas"))
        timings += [_timed(name, run, request.repeat) for name, run in operations.items()]
        pack = open_pack(app, root)
        return Profile(
            pack_root="" if request.build_from else str(pack.root),
            functions=len(pack.names),
            call_edges=pack.number("edge_count"),
            timings=tuple(timings),
        )


def _operations(
    app: App, request: ProfileRequest, root: str, scratch: Path
) -> dict[str, Callable[[], object]]:
    pack = open_pack(app, root)
    commonest = "SELECT {0} FROM {1} GROUP BY {0} ORDER BY count(*) DESC, 1 LIMIT 1"
    tags = tuple(tag for (tag,) in pack.rows(commonest.format("tag", "function_tags")))
    indexed = "call_edges JOIN functions ON ea = src_ea"
    eas = pack.rows(commonest.format("src_ea", indexed)) or pack.rows(
        "SELECT min(ea) FROM functions"
    )
    if eas[0][0] is None:
        raise KernforgeError("the pack has no functions to time")
    text = requests.SearchRequest(pack_root=root, query=request.query)
    tagged = requests.SearchRequest(pack_root=root, tags=tags)
    around = requests.NeighborsRequest(pack_root=root, ea=eas[0][0], depth=2, limit=120)
    life = requests.LifecycleRequest(pack_root=root, topic=request.topic)
    return {
        "status": lambda: status.corpus_status(app, PackRequest(pack_root=root)),
        "text_search": lambda: queries.search_functions(app, text),
        "tag_search": lambda: queries.search_functions(app, tagged),
        "neighbor_traversal": lambda: calls.get_neighbors(app, around),
        "lifecycle_tracing": lambda: lifecycle.trace_lifecycle(app, life),
        "atlas_generation": lambda: atlas.generate(pack, scratch),
    }


def _timed(name: str, run: Callable[[], object], repeat: int) -> Timing:
    times = []
    for _ in range(1 + repeat):
        started = time.perf_counter()  # the CPU clock of Windows ticks only every 16 ms
        run()
        times.append(round((time.perf_counter() - started) * 1000, 2))
    return Timing(name, times[0], statistics.median_low(times[1:]) if repeat else None)
