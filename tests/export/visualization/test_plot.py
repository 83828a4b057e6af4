"""Rendering with Matplotlib."""

import itertools

import matplotlib
import pytest
from matplotlib import font_manager, pyplot
from sklearn.datasets import load_iris

from triarbor import CARTClassifier, plot_tree

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def figure_cleanup():
    yield
    pyplot.close("all")


@pytest.mark.parametrize("figure_size", [None, (4, 3), (20, 10)])
def test_plot_tree_accepts_scikit_learn_arguments_and_texts_do_not_overlap(figure_size):
    iris = load_iris()
    model = CARTClassifier(criterion="gini", max_depth=3).fit(iris.data, iris.target)
    if figure_size:
        pyplot.figure(figsize=figure_size, dpi=300)
    texts = plot_tree(model, filled=True, feature_names=iris.feature_names, class_names=iris.target_names)
    pyplot.gcf().canvas.draw()
    assert {"petal length (cm)?", "≤ 2.45", "setosa"} <= {text.get_text() for text in texts}
    extents = [text.get_window_extent() for text in texts]
    for first, second in itertools.combinations(extents, 2):
        assert not first.overlaps(second)


def test_missing_glyph_warning_names_a_font_to_install(monkeypatch, special_text_model, special_categories):
    non_cjk_fonts = [font for font in font_manager.fontManager.ttflist if font.name.startswith("DejaVu")]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", non_cjk_fonts)
    with pytest.warns(UserWarning, match="Install Noto Sans CJK"):
        texts = plot_tree(special_text_model)
    assert set(special_categories) <= {text.get_text() for text in texts}


@pytest.mark.parametrize(("extension", "signature"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_export_command_writes_an_image(run_export_command, extension, signature):
    assert run_export_command(extension).startswith(signature)
