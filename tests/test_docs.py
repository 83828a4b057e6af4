"""The manual and the docstrings match the product: their examples run, and their names, flags and links exist."""

import argparse
import doctest
import inspect
import re
import shlex

import pytest
from support import PROJECT_ROOT, run_cli

import triarbor
from triarbor.cli.parser import build_parser

TEXT_BY_PAGE = {
    page: page.read_text("utf-8")
    for page in sorted([*PROJECT_ROOT.glob("README*.md"), *PROJECT_ROOT.glob("docs/*.md")])
}
PAGES_WITH_EXAMPLES = [page for page, text in TEXT_BY_PAGE.items() if "```python" in text]
# The pages that show what their examples print, and how many such blocks each has.
OUTPUT_BLOCK_COUNTS = {"README.md": 1, "data.md": 1, "explaining.md": 1}
OTHER_PROGRAMS_FLAGS = {"--extra", "--python", "--resolution"}


def find_code_blocks(text, *languages):
    return re.findall(rf"```({'|'.join(languages)})\n(.*?)```", text, re.DOTALL)


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def list_command_parsers():
    (commands,) = (action for action in build_parser()._actions if isinstance(action, argparse._SubParsersAction))
    return commands.choices


@pytest.fixture
def example_directory(monkeypatch, tmp_path):
    (tmp_path / "examples").symlink_to(PROJECT_ROOT / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.filterwarnings("ignore:.*as missing")
@pytest.mark.usefixtures("example_directory")
@pytest.mark.parametrize("page", PAGES_WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples_run_and_print_the_output_that_is_shown(page, capsys):
    text = TEXT_BY_PAGE[page]
    namespace = {"__name__": "__main__"}
    python_output = ""
    for language, code in find_code_blocks(text, "python", "sh"):
        if language == "python":
            exec(code, namespace)
            output = capsys.readouterr().out
            assert len(output.splitlines()) >= max(code.count("print("), 1)
            python_output += output
            continue
        for command in re.findall(r"^triarbor (.*)", code, re.MULTILINE):
            status, output, notices = run_cli(*shlex.split(command))
            assert status == 0, notices
            assert output or "Wrote" in notices, command

    output_blocks = find_code_blocks(text, "text")
    assert len(output_blocks) == OUTPUT_BLOCK_COUNTS.get(page.name, 0)
    for _, expected in output_blocks:
        assert expected in python_output


def test_links_lead_to_existing_pages_and_headings():
    links = [(page, link) for page, text in TEXT_BY_PAGE.items() for link in re.findall(r"\]\(([^)]+)\)", text)]
    assert len(links) > len(TEXT_BY_PAGE)
    for page, link in links:
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), (page.name, link)
        assert not anchor or anchor in list_anchors(target), (page.name, link)


@pytest.mark.parametrize("name", triarbor.__all__)
def test_each_public_name_is_in_the_manual_as_code(name):
    manual = TEXT_BY_PAGE[PROJECT_ROOT / "docs" / "reference.md"] + TEXT_BY_PAGE[PROJECT_ROOT / "docs" / "ensembles.md"]
    assert f"`{name}`" in manual


def test_each_flag_in_the_manual_exists():
    manual = "".join(TEXT_BY_PAGE.values())
    documented_flags = set(re.findall(r"(?<![\w|-])--[a-z][a-z-]+", manual)) - OTHER_PROGRAMS_FLAGS
    parsers = list_command_parsers().values()
    existing_flags = {flag for parser in parsers for action in parser._actions for flag in action.option_strings}
    assert len(documented_flags) > 30
    assert documented_flags <= existing_flags


def test_the_reference_lists_every_command():
    reference = TEXT_BY_PAGE[PROJECT_ROOT / "docs" / "reference.md"]
    assert set(re.findall(r"^triarbor (\w+)", reference, re.MULTILINE)) == set(list_command_parsers())


def test_each_source_file_in_the_architecture_page_exists():
    paths = set(re.findall(r"`([\w/]+(?:\.pyi?|/))`", TEXT_BY_PAGE[PROJECT_ROOT / "docs" / "architecture.md"]))
    assert len(paths) > 20
    for path in paths:
        assert (PROJECT_ROOT / path).exists() or any((PROJECT_ROOT / "src").rglob(path.rstrip("/"))), path


@pytest.mark.usefixtures("example_directory")
@pytest.mark.parametrize("name", [name for name in triarbor.__all__ if name != "InputError"])
def test_each_public_name_documents_its_parameters_and_has_a_passing_example(name):
    public_object = getattr(triarbor, name)
    docstring = inspect.getdoc(public_object)
    documented_names = re.findall(r"^(\w[\w, ]*) : ", docstring, re.MULTILINE)
    assert set(inspect.signature(public_object).parameters) <= set(", ".join(documented_names).split(", "))

    example = doctest.DocTestParser().get_doctest(docstring, {}, name, None, 0)
    result = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert result.attempted > 0
    assert result.failed == 0
