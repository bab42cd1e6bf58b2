"""Reads manifests from YAML or JSON files as kubectl does, and keeps their line numbers for error messages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from hopsjobs.api.errors import InvalidInput
from hopsjobs.sdk.files import read_text

_SUFFIXES = (".yaml", ".yml", ".json")
_MAX_VALUES = 1_000_000
_STEP = re.compile(r"[^.\[\]]+")
_TAG = "tag:yaml.org,2002:"


class _ManifestLoader(yaml.CSafeLoader):
    """Kubernetes has no dates and no base 60, and takes `y` for true and `1e3`, `09` and `0o644` for numbers."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        tag: str = super().resolve(kind, value, implicit)
        if kind is not yaml.ScalarNode or not implicit[0]:
            return tag
        if value in ("y", "Y", "n", "N"):
            return f"{_TAG}bool"
        if re.fullmatch(r"[-+]?0o[0-7]+", value):
            return f"{_TAG}int"
        if re.fullmatch(r"[-+]?((\.[0-9]+|[0-9]+\.?[0-9]*)[eE][-+]?[0-9]{1,2}|0[0-7]*[89][0-9]*|\.[0-9]+)", value):
            return f"{_TAG}float"
        return f"{_TAG}str" if ":" in value or tag in (f"{_TAG}timestamp", f"{_TAG}value") else tag

    bool_values = yaml.CSafeLoader.bool_values | {"y": True, "n": False}


@dataclass(frozen=True)
class Document:
    """One manifest in a file, with the YAML node that knows its lines."""

    path: str
    data: dict[str, Any]
    node: yaml.Node

    @property
    def kind(self) -> str:
        """The manifest's kind, or "" if it has none."""
        return str(self.data.get("kind", ""))

    @property
    def metadata(self) -> dict[str, Any]:
        """The manifest's metadata, or an empty dict if it is missing or malformed."""
        metadata = self.data.get("metadata")
        return metadata if isinstance(metadata, dict) else {}

    @property
    def title(self) -> str:
        """The kind and the name, for messages."""
        return f"{self.kind} {self.metadata.get('name', '(no name)')}"

    def line_of(self, field: str = "") -> int:
        """The line of a field such as `spec.tasks[2].key`, or of the nearest that is there."""
        node, line = self.node, self.node.start_mark.line
        for step in _STEP.findall(field):
            if isinstance(node, yaml.SequenceNode) and step.isdigit() and int(step) < len(node.value):
                node = node.value[int(step)]
                line = node.start_mark.line
            elif isinstance(node, yaml.MappingNode) and (pairs := [p for p in node.value if p[0].value == step]):
                line, node = pairs[-1][0].start_mark.line, pairs[-1][1]
        return int(line) + 1


def files_in(paths: list[str]) -> list[str]:
    """Replace each folder with the manifest files in and below it, except hidden ones."""
    found = []
    for path in paths:
        if path == "-" or not Path(path).is_dir():
            found.append(path)
            continue
        for file in sorted(Path(path).rglob("*")):
            hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
            found += [str(file)] if file.suffix.lower() in _SUFFIXES and file.is_file() and not hidden else []
    return list(dict.fromkeys(found))


def read_documents(path: str) -> list[Document]:
    """Read a file's manifests, including the items of a List. Raises InvalidInput with the file and the line."""
    text = read_text(path)
    loader = _ManifestLoader(text)
    documents: list[Document] = []
    try:
        while loader.check_node():
            node = loader.get_node()
            assert node is not None
            _check_nodes(node)
            documents += _documents(path, loader.construct_document(node), node)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        shown = "".join(text.splitlines()[line - 1 : line])
        hint = "; quote a value that starts with * or @" if re.search(r": +[*@]", shown) else ""
        raise InvalidInput(f"{path}:{line}", f"not valid YAML in {shown[:40]!r}: {error.problem}{hint}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InvalidInput(path, f"not valid YAML: {str(error).splitlines()[0]}") from None
    return documents


def _check_nodes(root: yaml.Node) -> None:
    """Refuses a repeated key, which would hide a value, and aliases that multiply without bound."""
    pending = [root]
    for _ in range(_MAX_VALUES):
        if not pending:
            return
        node = pending.pop()
        if isinstance(node, yaml.SequenceNode):
            pending += node.value
        elif isinstance(node, yaml.MappingNode):
            keys = set()
            for key, value in node.value:
                if str(key.value) in keys and key.value != "<<":
                    raise yaml.MarkedYAMLError(problem=f"{key.value!r} is given twice", problem_mark=key.start_mark)
                keys.add(str(key.value))
                pending.append(value)
        if len(pending) > _MAX_VALUES:
            break
    raise yaml.MarkedYAMLError(problem=f"it has over {_MAX_VALUES} values", problem_mark=root.start_mark)


def _documents(path: str, data: Any, node: yaml.Node) -> Iterator[Document]:
    if not isinstance(data, dict):
        return
    if str(data.get("kind", "")).endswith("List") and isinstance(data.get("items"), list):
        items = next(value for key, value in node.value if key.value == "items")
        # A typed list, as the API serves it, leaves the kind out of its items.
        typed = {"apiVersion": data.get("apiVersion"), "kind": data["kind"].removesuffix("List")}
        for item, item_node in zip(data["items"], items.value, strict=True):
            yield from _documents(path, typed | item if isinstance(item, dict) else item, item_node)
    else:
        yield Document(path, data, node)


def without_nulls(value: Any) -> Any:
    """Remove the fields whose value is null, as `kubectl apply` does."""
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value
