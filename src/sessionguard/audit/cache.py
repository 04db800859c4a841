"""Results of earlier audits, in a file of their own. Any trouble with it only costs time."""

import sqlite3
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct
from xxhash import xxh3_64_hexdigest

from sessionguard.config import paths
from sessionguard.core.events import Activity
from sessionguard.core.incidents import Incident
from sessionguard.core.summary import Summary
from sessionguard.hosts.base import Identity, Reader
from sessionguard.store.checkpoints import path_of

FORK = "#fork"
"""Ends the key of an entry that leaves out copied history."""
_WRITE_EVERY = 2000


class Entry(Struct):
    mark: str
    """Of the transcript when it was read. Empty if the entry must not be reused."""
    outside: str
    identity: Identity
    summary: Summary
    checkpoint: bytes
    """With `resolved`: enough to judge the time again, where time matters."""
    resolved: list[Incident]


def outside_mark(identity: Identity, reader: Reader, activity: Activity) -> str:
    """Of what the host keeps beside the transcript."""
    return xxh3_64_hexdigest(
        repr((identity.key, identity.parent, identity.window, vars(reader), activity)).encode()
    )


class Cache:
    def __init__(self, stamp: str, enabled: bool) -> None:
        self._stamp, self._path = f"{stamp} {paths.program()}", paths.cache_dir() / "audit.sqlite"
        self._unsaved: list[tuple[str, str, bytes]] = []
        self._decode = msgspec.msgpack.Decoder(Entry).decode
        self._asked, self._wrote = set[str](), False
        self._db: sqlite3.Connection | None = None
        if enabled:
            with suppress(OSError, sqlite3.Error):
                paths.make_private(self._path.parent)
                self._path.touch(mode=0o600)
                self._db = sqlite3.connect(self._path, timeout=0.2)
            self._execute("PRAGMA synchronous = OFF")
            self._execute("CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, stamp TEXT, entry BLOB)")

    def _execute(self, query: str, *rows: tuple[object, ...]) -> list[Any]:
        if self._db is None:
            return []
        try:
            with self._db as db:
                return (db.executemany(query, rows) if len(rows) > 1 else db.execute(query, *rows)).fetchall()
        except sqlite3.Error as error:
            self._db = None
            if type(error) is sqlite3.DatabaseError:
                self._path.unlink(missing_ok=True)
            return []

    def get(self, key: str) -> Entry | None:
        self._asked.add(key)
        for (body,) in self._execute(
            "SELECT entry FROM entries WHERE key = ? AND stamp = ?", (key, self._stamp)
        ):
            with suppress(ValueError):
                return self._decode(body)
        return None

    def put(self, key: str, entry: Entry) -> None:
        if self._db and entry.mark:
            self._unsaved.append((key, self._stamp, msgspec.msgpack.encode(entry)))
        if len(self._unsaved) >= _WRITE_EVERY:
            self._save()

    def _save(self) -> None:
        if self._unsaved:
            self._execute("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", *self._unsaved)
            self._unsaved, self._wrote = [], True

    def _prune(self) -> None:
        """What we kept of a transcript goes when the transcript does."""
        unasked = {key for (key,) in self._execute("SELECT key FROM entries")} - self._asked
        if gone := [(key,) for key in unasked if not path_of(key.removesuffix(FORK)).exists()]:
            self._execute("DELETE FROM entries WHERE key = ?", *gone)

    def close(self) -> None:
        self._save()
        if self._wrote:
            self._prune()
        if self._db:
            self._db.close()
