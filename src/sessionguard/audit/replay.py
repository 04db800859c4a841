"""Reading whole transcripts, on every core, without touching live state."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress

from msgspec import Struct

from sessionguard.audit.cache import FORK, Cache, Entry, outside_mark
from sessionguard.config.settings import Settings
from sessionguard.core.summary import Summary
from sessionguard.core.tracker import Observer
from sessionguard.discovery import Found, problem_with
from sessionguard.hosts.registry import host
from sessionguard.pipeline import Session, open_session, resume_session
from sessionguard.sources.base import SourceError, Transcript, each_record
from sessionguard.sources.database import close_databases
from sessionguard.tokens import count_tokens

_CACHE_FROM_BYTES = 16 * 2**20
_BYTES_A_WORKER = 16 * 2**20
_MOST_WORKERS = 8

Progress = Callable[[int, int], None]
"""Told the bytes done and the bytes in all."""


class Audit(Struct):
    sessions: list[Summary]
    problems: list[str]
    """What could not be read at all."""


class Job(Struct):
    transcript: Transcript
    ancestors: list[Transcript] = []
    """Sessions whose history this one may have copied."""

    @property
    def key(self) -> str:
        return self.transcript.key + FORK * bool(self.ancestors)

    @property
    def mark(self) -> str:
        return " ".join(each.mark for each in (self.transcript, *self.ancestors))


class Replayer:
    def __init__(self, settings: Settings, as_of: float | None = None) -> None:
        self.settings, self._now, self._past = settings, as_of or time.time(), as_of is not None

    def session(
        self, transcript: Transcript, observe: Callable[[Session], Observer] | None = None
    ) -> Session:
        """One whole session, judged as of the audit's time. `observe` is handed it before it is read."""
        session = self._read(Job(transcript), observe)
        session.tick(self._now, in_the_past=self._past)
        return session

    def _read(self, job: Job, observe: Callable[[Session], Observer] | None = None) -> Session:
        session = open_session(job.transcript, self.settings, final=True, count_tokens=count_tokens)
        session.book.announces = False
        inherited = {origin for each in job.ancestors for origin in _origins(session, each)}
        session.advance(final=True, observe=observe and observe(session), inherited=inherited)
        return session

    def entry(self, job: Job) -> Entry | str:
        """Or why there is none; empty if that is no news."""
        try:
            return self._entry(job)
        except Exception as error:  # one session must not cost the audit of the others
            return problem_with(job.transcript.path, error)

    def _entry(self, job: Job) -> Entry:
        session = self._read(job)
        # Time can change the verdict only on a session that is waiting for something.
        waiting = session.state.owed != "nothing" or bool(session.state.incidents)
        checkpoint, resolved = session.checkpoint() if waiting else b"", list(session.book.resolved)
        activity = session.tick(self._now, in_the_past=self._past)
        outside = outside_mark(session.identity, session.reader, activity)
        lasting = not session.failure and (waiting or activity.state in ("unknown", "stopped"))
        mark = job.mark if lasting else ""
        resolved = resolved if waiting else []
        return Entry(mark, outside, session.identity, session.summary(), checkpoint, resolved)

    def refreshed(self, job: Job, entry: Entry) -> Entry | None:
        """A cached entry as of now, or None if its transcript must be read again."""
        transcript, owner = job.transcript, host(entry.identity.host)
        if entry.mark != job.mark:
            return None
        try:
            reader = owner.reader()
            owner.prepare(transcript, entry.identity, reader)
            if entry.outside != outside_mark(entry.identity, reader, owner.activity(transcript, self._past)):
                return None
            if entry.checkpoint:
                session = resume_session(transcript, entry.checkpoint, self.settings)
                session.book.resolved = list(entry.resolved)
                session.tick(self._now, in_the_past=self._past)
                entry.summary = session.summary()
        except (SourceError, ValueError):
            return None
        return entry


def audit(
    found: Found, settings: Settings, as_of: float | None = None, progress: Progress | None = None
) -> Audit:
    replayer, problems = Replayer(settings, as_of), list(found.problems)
    worthwhile = (
        sum(each.size_bytes for each in found.transcripts) >= _CACHE_FROM_BYTES
        or len(found.transcripts) > 200
    )
    cache = Cache(settings.stamp, enabled=worthwhile)
    entries: dict[Transcript, Entry] = {}

    def run(jobs: list[Job]) -> None:
        todo = []
        for job in jobs:
            cached = cache.get(job.key)
            if cached and replayer.refreshed(job, cached):
                entries[job.transcript] = cached
            else:
                todo.append(job)
        done, total = 0, sum(job.transcript.size_bytes for job in todo)
        for job, entry in _in_parallel(replayer, todo, total):
            if isinstance(entry, Entry):
                entries[job.transcript] = entry
                cache.put(job.key, entry)
            elif entry:
                problems.append(entry)
            done += job.transcript.size_bytes
            if progress:
                progress(done, total)

    run([Job(transcript) for transcript in found.transcripts])
    run(list(_forks(entries)))
    cache.close()
    close_databases()
    return Audit([entries[each].summary for each in found.transcripts if each in entries], problems)


def _in_parallel(replayer: Replayer, jobs: list[Job], total_bytes: int) -> Iterator[tuple[Job, Entry | str]]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = min(cores, _MOST_WORKERS, len(jobs), max(total_bytes // _BYTES_A_WORKER, len(jobs) // 200))
    if workers < 2:
        return ((job, replayer.entry(job)) for job in jobs)
    from sessionguard.audit.workers import share_out

    close_databases()
    jobs.sort(key=lambda job: -job.transcript.size_bytes)
    return share_out(replayer.entry, jobs, [job.transcript.size_bytes for job in jobs], workers)


def _forks(entries: dict[Transcript, Entry]) -> Iterator[Job]:
    """Shared history is counted once, for the session that ended first."""
    families = defaultdict(list)
    for transcript, entry in entries.items():
        if entry.identity.lineage:
            families[entry.identity.lineage].append(transcript)
    for family in families.values():
        family.sort(
            key=lambda each: (entries[each].identity.may_be_fork, entries[each].summary.last_at, each.key)
        )
        for index, transcript in enumerate(family):
            if index and entries[transcript].identity.may_be_fork:
                yield Job(transcript, family[:index])


def _origins(session: Session, transcript: Transcript) -> Iterator[str]:
    with suppress(SourceError):
        yield from session.reader.origins(each_record(session.host.source(transcript), final=True))
