"""A detector's fields are its memory, and are saved with the checkpoint. It overrides the hooks that it needs."""

from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

from msgspec import Struct, structs

from sessionguard.core.calls import is_named
from sessionguard.core.events import Call, Compaction, Event, Prompt, ProviderError, Result, Tick, Unreadable
from sessionguard.core.incidents import Finding, Guard, IncidentBook, Level
from sessionguard.core.rules import Facts
from sessionguard.core.state import SessionState
from sessionguard.core.turns import Turn


class Detector(Struct, dict=True):
    RULE: ClassVar[str]

    def attach(self, state: SessionState, book: IncidentBook, enforcing: bool) -> None:
        vars(self).update(state=state, book=book, enforcing=enforcing, limits=book.rules[self.RULE].values)

    if TYPE_CHECKING:  # set by `attach`, and not saved

        @property
        def state(self) -> SessionState: ...
        @property
        def book(self) -> IncidentBook: ...
        @property
        def enforcing(self) -> bool: ...
        @property
        def limits(self) -> dict[str, Any]: ...

    def report(
        self,
        level: Level,
        facts: Facts,
        kind: str = "",
        first_call: int = 0,
        at: float = 0,
        refusing: bool = False,
    ) -> None:
        state = self.state
        guard: Guard = "none" if not state.hooked else "stopped" if refusing and self.enforcing else "advised"
        earlier = state.incidents.get(self.RULE)
        first_call = earlier.finding.first_call if earlier else first_call or state.tool_calls
        self.book.report(Finding(self.RULE, level, facts, kind, first_call), state.position(at), guard)

    def resolve(self, at: float = 0) -> None:
        if self.RULE in self.state.incidents:
            self.book.resolve(self.RULE, at or self.state.last_at)

    def on_prompt(self, event: Prompt) -> None: ...
    def on_recovery(self) -> None:
        """A good reply has followed a failed request."""

    def on_activity(self, events: list[Event]) -> None:
        """Any record of the conversation, but only while an incident is open."""

    def on_usage(self) -> None: ...
    def on_result(self, event: Result, tool: str) -> None: ...
    def on_turn(self, turn: Turn) -> None: ...
    def on_compaction(self, event: Compaction) -> None: ...
    def on_provider_error(self, event: ProviderError) -> None: ...
    def on_unreadable(self, event: Unreadable) -> None: ...
    def on_run_end(self) -> None:
        """Only while an incident is open."""

    def on_tick(self, tick: Tick) -> None: ...


class LoopDetector(Detector):
    """A rule that blocks. Its count lasts for one run. Its block lasts until a person speaks."""

    armed: bool = False
    """The next call that continues the pattern is a finding."""
    blocking: bool = False

    def dozes(self) -> bool:
        """It follows no pattern just now, and so need not be told of turns whose steps are all routine."""
        return False

    def continues(self, call: Call) -> bool:
        raise NotImplementedError

    def refuses(self, call: Call) -> bool:
        return self.blocking and self.continues(call) and not self.ignores(call)

    def interrupts(self, call: Call) -> bool:
        """Whether to refuse this call once, though it may be no part of the pattern."""
        return False

    def accuse(self, call: Call) -> None:
        """Report that this call continues the pattern."""
        raise NotImplementedError

    def on_calls(self, calls: list[Call]) -> None:
        for call in calls:
            if self.continues(call) and not self.ignores(call):
                self.accuse(call)
                return

    def ignores(self, call: Call) -> bool:
        return bool(self.limits["ignore_tools"]) and is_named(call, self.limits["ignore_tools"])

    def on_turn_less_ignored(self, turn: Turn) -> None:
        if steps := [step for step in turn.steps if not self.ignores(step.call)]:
            self.on_turn(structs.replace(turn, steps=steps))

    def forget(self) -> None:
        self.resolve()
        if self != _blank(type(self)):
            fresh = type(self)()
            for name in self.__struct_fields__:
                setattr(self, name, getattr(fresh, name))

    def let_go(self) -> None:
        """The pattern has ended. A block that a hook enforces stays, or a heartbeat could take the loop up again."""
        if self.blocking and self.state.hooked:
            self.resolve()
        else:
            self.forget()

    def on_run_end(self) -> None:
        self.resolve()


@cache
def _blank(shape: type[Detector]) -> Detector:
    return shape()


def remember(names: list[str], name: str, limit: int = 4) -> None:
    """Keep the first few distinct names, for a message."""
    if name not in names and len(names) < limit:
        names.append(name)
