import codecs
import json
import os

import pytest
import zstandard
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sessionguard.sources.base import Cursor, SourceError
from sessionguard.sources.files import open_file
from sessionguard.sources.jsontext import DAMAGED, within_limits, without_lone_surrogates

reusing_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def read(path, cursor=None, final=False, size_bytes=2**20):
    batches = open_file(path).batches(cursor or Cursor(), final, size_bytes)
    return [data for batch in batches for data in batch.data]


@reusing_fixtures
@given(st.lists(st.text(), max_size=8), st.lists(st.integers(1, 30), min_size=1))
def test_lines_come_out_the_same_however_the_writes_are_cut(tmp_path, texts, cuts):
    lines = [json.dumps([text], ensure_ascii=False).encode() + b"\n" for text in texts]
    data, path, cursor, found, end = b"".join(lines), tmp_path / "a.jsonl", Cursor(), [], 0
    for cut in [*cuts, len(data)]:
        end += cut
        path.write_bytes(data[:end])
        assert not open_file(path).rewritten(cursor)
        found += read(path, cursor)
    assert found == lines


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
