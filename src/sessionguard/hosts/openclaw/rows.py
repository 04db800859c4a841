"""The per-agent SQLite store. It also holds credentials, so only the tables named here are ever read."""

import os
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from sessionguard.sources.base import (
    OVERSIZED,
    RECORD_CAP,
    Batch,
    Cursor,
    Record,
    SourceError,
    Transcript,
    batched,
)
from sessionguard.sources.database import ReadOnlyDatabase, TooBig, Unpacker, opened
from sessionguard.sources.jsontext import DAMAGED, within_limits

_USUAL_ROW_BYTES = 4000
_BATCH_ROWS = 64
_BATCH_ROW_BYTES = 2**19
_CACHE_TTL = """'{"type":"custom","customType":"openclaw.cache-ttl"}'"""

# Hops from one id to the next through the key, where GROUP BY would visit every row.
_SESSIONS = """
WITH RECURSIVE ids(id) AS (
    SELECT min(session_id) FROM transcript_events
    UNION ALL
    SELECT (SELECT min(session_id) FROM transcript_events WHERE session_id > id) FROM ids WHERE id IS NOT NULL)
SELECT id, (SELECT max(seq) FROM transcript_events WHERE session_id = id), {generation}, {updated}, {status}
FROM ids WHERE id IS NOT NULL"""


def _value(db: ReadOnlyDatabase, table: str, column: str, key: str, equals: str) -> str:
    """SQL for one value, or NULL in a release that lacks it."""
    present = {column, key} <= db.columns(table)
    return f"(SELECT {column} FROM {table} WHERE {key} = {equals})" if present else "NULL"


def has_transcripts(db: ReadOnlyDatabase) -> bool:
    columns = db.columns("transcript_events")
    if columns and not {"session_id", "seq", "event_json"} <= columns:
        raise SourceError("its table `transcript_events` has a layout that sessionguard does not know")
    if not columns and (db.columns("session_nodes") or db.columns("session_windows")):
        raise SourceError("it lists sessions but has no table `transcript_events`")
    return bool(columns)


def sessions_in(path: Path, host: str, notices: list[str]) -> Iterator[Transcript]:
    db = opened(path)
    if not has_transcripts(db):
        return
    query = _SESSIONS.format(
        generation=_value(db, "transcript_rewrite_watermarks", "generation", "session_id", "id"),
        updated=_value(db, "session_windows", "updated_at", "session_id", "id"),
        status=_value(db, "session_nodes", "status", "current_session_id", "id"),
    )
    written = 0.0
    for name in (path, f"{path}-wal"):
        with suppress(OSError):
            written = max(written, os.stat(name).st_mtime)
    for session, last_seq, generation, updated_ms, state in db.rows(query):
        if not isinstance(last_seq, int):
            raise SourceError(
                "its table `transcript_events` numbers rows in a way that sessionguard does not know"
            )
        modified = updated_ms / 1000 if isinstance(updated_ms, int) else written
        mark = f"{generation} {last_seq} {updated_ms} {state}"
        yield Transcript(path, str(session), host, modified, mark, _USUAL_ROW_BYTES * last_seq)
    if db.columns("session_transcript_cold_archives"):
        [(cold,)] = db.rows("SELECT count(*) FROM session_transcript_cold_archives")
        if cold:
            notices.append(
                f"{path}: {cold} idle session(s) are in OpenClaw's cold storage, which is not read"
            )


def session_in(path: Path, session: str, host: str) -> Transcript | None:
    db, query = opened(path), "SELECT 1 FROM transcript_events WHERE session_id = ? LIMIT 1"
    return (
        Transcript(path, session, host, time.time())
        if has_transcripts(db) and db.rows(query, session)
        else None
    )


def index_entry(transcript: Transcript) -> tuple[str, str, Any]:
    """The session's key, who spawned it, and its context window."""
    db = opened(transcript.path)
    key = _value(db, "session_windows", "session_key", "session_id", "?1")
    node_key = _value(db, "session_nodes", "session_key", "current_session_id", "?1")
    parent = _value(db, "session_windows", "spawned_by", "session_id", "?1")
    entry = _value(db, "session_nodes", "entry_json", "session_key", "name")
    window = "CASE WHEN json_valid(entry) THEN json_extract(entry, '$.contextTokens') END"
    named = f"SELECT coalesce({key}, {node_key}) AS name, ?1"
    query = f"SELECT name, {parent}, {window} FROM (SELECT name, {entry} AS entry FROM ({named}))"
    [(name, spawned_by, tokens)] = db.rows(query, transcript.session)
    return str(name or ""), str(spawned_by or ""), tokens


def status(transcript: Transcript) -> Any:
    db = opened(transcript.path)
    value = _value(db, "session_nodes", "status", "current_session_id", "?1")
    return db.rows(f"SELECT {value}, ?1", transcript.session)[0][0]


class Rows:
    """One session's rows. The cursor holds the next `seq`, and the generation that numbered it."""

    def __init__(self, transcript: Transcript) -> None:
        self._path, self._session = transcript.path, transcript.session

    def _version(self, db: ReadOnlyDatabase) -> tuple[str, int]:
        generation = _value(db, "transcript_rewrite_watermarks", "generation", "session_id", "?1")
        query = f"SELECT {generation}, (SELECT max(seq) FROM transcript_events WHERE session_id = ?1)"
        [(name, last_seq)] = db.rows(query, self._session)
        return str(name), -1 if last_seq is None else last_seq

    def rewritten(self, cursor: Cursor) -> bool:
        generation, last_seq = self._version(opened(self._path))
        return cursor.offset > 0 and (generation != cursor.check or last_seq + 1 < cursor.offset)

    def batches(self, cursor: Cursor, final: bool, size_bytes: int) -> Generator[Batch]:
        return batched(self._records(cursor), size_bytes)

    def _records(self, cursor: Cursor) -> Iterator[Record]:
        db = opened(self._path)
        if not has_transcripts(db):
            return
        if not cursor.offset:
            cursor.check = self._version(db)[0]
        query, unpack = _rows_query(db.columns("transcript_events")), Unpacker()
        limit = _BATCH_ROWS
        while True:
            try:
                batch = db.rows(query, self._session, cursor.offset, _BATCH_ROW_BYTES, limit)
            except TooBig:
                if limit > 1:
                    limit = 1
                    continue
                batch, limit = self._oversized(db, cursor.offset), _BATCH_ROWS
            for seq, size, packed, data in batch:
                if data is None and _BATCH_ROW_BYTES <= size < RECORD_CAP:
                    data = next((row[3] for row in db.rows(query, self._session, seq, RECORD_CAP, 1)), None)
                if data is None:
                    data = OVERSIZED
                elif packed:
                    data = unpack(data)
                    size = size if data is OVERSIZED else len(data) or size
                cursor.offset, cursor.place = seq + 1, seq
                yield seq, size, within_limits(data) if size else DAMAGED
            if not batch:
                return

    def _oversized(self, db: ReadOnlyDatabase, seq: int) -> list[tuple[int, int, int, None]]:
        query = (
            "SELECT seq, rowid FROM transcript_events WHERE session_id = ? AND seq >= ? ORDER BY seq LIMIT 1"
        )
        return [
            (place, db.size_bytes("transcript_events", "event_json", rowid), 0, None)
            for place, rowid in db.rows(query, self._session, seq)
        ]


def _rows_query(columns: set[str]) -> str:
    body, packed, size = "CAST(event_json AS BLOB)", "0", "length(CAST(event_json AS BLOB))"
    if "event_zstd" in columns:
        body, packed = f"coalesce({body}, event_zstd)", "event_json IS NULL"
        size = f"coalesce({size}, length(event_zstd))"
    if {"navigation_json", "event_utf8_bytes"} <= columns:
        size = f"coalesce(event_utf8_bytes, {size})"
        # These rows grow quadratically and say nothing, so they are not even unpacked.
        skip = """instr(navigation_json, '"customType":"openclaw.cache-ttl"') AND event_utf8_bytes"""
        body = f"CASE WHEN {skip} THEN CAST({_CACHE_TTL} AS BLOB) ELSE {body} END"
        packed = f"CASE WHEN {skip} THEN 0 ELSE {packed} END"
    return (
        f"SELECT seq, coalesce({size}, 0), {packed}, CASE WHEN {size} < ?3 THEN {body} END "
        "FROM transcript_events WHERE session_id = ?1 AND seq >= ?2 ORDER BY seq LIMIT ?4"
    )
