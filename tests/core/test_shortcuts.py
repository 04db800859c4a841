"""Work that is skipped to save time must change no result."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from sessionguard import pipeline
from sessionguard.core import results, text
from sessionguard.core.detectors import DETECTORS
from sessionguard.core.detectors.base import LoopDetector
from tests.builders import Script
from tests.replaying import LONG_AGO, read

WORDS = [
    "page",
    "read",
    "edit",
    "test",
    "work",
    "same",
    "fail",
    "poll",
    "send",
    "done",
    "person",
    "heartbeat",
]
scripts = st.lists(
    st.builds(
        lambda words, times: f"({' '.join(words)})*{times}",
        st.lists(st.sampled_from([*WORDS, "garbage", "compact"]), min_size=1, max_size=3),
        st.integers(1, 12),
    ),
    min_size=1,
    max_size=6,
).map(" ".join)


def assert_same_with(steps, change):
    with TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        path = Script(start=LONG_AGO).play(steps).write(Path(folder) / ".openclaw")
        usual = read(path)
        change(patch)
        assert read(path) == usual


@given(scripts)
@example("same*6 work*3 same*6 (edit test)*3 fail*4 work fail*5 poll*9 work*4 send*2 work send*3")
def test_a_dozing_detector_misses_nothing(steps):
    def wake_all(patch):
        for detector in DETECTORS:
            if issubclass(detector, LoopDetector):
                patch.setattr(detector, "dozes", LoopDetector.dozes)

    assert_same_with(steps, wake_all)


@given(scripts, st.integers(1, 50_000))
@example("garbage work*60", 1)
def test_the_size_of_a_batch_changes_nothing(steps, size_bytes):
    assert_same_with(steps, lambda patch: patch.setattr(pipeline, "_BATCH_BYTES", size_bytes))


@pytest.mark.parametrize(
    "timing",
    [
        "2026-03-13T10:15:00.5",
        "2026-03-13 10:15",
        "9:05:33,1",
        "5s",
        "5. s",
        "3 us",
        "70ns",
        "1.5 ms",
        "2m3.5s",
        "4 min",
    ],
)
def test_the_quick_look_passes_over_no_timing(timing):
    assert results.steady_digest(f"done: {timing} ok".encode()) == results.steady_digest(b"done: # ok")


@given(
    st.lists(st.sampled_from(["password", "token", "sk", "AKIA", "eyJ", "_", "Zq7x", "123456"]), min_size=1)
)
def test_no_pattern_fits_a_word_that_is_too_short_to_be_masked(parts):
    word = "".join(parts)
    assert (text.mask(word) != word) == any(re.search(pattern, word) for pattern in text._SECRETS)
