"""Fixtures for the tests of the inspection package."""

import pandas as pd
import pytest
from support import WEATHER_PATH


@pytest.fixture
def weather():
    """Quinlan's weather data, as X and y."""
    X = pd.read_csv(WEATHER_PATH)
    y = X.pop("play")
    return X, y
