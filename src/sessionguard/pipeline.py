"""The one route from stored bytes to incidents. `watch`, `status`, `audit`, `show` and the hook all drive it."""

import sys
from collections.abc import Callable, Container, Sequence
from contextlib import closing, suppress

import msgspec
from msgspec import Raw, Struct

from sessionguard.config.paths import program
from sessionguard.config.settings import Settings
from sessionguard.core.events import Activity, Event, Reading, Tick, Unreadable
from sessionguard.core.incidents import IncidentBook, Subject
from sessionguard.core.state import SessionState
from sessionguard.core.summarise import summarise
from sessionguard.core.summary import Summary
from sessionguard.core.tracker import Observer, Tracker
from sessionguard.hosts.base import Identity
from sessionguard.hosts.registry import host
from sessionguard.sources.base import OVERSIZED, Cursor, SourceError, Transcript
from sessionguard.sources.jsontext import is_blank, without_lone_surrogates

CountTokens = Callable[[str], int]

_SALVAGE_TRIES = 4
_BATCH_BYTES = 2**20
_RECORD_COST_BYTES = 300
"""Counted on top of its size, so that a budget bounds a flood of tiny records too."""


class Checkpoint(Struct):
    identity: Identity
    cursor: Cursor = msgspec.field(default_factory=Cursor)
    state: SessionState = msgspec.field(default_factory=SessionState)
    reader: Raw = Raw(b"\x80")
    """The reader's fields, packed. The default is an empty map."""
    failure: str = ""
    """Why the store could not be read at the last try."""


class Session:
    def __init__(
        self,
        transcript: Transcript,
        saved: Checkpoint,
        settings: Settings,
        count_tokens: CountTokens | None = None,
    ) -> None:
        self.transcript, self._saved, self._settings = transcript, saved, settings
        self.identity, self.cursor, self.state = saved.identity, saved.cursor, saved.state
        self.host = host(self.identity.host)
        self.reader = msgspec.msgpack.decode(saved.reader, type=self.host.reader)
        self.place_unit = "row" if transcript.session else "line"
        facts = {"fresh": self.host.fresh_start, "program": program(), "unit": self.place_unit}
        rules = settings.rulebook.rules(self.identity.agent, self.identity.store)
        self.book = IncidentBook(self._subject(), rules, self.state.incidents, {**facts})
        self.tracker = Tracker(self.state, self.book, settings.config.mode == "block", count_tokens)

    def _subject(self) -> Subject:
        who = self.identity
        return Subject(who.id, "", who.agent, who.host, who.key)

    def rewritten(self) -> bool:
        """What was read is no longer what is stored, so this session must be opened afresh."""
        try:
            return self.host.source(self.transcript).rewritten(self.cursor)
        except SourceError:
            return False

    def advance(
        self,
        final: bool = False,
        budget_bytes: int = sys.maxsize,
        observe: Observer | None = None,
        inherited: Container[str] | None = None,
    ) -> bool:
        """Read on from the cursor, and say whether the end was reached.

        `final` takes a last record that has no newline. Records named in `inherited` belong to another session.
        """
        read = self._skipping(inherited) if inherited else self.reader.read
        batch_bytes = max(min(budget_bytes, _BATCH_BYTES), 1)
        try:
            self._prepare()
            source = self.host.source(self.transcript)
            with closing(source.batches(self.cursor, final, batch_bytes)) as batches:
                # Each stage takes a whole batch, which is faster than passing records down one by one.
                for places, sizes, records in batches:
                    if self.host.forks and not (self.identity.lineage or self.transcript.session):
                        self.identity.lineage = next(self.reader.origins(records), "")
                    self.tracker.records(places, sizes, self._readings(records, read), observe)
                    budget_bytes -= sum(sizes) + len(sizes) * _RECORD_COST_BYTES
                    if budget_bytes <= 0:
                        return False
            if self._saved.failure:
                self._saved.failure = ""
                self.book.resolve("unreadable", self.state.last_at)
        except SourceError as error:
            if self._saved.failure != str(error):
                self._saved.failure = str(error)
                self.tracker.tell([Unreadable(0, "store", str(error))])
        return True

    def _readings(self, records: Sequence[bytes], read: Callable[[bytes], Reading]) -> list[Reading]:
        readings: list[Reading] = []
        unread = map(read, records)
        while True:
            try:
                # What was read before a damaged record stays, and the next try goes on after it.
                readings += unread
                return readings
            except (ValueError, RecursionError):
                readings.append(self._mend(records[len(readings)]))

    @property
    def failure(self) -> str:
        return self._saved.failure

    def _prepare(self) -> None:
        self.host.prepare(self.transcript, self.identity, self.reader)
        self.book.subject = self._subject()
        agent = self._settings.config.agents.get(self.identity.agent)
        stated = (agent.context_window if agent else 0) or self.identity.window
        self.state.stated_window = stated or self.state.stated_window

    def _skipping(self, inherited: Container[str]) -> Callable[[bytes], Reading]:
        return lambda data: (
            ("inherited", []) if self.reader.origin(data) in inherited else self.reader.read(data)
        )

    def _mend(self, data: bytes) -> Reading:
        """Half a character is no damage. A crash leaves a torn record before a whole one."""
        if is_blank(data):
            return "", []
        if data is OVERSIZED:
            return "oversized", [Unreadable(0, "oversized")]
        tidy = without_lone_surrogates(data).decode(errors="replace").encode()
        with suppress(ValueError, RecursionError):
            if tidy != data:
                return self.reader.read(tidy)
        damage: list[Event] = [Unreadable(0, "damaged")]
        start = 0
        for _ in range(_SALVAGE_TRIES):
            start = tidy.find(self.reader.OPENING, start + 1)
            if start < 0:
                break
            with suppress(ValueError, RecursionError):
                label, events = self.reader.read(tidy[start:])
                return label, damage + events
        return "damaged", damage

    def activity(self, in_the_past: bool = False) -> Activity:
        try:
            return self.host.activity(self.transcript, in_the_past)
        except SourceError:
            return Activity()

    def tick(self, now: float, awake_since: float = 0, in_the_past: bool = False) -> Activity:
        """Judge the time-based rules. Call only at the end of the records."""
        activity = self.activity(in_the_past)
        self.tracker.tick(Tick(now, awake_since, activity))
        return activity

    def checkpoint(self) -> bytes:
        self._saved.state = self.tracker.saved()
        self._saved.reader = Raw(msgspec.msgpack.encode(self.reader))
        return msgspec.msgpack.encode(self._saved)

    def summary(self) -> Summary:
        """With the open incidents, and those that resolved since the session was opened."""
        who, path = self.identity, self.transcript.key.removesuffix(f"#{self.transcript.session}")
        return summarise(self.state, self.book, path, who.parent, who.archived, self.place_unit)


def open_session(
    transcript: Transcript, settings: Settings, final: bool = False, count_tokens: CountTokens | None = None
) -> Session:
    """At its first record. Raises `discovery.NotATranscript` or `SourceError`."""
    from sessionguard.discovery import recognise

    return Session(transcript, Checkpoint(recognise(transcript, final)), settings, count_tokens)


def resume_session(
    transcript: Transcript, checkpoint: bytes, settings: Settings, count_tokens: CountTokens | None = None
) -> Session:
    return Session(transcript, msgspec.msgpack.decode(checkpoint, type=Checkpoint), settings, count_tokens)
