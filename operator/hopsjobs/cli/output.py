"""What commands print: tables for people, and JSON, YAML or names for scripts."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from hopsjobs.api.yaml_text import yaml_text

if TYPE_CHECKING:
    from rich.console import Console

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Replace control characters, so that text from an object cannot move the cursor or retitle the terminal."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text)


def note(text: str) -> None:
    """Print a message for the user on stderr, which keeps stdout clean for scripts."""
    print(printable(text), file=sys.stderr)


def console() -> "Console":
    """A rich console that prints text as it is, and wraps lines only in a terminal."""
    from rich.console import Console

    return Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 10_000)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], indent: str = "") -> None:
    """Print aligned columns, one line for each row."""
    cells = [header, *([" ".join(("" if cell is None else str(cell)).split()) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    print(printable("\n".join((indent + "   ".join(map(str.ljust, row, widths))).rstrip() for row in cells)))


def print_data(data: Any, form: str) -> None:
    """Print data as `json` or `yaml`."""
    print(json.dumps(data, indent=2) if form == "json" else yaml_text(data).rstrip("\n"))


def print_object(manifest: dict[str, Any], form: str) -> None:
    """Print an object as kubectl does for `-o json`, `yaml` or `name`."""
    if form == "name":
        print(f"{manifest['kind'].lower()}.hopsjobs.io/{manifest['metadata']['name']}")
    else:
        print_data(_without_managed_fields(manifest), form)


def print_objects(manifests: list[dict[str, Any]], form: str) -> None:
    """Print objects as kubectl does: as a List, or one name on each line."""
    if form == "name":
        for manifest in manifests:
            print_object(manifest, form)
    else:
        print_data({"apiVersion": "v1", "kind": "List", "items": list(map(_without_managed_fields, manifests))}, form)


def _without_managed_fields(manifest: dict[str, Any]) -> dict[str, Any]:
    return manifest | {
        "metadata": {key: value for key, value in manifest["metadata"].items() if key != "managedFields"}
    }


def duration_text(span: timedelta) -> str:
    """A duration in short form, such as 1h30m."""
    left, parts = int(span.total_seconds()), []
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60), ("s", 1)):
        amount, left = divmod(left, size)
        parts += [f"{amount}{unit}"] if amount else []
    return "".join(parts) or "0s"
