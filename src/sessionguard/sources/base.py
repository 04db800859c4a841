import os
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from msgspec import Struct

RECORD_CAP = 16 * 2**20
"""A longer record is counted towards size, reported and skipped without being held."""

OVERSIZED = b"(oversized)"
"""Stands for such a record."""
BATCH_RECORDS = 4096
_GLANCE_BYTES = 2**14

Record = tuple[int, int, bytes]
"""Its line or row, its stored size and its bytes, which are blank if they say nothing."""


class Batch(NamedTuple):
    """Records that follow one another, as columns."""

    places: Sequence[int]
    sizes: Sequence[int]
    data: Sequence[bytes]


class Transcript(Struct, frozen=True):
    """Where one session is stored."""

    path: Path
    session: str = ""
    """Picks the rows, where the path is a database."""
    host: str = ""
    """Known if the place tells; the content has the last word."""
    modified: float = 0
    mark: str = ""
    """Changes whenever the session does."""
    size_bytes: int = 0

    @property
    def key(self) -> str:
        name = f"{self.path}#{self.session}" if self.session else str(self.path)
        return name.encode(errors="backslashreplace").decode()


class Cursor(Struct):
    offset: int = 0
    place: int = 0
    check: str = ""
    """Tells whether what was read so far is still what is stored."""
    skipping: bool = False
    """Inside a record past the cap."""


class SourceError(Exception):
    """The store cannot be read just now. The message says why."""


class Source(Protocol):
    def rewritten(self, cursor: Cursor) -> bool:
        """The cursor no longer fits, so reading must start over."""

    def batches(self, cursor: Cursor, final: bool, size_bytes: int) -> Generator[Batch]:
        """Each is of about that size at most, and the cursor is past it. With `final`, nothing more will be written."""


def batched(records: Iterator[Record], size_bytes: int) -> Generator[Batch]:
    """For a source that finds its records one by one."""
    while True:
        taken, room_bytes, failure = [], size_bytes, None
        try:
            for record in records:
                taken.append(record)
                room_bytes -= record[1]
                if room_bytes <= 0 or len(taken) >= BATCH_RECORDS:
                    break
        except SourceError as error:
            failure = error
        # The cursor is already past these, even if the source has since failed.
        if taken:
            yield Batch(*zip(*taken, strict=True))
        if failure:
            raise failure
        if not taken:
            return


def each_record(source: Source, final: bool) -> Iterator[bytes]:
    """From the start, for a caller that may want only the first few."""
    for batch in source.batches(Cursor(), final, _GLANCE_BYTES):
        yield from batch.data


def file_mark(status: os.stat_result) -> str:
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def file_transcript(path: Path, host: str, status: os.stat_result) -> Transcript:
    return Transcript(path, "", host, status.st_mtime, file_mark(status), status.st_size)
