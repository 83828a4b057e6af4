"""Fitting many parameter settings on one dataset, with one sort, and one growth for those that differ only in size."""

import copy
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from triarbor.data.dataset import Dataset
from triarbor.data.declarations import ColumnOptions
from triarbor.data.schema_inference import infer_schema
from triarbor.engine import FeatureIndex
from triarbor.learn.backend.local import LocalData
from triarbor.learn.fit_result import FitResult
from triarbor.learn.learner import make_value_key
from triarbor.learn.parameters.trees import CommonParams
from triarbor.learn.registry import make_learner
from triarbor.learn.training_set import encode_dataset
from triarbor.utils.parallel import Executor


class CandidateFit(NamedTuple):
    candidate_index: int
    result: FitResult  # equal to that of a separate fit
    seconds: float  # including an equal part of the shared growth


def group_by_growth(candidates: Sequence[CommonParams]) -> list[list[int]]:
    """Return groups of indices of `candidates` that can share a growth, each sorted by `min_samples_leaf`."""
    groups: dict[tuple[Any, ...], list[int]] = {}
    for index in sorted(range(len(candidates)), key=lambda index: candidates[index].min_samples_leaf):
        groups.setdefault(make_learner(candidates[index]).get_growth_key(), []).append(index)
    return list(groups.values())


def fit_candidates(
    candidates: Sequence[CommonParams], groups: list[list[int]], dataset: Dataset, executor: Executor
) -> Iterator[CandidateFit]:
    """Fit each of `candidates`, growing once for each of the `groups` from `group_by_growth`."""
    index_by_column_options: dict[Any, FeatureIndex] = {}
    for group in groups:
        start_time = time.perf_counter()
        group_params = [candidates[index] for index in group]
        params = make_learner(group_params[0]).make_least_restrictive_params(group_params)
        learner = make_learner(params)
        ranked_source = None
        if len(candidates) > 1 and learner.uses_ranked_features:
            key = _make_column_options_key(params)
            if key not in index_by_column_options:
                index_by_column_options[key] = encode_dataset(dataset, params).index_features(executor).codes
            ranked_source = index_by_column_options[key]
        finalize_model = learner.grow_model(LocalData(dataset, executor, ranked_source))
        growth_seconds = (time.perf_counter() - start_time) / len(group)

        for index in group:
            start_time = time.perf_counter()
            result = finalize_model(candidates[index])
            yield CandidateFit(index, result, growth_seconds + time.perf_counter() - start_time)


def _make_column_options_key(params: CommonParams) -> tuple[Any, ...]:
    return tuple(map(make_value_key, ColumnOptions.from_params(params)))


def disable_unused_surrogates(candidates: Sequence[CommonParams], dataset: Dataset) -> list[CommonParams]:
    """Return copies of `candidates`, without surrogates where no row of `dataset` could ever use one."""
    needs_surrogates: dict[Any, bool] = {}  # by `ColumnOptions`
    copies = []
    for params in candidates:
        key = _make_column_options_key(params)
        if key not in needs_surrogates:
            schema = infer_schema(dataset.table, np.arange(len(dataset.y)), ColumnOptions.from_params(params), "auto")
            needs_surrogates[key] = any(column.has_missing or column.kind == "category" for column in schema.columns)
        if needs_surrogates[key]:
            copies.append(copy.copy(params))
        else:
            copies.append(make_learner(params).make_params_without_surrogates())
    return copies
