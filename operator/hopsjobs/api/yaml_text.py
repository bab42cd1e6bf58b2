"""Writes YAML that kubectl reads back as the same data, with scripts as blocks."""

import re
from typing import Any

import yaml


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # Kubernetes reads `y` as true and `1e3` as a number, which PyYAML does not know.
        risky = re.fullmatch(r"[yYnN]|[-+]?\.?[0-9][-+0-9_.a-fA-FxXoO]*", text)
        return self.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else '"' if risky else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def yaml_text(data: Any) -> str:
    """The data as YAML, with its keys in their given order."""
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)
