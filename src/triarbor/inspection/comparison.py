"""Cross-validation of every algorithm on the same folds, with a recommendation."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from triarbor.data.dataset import Dataset, infer_task, read_dataset
from triarbor.data.table import is_dask_collection, read_column
from triarbor.distributed import run_on_whole_table
from triarbor.errors import InputError, Option
from triarbor.formatting.tables import TabularResult, format_table
from triarbor.formatting.values import format_mean_and_std
from triarbor.inspection.recommendation import ScoredModel, describe_suitability, select_model
from triarbor.learn.metrics import METRICS
from triarbor.learn.model_selection.evaluation import (
    FoldResult,
    compute_fold_scores,
    compute_mean_and_std,
    cross_validate_candidates,
    select_scorings,
)
from triarbor.learn.parameters.declaration import (
    NONE,
    check_parameter,
    check_parameters,
    integer_interval,
    string_options,
)
from triarbor.learn.parameters.ensembles import Sampling
from triarbor.learn.parameters.trees import CommonParams
from triarbor.learn.registry import ALGORITHMS, make_learner
from triarbor.learn.validation.folds import Fold, make_folds, make_repeated_folds, make_seed
from triarbor.utils.arrays import Float64Array
from triarbor.utils.parallel import Executor

_DEFAULT_REPEATS = 3
_MIN_ROWS_FOR_ONE_REPEAT = 5_000
_WARM_UP_ROWS = 1_000


class Entry(NamedTuple):
    """The cross-validation results of one algorithm, or of the baseline.

    Attributes
    ----------
    algorithm : str
        The name that `--algorithm` takes, or "baseline".
    scores : dict of str to ndarray
        For each metric name, the score on each fold where it is defined.
    leaves : float
        The mean number of leaves over the folds.
    depth : float
        The mean depth over the folds.
    seconds : float
        The mean fit time over the folds.
    """

    algorithm: str
    scores: dict[str, Float64Array]
    leaves: float
    depth: float
    seconds: float

    @property
    def title(self) -> str:
        """The name to display, such as "C4.5"."""
        return ALGORITHMS[self.algorithm].title if self.algorithm in ALGORITHMS else self.algorithm


@dataclass(frozen=True, repr=False)
class Comparison(TabularResult):
    """The result of `compare`, which prints as a table and a recommendation.

    `to_frame()` has the columns "algorithm", "score", "std", "leaves", "depth" and "fit_time", and one per metric.

    Attributes
    ----------
    entries : list of Entry
        One per algorithm, followed by the baseline, which predicts the most frequent class or the mean.
    scoring : str
        The name of the metric that the recommendation is based on.
    method : str
        A description of the folds.
    best : str
        The `algorithm` of the recommended entry.
    recommendation : str
        The recommendation and its reasons.
    """

    entries: list[Entry]
    scoring: str
    method: str
    best: str
    recommendation: str

    def __str__(self) -> str:
        metric_names = list(self.entries[0].scores)
        rows = [["", *(METRICS[name].title for name in metric_names), "leaves", "depth", "fit time"]]
        for entry in self.entries:
            scores = [format_mean_and_std(compute_mean_and_std(entry.scores[name]), name) for name in metric_names]
            fit_time = f"{entry.seconds:.3f} s" if entry.seconds else ""
            rows.append([entry.title, *scores, f"{entry.leaves:,.1f}", f"{entry.depth:.1f}", fit_time])
        return f"Mean ± standard deviation over {self.method}.\n{format_table(rows)}\n\n{self.recommendation}"

    def to_records(self) -> list[dict[str, Any]]:
        records = []
        for entry in self.entries:
            mean_score, std = compute_mean_and_std(entry.scores[self.scoring])
            record = {
                "algorithm": entry.title,
                "score": mean_score,
                "std": std,
                "leaves": entry.leaves,
                "depth": entry.depth,
                "fit_time": entry.seconds,
            }
            for metric_name, scores in entry.scores.items():
                record[metric_name], _ = compute_mean_and_std(scores)
            records.append(record)
        return records


def compare(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    task: Literal["classification", "regression"] | None = None,
    scoring: Literal["accuracy", "balanced_accuracy", "roc_auc", "r2", "rmse", "mae"] | None = None,
    cv: int = 5,
    n_repeats: int | None = None,
    class_weight: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Comparison:
    """Score each algorithm with its default parameters on the same repeated stratified folds, and recommend one.

    Of the models that are not significantly worse than the best, the one with the fewest leaves is recommended.

    Parameters
    ----------
    X : array-like or dataframe of shape (n_samples, n_features)
        Features. A Dask collection is accepted if it fits in the memory of each worker.
    y : array-like of shape (n_samples,)
        Class labels or regression targets.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. Samples with weight 0 are ignored.
    task : {"classification", "regression"}, default=None
        None infers the task from `y`.
    scoring : {"accuracy", "balanced_accuracy", "roc_auc", "r2", "rmse", "mae"}, default=None
        The metric to select by. None means "accuracy", or "balanced_accuracy" if a class is rare. For regression it
        means "r2", or "rmse" if `y` is constant or very short.
    cv : int, default=5
        The number of folds.
    n_repeats : int, default=None
        The number of repetitions of the cross-validation. None means 3, or 1 for 5,000 samples or more.
    class_weight : dict or "balanced", default=None
        Passed to every classifier.
    random_state : int, RandomState instance or None, default=0
        Seeds the folds and every model.
    n_jobs : int, default=None
        The number of threads, as for the estimators.

    Returns
    -------
    comparison : Comparison
        The scores and the recommendation. It prints as text and has `to_frame()`.

    Examples
    --------
    >>> from triarbor import compare
    >>> X = [[value] for value in range(40)]
    >>> comparison = compare(X, ["low"] * 20 + ["high"] * 20, cv=2, n_repeats=1)
    >>> comparison.scoring
    'accuracy'
    >>> [entry.title for entry in comparison.entries]
    ['ID3', 'C4.5', 'CART', 'Random forest', 'Boosting', 'baseline']
    """
    if is_dask_collection(X):
        compare_in_memory = partial(
            compare,
            task=task,
            scoring=scoring,
            cv=cv,
            n_repeats=n_repeats,
            class_weight=class_weight,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        return run_on_whole_table(compare_in_memory, X, y, sample_weight, "compare")

    check_parameter("task", task, NONE | string_options("classification", "regression"))
    check_parameter("cv", cv, integer_interval(2))
    check_parameter("n_repeats", n_repeats, NONE | integer_interval(1))
    if task is None:
        is_regression, _ = infer_task(read_column(y, "y"))
    else:
        is_regression = task == "regression"
    dataset = read_dataset(X, y, sample_weight, is_regression)
    common_parameters = {"random_state": random_state, "n_jobs": n_jobs, "class_weight": class_weight}
    return compare_algorithms(dataset, common_parameters, scoring, cv, n_repeats)


def compare_algorithms(
    dataset: Dataset,
    common_parameters: dict[str, Any],
    scoring: str | None,
    n_folds: int,
    n_repeats: int | None,
    sampling: Sampling | None = None,
) -> Comparison:
    """As `compare`, for a `dataset`.

    `common_parameters` has "random_state", "n_jobs" and "class_weight". `sampling` resamples each training fold.
    """
    params_by_algorithm = _make_default_params(dataset, common_parameters)
    metric_names = select_scorings(dataset, scoring)
    scoring = metric_names[0]
    if not n_repeats:
        n_repeats = _DEFAULT_REPEATS if len(dataset.sample_indices) < _MIN_ROWS_FOR_ONE_REPEAT else 1
    folds = make_repeated_folds(dataset, n_folds, n_repeats, make_seed(common_parameters["random_state"]))
    with Executor(common_parameters["n_jobs"]) as executor:
        results_by_algorithm = _evaluate_algorithms(params_by_algorithm, dataset, folds, n_folds, sampling, executor)

    entries = [_make_entry(algorithm, results, metric_names) for algorithm, results in results_by_algorithm.items()]
    baseline = _make_baseline_entry(next(iter(results_by_algorithm.values())), metric_names)
    if not len(baseline.scores[scoring]):
        raise InputError(
            f"The folds are too small or too uniform to compute {scoring}. Select another metric with ",
            Option("scoring"),
            ".",
        )

    folds_per_repeat = len(folds) // n_repeats  # less than `n_folds` if there are too few rows
    models = [ScoredModel(entry.title, entry.scores[scoring], entry.leaves) for entry in entries]
    best_index, reason = select_model(models, baseline.scores[scoring], scoring, folds_per_repeat)
    best_algorithm = entries[best_index].algorithm
    suitability = describe_suitability(make_learner(params_by_algorithm[best_algorithm]), dataset)
    method = f"{folds_per_repeat} stratified folds"
    if n_repeats > 1:
        method += f", repeated {n_repeats} times"
    return Comparison(
        entries=[*entries, baseline],
        scoring=scoring,
        method=method,
        best=best_algorithm,
        recommendation=f"{reason} {suitability}",
    )


def _make_default_params(dataset: Dataset, common_parameters: dict[str, Any]) -> dict[str, CommonParams]:
    """Return, for each algorithm to compare on `dataset`, its defaults overridden by `common_parameters`."""
    is_regression = dataset.classes is None
    overrides = dict(common_parameters)
    if overrides.get("class_weight") is None:
        overrides.pop("class_weight", None)  # the regressors have no such parameter
    elif is_regression:
        raise InputError(Option("class_weight"), " does not apply to regression.")

    params_by_algorithm = {}
    for name, algorithm in ALGORITHMS.items():
        spec = algorithm.get_spec(is_regression=is_regression)
        if spec and spec.load_learner_type().is_compared:
            params_by_algorithm[name] = spec.params_type(**overrides)
    for params in params_by_algorithm.values():
        check_parameters(params)
    return params_by_algorithm


def _evaluate_algorithms(
    params_by_algorithm: dict[str, CommonParams],
    dataset: Dataset,
    folds: list[Fold],
    n_folds: int,
    sampling: Sampling | None,
    executor: Executor,
) -> dict[str, list[FoldResult]]:
    """Return each algorithm's result on each of `folds`.

    Each is first fitted on one of `n_folds` folds of a small sample. Otherwise, loading its compiled code would count
    as fit time.
    """
    shuffled_indices = np.random.default_rng(0).permutation(dataset.sample_indices)
    warm_up_dataset = dataset.select_rows(shuffled_indices[:_WARM_UP_ROWS])
    warm_up_folds = make_folds(n_folds, warm_up_dataset, seed=0)[:1]
    results_by_algorithm = {}
    for algorithm, params in params_by_algorithm.items():
        with executor.track_stage(ALGORITHMS[algorithm].title):
            warm_up_params = make_learner(params).make_warm_up_params()
            cross_validate_candidates([warm_up_params], warm_up_dataset, warm_up_folds, sampling, executor)
            (results_by_algorithm[algorithm],) = cross_validate_candidates([params], dataset, folds, sampling, executor)
    return results_by_algorithm


def _make_entry(algorithm: str, results: list[FoldResult], metric_names: list[str]) -> Entry:
    measurements = [(result.n_leaves, result.depth, result.seconds) for result in results]
    mean_leaves, mean_depth, mean_seconds = np.mean(measurements, axis=0).tolist()
    scores = {name: compute_fold_scores(results, name) for name in metric_names}
    return Entry(algorithm, scores, leaves=mean_leaves, depth=mean_depth, seconds=mean_seconds)


def _make_baseline_entry(results: list[FoldResult], metric_names: list[str]) -> Entry:
    """Return the entry of the baseline, whose predictions are the same in the `results` of every algorithm."""
    scores = {name: compute_fold_scores(results, name, use_baseline=True) for name in metric_names}
    return Entry("baseline", scores, leaves=1.0, depth=0.0, seconds=0.0)
