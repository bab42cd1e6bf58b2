"""The container's first process. The work runs in its child, and behaves as it would under a shell.

Linux drops the signals that PID 1 has no handler for, and leaves orphans to it. So this passes signals on, reaps, and
exits as the child did, though never with 0 after a SIGTERM. It hands over the output last, when the child can print no
more.
"""

from __future__ import annotations

import os
import signal
import sys

from . import work
from .failure import UNFINISHED, read_message, report_failure, write_message
from .places import ARCHIVE, SCRATCH
from .report import MESSAGE_LIMIT, OUTPUT_LIMIT, OUTPUT_MARK, SKIPPED, receipt

_FORWARDED = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)


def main() -> None:
    """Fork the work, wait for it, and publish its output."""
    _prepare_environment()
    # One pipe keeps the lines in order, and keeps a late error line out of the middle of a long output line.
    os.dup2(1, 2)
    signal.pthread_sigmask(signal.SIG_BLOCK, _FORWARDED)
    child = os.fork()
    forwarded: set[int] = set()
    if child:
        for number in _FORWARDED:
            signal.signal(number, lambda received, _: _forward(child, received, forwarded))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _FORWARDED)
    if not child:
        work.main(install=True)
        return
    ending = _wait_for(child)
    code = _conclude(ending, was_told_to_stop=signal.SIGTERM in forwarded)
    sys.stdout.flush()
    # At once: the kubelet rotates the logs of running containers only.
    os._exit(code)


def _prepare_environment() -> None:
    environment = os.environ
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, (environment.get("PYTHONPATH"), ARCHIVE)))
    environment.setdefault("PYTHONUNBUFFERED", "1")
    # `getpass.getuser` fails for a user ID that the image does not know.
    environment.setdefault("USER", "root" if os.getuid() == 0 else "hops")
    for name, usual in (("HOME", "/"), ("TMPDIR", "/tmp")):
        if not os.access(environment.get(name, usual), os.W_OK):
            environment[name] = os.path.join(SCRATCH, name.lower())
            os.makedirs(environment[name], exist_ok=True)


def _forward(child: int, number: int, forwarded: set[int]) -> None:
    forwarded.add(number)
    try:  # noqa: SIM105 (contextlib is slow to import)
        os.kill(child, number)
    except ProcessLookupError:
        pass


def _wait_for(child: int) -> int:
    while True:
        ended, status = os.wait()
        if ended == child:
            return os.waitstatus_to_exitcode(status)


def _conclude(ending: int, *, was_told_to_stop: bool) -> int:
    """Leave the final message, and return the exit code. `ending` is the child's exit code, or minus its signal."""
    code = ending if ending >= 0 else 128 - ending
    message = read_message()
    if message.startswith("record ") and message.endswith(UNFINISHED):
        how = f"exited with code {ending}" if ending >= 0 else f"got signal {-ending} ({signal.strsignal(-ending)})"
        report_failure(f"{message.partition(':')[0]}: the program {how} before it finished this record")
        return code or 1
    if was_told_to_stop and not code:
        # Kubernetes does not record every stop, and would show this one as a success.
        write_message("the program exited with 0 after SIGTERM, so its work may be unfinished")
        return 128 + signal.SIGTERM
    return code if code or message.startswith(SKIPPED) else _publish_output()


def _publish_output() -> int:
    path = os.environ["HOPS_OUTPUT_FILE"]
    if not os.path.exists(path):
        return 0
    size = os.path.getsize(path)
    if size > OUTPUT_LIMIT:
        report_failure(
            f"the output is {size} bytes, over the limit of 1 MiB; write large results to a workspace or a store"
        )
        return 1
    with open(path, "rb") as file:
        # In JSON a tab is legal wherever a line break is, and nowhere else.
        output = file.read().strip().removeprefix(b"\xef\xbb\xbf").replace(b"\r", b"\t").replace(b"\n", b"\t")
    try:
        text = output.decode()
    except UnicodeDecodeError as error:
        report_failure(f"the output is not UTF-8: {error}")
        return 1
    if len(output) <= MESSAGE_LIMIT:
        write_message(text)
    else:
        write_message(receipt(output))
        with open(1, "wb", closefd=False) as log:
            log.write(b"\n" + OUTPUT_MARK.encode() + output + b"\n")
    return 0
