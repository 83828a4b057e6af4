"""The commands leave out identifiers and free text, and point out a likely leak."""

import re

import numpy as np
import pytest

RNG = np.random.default_rng(0)
SAMPLED_IDS = RNG.choice(200, 40, replace=False) + 1
WORDS = np.array(["late", "parcel", "broken", "great", "refund", "again", "never", "box"])


def make_csv(name, cells):
    rows = (f"{cell},{index % 3},{index % 2}\n" for index, cell in enumerate(cells))
    return f"{name},size,sold\n" + "".join(rows)


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        *(
            (name, SAMPLED_IDS, "an identifier")
            for name in ("Id", "customerID", "编号", "RowNumber", "loan_no", "userid", "STUDYID", "流水号", "S/N")
        ),
        ("", SAMPLED_IDS, "an identifier"),
        ("id", [1, 1, *range(5, 40)], "an identifier"),
        ("x", range(1, 41), "a row counter"),
        ("name", ["Ann", *(f"P{index}" for index in range(39)), "Ann"], "an identifier"),
        ("comment", [" ".join(RNG.choice(WORDS, 6)) for _ in range(30)] + ["fine"] * 10, "free text"),
        ("评论", [f"这个商品质量很好我已经买了{index}次了" for index in range(30)] + ["好"] * 10, "free text"),
    ],
)
def test_column_is_left_out(fit_csv, name, cells, role):
    result = fit_csv(make_csv(name, cells))
    assert re.search(f"{name or 'column 1'} +excluded: {role}", result.stdout)
    assert f"Left out {name or 'column 1'!r}" in result.stderr


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *((name, SAMPLED_IDS) for name in ("paid", "price", "acid", "no_of_visits", "number")),
        ("year", range(1980, 2020)),
        ("store_id", SAMPLED_IDS % 4),
        ("index", SAMPLED_IDS / 8),
        ("answer", ["I agree with this statement very much", "I do not agree with it at all"] * 20),
    ],
)
def test_column_stays(fit_csv, name, cells):
    result = fit_csv(make_csv(name, cells))
    assert result.status == 0
    assert "excluded" not in result.stdout


def test_an_identifier_is_refused_as_the_only_feature_but_a_plain_count_is_not(fit_csv):
    rows = "".join(f"{index},{int(index > 9)}\n" for index in range(20))
    assert "all were left out" in fit_csv("id,sold\n" + rows).stderr
    assert "x <= 9.5" in fit_csv("x,sold\n" + rows).stdout


def test_an_option_keeps_an_identifier(fit_csv):
    assert "excluded" not in fit_csv(make_csv("id", SAMPLED_IDS), "--numeric", "id").stdout


@pytest.mark.parametrize("is_regression", [False, True])
def test_only_the_column_that_determines_the_target_is_pointed_out(fit_csv, is_regression):
    rng = np.random.default_rng(1)
    signal = np.sort(rng.normal(size=300))  # sorted, so that ties in any column follow the target
    y = signal.round(3) if is_regression else (signal > 0).astype(int)
    rows = zip(signal * 2, signal + rng.normal(size=300) / 2, rng.choice(["a", "b"], 300), y, strict=True)
    result = fit_csv("refund,strong,noise,constant,sold\n" + "".join(f"{a},{b},{c},1,{d}\n" for a, b, c, d in rows))
    assert re.findall(r"'(\w+)' alone nearly determines", result.stderr) == ["refund"]
