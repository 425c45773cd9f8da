"""Sorts what providers answer into the failures of `kernforge.chat`."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

from kernforge.chat import Failure, ModelError

LARGEST_REPLY_BYTES = 128 << 20
_OVERLONG = re.compile(
    r"context[ _-](length|window|size|limit)|prompt is too long|maximum model length"
    r"|input (is )?too long|input token count|request_too_large",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(r"insufficient[ _](quota|balance|credit)|credit balance", re.IGNORECASE)
# Errors inside a stream, or from a program, come with no HTTP status.
_STATUS_OF = {
    **dict.fromkeys(("rate_limit", "usage limit"), 429),
    **dict.fromkeys(("authentication", "/login"), 401),
    "invalid_request": 400,
}
_LONGEST_DETAIL = 500


class Retryable(ModelError):
    """A failure that may pass. `wait` is how many seconds the provider asked for."""

    def __init__(self, kind: Failure, message: str, wait: float | None = None) -> None:
        super().__init__(kind, message)
        self.wait = wait


def check_size(size: int) -> None:
    if size > LARGEST_REPLY_BYTES:
        raise ModelError("stream", f"the reply is larger than {LARGEST_REPLY_BYTES >> 20} MiB")


def cut_stream() -> Retryable:
    return Retryable("stream", "the reply was cut off before its end")


def malformed(error: Exception) -> Retryable:
    return Retryable("stream", f"the reply was malformed ({type(error).__name__})")


def from_response(status: int, body: object, headers: Mapping[str, str]) -> ModelError:
    return _sorted(status, str(body), f"HTTP {status}: {_message(body)}", headers)


def from_stream(body: object) -> ModelError:
    code = body.get("code") if isinstance(body, dict) else None
    named = (status for word, status in _STATUS_OF.items() if word in str(body))
    return _sorted(code if isinstance(code, int) else next(named, 500), str(body), _message(body))


def from_program(text: str) -> ModelError:
    """Never retried: the program has done that itself."""
    said = re.search(r"(?i)(?:status|error):? ([45]\d\d)\b", text)
    named = (status for word, status in _STATUS_OF.items() if word in text.lower())
    error = _sorted(int(said[1]) if said else next(named, 500), text, _message(text))
    return ModelError(error.kind, _message(text))


def _sorted(
    status: int, text: str, detail: str, headers: Mapping[str, str] | None = None
) -> ModelError:
    if status == 402 or _NO_CREDIT.search(text):
        return ModelError("auth", f"the account is out of credit ({detail})")
    if status in (401, 403):
        return ModelError("auth", f"the key was refused ({detail})")
    if status == 429:
        return Retryable("rate_limit", f"rate limited ({detail})", _retry_after(headers or {}))
    if status == 413 or _OVERLONG.search(text):
        return ModelError("context", f"the prompt is too long for the model's context ({detail})")
    if status in (408, 409) or status >= 500:
        kind: Failure = "timeout" if status in (408, 504) else "server"
        return Retryable(kind, f"the server failed ({detail})", _retry_after(headers or {}))
    hint = ": check the model's name and base_url" if status == 404 or status < 400 else ""
    return ModelError("request", f"the request was refused ({detail}){hint}")


def _message(body: object) -> str:
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        body = inner
    # Cut between words: half of an echoed key would escape redaction.
    text = " ".join(str(body or "no detail").split())
    return text if len(text) <= _LONGEST_DETAIL else text[:_LONGEST_DETAIL].rpartition(" ")[0]


def _retry_after(headers: Mapping[str, str]) -> float | None:
    try:
        if "retry-after-ms" in headers:
            return max(0.0, float(headers["retry-after-ms"]) / 1000)
        text = headers.get("retry-after", "")
        if re.fullmatch(r"[\d.]+", text):
            return float(text)
        return max(0.0, parsedate_to_datetime(text).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None
