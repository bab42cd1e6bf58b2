"""Turns every error into an answer that names its cause: a page for a browser, JSON for all else."""

from http import HTTPStatus

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from hopsjobs.api.errors import InvalidInput
from hopsjobs.sdk.errors import RestAPIError
from hopsjobs.web.rendering import render

REFUSED = (HTTPException, InvalidInput, RestAPIError, RequestValidationError)


class Refusal(BaseModel):
    """Why a request was refused."""

    message: str = Field(description="The cause, in plain words.")
    field: str | None = Field(default=None, description="The part of the request that is at fault, if one is.")


def refusal_response(request: Request, error: Exception) -> Response:
    """The response for any exception that a handler raises."""
    status, refusal = _explain(error)
    response: Response
    if "text/html" in request.headers.get("accept", "") and not request.scope["path"].startswith("/api/"):
        template = "sign_in.html" if status == HTTPStatus.UNAUTHORIZED else "refusal.html"
        context = {"title": HTTPStatus(status).phrase.capitalize(), "message": refusal.message}
        response = render(
            request, template, status_code=status, in_cluster=request.app.state.access.in_cluster, **context
        )
    else:
        response = JSONResponse(refusal.model_dump(exclude_none=True), status)
    if status == HTTPStatus.UNAUTHORIZED:
        response.headers["WWW-Authenticate"] = "Bearer"
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    return response


def _plain(text: str) -> str:
    """A request has no `spec`. And a complaint may quote half of a surrogate pair, which no answer can hold."""
    return text.removeprefix("spec.").encode(errors="replace").decode()


def _explain(error: Exception) -> tuple[int, Refusal]:
    match error:
        case HTTPException():
            return error.status_code, Refusal(message=error.detail)
        case RestAPIError():
            return error.status, Refusal(message=str(error))
        case InvalidInput():
            message, field = (_plain(text) for text in (str(error), error.field))
            return HTTPStatus.UNPROCESSABLE_ENTITY, Refusal(message=message, field=field)
        case RequestValidationError():
            first = error.errors()[0]
            if first["type"] == "json_invalid":
                return _explain(InvalidInput("body", f"is not valid JSON: {first['ctx']['error']}"))
            field = ".".join(map(str, first["loc"][1:] or first["loc"]))
            is_name = first["type"] == "string_pattern_mismatch"
            return _explain(InvalidInput(field, "is not a valid Kubernetes name" if is_name else first["msg"]))
    return HTTPStatus.INTERNAL_SERVER_ERROR, Refusal(message="The server failed. Its log has the details.")
