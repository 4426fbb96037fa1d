from datetime import date

import pytest
from solution import parse_date


def test_iso():
    assert parse_date("2026-10-16") == date(2026, 10, 16)


def test_dotted():
    assert parse_date("16.10.2026") == date(2026, 10, 16)


def test_impossible_day():
    with pytest.raises(ValueError):
        parse_date("31.02.2026")
