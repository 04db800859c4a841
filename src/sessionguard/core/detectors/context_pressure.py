"""Context tokens against the window. A host that compacts in time needs no help."""

from functools import cached_property
from typing import ClassVar

from sessionguard.core.detectors.base import Detector
from sessionguard.core.events import Compaction
from sessionguard.core.incidents import Level
from sessionguard.core.rules import Facts

_FAR_SHARE = 0.7
"""Below this, growth is not even worked out."""


class ContextPressure(Detector):
    RULE: ClassVar[str] = "context-pressure"

    compacts_at_tokens: int = 0
    """Where this session last compacted, so where it is known to be safe."""

    @cached_property
    def _least_share(self) -> float:
        return float(min(_FAR_SHARE, self.limits["info_share"], self.limits["warn_share"]))

    def on_usage(self) -> None:
        state = self.state
        if state.context_tokens / state.window >= self._least_share:
            self._judge(state.context_tokens, state.window)
        elif state.incidents:
            self.resolve()

    def _judge(self, tokens: int, window: int) -> None:
        state, limits, share = self.state, self.limits, tokens / window
        rate = state.growth().tokens_per_turn
        turns_left = max(round((window - tokens) / rate), 0) if rate > 0 else -1
        level: Level = "info"
        # A guess at the window is no reason to disturb anyone.
        if state.known_window and share >= limits["critical_share"] and not state.tokens_estimated:
            level = "critical"
        elif state.known_window and share >= limits["warn_share"] and tokens > self.compacts_at_tokens * 1.05:
            level = "warn"
        elif share < limits["info_share"] and not 0 <= turns_left <= limits["info_turns_left"]:
            return
        facts: Facts = {
            "context_tokens": tokens,
            "window_tokens": window,
            "share": round(share * 100),
            "turns": turns_left,
        }
        self.report(level, facts, "growing" if turns_left > 0 else "")

    def on_compaction(self, event: Compaction) -> None:
        if not event.reset:
            self.compacts_at_tokens = self.state.context_tokens
        self.resolve()

    def on_run_end(self) -> None:
        """An idle session is in no danger until it is used again."""
        if self.state.context_tokens < self.state.window * self.limits["warn_share"]:
            self.resolve()
