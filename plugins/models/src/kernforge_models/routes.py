"""From settings to the route that serves each role."""

from __future__ import annotations

import os
from urllib.parse import urlsplit

from attrs import evolve

from kernforge.app import App
from kernforge.chat import Role
from kernforge.errors import KernforgeError
from kernforge.ids import unknown
from kernforge.serial import from_data, read_json
from kernforge_models import catalog
from kernforge_models.providers import Provider, Route
from kernforge_models.settings import ModelSettings, Profile, Target

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
ROLE_KEYS: dict[Role, str] = {
    "analysis_worker": "project_analysis.worker_profile",
    "analysis_reviewer": "project_analysis.reviewer_profile",
    "cross_review": "cross_review_profile",
}
MAIN_KEYS = ("provider", "model", "base_url", "reasoning_effort", "service_tier", "api_key")


def route(app: App, role: Role) -> Route | None:
    main = main_target(app)
    own = own_target(app, role)
    if own is None:
        return None if role == "cross_review" or not _is_set(main) else resolve(app, main)
    found = resolve(app, inheriting(app, own, main))
    if role == "cross_review" and found.effort not in ("xhigh", "max"):
        return evolve(found, effort="high")
    return found


def fallbacks(app: App, role: Role) -> list[Route]:
    """None for a role's own model: another in its place might not be independent, or private."""
    if own_target(app, role):
        return []
    main = main_target(app)
    return [
        resolve(app, find_profile(app, name) or evolve(main, model=name))
        for name in app.settings.get(ModelSettings).fallback_models
    ]


def main_target(app: App) -> Target:
    """The files' keys, or a profile named for this run, under the keys given for this run."""
    profile = _chosen_profile(app)
    by_flag = profile and app.settings.value("active_profile_key").source == "--set"
    given = {
        each.key: each.value
        for each in map(app.settings.value, MAIN_KEYS)
        if each.source == "--set" or (for_this_run(each.source) and not by_flag)
    }
    base = profile or saved_target(app)
    if base.provider and not same_provider(
        app, given.get("provider", base.provider), base.provider
    ):
        base = Target()  # one provider's address and key must never go to another
    return evolve(base, **given)


def saved_target(app: App) -> Target:
    return Target(**{key: app.settings.value(key, saved=True).value for key in MAIN_KEYS})


def own_target(app: App, role: Role) -> Target | None:
    if role == "main":
        return None
    value = app.settings.value(ROLE_KEYS[role])
    profile = None if for_this_run(value.source) else _chosen_profile(app)
    target: Target | None = getattr(profile.role_models, role, None) if profile else value.value
    return target if target and _is_set(target) else None


def find_profile(app: App, name: str) -> Profile | None:
    profiles = app.settings.get(ModelSettings).profiles
    return next((each for each in profiles if each.name.casefold() == name.casefold()), None)


def require_profile(app: App, name: str) -> Profile:
    """A saved profile, else the model keys of `NAME.config.json` in the personal folder."""
    if profile := find_profile(app, name):
        return profile
    for path in app.home.glob("*.config.json"):
        if path.name.casefold() == f"{name}.config.json".casefold():
            return evolve(from_data(read_json(path), Profile, str(path)), name=name)
    raise unknown("profile", name, "profile list")


def for_this_run(source: str) -> bool:
    return source == "--set" or source.startswith("KERNFORGE_")


def same_provider(app: App, one: str, other: str) -> bool:
    return (catalog.find(app, one) or one) == (catalog.find(app, other) or other)


def resolve(app: App, target: Target) -> Route:
    if not target.provider:
        raise KernforgeError(
            f"the model {target.model!r} has no provider: run `kernforge model PROVIDER MODEL`"
        )
    provider = catalog.require(app, target.provider)
    model = target.model.strip() or provider.default_model
    if not model:
        raise KernforgeError(
            f"no model is chosen at {provider.name}: run `kernforge model {provider.name} MODEL`"
        )
    settings = app.settings.get(ModelSettings)
    command = {
        "anthropic-claude-cli": (settings.claude_cli_path, *settings.claude_cli_args),
        "codex-cli": (settings.codex_cli_path, *settings.codex_cli_args),
    }.get(provider.name, ())
    return Route(
        provider,
        model,
        "" if command else endpoint(provider, target.base_url),
        effort(target.reasoning_effort),
        target.service_tier,
        settings.temperature,
        command,
        target.api_key.strip(),
    )


def effort(text: str) -> str:
    level = text.strip().lower()
    if level in ("", "default", "undefined"):
        return ""
    if level not in EFFORTS:
        raise KernforgeError(f"there is no effort {text!r}: use {', '.join(EFFORTS)} or default")
    return level


def endpoint(provider: Provider, given: str) -> str:
    """The address as people paste it, made into the one that requests' paths are added to."""
    text = given.strip() or (provider.name == "ollama" and _ollama_host()) or provider.base_url
    if not text:
        if provider.transport.startswith("kernforge_models."):
            raise KernforgeError(f"{provider.name} needs an address: set base_url or --base-url")
        return ""
    try:
        url = urlsplit(text if "://" in text else f"http://{text}")
        valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        valid = False
    if not valid or "@" in url.netloc or url.query or not text.isprintable() or " " in text:
        raise KernforgeError("base_url must be like https://HOST/v1, with no password or query")
    path = url.path.rstrip("/")
    for suffix in ("/chat/completions", "/responses", "/messages"):
        path = path.removesuffix(suffix)
    if provider.transport.endswith(".messages"):
        path = path.removesuffix("/v1") + "/v1"
    usual = urlsplit(provider.base_url).path if provider.base_url else "/v1"
    return f"{url.scheme}://{url.netloc}{path or usual}"


def _ollama_host() -> str:
    # OLLAMA_HOST is also the address that the server binds, where the port may be left out.
    host = os.environ.get("OLLAMA_HOST", "").strip().replace("0.0.0.0", "localhost")
    return host if not host or ":" in host else f"{host}:11434"


def _chosen_profile(app: App) -> Profile | None:
    """`profile use` copies a profile into the files, so only one named for this run overlays."""
    value = app.settings.value("active_profile_key")
    return require_profile(app, value.value) if value.value and for_this_run(value.source) else None


def _is_set(target: Target) -> bool:
    return bool(target.provider or target.model)


def inheriting(app: App, own: Target, main: Target) -> Target:
    if own.provider and not same_provider(app, own.provider, main.provider):
        return own
    shared = own.base_url in ("", main.base_url)
    return evolve(
        own,
        provider=main.provider,
        base_url=own.base_url or main.base_url,
        api_key=own.api_key or (main.api_key if shared else ""),
    )
