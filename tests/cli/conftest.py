"""Fixtures that the tests of several commands share."""

import pytest


@pytest.fixture
def model_path(tmp_path):
    return tmp_path / "model"
