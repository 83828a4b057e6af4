"""Hypothesis strategies for tables, targets, weights, parameters and query rows.

Hypothesis draws the structure and a seed, and NumPy fills in the cells, which keeps examples quick to generate.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from hypothesis import strategies as st

import triarbor
from triarbor.model.rule_set import RuleSet

COLUMN_KINDS = (
    "continuous",
    "decimal",
    "float32",
    "integer",
    "extreme",
    "text",
    "many_text",
    "boolean",
    "date",
    "code",
)
EXTREME_VALUES = [0.0, 5e-324, -1e-300, 1e-9, 0.1 + 0.7, 0.8, 1.0, 1 + 2.0**-52, 2.0**53, 1e39, 1.7e308, -1.7e308]
WEIGHT_SCALES = [1e-60, 1e-9, 1.0, 100.0, 1e8, 1e17, 1e60]
TARGET_SCALES = [1e-58, 1.0, 1e9, 1e60]

_SIZE_LIMITS = {
    "max_depth": st.sampled_from([None, None, 0, 1, 3]),
    "min_samples_leaf": st.sampled_from([1, 1, 2, 5, 0.1]),
    "min_samples_split": st.sampled_from([2, 6, 0.3]),
    "min_category_count": st.sampled_from(["auto", 1, 3]),
}
_CLASS_WEIGHT = {"class_weight": st.sampled_from([None, "balanced", {"c0": 1e12}, {"c0": 1e-12}])}
_C45 = {
    "bins": st.sampled_from([None, None, 4]),
    "variant": st.sampled_from(["release8", "textbook"]),
    "confidence": st.sampled_from([0.25, 0.01, 0.9]),
}
_GROWTH_LIMITS = {
    "max_leaf_nodes": st.sampled_from([None, 2, 7]),
    "min_weight_fraction_leaf": st.sampled_from([0.0, 0.1]),
    "min_impurity_decrease": st.sampled_from([0.0, 0.01]),
}
_CART = _GROWTH_LIMITS | {
    "pruning": st.sampled_from(["none", "none", "cv", "reduced_error"]),
    "missing": st.sampled_from(["surrogates", "learned"]),
    "bins": st.sampled_from([None, None, 4]),
    "max_features": st.sampled_from([None, None, 1]),
    "cv": st.sampled_from(["auto", 2]),
}
_FOREST = {"bootstrap": st.booleans(), "max_features": st.sampled_from(["sqrt", 1.0])}
_BOOSTING = {
    "subsample": st.sampled_from([1.0, 0.5]),
    "max_features": st.sampled_from([1.0, 0.5]),
    "max_leaf_nodes": st.sampled_from([None, 4]),
    "l2_regularization": st.sampled_from([0.0, 1.0]),
    "early_stopping": st.booleans(),
    "max_bins": st.sampled_from([255, 3]),
}
_CLASS_CRITERION = {"criterion": st.sampled_from(["gini", "entropy"])}
_REGRESSION_CRITERION = {"criterion": st.sampled_from(["squared_error", "absolute_error", "poisson"])}

PARAMETERS = {
    "ID3Classifier": _CLASS_WEIGHT
    | {"bins": st.sampled_from(["mdl", 3]), "pruning": st.sampled_from(["none", "reduced_error"])},
    "C45Classifier": _CLASS_WEIGHT | _C45 | {"pruning": st.sampled_from(["pessimistic", "none", "reduced_error"])},
    "C45RulesClassifier": _CLASS_WEIGHT | _C45,
    "CARTClassifier": _CLASS_WEIGHT | _CART | _CLASS_CRITERION | {"cv_metric": st.sampled_from(["brier", "error"])},
    "CARTRegressor": _CART | _REGRESSION_CRITERION,
    "RandomForestClassifier": _CLASS_WEIGHT | _FOREST | {"algorithm": st.sampled_from(["cart", "c45", "id3"])},
    "RandomForestRegressor": _FOREST | _GROWTH_LIMITS | _REGRESSION_CRITERION,
    "GradientBoostingClassifier": _CLASS_WEIGHT | _BOOSTING,
    "GradientBoostingRegressor": _BOOSTING | {"loss": st.sampled_from(["squared_error", "absolute_error", "poisson"])},
}


class Case(NamedTuple):
    """One generated example: an estimator, and everything that determines its training data."""

    estimator_name: str
    parameters: dict
    seed: int
    row_count: int
    column_specs: list  # of (kind, missing fraction)
    class_count: int  # for classifiers
    target_scale: float  # the largest target, for regressors
    weight_pattern: str | None  # as in `make_weights`
    weight_scale: float  # the largest weight

    def make_estimator(self):
        return getattr(triarbor, self.estimator_name)(**self.parameters)

    def make_training_data(self):
        """Return X, y and sample_weight. `y` depends on every column, and on which values are missing."""
        rng = np.random.default_rng(self.seed)
        X = make_table(self.column_specs, self.row_count, rng)
        column_ranks = (X[name].rank(method="dense", pct=True).astype(float).fillna(2) for name in X)
        signal = sum(np.sin(5 * relative_ranks) for relative_ranks in column_ranks)
        signal = signal.to_numpy() + rng.normal(size=self.row_count) / 2
        ranks = signal.argsort().argsort()
        if self.estimator_name.endswith("Regressor"):
            y = np.ceil((ranks + 1) / self.row_count * 16) / 16 * self.target_scale
        else:
            y = np.char.add("c", (ranks * self.class_count // self.row_count).astype(str))
        return X, y, make_weights(self.weight_pattern, self.weight_scale, self.row_count, rng)


@st.composite
def generate_cases(draw, estimator_name):
    """Draw a `Case` for the estimator named `estimator_name`."""
    is_ensemble = "Forest" in estimator_name or "Boosting" in estimator_name
    required = {"n_estimators": st.integers(1, 3)} if is_ensemble else {}
    if "Boosting" in estimator_name:
        required["min_samples_leaf"] = st.sampled_from([1, 3])  # the default of 20 would leave most trees unsplit
    strategy_by_name = _SIZE_LIMITS | PARAMETERS[estimator_name]
    optional = {name: strategy for name, strategy in strategy_by_name.items() if name not in required}
    parameters = draw(st.fixed_dictionaries(required, optional=optional))
    column_spec = st.tuples(st.sampled_from(COLUMN_KINDS), st.sampled_from([0.0, 0.1, 0.5]))
    column_specs = draw(st.lists(column_spec, min_size=1, max_size=4))
    parameters["categorical_features"] = [index for index, (kind, _) in enumerate(column_specs) if kind == "code"]
    return Case(
        estimator_name,
        parameters,
        seed=draw(st.integers(0, 2**32)),
        row_count=draw(st.sampled_from([60, 25, 300, 8, 2, 1])),
        column_specs=column_specs,
        class_count=draw(st.sampled_from([2, 3, 1, 20])),
        target_scale=draw(st.sampled_from(TARGET_SCALES)),
        weight_pattern=draw(st.sampled_from([None, "constant", "counts", "amounts", "any_magnitude"])),
        weight_scale=draw(st.sampled_from(WEIGHT_SCALES)),
    )


def make_column(kind, row_count, rng):
    """Return a column without missing values. `kind` is one of `COLUMN_KINDS`."""
    match kind:
        case "continuous":
            return rng.normal(size=row_count)
        case "decimal":
            return rng.normal(size=row_count).round(1)
        case "float32":
            return rng.normal(size=row_count).round(rng.choice([1, 9])).astype(np.float32)
        case "integer":
            return rng.integers(0, 4, row_count).astype(float)
        case "extreme":
            return rng.choice(EXTREME_VALUES, row_count)
        case "text":
            return rng.choice(["a", "A", "b'", "007", "梦"], row_count)
        case "many_text":
            return np.char.add("t", (rng.zipf(1.3, row_count) % 90).astype(str))
        case "boolean":
            return pd.array(rng.random(row_count) < 0.5, "boolean")
        case "date":
            return pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 30, row_count), "D")
        case "code":
            return rng.choice([0, 7, 0.1, 35], row_count)


def make_table(column_specs, row_count, rng):
    """Return a dataframe with a column for each (kind, missing fraction) of `column_specs`."""
    X = pd.DataFrame({f"x{index}": make_column(kind, row_count, rng) for index, (kind, _) in enumerate(column_specs)})
    is_missing = rng.random(X.shape) < [missing_fraction for _, missing_fraction in column_specs]
    is_missing[0] = False  # a column without any value would have no type
    return X.mask(is_missing)


def make_weights(pattern, max_weight, row_count, rng):
    """Return weights up to `max_weight`, some of which may be 0 or far smaller, or None if `pattern` is None."""
    if pattern is None:
        return None
    relative_weights = {
        "constant": np.ones(row_count),
        "counts": rng.integers(0, 5, row_count) / 4,
        "amounts": 10.0 ** rng.uniform(-4, 0, row_count),
        "any_magnitude": 10.0 ** rng.choice([0, -1, -11, -17, -40, -120, -250], row_count),
    }[pattern]
    relative_weights[0] = 1  # the first row may be its class's only one
    return relative_weights * max_weight


def make_query_rows(case, model, row_count=60):
    """Return rows with missing, unseen and on-threshold values.

    The columns are drawn independently, so a row often brings a known category to a node that never saw it.
    """
    rng = np.random.default_rng(case.seed + 1)
    X = make_table([(kind, 0.2) for kind, _ in case.column_specs], row_count, rng)
    for feature, (kind, _) in enumerate(case.column_specs):
        name = X.columns[feature]
        is_replaced = rng.random(row_count) < 0.4
        if kind in ("text", "many_text", "code"):
            unseen_category = 99.0 if kind == "code" else "unseen"
            X[name] = X[name].mask(rng.random(row_count) < 0.1, unseen_category)
        elif X[name].dtype.kind == "f":
            thresholds = get_thresholds(model.model_, feature)
            if len(thresholds):
                X[name] = X[name].astype(float).mask(is_replaced, rng.choice(get_neighbors(thresholds), row_count))
    return X


def get_thresholds(model, feature):
    """Return the finite thresholds that a tree, rule set or ensemble compares `feature` with."""
    bin_thresholds = model.schema.columns[feature].bin_thresholds
    if bin_thresholds is not None:
        return np.array(bin_thresholds)
    if isinstance(model, RuleSet):
        return np.array([clause.value for rule in model.clauses for clause in rule if clause.feature == feature])
    tree_models = getattr(model, "tree_models", [model])
    conditions = np.concatenate([tree_model.tree.conditions for tree_model in tree_models])
    return conditions["threshold"][(conditions["feature"] == feature) & np.isfinite(conditions["threshold"])]


def get_neighbors(thresholds):
    """Return the thresholds, their float32 values and printed forms, and the float64 values beside all of these."""
    float32_values = thresholds[np.abs(thresholds) < 1e38].astype(np.float32)
    printed_values = float32_values.astype(str).astype(float)
    rounding_ties = (float32_values.astype(float) + np.nextafter(float32_values, np.float32(np.inf))) / 2
    values = np.concatenate([thresholds, float32_values, printed_values, rounding_ties])
    return np.concatenate([values, np.nextafter(values, np.inf), np.nextafter(values, -np.inf)])
