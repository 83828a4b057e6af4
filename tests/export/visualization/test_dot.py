"""Graphviz export."""

import shutil
import subprocess

import pytest

from triarbor import export_dot


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_special_characters_are_displayed_literally(special_text_model, special_categories, parse_svg_texts):
    source = export_dot(special_text_model)
    process = subprocess.run(["dot", "-Tsvg"], input=source.encode(), capture_output=True, check=True)
    expected = {*special_categories, "=1+1", "bill length (mm)?"}
    assert expected <= parse_svg_texts(process.stdout)


def test_export_command_writes_dot(run_export_command):
    assert run_export_command("dot").startswith(b"digraph")
