"""Sampling the rows of each tree of a forest."""

import numpy as np

from triarbor.data.dataset import Dataset
from triarbor.engine import RowDraw, Stratum, make_row_draw
from triarbor.errors import InputError
from triarbor.learn.parameters.declaration import is_count
from triarbor.learn.parameters.ensembles import ForestParams, Sampling


class RowSampler:
    """Draws each tree's rows, depending only on `seed` and the tree's index. Rows of weight 0 are never drawn."""

    def __init__(self, params: ForestParams, sampling: Sampling | None, dataset: Dataset, seed: int) -> None:
        self.seed = seed
        self._with_replacement = params.bootstrap
        self._row_count = len(dataset.y)
        if params.oob_score and not params.bootstrap and sampling is None and params.max_samples is None:
            raise InputError("oob_score needs rows that a tree has not drawn: set bootstrap, max_samples or sampling.")
        self._strata = _make_strata(dataset, sampling, params.max_samples)

    def make_draw(self) -> RowDraw:
        """Return the state for `draw_rows`, whose draw number is the tree's index."""
        return make_row_draw(self._strata, self._with_replacement, self._row_count, self.seed)


def _make_strata(dataset: Dataset, sampling: Sampling | None, max_samples: float | None) -> list[Stratum]:
    """Return one stratum for each class if there is a `sampling`, and otherwise one for all the samples."""
    sample_indices = dataset.sample_indices
    groups = [sample_indices]
    if sampling is not None:
        y = dataset.y[sample_indices]
        groups = [sample_indices[y == class_index] for class_index in np.unique(y)]

    sizes = [len(group) for group in groups]
    if sampling == "under":
        sizes = [min(sizes)] * len(sizes)
    elif sampling == "over":
        sizes = [max(sizes)] * len(sizes)

    fraction = 1.0
    if max_samples is not None:
        fraction = min(max_samples / len(sample_indices), 1.0) if is_count(max_samples) else max_samples
    return [Stratum(group, max(round(size * fraction), 1)) for group, size in zip(groups, sizes, strict=True)]
