"""A scan's result in the format that was asked for. Only that format's module is imported."""

from __future__ import annotations

import json
from functools import partial

from kernforge.app import App
from kernforge.serial import to_data
from kernforge_scan.analysis import rules
from kernforge_scan.workflow.model import ScanResult
from kernforge_scan.workflow.selection import next_command
from kernforge_scan.workflow.sources import Sources


def render(app: App, result: ScanResult, output_format: str) -> str:
    sources = Sources(app.workspace.root)
    match output_format:
        case "json":
            return json.dumps(to_data(result), indent=2)
        case "sarif":
            from kernforge_scan.formats import sarif

            return sarif.render(result, rules(app), sources, app.plugins.version("scan"))
        case "html":
            from kernforge_scan.formats import html

            return html.render(result, rules(app), sources, partial(next_command, app))
        case "markdown":
            from kernforge_scan.formats import markdown

            return markdown.render(result)
        case "github":
            from kernforge_scan.formats import github

            return github.render(result, sources.root)
    from kernforge_scan.formats import text

    findings = [text.finding(each, sources, next_command(app, each)) for each in result.findings]
    return "\n\n".join([*findings, text.summary(result)])
