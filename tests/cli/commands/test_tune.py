"""`triarbor tune` searches a grid of parameters, and fits with the best."""

import re

import pytest
from support import PENGUINS_PATH, run_cli


def test_tune_command_fits_with_the_best_parameters():
    grid_flags = ("--grid", "max-depth=1,3", "--grid", "criterion=gini,entropy", "--pruning", "none")
    status, stdout, _ = run_cli("tune", PENGUINS_PATH, "--target", "species", *grid_flags)
    best_flags = re.search("Best: (--max-depth 3 .*)", stdout)[1].split()
    _, fit_stdout, _ = run_cli(
        "fit", PENGUINS_PATH, "--target", "species", "--pruning", "none", "--no-score", *best_flags
    )
    assert status == 0
    assert stdout.endswith(fit_stdout[fit_stdout.index("CART tree") :])


@pytest.mark.parametrize(
    ("grid", "message"),
    [("max_depth", "such as"), ("depth=1", "--depth does not apply"), ("max_depth=1,x", "--max-depth must be")],
)
def test_tune_command_rejects_an_invalid_grid(grid, message):
    status, _, stderr = run_cli("tune", PENGUINS_PATH, "--target", "species", "--grid", grid)
    assert status == 2
    assert message in stderr
