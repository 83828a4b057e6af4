"""Arguments that refer to features and classes by name or label."""

import numpy as np
import pandas as pd
import pytest
from support import load_penguins

import triarbor
from triarbor import CARTClassifier, ID3Classifier, InputError, export_text, load, save


def test_names_can_be_given_as_mappings():
    model = ID3Classifier().fit(pd.DataFrame({"a": [0, 1], "b": [0, 0]}), ["n", "y"])
    for class_names in ({"y": "sick", "n": "healthy"}, pd.Series({"y": "sick", "n": "healthy"})):
        text = export_text(model, class_names=class_names, feature_names={"a": "fever"})
        assert "fever <= 0.5 -> healthy" in text
        assert "fever > 0.5 -> sick" in text
    assert "a <= 0.5 -> n" in export_text(model, class_names={"y": "sick"})
    assert "sick" in triarbor.export_svg(model, class_names={"y": "sick"})
    with pytest.raises(InputError, match="unknown key 'maybe'"):
        export_text(model, class_names={"maybe": "sick"})
    with pytest.raises(InputError, match="in the model's order or a dict"):
        export_text(model, class_names={"sick", "healthy"})


def test_export_text_renames_truncates_and_escapes_control_characters():
    X = pd.DataFrame({"a": ["\x1b[2J", "x, y", "", ""], "b": [0, 0, 0, 1]})
    model = ID3Classifier().fit(X, [0, 1, 2, 3], sample_weight=[1, 1, 1.5, 1])
    assert export_text(model, feature_names=["名", "b"], class_names="pqrs", max_depth=1).splitlines() == [
        "y (weight 4.5: p 1, q 1, r 1.5, s 1)",
        '|-- 名 = "" -> r (weight 2.5: r 1.5, s 1) ...',
        "|-- 名 = \\x1b[2J -> p (weight 1)",
        '|-- 名 = "x, y" -> q (weight 1)',
    ]


def test_pandas_priors_and_loss_are_aligned_by_label(tmp_path):
    X, y = load_penguins()
    priors = y.value_counts(normalize=True)  # in order of frequency, not of name
    loss = pd.DataFrame([[0, 9, 1], [1, 0, 1], [1, 1, 0]], index=priors.index, columns=priors.index)
    model = CARTClassifier(priors=priors, loss=loss).fit(X, y)
    save(model, tmp_path / "model.json")
    refitted_model = load(tmp_path / "model.json").fit(X, y)
    for fitted_model in (model, refitted_model):
        np.testing.assert_allclose(fitted_model.model_.prior_scale, 1)
        assert fitted_model.model_.loss[0].tolist() == [0, 1, 9]
