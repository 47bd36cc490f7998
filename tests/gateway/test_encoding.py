"""The gateway's JSON is protobuf's own, for every message that a route can answer with."""

import json
import random

import pytest
from google.protobuf.json_format import MessageToDict
from google.protobuf.timestamp_pb2 import Timestamp

from veery.api.types.v1.types_pb2 import Item, Page, Tweet
from veery_servers.gateway.encoding import map_values, to_json
from veery_servers.gateway.routes import all_routes

TEXTS = ("", "plain", '"\\/\n\x00\x7f </script>', "熱力学 🐦", "long " * 400)


def scalar(rng, field):
    if field.enum_type:
        return rng.choice([*field.enum_type.values_by_number, 999])
    choices = {
        field.CPPTYPE_BOOL: (False, True),
        field.CPPTYPE_STRING: (b"", b"\xff\xfe?") if field.type == field.TYPE_BYTES else TEXTS,
        field.CPPTYPE_INT64: (0, -1, 2**53 + 1, 2**63 - 1),
        field.CPPTYPE_DOUBLE: (0.0, 0.1, -1e300, float("inf"), float("nan")),
        field.CPPTYPE_FLOAT: (0.0, 0.5),
    }
    return rng.choice(choices.get(field.cpp_type, (0, 1, 2**31 - 1)))


def fill(rng, message):
    message.SetInParent()
    if isinstance(message, Timestamp):
        message.seconds = rng.randrange(-(10**9), 10**10)
        message.nanos = rng.choice((0, 1, 1_000, 10_000_000, 100_000_000, 999_999_999))
        return
    for field in message.DESCRIPTOR.fields:
        held = getattr(message, field.name)
        for _ in range(rng.randrange(3)):
            if values := map_values(field):
                key = scalar(rng, field.message_type.fields_by_name["key"])
                fill(rng, held[key]) if values.message_type else held.update({key: scalar(rng, values)})
            elif field.message_type:
                fill(rng, held.add() if field.is_repeated else held)
            elif field.is_repeated:
                held.append(scalar(rng, field))
            else:
                setattr(message, field.name, scalar(rng, field))


@pytest.mark.parametrize("seed", range(3))
def test_it_agrees_with_json_format(seed):
    rng = random.Random(seed)
    for route in all_routes():
        fill(rng, response := route.method.response())
        assert json.loads(to_json(response)) == MessageToDict(
            response, True, preserving_proto_field_name=True
        )


def test_ids_that_differ_in_their_last_bit_stay_apart():
    ids = [2**62 + 1, 2**62, 2**62 + 1]
    page = json.loads(to_json(Page(items=[Item(id=each, tweet=Tweet(id=each)) for each in ids])))
    assert [item["tweet"]["id"] for item in page["items"]] == list(map(str, ids))
