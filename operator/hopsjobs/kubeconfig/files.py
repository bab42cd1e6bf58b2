"""Finds the kubeconfig files, reads them, and merges them in kubectl's order."""

import os
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from hopsjobs.kubeconfig.errors import KubeconfigError
from hopsjobs.kubeconfig.models import ClusterEntry, ContextEntry, KubeconfigFile, UserEntry


class _Loader(yaml.CSafeLoader):
    """Reads YAML as kubectl does: a date is text, and a bare `y` or `n` is a boolean."""


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
_Loader.add_implicit_resolver("!letter", re.compile(r"^[yYnN]$"), list("yYnN"))
_Loader.add_constructor("!letter", lambda _, node: node.value in "yY")


@dataclass
class MergedKubeconfig:
    """The entries of all files by name. `files` lists the files that exist."""

    files: list[str] = field(default_factory=list)
    current_context: str = ""
    clusters: dict[str, ClusterEntry] = field(default_factory=dict)
    users: dict[str, UserEntry] = field(default_factory=dict)
    contexts: dict[str, ContextEntry] = field(default_factory=dict)


def kubeconfig_paths(path: str | os.PathLike[str] | None) -> list[str]:
    """The files to read: `path` alone, or else the list in KUBECONFIG, or else ~/.kube/config."""
    if path:
        return [os.path.expanduser(path)]
    if listed := os.environ.get("KUBECONFIG"):
        return [entry for entry in dict.fromkeys(listed.split(os.pathsep)) if entry]
    return [os.path.expanduser("~/.kube/config")]


def merge_files(paths: list[str]) -> MergedKubeconfig:
    """Skips missing files. The first file to set `current-context`, or to define a name, wins with its whole entry."""
    merged = MergedKubeconfig()
    for path in paths:
        try:
            file = _read_file(path)
        except FileNotFoundError:
            continue
        except OSError as error:
            raise KubeconfigError(f"cannot read the kubeconfig {path}: {error.strerror}") from None
        except ValueError as error:
            raise KubeconfigError(f"cannot use the kubeconfig {path}: {error}") from None
        merged.files.append(path)
        merged.current_context = merged.current_context or file.current_context
        merged.clusters = {named.name: named.entry for named in file.clusters} | merged.clusters
        merged.users = {named.name: named.entry for named in file.users} | merged.users
        merged.contexts = {named.name: named.entry for named in file.contexts} | merged.contexts
    return merged


def read_data_or_file(data: bytes, path: str, field_name: str) -> bytes:
    """The content of a setting that can be given in place, as `<field_name>-data`, or as a path."""
    if data and path:
        raise KubeconfigError(f"{field_name} and {field_name}-data are both set; remove one")
    return read_named_file(path, field_name) if path else data


def read_named_file(path: str, field_name: str) -> bytes:
    """The content of the file that a field names."""
    try:
        return Path(path).read_bytes()
    except (OSError, ValueError) as error:
        # The path is left out, because a common mistake is to paste the key or token itself into such a field.
        cause = error.strerror if isinstance(error, OSError) else "invalid path"
        raise KubeconfigError(f"{field_name}: cannot read the file: {cause}") from None


def _read_file(path: str) -> KubeconfigFile:
    text = Path(path).read_bytes()
    try:
        document = next(yaml.load_all(text, _Loader), None)
    except (yaml.YAMLError, ValueError) as error:
        # The parser's own message can quote the text, which may be a secret.
        mark = getattr(error, "problem_mark", None)
        raise ValueError(f"invalid YAML at line {mark.line + 1}" if mark else "invalid YAML") from None
    file = KubeconfigFile.parse({} if document is None else document, os.path.dirname(os.path.abspath(path)))
    for section in ("clusters", "users", "contexts"):
        for name, count in Counter(named.name for named in getattr(file, section)).items():
            if count > 1:
                raise ValueError(f"{section}: the name {name!r} is used {count} times")
    return file
