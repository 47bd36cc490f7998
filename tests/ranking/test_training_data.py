"""What a Ranker gives `veery train`."""

from veery_servers.cli import training
from veery_servers.ranking import DEFAULT_WEIGHTS, Action, Models


async def test_the_serving_models_come_with_the_instances_weights(deploy):
    v = (await deploy(for_you_weights="like=7")).client
    expected = list((DEFAULT_WEIGHTS | {Action.LIKE: 7}).values())
    assert (await training.download(v))[1].worth.tolist() == expected
    await training.upload(v, Models().weighted({Action.REPLY: 1}).to_bytes(), 0)
    assert (await training.download(v))[1].worth.tolist() == expected
