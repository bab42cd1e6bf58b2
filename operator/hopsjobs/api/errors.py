"""The one error for input that a user must mend."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ValidationError

ModelT = TypeVar("ModelT", bound=BaseModel)


class InvalidInput(ValueError):
    """Reads as `field: cause`."""

    def __init__(self, field: str, cause: str) -> None:
        super().__init__(f"{field}: {cause}")
        self.field = field
        self.cause = cause


@contextmanager
def field_errors(field: str) -> Iterator[None]:
    """Put the field's name on a parser's complaint."""
    try:
        yield
    except InvalidInput:
        raise
    except (ValueError, ArithmeticError) as error:
        raise InvalidInput(field, str(error)) from error


def parse_model(model: type[ModelT], data: Any, root: str = "spec", extra: Literal["ignore"] | None = None) -> ModelT:
    try:
        return model.model_validate(data, extra=extra)
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidInput(field_path(root, first["loc"]), first["msg"]) from error


def field_path(root: str, steps: tuple[int | str, ...]) -> str:
    return root + "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
