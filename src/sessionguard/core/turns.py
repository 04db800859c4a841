"""One model reply with its results, and whether each brought anything new in this run."""

import re

from msgspec import Struct
from xxhash import xxh3_64_intdigest as digest

from sessionguard.core.events import Call, Outcome, Result
from sessionguard.core.recent import trim
from sessionguard.core.results import (
    STEADY_LIMIT_BYTES,
    ends_well,
    is_receipt,
    is_rejection,
    is_silent,
    says_unfinished,
    steady_digest,
)
from sessionguard.core.shell import is_check, is_probe

HEAVY_BYTES = 2000
_MEMORY = 3000
_SMALL_BYTES = 200
_DRIFT_BYTES = 16
_FORGOTTEN, _ONCE, _AGAIN = range(3)
_ROUTINE_KINDS = frozenset(("run", "read", "search", "fetch", "other"))

_MONITORS = r"(?<!\|)(?<!\| )\b(?:tail|ps|pgrep|jobs|squeue|qstat|journalctl|logs|capture-pane|gh (?:run|pr checks))\b"
_ASKS_STATE = r"(?i)status|progress|health|ready|poll|\bjobs?\b|\.log\b|rollout|get pods?|subagents|sessions_"
_LAUNCHES = r"n(?<!\wn)ohup\b|&(?<![&>|]&)\s*(?:$|echo|disown)|--detach|u(?<!\wu)p -d\b"
"""Each choice begins with a letter of its own, which lets the search skip all others."""


class Step(Struct, gc=False, array_like=True):
    """A call that has its result."""

    call: Call
    outcome: Outcome
    size_bytes: int
    answer: int
    """Equal for results that say the same."""
    new_call: bool
    new_result: bool
    bare: bool
    """The result adds nothing to the outcome: an old receipt, or a failure that only says no."""
    routine: bool
    """It ran, read or fetched something, and brought news. Most steps of healthy work do."""
    waiting: bool = False
    """It checks on a job."""


class Turn(Struct, gc=False):
    at: float = 0
    first_call: int = 0
    unanswered: list[Call] = []
    steps: list[Step] = []
    """Skipped calls are left out: they did nothing."""
    late: bool = False
    """The rest of a reply whose first calls were already judged as a turn."""


class Novelty(Struct, gc=False):
    """The calls and results of the current run."""

    sightings: dict[int, int] = {}
    sizes: dict[int, int] = {}
    """The size of the last result for each template."""
    last_size_bytes: int = 0
    job_running: bool = False
    just_waited: bool = False

    def step(self, call: Call, result: Result) -> Step:
        body, sightings = result.body, self.sightings
        size = len(body)
        answer = digest(body)
        seen = sightings.get(answer)
        sightings[answer] = _ONCE if seen is None else _AGAIN
        # Setting volatile parts aside is slow, so it is kept for results whose size hints at a repeat.
        if size <= _SMALL_BYTES or (
            size <= STEADY_LIMIT_BYTES
            and (
                abs(size - self.last_size_bytes) <= _DRIFT_BYTES
                or abs(size - self.sizes.get(call.template, 0)) <= _DRIFT_BYTES
            )
        ):
            steady = steady_digest(body)
            if steady != answer:
                answer, seen = steady, sightings.get(steady, seen)
                sightings[answer] = _ONCE if seen is None else _AGAIN
        new_call = call.exact not in sightings
        sightings[call.exact] = _AGAIN
        self.last_size_bytes = self.sizes[call.template] = size
        if len(sightings) > _MEMORY:
            trim(sightings, _MEMORY)
            self.sizes.clear()
        size += result.media_bytes
        if failed := result.outcome == "failed":
            bare = _says_no(call, body)
        else:
            bare = bool(seen) and not result.media_bytes and _says_all_is_well(call, body)
            # These quote the call, so each is worded anew.
            if call.kind == "edit":
                seen = seen or is_rejection(body)
            elif call.kind == "search" and size <= _SMALL_BYTES:
                seen = seen or body.startswith((b"No match", b"No result", b"No file"))
        routine = not (seen or failed) and call.kind in _ROUTINE_KINDS
        step = Step(call, result.outcome, size, answer, new_call, not seen, bare, routine)
        if not new_call or call.kind == "wait" or call.pause_seconds or self.just_waited or self.job_running:
            step.waiting = self.just_waited = self._checks_on_job(step, body)
            step.routine &= not step.waiting
        if result.running or (
            call.shell and ("&" in call.text or "-d" in call.text) and _launches(call.text)
        ):
            self.job_running = True
        return step

    def _checks_on_job(self, step: Step, body: bytes) -> bool:
        call = step.call
        if call.kind == "wait":
            return True
        if call.kind not in _ROUTINE_KINDS or (step.new_call and not call.pause_seconds):
            return False
        words = f"{call.tool} {call.text[:500]}"
        if re.search(_MONITORS, words):
            return True
        paced = bool(call.pause_seconds) or self.just_waited
        if re.search(_ASKS_STATE, words):
            return (
                paced
                or self.job_running
                or step.new_result
                or (call.kind != "read" and says_unfinished(body))
            )
        # Paging sleeps too, but it brings a new page each time.
        paging = step.new_call or (step.new_result and step.size_bytes >= HEAVY_BYTES)
        return (paced or (self.job_running and says_unfinished(body))) and not paging

    def compacted(self) -> None:
        """The agent has lost what it saw, so it may fetch each thing once more. What it was repeating stays."""
        self.sightings = {key: _FORGOTTEN if mark == _ONCE else mark for key, mark in self.sightings.items()}


def _says_no(call: Call, body: bytes) -> bool:
    """A search that finds nothing fails, and so does a comparison that finds something."""
    if call.shell and call.text.startswith("diff "):
        return b"diff: " not in body[:_SMALL_BYTES]
    return (call.kind == "search" or (call.shell and is_probe(call.text))) and is_silent(body)


def _says_all_is_well(call: Call, body: bytes) -> bool:
    return is_receipt(body) or (call.shell and is_check(call.text) and ends_well(body))


def _launches(command: str) -> bool:
    return bool(re.search(_LAUNCHES, command[-2000:]))
