"""Applies events to a session's state and hands them to the detectors. Each costs constant time and memory."""

from collections.abc import Callable, Sequence
from operator import countOf, itemgetter
from typing import Any

import msgspec

from sessionguard.core.calls import make_call
from sessionguard.core.detectors import DETECTORS
from sessionguard.core.detectors.base import Detector, LoopDetector
from sessionguard.core.events import (
    Call,
    Compaction,
    Digest,
    Event,
    Prompt,
    ProviderError,
    Reading,
    Reply,
    Result,
    RunEnd,
    Tally,
    Tick,
    Unreadable,
    Usage,
    text_of,
)
from sessionguard.core.incidents import IncidentBook
from sessionguard.core.recent import trim
from sessionguard.core.state import SessionState
from sessionguard.core.text import clip, mask
from sessionguard.core.turns import Novelty, Turn
from sessionguard.core.units import estimate_tokens

Observer = Callable[[int, int, str, list[Event]], None]
"""Told of each record once it is applied: its place, its size, its type and its events."""

_NAMES = 64
_TURN_CALLS = 256
_MARKS = 64
_SAVED_TEXT = 600
_SETTLE_SECONDS = 30
_HIDDEN_TOKENS = 100_000
"""How much a request can gain from what no transcript holds: the system prompt, tools and images."""


class Tracker:
    def __init__(
        self,
        state: SessionState,
        book: IncidentBook,
        enforcing: bool,
        count_tokens: Callable[[str], int] | None = None,
    ) -> None:
        self.state, self.book, self._count_tokens = state, book, count_tokens
        self._uncounted: list[bytes] = []
        self._record_bytes = 0
        self.detectors: list[Detector] = []
        for shape in DETECTORS:
            if book.rules[shape.RULE].enabled:
                saved = state.detectors.get(shape.RULE)
                detector = msgspec.msgpack.decode(saved, type=shape) if saved else shape()
                detector.attach(state, book, enforcing)
                self.detectors.append(detector)
        self.loops = [detector for detector in self.detectors if isinstance(detector, LoopDetector)]
        self._awake = self.loops
        """Those that are told of a routine turn too."""
        self._on_usage, self._on_result = self._listeners("on_usage"), self._listeners("on_result")
        self._on_activity = self._listeners("on_activity")
        self._on_prompt, self._on_run_end = self._listeners("on_prompt"), self._listeners("on_run_end")
        self._handlers: dict[type, Callable[[Any], None]] = {
            Prompt: self._prompt,
            Reply: self._reply,
            Usage: self._usage,
            Result: self._result,
            Tally: self._tally,
            Compaction: self._compaction,
            Digest: lambda event: self._add_text(event.body),
            ProviderError: self._provider_error,
            RunEnd: lambda event: self._end_run(),
            Unreadable: self._unreadable,
        }

    def _listeners(self, hook: str) -> list[Callable[..., None]]:
        silent = getattr(Detector, hook)
        return [getattr(each, hook) for each in self.detectors if getattr(type(each), hook) is not silent]

    def records(
        self,
        places: Sequence[int],
        sizes: Sequence[int],
        readings: list[Reading],
        observe: Observer | None = None,
    ) -> None:
        """Stored records. One without events is bookkeeping, which counts as stored but not as conversation."""
        state, handlers, by_record = self.state, self._handlers, self.state.bytes_by_record
        state.records += len(readings) - countOf(map(itemgetter(0), readings), "")
        for state.place, size_bytes, (label, events) in zip(places, sizes, readings, strict=True):
            state.size_bytes += size_bytes
            self._record_bytes = size_bytes
            if events:
                if at := events[0].at:
                    state.last_at = at
                    if not state.started_at:
                        state.started_at = at
                if state.incidents:
                    for listener in self._on_activity:
                        listener(events)
                for event in events:
                    handlers[type(event)](event)
            else:
                state.bookkeeping_bytes += size_bytes
            if self._record_bytes:
                try:
                    by_record[label] += size_bytes
                except KeyError:
                    _add_name(by_record, label or "(unread)", size_bytes)
            if observe:
                observe(state.place, size_bytes, label, events)

    def tell(self, events: list[Event]) -> None:
        """What no record says."""
        self.records([self.state.place], [0], [("", events)])

    def tick(self, tick: Tick) -> None:
        state = self.state
        if state.owed == "maybe" and tick.now - max(state.last_at, tick.awake_since) >= _SETTLE_SECONDS:
            self._end_run()
        for detector in self.detectors:
            detector.on_tick(tick)

    def saved(self) -> SessionState:
        """The state, made ready to be written down."""
        state = self.state
        for call in (*state.turn.unanswered, *(step.call for step in state.turn.steps)):
            call.text = clip(mask(call.text[: 2 * _SAVED_TEXT]), _SAVED_TEXT)
        state.detectors = {each.RULE: msgspec.Raw(msgspec.msgpack.encode(each)) for each in self.detectors}
        return state

    def _prompt(self, event: Prompt) -> None:
        state = self.state
        # A model can go on after what looked like its last reply, so counts last until the next prompt.
        if event.sender == "person" or (state.owed in ("nothing", "maybe") and event.sender != "replay"):
            self._begin_run(event.sender == "person")
        state.person_prompts += event.sender == "person"
        for listener in self._on_prompt:
            listener(event)
        if event.sender != "note" and not state.turn.unanswered:
            state.owed = "reply"
        self._add_text(event.body)

    def _begin_run(self, by_person: bool) -> None:
        self._end_run()
        self.state.novelty = Novelty()
        for detector in self.loops:
            detector.forget() if by_person else detector.let_go()

    def _reply(self, event: Reply) -> None:
        state = self.state
        turn = state.turn
        if not event.continues:
            state.turns += 1
            if turn.unanswered:
                self._close_turn(turn)
            turn.late = False
            if state.request_failed:
                state.request_failed = False
                for detector in self.detectors:
                    detector.on_recovery()
        if event.body:
            self._add_text(event.body)
        if calls := event.calls:
            self._begin(state, turn, calls)
        elif event.closure == "final":
            self._end_run()
        elif not turn.unanswered:
            state.owed = "maybe" if event.closure == "maybe" else "reply"

    def _begin(self, state: SessionState, turn: Turn, calls: list[Call]) -> None:
        unanswered, recent = turn.unanswered, state.recent_calls
        if not unanswered:
            turn.at, turn.first_call = state.last_at, state.tool_calls + 1
        state.owed = "result"
        for call in calls:
            state.tool_calls += 1
            recent[call.id] = call.tool
            if not state.has_shell:
                state.has_shell = call.shell
            if len(unanswered) < _TURN_CALLS:
                unanswered.append(call)
        if len(recent) > _TURN_CALLS:
            trim(recent, max(_TURN_CALLS, 4 * len(calls)))
        for detector in self._awake:
            if detector.armed:
                detector.on_calls(calls)

    def _result(self, event: Result) -> None:
        state, call_id = self.state, event.call_id
        turn, tool = state.turn, state.recent_calls.get(call_id)
        if tool is None and event.tool:
            self._reply(
                Reply(event.at, [make_call(call_id, event.tool, {})], continues=bool(turn.unanswered))
            )
        for call in turn.unanswered:
            if call.id == call_id:
                turn.unanswered.remove(call)
                tool = call.tool
                if event.outcome != "skipped":
                    turn.steps.append(state.novelty.step(call, event))
                if not turn.unanswered:
                    state.owed = "reply"
                    self._close_turn(turn)
                break
        self._add_text(event.body)
        if not tool:
            return
        state.recent_calls[call_id] = ""
        if event.outcome == "failed":
            state.tool_failures += 1
        try:
            state.bytes_by_tool[tool] += self._record_bytes
        except KeyError:
            _add_name(state.bytes_by_tool, tool, self._record_bytes)
        self._record_bytes = 0
        for listener in self._on_result:
            listener(event, tool)

    def _close_turn(self, turn: Turn) -> None:
        if turn.steps:
            for step in turn.steps:
                if not step.routine:
                    self._awake = self.loops
            for detector in self._awake:
                if detector.limits["ignore_tools"]:
                    detector.on_turn_less_ignored(turn)
                else:
                    detector.on_turn(turn)
            if len(self._awake) > 1:
                self._awake = [each for each in self._awake if not each.dozes()]
        turn.unanswered, turn.steps, turn.late = [], [], True

    def _end_run(self) -> None:
        state = self.state
        if state.turn.unanswered:
            self._close_turn(state.turn)
        if state.owed != "nothing":
            state.owed = "nothing"
            if state.incidents:
                for listener in self._on_run_end:
                    listener()

    def _add_text(self, body: bytes) -> None:
        self.state.unmeasured_bytes += len(body)
        if self._count_tokens and len(self._uncounted) < _TURN_CALLS and len(body) < 1_000_000:
            self._uncounted.append(body)

    def _usage(self, event: Usage) -> None:
        state, tokens = self.state, event.prompt_tokens
        if event.window:
            state.recorded_window = event.window
        if tokens <= 0 or (tokens - state.context_tokens > _HIDDEN_TOKENS and self._is_sum(tokens)):
            tokens = self._guess_context()
            state.tokens_estimated = True
        state.spent_tokens += event.spent_tokens or tokens
        if event.cost_usd:
            state.cost_usd += event.cost_usd
        state.context_tokens = state.basis_tokens = tokens
        if tokens > state.peak_context_tokens:
            state.peak_context_tokens = tokens
        state.unmeasured_bytes = 0
        self._uncounted.clear()
        marks = state.marks
        marks.append((state.last_at, state.size_bytes, tokens))
        if len(marks) > 2 * _MARKS:
            del marks[:_MARKS]
        for listener in self._on_usage:
            listener()

    def _is_sum(self, tokens: int) -> bool:
        """Some hosts sum a turn's requests into one figure. No text holds more tokens than bytes."""
        state = self.state
        ceiling = state.context_tokens + state.unmeasured_bytes + _HIDDEN_TOKENS
        return tokens > ceiling and 0 < state.known_window < tokens

    def _guess_context(self) -> int:
        tokens = self.state.next_context_tokens
        if count := self._count_tokens:
            tokens += sum(count(text_of(body)) - estimate_tokens(len(body)) for body in self._uncounted)
        return tokens

    def _tally(self, event: Tally) -> None:
        self.state.tool_calls += event.calls
        self.state.tool_failures += event.failures
        self.state.spent_tokens += event.spent_tokens

    def _compaction(self, event: Compaction) -> None:
        state = self.state
        if event.reset:
            self._begin_run(by_person=True)
        else:
            state.compactions += 1
        for detector in self.detectors:
            detector.on_compaction(event)
        state.compacted_bytes = state.conversation_bytes
        state.basis_tokens = event.tokens_after or estimate_tokens(len(event.body))
        state.unmeasured_bytes, state.marks = 0, []
        self._uncounted.clear()
        state.novelty.compacted()

    def _provider_error(self, event: ProviderError) -> None:
        self.state.owed, self.state.request_failed = "reply" if event.retrying else "retry", True
        for detector in self.detectors:
            detector.on_provider_error(event)

    def _unreadable(self, event: Unreadable) -> None:
        self.state.unreadable_records += 1
        for detector in self.detectors:
            detector.on_unreadable(event)


def _add_name(totals: dict[str, int], name: str, size_bytes: int) -> None:
    name = name[:80] if len(totals) < _NAMES or name in totals else "(other)"
    totals[name] = totals.get(name, 0) + size_bytes
