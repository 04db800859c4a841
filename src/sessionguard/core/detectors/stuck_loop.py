"""Turns that bring nothing new, whatever their tools and arguments."""

from typing import ClassVar, Literal

from xxhash import xxh3_64_intdigest as digest

from sessionguard.core.calls import edited_file, label_of, name_of, points
from sessionguard.core.detectors.base import LoopDetector, remember
from sessionguard.core.events import Call
from sessionguard.core.incidents import Level
from sessionguard.core.rules import Facts
from sessionguard.core.turns import Step, Turn

_REMEMBERED = 64
_EDITED = 8
_ACTIONS = ("run", "other", "step")


class StuckLoop(LoopDetector):
    """Counts stale turns two ways: in a row, and as one answer that keeps coming back between other work."""

    RULE: ClassVar[str] = "stuck-loop"

    stale_turns: int = 0
    first_call: int = 0
    repeats: list[int] = []
    """The stale calls, exactly and as aims."""
    names: list[str] = []
    answers: list[tuple[int, int]] = []
    """For each recent turn: its answer if that was stale, else 0, and its first call."""
    edited: list[int] = []
    just_edited: bool = False
    failing: bool = False

    def dozes(self) -> bool:
        return not (self.answers or self.just_edited)

    def on_turn(self, turn: Turn) -> None:
        stale = None
        for step in turn.steps:
            verdict = self._judge(step)
            if verdict == "stale":
                stale = step
            elif verdict != "neither":
                if self.answers:
                    self._move_on(turn, achieved=verdict == "achieved")
                self.just_edited = step.call.kind == "edit" or (self.just_edited and step.call.kind == "read")
                return
        if stale and not turn.late:
            self._count(turn, stale)

    def _judge(self, step: Step) -> Literal["achieved", "learnt", "stale", "neither"]:
        call = step.call
        worked = step.outcome == "ok"
        if step.waiting or call.kind in ("plan", "ask") or (call.kind == "send" and worked):
            return "neither"
        if call.kind == "edit" and step.new_call and worked and (step.bare or step.new_result):
            return self._judge_edit(call)
        if step.new_result:
            return "learnt"
        if step.new_call and step.bare and points(call):
            # Only the next look at the screen shows whether it did anything.
            return "neither"
        # A new quiet command or subagent, or a check that still passes after an edit.
        quiet = (step.bare and call.kind in _ACTIONS) or call.kind == "spawn"
        return "achieved" if worked and quiet and (step.new_call or self.just_edited) else "stale"

    def _judge_edit(self, call: Call) -> Literal["achieved", "neither"]:
        """Another edit of one file is progress only if something then changes. An edit of the next file is."""
        file, self.just_edited = digest(edited_file(call).encode()), True
        known, self.edited = file in self.edited, [*self.edited[-_EDITED:], file]
        return "neither" if known or self.failing else "achieved"

    def _move_on(self, turn: Turn, achieved: bool) -> None:
        """News ends the turns in a row. The answer that keeps coming back is forgotten only with time."""
        self.stale_turns, self.failing, self.armed, self.blocking = 0, False, False, False
        self._note(0, turn)
        if achieved or not any(answer for answer, _ in self.answers):
            self.answers = []
        if len(self.answers) < 2 or not self.answers[-2][0] or self.state.hooked:
            self.resolve()

    def _note(self, answer: int, turn: Turn) -> None:
        self.answers = [*self.answers[1 - self.limits["window_turns"] :], (answer, turn.first_call)]

    def _count(self, turn: Turn, step: Step) -> None:
        if not self.stale_turns:
            self.first_call, self.repeats, self.names = turn.first_call, [], []
        self.stale_turns += 1
        self.failing, self.just_edited = step.outcome == "failed", False
        self.repeats = [*self.repeats[-2 * _REMEMBERED :], step.call.exact, _aim(step.call)]
        # Different searches often come up empty, and an action says nothing, while the work between them goes well.
        kind = step.call.kind
        harmless = step.new_call if kind == "search" else step.bare and kind in _ACTIONS
        self._note(0 if harmless else step.answer, turn)
        same = [first_call for answer, first_call in self.answers if answer == step.answer]
        turns = max(self.stale_turns, len(same))
        if turns < min(self.limits["warn_at"], self.limits["critical_at"] - 1):
            return
        if len(same) > self.stale_turns:
            self.first_call = min(self.first_call, same[0])
        remember(self.names, name_of(step.call))
        self.armed = turns >= self.limits["critical_at"] - 1
        self.blocking |= turns >= self.limits["critical_at"]
        self._report("critical" if self.blocking else "warn", turns, step.call)

    def continues(self, call: Call) -> bool:
        # Short of the limit, only the very same call is sure to bring the same answer.
        sure = call.exact in self.repeats and not self.just_edited
        return sure or (self.blocking and _aim(call) in self.repeats)

    def accuse(self, call: Call) -> None:
        self.blocking = True
        self._report("critical", max(self.stale_turns, self.limits["critical_at"] - 1), call)

    def _report(self, level: Level, turns: int, call: Call) -> None:
        facts: Facts = {"turns": turns, "tools": ", ".join(self.names), "detail": label_of(call)}
        kind = "" if level == "critical" else "early"
        self.report(level, facts, kind, self.first_call, refusing=level == "critical")


def _aim(call: Call) -> int:
    """The same for another try at the same thing, however its arguments drift."""
    return digest(f"{call.tool} {edited_file(call)}".encode()) if call.kind == "edit" else call.template
