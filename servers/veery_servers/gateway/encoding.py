"""Messages as JSON, by protobuf's own mapping with the protos' names and every default written out.

`json_format` takes milliseconds for a page. This visits only the fields that are set, and remembers the
JSON of items and users by their serialised bytes, so that what it remembers cannot be stale.
"""

import json
from base64 import b64encode
from collections.abc import Callable
from functools import cache, lru_cache
from math import isfinite
from typing import Any

import msgspec
from google.protobuf import json_format, message_factory
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from veery.api.types.v1.types_pb2 import Item, User

# Gives what msgspec can write. None stands for a value that it can write as it is.
Convert = Callable[[Any], Any]

LONG_INTEGERS = (FieldDescriptor.CPPTYPE_INT64, FieldDescriptor.CPPTYPE_UINT64)

_RECURRING = (Item.DESCRIPTOR, User.DESCRIPTOR)
# Of each kind: about 15 MB of ordinary items.
_MOST_REMEMBERED = 8192
_LARGEST_REMEMBERED_BYTES = 1500


def to_json(message: Message) -> bytes:
    return msgspec.json.encode(_converter(message.DESCRIPTOR)(message))


def map_values(field: FieldDescriptor) -> FieldDescriptor | None:
    """The field that describes a map's values, or None if this is no map."""
    entry = field.message_type
    return entry.fields_by_name["value"] if entry and entry.GetOptions().map_entry else None


@cache
def _converter(kind: Descriptor) -> Convert:
    if kind is Timestamp.DESCRIPTOR:
        return _timestamp
    if kind.file.package == "google.protobuf":
        return json_format.MessageToDict
    make = message_factory.GetMessageClass(kind)
    defaults = json_format.MessageToDict(make(), True, preserving_proto_field_name=True)
    fields = {field: (field.name, _field_converter(field)) for field in kind.fields}

    def convert(message: Message) -> dict[str, Any]:
        converted = defaults.copy()
        for field, value in message.ListFields():
            name, convert_value = fields[field]
            converted[name] = convert_value(value) if convert_value else value
        return converted

    if kind not in _RECURRING:
        return convert

    @lru_cache(_MOST_REMEMBERED)
    def remembered(serialised: bytes) -> msgspec.Raw:
        return msgspec.Raw(msgspec.json.encode(convert(make.FromString(serialised))))

    def convert_recurring(message: Message) -> object:
        serialised = message.SerializeToString()
        return remembered(serialised) if len(serialised) <= _LARGEST_REMEMBERED_BYTES else convert(message)

    return convert_recurring


def _field_converter(field: FieldDescriptor) -> Convert | None:
    if values := map_values(field):
        convert_value = _value_converter(values) or (lambda value: value)
        return lambda entries: {str(key): convert_value(entries[key]) for key in entries}
    convert = _value_converter(field)
    if not field.is_repeated:
        return convert
    return (lambda values: list(map(convert, values))) if convert else list


def _value_converter(field: FieldDescriptor) -> Convert | None:
    if field.message_type:
        return _converter(field.message_type)
    if field.enum_type:
        names = {value.number: value.name for value in field.enum_type.values}
        return lambda number: names.get(number, number)
    if field.type == field.TYPE_BYTES:
        return lambda raw: b64encode(raw).decode()
    if field.cpp_type in (field.CPPTYPE_DOUBLE, field.CPPTYPE_FLOAT):
        # msgspec would write null. Python's own encoder spells these as protobuf does.
        return lambda number: number if isfinite(number) else json.dumps(number)
    return str if field.cpp_type in LONG_INTEGERS else None


def _timestamp(time: Timestamp) -> str:
    minutes, seconds = divmod(time.seconds, 60)
    if not (nanos := time.nanos):
        return f"{_minute(minutes)}{seconds:02}Z"
    fraction = f"{nanos:09}".removesuffix("000").removesuffix("000")
    return f"{_minute(minutes)}{seconds:02}.{fraction}Z"


@lru_cache(4096)
def _minute(minutes: int) -> str:
    return Timestamp(seconds=minutes * 60).ToJsonString().removesuffix("00Z")
