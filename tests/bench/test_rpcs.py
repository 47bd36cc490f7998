import pytest
from click.testing import CliRunner

from tests.api.rpcs import PUBLIC_RPCS
from veery_servers.bench import instance, rpcs
from veery_servers.bench.command import bench
from veery_servers.bench.plan import INTERFACES, Plan
from veery_servers.bench.recipes import RECIPES

SMALL = {"users": 30, "follows": 5, "tweets": 5, "fanout_limit": 10, "seed": 1, "calls": 1}
# One of each shape: a query, a batch, a write, bytes, and streams with and without an end.
SHAPES = ("GetTweets", "BatchGetHome", "Like", "AppendUpload", "WatchHome", "StreamTrainingData")


async def measured(**options):
    plan = Plan(**SMALL, **options)
    with instance.started(plan) as running:
        return await rpcs.measure(plan, running, lambda _: None)


def test_every_public_rpc_has_a_recipe():
    assert {name.removeprefix("Batch") for name in PUBLIC_RPCS} == set(RECIPES)


async def test_every_recipe_does_its_work():
    report = await measured(through=("stub",), heavy=True)
    assert report.faults == []
    assert set(report.rpcs) == set(PUBLIC_RPCS)
    assert all(row["stub"].cpu_us_per_call["servers"] > 0 for row in report.rpcs.values())


async def test_each_interface_takes_each_shape_and_an_idle_or_failing_call_is_a_fault(monkeypatch):
    monkeypatch.setitem(RECIPES, "Unblock", RECIPES["Unblock"]._replace(before=None))
    monkeypatch.setitem(RECIPES, "GetUser", RECIPES["GetUser"]._replace(fields=lambda _: {"id": 404}))
    monkeypatch.setitem(RECIPES, "Search", RECIPES["Search"]._replace(shows=lambda *_: False))
    report = await measured(only=(*SHAPES, "Unblock", "GetUser", "Search"))
    assert {name: tuple(row) for name, row in report.rpcs.items()} == dict.fromkeys(SHAPES, INTERFACES)
    assert len(report.as_text().splitlines()) == 5 + len(SHAPES)
    complaints = ("GetUser: id: there is no user 404", "Search: the response lacks", "changed nothing")
    assert all(part in fault for part, fault in zip(complaints, report.faults, strict=True))


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--rpcs --only=Like,LoadTweets", "'LoadTweets' is none of"),
        ("--rpcs --through=pigeon", "'pigeon' is none of sdk"),
        ("--rpcs --users=2", "needs at least 20"),
        ("--heavy", "--heavy needs --rpcs"),
        ("--cold --cache-mb=5", "leave out --cache-mb"),
        ("--like-share=nan", "not a number"),
    ],
)
def test_bad_options_are_named(options, complaint):
    result = CliRunner().invoke(bench, options.split())
    assert (result.exit_code, complaint in result.output) == (2, True)
