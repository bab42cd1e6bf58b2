"""Jobs that start one another, by triggers and `runJob`, must not do so in a circle."""

from collections import deque
from collections.abc import Callable, Iterable

from hopsjobs.api.errors import InvalidInput

StartedBy = Callable[[str], Iterable[str]]


def reachable(jobs: Iterable[str], started_by: StartedBy) -> dict[str, str | None]:
    """These Jobs and all that their runs can start, each with the Job that leads to it."""
    came_from: dict[str, str | None] = dict.fromkeys(jobs)
    frontier = deque(came_from)
    while frontier:
        current = frontier.popleft()
        for following in started_by(current):
            if following not in came_from:
                came_from[following] = current
                frontier.append(following)
    return came_from


def check_cycles(job: str, started_by: StartedBy) -> None:
    """Raises InvalidInput, which lists the cycle, if a run of this Job can lead to another run of it."""
    came_from = reachable(started_by(job), started_by)
    if job in came_from:
        path = [job]
        while (earlier := came_from[path[-1]]) is not None:
            path.append(earlier)
        members = " -> ".join([job, *reversed(path)])
        raise InvalidInput("spec.triggers", f"triggers and runJob form a cycle: {members}")
