"""Pieces of records that several hosts spell alike."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import Raw, Struct
from xxhash import xxh3_64_intdigest

from sessionguard.core.incidents import OUR_PREFIX
from sessionguard.hosts.lookup import lookup

OURS = OUR_PREFIX.encode()
_QUOTE, _BRACKET = b'"['
_LATEST = 1e11
_LARGEST_COUNT = 1e12
_TEXT_TYPES = (None, "text", "input_text", "output_text", "Text")


class Part(Struct, gc=False):
    type: str | None = None
    text: Raw = Raw()
    data: Raw = Raw()
    source: Raw = Raw()
    image_url: Raw = Raw()
    inlineData: Raw = Raw()


_parts = msgspec.json.Decoder(list[Part | str]).decode
_from_iso = datetime.fromisoformat


def moment(value: Any) -> float:
    """Seconds since 1970 from ISO text or a number, or 0."""
    try:
        at: float = _from_iso(value).timestamp() if type(value) is str else value + 0.0
    except (ValueError, TypeError, OverflowError):
        return 0
    if 0.0 < at < _LATEST:
        return at
    return at / 1000 if _LATEST <= at < 1000 * _LATEST else 0


def count(value: float | None) -> int:
    return int(value) if value and 0.0 < value < _LARGEST_COUNT else 0


def count_at(table: Any, key: str) -> int:
    value = lookup(table, key)
    return count(value) if isinstance(value, int | float) else 0


def key_of(text: str) -> int:
    return xxh3_64_intdigest(text.encode())


def unquoted(raw: Raw | bytes) -> bytes:
    """A JSON string's content, still escaped; any other value as it is."""
    view = memoryview(raw)
    if view and view[0] == _QUOTE:
        return view[1:-1].tobytes()
    return b"" if (data := view.tobytes()) == b"null" else data


def content_of(raw: Raw) -> tuple[bytes, int]:
    """The text of a string or of a list of parts, and how many bytes of media it holds."""
    if not raw or memoryview(raw)[0] != _BRACKET:
        return unquoted(raw), 0
    try:
        return joined(_parts(raw))
    except msgspec.ValidationError:
        return bytes(raw), 0


def joined(parts: list[Any]) -> tuple[bytes, int]:
    """Media stands in the text as its digest, so that two pictures differ. Our own advice is left out."""
    texts: list[bytes] = []
    media_bytes = 0
    for part in parts:
        if type(part) is str:
            texts.append(msgspec.json.encode(part)[1:-1])
        elif part.text and part.type in _TEXT_TYPES:
            text = unquoted(part.text)
            if not (texts and text.startswith(OURS)):
                texts.append(text)
        elif media := part.data or part.source or part.image_url or part.inlineData:
            media_bytes += len(media)
            texts.append(b"(media_%d)" % xxh3_64_intdigest(media))
    return b"\\n".join(texts), media_bytes
