"""Incidents open, escalate and resolve. Only such a transition notifies anyone."""

from typing import Literal

from msgspec import Struct, structs
from xxhash import xxh3_64_hexdigest

from sessionguard.core.rules import Facts, Rules
from sessionguard.core.text import file_name
from sessionguard.core.units import show_time

Level = Literal["info", "warn", "critical"]
Change = Literal["opened", "escalated", "resolved"]
Guard = Literal["none", "advised", "stopped", "ignored"]
"""What the guard does about an incident: nothing, as no hook runs; advise; refuse calls; or refuse in vain."""

OUR_PREFIX = "sessionguard: "
RANK: dict[str, int] = {"ok": 0, "info": 1, "warn": 2, "critical": 3}


class Subject(Struct, frozen=True):
    """The session or task that incidents belong to."""

    session: str = ""
    task: str = ""
    agent: str = ""
    host: str = ""
    key: str = ""


class Finding(Struct):
    """What a detector sees at one moment."""

    rule: str
    level: Level
    facts: Facts
    """Fills the rule's templates. Text in it is already masked."""
    kind: str = ""
    """Picks a variant of the templates."""
    first_call: int = 0


class Position(Struct, frozen=True):
    """How far a session had come."""

    at: float
    call: int = 0
    place: int = 0
    """A line of a file, from 1, or the `seq` of a row."""
    size_bytes: int = 0
    spent_tokens: int = 0
    cost_usd: float = 0.0


class Incident(Struct):
    id: str
    finding: Finding
    """The latest finding at the highest level reached."""
    opened: Position
    raised: Position
    """Where it reached that level."""
    last: Position
    guard: Guard = "none"
    resolved_at: float | None = None


class Transition(Struct, frozen=True):
    """One change of an incident, in words. Stored as user data: add fields with defaults, and remove none."""

    id: str
    incident: str
    event: Change
    at: float
    since: float
    subject: Subject
    rule: str
    level: Level
    message: str
    """What happened. It holds names and counts, and no tool output, prompt text or arguments."""
    next_step: str = ""
    kind: str = ""
    guard: Guard = "none"
    detail: str = ""
    """A masked excerpt of the call or error. Alerts leave it out unless the user asks for it."""
    historic: bool = False
    """Long past when it was first read, so it is announced to no one."""

    def public(self) -> dict[str, str]:
        """The object that `watch --format json` prints and that webhooks receive."""
        subject = {name: value for name, value in structs.asdict(self.subject).items() if value}
        return {
            "event": self.event,
            "id": self.id,
            "incident": self.incident,
            "at": show_time(self.at),
            "since": show_time(self.since),
            "agent": "",
            **subject,
            "rule": self.rule,
            "level": self.level,
            "guard": self.guard,
            "message": self.message,
            "next_step": self.next_step,
        }


class IncidentBook:
    """Keeps one subject's open incidents, one a rule, and notes each transition."""

    def __init__(
        self, subject: Subject, rules: Rules, open_incidents: dict[str, Incident], facts: Facts | None = None
    ) -> None:
        self.subject, self.rules, self.open = subject, rules, open_incidents
        self._facts: Facts = {"session": file_name(subject.session), "task": subject.task, **(facts or {})}
        self.transitions: list[Transition] = []
        self.resolved: list[Incident] = []
        self.announces = True
        """Wording a transition is slow, and a replay of the past tells no one."""

    def report(self, finding: Finding, position: Position, guard: Guard = "none") -> None:
        incident = self.open.get(finding.rule)
        if incident is None:
            # The id depends on the records alone, so reading them again repeats no alert.
            who = self.subject
            origin = f"{who.agent}|{who.session}|{who.task}|{finding.rule}|{position.at}|{position.call}"
            name = xxh3_64_hexdigest(origin.encode(errors="replace"))
            incident = self.open[finding.rule] = Incident(name, finding, position, position, position, guard)
            self.note("opened", incident, position.at)
            return
        incident.last = position
        rise = RANK[finding.level] - RANK[incident.finding.level]
        if rise >= 0:
            incident.finding = finding
            if guard != "none" and incident.guard in ("none", "advised"):
                incident.guard = guard
        if rise > 0:
            incident.raised, incident.guard = position, guard
            self.note("escalated", incident, position.at)

    def resolve(self, rule: str, at: float) -> None:
        incident = self.open.pop(rule, None)
        if incident is not None:
            incident.resolved_at = at
            self.resolved.append(incident)
            self.note("resolved", incident, at)

    def say(self, part: str, finding: Finding) -> str:
        return self.rules[finding.rule].say(part, finding.kind, self._facts | finding.facts)

    def advice(self, finding: Finding) -> str:
        """What the agent is told, if the rule has anything for it to do."""
        text = self.say("advice", finding)
        return OUR_PREFIX + text if text else ""

    def note(self, event: Change, incident: Incident, at: float) -> None:
        if not self.announces:
            return
        finding = incident.finding
        step = event if event == "resolved" else "ignored" if incident.guard == "ignored" else finding.level
        self.transitions.append(
            Transition(
                id=f"{incident.id}-{step}",
                incident=incident.id,
                event=event,
                at=at,
                since=incident.opened.at,
                subject=self.subject,
                rule=finding.rule,
                level=finding.level,
                message=self.say("seen", finding),
                next_step=self.say("next", finding),
                kind=finding.kind,
                guard=incident.guard,
                detail=str(finding.facts.get("detail", "")),
            )
        )
