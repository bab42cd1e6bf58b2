"""Which images a run's pods really ran. The status keeps them, because a tag can move and pods get deleted."""

from collections.abc import Iterable
from sys import intern

from hopsjobs.api import names
from hopsjobs.api.base import Manifest

MAX_IMAGES = 50
_MAX_LENGTH = 600


def image_of(pod: Manifest) -> str:
    """The main container's image as `NAME@DIGEST`, or nothing until the kubelet has reported the digest."""

    def of_main(containers: Iterable[Manifest], field: str) -> str:
        return next((str(each.get(field) or "") for each in containers if each["name"] == names.MAIN), "")

    name = of_main(pod["spec"].get("containers", ()), "image").partition("@")[0]
    digest = of_main(pod.get("status", {}).get("containerStatuses", ()), "imageID").rpartition("@")[2]
    return intern(f"{name}@{digest}"[-_MAX_LENGTH:]) if digest else ""


def with_images(known: Iterable[str], seen: Iterable[str]) -> list[str]:
    """Both, each image once and in the order of its first use, up to the limit."""
    return [image for image in dict.fromkeys((*known, *seen)) if image][:MAX_IMAGES]
