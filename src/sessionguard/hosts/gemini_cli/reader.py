"""Gemini CLI appends a message again each time that it changes, so each part of it is counted at first sight."""

import re
from typing import Any, ClassVar

import msgspec
from msgspec import Raw, Struct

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
    Unreadable,
    Usage,
    text_of,
)
from sessionguard.core.recent import first_sight
from sessionguard.hosts.base import Reader
from sessionguard.hosts.content import OURS, Part, content_of, count, joined, key_of, moment, unquoted

WINDOW = 1_048_576
_ENDED = ("success", "error", "cancelled")
_STOPPED = b"Agent execution stopped"
_NOT_RUN = (
    OURS,
    b"Tool execution blocked",
    _STOPPED,
    b"Tool execution denied",
    b"[Operation Cancel",
)
_AUTOMATIC = (OURS, b"System: ", b"Please continue.")
_EXIT_CODE = re.compile(rb"\\nExit Code: -?[1-9]")
_WRAPPING = re.compile(rb"\\n(?:\\n)?(?:Process Group PGID: |</untrusted_context>|<hook_context>)")


class Answer(Struct, gc=False):
    output: Raw = Raw()
    error: Raw = Raw()


class Response(Struct, gc=False):
    response: Answer | None = None
    parts: list[Part] = []


class ResultPart(Part, gc=False):
    functionResponse: Response | None = None


class ToolCall(Struct, gc=False):
    id: str = ""
    name: str = ""
    args: Any = None
    status: str | None = None
    timestamp: Any = None
    result: list[ResultPart] | ResultPart | str | None = None
    resultDisplay: Raw = Raw()


class Tokens(Struct, gc=False):
    input: float | None = None
    output: float | None = None
    thoughts: float | None = None


class Row(Struct, gc=False):
    id: str | None = None
    type: str = ""
    timestamp: Any = None
    content: Raw = Raw()
    model: str | None = None
    tokens: Tokens | None = None
    toolCalls: list[ToolCall] | None = None


_row = msgspec.json.Decoder(Row).decode


class GeminiReader(Reader):
    OPENING: ClassVar[bytes] = b'{"id":'

    seen: dict[int, None] = {}

    def _first(self, name: str) -> bool:
        return first_sight(self.seen, key_of(name))

    def read(self, data: bytes) -> Reading:
        row = _row(data)
        at, kind = moment(row.timestamp), row.type
        name = row.id or str(len(self.seen))
        if kind == "gemini":
            return kind, self._reply(at, name, row)
        if not kind:
            known = b'"$' in data[:8] or b'"sessionId"' in data[:200]
            return "metadata", [] if known else [Unreadable(at, "unknown", "no type")]
        if kind not in ("user", "error", "info", "warning"):
            return kind, [Unreadable(at, "unknown", f"type {kind}")]
        body = content_of(row.content)[0]
        if not self._first(name) or not body or body.startswith(b"<session_context>"):
            return kind, []
        if kind != "user":
            return kind, [ProviderError(at, text_of(body))] if body.startswith(b"[API Error") else []
        if body.startswith(b"<state_snapshot>"):
            return kind, [Compaction(at, body=body)]
        sender: Sender = "agent" if body.startswith(_AUTOMATIC) else "person"
        return kind, [Prompt(at, sender, body)]

    def _reply(self, at: float, name: str, row: Row) -> list[Event]:
        events: list[Event] = []
        tools, tokens = row.toolCalls or [], row.tokens or Tokens()
        if not (row.model or row.tokens or tools):
            return events  # the host's own words, put in the model's mouth
        new, prompt = self._first(name), count(tokens.input)
        if (prompt and self._first(f"{name} usage")) or (new and not prompt):
            spent = prompt + count(tokens.output) + count(tokens.thoughts)
            events.append(Usage(at, prompt, spent if prompt else 0, 0, WINDOW))
        calls = [
            make_call(each.id, each.name, each.args) for each in tools if self._first(f"{name} {each.id}")
        ]
        if new or calls:
            events.append(Reply(at if new else 0, calls, "maybe", continues=not new))
        for each in tools:
            if (each.status in _ENDED or each.result) and self._first(f"{name} {each.id} result"):
                events.append(result := _result(moment(each.timestamp) or at, each))
                # A subagent ends with a call, and a hook can end any run.
                if each.name == "complete_task" or result.body.startswith(_STOPPED):
                    events.append(RunEnd(result.at))
        return events


def _result(at: float, call: ToolCall) -> Result:
    parts = call.result if isinstance(call.result, list) else [call.result] if call.result else []
    responses = [
        part.functionResponse for part in parts if isinstance(part, ResultPart) and part.functionResponse
    ]
    answer = next((each.response for each in responses if each.response), Answer())
    extra, media_bytes = joined([*parts, *(part for each in responses for part in each.parts)])
    body = unquoted(answer.output or answer.error) + extra
    outcome: Outcome = "ok"
    if call.status == "cancelled" or (call.status == "error" and body.startswith(_NOT_RUN)):
        outcome = "skipped"
    elif call.status == "error" and unquoted(call.resultDisplay).startswith(b"Tool result blocked"):
        outcome = "ok"  # it ran, and a hook withheld its output
    elif call.status == "error" or (call.name == "run_shell_command" and _EXIT_CODE.search(body[-2500:])):
        outcome = "failed"
    if wrapping := _WRAPPING.search(body, max(len(body) - 2500, 0)):
        body = body[: wrapping.start()]
    return Result(at, call.id, outcome, body.removeprefix(b"<untrusted_context>\\n"), media_bytes)
