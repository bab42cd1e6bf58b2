"""The log of one container, served as the kubelet serves a log that it rotates."""

import asyncio
from datetime import UTC, datetime

import aiohttp


class RotatingLog:
    """A reader gets only the newest file. A follower reads its file to the end, and then opens the newest one."""

    def __init__(self, sim, pod):
        self.text = ""  # All that the container has written.
        self.followers = 0
        self.unread = 0  # The lines written, less those sent to followers.
        self.is_stalled = False  # Followers get nothing.
        self.seconds_for_a_chunk = 0  # A chunk has up to 200 lines.
        self.misses_rotation = False  # The next follower never learns of a newer file.
        self._sim, self._pod = sim, pod
        self._file, self._lines, self._drops, self._is_running = [], 0, 0, True
        sim.cluster.server.rotating_logs[sim.namespace, pod["metadata"]["name"]] = self

    def write(self, kibibytes):
        """Writes so many numbered lines of 1 KiB, which all have the same time."""
        stamp = datetime.fromtimestamp(self._sim.cluster.network.loop.wall_time(), UTC).strftime("%FT%T.%f000Z ")
        lines = [f"{number:<1023}\n" for number in range(self._lines, self._lines + kibibytes)]
        self._file += [(stamp.encode(), line.encode()) for line in lines]
        self._lines += kibibytes
        self.unread += kibibytes
        self.text += "".join(lines)

    def grow(self, seconds):
        """Writes 300 KiB every three seconds."""
        for _ in range(seconds // 3):
            self.write(300)
            self._sim.run_for(3)

    def rotate(self):
        self._file = []

    def drop_connections(self):
        self._drops += 1

    def end(self):
        self._is_running = False
        self._sim.node.exit(self._pod, 0, message="[]")

    def answer(self, query):
        if "follow" in query:
            return self._follow()
        lines = self._file[-int(query.get("tailLines", 0)) :]
        if "sinceSeconds" in query:
            since = self._sim.cluster.network.loop.wall_time() - int(query["sinceSeconds"])
            lines = [each for each in lines if datetime.fromisoformat(each[0].decode().strip()).timestamp() >= since]
        text = b"".join(stamp + line if "timestamps" in query else line for stamp, line in lines)
        return text[: int(query.get("limitBytes", len(text)))]

    async def _follow(self):
        file, sent, drops = self._file, 0, self._drops
        is_stuck, self.misses_rotation = self.misses_rotation, False
        self.followers += 1
        try:
            while drops == self._drops:
                if self.is_stalled:
                    await asyncio.sleep(0.1)
                elif lines := file[sent : sent + 200]:
                    sent += len(lines)
                    self.unread -= len(lines)
                    yield b"".join(stamp + line for stamp, line in lines)
                    await asyncio.sleep(self.seconds_for_a_chunk)
                elif file is not self._file and not is_stuck:
                    file, sent = self._file, 0
                elif self._is_running:
                    await asyncio.sleep(0.1)
                else:
                    return
            raise aiohttp.ServerDisconnectedError
        finally:
            self.followers -= 1
