"""Reads a kubeconfig as kubectl does, for the operator, the SDK and the CLI. Start at `loader.load_kubeconfig`.

A setting that cannot be honoured is refused by name, and no error quotes a token, a key or a password.
The package sends no requests: it says where to connect and how, and each caller applies that to its HTTP library.
"""
