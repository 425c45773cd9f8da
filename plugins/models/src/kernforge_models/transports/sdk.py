"""What the transports on the OpenAI and Anthropic SDKs share.

Events are read as plain JSON, since compatible servers add and omit fields freely.
"""

from __future__ import annotations

import contextlib
import json
import ssl
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from types import ModuleType
from typing import Any, Literal

import httpx2

from kernforge import log
from kernforge.chat import Image, ModelError
from kernforge_models import failures
from kernforge_models.providers import Route

Stop = Literal["end", "tool_calls", "length", "refusal"]
Data = dict[str, Any]
# `exchange` times the whole request; a local model may be silent for minutes.
_TIMEOUT = httpx2.Timeout(None, connect=15)
_NO_KEY = "none"  # with no key at all, an SDK would send one from its own environment variables
_RENAMED = {"max_tokens": "max_completion_tokens"}

_refused: dict[tuple[str, str], set[str]] = {}


def client_options(route: Route) -> Data:
    # Loading the system's certificates takes 40 ms, and plain HTTP needs none: it trusts nobody.
    verify = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if route.base_url.startswith("http:") else True
    # A redirect would carry the source code, and Anthropic's key header, to another host.
    http = httpx2.AsyncClient(verify=verify, follow_redirects=False, trust_env=not route.is_local)
    key = route.key or _NO_KEY
    return {"api_key": key, "max_retries": 0, "timeout": _TIMEOUT, "http_client": http}


async def exchange(
    sdk: ModuleType,
    route: Route,
    post: Callable[[Data], Any],
    body: Data,
    optional: Mapping[str, Sequence[str]],
    take: Callable[[Data], None],
) -> None:
    """Post `body` and give `take` each event, or the one document of a server that cannot stream.

    `optional` lists the fields that a request can do without, each with the words that servers
    use in refusing it. No table of models stays right for long, so the server is asked.
    """
    refused = _refused.setdefault((route.base_url, route.model), set())
    while True:
        left_out = set(refused)
        try:
            with _translated(sdk, route):
                async with post(_without(body, left_out)) as response:
                    async for event in _events(response.http_response):
                        take(event)
            return
        except ModelError as error:
            sent = (name for name in optional if name not in left_out and _has(body, name))
            text = str(error).lower()
            name = next((each for each in sent if any(w in text for w in optional[each])), None)
            if error.kind != "request" or name is None:
                raise
            refused.add(name)
            say = log.warning if "effort" in name else log.info
            say(f"{route.name} does not take {name}: asking without it")


def _has(body: Data, name: str) -> bool:
    outer, _, inner = name.partition(".")
    return outer in body and (not inner or inner in body[outer])


def _without(body: Data, names: set[str]) -> Data:
    kept = dict(body)
    for name in (each for each in names if _has(body, each)):
        outer, _, inner = name.partition(".")
        if inner:
            kept[outer] = {key: value for key, value in kept[outer].items() if key != inner}
        elif outer in _RENAMED:
            kept[_RENAMED[outer]] = kept.pop(outer)
        else:
            del kept[outer]
    return given(**kept)


async def _events(response: httpx2.Response) -> AsyncIterator[Data]:
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind == "application/json":
        whole = bytearray()
        async for piece in response.aiter_bytes():
            whole += piece
            failures.check_size(len(whole))
        yield _checked(json.loads(whole))
    elif kind == "text/event-stream":
        size = 0  # a compressed stream grows as it is read
        async for event in httpx2.EventSource(
            response, max_event_size=failures.LARGEST_REPLY_BYTES
        ):
            size += len(event.data)
            failures.check_size(max(size, response.num_bytes_downloaded))
            if event.data.strip() == "[DONE]":
                yield {"done": True}
                return
            if event.data:
                yield _checked(json.loads(event.data))
    else:
        what = kind or "untyped data"
        raise ModelError("request", f"the server sent {what}, not a reply: check base_url")


def _checked(event: Data) -> Data:
    if event.get("error") or event.get("type") == "error":
        raise failures.from_stream(event.get("error") or event)
    return event


@contextlib.contextmanager
def _translated(sdk: ModuleType, route: Route) -> Iterator[None]:
    try:
        yield
    except sdk.APIStatusError as error:
        response = error.response
        raise failures.from_response(response.status_code, error.body, response.headers) from None
    except sdk.APIConnectionError as error:
        if isinstance(error.__cause__, httpx2.RemoteProtocolError | httpx2.ReadError):
            raise failures.cut_stream() from None
        cause = str(error.__cause__ or "") or error.message
        raise failures.Retryable("server", f"no answer from {route.base_url} ({cause})") from None
    except httpx2.HTTPError:
        raise failures.cut_stream() from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise failures.malformed(error) from None


def given(**fields: Any) -> Data:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.data}"
