"""The fields of a kubeconfig file. As in kubectl, unknown fields are ignored and `null` means unset."""

import base64
import os
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)


def _resolve_path(path: str, info: ValidationInfo) -> str:
    """A relative path starts at the directory of the file that contains it, which is the validation context."""
    return path if not path or os.path.isabs(path) else os.path.normpath(os.path.join(str(info.context), path))


def _resolve_command(command: str, info: ValidationInfo) -> str:
    """A command without a slash is looked up in PATH."""
    return _resolve_path(command, info) if os.sep in command else command


def _decode_base64(text: object) -> bytes:
    if not isinstance(text, str):
        raise ValueError("must be base64 text")
    return base64.b64decode(text.replace("\r", "").replace("\n", ""), validate=True)


_Path = Annotated[str, AfterValidator(_resolve_path)]
_Base64 = Annotated[bytes, BeforeValidator(_decode_base64)]


class KubeconfigModel(BaseModel):
    """The base of these models. A field's name in the file has dashes, unless it has an alias."""

    model_config = ConfigDict(
        strict=True, frozen=True, hide_input_in_errors=True, alias_generator=lambda name: name.replace("_", "-")
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, data: Any) -> Any:
        return {key: value for key, value in data.items() if value is not None} if isinstance(data, dict) else data

    def __repr_args__(self) -> list[tuple[str, Any]]:
        # Debuggers and error reporters print local variables, and many of these fields are secret.
        return []

    @classmethod
    def parse(cls, data: object, directory: str = "") -> Self:
        """Validates `data`. The ValueError names the first wrong field, without its value."""
        try:
            return cls.model_validate(data, context=directory)
        except ValidationError as error:
            first = error.errors()[0]
        field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"]).lstrip(".")
        cause = "must be a mapping" if first["type"] == "model_type" else first["msg"].removeprefix("Value error, ")
        raise ValueError(f"{field or 'the document'}: {cause}")


class Extension(KubeconfigModel):
    """Extra data of a cluster, for other programs."""

    name: str = ""
    extension: Any = None


class ClusterEntry(KubeconfigModel):
    """Where an API server is, and how to verify it."""

    server: str = ""
    tls_server_name: str = ""
    insecure_skip_tls_verify: bool = False
    certificate_authority: _Path = ""
    certificate_authority_data: _Base64 = b""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: list[Extension] = []


class ExecVariable(KubeconfigModel):
    """An environment variable for a credential plugin."""

    name: str = ""
    value: str = ""


class ExecConfig(KubeconfigModel):
    """How to run a credential plugin."""

    command: Annotated[str, AfterValidator(_resolve_command)] = ""
    args: list[str] = []
    env: list[ExecVariable] = []
    api_version: str = Field("", alias="apiVersion")
    install_hint: str = Field("", alias="installHint")
    provide_cluster_info: bool = Field(False, alias="provideClusterInfo")
    interactive_mode: str = Field("", alias="interactiveMode")


class AuthProvider(KubeconfigModel):
    """A login method that is built into kubectl."""

    name: str = ""
    config: dict[str, str] = {}


class UserEntry(KubeconfigModel):
    """A user's credentials, and whom the user impersonates."""

    client_certificate: _Path = ""
    client_certificate_data: _Base64 = b""
    client_key: _Path = ""
    client_key_data: _Base64 = b""
    token: str = ""
    token_file: _Path = Field("", alias="tokenFile")
    username: str = ""
    password: str = ""
    exec: ExecConfig | None = None
    auth_provider: AuthProvider | None = None
    as_user: str = Field("", alias="as")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}


class ContextEntry(KubeconfigModel):
    """The names of a cluster and a user, with a default namespace."""

    cluster: str = ""
    user: str = ""
    namespace: str = ""


class _NamedCluster(KubeconfigModel):
    name: str = ""
    entry: ClusterEntry = Field(ClusterEntry(), alias="cluster")


class _NamedUser(KubeconfigModel):
    name: str = ""
    entry: UserEntry = Field(UserEntry(), alias="user")


class _NamedContext(KubeconfigModel):
    name: str = ""
    entry: ContextEntry = Field(ContextEntry(), alias="context")


class KubeconfigFile(KubeconfigModel):
    """One file, with its paths made absolute."""

    api_version: Literal["v1", ""] = Field("", alias="apiVersion")
    kind: Literal["Config", ""] = ""
    current_context: str = ""
    clusters: list[_NamedCluster] = []
    users: list[_NamedUser] = []
    contexts: list[_NamedContext] = []
