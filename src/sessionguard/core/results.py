"""What a result says, once the parts that differ every time are set aside. Patterns work on escaped JSON text."""

import re
from functools import cache

from xxhash import xxh3_64_intdigest as digest

STEADY_LIMIT_BYTES = 65_536
_FEW_IDS = 8
_END_BYTES = 300
_SHORT_BYTES = 400
_OPENING_BYTES = 80

_TIMINGS = (
    rb"\d(?<!\d\d)(?:\d{3}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*|\d?:\d\d:\d\d[\d.,]*"
    rb"|[\d.]{0,20}+ ?(?:[mnu]?s|secs?|seconds?|milliseconds?|min|minutes?|m\d[\d.]*s)\b)"
)
_DIGIT_OR_UNIT = bytes.maketrans(b"123456789:mns", b"000000000uuuu")
"""Every timing has a digit before a colon or a unit. Looking for that is far quicker than trying each digit."""
_IDS = (
    rb"(?:pid|pgid|attempt|retry|try|request|req|trace|session|chunk|id|ts|time|stamp|duration|elapsed|took|ms)"
    rb"\\?\"?[ :=#_-]{1,3}\\?\"?[a-z_-]{0,24}+\d[\w.-]*"
    rb"|(?<![\w.])(?:0x[\da-f]{6,}|1\d{9}(?:\d{3})?\b|(?=\d{0,64}+[a-f])(?=[a-f]{0,64}+\d)[\da-f][\da-f-]{6,}\b)"
    rb"|/tmp/tmp[\w.]+|\", line \d+"
)
_PLEASED = (
    r"success|succeed|\b(?:ok|done|passed|pass|updated|edited|created|wrote|written|applied|saved|replaced|added"
    r"|deleted|removed|moved|sent|clean|id|executed|stored|recorded|formatted|clicked|typed)\b"
    r"|no output|no (?:issues|errors|problems)|成功|完成|已"
)
_FAULT = r"(?<!no )(?<!0 )(?:error|fail)"
_DISPLEASED = _FAULT + (
    r"|\b(?:not|cannot|unable|invalid|denied|refused|busy|pending|false|nothing)\b"
    r"|\bno (?!output|issues|errors|problems)|\b0 (?:rows|results|matches)|\[\]|失败|错误|未|无"
)
_REJECTS = rb"(?i)\A\W*(?:error|failed|no \w+ was|could not)\b|syntax error|not found|(?:not|never) (?:been )?applied"
_HOST_NOTES = (
    rb"(?i)(?:\\n|<\w*code>\d+|<[^<>]*>|command exited with|exit |code:? \d+|(?:no )?output|empty|[\s():])*+"
)
_UNFINISHED = rb"(?i)running|in.progress|pending|queued|waiting|processing|building|not ready"


@cache
def _volatile() -> tuple[re.Pattern[bytes], re.Pattern[bytes]]:
    return re.compile(_TIMINGS), re.compile(_IDS)


def steady_digest(body: bytes) -> int:
    """Equal for results that differ only in timings and a few ids. Counts and codes stay: they show progress."""
    timings, ids = _volatile()
    timeless = timings.sub(b"#", body) if b"0u" in body.translate(_DIGIT_OR_UNIT, b" .") else body
    # Ids of the request stand at the start or the end. Those between, or many of them, are the data itself.
    cut = _END_BYTES if len(timeless) > 3 * _END_BYTES else len(timeless)
    head, found = ids.subn(b"#", timeless[:cut].lower(), _FEW_IDS + 1)
    rest = timeless[cut:]
    tail, more = ids.subn(b"#", rest[-_END_BYTES:].lower(), _FEW_IDS + 1)
    return digest(head + rest[:-_END_BYTES] + tail if 0 < found + more <= _FEW_IDS else timeless)


def is_receipt(body: bytes) -> bool:
    """It only says that the call worked, as edits, quiet commands and passing checks do."""
    if len(body) > _SHORT_BYTES:
        return False
    words = _words(body)
    if words.strip(" 0") in ("", "none", "null", "true"):
        return True
    return bool(re.search(_PLEASED, words)) and not re.search(_DISPLEASED, words)


def ends_well(body: bytes) -> bool:
    return not re.search(_FAULT, _words(body[-_SHORT_BYTES:]))


def is_rejection(body: bytes) -> bool:
    """Its first line says that the call did not work. Many tools say so with no error flag."""
    opening = body[:_OPENING_BYTES].partition(b"\\n")[0]
    if not re.search(_REJECTS, opening):
        return False
    words = _words(opening)
    return bool(re.search(_REJECTS, words.encode())) and not re.search(_PLEASED, words)


def _words(body: bytes) -> str:
    """Paths and markup can hold any word, so they are left out."""
    return re.sub(r"\\[nrt]|<[^<>]*>|\S*[/\\]\w\S*|\w+\.\w+", " ", body.decode(errors="replace").lower())


def says_unfinished(body: bytes) -> bool:
    return bool(re.search(_UNFINISHED, body[:2000]))


def is_silent(body: bytes) -> bool:
    """Nothing but the host's own note of the exit code."""
    return len(body) <= _SHORT_BYTES and bool(re.fullmatch(_HOST_NOTES, body))
