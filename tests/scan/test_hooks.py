"""The scanner as other plugins see it: tools, the analyzer, the verifier and the doctor."""

import pytest

from kernforge import KernforgeError


def test_tools(driver):
    call = driver.project.app().call_tool
    found = call("source_scan", {"files": ["driver.c"], "only_slugs": ["double-free"]})["findings"]
    assert found == call("source_candidate_list", {"limit": 1})["findings"]
    assert found == [call("source_candidate_show", {"id": "latest"})["finding"]]
    verdict = {"action": "revalidate", "verdict": "source-false-positive", "reason": "unreachable"}
    call("source_scan", verdict | {"id": found[0]["id"]})
    left = call("source_scan_run", {})["findings"]
    assert [each["function"] for each in left] == ["Leak"]
    assert call("source_scan", {"action": "list"})["findings"] == left
    assert call("source_scan", {"action": "show"})["finding"] == left[0]
    assert call("source_scan", {"action": "status"})["statuses"]["source-false-positive"] == 1
    assert (
        call("source_scan", {"action": "explain", "slug": "double-free"})["rules"][0]["cwe"] == 415
    )
    with pytest.raises(KernforgeError, match="action"):
        call("source_scan", {"action": "erase"})


def test_the_analyzer_stores_its_findings_and_accepts_a_project_with_no_c(driver):
    (analyzer,) = driver.project.app().analyzers()
    assert [each.function for each in analyzer.run([])] == ["Twice", "Leak"]
    assert list(driver.listed()) == ["Twice", "Leak"]
    script = driver.project.write("tools/a.py", "")
    assert not analyzer.run([script]) and not analyzer.run([script.parent])


def verify(driver, *changed, full=False):
    steps = driver.project.app().collect("kernforge_verifiers", changed=changed, full=full)
    return steps[0].run() if steps else None


def test_the_verifier_fails_on_new_findings_until_they_are_pushed(driver, git):
    git.commit()
    git("push", "-q", "origin", "main")
    assert verify(driver, "README.md", "deleted.c") is None
    driver.edit("void Twice", "\nvoid Twice")
    assert verify(driver, "driver.c").status == "passed"
    driver.edit("void Twice", driver.double_free("New") + "void Twice")
    for _ in ("uncommitted", "unpushed"):
        result = verify(driver, "driver.c")
        assert result.status == "failed"
        assert result.detail.startswith("1 finding") and "driver.c:6: high" in result.detail
        git.commit()


def test_the_verifier_counts_every_finding_when_git_cannot_tell_what_is_new(driver, git):
    assert verify(driver, "driver.c").detail.startswith("2 findings")
    git.commit()
    assert verify(driver, "driver.c").status == verify(driver, full=True).status == "failed"


def test_the_verifier_follows_a_changed_header(driver, git):
    driver.project.write("a.c", f'#include "a.h"\n#if ON\n{driver.double_free("A")}#endif\n')
    driver.project.write("a.h", "#define ON 0\n")
    git.commit()
    driver.project.write("a.h", "#define ON 1\n")
    assert "a.c:6: high" in verify(driver, "a.h").detail


def test_the_verifier_does_not_pass_what_it_could_not_read(driver):
    driver.project.write("a.c", "int F(int a) { a > ; }")
    assert verify(driver, "a.c").status == "unavailable"


def test_doctor_tries_z3(driver, monkeypatch):
    def status():
        checks = driver.project.app().collect("kernforge_doctor")
        return next(check.status for check in checks if check.name == "z3")

    assert status() == "ok"
    monkeypatch.delattr("z3.Solver")
    assert status() == "fail"
