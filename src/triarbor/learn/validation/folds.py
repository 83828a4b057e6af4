"""Assigning rows to stratified folds, or to a training and a validation set."""

from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from triarbor.data.dataset import Dataset
from triarbor.engine import mix_keys, permute_within_strata
from triarbor.errors import InputError
from triarbor.utils.arrays import Array, compute_offsets

MIN_ROWS_TO_VALIDATE = 20

# For cv="auto". A larger table gets one validation set.
_FOLD_COUNT_BY_ROW_LIMIT = {5_000: 10, 30_000: 5, 100_000: 3}
_AUTO_VALIDATION_FRACTION = 0.2


class Fold(NamedTuple):
    """The training and test row indices of one fold."""

    train: Array
    test: Array


class DuplicateGroups(NamedTuple):
    """The groups of identical rows in oversampled classes. Each group is assigned to a single fold."""

    is_oversampled: Array  # (n_classes,)
    row_hashes: Array  # (n_rows,)


class FoldAssigner(NamedTuple):
    """Gives each sample a rank in an order that is sorted by class and random within each. Folds are sets of ranks.

    A rank depends only on the sample's index within its class, so each partition of a table can compute its own.
    """

    class_sizes: Array  # (n_classes,)
    seed: int
    is_oversampled: Array | None  # (n_classes,): in these classes, equal rows get equal ranks

    def compute_ranks(self, dataset: Dataset, row_hashes: Array | None, preceding_counts: Array | int = 0) -> Array:
        """Return the rank of each sample. `preceding_counts` has each class's samples in the earlier partitions."""
        class_sizes = self.class_sizes
        strata = dataset.strata[dataset.sample_indices]
        seeds = np.full(len(class_sizes), self.seed % (1 << 64), np.uint64)
        class_keys = mix_keys(seeds, np.arange(len(class_sizes)))
        ranks = permute_within_strata(strata, np.zeros_like(class_sizes) + preceding_counts, class_sizes, class_keys)
        if self.is_oversampled is not None and row_hashes is not None:
            row_keys = mix_keys(class_keys[strata], row_hashes[dataset.sample_indices])
            hashed_ranks = row_keys % class_sizes[strata].astype(np.uint64)
            ranks = np.where(self.is_oversampled[strata], hashed_ranks.astype(np.int64), ranks)
        return np.asarray(ranks + compute_offsets(class_sizes)[strata])

    def make_fold_masks(self, cv: Any) -> list[Callable[[Array], Array]]:
        """Return, for each fold of `cv` (a count or "auto"), the function that marks the ranks of its test rows."""
        sample_count = int(self.class_sizes.sum())
        if isinstance(cv, str):
            cv = _get_auto_fold_count(sample_count)
        if cv is None:
            return [partial(self.mask_fraction, _AUTO_VALIDATION_FRACTION)]
        fold_count = min(int(cv), sample_count)
        if fold_count < 2:
            return []
        return [partial(_mask_fold, fold_index, fold_count) for fold_index in range(fold_count)]

    def mask_fraction(self, fraction: float, ranks: Array) -> Array:
        """Mark an evenly spaced `fraction` of the ranks, but never a class's first, so that training has each class."""
        is_selected = np.floor((ranks + 1) * fraction + 0.5) > np.floor(ranks * fraction + 0.5)
        return np.asarray(is_selected & ~np.isin(ranks, compute_offsets(self.class_sizes)))


def _get_auto_fold_count(sample_count: int) -> int | None:
    return next((count for limit, count in _FOLD_COUNT_BY_ROW_LIMIT.items() if sample_count < limit), None)


def _mask_fold(fold_index: int, fold_count: int, ranks: Array) -> Array:
    return np.asarray(ranks - ranks // fold_count * fold_count == fold_index)  # NumPy vectorizes //, but not %


def make_seed(random_state: Any) -> int:
    """Return one integer seed for a whole fit, so that each use of it gives the same draws."""
    if isinstance(random_state, Integral):
        return int(random_state) % (1 << 64)
    generator = random_state or np.random.default_rng()
    return int.from_bytes(generator.bytes(8))


def make_folds(cv: Any, dataset: Dataset, seed: int, duplicate_groups: DuplicateGroups | None = None) -> list[Fold]:
    """Return the folds for `cv`: "auto", a count, a scikit-learn splitter, or (train, test) pairs."""
    if isinstance(cv, str | Integral):
        assigner, ranks = _rank_samples(dataset, seed, duplicate_groups)
        return [_split_samples(dataset, mask_test_rows(ranks)) for mask_test_rows in assigner.make_fold_masks(cv)]
    if hasattr(cv, "split"):
        # scikit-learn's splitters reject dates and fractions as classes, so those are passed as class indices.
        classes = dataset.classes
        y = dataset.y
        if classes is not None and isinstance(classes[0], str | Integral | np.bool_):
            y = classes[y]
        cv = cv.split(np.zeros((len(y), 1)), y)
    return [_read_fold(index_pair, dataset) for index_pair in cv]


def make_repeated_folds(dataset: Dataset, n_folds: int, n_repeats: int, seed: int) -> list[Fold]:
    folds = [fold for repeat_index in range(n_repeats) for fold in make_folds(n_folds, dataset, seed + repeat_index)]
    if not folds:
        raise InputError("One row is too few for cross-validation.")
    return folds


def make_holdout_fold(dataset: Dataset, fraction: float, seed: int, duplicate_groups: DuplicateGroups | None) -> Fold:
    """Return one fold whose test rows are a stratified `fraction` of the samples."""
    assigner, ranks = _rank_samples(dataset, seed, duplicate_groups)
    return _split_samples(dataset, assigner.mask_fraction(fraction, ranks))


def _rank_samples(dataset: Dataset, seed: int, duplicate_groups: DuplicateGroups | None) -> tuple[FoldAssigner, Array]:
    """Return the assigner for a dataset in memory, and the rank of each sample."""
    class_sizes = np.bincount(dataset.strata[dataset.sample_indices], minlength=dataset.class_count)
    is_oversampled, row_hashes = duplicate_groups or (None, None)
    assigner = FoldAssigner(class_sizes, seed, is_oversampled)
    return assigner, assigner.compute_ranks(dataset, row_hashes)


def _split_samples(dataset: Dataset, is_test: Array) -> Fold:
    return Fold(dataset.sample_indices.compress(~is_test), dataset.sample_indices.compress(is_test))


def _read_fold(index_pair: Any, dataset: Dataset) -> Fold:
    """Validate a user's (train, test) pair of indices or masks, and drop the rows of weight 0."""
    row_indices = np.arange(len(dataset.y))
    try:
        train, test = (row_indices[np.asarray(indices)].reshape(-1) for indices in index_pair)
    except (TypeError, ValueError, IndexError) as error:
        raise InputError(f"cv must give (train, test) pairs of row indices below {len(row_indices)}: {error}") from None
    weights = dataset.weights_or_ones
    if not weights[train].any():
        raise InputError("cv gives a fold that has no training row of any weight.")
    return Fold(train[weights[train] > 0], test[weights[test] > 0])
