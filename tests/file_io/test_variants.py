"""A file with dates, times, an identifier and an ordered column gives the same tree however it was typed."""

import datetime as dt

import numpy as np
import pytest

ORDER = "--ordinal=risk=low,medium,high,extreme"


def format_file(separator=",", date_format="%Y-%m-%d", time_format="%H:%M", respell=str, title=""):
    rng = np.random.default_rng(0)
    lines = [separator.join(["customerID", "day", "time", "risk", "member", "sold"])]
    for index in rng.permutation(300)[:120].tolist():
        moment = dt.datetime(2024, 1, 1) + dt.timedelta(minutes=int(rng.integers(150_000)))
        risk, member = rng.choice(["low", "medium", "high"]), rng.choice(["yes", "no"])
        is_sold = moment.hour >= 12 if risk != "high" else moment.month > 2 and member == "yes"
        texts = [str(risk), str(member), "bought" if is_sold else "left"]
        cells = [str(index), moment.strftime(date_format), moment.strftime(time_format)]
        lines.append(separator.join(cells + [respell(text) if index % 4 == 0 else text for text in texts]))
    return title + "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    "variant",
    [
        *({"separator": separator} for separator in (";", "\t", " ", "   ", ", ")),
        *({"date_format": date_format} for date_format in ("%d/%m/%y", "%m/%d/%Y", "%Y年%m月%d日")),
        *({"time_format": time_format} for time_format in ("%H:%M:00", "%I:%M %p")),
        {"respell": str.upper},
        {"respell": lambda text: "".join(chr(ord(letter) + 0xFEE0) for letter in text)},
        {"title": "Sales report\nExported on 1 May\n\n"},
    ],
)
def test_variant_gives_the_clean_files_tree(fit_csv, variant):
    expected = fit_csv(format_file(), ORDER, "--pruning", "none").stdout
    assert all(text in expected for text in ("time <= 1", "risk <= medium", "day <= 2024-", "customerID  excluded"))
    assert fit_csv(format_file(**variant), ORDER, "--pruning", "none").stdout == expected
