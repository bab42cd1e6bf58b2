"""From words to a command and its options. Options may stand before, between or after the arguments."""

import os
import sys
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter

from hopsjobs.cli.commands import CLUSTER, COMMANDS, GROUPS, Command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_CLUSTER_FLAGS = {flag for argument in CLUSTER for flag in argument.flags}


def program() -> str:
    return "kubectl hops" if os.path.basename(sys.argv[0]).startswith("kubectl") else "hopsjobs"


class _Parser(ArgumentParser):
    def error(self, message: str) -> "NoReturn":
        self.exit(2, f"error: {message}; see `{self.prog} --help`\n")


def split_command(words: list[str]) -> tuple[str, list[str]]:
    """The command's name, as far as it is given, and the other words."""
    name, rest, remaining = "", [], iter(words)
    for word in remaining:
        if word in _CLUSTER_FLAGS:
            rest += [word, next(remaining, "")]
        elif word.startswith("-"):
            rest.append(word)
        elif (name := f"{name} {word}".strip()) != "job":
            break
    return name, [*rest, *remaining]


def parse(words: list[str]) -> tuple[Command, Namespace]:
    """Raises SystemExit after help or a usage error."""
    if words[:1] == ["help"]:
        words = [*words[1:], "--help"]
    end = words.index("--") if "--" in words else len(words)
    name, rest = split_command(words[:end])
    if name not in COMMANDS:
        _answer_without_command(name, rest)
    command = COMMANDS[name]
    parser = _Parser(
        prog=f"{program()} {name}",
        usage=" ".join(["%(prog)s", *_placeholders(command), "[options]"]),
        description=f"{command.summary}.",
        epilog=f"example:\n  {program()} {command.example}" if command.example else None,
        formatter_class=lambda prog: RawDescriptionHelpFormatter(prog, max_help_position=32, width=110),
        allow_abbrev=False,
    )
    for argument in command.arguments:
        parser.add_argument(*argument.flags, **argument.settings)  # type: ignore[arg-type]
    takes_args = command.handler == "run_commands.run"
    options = parser.parse_intermixed_args(rest if takes_args else rest + words[end + 1 :])
    options.command, options.args = name, words[end + 1 :]
    return command, options


def _placeholders(command: Command) -> list[str]:
    shapes = {"*": "[{}...]", "+": "{}..."}
    return [
        shapes.get(str(argument.settings.get("nargs")), "{}").format(argument.settings.get("metavar", "SHELL"))
        for argument in command.arguments
        if not argument.is_option
    ]


def _answer_without_command(name: str, options: list[str]) -> "NoReturn":
    if name == "version" or (not name and "--version" in options):
        from importlib.metadata import version

        print(f"hopsjobs {version('hopsjobs')}")
        raise SystemExit(0)
    if name in ("", "job"):
        print(overview(name))
        raise SystemExit(0 if not options or {"-h", "--help"} & set(options) else 2)
    from difflib import get_close_matches

    close = [f"job {name}"] if f"job {name}" in COMMANDS else get_close_matches(name, COMMANDS, 1)
    _Parser(prog=program()).error(f"there is no command {name!r}" + (f" (did you mean {close[0]!r}?)" if close else ""))


def overview(prefix: str = "") -> str:
    lines = [f"usage: {program()} COMMAND [options]", "", "Run and manage data jobs on Kubernetes."]
    for title, commands in GROUPS.items():
        rows = [f"  {command.name:<17}{command.summary}" for command in commands if command.name.startswith(prefix)]
        lines += ["", f"{title}:", *rows] if rows else []
    lines += ["", "-n, --context and --kubeconfig work as in kubectl. COMMAND --help shows a command's options."]
    return "\n".join(lines)
