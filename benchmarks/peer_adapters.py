"""Adapters that give every peer the same `fit` and `predict`, on arrays and on data frames with text."""

from typing import Any

import numpy as np
import pandas as pd
import ydf
from benchmark_data import get_text_column_names
from measurement import PeerUnavailableError
from triarbor_models import ModelSettings


class CategoryDtypeAdapter:
    """Converts text columns to the category dtype inside `fit` and `predict`, for a `model` that accepts that dtype."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> None:
        text_column_names = get_text_column_names(X)
        if text_column_names:
            X = X.astype(dict.fromkeys(text_column_names, "category"))
        self._categories_by_name = {name: X[name].cat.categories for name in text_column_names}
        self.model.fit(self._convert_categories(X), y)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        X = X.copy()
        for name, categories in self._categories_by_name.items():
            X[name] = pd.Categorical.from_codes(categories.get_indexer(X[name]), categories)
        return self.model.predict(self._convert_categories(X))

    def _convert_categories(self, X: pd.DataFrame) -> Any:
        return X


class OrdinalCodeAdapter(CategoryDtypeAdapter):
    """Converts text columns to ordinal codes, for a `model` that accepts only numbers. A missing category is -1."""

    def _convert_categories(self, X: pd.DataFrame) -> np.ndarray:
        if self._categories_by_name:
            X = X.assign(**{name: X[name].cat.codes for name in self._categories_by_name})
        return X.to_numpy(np.float64)


class IntelexForest:
    """Checks that the intelex `model` is fitted by oneDAL. It silently uses scikit-learn for unsupported input."""

    def __init__(self, model: Any) -> None:
        self._model = model

    def fit(self, X: np.ndarray, y: np.ndarray) -> None:
        self._model.fit(X, y)
        if not hasattr(self._model, "_onedal_estimator"):
            raise PeerUnavailableError("falls back to scikit-learn")

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self._model.predict(X)


class YDFForest:
    """YDF's random forest with fully grown trees. It accepts text columns."""

    def __init__(self, settings: ModelSettings) -> None:
        self._is_regression = settings.is_regression
        self._learner = ydf.RandomForestLearner(
            label="y",
            task=ydf.Task.REGRESSION if settings.is_regression else ydf.Task.CLASSIFICATION,
            num_trees=settings.n_trees,
            num_candidate_attributes=settings.max_features,
            num_threads=settings.n_threads,
            max_depth=-1,
            min_examples=1,
            compute_oob_performances=False,
            winner_take_all=False,
        )

    def fit(self, X: Any, y: np.ndarray) -> None:
        dataset = X.assign(y=y) if isinstance(X, pd.DataFrame) else {"X": X, "y": y}
        self._model = self._learner.train(dataset, verbose=0)

    def predict(self, X: Any) -> np.ndarray:
        dataset = X if isinstance(X, pd.DataFrame) else {"X": X}
        if self._is_regression:
            return self._model.predict(dataset, use_slow_engine=True)  # the fast engine limits the tree size
        return self._model.predict_class(dataset, use_slow_engine=True).astype(int)
