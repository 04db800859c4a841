"""What readers make of records, in words that fit every host.

`at` is seconds since 1970, or 0 where the record has no time. A `body` is text as JSON holds it, still escaped:
hashing and measuring need no decoding, and most bodies are never shown.
"""

from typing import Literal

import msgspec
from msgspec import Struct

Kind = Literal[
    "run", "read", "search", "edit", "fetch", "wait", "send", "plan", "ask", "spawn", "step", "other"
]
Sender = Literal["person", "timer", "agent", "replay", "note"]
"""`timer` is a heartbeat or cron job, `agent` a subagent or the host, and `note` text that asks for no reply."""
Outcome = Literal["ok", "failed", "skipped"]
"""`skipped` is refused, cancelled or rejected: the tool did not get to work."""


class Call(Struct, gc=False, array_like=True):
    id: str
    tool: str
    kind: Kind
    exact: int
    """The same for calls that ask for the same thing."""
    template: int
    """The same for calls that differ only in their item: a number, id, cursor, URL or file name."""
    text: str
    """The command, path, address or recipient. Untrusted, and masked only when saved or shown."""
    shell: bool = False
    pause_seconds: float = 0
    """How long it sleeps on purpose."""


class Prompt(Struct, gc=False):
    at: float
    sender: Sender
    body: bytes


class Reply(Struct, gc=False):
    at: float
    calls: list[Call]
    closure: Literal["open", "maybe", "final"] = "open"
    """Whether it ends the run. Some hosts leave that to be guessed from silence."""
    continues: bool = False
    """More of the previous reply, so no new turn."""
    body: bytes = b""


class Usage(Struct, gc=False):
    """For one request. With no `prompt_tokens`, the host gave no usable figure."""

    at: float
    prompt_tokens: int
    spent_tokens: int
    cost_usd: float = 0
    window: int = 0


class Result(Struct, gc=False):
    at: float
    call_id: str
    outcome: Outcome
    body: bytes
    media_bytes: int = 0
    running: bool = False
    """The call left a job running, or found one still running."""
    tool: str = ""
    """Given by hosts that can store a result without its call."""


class Tally(Struct, gc=False):
    """Work that counts towards the totals but is no turn of this conversation."""

    at: float
    calls: int = 0
    failures: int = 0
    spent_tokens: int = 0


class Compaction(Struct, gc=False):
    at: float
    tokens_before: int = 0
    tokens_after: int = 0
    body: bytes = b""
    reset: bool = False
    """The context was cleared on request, not summarised."""


class Digest(Struct, gc=False):
    """The summary of a compaction, where the host stores it in a record of its own."""

    at: float
    body: bytes


class ProviderError(Struct, gc=False):
    at: float
    message: str
    retrying: bool = False


class RunEnd(Struct, gc=False):
    at: float


class Unreadable(Struct, gc=False):
    at: float
    reason: Literal["damaged", "oversized", "unknown", "store"]
    detail: str = ""


Event = Prompt | Reply | Usage | Result | Tally | Compaction | Digest | ProviderError | RunEnd | Unreadable
Reading = tuple[str, list[Event]]
"""A record's type, and what it says. Bookkeeping and copied history say nothing."""


class Activity(Struct, frozen=True):
    """What the host shows outside its transcript."""

    state: Literal["unknown", "running", "compacting", "stopped"] = "unknown"
    failed_compactions: int = 0


class Tick(Struct, frozen=True):
    now: float
    awake_since: float = 0
    """Silence before this moment is not the agent's: the machine slept, or the records had not arrived."""
    activity: Activity = Activity()


def text_of(body: bytes) -> str:
    try:
        return msgspec.json.decode(b'"' + body + b'"', type=str)
    except ValueError:
        return body.decode(errors="replace")


def body_of(text: str) -> bytes:
    return msgspec.json.encode(text)[1:-1]
