"""The tools that name other tools, and the original Kernforge's arguments."""

import shutil
from pathlib import Path

import pytest

from kernforge import KernforgeError
from kernforge_mcp.arguments import understood
from kernforge_mcp.catalog import Catalog
from kernforge_mcp.requests import Access

EXAMPLE = Path(__file__).parents[2] / "examples" / "sensorhub"
ORIGINAL_ARGUMENTS = """
review request target mode paths diff code include_git_diff no_model response_format
look request target file
guide request target file symptom goal execution_mode
status detail
artifact_index max_recent
analyze_project mode goal paths max_total_shards
latest_analysis document
read_analysis_doc document
analysis_context query include_json
find_root_cause problem pattern_pack_paths max_total_shards
evidence_search query limit
memory_search query limit dashboard
verify mode paths execute
verification_history all tags limit include_json
source_scan action id limit only_slugs skip_slugs files filter verdict reason
source_candidate_list limit
source_candidate_show id
fuzz request target file mode
fuzz_targets query limit
fuzz_workflow query candidate_id source_scan execute
fuzz_func query execute approve_recovered_build source_scan
fuzz_func_preview query include_plan
fuzz_func_build query approve_recovered_build timeout_sec
fuzz_func_status id limit
fuzz_artifacts id artifact
fuzz_campaign_status id limit
fuzz_campaign_run execute name
"""


@pytest.fixture
def call(project):
    def run(name, *allow, **arguments):
        catalog = Catalog(project.app(), Access(allow=allow))
        return catalog.call(catalog.app, name, arguments).data

    return run


def names(result):
    return [each["name"] for each in result["tools"]]


def test_only_tools_that_the_client_may_call_are_named(sample, call):
    assert names(call("kernforge_guide", request="touch and write")) == []
    assert names(call("kernforge_guide", "touch", request="touch")) == ["kernforge_touch"]
    assert names(call("tool_search", tool_name_filter="_AC")) == ["kernforge_act"]
    assert "kernforge_touch" not in names(call("tool_search"))


def test_a_route_is_a_call_that_is_ready_to_make(project, call):
    project.plugins = ["mcp", "review", "root-cause"]
    (review,) = call("kernforge", request="is it safe?", code="int x;")["tools"]
    assert review["name"] == "kernforge_review"
    assert review["call"] == {"request": "is it safe?", "code": "int x;"}
    (chosen,) = call("kernforge", request="it hangs", choice="find_root_cause")["tools"]
    assert chosen["call"] == {"problem": "it hangs"}


def test_a_look_gives_the_definition_and_the_bugs_on_its_paths(project, call, monkeypatch):
    monkeypatch.setenv("KERNFORGE_JOBS", "1")
    shutil.copytree(EXAMPLE, project.root, dirs_exist_ok=True)
    project.plugins = ["mcp", "scan"]
    look = call("kernforge_look", target="ChannelSetLabel")
    assert [each["file"] for each in look["symbols"]] == ["channel.c"]
    assert {each["function"] for each in look["findings"]} == {"ChannelSetLabel"}
    with pytest.raises(KernforgeError, match="outside the workspace"):
        call("kernforge_look", file="../a.c")
    project.plugins = ["mcp"]
    assert call("kernforge_look", target="ChannelSetLabel")["findings"] == []


def test_no_argument_of_the_original_is_refused_by_name(project):
    catalog = Catalog(project.app(), Access())
    for tool, *keys in map(str.split, ORIGINAL_ARGUMENTS.strip().splitlines()):
        properties = catalog.schema(f"kernforge_{tool}")["properties"]
        taken = understood(tool, dict.fromkeys(keys, "x"), properties).arguments
        assert taken.keys() <= properties.keys(), tool


def test_a_renamed_path_is_still_confined(project, call):
    project.plugins = ["mcp", "analysis"]
    with pytest.raises(KernforgeError, match="outside the workspace"):
        call("kernforge_analyze_project", paths=["../other"])


def test_an_argument_without_effect_is_named_in_the_result(sample, call):
    assert call("kernforge_status", detail=True)["ignored_arguments"] == ["detail"]
    guide = call("kernforge_guide", symptom="acts", goal="other")
    assert (names(guide), guide["ignored_arguments"]) == (["kernforge_act"], ["goal"])


def test_a_number_as_text_and_a_lone_item_are_understood(sample, call):
    assert call("kernforge_act", files="a.c", max_chars="2000") == {"result": ["a.c"]}


@pytest.mark.parametrize(("asked", "most"), [(0, 60_000), (1, 1_000), (10**9, 1_000_000)])
@pytest.mark.limit
def test_a_result_keeps_to_its_limits(asked, most, sample):
    catalog = Catalog(sample.app(), Access())
    arguments = {"how": "huge", "max_chars": asked}
    assert most - 500 < len(catalog.call(catalog.app, "kernforge_act", arguments).text) <= most


@pytest.mark.limit
def test_an_error_and_a_guide_keep_to_their_limits(project, talk_inside):
    async def conversation(client):
        guide = {"request": "list find get pack function workspace run answer", "limit": 99}
        return [
            (await client.call_tool("kernforge_guide", arguments)).structured_content
            for arguments in (guide, {"x" * 5000: 1})
        ]

    guide, failure = talk_inside(conversation)
    assert (len(guide["tools"]), len(failure["error"]["message"])) == (20, 2000)
