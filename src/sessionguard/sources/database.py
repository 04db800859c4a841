"""Read-only access to a host's SQLite file. Every query is fetched to its end, so no transaction outlives it."""

import os
import sqlite3
import time
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from sessionguard.sources.base import OVERSIZED, RECORD_CAP, SourceError
from sessionguard.sources.jsontext import DAMAGED

_PATIENCE_SECONDS = 0.5
_REFUSED_SECONDS = 5
"""A store that has outlasted our patience gets none for this long, so that it cannot hold up the others."""
_OPEN_LIMIT = 32
_CLOSED = "mode=ro&immutable=1"

_serials = count()


class TooBig(SourceError):
    """A query met a value past the cap."""


def change_mark(path: Path) -> str:
    """Differs after any write, which comes a little before its commit shows. Commits touch only the `-wal` file."""
    parts = []
    for name in (str(path), f"{path}-wal"):
        try:
            status = os.stat(name)
            parts.append(f"{status.st_ino} {status.st_size} {status.st_mtime_ns}")
        except OSError:
            parts.append("-")
    return " ".join(parts)


def commit_mark(path: Path) -> str:
    """Differs once a commit can be seen, and whenever the store has been opened afresh."""
    db = opened(path)
    return f"{db.serial} {db.rows('PRAGMA data_version')}"


def _mode(path: Path) -> str:
    """Without `immutable`, a reader leaves side files beside a closed store. With it, it misses a live one's rows."""
    try:
        logged_bytes = os.stat(f"{path}-wal").st_size
    except OSError:
        return "mode=ro" if os.path.exists(f"{path}-journal") else _CLOSED
    if os.path.exists(f"{path}-shm"):
        return "mode=ro&readonly_shm=1"
    return "mode=ro" if logged_bytes else _CLOSED


class ReadOnlyDatabase:
    def __init__(self, path: Path) -> None:
        if not os.path.isfile(path):
            raise SourceError("not a regular file")
        self.identity, self.serial = _identity(path), next(_serials)
        self._columns: dict[str, set[str]] = {}
        # No waiting inside SQLite: a host that holds the lock is often closing its store, which changes the mode.
        address = f"{path.as_uri()}?{_mode(path)}"
        self._db = sqlite3.connect(address, 0, uri=True, isolation_level=None, check_same_thread=False)
        try:
            self._db.execute("PRAGMA schema_version").fetchall()
            self._db.execute(f"PRAGMA busy_timeout = {_PATIENCE_SECONDS * 1000:.0f}")
        except sqlite3.Error:
            self._db.close()
            raise
        self._db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, RECORD_CAP)
        self._db.text_factory = lambda data: data.decode(errors="replace")

    def rows(self, query: str, *values: object) -> list[Any]:
        try:
            return self._db.execute(query, values).fetchall()
        except sqlite3.DataError as error:
            raise TooBig(str(error)) from error
        except sqlite3.Error as error:
            raise SourceError(str(error)) from error

    def size_bytes(self, table: str, column: str, rowid: int) -> int:
        """Of one value, without loading it."""
        try:
            with self._db.blobopen(table, column, rowid, readonly=True) as value:
                return len(value)
        except sqlite3.Error:
            return RECORD_CAP

    def columns(self, table: str) -> set[str]:
        if not self._columns.get(table):
            self._columns[table] = {
                name for (name,) in self.rows("SELECT name FROM pragma_table_info(?)", table)
            }
        return self._columns[table]

    def close(self) -> None:
        self._db.close()


_open: dict[Path, ReadOnlyDatabase] = {}
_refused_until: dict[Path, float] = {}


def _identity(path: Path) -> str:
    """A live connection follows commits by itself. One to a closed store sees nothing that comes later."""
    with suppress(OSError):
        if _mode(path) != _CLOSED:
            return f"{os.stat(path).st_ino} {os.stat(f'{path}-wal').st_ino}"
    return change_mark(path)


def opened(path: Path) -> ReadOnlyDatabase:
    """Connections are shared until `close_databases`, since parsing the host's schema takes milliseconds."""
    db = _open.get(path)
    if db is None or db.identity != _identity(path):
        if db or len(_open) >= _OPEN_LIMIT:
            close_databases()
        db = _open[path] = _connect(path)
    return db


def _connect(path: Path) -> ReadOnlyDatabase:
    began = time.monotonic()
    while True:
        try:
            db = ReadOnlyDatabase(path)
        except sqlite3.Error as error:
            now = time.monotonic()
            if now - began > _PATIENCE_SECONDS or now < _refused_until.get(path, 0):
                _refused_until[path] = now + _REFUSED_SECONDS
                raise SourceError(str(error)) from error
            time.sleep(0.002)
        else:
            _refused_until.pop(path, None)
            return db


def close_databases() -> None:
    """Call when idle: even a silent connection keeps the host from taking its store for itself, as to migrate it."""
    while _open:
        _open.popitem()[1].close()


class Unpacker:
    def __init__(self) -> None:
        self._context: Any = None

    def __call__(self, frame: bytes) -> bytes:
        """A damaged frame reads as a damaged record."""
        import zstandard

        self._context = self._context or zstandard.ZstdDecompressor()
        try:
            if zstandard.frame_content_size(frame) >= RECORD_CAP:
                return OVERSIZED
            return bytes(self._context.decompress(frame, max_output_size=RECORD_CAP))
        except zstandard.ZstdError:
            return DAMAGED
