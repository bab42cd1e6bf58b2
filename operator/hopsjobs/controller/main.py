"""The command line of `python -m hopsjobs operator` and `release-pods`."""

import argparse
import gc
import logging
import os
import sys
import time
from pathlib import Path

import uvloop
import yaml

from hopsjobs.api.errors import InvalidInput, parse_model
from hopsjobs.api.settings import Settings
from hopsjobs.controller.kube.api_client import ApiError
from hopsjobs.controller.notify.destinations import read_destinations
from hopsjobs.controller.process import run_operator
from hopsjobs.controller.uninstall import release_pods
from hopsjobs.core.job.pod_templates import check_template
from hopsjobs.core.job.resources import check_resources, find_tier
from hopsjobs.kubeconfig.errors import KubeconfigError

_COMMANDS = {"operator": run_operator, "release-pods": release_pods}


def read_settings(path: str | None) -> Settings:
    """Reads and checks the config file, or gives the defaults if there is none. Raises InvalidInput."""
    settings = parse_model(Settings, (yaml.safe_load(Path(path).read_bytes()) if path else None) or {}, "config")
    check_template(settings.pod_defaults, "config.podDefaults")
    for name, tier in settings.tiers.items():
        check_resources(tier, f"config.tiers.{name}")
        find_tier(settings, tier.next, f"config.tiers.{name}.next")
    return settings


def main(command: str, arguments: list[str]) -> int:
    """Runs one of the commands, and returns the process's exit code."""
    parser = argparse.ArgumentParser(prog=f"hopsjobs {command}")
    parser.add_argument(
        "--config", default=os.environ.get("HOPSJOBS_CONFIG"), help="a YAML file; all keys are optional"
    )
    parser.add_argument("--verbose", action="store_true", help="log more")
    options = parser.parse_args(arguments)
    logging.Formatter.converter = time.gmtime
    level = logging.DEBUG if options.verbose else logging.INFO
    logging.basicConfig(
        level=level, format="%(asctime)s.%(msecs)03dZ %(levelname)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%S"
    )
    # Little of what the operator allocates forms cycles, so looking for them often is wasted.
    gc.set_threshold(20_000, 20, 20)
    # While the worker thread is busy, the event loop waits this long each time that it needs the interpreter's lock.
    sys.setswitchinterval(0.001)
    try:
        settings = read_settings(options.config)
        if command == "operator":
            # A wrong path stops a standby too, and Apprise is loaded before it could hold up the event loop.
            read_destinations(settings)
        uvloop.run(_COMMANDS[command](settings))
    except (InvalidInput, KubeconfigError, ApiError, OSError, yaml.YAMLError) as error:
        print(f"hopsjobs {command}: {error}", file=sys.stderr)
        return 1
    return 0
