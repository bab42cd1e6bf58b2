"""The command line: `hopsjobs`, or `kubectl hops`. A command's code is loaded only when it runs, so help is quick."""

import io
import os
import sys
from importlib import import_module

from hopsjobs.cli.commands import COMMANDS, GROUPS, overview, split_command


def main(argv: list[str] | None = None) -> int:
    """Run a command and return its exit code. An error that a user can fix is one line on stderr, not a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Manifests and logs are UTF-8, whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        code = _dispatch(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
        return code
    except SystemExit as stop:
        return int(stop.code or 0)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader has gone, as with `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141


def _dispatch(words: list[str]) -> int:
    if words[:1] == ["__complete"]:
        from hopsjobs.cli.completion import complete

        complete(words[1:])
        return 0
    words = [*words[1:], "--help"] if words[:1] == ["help"] else words
    name, rest = split_command(words)
    if name == "version" or (not name and "--version" in rest):
        print("hopsjobs", import_module("importlib.metadata").version("hopsjobs"))
        return 0
    if name in GROUPS:
        print(overview(name))
        return 0 if not rest or {"-h", "--help"} & set(rest) else 2
    from hopsjobs.cli.parsing import parse

    options = parse(words)
    from hopsjobs.cli.exit_codes import reporting_errors

    module, function = COMMANDS[name].handler.split(".")
    if any(getattr(options, option, None) for option in ("local", "env_file", "pdb")):
        module = "local_commands"
    return reporting_errors(lambda: getattr(import_module(f"hopsjobs.cli.{module}"), function)(options))
