"""What a host must tell us about its transcripts. Each host's `host.py` has one subclass of `Host`."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from msgspec import Raw, Struct

from sessionguard.core.events import Activity, Reading
from sessionguard.sources.base import Source, Transcript
from sessionguard.sources.files import open_file


class Reader(Struct, dict=True):
    """Turns records into events. Its fields are its memory, which is bounded and saved with the checkpoint."""

    OPENING: ClassVar[bytes]
    """How records begin, to find a whole one behind a torn one."""

    def read(self, data: bytes) -> Reading:
        """Raises ValueError on a damaged record."""
        raise NotImplementedError

    def origin(self, data: bytes) -> str:
        """A name that the record keeps when a fork copies it."""
        return ""

    def origins(self, records: Iterable[bytes]) -> Iterator[str]:
        for data in records:
            with suppress(ValueError, RecursionError):
                if origin := self.origin(data):
                    yield origin


class Probe(Struct):
    """The keys by which an early record gives its format away."""

    type: Any = None
    id: Any = None
    uuid: Any = None
    timestamp: Any = None
    sessionId: Any = None
    projectHash: Any = None
    traceSchema: Any = None
    parentSession: Any = None
    payload: Raw = Raw()
    message: Raw = Raw()


class Identity(Struct):
    id: str
    host: str
    store: str
    """Picks the size limits in a rule file's `[stores]`."""
    agent: str
    key: str = ""
    parent: str = ""
    window: int = 0
    archived: bool = False
    may_be_fork: bool = False
    lineage: str = ""
    """The origin of its first record, which a session shares with its forks."""


class Head(Struct):
    """A transcript's first records, as bytes and as probes."""

    data: list[bytes]
    probes: list[Probe]


class Host:
    name: ClassVar[str]
    fresh_start: ClassVar[str]
    """The host's own command for a new session."""
    reader: ClassVar[type[Reader]]
    forks: ClassVar[bool] = True
    """It can copy one session's history into another, which `Reader.origin` then recognises."""

    def recognises(self, transcript: Transcript, head: Head) -> bool:
        raise NotImplementedError

    def identify(self, transcript: Transcript, head: Head) -> Identity:
        raise NotImplementedError

    def prepare(self, transcript: Transcript, identity: Identity, reader: Reader) -> None:
        """Before each pass: add what the host keeps outside the transcript."""

    def activity(self, transcript: Transcript, in_the_past: bool) -> Activity:
        return Activity()

    def folders(self, folder: Path) -> list[Path] | None:
        """If this is the host's own folder, the parts of it that hold transcripts."""
        return None

    def stand_in(self, missing: Path) -> Path | None:
        """The folder that a user who names this path means."""
        return None

    def owns(self, folder: Path) -> bool:
        """Every transcript directly in this folder is this host's."""
        return False

    def is_database(self, name: str) -> bool:
        return False

    def sessions_in(self, database: Path, notices: list[str]) -> Iterator[Transcript]:
        raise NotImplementedError

    def source(self, transcript: Transcript) -> Source:
        return open_file(transcript.path)
