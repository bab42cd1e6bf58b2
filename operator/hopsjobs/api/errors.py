"""The one error for input that a user must fix."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ValidationError

from hopsjobs.api.limits import MAX_NESTING
from hopsjobs.api.nesting import too_deep_at

ModelT = TypeVar("ModelT", bound=BaseModel)

# Enough of the path to a deeply nested value to find it.
_STEPS_SHOWN = 5


class InvalidInput(ValueError):
    """Input that is refused. Its message is `field: cause`."""

    def __init__(self, field: str, cause: str) -> None:
        super().__init__(f"{field}: {cause}")
        self.field = field
        self.cause = cause


@contextmanager
def field_errors(field: str) -> Iterator[None]:
    """Turns a parser's ValueError into an InvalidInput that names the field."""
    try:
        yield
    except InvalidInput:
        raise
    except (ValueError, ArithmeticError) as error:
        raise InvalidInput(field, str(error)) from error


def parse_model(model: type[ModelT], data: Any, root: str = "spec", extra: Literal["ignore"] | None = None) -> ModelT:
    """Validates wire data. Raises InvalidInput for the first fault, with its field's path under `root`."""
    check_nesting(data, root)
    try:
        return model.model_validate(data, extra=extra)
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidInput(field_path(root, first["loc"]), first["msg"]) from error


def check_nesting(data: Any, root: str = "spec") -> None:
    """Raises InvalidInput if objects and lists are nested over the limit."""
    if (path := too_deep_at(data)) is not None:
        raise InvalidInput(field_path(root, path[:_STEPS_SHOWN]), f"is nested over the limit of {MAX_NESTING} levels")


def field_path(root: str, steps: tuple[int | str, ...]) -> str:
    """A path as messages write it, such as `spec.tasks[0].key`."""
    return root + "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
