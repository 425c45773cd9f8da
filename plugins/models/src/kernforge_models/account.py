"""What a provider says about itself: the models that it serves, and the money left."""

from __future__ import annotations

import json
from typing import Any

import httpx2

from kernforge.chat import ModelError
from kernforge_models import failures, transcript
from kernforge_models.providers import Route

_SECONDS = 10
_ODD_SHAPE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def models(route: Route) -> list[str]:
    anthropic = route.provider.transport.endswith(".messages")
    try:
        listed = _get(route, "/models?limit=1000" if anthropic else "/models")["data"] or ()
        return sorted(str(each["id"]) for each in listed)
    except _ODD_SHAPE:
        raise ModelError("request", f"{route.base_url} gave no list of models") from None


def balance(route: Route) -> dict[str, str]:
    """Empty for a provider that does not tell an ordinary key."""
    read = {"openrouter": _openrouter, "deepseek": _deepseek}.get(route.provider.name)
    try:
        return read(route) if read and route.key else {}
    except _ODD_SHAPE:
        raise ModelError("request", f"{route.base_url} gave no balance") from None


def _openrouter(route: Route) -> dict[str, str]:
    key = _get(route, "/key")["data"]
    left = key.get("limit_remaining")
    found = {
        "limit_remaining": "no limit" if left is None else f"{left:,.2f} USD",
        "usage": f"{key['usage']:,.2f} USD",
    }
    if key.get("is_management_key") or key.get("is_provisioning_key"):
        credits = _get(route, "/credits")["data"]
        found["credits"] = f"{credits['total_credits'] - credits['total_usage']:,.2f} USD"
    return found


def _deepseek(route: Route) -> dict[str, str]:
    amounts = _get(route, "/user/balance")["balance_infos"]
    return {"balance": ", ".join(f"{a['total_balance']} {a['currency']}" for a in amounts)}


def _get(route: Route, path: str) -> Any:
    headers = {"Authorization": f"Bearer {route.key}"} if route.key else {}
    if route.provider.transport.endswith(".messages"):
        headers = {"x-api-key": route.key, "anthropic-version": "2023-06-01"}
    options: dict[str, Any] = {"timeout": _SECONDS, "trust_env": not route.is_local}
    body = bytearray()
    try:
        with httpx2.stream("GET", route.base_url + path, headers=headers, **options) as response:
            for piece in response.iter_bytes():
                body += piece
                failures.check_size(len(body))
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise ModelError("server", f"no answer from {route.base_url} ({error})") from None
    if response.is_success:
        return json.loads(body)
    try:
        said = json.loads(body)
    except (ValueError, RecursionError):
        said = body.decode(errors="replace")
    failure = failures.from_response(response.status_code, said, response.headers)
    raise ModelError(failure.kind, transcript.hide(str(failure)))
