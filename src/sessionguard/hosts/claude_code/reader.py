"""Claude Code writes one line for each block of a reply, and much bookkeeping between them."""

from typing import Any, ClassVar

import msgspec
from msgspec import Raw, Struct

from sessionguard.core.calls import make_call
from sessionguard.core.events import (
    Compaction,
    Digest,
    Event,
    Outcome,
    Prompt,
    ProviderError,
    Reading,
    Reply,
    Result,
    RunEnd,
    Tally,
    Unreadable,
    Usage,
    body_of,
    text_of,
)
from sessionguard.core.recent import first_sight
from sessionguard.hosts.base import Probe, Reader
from sessionguard.hosts.content import OURS, Part, content_of, count, count_at, joined, key_of, moment
from sessionguard.hosts.lookup import lookup

_SPOKEN = frozenset(("assistant", "user", "system"))
_NOT_RUN = (
    OURS,
    b"The user doesn't want to",
    b"<tool_use_error>Sibling tool call errored",
    b"<tool_use_error>Cancelled",
    b"[Request interrupted",
    b"PreToolUse:",
    b"Hook PreToolUse:",
    b"This command requires approval",
    b"Claude requested permissions",
    b"Permission to use",
    b"Interrupted by user",
)
_LOCAL = (b"<command-name>", b"<local-command-", b"<bash-", b"Caveat: ")
"""What the user did at the prompt without asking the model anything."""
_AUTOMATIC = (OURS, b"<task-notification>", b"<teammate-message", b"<system-reminder>", b"Stop hook feedback")
_BACKGROUND = b"Command running in background"


class Block(Part, gc=False):
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: Raw = Raw()
    is_error: bool | None = None


class Tokens(Struct, gc=False):
    input_tokens: float | None = None
    output_tokens: float | None = None
    cache_creation_input_tokens: float | None = None
    cache_read_input_tokens: float | None = None


class Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: str | list[Block] | None = None
    stop_reason: str | None = None
    usage: Tokens | None = None


class Attachment(Struct, gc=False):
    type: Any = None
    commandMode: Any = None
    isMeta: bool | None = None
    origin: Any = None
    prompt: Raw = Raw()


class Row(Struct, gc=False):
    type: str = ""
    subtype: str | None = None
    uuid: str | None = None
    timestamp: Any = None
    message: Message | str | None = None
    attachment: Attachment | None = None
    isSidechain: bool | None = None
    isMeta: bool | None = None
    origin: Any = None
    isCompactSummary: bool | None = None
    isApiErrorMessage: bool | None = None
    toolDenialKind: Any = None
    compactMetadata: Any = None
    error: Any = None
    costUSD: float | None = None


_row = msgspec.json.Decoder(Row).decode
_NO_TOKENS = Tokens()


class ClaudeReader(Reader):
    OPENING: ClassVar[bytes] = b'{"parentUuid":'

    seen: dict[int, None] = {}
    reply_id: str = ""
    output_tokens: int = 0
    has_main_line: bool = False
    """Older releases write a subagent's rows into the parent's file."""
    boundary: bool = False

    def read(self, data: bytes) -> Reading:
        row = _row(data)
        kind, message = row.type, row.message
        if kind not in _SPOKEN and not (row.attachment and row.attachment.commandMode == "prompt"):
            return kind or "unknown", _bookkeeping(row)
        if row.uuid and not first_sight(self.seen, key_of(row.uuid)):
            return kind, []
        at = moment(row.timestamp)
        if kind == "assistant" and type(message) is Message:
            events = self._assistant(at, row, message)
        elif kind == "user" and type(message) is Message:
            events = self._user(at, row, message)
        else:
            return kind or "unknown", self._other(at, row)
        if not self.has_main_line:
            self.has_main_line = not row.isSidechain
        elif row.isSidechain:
            return kind, [_aside(at, events)]
        return kind, events

    def origin(self, data: bytes) -> str:
        probe = msgspec.json.decode(data, type=Probe)
        return f"{probe.uuid} {len(probe.message)}" if probe.uuid else ""

    def _other(self, at: float, row: Row) -> list[Event]:
        if row.attachment and row.type not in _SPOKEN:
            # Sent while the agent was working.
            return [_prompt(at, row.attachment, content_of(row.attachment.prompt)[0])]
        if row.type != "system":
            return [Unreadable(at, "unknown", f"{row.type} without a message")]
        if row.subtype == "compact_boundary":
            self.boundary = True
            sizes = row.compactMetadata
            return [Compaction(at, count_at(sizes, "preTokens"), count_at(sizes, "postTokens"))]
        if row.subtype == "api_error":
            words = (lookup(row.error, key) or "" for key in ("status", "message"))
            return [ProviderError(at, " ".join(map(str, words)), retrying=True)]
        return [RunEnd(at)] if row.subtype == "turn_duration" else []

    def _assistant(self, at: float, row: Row, message: Message) -> list[Event]:
        blocks = message.content if type(message.content) is list else []
        if row.isApiErrorMessage:
            return [ProviderError(at, text_of(joined(blocks)[0]))]
        if message.model == "<synthetic>":
            return [RunEnd(at)]
        calls = []
        for block in blocks:
            if block.type == "tool_use":
                call = make_call(block.id, block.name, block.input)
                # A call can come again in a row with a new uuid.
                if first_sight(self.seen, key_of(call.id) ^ call.exact):
                    calls.append(call)
        tokens, stop = message.usage or _NO_TOKENS, message.stop_reason
        continues = message.id == self.reply_id != ""
        reply = Reply(at, calls, "open", continues)
        if stop != "tool_use" and not (blocks and blocks[-1].type == "thinking"):
            reply.closure = "final" if stop else "maybe"
        if continues:
            # Each line repeats the usage, though an early one may hold only part of the output.
            if tokens.output_tokens == self.output_tokens:
                return [reply]
            more = max(count(tokens.output_tokens) - self.output_tokens, 0)
            self.output_tokens += more
            return [reply, Tally(at, spent_tokens=more)] if more else [reply]
        self.reply_id = message.id or ""
        self.output_tokens = output = count(tokens.output_tokens)
        cached = (tokens.cache_creation_input_tokens or 0) + (tokens.cache_read_input_tokens or 0)
        prompt = count((tokens.input_tokens or 0) + cached)
        return [Usage(at, prompt, prompt + output if prompt else 0, row.costUSD or 0), reply]

    def _user(self, at: float, row: Row, message: Message) -> list[Event]:
        content = message.content
        if isinstance(content, list):
            results: list[Event] = []
            for block in content:
                if block.type == "tool_result":
                    results.append(_result(at, row, block))
            if results:
                return results
        body = joined(content)[0] if isinstance(content, list) else body_of(content or "")
        if row.isCompactSummary:
            marked, self.boundary = self.boundary, False
            return [Digest(at, body) if marked else Compaction(at, body=body)]
        if body.startswith(b"[Request interrupted by user"):
            return [RunEnd(at)]
        return [] if body.startswith(_LOCAL) else [_prompt(at, row, body)]


def _bookkeeping(row: Row) -> list[Event]:
    if row.attachment and row.attachment.type == "hook_stopped_continuation":
        return [RunEnd(moment(row.timestamp))]
    strange = not row.type or (type(row.message) is Message and row.message.usage is not None)
    return [Unreadable(0, "unknown", f"type {row.type}")] if strange else []


def _prompt(at: float, row: Row | Attachment, body: bytes) -> Prompt:
    automatic = body.startswith(_AUTOMATIC) or lookup(row.origin, "kind") not in (None, "human")
    return Prompt(at, "note" if row.isMeta else "agent" if automatic else "person", body)


def _result(at: float, row: Row, block: Block) -> Result:
    body, media_bytes = content_of(block.content)
    outcome: Outcome = "ok"
    if block.is_error:
        outcome = "skipped" if row.toolDenialKind or body.startswith(_NOT_RUN) else "failed"
    return Result(at, block.tool_use_id, outcome, body, media_bytes, body.startswith(_BACKGROUND))


def _aside(at: float, events: list[Event]) -> Tally:
    return Tally(
        at,
        sum(len(event.calls) for event in events if isinstance(event, Reply)),
        sum(event.outcome == "failed" for event in events if isinstance(event, Result)),
        sum(event.spent_tokens for event in events if isinstance(event, Usage | Tally)),
    )
