"""The servers against a plain statement of the feed rules, under every write and fault.

    VEERY_TEST_STEPS=100000 VEERY_TEST_SEED=1 pytest tests/model

shares that many steps among the cases, and prints what each did. A failure names its seed; given as
VEERY_TEST_SEED, with VEERY_TEST_STEPS=1, that repeats the same steps for the case.
"""

import os
import time
from collections import Counter
from functools import partial
from itertools import count

import pytest

from tests.deployment import APART, ON_DRAIN, TOGETHER, Deployment
from tests.model.machine import explore

LAYOUTS = {"together": TOGETHER, "apart": APART}
SETTINGS = {
    "fanout_stopped": {
        "timeline_length": 4,
        "fanout_limit": 3,
        "fanout_interval": ON_DRAIN,
        "first_page_seconds": 0,
    },
    "fanout_running": {"timeline_length": 16, "fanout_limit": 4, "fanout_interval": 0.02},
    # With tiny timelines Postgres answers so often that it can hide what memory gets wrong.
    "roomy": {"timeline_length": 48, "fanout_limit": 3, "fanout_interval": ON_DRAIN},
    "no_caches": {"timeline_length": 2, "fanout_limit": 3, "fanout_interval": ON_DRAIN, "cache_megabytes": 0},
}

STEPS = int(os.environ.get("VEERY_TEST_STEPS", "0"))
SEED = int(os.environ.get("VEERY_TEST_SEED", "0"))

pytestmark = [pytest.mark.timeout(0)] if STEPS else []


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("layout", LAYOUTS)
async def test_feeds_follow_the_rules(stores, layout, settings, capsys):
    deploy = partial(
        Deployment, stores.postgres.url, stores.valkey.url, LAYOUTS[layout], **SETTINGS[settings]
    )
    share, tally, began = max(1, STEPS / len(LAYOUTS) / len(SETTINGS)), Counter(), time.monotonic()
    for seed in count(SEED):
        # The case is part of the seed, so that the cases do not all take the same steps.
        await explore(
            deploy, seed=f"{seed} {layout} {settings}", steps_each=250 if STEPS else 60, tally=tally
        )
        if tally["steps"] >= share:
            break
    if STEPS:
        counted = ", ".join(f"{number:,} {what}" for what, number in sorted(tally.items()))
        rate = tally["steps"] / (time.monotonic() - began)
        with capsys.disabled():
            print(f"\n{layout}, {settings}, {rate:.0f} steps a second: {counted}")
