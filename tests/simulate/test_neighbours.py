"""What the real scanner and fuzzer store is what the lenses read."""

import shutil
from pathlib import Path

from kernforge.testing import require_program

EXAMPLE = Path(__file__).parents[2] / "examples/sensorhub"


def test_findings_and_crashes_are_cited(project):
    def cited():
        result = project.run("simulate", "tamper-surface", "sensorhub.sys", "--json").json
        return {risk["rule"]: risk["records"] for risk in result["findings"]}

    require_program("clang")
    shutil.copytree(EXAMPLE, project.root, dirs_exist_ok=True)
    found = {one["function"]: one["id"] for one in project.run("scan", "--json").json["findings"]}
    assert {one["id"] for one in cited()["serious-finding"]} == set(found.values())

    bug = found["ChannelSetLabel"]
    project.run("fuzz-func", "--from-candidate", bug, "--native", "--seconds", "1")
    confirmed = cited()["confirmed-bug"]
    assert bug in [one["id"] for one in confirmed]
    crashes = [one["summary"] for one in confirmed if one["kind"] == "fuzz_native_result"]
    assert any("ChannelSetLabel" in summary for summary in crashes)
