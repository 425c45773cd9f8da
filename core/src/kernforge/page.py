"""The one look that every HTML report shares. Pages are self-contained and work offline."""

from __future__ import annotations

import base64
import hashlib
import re
from datetime import UTC, datetime
from html import escape
from importlib.resources import files

from kernforge.output import plain


def prose(text: str) -> str:
    """Users' text as HTML, in which only a `code` span is markup."""
    return re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escape(plain(text)))


def page(title: str, body: str, *, style: str = "", script: str = "", dated: bool = False) -> str:
    """A whole document around `body`, which the caller has already escaped.

    Its content policy runs `script` and nothing else, and loads nothing from anywhere. A page that
    shows a changing state is `dated`; any other is the same whenever it is written.
    """
    from importlib.metadata import version

    time = f" at {datetime.now(UTC):%Y-%m-%d %H:%M} UTC" if dated else ""
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
    policy += f"; script-src 'sha256-{digest}'"
    shared_style = (files("kernforge") / "page.css").read_text("utf-8")
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{escape(title)} - Kernforge</title>
<style>{shared_style}{style}</style>
</head>
<body>
<header><span class="brand">Kernforge</span><h1>{escape(title)}</h1></header>
<main>{body}</main>
<footer>Written by Kernforge {version("kernforge-core")}{time}</footer>
<script>{script}</script>
</body>
</html>
"""
