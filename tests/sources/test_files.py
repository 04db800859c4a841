import codecs
import json
import os
from itertools import accumulate

import pytest
import zstandard
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sessionguard.sources import files
from sessionguard.sources.base import OVERSIZED, Cursor, SourceError, batched, each_record
from sessionguard.sources.files import open_file
from sessionguard.sources.jsontext import DAMAGED, within_limits, without_lone_surrogates

reusing_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def read(path, cursor=None, final=False, size_bytes=2**20):
    batches = open_file(path).batches(cursor or Cursor(), final, size_bytes)
    return [data for batch in batches for data in batch.data]


@reusing_fixtures
@given(st.lists(st.text(), max_size=8), st.lists(st.integers(1, 30), min_size=1), st.integers(1, 99))
def test_lines_come_out_the_same_however_the_writes_and_reads_are_cut(tmp_path, texts, cuts, size_bytes):
    lines = [json.dumps([text], ensure_ascii=False).encode() + b"\n" for text in texts]
    data, path, cursor, found, end = b"".join(lines), tmp_path / "a.jsonl", Cursor(), [], 0
    for cut in [*cuts, len(data)]:
        end += cut
        path.write_bytes(data[:end])
        assert not open_file(path).rewritten(cursor)
        found += read(path, cursor, size_bytes=size_bytes)
    assert found == lines


@reusing_fixtures
@given(
    st.lists(st.integers(0, 90), max_size=12),
    st.lists(st.integers(1, 99)),
    st.integers(1, 39),
    st.integers(1, 4),
)
def test_a_line_past_the_cap_is_counted_and_costs_no_other(
    tmp_path, monkeypatch, lengths, cuts, size_bytes, most
):
    monkeypatch.setattr(files, "RECORD_CAP", 40)
    monkeypatch.setattr(files, "BATCH_RECORDS", most)
    lines = [b"x" * length + b"\n" for length in lengths]
    data, path, cursor, found = b"".join(lines), tmp_path / "a.jsonl", Cursor(), []
    for end in [*accumulate(cuts), len(data)]:
        path.write_bytes(data[:end])
        for batch in open_file(path).batches(cursor, False, size_bytes):
            found += zip(*batch, strict=True)
    expected = [(place, line if len(line) <= 40 else OVERSIZED) for place, line in enumerate(lines, 1)]
    assert [(place, line) for place, _, line in found if line] == expected
    assert sum(size for _, size, _ in found) == cursor.offset == len(data)


def test_records_found_before_a_source_fails_are_not_lost():
    def records():
        yield 1, 3, b"[1]"
        raise SourceError("gone")

    batches = batched(records(), 100)
    assert list(next(batches).data) == [b"[1]"]
    with pytest.raises(SourceError, match="gone"):
        next(batches)


@pytest.mark.parametrize("after", [b"", b"[1]\n", b"[3]\n[2]\n", b"[1]\n[3]\n[4]\n"])
def test_a_file_is_known_by_its_content(tmp_path, after):
    path, cursor = tmp_path / "a.jsonl", Cursor()
    path.write_bytes(b"[1]\n[2]\n")
    read(path, cursor)
    path.write_bytes(after)
    assert open_file(path).rewritten(cursor)


def test_a_bom_blank_lines_and_a_missing_last_newline_change_nothing(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_bytes(codecs.BOM_UTF8 + b"[1]\r\n\r\n" + b" " * 200 + b"\r\n[2]")
    assert [json.loads(data) for data in read(path, final=True) if data.strip()] == [[1], [2]]


def test_a_compressed_file_is_read_across_its_frames(tmp_path):
    path = tmp_path / "a.jsonl.zst"
    path.write_bytes(zstandard.compress(b"[1]\n") + zstandard.compress(b"[2]\n"))
    assert read(path) == [b"[1]\n", b"[2]\n"]


def test_damage_in_a_compressed_file_leaves_what_came_well_before_it(tmp_path):
    path, found = tmp_path / "a.jsonl.zst", []
    path.write_bytes(zstandard.compress(b"[1234567]\n" * 30_000) + b"not a frame")
    with pytest.raises(SourceError):
        found += each_record(open_file(path), final=True)
    assert len(found) > 25_000


def test_what_cannot_be_read_says_why(tmp_path):
    (tmp_path / "wide").write_text("[1]\n", encoding="utf-16")
    os.mkfifo(tmp_path / "pipe")
    for name, reason in (("wide", "UTF-16"), ("pipe", "not a regular file"), ("missing", "No such file")):
        with pytest.raises(SourceError, match=reason):
            read(tmp_path / name)


def test_only_values_count_towards_the_limit_and_not_the_text_in_them():
    table = json.dumps({"text": '1,"2",[{\n' * 600_000}).encode()
    assert within_limits(table) == table
    assert within_limits(json.dumps([[]] * 600_000).encode()) == DAMAGED


def test_half_an_emoji_is_replaced_and_a_whole_one_kept():
    assert json.loads(without_lone_surrogates(rb'"\ud83d\ude00 \ud83d \\ud83d"')) == "😀 ? \\ud83d"
