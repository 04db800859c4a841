"""Everything measured about one session. It is bounded, and is saved as part of a checkpoint."""

from typing import Literal, NamedTuple

from msgspec import Raw, Struct, field

from sessionguard.core.incidents import Incident, Position
from sessionguard.core.summary import Forecast
from sessionguard.core.turns import Novelty, Turn
from sessionguard.core.units import estimate_tokens

RECENT_TURNS = 12
"""Growth is taken over this many turns: a whole number of rounds for cycles of 1, 2, 3, 4 and 6."""

USUAL_WINDOW = 200_000
LARGE_WINDOW = 1_050_000


class Growth(NamedTuple):
    bytes_per_turn: float
    tokens_per_turn: float
    seconds_per_turn: float


class SessionState(Struct, gc=False):
    started_at: float = 0
    last_at: float = 0
    place: int = 0
    records: int = 0
    unreadable_records: int = 0
    turns: int = 0
    person_prompts: int = 0
    tool_calls: int = 0
    tool_failures: int = 0
    compactions: int = 0

    size_bytes: int = 0
    bookkeeping_bytes: int = 0
    compacted_bytes: int = 0
    """`conversation_bytes` at the last compaction."""
    limit_bytes: int = 0
    bytes_by_tool: dict[str, int] = {}
    bytes_by_record: dict[str, int] = {}

    stated_window: int = 0
    """By the user or the host's index, which count before what the records say."""
    recorded_window: int = 0
    context_tokens: int = 0
    peak_context_tokens: int = 0
    spent_tokens: int = 0
    cost_usd: float = 0
    tokens_estimated: bool = False
    basis_tokens: int = 0
    """What the next request starts from: the last context, or what a compaction left."""
    unmeasured_bytes: int = 0
    """Text added since then."""
    marks: list[tuple[float, int, int]] = []
    """Time, stored bytes and context tokens at each recent request."""

    owed: Literal["nothing", "maybe", "retry", "reply", "result"] = "nothing"
    """`maybe`: the last reply may have been the final one. `retry`: a request failed, and the host may go on."""
    request_failed: bool = False
    has_shell: bool = False
    hooked: bool = False
    turn: Turn = field(default_factory=Turn)
    recent_calls: dict[str, str] = {}
    """By id: the tool's name while its result is owed, then an empty string."""
    novelty: Novelty = field(default_factory=Novelty)
    detectors: dict[str, Raw] = {}
    incidents: dict[str, Incident] = {}

    @property
    def conversation_bytes(self) -> int:
        return self.size_bytes - self.bookkeeping_bytes

    @property
    def known_window(self) -> int:
        return self.stated_window or self.recorded_window

    @property
    def window(self) -> int:
        """As the host states it, else a guess that fits the contexts seen."""
        return self.known_window or (
            USUAL_WINDOW if self.peak_context_tokens <= USUAL_WINDOW else LARGE_WINDOW
        )

    @property
    def next_context_tokens(self) -> int:
        return self.basis_tokens + estimate_tokens(self.unmeasured_bytes)

    def position(self, at: float = 0) -> Position:
        at = at or self.last_at
        return Position(at, self.tool_calls, self.place, self.size_bytes, self.spent_tokens, self.cost_usd)

    def growth(self, period: int = 1) -> Growth:
        """Over the recent turns, cut to whole rounds of `period` turns."""
        known = len(self.marks) - 1
        turns = min(known, max(RECENT_TURNS, period)) // period * period or known
        if turns < 1:
            return Growth(0, 0, 0)
        (then, old_bytes, old_tokens), (now, size, tokens) = self.marks[-1 - turns], self.marks[-1]
        return Growth((size - old_bytes) / turns, (tokens - old_tokens) / turns, max(now - then, 0) / turns)

    def forecast(self, period: int = 1) -> Forecast | None:
        growth = self.growth(period)
        room = (
            ("bytes", self.limit_bytes - self.size_bytes, growth.bytes_per_turn if self.limit_bytes else 0),
            ("tokens", self.window - self.next_context_tokens, growth.tokens_per_turn),
        )
        ahead = [(max(left, 0) / rate, limit) for limit, left, rate in room if rate > 0]
        if not ahead:
            return None
        turns, limit = min(ahead)
        minutes = round(turns * growth.seconds_per_turn / 60, 1) if growth.seconds_per_turn else None
        return Forecast(limit, round(turns), minutes)
