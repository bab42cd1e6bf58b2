"""Shell completion. `__complete WORDS...` answers as kubectl expects of a plugin: one candidate a line, then `:N`."""

from typer._click.shell_completion import _resolve_incomplete

from hopsjobs.cli.commands import CLUSTER_FLAGS, COMMANDS, GROUPS, split_command
from hopsjobs.cli.options import CompletionOptions
from hopsjobs.cli.parsing import typer_context

_FILES, _NO_FILES = ":0", ":4"
_SCRIPTS = {
    "bash": """\
_hopsjobs() {
  local IFS=$'\\n'
  COMPREPLY=($(hopsjobs __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null | grep -v '^:'))
}
complete -o default -F _hopsjobs hopsjobs""",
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


def print_script(options: CompletionOptions) -> None:
    """The `completion` command."""
    print(_SCRIPTS[options.shell])


def complete(words: list[str]) -> None:
    """Print Typer's candidates for the last word. A parameter whose metavar is FILE lets the shell offer files."""
    *before, typed = words or [""]
    # bash splits `--context=dev` into three words.
    name, rest = split_command([word for word in before if word != "="])
    if name in GROUPS and not typed.startswith("-") and not (rest and rest[-1] in CLUSTER_FLAGS):
        following = (each.removeprefix(name).split()[0] for each in COMMANDS if each.startswith(name))
        return print(*dict.fromkeys(word for word in following if word.startswith(typed)), _NO_FILES, sep="\n")
    ctx = typer_context(name, list(rest), partial=True)
    target, typed = _resolve_incomplete(ctx, rest, typed)
    candidates = dict.fromkeys(item.value for item in target.shell_complete(ctx, typed))
    return print(*candidates, _FILES if getattr(target, "metavar", None) == "FILE" else _NO_FILES, sep="\n")
