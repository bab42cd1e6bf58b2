"""The ConfigMaps and Secrets of a local run. They come from the manifests, and from a file of `KEY=VALUE` lines."""

import base64
from collections.abc import Iterable, Mapping

from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput, field_errors
from hopsjobs.sdk.files import read_text

KINDS = ("ConfigMap", "Secret")
_KEY_REFERENCES = {"configMapKeyRef": "ConfigMap", "secretKeyRef": "Secret"}
_OBJECT_REFERENCES = {"configMapRef": "ConfigMap", "secretRef": "Secret"}


def read_env_file(path: str) -> dict[str, str]:
    """Reads `KEY=VALUE` lines. Quotes around a value are dropped, and nothing is expanded."""
    values = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        key, equals, value = (part.strip() for part in line.strip().removeprefix("export ").partition("="))
        if not (key and equals):
            # The line is not shown, since it may be part of a secret.
            raise InvalidInput(f"{path}:{number}", "is not KEY=VALUE or NAME/KEY=VALUE")
        is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
        values[key] = value[1:-1] if is_quoted else value
    return values


class ConfigValues:
    """Finds values by object and key. Each method raises InvalidInput, which names what is missing.

    In the env file, `NAME/KEY` sets a key of the object with that name. The plain keys stand in for every object that
    the manifests lack.
    """

    def __init__(self, env_file: Mapping[str, str]) -> None:
        self._objects: dict[tuple[str, str], dict[str, str]] = {}
        self._env_file = env_file

    def add(self, manifest: Manifest) -> None:
        """Takes in a ConfigMap or a Secret."""
        kind, data = manifest["kind"], {}
        for field in ("data", "stringData"):
            given = manifest.get(field) or {}
            if not isinstance(given, dict):
                raise InvalidInput(field, "must be an object")
            for key, value in given.items():
                if not isinstance(value, str):
                    raise InvalidInput(f"{field}.{key}", "must be text; put it in quotes")
                with field_errors(f"{field}.{key}"):
                    is_encoded = (kind, field) == ("Secret", "data")
                    data[str(key)] = base64.b64decode(value).decode(errors="surrogateescape") if is_encoded else value
        self._objects[kind, manifest["metadata"]["name"]] = data

    def read(self, kind: str, name: str, key: str, field: str) -> str:
        """One key of a ConfigMap or a Secret."""
        data = self._data(kind, name)
        if key in data:
            return data[key]
        lack = f"{kind} {name} has no key {key}" if (kind, name) in self._objects else f"there is no {kind} {name}"
        raise InvalidInput(field, f"{lack}; add it to the manifests, or give {name}/{key}=VALUE in --env-file")

    def value_from(self, source: Manifest, field: str) -> str | None:
        """The value of a `valueFrom`, or None if it is optional and missing."""
        for reference, kind in _KEY_REFERENCES.items():
            if isinstance(wanted := source.get(reference), dict):
                name, key = str(wanted.get("name")), str(wanted.get("key"))
                return self._data(kind, name).get(key) if wanted.get("optional") else self.read(kind, name, key, field)
        raise InvalidInput(field, f"{', '.join(source)} needs a real pod; give the variable a value with --env")

    def env_from(self, sources: Iterable[Manifest], field: str) -> dict[str, str]:
        """The variables of an `envFrom` list."""
        variables: dict[str, str] = {}
        for source in sources:
            for reference, kind in _OBJECT_REFERENCES.items():
                if not isinstance(wanted := source.get(reference), dict):
                    continue
                name = str(wanted.get("name"))
                data = self._data(kind, name)
                if not (data or (kind, name) in self._objects or wanted.get("optional")):
                    way_out = f"add it to the manifests, or give {name}/KEY=VALUE in --env-file"
                    raise InvalidInput(field, f"there is no {kind} {name}; {way_out}")
                variables |= {f"{source.get('prefix', '')}{key}": value for key, value in data.items()}
        return variables

    def _data(self, kind: str, name: str) -> dict[str, str]:
        plain = {key: value for key, value in self._env_file.items() if "/" not in key}
        own = {key.partition("/")[2]: value for key, value in self._env_file.items() if key.startswith(f"{name}/")}
        return self._objects.get((kind, name), plain) | own
