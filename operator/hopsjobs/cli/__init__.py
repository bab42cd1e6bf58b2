"""The command line: `hopsjobs`, or `kubectl hops`. A command's code is loaded only when it runs, so help is quick."""

import io
import os
import sys
from importlib import import_module

from hopsjobs.cli.parsing import parse


def main(argv: list[str] | None = None) -> int:
    """Gives the exit code. What a user can mend is one line on stderr, never a traceback."""
    words = sys.argv[1:] if argv is None else argv
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Manifests and logs are UTF-8, whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        if words[:1] == ["__complete"]:
            from hopsjobs.cli.completion import complete

            return complete(words[1:])
        command, options = parse(words)
        from hopsjobs.cli.exit_codes import reporting_errors

        module, function = command.handler.split(".")
        code = reporting_errors(lambda: getattr(import_module(f"hopsjobs.cli.{module}"), function)(options))
        sys.stdout.flush()
        return code
    except SystemExit as stop:
        return int(stop.code or 0)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # As for `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
