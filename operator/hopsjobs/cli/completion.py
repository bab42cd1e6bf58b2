"""Shell completion. `__complete WORDS...` answers as kubectl expects of a plugin: one candidate a line, then `:N`."""

from argparse import Namespace
from contextlib import suppress
from itertools import pairwise

from hopsjobs.cli.commands import CLUSTER, COMMANDS, Argument
from hopsjobs.cli.parsing import split_command

_FILES, _NO_FILES = ":0", ":4"
_BASH = """\
_hopsjobs() {
  local IFS=$'\\n'
  COMPREPLY=($(hopsjobs __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null | grep -v '^:'))
}
complete -o default -F _hopsjobs hopsjobs"""
_SCRIPTS = {
    "bash": _BASH,
    "zsh": """\
_hopsjobs() {
  compadd -- ${(f)"$(hopsjobs __complete "${(@)words[2,CURRENT]}" 2>/dev/null | grep -v '^:')"} || _files
}
compdef _hopsjobs hopsjobs""",
    "fish": """\
function __hopsjobs
  set -l last (commandline -ct)
  set -l answer (hopsjobs __complete (commandline -opc)[2..] "$last" 2>/dev/null)
  string match -v ':*' -- $answer
  contains -- :0 $answer; and __fish_complete_path "$last"
end
complete -c hopsjobs -f -a '(__hopsjobs)'""",
    "kubectl": '#!/bin/sh\n# Save this on your PATH as kubectl_complete-hops.\nexec kubectl-hops __complete "$@"',
}


def print_script(options: Namespace) -> None:
    print(_SCRIPTS[options.shell])


def complete(words: list[str]) -> int:
    *before, typed = words or [""]
    name, rest = split_command(before)
    if before[-1:] == rest[-2:-1] and rest[-1:] == [""]:
        rest.pop()
    command = COMMANDS.get(name)
    argument = _expected(command.arguments if command else CLUSTER, rest)
    if typed.startswith("-"):
        candidates = [
            flag for each in (command.arguments if command else CLUSTER) if each.is_option for flag in each.flags
        ]
    elif argument:
        candidates = _values(argument, before)
    else:
        following = (each.removeprefix(name).split() for each in COMMANDS if each.startswith(name))
        candidates = [parts[0] for parts in following if parts and name in ("", "job")]
    matching = dict.fromkeys(candidate for candidate in candidates if candidate.startswith(typed))
    print(*matching, _FILES if argument and argument.completes == "files" else _NO_FILES, sep="\n")
    return 0


def _expected(arguments: tuple[Argument, ...], words: list[str]) -> Argument | None:
    """The option or the positional argument whose value comes next."""
    with_value = {flag: each for each in arguments if each.is_option and each.takes_value for flag in each.flags}
    if words and words[-1] in with_value:
        return with_value[words[-1]]
    pairs = pairwise(["", *words])
    given = sum(1 for previous, word in pairs if previous not in with_value and not word.startswith("-"))
    positionals = [each for each in arguments if not each.is_option]
    if given < len(positionals):
        return positionals[given]
    return positionals[-1] if positionals and "nargs" in positionals[-1].settings else None


def _values(argument: Argument, words: list[str]) -> list[str]:
    choices = argument.settings.get("choices")
    if isinstance(choices, tuple):
        return list(choices)
    if argument.completes in ("", "files"):
        return []
    from hopsjobs.api.errors import InvalidInput
    from hopsjobs.api.kinds import Resource
    from hopsjobs.api.names import API_VERSION
    from hopsjobs.sdk.client import METADATA_ONLY, Client
    from hopsjobs.sdk.connection import Connection
    from hopsjobs.sdk.errors import HopsJobsError

    parts = [part for word in words for part in word.split("=", 1) if part]
    given = dict(pairwise(parts))
    found: list[str] = []
    with suppress(HopsJobsError, InvalidInput):
        connection = Connection.from_kubeconfig(given.get("--kubeconfig"), given.get("--context"))
        namespace = given.get("-n") or given.get("--namespace") or connection.namespace
        for plural in argument.completes.split():
            ours = plural != "namespaces"
            client = Client(connection, namespace if ours else None)
            listed = client.items(Resource(API_VERSION if ours else "v1", plural, plural), media=METADATA_ONLY)
            found += (item["metadata"]["name"] for item in listed)
    return found
