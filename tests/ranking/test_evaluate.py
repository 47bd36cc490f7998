"""`veery evaluate`, on logs small enough to work out by hand."""

import pytest
from click.testing import CliRunner

from veery_servers.cli.evaluating import evaluate


def run(tmp_path, text):
    (file := tmp_path / "log.csv").write_text(text)
    return CliRunner().invoke(evaluate, [str(file)])


def test_only_strictly_earlier_events_count(tmp_path):
    events = [(second, f"author{second}", f"post{second}") for second in range(1, 13)]
    # The first of these creates a post, too late for the others: only the last is a test.
    events += [(20, "author1", "late"), (20, "author2", "late"), (20, "author12", "post9")]
    result = run(
        tmp_path, "ts,user,post\n" + "".join(f"{10**9 + t},{user},{post}\n" for t, user, post in events)
    )
    assert "1 events were ranked" in result.stdout
    # post9 comes third, after post11 and post10.
    assert ["baseline:", "newest", "1.000", "0.500"] in [line.split() for line in result.stdout.splitlines()]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ts,user\n", "has no column post"),
        ("ts,user,post\nsoon,1,2\n", "line 2: ts"),
        ("ts,user,post\n", "no event"),
    ],
)
def test_a_bad_log_is_refused_with_its_cause(tmp_path, text, cause):
    result = run(tmp_path, text)
    assert result.exit_code == 1
    assert cause in result.stderr
