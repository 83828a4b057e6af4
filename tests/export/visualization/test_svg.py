"""SVG export, and the notebook representation that uses it."""

import pandas as pd

from triarbor import ID3Classifier, export_svg


def test_special_characters_are_displayed_literally(special_text_model, special_categories, parse_svg_texts):
    expected = {*special_categories, "=1+1", "bill length (mm)?"}
    assert expected <= parse_svg_texts(export_svg(special_text_model))


def test_control_characters_are_escaped(parse_svg_texts):
    model = ID3Classifier().fit(pd.DataFrame({"bill length (mm)": ["a", "\0"]}), ["=1+1", "\0"])
    assert "\\x00" in parse_svg_texts(export_svg(model))


def test_notebook_displays_the_svg_of_a_fitted_tree(special_text_model):
    assert "<svg" in special_text_model._repr_mimebundle_()["text/html"]
    assert special_text_model._repr_html_().count("Decision tree for y") == 1


def test_notebook_displays_no_svg_for_an_unfitted_tree():
    assert ID3Classifier()._repr_svg_() is None
    assert "ID3Classifier" in ID3Classifier()._repr_html_()


def test_export_command_writes_svg(run_export_command):
    assert run_export_command("svg").startswith(b"<svg")
