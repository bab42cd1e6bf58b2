"""`libraries`, installed by pip into a virtual environment in the scratch folder.

The environment sees the image's packages, so pip fetches only what is missing and changes nothing in the image. No
shell is involved, and no requirement can pass for an option.
"""

from __future__ import annotations

import os
import site
import subprocess
import sys
import sysconfig
import venv
from collections import deque

from . import layout
from .failure import SetupError
from .places import SCRATCH

_PIP = ("-m", "pip", "install", "--disable-pip-version-check", "--no-input", "--no-cache-dir", "--no-compile")
_LINES_KEPT = 8


def install(requirements: list[str]) -> str:
    """Install the requirements. Returns the environment's Python, which is now first on the PATH."""
    root = os.path.join(SCRATCH, layout.ENVIRONMENT)
    _create_environment(root)
    python = os.path.join(root, "bin", "python")
    os.environ["PATH"] = os.pathsep.join((os.path.dirname(python), os.environ.get("PATH", os.defpath)))
    pip = subprocess.Popen(
        [python, *_PIP, "--", *requirements],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    assert pip.stdout
    last_lines: deque[str] = deque(maxlen=_LINES_KEPT)
    for line in pip.stdout:
        print(line, end="")
        last_lines.append(line)
    if pip.wait():
        raise SetupError(f"libraries: pip could not install {', '.join(requirements)}", "".join(last_lines))
    return python


def _create_environment(root: str) -> None:
    venv.create(root, symlinks=True)
    packages = sysconfig.get_path("purelib", "posix_prefix", {"base": root})
    # `system_site_packages` would miss them where the image's Python is itself a virtual environment.
    inherited = [folder for folder in sys.path if folder in (site.getusersitepackages(), *site.getsitepackages())]
    with open(os.path.join(packages, "image.pth"), "w") as file:
        file.writelines(f"import site; site.addsitedir({folder!a})\n" for folder in inherited)
