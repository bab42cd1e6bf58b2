"""The stated limits. Past one, input is refused with a message that names it."""

MAX_TASKS = 1_000
MAX_PODS = 10_000
MAX_CHILDREN = 100_000
MAX_PAYLOAD_BYTES = 1024 * 1024
# etcd stores 1.5 MiB for one object. The rest is for the run's metadata and progress.
MAX_RUN_BYTES = 1280 * 1024
MAX_OUTPUT_BYTES = 1024 * 1024
MAX_INPUTS_BYTES = 16 * 1024 * 1024
MAX_NESTING = 100
"""Levels of objects and lists in a spec. The spec itself is the first level."""
MAX_TASK_VALUES = 10_000
"""The strings, numbers, lists and objects in one task's fields, with the Job's and its compute's."""
MAX_INHERITED_VALUES = 1_000_000
"""The values that a Job's tasks inherit from the Job and its computes, summed over all tasks."""
MAX_PATTERN_BYTES = 128 * 1024
"""The memory that RE2 may use for one pattern in `targets` or `dirty`."""
MAX_PATTERN_COST = 8_000_000
"""For all of a run's regular expressions together: program size times the bytes of the keys to test."""
