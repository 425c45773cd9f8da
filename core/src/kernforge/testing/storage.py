"""Tests that every storage must pass. Subclass `StorageContract` and give it `open_storage`."""

from __future__ import annotations

import multiprocessing
from collections.abc import Callable, Iterator
from multiprocessing.queues import SimpleQueue

import pytest
from attrs import evolve

from kernforge.errors import ConflictError
from kernforge.storage import Query, Record, Storage

Opener = Callable[[], Storage]

_AWKWARD = "'; DROP TABLE records; -- 100%_ \\ \" \n\t 한글 🙂"


def _note(id: str, day: int, *labels: str, text: str = "", score: float = 0) -> Record:
    return Record(
        "notes", id, {"id": id}, labels, text, score, f"2026-01-{day:02}T00:00:00.000000Z"
    )


def _write_some(open_storage: Opener, writer: int) -> None:
    for number in range(5):
        open_storage().put([Record("notes", f"{writer}-{number}", {})])


def _write_batches(open_storage: Opener, name: str, acknowledged: SimpleQueue[str]) -> None:
    for batch in range(1000):
        label = f"{name}-{batch}"
        open_storage().put(Record("notes", f"{label}-{n}", {}, (label,)) for n in range(20))
        acknowledged.put(label)


class StorageContract:
    @pytest.fixture
    def open_storage(self) -> Opener:
        """A picklable function that opens one store, empty at first, each time it is called."""
        raise NotImplementedError

    @pytest.fixture
    def notes(self, open_storage: Opener) -> Storage:
        storage = open_storage()
        storage.put(
            [
                _note("a", 1, "red", "big", text="Pool LEAK in create", score=9),
                _note("b", 2, "red", text="누수 leak", score=1),
                _note("c", 3, "blue", "big", text="100% of it", score=5),
                Record("other", "a", {}, ("red",)),
            ]
        )
        return storage

    def test_a_new_store_is_empty(self, open_storage: Opener) -> None:
        storage = open_storage()
        assert storage.get("notes", "a") is None
        assert (storage.find(Query("notes")), storage.count(Query("notes"))) == ([], 0)
        assert (storage.collections(), storage.delete("notes", ["a"])) == ([], 0)

    def test_a_record_comes_back_as_written(self, open_storage: Opener) -> None:
        data = {"text": _AWKWARD, "big": 2**64 - 1, "none": None, "nested": [{"empty": ""}, 1.5]}
        record = Record(_AWKWARD, _AWKWARD, data, (_AWKWARD, ""), _AWKWARD, 2.5)
        open_storage().put([record])
        assert open_storage().get(_AWKWARD, _AWKWARD) == evolve(record, revision=1)
        assert open_storage().count(Query(_AWKWARD, id_start=_AWKWARD[:-1])) == 1

    def test_put_overwrites_and_keeps_the_creation_time(self, notes: Storage) -> None:
        notes.put([_note("a", 8, "first"), _note("a", 9, "second")])
        assert notes.get("notes", "a") == evolve(_note("a", 1, "second"), revision=2)
        assert notes.count(Query("notes")) == 3

    def test_put_is_all_or_none(self, notes: Storage) -> None:
        def failing() -> Iterator[Record]:
            yield _note("d", 4)
            raise RuntimeError

        with pytest.raises(RuntimeError):
            notes.put(failing())
        assert notes.get("notes", "d") is None

    @pytest.mark.parametrize(
        ("query", "expected"),
        [
            (Query("notes"), "cba"),
            (Query("notes", order="oldest"), "abc"),
            (Query("notes", order="score"), "acb"),
            (Query("notes", limit=1, offset=1), "b"),
            (Query("notes", ids=("a", "c", "z")), "ca"),
            (Query("notes", ids=()), ""),
            (Query("notes", id_start="b"), "b"),
            (Query("notes", id_start="%"), ""),
            (Query("notes", labels=("red", "big")), "a"),
            (Query("notes", any_labels=(("red", "blue"), ("big",))), "ca"),
            (Query("notes", without_labels=("big",)), "b"),
            (Query("notes", words=("leak", "POOL"), order="relevance"), "ab"),
            (Query("notes", words=("누수",)), "b"),
            (Query("notes", words=("%",)), "c"),
            (Query("notes", words=("\udcff", "pool"), order="relevance"), "a"),
            (Query("notes", min_score=5), "ca"),
            (Query("notes", since="2026-01-02"), "cb"),
        ],
    )
    def test_queries(self, notes: Storage, query: Query, expected: str) -> None:
        assert "".join(record.id for record in notes.find(query)) == expected

    def test_counts(self, notes: Storage) -> None:
        assert notes.count(Query("notes", labels=("red",), limit=1)) == 2
        assert notes.count_labels(Query("notes", labels=("big",))) == {
            "big": 2,
            "red": 1,
            "blue": 1,
        }
        assert notes.collections() == ["notes", "other"]

    def test_delete_keeps_to_its_collection(self, notes: Storage) -> None:
        assert notes.delete("notes", ["a", "z"]) == 1
        assert notes.get("notes", "a") is None
        assert notes.get("other", "a") is not None

    def test_update_refuses_a_stale_revision(self, notes: Storage) -> None:
        seen = notes.get("notes", "a")
        assert seen is not None
        winner = notes.update(evolve(seen, text="first"))
        for stale in (evolve(seen, text="second"), _note("a", 1)):
            with pytest.raises(ConflictError):
                notes.update(stale)
        assert notes.get("notes", "a") == winner == evolve(seen, text="first", revision=2)

    def test_secrets_are_not_stored(self, open_storage: Opener) -> None:
        secret = "ghp_" + "a" * 36
        open_storage().put([Record("notes", "a", {"log": [f"x {secret}"]}, (secret,), secret)])
        assert secret not in repr(open_storage().get("notes", "a"))

    def test_concurrent_writers_lose_nothing(self, open_storage: Opener) -> None:
        with multiprocessing.get_context("spawn").Pool(4) as pool:
            pool.starmap(_write_some, [(open_storage, writer) for writer in range(4)], 1)
        assert open_storage().count(Query("notes")) == 20

    def test_a_killed_writer_loses_no_acknowledged_batch(self, open_storage: Opener) -> None:
        context = multiprocessing.get_context("spawn")
        for attempt in range(3):
            queue: SimpleQueue[str] = context.SimpleQueue()
            writer = context.Process(target=_write_batches, args=(open_storage, attempt, queue))
            writer.start()
            acknowledged = {queue.get() for _ in range(attempt + 1)}
            writer.join(0.015 * attempt)
            writer.kill()
            writer.join()
            batches = open_storage().count_labels(Query("notes"))
            assert acknowledged <= batches.keys()
            assert set(batches.values()) == {20}
