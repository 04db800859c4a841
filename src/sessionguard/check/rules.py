"""The rules that an instruction file should state, from `rules/agents-md/`."""

import re
from functools import cache

from msgspec import Struct

from sessionguard.check.grammar import Reading
from sessionguard.config.parsing import convert, read_toml
from sessionguard.config.paths import rules_dir
from sessionguard.core.rules import Rules

_NEAR = 8  # words


class Guard(Struct, frozen=True, forbid_unknown_fields=True):
    """The session rule that enforces a number."""

    rule: str
    keys: list[str]
    allows_less: int
    """1 where the guard acts at a count, and the rule speaks of more than the count before."""


class WrittenRule(Struct, frozen=True, forbid_unknown_fields=True):
    id: str
    order: int
    summary: str
    topic: str
    """What a sentence must be about for the next one to complete it."""
    states: tuple[str, ...]
    opposes: tuple[str, ...]
    text: dict[str, str]
    optional: bool = False
    counts: str = ""
    guard: Guard | None = None

    def limit(self, in_force: Rules) -> int:
        if self.guard is None:
            return 0
        values = in_force[self.guard.rule].values
        return int(min(values[key] for key in self.guard.keys)) - self.guard.allows_less

    def is_enforced(self, in_force: Rules) -> bool:
        return self.guard is not None and in_force[self.guard.rule].enabled


@cache
def written_rules() -> list[WrittenRule]:
    paths = (rules_dir() / "agents-md").glob("*.toml")
    rules = [convert({"id": path.stem, **read_toml(path)}, WrittenRule, path) for path in paths]
    return sorted(rules, key=lambda rule: rule.order)


def matches(pattern: str, reading: Reading) -> bool:
    """Every term must hold: `a|b` either, `a+b` close in one clause, `a>b` also in order, `-a` absent."""
    for absent, ordered, steps in _terms(pattern):
        holds = not reading.places.keys().isdisjoint(steps[0]) and _holds(steps, ordered, reading)
        if holds == absent:
            return False
    return True


def matches_any(patterns: tuple[str, ...], reading: Reading) -> bool:
    present = reading.places.keys()
    for pattern, needed in _with_needs(patterns):
        if not present.isdisjoint(needed) and matches(pattern, reading):
            return True
    return False


@cache
def _with_needs(patterns: tuple[str, ...]) -> list[tuple[str, set[str]]]:
    """Each pattern with its narrowest choice of words. Nearly every sentence lacks those, which is quick to see."""
    return [
        (
            pattern,
            min((step for absent, _, steps in _terms(pattern) if not absent for step in steps), key=len),
        )
        for pattern in patterns
    ]


@cache
def _terms(pattern: str) -> list[tuple[bool, bool, list[set[str]]]]:
    return [
        (term[0] == "-", ">" in term, [set(step.split("|")) for step in re.split("[+>]", term.lstrip("-"))])
        for term in pattern.split()
    ]


def _holds(steps: list[set[str]], ordered: bool, reading: Reading) -> bool:
    reached = [place for name in steps[0] for place in reading.places.get(name, ())]
    for names in steps[1:]:
        reached = [
            (clause, at)
            for name in names
            for clause, at in reading.places.get(name, ())
            if any(
                clause == other and (0 if ordered else -_NEAR) <= at - last <= _NEAR
                for other, last in reached
            )
        ]
    return bool(reached)
