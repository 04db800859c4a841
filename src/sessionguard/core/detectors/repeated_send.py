"""Messages to one target that repeat, or that stream out with no work between them."""

from typing import ClassVar

from msgspec import Struct
from xxhash import xxh3_64_intdigest as digest

from sessionguard.core.calls import name_of
from sessionguard.core.detectors.base import LoopDetector
from sessionguard.core.events import Call
from sessionguard.core.recent import trim
from sessionguard.core.rules import Facts
from sessionguard.core.turns import Turn

_TARGETS = 64
_MESSAGES = 32


class Sent(Struct, array_like=True):
    first_call: int
    messages: list[int] = []
    stream: int = 0
    """Turns that sent to this target since the last piece of other work."""


class RepeatedSend(LoopDetector):
    RULE: ClassVar[str] = "repeated-send"

    targets: dict[int, Sent] = {}

    def dozes(self) -> bool:
        return not self.targets

    def on_turn(self, turn: Turn) -> None:
        if self.dozes() and len(turn.steps) == 1 and turn.steps[0].call.kind != "send":
            return
        counted = set()
        for step in turn.steps:
            call = step.call
            if call.kind == "send" and step.outcome == "ok":
                target = _target(call)
                sent = self.targets.setdefault(target, Sent(turn.first_call))
                sent.messages = [*sent.messages[-_MESSAGES:], call.exact]
                sent.stream += not turn.late and target not in counted
                counted.add(target)
                self._judge(call, sent)
            elif step.new_result and call.kind not in ("plan", "send") and not step.waiting:
                for sent in self.targets.values():
                    sent.stream = 0
                self.resolve()
        trim(self.targets, _TARGETS)

    def _past(self, sent: Sent, call: Call, level: str) -> bool:
        same = sent.messages.count(call.exact)
        return bool(same >= self.limits[f"{level}_at"] or sent.stream >= self.limits[f"reworded_{level}_at"])

    def _judge(self, call: Call, sent: Sent) -> None:
        if self._past(sent, call, "critical"):
            self.armed = self.blocking = True
            self.accuse(call)
        elif self._past(sent, call, "warn"):
            self.report("warn", _facts(call, sent), "early", sent.first_call)

    def continues(self, call: Call) -> bool:
        sent = self.targets.get(_target(call)) if call.kind == "send" else None
        return sent is not None and self._past(sent, call, "critical")

    def accuse(self, call: Call) -> None:
        sent = self.targets[_target(call)]
        self.report("critical", _facts(call, sent), first_call=sent.first_call, refusing=True)


def _target(call: Call) -> int:
    return digest(f"{call.tool} {call.text}".encode())


def _facts(call: Call, sent: Sent) -> Facts:
    return {"tools": name_of(call), "messages": max(sent.messages.count(call.exact), sent.stream)}
