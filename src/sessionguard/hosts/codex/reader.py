"""Codex rollouts. Loops are counted by the model's calls, never by the commands that a script runs."""

import re
from typing import Any, ClassVar

import msgspec
from msgspec import Raw, Struct

from sessionguard.core.calls import make_call
from sessionguard.core.events import (
    Call,
    Compaction,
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
)
from sessionguard.core.recent import first_sight, trim
from sessionguard.hosts.base import Reader
from sessionguard.hosts.codex.code_mode import script_call
from sessionguard.hosts.content import OURS, content_of, count, count_at, key_of, moment, unquoted
from sessionguard.hosts.lookup import lookup

_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output")
_HEADER = re.compile(
    rb"(?:(?:Chunk ID|Wall time|Process |Exit code|Original token count|Total output|Script )[^\\]*+\\n)++"
    rb"(?:Output:(?:\\n)*+)?"
)
_EXIT_CODE = re.compile(rb'(?:Exit code:?|Process exited with code) (-?\d+)|\\"exit_code\\": ?(-?\d+)')
_NOT_RUN = re.compile(rb"blocked by PreToolUse hook|\Aaborted|rejected by (?:the )?user")
_REJECTED = re.compile(rb"Script failed|[\w ]{1,40} failed|failed to |unsupported call")
_PENDING = 256


class Item(Struct, gc=False):
    type: str = ""
    id: str | None = None
    command: Any = None
    exit_code: int | None = None
    content: Raw = Raw()


class Payload(Struct, gc=False):
    type: str = ""
    role: str | None = None
    name: str | None = None
    call_id: str | None = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: Raw = Raw()
    message: Raw = Raw()
    item: Item | None = None
    usage: Any = None
    info: Any = None
    error: Any = None
    model_context_window: float | None = None
    subagent_history_start_ordinal: int | None = None
    timestamp: Any = None


class Row(Payload, gc=False):
    """The oldest rollouts have no envelope: the row is the payload."""

    ordinal: int | None = None
    payload: Payload | None = None


_row = msgspec.json.Decoder(Row).decode


class CodexReader(Reader):
    OPENING: ClassVar[bytes] = b'{"timestamp":'

    seen: dict[int, None] = {}
    first_ordinal: int = 0
    """Below it is a copy of the parent's history."""
    pending: dict[str, int] = {}
    """For each call without output: its exact digest."""
    exit_codes: dict[str, int] = {}
    in_reply: bool = False
    marks_turns: bool = False
    has_usage_records: bool = False
    measured: bool = True
    total_tokens: int = 0
    window: int = 0
    in_task: bool = False

    def read(self, data: bytes) -> Reading:
        row = _row(data)
        item = row.payload or row
        if row.type == "session_meta":
            self.first_ordinal = self.first_ordinal or item.subagent_history_start_ordinal or 0
        label = item.type or row.type or "unknown"
        if row.ordinal is not None and row.ordinal < self.first_ordinal:
            return label, []
        at = moment(row.timestamp)
        if item.type in _CALLS:
            return label, self._call(at, item)
        if item.type in _OUTPUTS:
            return label, [self._output(at, item)]
        if row.type == "event_msg":
            return label, self._event(at, item)
        if row.type == "token_usage_record":
            self.has_usage_records = True
            return label, self._usage(at, item.usage)
        if row.type == "compacted":
            return label, [Compaction(at, body=unquoted(item.message))]
        if item.type == "message" and item.role == "assistant":
            return label, self._reply(at, [])
        if item.type == "agent_message":
            return label, [Prompt(at, "agent", b"")]
        if item.call_id and not item.type.startswith(("tool_search", "web_search", "image_gen")):
            return label, [Unreadable(at, "unknown", f"item {item.type}")]
        return label, []

    def origin(self, data: bytes) -> str:
        row = _row(data)
        item = row.payload or row
        total = lookup(item.info, "total_token_usage")
        return (
            f"{item.type} {item.call_id or total or item.usage}"
            if item.call_id or total or item.usage
            else ""
        )

    def _reply(self, at: float, calls: list[Call]) -> list[Event]:
        events: list[Event] = [] if self.measured or self.in_reply else [Usage(at, 0, 0)]
        events.append(Reply(at, calls, "open" if self.marks_turns else "maybe", continues=self.in_reply))
        self.measured, self.in_reply = self.measured and self.in_reply, True
        return events

    def _call(self, at: float, item: Payload) -> list[Event]:
        call_id, name = item.call_id or "", item.name or "shell"
        if name == "exec" and isinstance(item.input, str):
            call = script_call(call_id, item.input)
        else:
            call = make_call(call_id, name, _arguments(item))
        if not first_sight(self.seen, key_of(call_id) ^ call.exact):
            return []
        self.pending[call_id] = call.exact
        trim(self.pending, _PENDING)
        return self._reply(at, [call])

    def _output(self, at: float, item: Payload) -> Result:
        call_id, self.in_reply = item.call_id or "", False
        self.pending.pop(call_id, None)
        body, media_bytes = content_of(item.output)
        header = _HEADER.match(body)
        notes = header[0] if header else body[-120:] if body.startswith(b'{\\"output') else b""
        stated = _EXIT_CODE.search(notes)
        seen_code = self.exit_codes.pop(call_id, None)
        exit_code = int(stated[1] or stated[2]) if stated else seen_code
        outcome: Outcome = "failed" if exit_code else "ok"
        if not stated and not body.startswith(b"Script completed"):
            if _NOT_RUN.search(body[:300]):
                outcome = "skipped"
            # After a command that worked, only a JavaScript error is a failure: a hook can replace the output.
            elif _REJECTED.match(body) and (seen_code is None or b"Error" in body[:300]):
                outcome = "failed"
        running = b"running" in notes
        return Result(at, call_id, outcome, body[header.end() :] if header else body, media_bytes, running)

    def _event(self, at: float, event: Payload) -> list[Event]:
        kind, item = event.type, event.item
        if kind == "token_count":
            self.window = count_at(event.info, "model_context_window") or self.window
            total = count_at(lookup(event.info, "total_token_usage"), "total_tokens")
            repeat, self.total_tokens = 0 < total == self.total_tokens, total or self.total_tokens
            return (
                []
                if repeat or self.has_usage_records
                else self._usage(at, lookup(event.info, "last_token_usage"))
            )
        if item and item.type == "CommandExecution":
            return self._command_ended(at, item)
        if kind == "user_message" or (item and item.type == "UserMessage"):
            body = content_of(item.content if item else event.message)[0]
            self.in_reply = False
            return [Prompt(at, "agent" if body.startswith((OURS, b"<subagent")) else "person", body)]
        if kind == "task_started":
            self.marks_turns = self.in_task = True
            self.window = count(event.model_context_window) or self.window
        elif kind in ("task_complete", "turn_aborted"):
            self.in_reply = self.in_task = False
            self.pending.clear()
            self.exit_codes.clear()
            error = lookup(event.error, "message")
            return [ProviderError(at, str(error)), RunEnd(at)] if error else [RunEnd(at)]
        return []

    def _command_ended(self, at: float, item: Item) -> list[Event]:
        """In code mode this is the only sign of failure, and only the command links it to its call."""
        exit_code = item.exit_code or 0
        if item.id in self.pending:
            self.exit_codes[item.id] = exit_code
        elif self.pending:
            exact = make_call("", "shell", {"command": item.command}).exact
            matching = (call_id for call_id, digest in self.pending.items() if digest == exact)
            self.exit_codes[next(matching, next(iter(self.pending)))] = exit_code
        elif exit_code and self.in_task:
            return [Tally(at, failures=1)]
        trim(self.exit_codes, _PENDING)
        return []

    def _usage(self, at: float, usage: Any) -> list[Event]:
        prompt = count_at(usage, "input_tokens")
        if not prompt:
            return []
        self.measured = True
        return [Usage(at, prompt, prompt + count_at(usage, "output_tokens"), 0, self.window)]


def _arguments(item: Payload) -> Any:
    if not isinstance(item.arguments, str):
        return item.arguments or item.input or item.action
    try:
        return msgspec.json.decode(item.arguments)
    except ValueError:
        return item.arguments
