"""Joins the kubelet's answers into one log that has each line once, and notes where lines may be missing.

Every answer starts at the beginning of the kubelet's newest file, with a timestamp before each line. If it has the line
that was taken last, it continues the log without a gap. Otherwise the log was rotated meanwhile, and nothing shows
whether the old file had more lines.

An answer that follows the log moves to the newest file at a rotation, so it skips a file if it is two rotations behind.
The kubelet rotates a log at most every 10 seconds. A skipped file therefore shows as a pause between two timestamps,
and only after a line that came late, or on an answer that missed a rotation. Such a pause ends the answer, and the next
one shows whether there is a gap. A late line is harmless if a recent look found that its file was still the newest.
"""

from datetime import datetime, timedelta
from io import BytesIO

from hopsjobs.api.archive import LogProgress, LogState
from hopsjobs.api.base import Manifest
from hopsjobs.core.archive.attempts import LogStart, rotation_state
from hopsjobs.core.run.pod_outcomes import pod_time

# Half of the time between two rotations. The other half allows for a node's clock that differs from ours.
_LONG = timedelta(seconds=5)
# How long after a look there cannot have been two rotations. Only our own clock measures this.
_LOOK_HOLDS = timedelta(seconds=8)
_LOOK_EVERY = timedelta(seconds=2)
# A busy kubelet can take a moment to move to the newer file.
_STUCK = timedelta(seconds=3)
# Standard output and standard error are stamped apart, so a file is only nearly in the order of its timestamps.
_DISORDER = timedelta(seconds=1)
_LONGEST_STAMP = len("2026-06-03T14:00:00.000000000+00:00")
_GAPS_LISTED = 20


class LogCursor:
    """Reads one answer of the kubelet, and advances `progress` by what is new in it."""

    def __init__(self, progress: LogProgress, container_run: Manifest, seen: LogStart | None, now: datetime) -> None:
        self.is_broken = False
        """Whether the rest of the answer cannot be used, so that a new one is needed."""
        # The kubelet watches for a newer file only once it has reached the end of one.
        self._sees_rotations = False
        self._has_lines = False
        self._looked_at = self._in_newest_file_at = now
        self._progress, self._container_run, self._seen, self._opened_at = progress, container_run, seen, now
        self._is_seeking = bool(progress.timestamp)
        self._to_skip = 0
        self._stamp, self._time, self._arrived_at = b"", now, now
        self._is_within_line = False
        self._rest = b""
        # Setting a model's field for each line would take longer than all the rest.
        self._offset, self._lines = progress.offset, progress.lines

    @property
    def is_current(self) -> bool:
        """Whether the answer continues the log, and cannot have skipped a file since its last line."""
        came_late = self._arrived_at >= max(self._time + _LONG, self._in_newest_file_at + _LOOK_HOLDS)
        return self._sees_rotations and not (self.is_broken or came_late or self._is_seeking)

    def take(self, chunk: bytes, now: datetime) -> bytes:
        """What the next chunk of the answer adds to the log, without timestamps."""
        taken = []
        chunk, self._rest = self._rest + chunk, b""
        for line in BytesIO(chunk):
            text = line
            if not self._is_within_line:
                stamp, space, text = line.partition(b" ")
                if not space and len(line) <= _LONGEST_STAMP and not line.endswith(b"\n"):
                    self._rest = line
                    break
                if stamp != self._stamp and not self._move_to(stamp):
                    self.is_broken = True
                    break
            self._is_within_line, self._arrived_at = not line.endswith(b"\n"), now
            if self._to_skip:
                text, self._to_skip = text[self._to_skip :], max(0, self._to_skip - len(text))
            if not self._is_seeking:
                taken.append(text)
                self._offset += len(text)
                self._lines += text.endswith(b"\n")
        if self._stamp and not self._is_seeking:
            progress = self._progress
            progress.timestamp, progress.offset, progress.lines = self._stamp.decode(), self._offset, self._lines
        return b"".join(taken)

    def needs_look(self, *, is_silent: bool) -> bool:
        """Whether to check that the answer is in the newest file: at its first silence, and while lines are late."""
        is_behind = self._arrived_at - max(self._time, self._looked_at) >= _LOOK_EVERY
        return self._has_lines and (is_behind or (is_silent and not self._sees_rotations))

    def note_look(self, first_line_at: datetime | None, asked_at: datetime, *, is_silent: bool) -> None:
        """Takes the time of the first line in the kubelet's newest file."""
        self._looked_at = asked_at
        if first_line_at and first_line_at <= self._time:
            self._in_newest_file_at = asked_at
            self._sees_rotations |= is_silent
        elif is_silent and not self._sees_rotations and asked_at - self._arrived_at >= _STUCK:
            self.is_broken = True

    def finish(self) -> None:
        """Notes the end of the last answer, which was asked for after the container's end."""
        finished_at, followed_until = pod_time(self._container_run.get("finishedAt")), self._progress.followed_until
        was_followed_to_its_end = finished_at and followed_until and finished_at <= followed_until
        if self._to_skip or (self._is_seeking and (self._has_lines or not was_followed_to_its_end)):
            self._note_gap()

    def _move_to(self, stamp: bytes) -> bool:
        """Begins a line with a new timestamp. False if it is a message of the kubelet, or may follow a skipped file."""
        if (time := pod_time(stamp.decode(errors="replace"))) is None:
            return False
        if self._is_seeking:
            self._seek(stamp, time)
        elif not self._has_lines:
            self._progress.log.state = rotation_state(self._container_run, time, self._seen)
            if self._progress.log.state is not LogState.COMPLETE:
                self._note_gap()
        elif time - self._time >= _LONG and time - self._opened_at >= _LONG and not self.is_current:
            return False
        else:
            if self._to_skip:
                self._note_gap()
            self._offset = self._to_skip = 0
        self._stamp, self._time, self._has_lines = stamp, time, True
        return True

    def _seek(self, stamp: bytes, time: datetime) -> None:
        wanted = self._progress.timestamp
        if stamp.decode() == wanted:
            self._is_seeking, self._to_skip = False, self._offset
        elif time - datetime.fromisoformat(wanted) > (_DISORDER if self._has_lines else timedelta()):
            self._is_seeking, self._offset = False, 0
            self._note_gap()

    def _note_gap(self) -> None:
        log = self._progress.log
        if log.state is LogState.COMPLETE:
            log.state = LogState.MAYBE_ROTATED
        if self._lines not in log.gaps and len(log.gaps) < _GAPS_LISTED:
            log.gaps.append(self._lines)
