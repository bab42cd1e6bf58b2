"""Errors of the kubeconfig loader. A message names the field and the cause, and never quotes a secret."""


class KubeconfigError(Exception):
    """There is no kubeconfig, or it cannot be used."""


class CredentialError(KubeconfigError):
    """The kubeconfig is valid, but its token file, certificate or plugin gave no usable credentials."""
