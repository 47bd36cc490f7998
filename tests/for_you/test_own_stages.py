"""Sources, filters and scorers that settings add."""

import click
import pytest

from tests.api.checking import ids, posts
from tests.for_you import own_stages
from veery_servers.cli.checks import check_settings
from veery_servers.settings import Settings

OWN = own_stages.__name__


async def test_an_operators_source_filter_and_scorer_shape_the_feed(site, people, monkeypatch):
    v = await site.replica(
        for_you_sources=f"{OWN}:staff_picks",
        for_you_filters=f"{OWN}:no_spoilers",
        for_you_scorers=f"{OWN}:birds_first",
        for_you_weights="like=2, report=-1",
    )
    viewer, birder, picked, other, blocked = await people(5)
    birds, pick, hidden = [
        await v.post(*each) for each in [(birder, "#birds"), (picked, "a"), (blocked, "b")]
    ]
    spoiler, newest = await v.post(other, "it sinks", metadata={"spoiler": ""}), await v.post(other, "new")
    await v.block(viewer, blocked)
    monkeypatch.setattr(own_stages, "STAFF_PICKS", [pick.id, hidden.id, 404])
    explained = await v.explain(viewer, spoiler.id, for_you=True)
    assert explained.summary.endswith("it is a spoiler.")
    assert {part.name: part.weight for part in explained.score.parts}.items() >= {
        "like": 2,
        "retweet": 1,
    }.items()
    page = await v.for_you(viewer)
    assert (page.items[0].id, page.degraded) == (birds.id, False)
    assert sorted(ids(page.items)) == ids([birds, pick, newest])
    assert [item.id for item in page.items if item.reason.source == f"{OWN}:staff_picks"] == [pick.id]


@pytest.mark.parametrize(
    "broken",
    [
        {"for_you_sources": f"{OWN}:raising"},
        {"for_you_sources": f"{OWN}:hanging", "for_you_timeout": 0.3},
        {"for_you_scorers": f"{OWN}:not_a_number"},
    ],
    ids=["raising", "hanging", "not_a_number"],
)
async def test_a_stage_that_fails_gives_a_degraded_page(site, people, broken):
    v, (viewer, author) = await site.replica(**broken), await people(2)
    tweets = await posts(v, author, 3)
    page = await v.for_you(viewer)
    assert (sorted(ids(page.items)), page.degraded) == (sorted(tweets), True)


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("for_you_sources", "no_such_module:source"),
        ("for_you_filters", f"{OWN}:no_such_filter"),
        ("for_you_scorers", OWN),
        ("for_you_weights", "love=1"),
        ("for_you_weights", "like=inf"),
    ],
)
def test_a_wrong_setting_is_named_before_anything_starts(setting, value):
    with pytest.raises(click.ClickException, match=f"^VEERY_{setting.upper()}: .*{value}"):
        check_settings(Settings(port=0, **{setting: value}))
