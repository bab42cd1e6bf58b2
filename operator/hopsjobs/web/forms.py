"""What the pages' forms send: JSON whose values are the text in their boxes."""

import json
from typing import Any

from pydantic import ConfigDict, field_validator

from hopsjobs.api.base import Model


class Form(Model):
    """The base of all forms. It refuses text that is not valid Unicode."""

    # FastAPI warns about a model that is built late.
    model_config = ConfigDict(defer_build=False)

    @field_validator("*")
    @classmethod
    def _is_unicode(cls, value: Any) -> Any:
        """JSON can hold half of a surrogate pair, which nothing else can."""
        json.dumps(value, ensure_ascii=False).encode()
        return value
