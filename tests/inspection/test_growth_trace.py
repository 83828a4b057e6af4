"""`triarbor steps` describes every node, and gives the reason for each split and each leaf."""

import pytest
from support import PENGUINS_PATH, WEATHER_PATH, run_cli


@pytest.mark.parametrize(
    ("flags", "expected_reasons"),
    [
        (["--algorithm", "id3"], ["its gain of", "all its rows have the same class", "5 branches"]),
        (["--algorithm", "c45"], ["after a threshold penalty of", "below the average gain", "was collapsed"]),
        (["--algorithm", "c45", "--confidence", 0.001], ["a leaf is estimated to make"]),
        (["--algorithm", "cart"], ["Gini after", "per leaf, and --ccp-alpha is"]),
        (["--pruning", "reduced_error"], ["does no better on the validation set"]),
        (["--max-depth", 1], ["at --max-depth"]),
    ],
)
def test_steps_command(flags, expected_reasons):
    status, stdout, _ = run_cli("steps", PENGUINS_PATH, "--target", "species", *flags)
    assert status == 0
    branch_count = stdout.count("|-- ")
    assert stdout.count("\nNode ") == branch_count + 1
    assert [reason for reason in expected_reasons if reason not in stdout] == []


@pytest.mark.parametrize(
    ("algorithm", "expected_sentence"),
    [
        ("id3", "Split on outlook: its gain of 0.247 is the highest.\n"),
        ("c45", "Split on outlook: its gain ratio of 0.156 is the highest among the eligible features.\n"),
    ],
)
def test_reason_mentions_eligibility_only_if_a_feature_is_ineligible(algorithm, expected_sentence):
    _, stdout, _ = run_cli("steps", WEATHER_PATH, "--target", "play", "--algorithm", algorithm)
    assert expected_sentence in stdout
