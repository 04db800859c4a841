import sqlite3
from contextlib import closing

import pytest

from sessionguard.discovery import discover
from sessionguard.hosts.openclaw.rows import Rows
from sessionguard.sources.base import Cursor, SourceError
from sessionguard.sources.database import close_databases, opened
from tests.builders import Script


@pytest.fixture(autouse=True)
def closed_afterwards():
    yield
    close_databases()


def test_rows_are_unpacked_and_read_on_from_the_cursor(tmp_path):
    script, cursor, found = Script(), Cursor(), []
    for _ in range(2):
        [transcript] = discover([script.play("page*40 huge=700000").store(tmp_path)]).transcripts
        assert not Rows(transcript).rewritten(cursor)
        found += [
            data.decode() for batch in Rows(transcript).batches(cursor, False, 100) for data in batch.data
        ]
    assert found == script.records
    script.store(tmp_path, generation="renumbered")
    assert Rows(transcript).rewritten(cursor)


def test_a_store_cannot_be_written_through_us(tmp_path):
    with pytest.raises(SourceError, match="readonly"):
        opened(Script().store(tmp_path)).rows("DELETE FROM transcript_events")


def test_a_store_without_tables_yet_is_no_problem(tmp_path):
    with closing(sqlite3.connect(tmp_path / "openclaw-agent.sqlite")) as db:
        db.execute("PRAGMA journal_mode = WAL")
    found = discover([tmp_path])
    assert (found.transcripts, found.problems) == ([], [])


def test_a_path_may_hold_characters_that_mean_something_in_a_uri(tmp_path):
    path = Script().store(tmp_path / "50% #1? 代理")
    assert [each.session for each in discover([path]).transcripts] == ["s1"]
