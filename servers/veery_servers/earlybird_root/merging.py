"""Merges what the partitions and their tiers found."""

from collections.abc import Sequence
from typing import NamedTuple

from veery.api.earlybird.v1 import earlybird_pb2 as pb
from veery_servers.earlybird_root.scatter import Partitions


class Merged(NamedTuple):
    # Highest first. Every match from `floor` up is among them, and it is 0 if there are no more.
    ids: list[int]
    floor: int
    degraded: bool
    runs: list[pb.Hits]

    def details(self, field: str) -> list[int]:
        """A detail of each of `ids`."""
        by_id = {
            id_: value for run in self.runs for id_, value in zip(run.ids, getattr(run, field), strict=True)
        }
        return [by_id[id_] for id_ in self.ids]


async def look_up(partitions: Partitions, lookups: Sequence[pb.Lookup]) -> list[Merged]:
    responses = await partitions.ask(
        lambda stub, target: stub.SearchPartition(pb.SearchPartitionRequest(target=target, lookups=lookups))
    )
    lacks_some = len(responses) < partitions.count
    answers = zip(*(response.answers for response in responses), strict=True)
    return [_merge(each, lookup.limit, lacks_some) for lookup, each in zip(lookups, answers, strict=True)]


def _merge(answers: Sequence[pb.Answer], limit: int, lacks_some: bool) -> Merged:
    runs = [run for answer in answers for run in (answer.public, answer.protected)]
    # Below the highest floor, a run that stopped early may have matches that a page would skip.
    floor = max(run.floor for run in runs)
    ids = sorted([id_ for run in runs for id_ in run.ids[:] if id_ >= floor], reverse=True)
    if len(ids) > limit:
        ids, floor = ids[:limit], ids[limit - 1]
    return Merged(ids, floor, lacks_some or any(answer.partial for answer in answers), runs)
