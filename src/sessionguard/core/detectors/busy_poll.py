"""Checks on a job that come faster than it can change, with no other work between them."""

from typing import ClassVar

from sessionguard.core.calls import label_of, name_of
from sessionguard.core.detectors.base import LoopDetector, remember
from sessionguard.core.events import Call
from sessionguard.core.rules import Facts
from sessionguard.core.turns import Step, Turn

_REMEMBERED = 16
_GLANCES = 2
_SLOW_CREDIT = 3
"""How many quick checks one slow check makes up for."""


class BusyPoll(LoopDetector):
    RULE: ClassVar[str] = "busy-poll"

    turns: int = 0
    unchanged_turns: int = 0
    turns_away: int = 0
    first_call: int = 0
    checked_at: float = 0
    checks: list[int] = []
    names: list[str] = []

    def dozes(self) -> bool:
        return not self.turns

    def on_turn(self, turn: Turn) -> None:
        if self.dozes() and not turn.steps[0].waiting:
            return
        steps = [step for step in turn.steps if step.call.kind not in ("plan", "ask")]
        checks = [step for step in steps if step.waiting]
        work = [
            step.call for step in steps if not step.waiting and (step.new_result or step.call.kind == "edit")
        ]
        if work:
            # A glance at something else is part of waiting. A change, or going on looking, is other work.
            self.turns_away += _GLANCES + 1 if any(call.kind == "edit" for call in work) else 1
            self._ease(0 if self.turns_away > _GLANCES else self.turns)
        elif checks and not turn.late:
            self._count(turn, checks)

    def _ease(self, turns: int) -> None:
        self.turns, self.unchanged_turns, self.armed, self.blocking = turns, 0, False, False
        if turns < self.limits["warn_at"] // 2:
            self.resolve()

    def _count(self, turn: Turn, checks: list[Step]) -> None:
        call, self.turns_away = checks[0].call, 0
        if self.turns and max(turn.at - self.checked_at, call.pause_seconds) >= self.limits["slow_seconds"]:
            self._ease(max(self.turns - _SLOW_CREDIT, 0))
        changed = self.turns > 0 and any(step.new_result and not step.new_call for step in checks)
        self.first_call = self.first_call if self.turns else turn.first_call
        self.turns += 1
        self.unchanged_turns = 1 if changed else self.unchanged_turns + 1
        self.checked_at = turn.at
        if call.template not in self.checks:
            self.checks = [*self.checks[-_REMEMBERED:], call.template]
            remember(self.names, name_of(call))
        self.armed = self.blocking = self.unchanged_turns >= self.limits["critical_at"]
        if self.blocking or self.turns >= self.limits["warn_at"]:
            self.accuse(call)

    def continues(self, call: Call) -> bool:
        """A slow check is what we ask for, so it goes through."""
        waited = max(self.state.last_at - self.checked_at, call.pause_seconds)
        return call.template in self.checks and waited < self.limits["slow_seconds"]

    def accuse(self, call: Call) -> None:
        facts: Facts = {
            "turns": self.turns,
            "tools": ", ".join(self.names),
            "slow_seconds": self.limits["slow_seconds"],
            "detail": label_of(call),
        }
        if self.blocking:
            self.report("critical", facts, "", self.first_call, refusing=True)
        else:
            self.report("warn", facts, "early", self.first_call)
