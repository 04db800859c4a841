"""The session format of pi, which OpenClaw builds on."""

import re
from typing import Any, ClassVar

import msgspec
from msgspec import Raw, Struct
from xxhash import xxh3_64_intdigest as digest

from sessionguard.core.calls import make_call
from sessionguard.core.events import (
    Compaction,
    Event,
    Outcome,
    Prompt,
    ProviderError,
    Reading,
    Reply,
    Result,
    RunEnd,
    Sender,
    Tally,
    Unreadable,
    Usage,
    body_of,
)
from sessionguard.core.recent import first_sight
from sessionguard.core.state import LARGE_WINDOW
from sessionguard.hosts.base import Head, Reader
from sessionguard.hosts.content import OURS, Part, count, joined, moment, unquoted

_OTHER_ROLES = ("custom", "system", "bashExecution", "hookMessage", "branchSummary", "compactionSummary")
_BOOKKEEPING = frozenset(
    (
        *("session", "model_change", "thinking_level_change", "custom", "custom_message", "branch_summary"),
        *("leaf", "label", "session_info", "context_edit"),
    )
)
_NEW_TYPES_IN_A_ROW = 5
_NOT_RUN = (OURS, b"Skipped due to", b"Operation aborted", b"Command aborted", b"Tool execution was blocked")
_EXITED = re.compile(rb"Command exited with code [1-9]\d*\)?\Z")


class Block(Part, gc=False):
    id: str | int | None = None
    name: str | None = None
    arguments: Any = None


class Cost(Struct, gc=False):
    total: float | None = None


class Tokens(Struct, gc=False):
    input: float | None = None
    output: float | None = None
    cacheRead: float | None = None
    cacheWrite: float | None = None
    totalTokens: float | None = None
    cost: Cost | float | None = None


class Details(Struct, gc=False):
    status: Any = None
    exitCode: Any = None
    deniedReason: Any = None
    error: Any = None


class Message(Struct, gc=False):
    role: str = ""
    content: str | list[Block] | None = None
    timestamp: Any = None
    provider: str | None = None
    model: str | None = None
    usage: Tokens | None = None
    stopReason: str | None = None
    errorMessage: str | None = None
    toolCallId: str | int | None = None
    toolName: str | None = None
    details: Details | list[Any] | str | bool | float | None = None
    isError: bool | None = None
    provenance: Any = None


class Entry(Struct, gc=False):
    type: str = ""
    id: Any = None
    timestamp: Any = None
    message: Message | None = None
    customType: str | None = None
    summary: Raw = Raw()
    tokensBefore: float | None = None
    tokensAfter: float | None = None


_entry = msgspec.json.Decoder(Entry).decode
_NO_DETAILS = Details()


def is_pi_format(head: Head) -> bool:
    return any(
        (probe.type == "session" and probe.id) or (probe.type == "message" and probe.message)
        for probe in head.probes
    )


def header_id(head: Head) -> str:
    return next((str(probe.id) for probe in head.probes if probe.type == "session" and probe.id), "")


def names_a_parent(head: Head) -> bool:
    return any(probe.parentSession for probe in head.probes)


class PiReader(Reader):
    OPENING: ClassVar[bytes] = b'{"type":'

    DEFAULT_WINDOW: ClassVar[int] = 0
    OWN_PROVIDER: ClassVar[str] = "-"
    """Replies from this provider are the host's notices."""
    LAST_TOOL: ClassVar[str] = "-"
    """After this tool's result, the model is not asked again."""

    make_call = staticmethod(make_call)

    seen: dict[int, None] = {}
    """Hosts append history again, under new ids but with each message's own time."""
    copying: bool = False
    worked: bool = False
    """A new message has come since the last compaction."""
    new_types: int = 0

    def read(self, data: bytes) -> Reading:
        entry = _entry(data)
        message = entry.message
        if message is None or entry.type != "message":
            return self._other(entry)
        self.new_types = 0
        at, role = moment(entry.timestamp or message.timestamp), message.role
        if role == "toolResult":
            if not self._is_new(message, message.toolCallId):
                return role, []
            result = _result(at, message)
            is_last = message.toolName == self.LAST_TOOL and not message.isError
            return role, [result, RunEnd(at)] if is_last else [result]
        if role == "assistant":
            events = self._assistant(at, message)
            if events and message.stopReason != "toolUse":
                self.after_reply(events[-1])
            return role, events
        if role == "user":
            body = _text(message)[0]
            fresh = self._is_new(message, digest(body))
            return role, [Prompt(at, self.sender(message, body), body)] if fresh else []
        return role, [] if role in _OTHER_ROLES else [Unreadable(at, "unknown", f"role {role}")]

    def origin(self, data: bytes) -> str:
        entry = _entry(data)
        return f"{entry.id} {entry.timestamp}" if entry.id and entry.type != "session" else ""

    def _is_new(self, message: Message, name: object) -> bool:
        stamp = message.timestamp
        if stamp and not first_sight(self.seen, digest(f"{message.role}{stamp} {name}".encode())):
            self.copying = True
            return False
        self.copying, self.worked = False, True
        return True

    def _other(self, entry: Entry) -> Reading:
        at, kind = moment(entry.timestamp), entry.type
        if kind == "compaction":
            summary, before = unquoted(entry.summary), count(entry.tokensBefore)
            # A copy keeps the summary and the figure. A true repeat has new messages before it.
            fresh = first_sight(self.seen, digest(summary, before)) or (self.worked and not self.copying)
            self.worked = False
            return kind, [Compaction(at, before, count(entry.tokensAfter), summary)] if fresh else []
        if kind == "reset":
            return kind, [Compaction(at, reset=True)]
        if kind in _BOOKKEEPING:
            return entry.customType or kind, []
        self.new_types += 1
        changed = self.new_types >= _NEW_TYPES_IN_A_ROW or not kind or kind == "message"
        return kind or "unknown", [Unreadable(at, "unknown", f"type {kind}")] if changed else []

    def _assistant(self, at: float, message: Message) -> list[Event]:
        blocks = message.content if type(message.content) is list else []
        calls = []
        for block in blocks:
            if block.type == "toolCall":
                calls.append(self.make_call(str(block.id), block.name or "", block.arguments))
        stop = message.stopReason
        if not self._is_new(message, calls[0].id if calls else f"{stop} {digest(_text(message)[0])}"):
            return []
        if stop in ("error", "aborted"):
            # Calls in a broken reply were asked for but never run.
            asked: list[Event] = [Tally(at, len(calls))]
            broken = stop == "error" and "abort" not in (message.errorMessage or "").lower()
            return [*asked, ProviderError(at, message.errorMessage or "") if broken else RunEnd(at)]
        if message.provider == self.OWN_PROVIDER:
            return []
        usage = self._usage(at, message)
        if not calls and stop == "toolUse" and blocks and not any(block.text for block in blocks):
            return [usage, Unreadable(at, "unknown", f"block {blocks[-1].type}")]
        reply = Reply(at, calls, "open" if stop == "toolUse" else "final" if stop else "maybe")
        if not usage.prompt_tokens:
            reply.body = _text(message)[0] + b"".join(body_of(str(block.arguments or "")) for block in blocks)
        return [usage, reply]

    def _usage(self, at: float, message: Message) -> Usage:
        tokens = message.usage
        if tokens is None:
            return Usage(at, 0, 0, 0, self.window(message, 0))
        prompt = count((tokens.input or 0) + (tokens.cacheRead or 0) + (tokens.cacheWrite or 0))
        spent = prompt + count(tokens.output) if prompt else 0
        # A total that counts the cache, yet is far below the sum, shows a sum over several requests.
        total = tokens.totalTokens or 0
        if prompt > 1.5 * total and total > (tokens.input or 0) + (tokens.output or 0):
            prompt = 0
        cost = tokens.cost.total if type(tokens.cost) is Cost else tokens.cost
        return Usage(at, prompt, spent, cost if isinstance(cost, float) else 0, self.window(message, prompt))

    def after_reply(self, last: Event) -> None:
        """Told of each reply that asks for no tool."""

    def sender(self, message: Message, body: bytes) -> Sender:
        return "agent" if body.startswith(OURS) else "person"

    def window(self, message: Message, prompt_tokens: int) -> int:
        """From `windows`, which `Host.prepare` sets."""
        windows = self.__dict__.get("windows")
        stated: int = windows.get((message.provider, message.model), 0) if windows else 0
        if stated or not self.DEFAULT_WINDOW:
            return stated
        return self.DEFAULT_WINDOW if prompt_tokens < self.DEFAULT_WINDOW else LARGE_WINDOW


def _result(at: float, message: Message) -> Result:
    body, media_bytes = _text(message)
    details = message.details if type(message.details) is Details else _NO_DETAILS
    outcome: Outcome = "ok"
    # A host can drop the details of a large result, but its last line still tells.
    cut_off = details.status is None and message.toolName == "exec" and _EXITED.search(body[-40:])
    if message.isError or cut_off or details.exitCode or details.status in ("error", "failed", "blocked"):
        refused = details.deniedReason or details.status in ("blocked", "skipped")
        ours = type(details.error) is str and details.error.encode().startswith(OURS)
        not_run = body.startswith(_NOT_RUN) and not details.exitCode and not _EXITED.search(body[-40:])
        outcome = "skipped" if refused or ours or not_run else "failed"
    running = details.status == "running"
    return Result(at, str(message.toolCallId), outcome, body, media_bytes, running, message.toolName or "")


def _text(message: Message) -> tuple[bytes, int]:
    content = message.content
    return joined(content) if isinstance(content, list) else (body_of(content or ""), 0)


def model_windows(providers: Any) -> dict[tuple[str | None, str | None], int]:
    """Context windows by provider and model, from a `providers` table."""
    return {
        (name, str(model.get("id"))): count(model["contextWindow"])
        for name, provider in (providers.items() if isinstance(providers, dict) else ())
        if isinstance(provider, dict) and isinstance(provider.get("models"), list)
        for model in provider["models"]
        if isinstance(model, dict) and isinstance(model.get("contextWindow"), int)
    }
