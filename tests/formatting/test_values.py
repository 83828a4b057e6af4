"""Formatting of numbers, labels and split conditions."""

import math

import pytest

from triarbor.formatting.values import (
    escape_text,
    format_condition,
    format_count,
    get_display_width,
    truncate_list,
    truncate_text,
)
from triarbor.model.schema import Column
from triarbor.model.traversal import CategorySet, Interval, Missing

AGE = Column("age", "number")
COLOR = Column("color", "category", categories=("", "blue", "red, dark"), has_infrequent=True)


def test_escape_text_escapes_only_control_characters():
    assert escape_text("a\x1b[0m\n梦\u3000") == "a\\x1b[0m\\n梦\u3000"


def test_display_width_counts_wide_and_combining_characters():
    assert get_display_width("a梦e\u0301") == 4


def test_truncate_text_removes_the_middle():
    assert truncate_text("abcdefghij", 10) == "abcdefghij"
    assert truncate_text("abcdefghij", 7) == "abc…hij"


@pytest.mark.parametrize(
    ("max_width", "expected"), [(10, "aa, bb, cc"), (9, "aa, bb + 1 more"), (6, "aa, bb + 1 more"), (1, "aa + 2 more")]
)
def test_truncate_list_reports_the_omitted_items(max_width, expected):
    assert truncate_list(["aa", "bb", "cc"], max_width) == expected


@pytest.mark.parametrize(("count", "expected"), [(0, "0"), (1200, "1,200"), (2.506, "2.51"), (0.00123, "0.0012")])
def test_format_count(count, expected):
    assert format_count(count) == expected


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        (Interval(AGE), "age is known"),
        (Interval(AGE, upper=math.nextafter(0.3, 1)), "age <= 0.3"),
        (Interval(AGE, lower=30.0), "age > 30"),
        (Interval(AGE, lower=1.5, upper=2.0), "1.5 < age <= 2"),
        (Missing(AGE), "age is missing"),
        (CategorySet(COLOR, (1,)), "color = blue"),
        (CategorySet(COLOR, (0, 2, 3)), 'color in {"", "red, dark", (rare or new)}'),
    ],
)
def test_format_condition(condition, expected):
    assert format_condition(condition) == expected
