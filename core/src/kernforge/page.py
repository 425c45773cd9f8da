"""The one look that every HTML report shares. Pages are self-contained and work offline."""

from __future__ import annotations

import base64
import hashlib
from html import escape
from importlib.resources import files


def page(title: str, body: str, *, style: str = "", script: str = "") -> str:
    """A whole document around `body`, which the caller has already escaped.

    Its content policy runs `script` and nothing else, and loads nothing from anywhere.
    """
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
<script>{script}</script>
</body>
</html>
"""
