"""Has Typer parse a command's options. Only the command that is used gets built."""

import re
import sys
from difflib import get_close_matches

import typer
from typer._click import Context

from hopsjobs.cli import options
from hopsjobs.cli.commands import COMMANDS, program, split_command


def options_class(name: str) -> type[options.Options]:
    """The options of a command. Before a command is named, only the cluster's options are known."""
    return getattr(options, COMMANDS[name].options) if name in COMMANDS else options.ClusterOptions


def typer_context(name: str, words: list[str], *, partial: bool) -> Context:
    """Parse the words. `partial` is for completion, and ignores errors."""
    declared, app = options_class(name), typer.Typer(add_completion=False, rich_markup_mode=None)
    example = declared.example and f"\b\nExample: {program()} {name} {declared.example}"
    app.command(help=f"{COMMANDS[name].summary}." if name in COMMANDS else None, epilog=example)(declared)
    command = typer.main.get_command(app)
    # Help lists the command's own options before the cluster's.
    command.params.sort(key=lambda param: param.name in options.ClusterOptions.__annotations__)
    settings = {"help_option_names": ["-h", "--help"], "max_content_width": 110, "resilient_parsing": partial}
    return command.make_context(f"{program()} {name}", words, None, **settings)


def parse(words: list[str]) -> options.Options:
    """The options of the command that the words name. Raises SystemExit after help or a usage error."""
    end = words.index("--") if "--" in words else len(words)
    name, rest = split_command(words[:end])
    if name not in COMMANDS:
        close = [each for each in COMMANDS if each.endswith(f" {name}")] or get_close_matches(name, COMMANDS, 1)
        raise _usage_error(f"there is no command {name!r}" + (f" (did you mean {close[0]!r}?)" if close else ""))
    # kubectl reads `-o=json` as `-o json`, where Typer would take the = as part of the value.
    rest = [part for word in rest for part in (word.split("=", 1) if re.match(r"-\w=", word) else [word])]
    # An SQL script may start with a comment, which a leading space keeps from being read as an option.
    rest = [f" {word}" if name == "sql" and re.match(r"--[^=\s]*\s", word) else word for word in rest]
    rest += [] if issubclass(options_class(name), options.RunOptions) else words[end:]
    try:
        ctx = typer_context(name, rest, partial=False)
    except typer.Exit:
        raise SystemExit(0) from None
    except typer.TyperException as error:
        raise _usage_error(" ".join(error.format_message().split()).removesuffix("."), f" {name}") from None
    parsed = options_class(name)(**ctx.params)
    parsed.command, parsed.args = name, words[end + 1 :]
    return parsed


def _usage_error(cause: str, command: str = "") -> SystemExit:
    print(f"error: {cause}; see `{program()}{command} --help`", file=sys.stderr)
    return SystemExit(2)
