"""A protocol's method as JSON. Both ends take the form from its annotations, so they cannot drift apart."""

import json
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, create_model

from oddflow.errors import InvalidRequest, in_plain_words

MOST_BYTES = 16_000_000
"""A request and its context at their limit fit, however much of them JSON must escape."""
PROJECT = "Oddflow-Project"
"""The header in which a caller names its project, percent-encoded. Only a captain has a choice."""

Method = Callable[..., Any]


def path_of(method: Method) -> str:
    """Such as ``/api/gate/request``."""
    return "/api/" + method.__qualname__.lower().replace(".", "/")


def write_arguments(method: Method, arguments: Mapping[str, object]) -> bytes:
    """The standard library writes it, since it alone takes half a surrogate pair, which an agent's text may hold."""
    plain = _arguments_of(method).model_construct(None, **arguments).model_dump(warnings=False)
    try:
        return json.dumps(plain).encode()
    except TypeError as error:
        raise InvalidRequest(f"The request cannot be sent: {error}.") from None


def read_arguments(method: Method, body: bytes) -> dict[str, Any]:
    return dict(read(_arguments_of(method), body))


def write_answer(method: Method, answer: object, exclude: Mapping[str, Any] | None = None) -> bytes:
    return _answer_of(method).dump_json(answer, exclude=exclude)


def read_answer(method: Method, plain: object) -> Any:
    return _answer_of(method).validate_python(plain)


def read(model: type[BaseModel], body: bytes) -> Any:
    try:
        plain = json.loads(body)
    except (ValueError, RecursionError):
        raise InvalidRequest("The body is not JSON in UTF-8, or is nested too deep.") from None
    if not isinstance(plain, dict):
        raise InvalidRequest("The body must be a JSON object.")
    try:
        return model.model_validate(plain)
    except ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(map(str, fault["loc"]))[:60]
        raise InvalidRequest(f"Bad value for {field!r}: {in_plain_words(fault)}.") from None


@cache
def _arguments_of(method: Method) -> type[BaseModel]:
    fields: dict[str, Any] = {name: (kind, ...) for name, kind in get_type_hints(method).items() if name != "return"}
    return create_model(method.__name__, __config__=ConfigDict(allow_inf_nan=False), **fields)


@cache
def _answer_of(method: Method) -> TypeAdapter[Any]:
    return TypeAdapter(get_type_hints(method)["return"])
