"""Messages format their options for each front end, and errors keep their parts."""

import pickle

import pytest

from triarbor.cli.output import format_flag
from triarbor.errors import CellError, InputError, InputTypeError, Message, MissingExtraError, Option, require_extra

SKIP_ADVICE = Message("Pass ", Option("skip_lines", [3]), ".")


@pytest.mark.parametrize(
    ("option", "expected_keyword", "expected_flag"),
    [
        (Option("encoding"), "encoding=", "--encoding"),
        (Option("date_order", "dmy"), "date_order='dmy'", "--date-order dmy"),
        (Option("skip_lines", [12]), "skip_lines=[12]", "--skip-lines 12"),
        (Option("skip_lines", [3, 4]), "skip_lines=[3, 4]", "--skip-lines 3,4"),
        (Option("rename_duplicates", True), "rename_duplicates=True", "--rename-duplicates"),
        (Option("max_depth", 0), "max_depth=0", "--max-depth 0"),
        (Option("max_depth", 1), "max_depth=1", "--max-depth 1"),
        (Option("score", False, flag="--no-score"), "score=False", "--no-score"),
    ],
)
def test_option_is_a_keyword_in_python_and_a_flag_on_the_command_line(option, expected_keyword, expected_flag):
    message = Message(option)
    assert str(message) == expected_keyword
    assert message.format_text(format_flag) == expected_flag


@pytest.mark.parametrize("user_text", ["{}", "{0} {name}", "}{", "%s", "--skip-lines 3", "skip_lines=[3]"])
def test_text_parts_are_not_interpreted(user_text):
    error = InputError(user_text, " ", Option("sheet", user_text))
    assert str(error) == f"{user_text} sheet='{user_text}'"
    assert error.message.format_text(format_flag) == f"{user_text} --sheet {user_text}"


def test_prefixed_error_keeps_its_options():
    error = InputError("a.csv: ", InputError("Line 3. ", SKIP_ADVICE).message)
    assert str(error) == "a.csv: Line 3. Pass skip_lines=[3]."
    assert error.message.format_text(format_flag) == "a.csv: Line 3. Pass --skip-lines 3."


@pytest.mark.parametrize(
    ("error_type", "builtin_type"),
    [(InputError, ValueError), (InputTypeError, TypeError), (MissingExtraError, ImportError)],
)
def test_pickled_error_keeps_its_type_and_options(error_type, builtin_type):
    restored = pickle.loads(pickle.dumps(error_type("Line 3. ", SKIP_ADVICE)))
    assert type(restored) is error_type
    assert isinstance(restored, builtin_type)
    assert str(restored) == "Line 3. Pass skip_lines=[3]."
    assert restored.message.format_text(format_flag) == "Line 3. Pass --skip-lines 3."


def test_pickled_cell_error_keeps_its_attributes():
    restored = pickle.loads(pickle.dumps(CellError("Column 'a'", 2, SKIP_ADVICE)))
    assert restored.location == "Column 'a'"
    assert restored.row == 2
    assert restored.problem.format_text(format_flag) == "Pass --skip-lines 3."
    assert str(restored) == "Column 'a', row 2 (counting from 0): Pass skip_lines=[3]."


def test_require_extra_names_the_package_and_the_extra():
    expected = r'^Plotting needs the package matplotlib\..*pip install "\.\[plot\]"$'
    with pytest.raises(MissingExtraError, match=expected), require_extra("plot", "Plotting"):
        raise ModuleNotFoundError(name="matplotlib")


def test_require_extra_propagates_other_import_errors():
    with pytest.raises(ImportError) as caught, require_extra("plot", "Plotting"):
        raise ImportError("incompatible version")
    assert type(caught.value) is ImportError
