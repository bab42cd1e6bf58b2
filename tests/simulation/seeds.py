"""Seeds for property tests."""

import pytest


def seeds(count, quick):
    """So many seeds, of which all but the first few are marked `slow`."""
    return [pytest.param(seed, marks=[pytest.mark.slow] if seed >= quick else []) for seed in range(count)]
