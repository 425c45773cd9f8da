"""The rows of docs/limits.md that the other tests do not try."""

import pytest

from kernforge_goals import state


@pytest.mark.parametrize("heading", ["Acceptance Criteria", "Execution Plan"])
def test_a_list_of_ones_own_is_refused_past_a_hundred(studio, heading):
    studio.project.write("GOAL.md", f"# {heading}\n" + "- step\n" * 101)
    assert "at most 100 items" in studio.run("goal", "@GOAL.md").err
    assert studio.server.requests == []


def test_a_models_list_is_cut(studio):
    studio.slices = [f"Step {number}" for number in range(101)]
    assert len(studio.run("goal", "do it all", "--no-run").json["plan"]["slices"]) == 100


def test_features_are_listed_to_a_limit_and_worked_on_one_at_a_time(project):
    project.plugins = ["goals"]
    project.run("new-feature", "add one")
    newest = project.run("new-feature", "add two", "--json").json
    assert project.run("new-feature", "list", "--limit", "1", "--json").json["features"] == [newest]
    assert project.run("new-feature", "--id", "latest", "--json").json == newest
    with state.exclusively(project.app(), "feature"):
        assert "another process is working" in project.run("new-feature", "next").err
    project.write(newest["artifacts"][0], "x" * ((1 << 20) + 1))
    assert "larger than 1 MiB" in project.run("new-feature").err
