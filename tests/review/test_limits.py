"""The rows of docs/limits.md that tests/end-to-end/test_limits.py does not try."""

import random

import pytest

from kernforge import KernforgeError, locks
from kernforge_review import (
    assignment,
    changes,
    ledger,
    matching,
    patches,
    pull_request,
    selections,
    state,
)
from kernforge_review.changes import Change
from kernforge_review.model import ReviewFinding
from kernforge_review.reports import diffpage


def new_file(name, line=1, text="x"):
    return f"--- /dev/null\n+++ b/{name}\n@@ -0,0 +{line} @@\n+{text}\n"


@pytest.mark.parametrize(
    ("files", "line", "figure"),
    [(5001, 1, "5,000"), (1, 1_000_001, "1,000,000"), (4000, 1_000_000, "5,000,000 lines")],
)
def test_too_much_in_a_diff(project, files, line, figure):
    diff = "".join(new_file(f"{number}.c", line) for number in range(files))
    with pytest.raises(KernforgeError, match=figure):
        patches.from_diff(project.root, diff)


def test_too_much_text_is_refused_before_the_rest_is_read():
    endless = iter(lambda: Change("a.c", None, ("x" * 1_000_000,)), None)
    with pytest.raises(KernforgeError, match="250,000,000 characters"):
        changes.bounded(endless)


def test_a_large_file_on_either_side_is_only_listed(driver):
    large = "x" * (changes.MAX_FILE_BYTES + 1)
    driver.project.write("a.txt", large)
    driver.git.commit()
    driver.project.write("a.txt", "small")
    driver.project.write("b.txt", large)
    driver.harmless()
    assert driver.review()["notes"] == ["Not read, being binary, large or a link: a.txt, b.txt."]
    assert "+    return Seconds * 500;" in driver.project.run("diff").out


@pytest.mark.parametrize("comparisons", [0, 40, matching.MAX_COMPARISONS])
def test_a_comparison_is_true_however_early_it_gives_up(monkeypatch, comparisons):
    monkeypatch.setattr(matching, "MAX_COMPARISONS", comparisons)
    chance = random.Random(1)
    for _ in range(300):
        old, new = (chance.choices("abc", k=chance.randrange(12)) for _ in "ab")
        rebuilt = []
        for tag, i1, i2, j1, j2 in matching.Matcher(old, new).get_opcodes():
            rebuilt += old[i1:i2] if tag == "equal" else new[j1:j2]
        assert rebuilt == new


def test_a_generated_table_is_compared_at_once():
    table = tuple(f"{number % 101}," for number in range(100_000))
    assert Change("t.h", table, (*table[:500], "x", *table[501:])).edits == [
        ("replace", 500, 501, 500, 501)
    ]
    assert len(Change("t.h", ("a", *table, "a"), ("b", *table, "b")).edits) == 1


def test_renames_are_not_sought_among_too_many_files():
    gone = [Change(f"old/{n}", (str(n),), None) for n in range(201)]
    new = [Change(f"new/{n}", None, (str(n),)) for n in range(200)]
    assert len(changes._with_renames(gone[:200] + new)) == 200
    assert len(changes._with_renames(gone + new)) == 401


def test_the_text_rules_read_the_start_of_a_line_and_report_ten(project):
    project.plugins = ["review"]
    token = "ghp_" + "a1B2" * 9
    project.write("a.txt", f"{' ' * 1000}{token}\n" + "".join(f"<<<<<<< {n}\n" for n in range(11)))
    found = project.run("review", "a.txt", "--json").json["findings"]
    assert [each["category"] for each in found] == ["merge_conflict"] * 10


def test_the_oldest_id_is_forgotten():
    book = ledger.Ledger(ids={str(number): number for number in range(1, 5001)})
    assert book.numbered(ReviewFinding("low", "style", "", "text", key="new")).id == "RF-5001"
    assert ("1" in book.ids, len(book.ids)) == (False, 5000)


def test_a_model_reads_twenty_parts(driver, model_server, monkeypatch):
    monkeypatch.setattr("kernforge_review.lanes.models._LONGEST_BATCH", 1)
    driver.project.plugins += ["models"]
    model_server.default = {"findings": []}
    driver.project.write("a.txt", "line\n" * 30)
    review = driver.project.run("--set", "review.second_pass=false", "review", "--json").json
    assert len(model_server.requests) == 20
    assert "read only 20 of" in review["notes"][0]


def test_a_body_for_github_is_cut_between_findings():
    body = pull_request._for_github("\n#### RF-001\n\ntext" * 4000)
    assert body.endswith("text\nThe rest is too long for GitHub.\n")
    assert 59_000 < len(body) < 60_100


def test_selections(project):
    project.plugins = ["review"]
    project.write("a.c", "int x;\n" * 400)
    with selections.editing(project.app()) as stored:
        for end in range(301, 401):
            stored.add(selections.Selection("a.c", 1, end))
    assert "there are 100 selections" in project.run("open", "a.c:1").err
    (context,) = assignment.begin(project.app(), "hello", print, None)
    assert context.endswith("  300  int x;\n(read the file for the rest)")


def test_the_page_lists_a_file_that_it_has_no_room_for():
    page = diffpage.render("", [Change("a.c", None, ("unseen",) * 20_001)], [])
    assert ("Too much to show." in page, "unseen" in page) == (True, False)


def test_a_review_waits_only_so_long_for_another(project, monkeypatch):
    project.plugins = ["review"]
    monkeypatch.setattr(state, "_LOCK_SECONDS", 0)
    with state.locked(project.app()), pytest.raises(locks.Busy), state.locked(project.app()):
        pass
