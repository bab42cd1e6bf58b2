"""How a scenario is declared.

    @scenario("my-case", size=200, tiny=3, targets=[Target("time, s", at_most=1)])
    def my_case(trial):
        '''One line on what is timed.'''
        return {"time, s": ...}

The function measures one round of one side, and returns figures of which less is better. Where the set-up is costly,
make it a generator that sets up once and yields each round's figures. `trial` is described in trial.py; a scenario that
never touches the cluster starts none.
"""

import importlib
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from benchmarks import scenarios

OURS, TUNED, DEFAULT = SIDES = ("hopsjobs", "tuned", "default")
FLOOR, BARE, AIRFLOW = "floor", "bare", "airflow"
ALL_SIDES = (*SIDES, FLOOR, BARE, AIRFLOW)


class Node(Enum):
    """What runs a scenario's pods."""

    SCRIPTED = auto()  # Two writes for each pod.
    DETAILED = auto()  # Scripted, with the five writes of a scheduler and a kubelet.
    REAL = auto()


@dataclass(frozen=True)
class Target:
    """For our median: `at_most` a value, or `ahead` of the peer by a factor."""

    figure: str
    at_most: float | None = None
    ahead: float | None = None
    peer: str = TUNED
    or_within: float | None = None  # It is also met at this multiple of the bare script's median.


@dataclass(frozen=True)
class Scenario:
    name: str
    measure: Callable
    size: int
    tiny: int  # A size for trying the scenario out.
    sides: Sequence[str] = (OURS,)
    targets: Sequence[Target] = ()
    node: Node = Node.SCRIPTED
    litters: bool = False  # It leaves so much behind that the next scenario gets a new cluster.

    @property
    def description(self):
        return self.measure.__doc__.splitlines()[0]


_declared = {}


def scenario(name, **fields):
    def declare(measure):
        _declared[name] = Scenario(name, measure, **fields)
        return measure

    return declare


def all_scenarios():
    for module in pkgutil.iter_modules(scenarios.__path__):
        importlib.import_module(f"{scenarios.__name__}.{module.name}")
    return dict(sorted(_declared.items(), key=lambda item: (item[1].node is Node.REAL, item[1].litters, item[0])))
