"""The base class of fitted models: the input schema, the classes and the selection of the predicted class."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from triarbor.model.float_widths import Aliases, find_aliases
from triarbor.model.limits import MAX_CLASSES
from triarbor.model.schema import Schema
from triarbor.model.validation import require_in_range, require_valid
from triarbor.utils.arrays import Array, Float64Array, reduce_rows


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """An immutable fitted model. `TreeModel`, `Ensemble` and `RuleSet` are its subclasses."""

    schema: Schema
    target_name: str
    criterion: str  # the name of the impurity measure that the nodes record
    classes: Array | None = None  # shape (n_classes,); None for regression
    loss: Array | None = None  # shape (n_classes, n_classes): the cost by true class, then by predicted class
    tie_tolerance: float = 1e-12  # classes whose scores differ by at most this are tied, and the first is predicted

    @property
    def n_classes(self) -> int:
        """The number of classes, or 0 for regression."""
        return 0 if self.classes is None else len(self.classes)

    @property
    def primitive_classes(self) -> list[Any]:
        """The class labels as str, int, float or bool, which every export format supports. Empty for regression."""
        if self.classes is None:
            return []
        labels = self.classes.tolist()
        is_temporal = self.classes.dtype.kind in "Mm"
        if not is_temporal and isinstance(labels[0], str | int | float):
            return labels
        return [str(label) for label in self.classes]

    @property
    def negative_cost_matrix(self) -> Float64Array | None:
        """The matrix that maps probabilities to each class's negative expected cost, or None without `loss`.

        It is scaled so that the largest cost is 1.
        """
        if self.loss is None:
            return None
        return np.asarray(-self.loss / self.loss.max())

    def select_class_indices(self, probabilities: Array) -> Array:
        """Return the index of the class with the lowest expected cost for each row of `probabilities`.

        `probabilities` has shape (n_samples, n_classes). Of classes within `tie_tolerance`, the first is selected.
        """
        negative_costs = self.negative_cost_matrix
        scores = probabilities if negative_costs is None else probabilities @ negative_costs
        if scores.shape[1] == 2:  # NumPy's reductions are slow along a short axis
            return np.asarray(scores[:, 0] < scores[:, 1] - self.tie_tolerance).astype(np.intp)
        is_best = scores >= reduce_rows(np.maximum, scores)[:, None] - self.tie_tolerance
        return np.asarray(is_best.argmax(axis=1))

    def decode_predictions(self, outputs: Array) -> Array:
        """Return the class label or the regression value for each row of `outputs`, of shape (n_samples, n_outputs)."""
        if self.classes is None:
            return outputs[:, 0]
        return self.classes[self.select_class_indices(outputs)]

    @property
    def n_leaves(self) -> int:
        raise NotImplementedError

    @property
    def depth(self) -> int:
        raise NotImplementedError

    @property
    def importances(self) -> Float64Array:
        """The importance of each feature, of shape (n_features,). They sum to 1, or are all 0."""
        raise NotImplementedError

    @property
    def used_features(self) -> list[int]:
        """The sorted indices of the features that occur in a split condition."""
        raise NotImplementedError

    @cached_property
    def used_categorical_features(self) -> list[int]:
        return [feature for feature in self.used_features if self.schema.columns[feature].has_categories]

    @cached_property
    def threshold_aliases(self) -> dict[int, Aliases]:
        """The float32 aliases of the thresholds, by index of each float64 feature that has any."""
        features, thresholds = self._get_thresholds()
        order = features.argsort(kind="stable")
        used_features, offsets = np.unique(features[order], return_index=True)
        indices_by_feature = np.split(order, offsets)[1:]
        aliases_by_feature = {}
        for feature, indices in zip(used_features.tolist(), indices_by_feature, strict=True):
            column = self.schema.columns[feature]
            if column.kind != "number" or column.single_precision:
                continue
            if column.bin_thresholds is None:
                aliases = find_aliases(thresholds[indices])
            else:
                aliases = find_aliases(np.array(column.bin_thresholds))
            if len(aliases.values):
                aliases_by_feature[feature] = aliases
        return aliases_by_feature

    def _get_thresholds(self) -> tuple[Array, Float64Array]:
        """Return the feature and the threshold of every split condition, each of shape (n_conditions,)."""
        raise NotImplementedError

    def validate(self) -> None:
        """Raise InputError unless the fields, which were read from a file or a pickle, are consistent."""
        self.schema.validate()
        if self.classes is not None:
            require_valid(self.classes.ndim == 1, "classes must be one-dimensional")
            require_valid(0 < self.n_classes <= MAX_CLASSES, f"classes must have 1 to {MAX_CLASSES:,} labels")
            require_valid(len(set(self.classes.tolist())) == self.n_classes, "classes must be unique")
        require_valid(0 <= self.tie_tolerance < 1, "tie_tolerance must be in [0, 1)")
        if self.loss is not None:
            expected_shape = (self.n_classes, self.n_classes)
            require_valid(self.loss.shape == expected_shape, f"loss must have shape {expected_shape}")
            require_in_range(self.loss, "loss", 0)
            require_valid(self.loss.any(), "loss must have a non-zero entry")

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.validate()

    def __getstate__(self) -> dict[str, Any]:
        """Return the fields without the cached properties."""
        return {field.name: getattr(self, field.name) for field in fields(self)}
