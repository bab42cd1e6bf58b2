"""Joining the kubelet's answers into one log, and reading it back from its pieces."""

from datetime import UTC, datetime
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hopsjobs.api.archive import ArchivedLog, LogProgress, LogState
from hopsjobs.archive import reading
from hopsjobs.archive.store import Store
from hopsjobs.core.archive.log_cursor import LogCursor
from hopsjobs.core.archive.paths import log_piece

NOW = datetime(2026, 6, 1, tzinfo=UTC)
RUN = {"startedAt": "2026-06-01T00:00:00Z"}


def new_progress():
    return LogProgress(log=ArchivedLog(state=LogState.COMPLETE))


def answer(*lines):
    """Each line is a number of milliseconds and a text."""
    return b"".join(b"2026-06-01T02:00:00.%03d000000+02:00 %s" % line for line in lines)


@given(
    lines=st.lists(st.tuples(st.integers(1, 3), st.sampled_from([b"\n", b"a b\n", b"\xff\r\n"])), min_size=1),
    times=st.permutations(range(3)),
    breaks=st.lists(st.integers(0, 500)),
    chunk_size=st.integers(1, 100),
)
def test_each_byte_is_taken_once_wherever_answers_break_off(lines, times, breaks, chunk_size):
    # Lines share timestamps, and the timestamps are in any order after the first.
    lines = [(0, b"first\n"), *((1 + times[group - 1], text) for group, text in sorted(lines)), (9, b"no line end")]
    whole, progress, taken = answer(*lines), new_progress(), b""
    for end in (*breaks, len(whole)):
        cursor = LogCursor(progress, RUN, None, NOW)
        for start in range(0, end, chunk_size):
            taken += cursor.take(whole[start : min(start + chunk_size, end)], NOW)
    cursor.finish()
    assert taken == b"".join(text for _, text in lines)
    assert (progress.log.state, progress.lines) == (LogState.COMPLETE, len(lines) - 1)


def test_a_message_of_the_kubelet_is_no_part_of_the_log():
    cursor = LogCursor(new_progress(), RUN, None, NOW)
    assert cursor.take(answer((0, b"line\n")) + b"failed to create fsnotify watcher", NOW) == b"line\n"
    assert cursor.is_broken


@pytest.mark.parametrize("newest_file", [b"", answer((0, b"other\n")), answer((5, b"later\n"))])
def test_a_last_answer_without_the_last_stored_line_is_a_gap(newest_file):
    progress = new_progress()
    LogCursor(progress, RUN, None, NOW).take(answer((1, b"line\n")), NOW)
    cursor = LogCursor(progress, RUN, None, NOW)
    cursor.take(newest_file, NOW)
    cursor.finish()
    assert (progress.log.state, progress.log.gaps) == (LogState.MAYBE_ROTATED, [1])


@pytest.mark.parametrize("tail", [None, 1, 2, 9])
@pytest.mark.parametrize("piece_size", [1, 4, 7, 14, 99])
def test_a_log_in_pieces_reads_as_one(tmp_path, tail, piece_size):
    store, text = Store(f"file://{tmp_path}"), b"one\ntwo\nthree\n"
    for number, start in enumerate(range(0, len(text), piece_size)):
        store.put(log_piece("log", number), text[start : start + piece_size])
    lines = reading.lines_of_pieces(store, partial(log_piece, "log"), piece_size, len(text), tail)
    assert list(lines) == text.splitlines(True)[-(tail or 0) :]
