"""What the end of a pod's sandbox tells of how `main` came to exit.

When a program ends by itself, the kubelet sees the exit in a live sandbox, and stops the sandbox afterwards. When the
kubelet stops a pod, or the node shuts down, the sandbox is already gone at the kubelet's next look.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

# No node shuts down and boots faster than this.
_SHORTEST_BOOT = timedelta(seconds=5)
# Where only times can tell, a kubelet that is merely busy must not look like one that was away.
_LONGEST_DELAY = timedelta(seconds=15)
# Two conditions of one report can fall into different seconds.
_ROUNDING = timedelta(seconds=1)


@dataclass(frozen=True, slots=True)
class SandboxEnd:
    """An exit of `main`, in a pod whose sandbox has ended. All times are by the node's clock, and cut to the second."""

    exited_at: datetime
    unready_at: datetime | None
    """When `ContainersReady` became false: when the kubelet saw the exit, unless the pod was not ready before."""
    ended_at: datetime
    """When `PodReadyToStartContainers` became false."""
    has_address: bool
    uses_host_network: bool

    @property
    def came_with_exit(self) -> bool:
        """Whether the kubelet may have seen both at once. A sandbox that is stopped quickly looks the same."""
        return self._noticed_at >= self.ended_at

    @property
    def follows_a_boot(self) -> bool:
        """Whether no kubelet saw the exit until the node had started again.

        A kubelet learns a pod's address from the live sandbox, and keeps it in memory. So a kubelet that was slow, or
        was restarted by itself, reports the address with the exit. One that found the sandbox dead reports none.
        """
        delay = self._noticed_at - self.exited_at
        if self.uses_host_network:
            return self.came_with_exit and delay >= _LONGEST_DELAY
        # The address also goes when a kubelet restarts after the pod has ended, but then the times stay.
        return not self.has_address and delay >= _SHORTEST_BOOT and self.ended_at - self._noticed_at <= _ROUNDING

    @property
    def _noticed_at(self) -> datetime:
        return self.unready_at if self.unready_at and self.unready_at >= self.exited_at else self.ended_at
