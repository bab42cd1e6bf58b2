"""The `build` command: source manifests in, manifests for a cluster out."""

from pathlib import Path

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import InvalidInput, check_nesting
from hopsjobs.api.yaml_text import yaml_text
from hopsjobs.cli.options import FileOptions
from hopsjobs.cli.output import note
from hopsjobs.sdk.build import Builder
from hopsjobs.sdk.documents import Document, files_in, read_documents

# Client-side `kubectl apply` copies the whole object into an annotation, which holds 256 KiB.
_CLIENT_SIDE_BYTES = 255 * 1024


def build(options: FileOptions) -> None:
    """Print the code's ConfigMaps, and then all objects in the files. After an error nothing is printed."""
    builder = Builder()
    documents = [document for path in files_in(options.files) for document in read_documents(path)]
    built = [_built(builder, document) for document in documents if _is_object(document)]
    if not built:
        raise InvalidInput(" ".join(options.files), "there is no Kubernetes object here")
    if any(len(config_map["data"][names.DATA_KEY]) > _CLIENT_SIDE_BYTES for config_map in builder.config_maps):
        note("the code is too large for a client-side apply; use `kubectl apply --server-side`")
    print(*(f"---\n{yaml_text(manifest)}" for manifest in (*builder.config_maps, *built)), sep="", end="")


def _is_object(document: Document) -> bool:
    """A document with any mark of an object is kept, so that kubectl reports its mistakes."""
    is_kustomization = document.kind in ("Kustomization", "Component") and "name" not in document.metadata
    if is_kustomization or document.data.keys().isdisjoint(("apiVersion", "kind", "metadata", "spec")):
        note(f"{document.path}:{document.line_of()}: this is no object for a cluster, and is left out")
        return False
    return True


def _built(builder: Builder, document: Document) -> Manifest:
    try:
        for field, value in document.data.items():
            check_nesting(value, str(field))
        manifest = builder.build(document.data, Path(document.path).expanduser().parent)
    except InvalidInput as error:
        raise InvalidInput(f"{document.path}:{document.line_of(error.field)}: {document.title}", str(error)) from None
    while builder.warnings:
        warning = builder.warnings.pop(0)
        note(f"{document.path}:{document.line_of(warning.field)}: warning: {document.title}: {warning}")
    return manifest
