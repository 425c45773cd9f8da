"""The providers that users may name."""

from __future__ import annotations

import difflib
import functools
import tomllib
from pathlib import Path

from kernforge.app import App
from kernforge.errors import KernforgeError
from kernforge_models.providers import Provider


@functools.cache
def built_in() -> list[Provider]:
    tables = tomllib.loads(Path(__file__).with_name("providers.toml").read_text(encoding="utf-8"))
    for table in tables.values():
        if "transport" in table:
            table["transport"] = f"kernforge_models.transports.{table['transport']}"
    return [Provider(name, **table) for name, table in tables.items()]


def providers(app: App) -> list[Provider]:
    every = [*built_in(), *app.collect("kernforge_models_providers")]
    return list({provider.name: provider for provider in every}.values())


def find(app: App, name: str) -> Provider | None:
    wanted = name.strip().lower()
    return next((each for each in providers(app) if wanted in (each.name, *each.aliases)), None)


def nearly(app: App, name: str) -> bool:
    """Whether this is more likely a misspelt provider than a model."""
    return bool(difflib.get_close_matches(name, [each.name for each in providers(app)], 1, 0.82))


def require(app: App, name: str) -> Provider:
    if provider := find(app, name):
        return provider
    known = ", ".join(each.name for each in providers(app))
    raise KernforgeError(f"there is no provider {name!r}: use {known}")
