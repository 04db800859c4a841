"""Replaying one session with an observer that is needed afterwards."""

from collections.abc import Callable
from typing import TypeVar

from sessionguard.audit.replay import Progress, Replayer
from sessionguard.core.events import Event
from sessionguard.core.tracker import Observer
from sessionguard.pipeline import Session
from sessionguard.sources.base import Transcript

T = TypeVar("T", bound=Observer)


def observed(
    replayer: Replayer, transcript: Transcript, make: Callable[[Session], T], progress: Progress | None = None
) -> tuple[Session, T]:
    made: list[T] = []

    def attach(session: Session) -> Observer:
        observer = make(session)
        made.append(observer)

        def observe(place: int, size_bytes: int, label: str, events: list[Event]) -> None:
            observer(place, size_bytes, label, events)
            if progress:
                progress(session.state.size_bytes, transcript.size_bytes)

        return observe

    return replayer.session(transcript, attach), made[0]
