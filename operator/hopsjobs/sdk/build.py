"""Turns source manifests into those that a cluster takes: each `python.code.path` becomes a ConfigMap.

`hopsjobs build`, `lint`, local runs and the SDK all use this. It reads the code's folders and contacts no cluster.
"""

import os
from copy import deepcopy
from pathlib import Path

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput, check_nesting
from hopsjobs.core.job.code import CodeFile, code_config_map
from hopsjobs.core.job.task_work import written_work


class Builder:
    """Builds manifests one by one, and collects the ConfigMaps that they need. Each folder is packed once.

    builder = Builder()
    built = [builder.build(manifest, folder_of_its_file) for manifest in manifests]
    everything = [*builder.config_maps, *built]
    """

    def __init__(self) -> None:
        self.config_maps: list[Manifest] = []
        self.files: dict[str, dict[str, CodeFile]] = {}
        """What each ConfigMap holds, by the ConfigMap's name."""
        self.warnings: list[InvalidInput] = []
        self._packed: dict[Path, Manifest] = {}

    def build(self, manifest: Manifest, base: Path) -> Manifest:
        """The manifest, of any kind, with each path from `base` replaced by a ConfigMap. Raises InvalidInput."""
        if (manifest.get("apiVersion"), manifest.get("kind")) != (names.API_VERSION, "Job"):
            return manifest
        spec, metadata = manifest.get("spec"), manifest.get("metadata")
        if not isinstance(spec, dict):
            return manifest
        namespace = metadata.get("namespace") if isinstance(metadata, dict) else None
        return manifest | {"spec": self.build_spec(spec, base, namespace)}

    def build_spec(self, spec: Manifest, base: Path, namespace: str | None = None) -> Manifest:
        """As `build`, for a Job's spec alone."""
        check_nesting(spec)
        spec = deepcopy(spec)
        for field, python in written_work(spec, "python"):
            code = python.get("code")
            if not isinstance(code, dict) or code.get("path") is None:
                continue
            if code.get("configMap") is not None:
                raise InvalidInput(f"{field}.code", "set path or configMap")
            config_map = deepcopy(self._pack(code.pop("path"), base, f"{field}.code.path"))
            config_map["metadata"] |= {"namespace": namespace} if namespace else {}
            if config_map not in self.config_maps:
                self.config_maps.append(config_map)
            code["configMap"] = config_map["metadata"]["name"]
        return spec

    def _pack(self, path: object, base: Path, field: str) -> Manifest:
        # Imported here, so that manifests without code do not wait for pathspec to load.
        from hopsjobs.sdk.code_folder import read_code_folder

        if not isinstance(path, str | os.PathLike) or not str(path).isprintable() or not path:
            raise InvalidInput(field, "must be the path of a folder, such as ../etl")
        # Forward slashes work on every system, so a manifest that was written on Windows builds anywhere.
        root = Path(os.path.realpath(base / os.path.expanduser(str(path).replace("\\", "/"))))
        if root not in self._packed:
            try:
                folder = read_code_folder(root)
                self._packed[root] = code_config_map(folder.files)
            except OSError as error:
                raise InvalidInput(field, f"cannot read {error.filename}: {error.strerror}") from None
            except ValueError as error:
                raise InvalidInput(field, f"{root} {error}") from None
            self.files[self._packed[root]["metadata"]["name"]] = folder.files
            self.warnings += [InvalidInput(field, warning) for warning in folder.warnings]
        return self._packed[root]
