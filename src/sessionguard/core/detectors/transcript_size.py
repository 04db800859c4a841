"""Stored bytes against what the host survives."""

from functools import cached_property
from typing import ClassVar

from sessionguard.core.detectors.base import Detector
from sessionguard.core.events import Compaction, Tick
from sessionguard.core.incidents import IncidentBook
from sessionguard.core.rules import Facts
from sessionguard.core.state import SessionState
from sessionguard.core.text import excerpt


class TranscriptSize(Detector):
    RULE: ClassVar[str] = "transcript-size"

    reported_bytes: int = 0

    def attach(self, state: SessionState, book: IncidentBook, enforcing: bool) -> None:
        super().attach(state, book, enforcing)
        state.limit_bytes = self.limits["critical_bytes"]

    @cached_property
    def _least_bytes(self) -> int:
        return int(min(self.limits["warn_bytes"], self.limits["critical_bytes"]))

    def on_usage(self) -> None:
        if self.state.size_bytes >= self._least_bytes:
            self._judge()

    def _judge(self) -> None:
        state, limit = self.state, self.limits["critical_bytes"]
        crossed = self.reported_bytes < limit <= state.size_bytes
        # Finding the culprit is slow, and it changes slowly.
        if not crossed and state.size_bytes < self.reported_bytes * 1.01:
            return
        self.reported_bytes = state.size_bytes
        name, size = max(
            [*state.bytes_by_tool.items(), *state.bytes_by_record.items()], key=lambda pair: pair[1]
        )
        facts: Facts = {
            "size_bytes": state.size_bytes,
            "limit_bytes": limit,
            "culprit": excerpt(name, 60),
            "share": round(100 * size / state.size_bytes),
        }
        kind = "" if name in state.bytes_by_tool else "records"
        self.report("critical" if state.size_bytes >= limit else "warn", facts, kind)

    def on_compaction(self, event: Compaction) -> None:
        if event.reset:
            self.resolve()

    def on_tick(self, tick: Tick) -> None:
        if self.state.size_bytes > self.reported_bytes:
            self.on_usage()
