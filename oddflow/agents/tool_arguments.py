"""A model need not name a value to use it: it may leave it to a default, or put it in a nested object."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from pydantic_core import to_jsonable_python

from oddflow.engine.subject import Subject, differences

Schema: TypeAlias = Mapping[str, Any]
_UNKNOWN_DEFAULT = "left out"


def straying_arguments(subject: Subject, arguments: object, schema: Schema) -> dict[str, object]:
    """Those at any depth, given or not, that are named like a key of the subject and have another value."""
    plain = to_jsonable_python(arguments, by_alias=False, bytes_mode="base64", fallback=repr)
    named = _named_values(subject, plain, [schema], schema)
    return {name: value for name, value in named if differences(subject, {name: value})}


def _named_values(subject: Subject, value: object, schemas: list[Schema], root: Schema) -> Iterator[tuple[str, object]]:
    """What the subject names is compared whole, and not looked into."""
    shapes = [shape for schema in schemas for shape in _shapes(schema, root)]
    if isinstance(value, list):
        of_items = [shape.get("items", {}) for shape in shapes]
        for item in value:
            yield from _named_values(subject, item, of_items, root)
    if not isinstance(value, dict):
        return
    declared = _properties(value, shapes)
    defaults = {name: schema.get("default", _UNKNOWN_DEFAULT) for name, schema in declared.items()}
    for name, item in (defaults | value).items():
        if name in subject:
            yield name, item
        else:
            yield from _named_values(subject, item, [declared.get(name, {})], root)


def _properties(value: dict[str, object], shapes: list[Schema]) -> dict[str, Schema]:
    """Of several shapes that an object may have, those count whose required properties it has."""
    objects = [shape for shape in shapes if "properties" in shape]
    fitting = [shape for shape in objects if value.keys() >= set(shape.get("required", ()))]
    properties = {name: schema for shape in fitting or objects for name, schema in shape["properties"].items()}
    return {name: schema for name, schema in properties.items() if isinstance(schema, Mapping)}


def _shapes(schema: object, root: Schema) -> Iterator[Schema]:
    if not isinstance(schema, Mapping):
        return
    yield schema
    if "$ref" in schema:
        definitions = root.get("$defs") or root.get("definitions") or {}
        yield from _shapes(definitions.get(schema["$ref"].rpartition("/")[2]), root)
    for choice in ("anyOf", "oneOf", "allOf"):
        for alternative in schema.get(choice, ()):
            yield from _shapes(alternative, root)
