"""How a pod tells the operator more than an exit code. Both sides import this."""

from __future__ import annotations

import zlib

# The last log line of any container may start with this and go on with its output, as JSON.
OUTPUT_MARK = "HOPS_OUTPUT "

# A termination message that starts with one of these is the runner's. Any other, after exit 0, is the output itself.
OUTPUT_IN_LOG = "hopsjobs: output in log"  # Too large for the message. Its size and checksum follow.
SETUP_FAILED = "hopsjobs: setup failed: "  # The work never began. The cause follows.
SKIPPED = "hopsjobs: skipped: "  # With exit 0: there was nothing to do. The reason follows.

OUTPUT_LIMIT = 1024 * 1024
# The kubelet shares 12 KiB among a pod's containers and cuts what is over, so this is safe for six.
MESSAGE_LIMIT = 2048
# A runtime stores a long line in pieces of 8 or 16 KiB, and `tailLines` counts each piece.
TAIL_LINES = 150


def receipt(output: bytes) -> str:
    """The termination message for an output that went to the log."""
    return f"{OUTPUT_IN_LOG} {len(output)} {zlib.crc32(output):08x}"


def marked_output(message: str, log: str) -> str | None:
    """The output in a log's tail, if any. Raises ValueError if the runner wrote one that did not arrive whole."""
    # Not `splitlines`, which also breaks at characters that JSON strings may hold.
    marked = next((line for line in reversed(log.split("\n")) if line.startswith(OUTPUT_MARK)), None)
    output = None if marked is None else marked[len(OUTPUT_MARK) :].rstrip("\r")
    if message.startswith(OUTPUT_IN_LOG) and message != receipt((output or "").encode()):
        raise ValueError("did not arrive whole: the node rotated the log, or another process wrote into the line")
    return output
