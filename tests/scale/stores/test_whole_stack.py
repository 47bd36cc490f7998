"""The state machine of tests/model, with two replicas of each server, on the larger stores."""

from collections import Counter
from functools import partial

import pytest

from tests.deployment import APART
from tests.model.machine import explore
from tests.model.test_feed_rules import SEED, SETTINGS, STEPS, pytestmark  # noqa: F401
from tests.scale.stores.stack import ScaledTwice


@pytest.mark.parametrize("database", ["pooler", "citus"])
async def test_feeds_follow_the_rules(request, stores, database):
    wanted = {name: request.getfixturevalue(name) for name in (database, "cluster", "broker")}
    wanted["cluster"].wait_until_whole()
    deploy = partial(
        ScaledTwice, stores, APART, **wanted, **SETTINGS["fanout_running"] | {"fanout_interval": 0.2}
    )
    tally = Counter()
    await explore(deploy, seed=f"{SEED} {database}", steps_each=STEPS // 2 or 40, tally=tally)
    print(dict(tally))
    assert min(tally["pages"], tally["writes"]) > 0
