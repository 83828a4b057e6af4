"""Random over- and undersampling, as row weights. Copies would fall on both sides of the folds that prune a tree."""

from dataclasses import replace

import numpy as np

from triarbor.data.dataset import Dataset
from triarbor.errors import InputError, Option
from triarbor.learn.parameters.ensembles import Sampling
from triarbor.learn.parameters.trees import CommonParams
from triarbor.learn.registry import make_learner


def delegate_sampling(params: CommonParams, sampling: Sampling | None) -> tuple[CommonParams, Sampling | None]:
    """Return `(params with sampling, None)` if the learner supports `sampling`, or else `(params, sampling)`."""
    if sampling is None:
        return params, None
    sampling_params = make_learner(params).make_params_with_sampling(sampling)
    if sampling_params is None:
        return params, sampling
    return sampling_params, None


def resample_classes(dataset: Dataset, sampling: Sampling | None, seed: int) -> Dataset:
    """Resample every class to the row count of the largest ("over") or the smallest ("under") class."""
    if sampling is None:
        return dataset
    if sampling == "stratified":
        raise InputError(Option("sampling", sampling), " is for forests of classes. Folds are always stratified.")
    if dataset.classes is None:
        raise InputError(Option("sampling"), " evens out classes, and so does not apply to regression.")

    rng = np.random.default_rng(seed)
    y = dataset.y[dataset.sample_indices]
    class_sizes = np.bincount(y)
    target_size = class_sizes.max() if sampling == "over" else class_sizes[class_sizes > 0].min()
    indices_by_class = np.split(dataset.sample_indices[y.argsort(kind="stable")], class_sizes.cumsum()[:-1])
    sample_counts = np.zeros(len(dataset.y))
    for sample_indices in indices_by_class:
        class_size = len(sample_indices)
        if class_size >= target_size:
            sample_counts[rng.choice(sample_indices, target_size, replace=False)] = 1
        elif class_size:
            repeated_positions = rng.integers(class_size, size=target_size - class_size)
            sample_counts[sample_indices] = 1 + np.bincount(repeated_positions, minlength=class_size)
    return replace(dataset, weights=dataset.weights_or_ones * sample_counts)
