"""The journal's limits that tests/end-to-end/test_limits.py does not try."""

import json

import pytest

from kernforge.errors import KernforgeError
from kernforge_decisions import journal


def other(text):
    rejected = [{"option_id": name, "reason": "no"} for name in ("spin", "push")]
    return {"selected_option_id": "", "custom_selection": text, "rejected_reasons": rejected}


@pytest.mark.parametrize(
    ("limit", "fields"),
    [
        (4096, lambda size: {"problem": "x" * size}),
        (4096, lambda size: {"selection_reason_raw": "x" * size}),
        (2048, lambda size: {"evidence_refs": ["x" * size]}),
        (1024, lambda size: other("x" * size)),
        (256, lambda size: {"decision_kind": "x" * size}),
        (64, lambda size: {"tags": list(map(str, range(size)))}),
    ],
)
def test_a_field_may_reach_its_limit_and_not_pass_it(project, proposal, answer, limit, fields):
    def recorded(size):
        draft = proposal | answer | fields(size)
        return project.run("decision", "record", "-", stdin=json.dumps(draft))

    assert recorded(limit).status == 0
    assert f"the limit is {limit:,}" in recorded(limit + 1).err


def test_a_record_of_over_1_mib_is_not_read(project, record, folder):
    with (folder / "records" / f"{record()['id']}.json").open("ab") as file:
        file.write(b" " * (1 << 20))
    assert "larger than 1 MiB" in project.run("decision", "list").err


def test_a_search_uses_40_words_and_a_tool_gives_50_results(project, record, listed):
    words = [f"w{number}x" for number in range(40)]
    first = record(problem=" ".join(words))
    assert listed(*words, "absent", command="search") == [first["id"]]
    assert listed(*words[1:], "absent", command="search") == []
    copies = [first | {"id": f"decision-{number}"} for number in range(50)]
    project.run("decision", "import", "-", stdin=json.dumps(copies))
    found = project.app().call_tool("decision_search", {"limit": 99})
    assert (len(found["decisions"]), found["total"]) == (50, 51)


def test_a_writer_gives_up_waiting(folder, monkeypatch):
    monkeypatch.setattr(journal, "LOCK_SECONDS", 0)
    held = journal.Journal(folder)
    with held.locked(), pytest.raises(KernforgeError, match="has kept"), held.locked():
        pass
