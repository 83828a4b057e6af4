"""The table of commands, and the parsing of flag values."""

import subprocess
import sys

import pytest

from triarbor.cli.parser import COMMANDS, build_parser


def parse_explain_flags(*flags):
    return build_parser().parse_args(["explain", "model.json", "data.csv", "--row", "1", *flags])


def test_help_imports_no_slow_package():
    command = [sys.executable, "-X", "importtime", "-m", "triarbor", "--help"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    imported_modules = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "triarbor.cli.parser" in imported_modules
    assert not imported_modules & {"numba", "polars", "sklearn"}


@pytest.mark.parametrize("command_name", COMMANDS)
def test_command_has_a_handler_and_help(command_name, capsys):
    assert callable(COMMANDS[command_name].load_handler())
    with pytest.raises(SystemExit, match="0"):
        build_parser().parse_args([command_name, "--help"])
    assert capsys.readouterr().out.startswith(f"usage: triarbor {command_name} ")


def test_line_ranges_are_expanded():
    assert parse_explain_flags("--skip-lines", "2, 50-52").skip_lines == [2, 50, 51, 52]


@pytest.mark.parametrize(("text", "expected"), [("tab", "\t"), ("\\t", "\t"), (";", ";")])
def test_separator_is_one_character_or_a_name_for_tab(text, expected):
    assert parse_explain_flags("--separator", text).separator == expected


@pytest.mark.parametrize(
    ("flag", "text", "expected_message"),
    [
        ("--row", "0", "an integer of at least 1"),
        ("--row", "1.5", "an integer of at least 1"),
        ("--skip-lines", "2,x", "up to 1,000,000 line numbers"),
        ("--skip-lines", "5-3", "up to 1,000,000 line numbers"),
        ("--skip-lines", "1-1000001", "up to 1,000,000 line numbers"),
        ("--separator", ";;", "one ASCII character"),
        ("--separator", '"', "one ASCII character"),
    ],
)
def test_invalid_flag_value_is_a_usage_error(flag, text, expected_message, capsys):
    with pytest.raises(SystemExit, match="2"):
        parse_explain_flags(flag, text)
    assert f"argument {flag}: expected {expected_message}" in capsys.readouterr().err


def test_only_a_boolean_parameter_flag_may_omit_its_value(capsys):
    arguments = ["fit", "data.csv", "--target", "y"]
    assert build_parser().parse_args([*arguments, "--oob-score"]).oob_score == "True"
    with pytest.raises(SystemExit, match="2"):
        build_parser().parse_args([*arguments, "--n-jobs"])
    assert "argument --n-jobs: expected one argument" in capsys.readouterr().err
