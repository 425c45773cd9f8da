"""The reports: terminal, SARIF, GitHub, Markdown, HTML and the page of rules."""

import json
import os
import sys
from pathlib import Path

import click
import jsonschema
import pytest

from kernforge.records import Finding, Step
from kernforge_scan.formats import markdown, reference, text, words
from kernforge_scan.rules import builtin_rules
from kernforge_scan.workflow.model import ScanResult, Stats
from kernforge_scan.workflow.sources import Sources


def finding(message, *steps, **more):
    return Finding(
        "sc-1", "double-free", "double-free", "high", "high", "a.c", 2, "F", message, steps, **more
    )


def test_a_finding_reads_like_a_compiler_error(project, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    project.write("a.c", "\tif (size>8) /* \x1b[2J */\n\t\t/* 복사 */ Copy(to, size);\n")
    project.write("b.c", "F(size);\n")
    steps = (
        Step("b.c", 1, "G", "calls F"),
        Step("a.c", 1, "F", "`size > 8` is true"),
        Step("a.c", 2, "F", "`to` overflows"),
    )
    found = finding("too long", *steps, counterexample={"size": 33}, cwe=119, fix="Check it.")
    rendered = click.unstyle(text.finding(found, Sources(project.root), "kernforge go"))
    assert rendered.splitlines() == [
        "high[double-free]: too long",
        " --> a.c:2 in F",
        "  |",
        " ::: b.c:1 in G",
        "1 | F(size);",
        "  | - 1. calls F",
        "  |",
        " ::: a.c:1 in F",
        "1 | if (size>8) /* ?[2J */",
        "  |     ------ 2. `size > 8` is true",
        "2 |     /* 복사 */ Copy(to, size);",
        "  |                     ^^ 3. `to` overflows",
        "  |",
        "  = trigger: size = 33 (0x21)",
        "  = fix:     Check it.",
        "  = about:   CWE-119, double-free, high confidence, sc-1",
        "  = next:    kernforge go",
    ]


def test_a_leak_ends_at_the_exit_that_loses_it(driver):
    report = driver.run("scan", "--filter", "Leak").out
    assert "13 |     return 2;\n   |     ^^^^^^^^^ " in report
    assert "early = 4096 (0x1000)" in report and "\x1b" not in report


def test_values_are_in_hex_where_that_is_natural():
    values = [words.value(each) for each in (-1, 8, 32, 0x222003, "NULL")]
    assert values == ["-1", "8", "32 (0x20)", "0x222003", "NULL"]


@pytest.fixture
def sarif(driver, tmp_path):
    """With a suppressed finding, a skipped file and a file outside the workspace."""
    driver.edit("block);\n}", "block); // kernforge-ignore double-free: a test hook\n}")
    driver.path.rename(driver.path.with_name("my driver#1.c"))
    (outside := tmp_path / "outside.c").write_text(driver.double_free("Outside"))
    return driver.run("scan", ".", outside, "gone.c", "--show-dismissed", "--format", "sarif").json


def test_sarif_has_flows_fingerprints_and_suppressions(sarif, driver, tmp_path):
    (run,) = sarif["runs"]
    outside, twice, leak = run["results"]
    rule = run["tool"]["driver"]["rules"][leak["ruleIndex"]]
    assert rule["id"] == leak["ruleId"] and "external/cwe/cwe-401" in rule["properties"]["tags"]
    assert (twice["level"], leak["level"]) == ("error", "warning")
    assert leak["partialFingerprints"] == {"kernforgeId/v1": driver.listed()["Leak"]["id"]}
    flow = leak["codeFlows"][0]["threadFlows"][0]["locations"]
    assert flow[-1]["location"]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20driver%231.c", "uriBaseId": "SRCROOT"},
        "region": {"startLine": 13, "snippet": {"text": "        return 2;"}},
    }
    artifact = outside["locations"][0]["physicalLocation"]["artifactLocation"]
    assert artifact == {"uri": (tmp_path / "outside.c").resolve().as_uri()}
    assert twice["suppressions"] == [{"kind": "inSource", "justification": "a test hook"}]
    (notice,) = run["invocations"][0]["toolExecutionNotifications"]
    assert notice["message"] == {"text": "there is no such path"}


@pytest.mark.skipif(not {"SARIF_SCHEMA", "CI"} & {*os.environ}, reason="SARIF_SCHEMA is not set")
def test_sarif_fits_the_official_schema(sarif):
    schema = json.loads(Path(os.environ["SARIF_SCHEMA"]).read_text("utf-8"))
    jsonschema.validate(sarif, schema, format_checker=jsonschema.FormatChecker())


def test_github_annotations_are_escaped_and_start_at_the_checkout(driver, monkeypatch):
    monkeypatch.setenv("GITHUB_WORKSPACE", str(driver.project.root.parent))
    driver.path.rename(driver.path.with_name("a,100%.c"))
    first, second, summary, *_ = driver.run("scan", "--format", "github").out.splitlines()
    assert first.startswith(
        "::error file=workspace/a%2C100%25.c,line=5,title=double-free (CWE-415)::"
    )
    assert second.startswith("::warning ") and "%0AFix: " in second
    assert summary.startswith("2 findings")


def test_markdown_keeps_source_text_as_text():
    found = finding("`a[i]` <img src=x> [link](y) ``\n# z")
    report = markdown.render(
        ScanResult((found,), Stats(1, 1, 1, 1), (), (), {}, (), "never", 0, "")
    )
    assert r"## high: `a[i]` \<img src=x> \[link\](y) \`\` \# z" in report


def test_one_scan_writes_several_files(driver):
    files = ("-o", "out/a.txt", "--sarif", "out/a.sarif", "--html", "out/a.html")
    done = driver.run("scan", *files, "--fail-on", "high")
    assert done.status == 1 and done.out.startswith("2 findings")
    out = driver.project.root / "out"
    assert (out / "a.txt").read_text().startswith("high[double-free]")
    assert len(json.loads((out / "a.sarif").read_text())["runs"][0]["results"]) == 2
    assert (out / "a.html").read_text("utf-8").startswith("<!doctype html>")


def open_report(project, page):
    findings = project.run("scan", "--html", "report.html", "--json").json["findings"]
    page.goto((project.root / "report.html").as_uri())
    return findings


def test_the_page_steps_through_a_path_across_files(example, page):
    found = next(f for f in open_report(example, page) if f["function"] == "ChannelSetLabel")
    page.fill("#filter", "setlabel")
    page.click("nav a:visible")
    page.wait_for_selector(f"article[data-id={found['id']}] #viewer")
    assert page.locator("nav a:visible").count() == page.locator("article:visible").count() == 1
    assert page.is_disabled("#back")
    steps = list(dict.fromkeys((s["file"], s["line"], s["note"]) for s in found["trace"]))
    assert len({file for file, _, _ in steps}) == 2
    for file, line, _ in steps:
        assert page.inner_text("#place") == f"{file}:{line}"
        code = (example.root / file).read_text().splitlines()[line - 1]
        assert page.text_content("#source .current") == code
        frame, row = (page.locator(each).bounding_box() for each in ("#source", ".current"))
        assert frame["y"] <= row["y"] < frame["y"] + frame["height"]
        page.keyboard.press("ArrowRight")
    assert page.is_disabled("#forward") and page.is_visible(".callout.last")
    page.click("#back")
    assert page.inner_text("#position") == f"Step {len(steps) - 1} of {len(steps)}"
    page.click("article:visible li >> nth=1")
    assert page.inner_text("#position").startswith("Step 2 ")
    page.select_option("#severity", "low")
    assert page.is_visible("#no-match")


def test_the_page_keeps_source_as_text_and_may_be_empty(driver, page):
    markup = "</template><img src=x><script>document.title='x'</script>"
    driver.edit("ExFreePool(block);", f"ExFreePool(block); // {markup}")
    driver.path.rename(driver.path.with_name("a&'.c" if sys.platform == "win32" else '"><b>.c'))
    open_report(driver.project, page)
    assert markup in page.inner_text("#source .current")
    assert page.locator("img, b").count() == 0
    driver.run("scan", "--only", "irql-too-high", "--html", "report.html")
    page.reload()
    assert page.inner_text("#summary").startswith("No findings.")


def test_the_page_of_rules_is_current():
    page = (Path(__file__).parents[2] / "docs/scan-rules.md").read_text("utf-8")
    command = "python -m kernforge_scan.formats.reference docs/scan-rules.md"
    assert page == reference.render(builtin_rules().values()), f"run: {command}"


def test_explain(driver):
    def slugs(*name):
        rules = driver.run("source-scan", "explain", *name, "--json").json["rules"]
        return [rule["slug"] for rule in rules]

    assert slugs() == list(builtin_rules())
    assert slugs("double-free") == ["double-free"]
    assert slugs("irql") == ["irql-too-high", "irql-paged-memory"]
    assert "definitions/415.html" in driver.run("source-scan", "explain", "double-free").out
    assert "irql-too-high " in driver.run("source-scan", "explain").out
    assert driver.run("source-scan", "explain", "nothing").status == 2
