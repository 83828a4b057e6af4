"""Fixtures that run `triarbor fit` on the text of a file."""

import warnings
from typing import NamedTuple

import pytest
from support import run_cli

from triarbor import read_table


class CommandResult(NamedTuple):
    status: int
    stdout: str
    stderr: str


@pytest.fixture
def fit_file():
    """A function that fits the column "sold" of a file."""

    def fit_file(path, *flags):
        return CommandResult(*run_cli("fit", path, "--target", "sold", "--no-score", *flags))

    return fit_file


@pytest.fixture
def fit_csv(fit_file, tmp_path):
    """A function that writes its text to data.csv in `tmp_path`, and fits the column "sold"."""

    def fit_csv(text, *flags, encoding="utf-8"):
        path = tmp_path / "data.csv"
        path.write_bytes(text.encode(encoding))
        return fit_file(path, *flags)

    return fit_csv


@pytest.fixture
def read_text(tmp_path):
    """A function that writes its text to a file in `tmp_path`, and returns the table and the warnings of reading it."""

    def read_text(text, file_name="data.csv", **options):
        path = tmp_path / file_name
        path.write_text(text, "utf-8")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            table = read_table(path, **options)
        return table, "\n".join(str(warning.message) for warning in caught)

    return read_text
