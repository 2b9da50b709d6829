import pytest

from mrgpu.core.identity import parse_visit, visits_in_order


@pytest.mark.parametrize(
    ("text", "visit"),
    [
        ("2024/1/5", "2024-01-05"),
        ("25.01.2024", "2024-01-25"),
        ("05/05/2024", "2024-05-05"),
        ("Jan 5, 2024 2:30 PM", "2024-01-05 14:30"),
        ("2024-01-05 00:00:00", "2024-01-05"),
        ("2024-01-05T10:01:30.5+02:00", "2024-01-05 10:01"),
        ("20240105_100130", "2024-01-05 10:01"),
        ("05JAN2024:10:01:30", "2024-01-05 10:01"),
        ("day 2", "day 2"),
        ("007", "007"),
    ],
)
def test_dates_become_iso_and_other_visits_stay(text, visit):
    assert parse_visit(text) == visit


@pytest.mark.parametrize(
    "visits",
    [
        ["day -2", "day -1", "day 1"],
        ["v-1", "v-2"],
        ["20231231", "20240101"],
        ["day 2", "Day 10"],
        ["0h", "6h", "24h"],
        ["1.5", "2"],
        ["2023-12-31", "2024-01-01 08:00"],
    ],
)
def test_visits_are_ordered_by_date_or_number(visits):
    assert visits_in_order(visits[::-1]) == visits


@pytest.mark.parametrize(
    "visits",
    [
        ["after", "before"],
        ["day 10", "week 1"],
        ["", "2"],
        ["w1d6", "w2d1"],
        ["Day 1", "day 1"],
        ["25012024", "03022024"],
    ],
)
def test_no_order_is_guessed(visits):
    assert visits_in_order(visits) is None
