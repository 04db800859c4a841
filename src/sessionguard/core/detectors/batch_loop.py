"""A template, or a cycle of templates, that repeats over changing items.

A cycle is recognised from strict repetition, then followed loosely, so that a stray call does not hide it.
"""

from typing import ClassVar

from msgspec import Struct, field

from sessionguard.core.calls import label_of, name_of, points, revises, saves_data
from sessionguard.core.detectors.base import LoopDetector, remember
from sessionguard.core.detectors.counter import Counter
from sessionguard.core.events import Call
from sessionguard.core.rules import Facts
from sessionguard.core.turns import Step, Turn

_NO_ITEMS = frozenset(("plan", "ask", "spawn", "step"))
_LARGE_ROUND_BYTES = 20_000
_WORDED_ROUNDS = 50
"""Wording the advice is slow, so in a loop that nothing stops it is redone only this often."""
_STRAY_COST = 3
"""How many turns of the cycle make up for one turn outside it."""


class Pass(Struct, gc=False, array_like=True):
    """One turn, as far as cycles go."""

    shape: int
    members: tuple[int, ...]
    first_call: int
    size_bytes: int
    new_item: bool
    new_result: bool
    bare: bool
    gap: int = 0
    """How many turns before it the last one of its shape came, or 0."""


class Cycle(Struct):
    period: int
    members: list[int]
    first_call: int
    stored_bytes: int
    """The session's size when the cycle was recognised, with `turns_then` turns of it done."""
    turns_then: int
    turns: int = 0
    result_bytes: int = 0
    new_items: int = 0
    new_results: int = 0
    bare_results: int = 0
    strays: int = 0
    edits: int = 0
    revisions: int = 0
    """Edits of a part of a file, and debugger steps. Either makes the same call answer differently."""
    round_bytes: int = 0
    last_round_bytes: int = 0
    uneven_rounds: int = 0
    """Those whose results differ in size from the round before by over a quarter."""
    clicks: bool = False
    all_shell: bool = True
    only_reads: bool = True
    needs_agent: bool = False
    """It uses a tool that no script can call."""
    names: list[str] = []
    labels: list[str] = []
    counter: Counter = field(default_factory=Counter)

    def add(self, turn: Pass) -> None:
        self.turns += 1
        self.result_bytes += turn.size_bytes
        self.new_items += turn.new_item
        self.new_results += turn.new_result
        self.bare_results += turn.bare
        self.round_bytes += turn.size_bytes
        if self.turns % self.period == 0:
            self.uneven_rounds += abs(self.round_bytes - self.last_round_bytes) * 4 > self.last_round_bytes
            self.last_round_bytes, self.round_bytes = self.round_bytes, 0
        self.strays = max(self.strays - 1, 0)


class BatchLoop(LoopDetector):
    RULE: ClassVar[str] = "batch-loop"

    passes: list[Pass] = []
    places: dict[int, int] = {}
    """For each shape of turn: where it last stands in `passes`."""
    matches: dict[int, int] = {}
    """For each period: how many turns in a row have equalled the turn that long before."""
    cycle: Cycle | None = None

    def on_turn(self, turn: Turn) -> None:
        steps = []
        for step in turn.steps:
            if step.routine or not self._sets_aside(step):
                steps.append(step)
        if not steps or turn.late:
            return
        this = _pass(steps, turn.first_call)
        if cycle := self.cycle:
            if any(member in cycle.members for member in this.members):
                cycle.add(this)
                self._describe(cycle, steps)
                if incident := self.state.incidents.get(self.RULE):
                    incident.finding.facts |= self._cost(cycle)
            else:
                cycle.strays += _STRAY_COST
                if cycle.strays > _STRAY_COST * self.limits["stray_turns"]:
                    self._drop()
        if not (self.blocking and self.state.hooked):
            self._look_for_cycle(this, steps)
        if self.cycle and not self.blocking:
            self.armed = self._is_batch(self.cycle)

    def _sets_aside(self, step: Step) -> bool:
        """Whether it handles no item. A cycle takes note of those that could change its answers."""
        call, cycle = step.call, self.cycle
        if step.waiting or step.outcome == "failed" or call.kind in _NO_ITEMS:
            if cycle:
                cycle.revisions += call.kind == "step"
            return True
        saves = call.kind == "edit" and saves_data(call)
        if saves and cycle:
            cycle.edits += 1
            cycle.revisions += revises(call)
        return saves

    def _drop(self) -> None:
        self.resolve()
        if not (self.blocking and self.state.hooked):
            self.cycle, self.armed, self.blocking = None, False, False

    def _look_for_cycle(self, this: Pass, steps: list[Step]) -> None:
        passes, longest = self.passes, self.limits["longest_cycle"]
        if len(passes) >= 3 * longest:
            del passes[:longest]
            self.places = {each.shape: place for place, each in enumerate(passes)}
        place, last = len(passes), self.places.get(this.shape)
        self.places[this.shape] = place
        passes.append(this)
        if last is None and not self.matches:
            return
        earlier = self.matches
        matches = self.matches = {}
        gap = this.gap = 0 if last is None else place - last
        each = this
        while each.gap and gap <= longest:
            matches[gap] = earlier.get(gap, 0) + 1
            each = passes[place - gap]
            gap += each.gap
        if self.cycle and self.blocking:
            return
        for period, count in matches.items():
            span = count + period
            if count >= max(period, 2) and (self.cycle is None or self._outgrows(period, span, self.cycle)):
                passes = passes[-span:]
                members = list({member: None for each in passes[-period:] for member in each.members})
                self.cycle = Cycle(period, members, passes[0].first_call, self.state.size_bytes, len(passes))
                for each in passes:
                    self.cycle.add(each)
                self._describe(self.cycle, steps)
                return

    def _outgrows(self, period: int, span: int, cycle: Cycle) -> bool:
        """A short cycle can turn out to be one part of a longer one."""
        return period != cycle.period and span > cycle.turns

    def _describe(self, cycle: Cycle, steps: list[Step]) -> None:
        if cycle.turns <= cycle.turns_then + cycle.period:
            for step in steps:
                cycle.all_shell &= step.call.shell
                cycle.only_reads &= step.call.kind == "read"
                cycle.clicks |= points(step.call)
                cycle.needs_agent |= not step.call.shell and step.call.kind in ("other", "send")
            # From the start of a round, so that the words come in the order in which the agent works.
            if (cycle.turns - 1) % cycle.period == 0 or cycle.labels:
                remember(cycle.names, name_of(steps[0].call))
                remember(cycle.labels, label_of(steps[0].call))
        for step in steps:
            cycle.counter.note(step.call)

    def _is_batch(self, cycle: Cycle) -> bool:
        rounds = cycle.turns // cycle.period
        if rounds + 1 < min(self.limits["warn_at"], self.limits["critical_at"]) or _clicks_about(
            cycle, rounds
        ):
            return False
        heavy = cycle.result_bytes >= rounds * self.limits["heavy_round_bytes"]
        informative = cycle.new_results * 2 > rounds
        if cycle.new_items * 2 > rounds:
            batch = (informative or cycle.bare_results * 2 > cycle.turns) and not _jumps_about(cycle)
        else:
            # The same calls with new results: a screen that moves on, unless edits or a debugger move it.
            edited = cycle.revisions * 2 > rounds - 2 or (cycle.edits and cycle.period == 1)
            batch = informative and heavy and not edited
        return batch and (heavy or rounds + 1 >= self.limits["critical_at"])

    def continues(self, call: Call) -> bool:
        return self.cycle is not None and call.template in self.cycle.members

    def refuses(self, call: Call) -> bool:
        return self.cycle is not None and super().refuses(call) and self._can_refuse(self.cycle)

    def _scriptable(self, cycle: Cycle) -> bool:
        return cycle.all_shell or (self.state.has_shell and not cycle.needs_agent)

    def _can_refuse(self, cycle: Cycle) -> bool:
        """Where no script can take over, a refusal is the lesser harm only when a limit is near."""
        if self._scriptable(cycle):
            return True
        forecast = self.state.forecast(cycle.period)
        return bool(forecast and forecast.turns_left <= cycle.period * self.limits["near_limit_rounds"])

    def _cost(self, cycle: Cycle) -> Facts:
        rounds, measured = cycle.turns // cycle.period, cycle.turns - cycle.turns_then
        per_turn = (self.state.size_bytes - cycle.stored_bytes) / measured if measured else 0
        round_bytes = max(round(per_turn * cycle.period), cycle.result_bytes // rounds)
        return {"rounds": rounds, "round_bytes": round_bytes, "added_bytes": round_bytes * rounds}

    def accuse(self, call: Call) -> None:
        cycle, state = self.cycle, self.state
        assert cycle
        rounds = cycle.turns // cycle.period
        self.blocking |= rounds + 1 >= self.limits["critical_at"]
        cycle.strays = 0
        incident = state.incidents.get(self.RULE)
        if incident and rounds > _WORDED_ROUNDS and rounds % _WORDED_ROUNDS and not state.hooked:
            incident.last = state.position()
            return
        facts: Facts = self._cost(cycle) | {
            "tools": ", ".join(cycle.names) or name_of(call),
            "detail": ", ".join(cycle.labels) or label_of(call),
            "resume": rounds + 1,
        }
        if (forecast := state.forecast(cycle.period)) and forecast.turns_left >= cycle.period:
            facts |= {"rounds_left": round(forecast.turns_left / cycle.period), "forecast": forecast.limit}
        # A command that prints nothing would look finished to the runner.
        offer_to = self.book.subject.session if cycle.period == 1 and not cycle.bare_results else ""
        facts |= cycle.counter.resume(call, offer_to)
        facts["start"] = "round" if "item" not in facts else "page" if facts["item"] == rounds + 1 else "item"
        facts["runner"] = "line" if "offer" in facts else "script" if cycle.all_shell else ""
        facts["large"] = "job" if int(facts["round_bytes"]) >= _LARGE_ROUND_BYTES else ""
        refusing = self.blocking and self._can_refuse(cycle)
        kind = (
            ("" if self.blocking else "early")
            if self._scriptable(cycle)
            else "stop"
            if refusing
            else "manual"
        )
        self.report("critical" if self.blocking else "warn", facts, kind, cycle.first_call, refusing=refusing)


def _pass(steps: list[Step], first_call: int) -> Pass:
    if len(steps) == 1:
        step, shape = steps[0], steps[0].call.template
        return Pass(shape, (shape,), first_call, step.size_bytes, step.new_call, step.new_result, step.bare)
    members = tuple({step.call.template: None for step in steps})[:32]
    return Pass(
        sum(members) % 2**64,
        members,
        first_call,
        sum(step.size_bytes for step in steps),
        any(step.new_call for step in steps),
        any(step.new_result for step in steps),
        all(step.bare for step in steps),
    )


def _jumps_about(cycle: Cycle) -> bool:
    """Reading here and there in no order is looking for something, not paging."""
    return cycle.only_reads and not cycle.counter.counts_up


def _clicks_about(cycle: Cycle, rounds: int) -> bool:
    """So is clicking here and there on pages that look nothing alike, unless each round comes back to one list."""
    returns = cycle.turns - cycle.new_results - cycle.bare_results
    wanders = cycle.clicks and cycle.new_items * 4 > rounds and not cycle.counter.counts_up
    return wanders and cycle.uneven_rounds * 2 > rounds > returns * 2
