"""The topics that have canonical answers: those in `topics/`, and a user's own."""

from __future__ import annotations

import difflib
import functools
import re
from collections.abc import Collection
from pathlib import Path
from typing import ClassVar

from attrs import field, frozen

from kernforge import ids
from kernforge.errors import KernforgeError
from kernforge.rulefile import RuleFile
from kernforge_corpus import patterns

SCHEMA = "kernforge_canonical_topics_v1"
PRIORITIES = ("P0", "P1", "P2")
TOPIC_ID = re.compile(r"[a-z][a-z0-9_]{0,79}")
MAX_FUNCTIONS = 200


@frozen
class Expectation:
    """What the audit asks of an answer. The first four hold expressions over function names."""

    closed: ClassVar[bool] = True

    required: tuple[str, ...] = ()
    bonus: tuple[str, ...] = ()
    forbidden: tuple[str, ...] = ("^(mem(set|cpy|move|cmp)|__security_check_cookie|_guard_.*)$",)
    suspicious: tuple[str, ...] = ("^(sub_|nullsub_|Feature_)",)
    suspicious_tags: tuple[str, ...] = ("thunk", "library")
    phases: tuple[str, ...] = ()
    min_functions: int = 3
    min_edges: int = 1
    min_references: int = 0
    max_validation_warnings: int = 0


@frozen
class Topic:
    """With `lifecycle`, the topic is that ontology's trace. Otherwise it is `focused`."""

    closed: ClassVar[bool] = True

    id: str
    title: str = ""
    question: str = ""
    priority: str = "P2"
    keywords: tuple[str, ...] = ()
    lifecycle: str = ""
    seeds: tuple[str, ...] = ()
    queries: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    max_functions: int = 32
    references: tuple[str, ...] = ()
    expect: Expectation = field(factory=Expectation)

    @property
    def mode(self) -> str:
        return "lifecycle" if self.lifecycle else "focused"


@frozen
class _File:
    topics: tuple[Topic, ...]
    schema: str = SCHEMA


@functools.cache
def builtin() -> dict[str, Topic]:
    files = sorted(Path(__file__).with_name("topics").glob("*.json"))
    return {topic.id: topic for path in files for topic in read(path).values()}


def read(path: Path) -> dict[str, Topic]:
    file = RuleFile(path, _File)
    if file.value.schema != SCHEMA:
        raise file.error(f"this version reads the schema {SCHEMA}", "schema")
    topics: dict[str, Topic] = {}
    for number, topic in enumerate(file.value.topics):
        if problem := "its id is taken" if topic.id in topics else _problem(topic):
            raise file.error(f"topic {topic.id!r:.80}: {problem}", "topics", number)
        topics[topic.id] = topic
    return topics


def _problem(topic: Topic) -> str:
    if not TOPIC_ID.fullmatch(topic.id):
        return "an id is lower-case letters, digits and underscores"
    if topic.priority not in PRIORITIES:
        return "the priority must be P0, P1 or P2"
    if not (topic.lifecycle or topic.seeds or topic.queries or topic.tags):
        return "it needs a lifecycle, seeds, queries or tags"
    if not 1 <= topic.max_functions <= MAX_FUNCTIONS:
        return f"max_functions must be from 1 to {MAX_FUNCTIONS}"
    expect = topic.expect
    try:
        for expression in (*expect.required, *expect.bonus, *expect.forbidden, *expect.suspicious):
            patterns.compiled(expression)
    except KernforgeError as error:
        return str(error)
    return ""


def chosen(known: Collection[str], typed: str, listing: str) -> str:
    """The topic whose id is or starts with `typed`. `listing` is the command that has the ids."""
    wanted = typed.strip().lower()[:80]
    is_a_start = any(each.lower().startswith(wanted) for each in known)
    if not is_a_start and (close := difflib.get_close_matches(wanted, list(known), 3)):
        raise KernforgeError(f"there is no topic {typed!r:.80}: did you mean {' or '.join(close)}?")
    return ids.chosen(known, typed, "topic", f"corpus {listing}")
