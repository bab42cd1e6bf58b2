"""Replaces what the operator's modules have imported, under whatever name and in whichever module."""

import contextlib
import sys

_MODULES = ("hopsjobs.controller", "tests.support.pod_status", "tests.support.node")


@contextlib.contextmanager
def substituted(*pairs):
    """Each pair is an original and its substitute. The scripted node's modules are included, for their clock."""
    substitutes = {id(original): substitute for original, substitute in pairs}
    places = [
        (module, name, value)
        for module_name, module in list(sys.modules.items())
        if module_name.startswith(_MODULES)
        for name, value in vars(module).items()
        if id(value) in substitutes
    ]
    for module, name, value in places:
        setattr(module, name, substitutes[id(value)])
    try:
        yield
    finally:
        for module, name, value in places:
            setattr(module, name, value)


def spying_on(function, observe):
    """Calls `observe(argument, result)` after each call that the operator makes to a function of one argument."""

    def spy(argument):
        result = function(argument)
        observe(argument, result)
        return result

    return substituted((function, spy))
