import json

import pytest

from kernforge_root_cause import patterns, words
from kernforge_root_cause.symptom import read_symptom

OURS = {
    "id": "title-lost",
    "title": "The banner is lost",
    "project_types": ["unreal5_game_server"],
    "symptoms": ["banner vanishes"],
    "root_causes": ["an empty title replaces it"],
    "code_signals": ["FString Title"],
    "sources": [{"type": "curated_seed", "evidence": "incident 12"}],
}


def pack(*entries):
    return json.dumps({"version": "1.0", "patterns": entries}, indent=1)


def run(project, *arguments):
    return project.run("root-cause-patterns", *arguments, "--json")


def test_built_in_packs_are_clean_and_reachable(project):
    assert run(project, "validate").json["problems"] == []
    known = patterns.load_patterns(project.app())
    assert len(known) == run(project, "validate").json["patterns"]
    for pattern in known:
        for phrase in pattern.symptoms:
            assert patterns.match([pattern], read_symptom(phrase), ()), (pattern.id, phrase)
    assert set(words.data("bugchecks")) - {s for each in known for s in each.symptoms} == set()


@pytest.mark.parametrize(
    ("kind", "symptom", "best"),
    [
        ("windows_kernel_driver", "bugcheck 0x44 under load", "irp-completed-twice"),
        ("windows_user_service", "The service never stops", "service-never-stops"),
        ("unreal5_game_server", "Health isn't replicated to late joiners", "not-replicated"),
        ("web_backend", "Customers are charged twice", "lost-update"),
        ("go-cli-agent", "It hangs when the output is large", "child-pipe-full"),
    ],
)
def test_match(project, kind, symptom, best):
    assert (
        run(project, "match", symptom, "--type", kind).json["matches"][0]["pattern"]["id"] == best
    )


def test_match_keeps_to_the_kind_of_workspace(project):
    project.write("app.py", "import flask\n\ndef index():\n    pass\n")
    result = run(project, "match", "BSOD on unload").json
    assert (result["project_types"], result["matches"]) == (["web_backend"], [])


def test_list_by_type(project):
    ids = {each["id"] for each in run(project, "list", "--type", "web_backend").json["patterns"]}
    assert {"stale-cache", "lock-order"} <= ids
    assert "raised-irql" not in ids
    assert "use any, go_cli_agent" in run(project, "list", "--type", "mainframe").err


@pytest.mark.parametrize(
    ("path", "arguments"),
    [
        (".kernforge/root_cause/pattern_pack.json", ()),
        (".kernforge/root_cause/pattern_packs/a.JSON", ()),
        ("packs/a.json", ("--pattern-pack", "packs")),
    ],
)
def test_own_pack_guides_the_search(project, find, path, arguments):
    symptom = "The banner vanishes after a while"
    assert find(symptom)["candidates"] == []
    project.write(path, pack(OURS).encode("utf-16"))
    best = find(symptom, *arguments)["candidates"][0]
    assert (best["function"], best["cause"]) == ("UParty::Rename", "an empty title replaces it")


def test_later_pack_replaces_a_pattern(project):
    project.write("a.json", pack(OURS | {"id": "lock-order"}))
    listed = run(project, "list", "--pattern-pack", "a.json").json["patterns"]
    assert [each["title"] for each in listed if each["id"] == "lock-order"] == [OURS["title"]]


@pytest.mark.parametrize(
    ("change", "level", "message"),
    [
        ({"id": "first"}, "error", "appears twice"),
        ({"id": "", "title": "!"}, "error", "no id"),
        ({"title": "", "symptoms": []}, "error", "no title"),
        ({"project_types": []}, "error", "no project type"),
        ({"code_signals": []}, "warning", "no code signals"),
        ({"root_causes": ["TODO"]}, "warning", "placeholder"),
        ({"sources": [{"type": "github_issue"}]}, "warning", "no source has a URL"),
        ({"likely_files": ["src/"]}, "warning", "too general"),
        ({"confidence": "High"}, "warning", "no source's is"),
    ],
)
def test_validate(project, change, level, message):
    text = pack(OURS | {"id": "first"}, OURS | change)
    project.write("a.json", text)
    outcome = run(project, "validate", "--in", "a.json")
    [problem] = outcome.json["problems"]
    assert (outcome.status, problem["level"]) == (int(level == "error"), level)
    assert message in problem["message"]
    assert problem["line"] == text[: text.rindex("\n  {")].count("\n") + 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"patterns": [\n{"symptom": ["a"]}]}', 'a.json:2: unknown key "symptom"'),
        ('{"version": "2.0", "patterns": []}', "version 2.0"),
        ('{"patterns": [{"title": "a"}]}', "no project type"),
        ("{", "not valid JSON"),
    ],
)
def test_broken_pack_stops_a_search(project, text, cause):
    project.write("a.json", text)
    outcome = project.run("find-root-cause", "hang on unload", "--pattern-pack", "a.json")
    assert outcome.status == 2
    assert cause in outcome.err


def test_match_points_to_the_project_type_that_has_a_pattern(project):
    command = ("root-cause-patterns", "match", "--json", "service does not stop", "--type")
    result = project.run(*command, "windows_kernel_driver").json
    assert not result["matches"]
    assert result["next"].endswith("--type windows_user_service")
    assert project.run(*command, "windows_user_service").json["matches"]


def test_normalize_with_no_saved_issues_names_the_step_before(project):
    assert "github-search" in project.run("root-cause-patterns", "normalize").err
