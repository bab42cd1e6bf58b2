"""Folders of files for tests."""

from textwrap import dedent


def write_files(folder, files):
    """Writes each text, without its common indentation, to its path below the folder."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(dedent(text).encode())
