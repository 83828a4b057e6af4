"""Invalid input raises an error that names the cause."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import TREE_ESTIMATORS, load_penguins

from triarbor import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier, InputError, export_text

X = pd.DataFrame({"age": [1.0, 2, 3, 4], "town": list("abab")})
Y = pd.Series([0, 1, 0, 1], name="label")


@pytest.mark.parametrize("estimator", TREE_ESTIMATORS)
@pytest.mark.parametrize(
    ("fit_arguments", "message"),
    [
        ((X.assign(age=[1, 2, -np.inf, 4]), Y), "'age', row 2.*infinite"),
        ((np.array([[1, 2], [3, np.inf]]), [0, 1]), "'x1', row 1.*infinite"),
        ((X, Y.mask(Y.index == 3)), "'label', row 3.*missing"),
        ((X, [0, None, 0, 1]), "'y', row 1.*missing"),
        ((X, [0, np.inf, 0, 1]), "'y', row 1.*infinite"),
        ((X, Y, [1, 1, -2, 1]), "'sample_weight', row 2.*negative"),
        ((X, Y, [1, np.nan, 1, 1]), "'sample_weight', row 1.*missing"),
        ((X, Y, [0, 0, 0, 0]), "zero"),
        ((X, Y, [1, 1]), "4 rows but sample_weight has 2"),
        ((X, Y[:3]), "4 rows but y has 3"),
        ((X[:0], Y[:0]), "no rows"),
        (([], []), "no rows"),
        ((X[[]], Y), "no columns|no rows"),
        ((X["age"], Y), "Reshape"),
        (([[1, 2], [3]], [0, 1]), "same length"),
        ((X, np.ones((4, 2))), "1d"),
        ((X.assign(age=[1, 2, "n/a", 4]), Y), "'age', row 2.*'n/a'"),
        ((X.assign(age=[{}] * 4), Y), "'age'"),
        ((pd.concat([X, X], axis=1), Y), "same name"),
        ((pl.LazyFrame({"a": [1, 2, 3, 4]}), Y), "lazy"),
    ],
)
def test_fit_rejects_invalid_data(estimator, fit_arguments, message):
    with pytest.raises(InputError, match=message):
        estimator().fit(*fit_arguments)


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (CARTRegressor(), list("uvuv"), "row 0.*'u' is not a number.*use a classifier"),
        (CARTRegressor(criterion="poisson"), [1, 2, -1, 0], "row 2.*negative"),
        (CARTRegressor(), [1e200, 0, 0, 0], "too large"),
        (CARTClassifier(), [0, 1, 0.5, 1], "row 2.*CARTRegressor"),
        (CARTClassifier(), [0, "a", 0, 1], "mixes"),
        (CARTClassifier(criterion="gino"), Y, "criterion must be 'gini' or 'entropy', not 'gino'"),
        (CARTClassifier(max_depth=-1), Y, "max_depth"),
        (CARTClassifier(min_samples_leaf=True), Y, "min_samples_leaf"),
        (CARTClassifier(cp=np.nan), Y, "cp must"),
        (CARTClassifier(cp=0.1, ccp_alpha=0.1), Y, "not both"),
        (CARTClassifier(priors=[0.5, 0.6]), Y, "add up to 1"),
        (CARTClassifier(priors={0: 0.5, 2: 0.5}), Y, "names 2"),
        (CARTClassifier(loss=[[1, 1], [1, 0]]), Y, "diagonal"),
        (CARTClassifier(loss={0: 5}), Y, "pairs"),
        (CARTClassifier(cv=[([0, 1], [9])]), Y, "cv must"),
        (CARTClassifier(class_weight={"sick": 2}), Y, "names 'sick'"),
        (CARTClassifier(class_weight={0: -1}), Y, "class_weight must"),
        (CARTClassifier(categorical_features=["aeg"]), Y, "'aeg'"),
        (CARTClassifier(categorical_features=[True]), Y, "mask of 1"),
        (C45Classifier(confidence=2), Y, "confidence"),
        (C45Classifier(n_jobs=0), Y, "n_jobs"),
        (ID3Classifier(bins=1), Y, "bins"),
        (ID3Classifier(pruning="cv"), Y, "pruning"),
    ],
)
def test_fit_rejects_invalid_parameters_and_targets(model, y, message):
    with pytest.raises(InputError, match=message):
        model.fit(X, y)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (X[["town"]], "lacks.*'age'"),
        (X.assign(age=[1, 2, "three", 4]), "'age', row 2.*'three'"),
        (X.assign(age=[1, np.inf, 3, 4]), "'age', row 1.*infinite"),
        (X.assign(age=pd.Timestamp("2020-01-01")), "'age'.*held numbers"),
        (X.assign(town=[1, 2, 1, 2]), "'town'.*type"),
        (np.ones((2, 3)), "3 features"),
    ],
)
def test_predict_rejects_invalid_tables(table, message):
    with pytest.raises(InputError, match=message):
        CARTClassifier().fit(X, Y).predict(table)


@pytest.mark.parametrize("order", "CF")
def test_predict_rejects_infinity_in_an_unused_feature(order):
    values = np.zeros((1000, 3), order=order)
    model = CARTRegressor().fit(values, np.arange(1000))
    values[777, 2] = -np.inf
    with pytest.raises(InputError, match=r"'x2', row 777"):
        model.predict(values)


def test_export_requires_a_fitted_model_and_matching_names():
    with pytest.raises(InputError, match="not fitted"):
        export_text(CARTClassifier())
    with pytest.raises(InputError, match="class_names has 1"):
        export_text(CARTClassifier().fit(*load_penguins()), class_names=["one"])
