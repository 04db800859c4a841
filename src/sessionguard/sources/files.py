"""Transcripts in files.

The cursor only ever rests after a whole record, so a half-written one is read again next time. A file is known by
its content, since inodes are reused and hosts truncate in place.
"""

import codecs
import io
import os
import re
import stat
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO

import msgspec
from xxhash import xxh3_64_hexdigest

from sessionguard.sources.base import (
    BATCH_RECORDS,
    OVERSIZED,
    RECORD_CAP,
    Batch,
    Cursor,
    Record,
    Source,
    SourceError,
    batched,
)
from sessionguard.sources.jsontext import is_whole, within_limits

DOCUMENT_CAP = 100 * 2**20
_EXPANSION_CAP = 200
"""With `_EXPANSION_FLOOR`: how far a compressed file may unpack before it is taken for a bomb."""
_EXPANSION_FLOOR = 256 * 2**20
_LEAST_RECORD_BYTES = 1024
"""What each record counts as towards those, since a flood of tiny ones costs time."""
_WRITING_SECONDS = 60
_BUFFER = 2**18
_PACKED_BLOCK = 1024
_CHECKED_BYTES = 256
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_NONBLOCKING = getattr(os, "O_NONBLOCK", 0)


@contextmanager
def _opened(path: Path) -> Iterator[io.BufferedReader]:
    try:
        # Opening a FIFO would wait for a writer.
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | _NONBLOCKING)) as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise SourceError("not a regular file")
            yield file
    except OSError as error:
        raise SourceError(error.strerror or str(error)) from error


def open_file(path: Path) -> Source:
    with _opened(path) as file:
        head = file.raw.read(4096) or b""
    if head.startswith(_ZSTD_MAGIC):
        return CompressedLines(path)
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise SourceError("saved as UTF-16, but transcripts are UTF-8")
    first = head.removeprefix(codecs.BOM_UTF8).lstrip().partition(b"\n")[0].strip()
    return Document(path) if first == b"{" or re.match(rb'{[^{]*"messages": ?\[', first) else Lines(path)


def tail(path: Path, size_bytes: int) -> list[bytes]:
    """The last lines of a file. The first may be cut."""
    with _opened(path) as file:
        file.seek(max(os.fstat(file.fileno()).st_size - size_bytes, 0))
        return file.read(size_bytes).split(b"\n")


def _lines(
    file: IO[bytes], cursor: Cursor, final: bool, size_bytes: int, being_written: bool = False
) -> Generator[Batch]:
    yield from _rest_of_skipped(file, cursor)
    if cursor.skipping:
        return
    for lines in _split(file, size_bytes):
        sizes, ended = list(map(len, lines)), lines[-1].endswith(b"\n")
        if not cursor.offset:
            lines[0] = lines[0].removeprefix(codecs.BOM_UTF8)
        if not ended and sizes[-1] >= RECORD_CAP:
            cursor.skipping, lines[-1] = True, OVERSIZED
        elif not ended and not final:
            del lines[-1], sizes[-1]
        elif not ended and being_written and not is_whole(lines[-1]):
            lines[-1] = b""
        places = range(cursor.place + 1, cursor.place + 1 + len(lines))
        cursor.offset += sum(sizes)
        cursor.place += len(lines)
        if lines:
            yield Batch(places, sizes, lines if max(sizes) < _BUFFER else list(map(within_limits, lines)))
        if cursor.skipping:
            yield from _rest_of_skipped(file, cursor)
            ended = not cursor.skipping
        if not ended:
            return


def _split(file: IO[bytes], size_bytes: int) -> Iterator[list[bytes]]:
    """A block's lines in one go. Only the last can lack its newline: at the end of the file, or at the cap."""
    while block := file.read(size_bytes):
        rest = io.BytesIO(block)
        while lines := list(islice(rest, BATCH_RECORDS)):
            if not lines[-1].endswith(b"\n"):
                lines[-1] += file.readline(RECORD_CAP - len(lines[-1]))
            yield lines


def _rest_of_skipped(file: IO[bytes], cursor: Cursor) -> Iterator[Batch]:
    while cursor.skipping and (piece := file.readline(_BUFFER)):
        cursor.offset += len(piece)
        cursor.skipping = not piece.endswith(b"\n")
        yield Batch([cursor.place], [len(piece)], [b""])


class Lines:
    """JSON lines that the host appends to."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def rewritten(self, cursor: Cursor) -> bool:
        with _opened(self.path) as file:
            return _check(file, cursor.offset) != cursor.check

    def batches(self, cursor: Cursor, final: bool, size_bytes: int) -> Generator[Batch]:
        with _opened(self.path) as file:
            file.seek(cursor.offset)
            being_written = final and time.time() - os.fstat(file.fileno()).st_mtime < _WRITING_SECONDS
            try:
                yield from _lines(file, cursor, final, size_bytes, being_written)
            finally:
                cursor.check = _check(file, cursor.offset)


def _check(file: io.BufferedReader, offset: int) -> str:
    if not offset:
        return ""
    size, parts = min(offset, _CHECKED_BYTES), []
    for start in (0, offset - size):
        file.raw.seek(start, os.SEEK_SET)
        parts.append(file.raw.read(size) or b"")
    return xxh3_64_hexdigest(b"".join(parts))


class _Replaced:
    """A file that is only ever replaced whole, and so is read whole."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def rewritten(self, cursor: Cursor) -> bool:
        with _opened(self.path) as file:
            return bool(cursor.check) and cursor.check != _identity(file)

    def batches(self, cursor: Cursor, final: bool, size_bytes: int) -> Generator[Batch]:
        return batched(self._records(cursor, final), size_bytes)

    def _records(self, cursor: Cursor, final: bool) -> Iterator[Record]:
        with _opened(self.path) as file:
            if not cursor.skipping:
                done, cursor.check = cursor.offset, _identity(file)
                for cursor.offset, record in enumerate(self._read(file, final), 1):
                    if cursor.offset > done:
                        yield record
                cursor.skipping = True

    def _read(self, file: io.BufferedReader, final: bool) -> Iterator[Record]:
        raise NotImplementedError


def _identity(file: io.BufferedReader) -> str:
    status = os.fstat(file.fileno())
    return f"{status.st_size} {status.st_mtime_ns}"


class CompressedLines(_Replaced):
    def _read(self, file: io.BufferedReader, final: bool) -> Iterator[Record]:
        import zstandard

        inner, cap = Cursor(), max(_EXPANSION_FLOOR, _EXPANSION_CAP * os.fstat(file.fileno()).st_size)
        stream = zstandard.ZstdDecompressor(max_window_size=2**26).stream_reader(
            file, read_across_frames=True, closefd=False
        )
        try:
            # In small blocks, since damage costs the block that meets it.
            for batch in _lines(io.BufferedReader(stream, _BUFFER), inner, True, _PACKED_BLOCK):
                if max(inner.offset, inner.place * _LEAST_RECORD_BYTES) > cap:
                    raise SourceError(f"unpacks to over {_EXPANSION_CAP} times its size")
                yield from zip(*batch, strict=True)
        except zstandard.ZstdError as error:
            raise SourceError(str(error)) from error


class _Messages(msgspec.Struct):
    messages: list[msgspec.Raw]
    sessionId: str = ""


class Document(_Replaced):
    """One JSON object with a list of `messages`. Its head is the first record, and each message is another."""

    def _read(self, file: io.BufferedReader, final: bool) -> Iterator[Record]:
        size = os.fstat(file.fileno()).st_size
        if size > DOCUMENT_CAP:
            raise SourceError(f"a single JSON document of over {DOCUMENT_CAP >> 20} MiB")
        file.seek(len(codecs.BOM_UTF8) if file.read(3) == codecs.BOM_UTF8 else 0)
        try:
            whole = msgspec.json.decode(file.read(), type=_Messages)
        except (ValueError, RecursionError) as error:
            raise SourceError(f"not a transcript: {error}") from error
        head = msgspec.json.encode({"sessionId": whole.sessionId, "projectHash": ""})
        yield 0, size - sum(map(len, whole.messages)), head
        for place, message in enumerate(whole.messages, 1):
            yield (
                place,
                len(message),
                within_limits(bytes(message)) if len(message) < RECORD_CAP else OVERSIZED,
            )
