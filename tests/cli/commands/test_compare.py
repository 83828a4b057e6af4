"""`triarbor compare` prints each algorithm's score and a recommendation."""

import re

from support import WEATHER_PATH, run_cli


def test_compare_command():
    status, stdout, _ = run_cli("compare", WEATHER_PATH, "--target", "play", "--sampling", "over")
    assert status == 0
    assert re.search(r"ID3 +0\.\d+ ± .*\n +C4\.5 .*\n +CART ", stdout)
    assert "with 14 rows, every score is imprecise" in stdout
