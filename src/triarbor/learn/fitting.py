"""Fitting any algorithm on a dataset in memory."""

from triarbor.data.dataset import Dataset, align_classes
from triarbor.learn.backend.local import LocalData
from triarbor.learn.fit_result import FitResult
from triarbor.learn.parameters.trees import CommonParams
from triarbor.learn.registry import make_learner
from triarbor.utils.parallel import Executor


def fit_model(
    params: CommonParams, dataset: Dataset, executor: Executor, validation_dataset: Dataset | None = None
) -> FitResult:
    """Fit with `params`, which have been validated. `validation_dataset` replaces an internal validation split."""
    validation_data = None
    if validation_dataset is not None:
        validation_data = LocalData(align_classes(validation_dataset, dataset.classes), executor)
    return make_learner(params).fit(LocalData(dataset, executor), validation_data)
