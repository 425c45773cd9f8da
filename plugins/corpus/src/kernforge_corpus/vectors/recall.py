"""`vectors build` and `vectors search`. The index holds vectors and hashes, and no text."""

from __future__ import annotations

import hashlib
import io
import json
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from attrs import evolve, frozen
from numpy.typing import NDArray

from kernforge.app import App
from kernforge.errors import KernforgeError
from kernforge.files import write_atomic
from kernforge.serial import from_data, to_data
from kernforge_corpus import addresses, search
from kernforge_corpus.answers.routing import Question
from kernforge_corpus.derived import UnknownFormat
from kernforge_corpus.names import words
from kernforge_corpus.pack import Pack
from kernforge_corpus.records import Function, Result, bounded, now
from kernforge_corpus.suggestions import command
from kernforge_corpus.vectors.encoder import Encoder
from kernforge_corpus.vectors.texts import KINDS, texts

SCHEMA = "kernforge_vector_index_v1"
INDEX = "experimental/vector_recall/vector-index.npz"
MAX_INDEX_BYTES = 2 << 30
_POOL = 200
# Reciprocal rank fusion: the larger this is, the more agreement counts over a first place.
_FUSION = 20
# Text search also matches a paraphrase's common words, so it gets a smaller vote.
_VOTES = {"vector": 1.0, "text": 0.25, "tag": 0.5, "exact_name": 100.0}


@frozen
class Header:
    model: str
    model_sha256: str
    source_index_sha256: str
    created_at: str
    schema: str = SCHEMA


@frozen(eq=False)
class Index:
    """Row by row: a function, the kind of its text, that text's hash and its vector."""

    header: Header
    eas: NDArray[np.uint64]
    kinds: NDArray[np.uint8]
    hashes: NDArray[np.uint64]
    vectors: NDArray[np.float16]


@frozen(kw_only=True)
class Indexed(Result):
    path: str
    model: str
    function_count: int
    embedded: int
    reused: int


@frozen
class Hit:
    """`sources` are the searches that found it. `vector_score` is a cosine."""

    ea: str
    name: str
    vector_score: float
    source_text_kind: str
    sources: tuple[str, ...]
    function: Function


@frozen(kw_only=True)
class Recalled(Result):
    query: str
    results: tuple[Hit, ...]


def build(app: App, pack: Pack, encoder: Encoder) -> Indexed:
    """Only texts that the old index lacks are embedded, so a new build of a kernel is quick."""
    rows, path = texts(pack), pack.file(INDEX)
    if not rows:
        raise KernforgeError("the pack has no functions")
    hashes = [_hash(text) for _, _, text in rows]
    known = _reusable(path, encoder)
    new = {key: row[2] for key, row in zip(hashes, rows, strict=True) if key not in known}
    if new:
        with app.progress("Embedding", len(new)) as advance:
            known |= zip(
                new, encoder.encode(list(new.values()), advance).astype(np.float16), strict=True
            )
    header = Header(encoder.name, encoder.digest, pack.text("source_index_sha256"), now())
    content = io.BytesIO()
    np.savez(
        content,
        header=np.frombuffer(json.dumps(to_data(header)).encode(), np.uint8),
        eas=np.array([int(ea, 16) for ea, _, _ in rows], np.uint64),
        kinds=np.array([KINDS.index(kind) for _, kind, _ in rows], np.uint8),
        hashes=np.array(hashes, np.uint64),
        vectors=np.stack([known[key] for key in hashes]),
    )
    write_atomic(path, content.getvalue())
    return Indexed(
        pack_root=str(pack.root),
        path=str(path),
        model=encoder.name,
        function_count=len(pack.names),
        embedded=len(new),
        reused=len(rows) - len(new),
    )


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode("utf-8", "replace")).digest()[:8])


def _reusable(path: Path, encoder: Encoder) -> dict[int, Any]:
    try:
        old = _read(path)
    except UnknownFormat:
        raise
    except KernforgeError:
        return {}
    is_same = old.header.model_sha256 == encoder.digest
    return dict(zip(old.hashes.tolist(), old.vectors, strict=True)) if is_same else {}


def _read(path: Path) -> Index:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(each.file_size for each in archive.infolist()) > MAX_INDEX_BYTES:
                raise ValueError("it is too large")
        with np.load(path, allow_pickle=False) as arrays:
            header = json.loads(arrays["header"].tobytes())
            if header["schema"] != SCHEMA:
                raise UnknownFormat(f"{path} has another format; this version reads {SCHEMA}")
            eas, kinds, hashes = (
                arrays[name].astype(np.uint64) for name in ("eas", "kinds", "hashes")
            )
            vectors = arrays["vectors"].astype(np.float16, copy=False)
        if vectors.ndim != 2 or not eas.shape == kinds.shape == hashes.shape == vectors.shape[:1]:
            raise ValueError("its arrays do not match")
    except (
        OSError,
        ValueError,
        KeyError,
        TypeError,
        EOFError,
        MemoryError,
        zipfile.BadZipFile,
    ) as error:
        raise KernforgeError(f"cannot read {path} ({error}): build it again") from None
    return Index(from_data(header, Header, str(path)), eas, kinds % len(KINDS), hashes, vectors)


def open_index(pack: Pack) -> Index:
    path = pack.file(INDEX)
    if not path.exists():
        is_hashed = path.with_suffix(".json").exists()
        lack = "only an index of hashed tokens" if is_hashed else "no vector index"
        raise KernforgeError(
            f"this pack has {lack}: run `{command(pack.root, 'vectors', 'build')}`"
        )
    return _read(path)


def recall(
    pack: Pack,
    index: Index,
    encoder: Encoder,
    query: str,
    tags: Sequence[str],
    limit: int,
    *,
    merge: bool,
) -> Recalled:
    """With `merge`, text and tag search vote too, and an exact name comes first."""
    question = Question(query)
    scores = _scores(pack, index, encoder, " ".join(words(question.english)) or query)
    rankings = {"vector": list(scores)[:_POOL]}
    if merge:
        terms = " ".join(question.terms)[: search.MAX_QUERY]
        rankings["text"] = list(search.find(pack, terms, limit=_POOL).why) if terms else []
        tagged = {ea for ea, own in pack.tags.items() if set(own) & set(tags)} if tags else set()
        rankings["tag"] = [ea for ea in scores if ea in tagged][:_POOL]
        rankings["exact_name"] = pack.named(query.strip())
    votes: dict[str, dict[str, float]] = defaultdict(dict)
    for source, ranking in rankings.items():
        for place, ea in enumerate(ranking):
            votes[ea][source] = _VOTES[source] / (_FUSION + place)
    best = sorted(votes, key=lambda ea: -sum(votes[ea].values()))[: bounded(limit, 20, _POOL)]
    hits = []
    for function in pack.functions(best):
        ea, sources = function.ea, tuple(votes[function.ea])
        found = evolve(function, why_selected=sources)
        hits.append(Hit(ea, function.name, *scores.get(ea, (0.0, "")), sources, found))
    warnings = _drift(pack, index.header, encoder)
    return Recalled(pack_root=str(pack.root), query=query, results=tuple(hits), warnings=warnings)


def _scores(pack: Pack, index: Index, encoder: Encoder, text: str) -> dict[str, tuple[float, str]]:
    """Each function's best cosine and the kind of text that has it, highest first."""
    (wanted,) = encoder.encode([text])
    if wanted.shape != index.vectors.shape[1:]:
        raise KernforgeError(f"the index is of {index.header.model}: use that --model, or rebuild")
    cosines = index.vectors.astype(np.float32) @ wanted
    order = np.argsort(-cosines, kind="stable")
    scores: dict[str, tuple[float, str]] = {}
    columns = (column[order].tolist() for column in (index.eas, cosines, index.kinds))
    for number, cosine, kind in zip(*columns, strict=True):
        if (ea := addresses.spelled(number)) in pack.names:
            scores.setdefault(ea, (round(cosine, 3), KINDS[kind]))
    return scores


def _drift(pack: Pack, header: Header, encoder: Encoder) -> tuple[str, ...]:
    changes = {
        "another corpus": header.source_index_sha256 != pack.text("source_index_sha256"),
        f"another model, {header.model}": header.model_sha256 != encoder.digest,
    }
    return tuple(
        f"the index is stale, from {what}: rebuild it" for what, holds in changes.items() if holds
    )
