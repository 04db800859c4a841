import re
from itertools import islice

import msgspec

_ESCAPES = rb"(?i)(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w"
_TOKEN = rb'(?s)"(?:[^"\\]++|\\.)*+"?|[\[{,]'
_MOST_TOKENS = 500_000
DAMAGED = b"?"
"""Stands for a record that cannot be read."""


def within_limits(data: bytes) -> bytes:
    """A value such as `[]` takes thirty times its size once decoded, so a record with too many is refused."""
    if len(data) < 2 * _MOST_TOKENS or sum(map(data.count, (b"[", b"{", b","))) < _MOST_TOKENS // 2:
        return data
    return DAMAGED if next(islice(re.finditer(_TOKEN, data), _MOST_TOKENS, None), None) else data


def without_lone_surrogates(data: bytes) -> bytes:
    """JavaScript hosts cut text inside an emoji and store the half, which strict decoders refuse."""
    if b"\\ud" not in data and b"\\uD" not in data:
        return data
    return re.sub(_ESCAPES, lambda found: found[1] or b"?", data)


def is_blank(data: bytes) -> bool:
    return not data or data.isspace()


def is_whole(data: bytes) -> bool:
    try:
        msgspec.json.decode(without_lone_surrogates(data), type=msgspec.Raw)
    except (ValueError, RecursionError):
        return False
    return True
