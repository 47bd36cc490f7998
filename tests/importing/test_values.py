import pytest

from veery_servers.importer import values

MOMENT = 1_706_693_400_000


@pytest.mark.parametrize(
    ("cell", "later_ms"),
    [
        ("2024-01-31T09:30:00Z", 0),
        ("2024-01-31t09:30:00z", 0),
        ("2024-01-31T09:30:00", 0),
        (" 2024-01-31 09:30 ", 0),
        ("2024-01-31 9:30", 0),
        ("2024/01/31 09:30:00", 0),
        ("2024/1/31 9:30:00", 0),
        ("2024-01-31 09:30:00 UTC", 0),
        ("2024-01-31 09:30:00+00", 0),
        ("2024-01-31T15:00:00+05:30", 0),
        ("2024-01-31 04:30:00 -0500", 0),
        ("20240131T093000Z", 0),
        ("2024-01-31T09:30:00.123456789Z", 123),
        ("2024-01-31T09:30:00,5Z", 500),
        ("2024-01-31", -34_200_000),
        ("1706693400", 0),
        ("1706693400.123", 123),
        ("Wed Jan 31 09:30:00 +0000 2024", 0),
        ("Wed Jan 31 10:30:00 +0100 2024", 0),
    ],
)
def test_each_spelling_of_a_time(cell, later_ms):
    assert values.unix_ms(cell) == MOMENT + later_ms


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("01/02/2024", "ambiguous"),
        ("1.2.24 09:30", "ambiguous"),
        ("20240131", "ambiguous"),
        ("2024", "ambiguous"),
        ("45322.39", "ambiguous"),
        ("1706693400000", "milliseconds"),
        ("1.70669E+09", "rounded"),
        ("2024-02-30", "not a time"),
        ("2024-01-31 09.30", "not a time"),
        ("2024-01-31T09:30.5", "not a time"),
        ("2024-01-31 09:30 PM", "not a time"),
        ("2024-01-31 09:30:00 EST", "not a time"),
        ("yesterday", "not a time"),
        (" ", "is empty"),
    ],
)
def test_a_time_is_never_guessed(cell, cause):
    with pytest.raises(ValueError, match=cause):
        values.unix_ms(cell)


@pytest.mark.parametrize(
    ("cell", "value"), [(" 42 ", 42), ("42.0", 42), ("007", 7), (str(2**63 - 1), 2**63 - 1)]
)
def test_ids(cell, value):
    assert values.identifier(cell) == value


@pytest.mark.parametrize(
    "cell", ["4.40322E+17", "4,40322E+17", "4.4032222440731443e17", "440322224407314432.0"]
)
def test_an_id_that_went_through_a_float_is_refused(cell):
    with pytest.raises(ValueError, match="rounded to a float"):
        values.identifier(cell)


@pytest.mark.parametrize(
    "cell", ["0", "-1", "1.5", "1.000", "20.000", "1,000", "1_000", "٤٢", "ananya", str(2**63), "9" * 40]
)
def test_what_is_not_an_id(cell):
    with pytest.raises(ValueError, match="is not an id"):
        values.identifier(cell)


def test_a_refusal_shows_a_cell_short_and_escaped():
    with pytest.raises(ValueError, match=r"^'\\x1b\[2Jx{36}…' is not an id"):
        values.identifier("\x1b[2J" + "x" * 5_000)
