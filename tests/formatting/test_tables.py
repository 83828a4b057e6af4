"""Alignment of text tables."""

from triarbor.formatting.tables import format_table


def test_columns_are_aligned_by_display_width():
    rows = [("name", "count", "remark"), ("梦", 7, "ok")]
    assert format_table(rows).splitlines() == ["  name  count  remark", "  梦        7      ok"]
    assert format_table(rows, left_align_last=True).splitlines() == ["  name  count  remark", "  梦        7  ok"]
