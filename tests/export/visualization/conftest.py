"""Fixtures that the SVG, DOT and Matplotlib tests share."""

import xml.etree.ElementTree as ET

import pandas as pd
import pytest
from support import PENGUINS_PATH, run_cli

from triarbor import ID3Classifier


@pytest.fixture
def special_categories():
    """Strings that XML, DOT or Matplotlib would interpret, and one that needs a CJK font."""
    return ['O\'Brien "N" & <Co>', "$x^$", "a\\nb &amp;", "梦岛"]


@pytest.fixture
def special_text_model(special_categories):
    """A tree with one branch for each of `special_categories`."""
    X = pd.DataFrame({"bill length (mm)": special_categories})
    y = ["=1+1", *special_categories[1:]]
    return ID3Classifier().fit(X, y)


@pytest.fixture
def parse_svg_texts():
    """A function that returns the set of strings in an SVG document's text elements."""

    def parse_texts(svg):
        return {element.text for element in ET.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")}

    return parse_texts


@pytest.fixture
def run_export_command(tmp_path):
    """A function that exports a penguins model from the command line, and returns the file's bytes."""

    def run_export(extension):
        model_path = tmp_path / "model.json"
        output_path = tmp_path / f"tree.{extension}"
        run_cli("fit", PENGUINS_PATH, "--target", "species", "--no-score", "--output", model_path)
        exit_status, _, _ = run_cli("export", model_path, "--output", output_path)
        assert exit_status == 0
        return output_path.read_bytes()

    return run_export
