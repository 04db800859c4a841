"""Turns that fail one after another, and the circuit breaker that follows."""

from typing import ClassVar

from sessionguard.core.calls import label_of, name_of
from sessionguard.core.detectors.base import LoopDetector, remember
from sessionguard.core.events import Call
from sessionguard.core.rules import Facts
from sessionguard.core.turns import Step, Turn

_REMEMBERED = 32


class FailureStreak(LoopDetector):
    RULE: ClassVar[str] = "failure-streak"

    turns: int = 0
    first_call: int = 0
    failed_at: float = 0
    failed: list[int] = []
    names: list[str] = []

    def dozes(self) -> bool:
        return not (self.turns or self.blocking)

    def on_turn(self, turn: Turn) -> None:
        if self.dozes() and turn.steps[0].outcome == "ok":
            return
        steps = [step for step in turn.steps if _counts(step)]
        worked = [step.call for step in steps if step.outcome == "ok"]
        if any(_changes_something(call) or call.template in self.failed for call in worked):
            self.forget()
        elif worked:
            # Looking around ends the streak, but a retry would still fail as before.
            self.turns = 0
            self.let_go()
        elif steps and not turn.late:
            self._count(turn, steps)

    def _count(self, turn: Turn, steps: list[Step]) -> None:
        self.first_call = self.first_call if self.turns else turn.first_call
        self.turns += 1
        self.failed_at = self.state.last_at
        self.failed = [*self.failed, *(step.call.template for step in steps)][-_REMEMBERED:]
        if self.turns == 1:
            self.names = []
        else:
            remember(self.names, name_of(steps[0].call))
        if self.turns >= self.limits["critical_at"]:
            self.armed = self.blocking = True
            self.accuse(steps[0].call)

    def continues(self, call: Call) -> bool:
        if self.state.last_at - self.failed_at > self.limits["cool_down_seconds"]:
            return False
        return call.template in self.failed

    def interrupts(self, call: Call) -> bool:
        tripped = self.turns >= self.limits["critical_at"] and self.RULE in self.state.incidents
        return bool(tripped) and call.kind != "ask" and not self.ignores(call)

    def accuse(self, call: Call) -> None:
        limit = self.limits["critical_at"]
        facts: Facts = {
            "tools": ", ".join(self.names) or name_of(call),
            "turns": max(self.turns, limit),
            "limit": limit,
            "cool_down_seconds": self.limits["cool_down_seconds"],
            "detail": label_of(call),
        }
        self.report("critical", facts, first_call=self.first_call, refusing=True)


def _counts(step: Step) -> bool:
    return step.call.kind not in ("plan", "ask") and not (step.outcome == "failed" and step.bare)


def _changes_something(call: Call) -> bool:
    return call.kind not in ("read", "search", "wait", "fetch")
