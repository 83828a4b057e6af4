"""`triarbor tune`: grid search with cross-validation."""

from argparse import Namespace
from collections.abc import Container
from itertools import product
from typing import NamedTuple

import numpy as np

from triarbor.cli.loading import load_training_file
from triarbor.cli.output import format_flag_name
from triarbor.cli.parameter_flags import get_parameter_texts, make_params
from triarbor.cli.training import fit_final_model, save_and_print_model, validate_model_output
from triarbor.errors import InputError
from triarbor.formatting.tables import format_table
from triarbor.formatting.values import format_mean_and_std
from triarbor.learn.metrics import METRICS
from triarbor.learn.model_selection.evaluation import (
    FoldResult,
    compute_fold_scores,
    compute_mean_and_std,
    cross_validate_candidates,
    select_scorings,
)
from triarbor.learn.parameters.trees import CommonParams
from triarbor.learn.registry import ALGORITHMS
from triarbor.learn.validation.folds import make_repeated_folds, make_seed
from triarbor.utils.parallel import Executor

_MAX_PRINTED_CANDIDATES = 10
_SCORE_DECIMALS = 12  # mean scores are rounded for ranking, so that floating-point error does not break a tie

_Grid = dict[str, list[str]]  # the unparsed values to try, by flag name
_GridPoint = dict[str, str]  # one unparsed value, by flag name


class _CandidateResult(NamedTuple):
    """The cross-validation result for one point of the grid."""

    grid_point: _GridPoint
    params: CommonParams
    mean_score: float
    score_std: float
    mean_leaf_count: float


def run_tune(options: Namespace) -> None:
    """Cross-validate each point of the grid, print the ranking, and fit the best on all the rows."""
    fixed_texts = get_parameter_texts(options)
    grid = (
        _parse_grid(options.grid, fixed_texts) if options.grid else _make_default_grid(options.algorithm, fixed_texts)
    )
    grid_points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    validate_model_output(options)
    with load_training_file(options, options.algorithm) as training_file:
        dataset = training_file.dataset
        is_regression = dataset.classes is None
        candidates = [make_params(options.algorithm, is_regression, fixed_texts | point) for point in grid_points]
        scoring = select_scorings(dataset, options.scoring)[0]
        folds = make_repeated_folds(dataset, options.folds, n_repeats=1, seed=make_seed(candidates[0].random_state))
        with Executor(candidates[0].n_jobs) as executor:
            results_by_candidate = cross_validate_candidates(candidates, dataset, folds, options.sampling, executor)

        ranking = _rank_candidates(grid_points, candidates, results_by_candidate, scoring)
        _print_ranking(ranking, results_by_candidate[0], scoring)
        saved_model = fit_final_model(ranking[0].params, training_file, options.sampling)
        save_and_print_model(saved_model, options)


def _parse_grid(grid_flag_values: list[str], fixed_names: Container[str]) -> _Grid:
    """Parse each `--grid NAME=VALUE,...`. `fixed_names` are the parameters that their own flags have set."""
    grid = {}
    for flag_value in grid_flag_values:
        name, _, values_text = flag_value.partition("=")
        name = name.strip().lstrip("-").replace("-", "_")
        if not values_text:
            raise InputError(
                f"--grid takes a parameter and its values, such as max_depth=3,5,None, not {flag_value!r}."
            )
        if name in grid or name in fixed_names:
            raise InputError(f"{name} is specified twice. List all its values in one --grid.")
        grid[name] = [value.strip() for value in values_text.split(",")]
    return grid


def _make_default_grid(algorithm_name: str, fixed_names: Container[str]) -> _Grid:
    """Return the learner's default grid, without `fixed_names`."""
    default_grid = ALGORITHMS[algorithm_name].classifier.load_learner_type().default_grid
    grid = {name: list(map(str, values)) for name, values in default_grid.items() if name not in fixed_names}
    if not grid:
        raise InputError("The flags set every parameter that is tuned by default. Specify others with --grid.")
    return grid


def _rank_candidates(
    grid_points: list[_GridPoint],
    candidates: list[CommonParams],
    results_by_candidate: list[list[FoldResult]],
    scoring: str,
) -> list[_CandidateResult]:
    """Return the results from the best mean score to the worst. A tie goes to the candidate with fewer leaves."""
    results = []
    for grid_point, params, fold_results in zip(grid_points, candidates, results_by_candidate, strict=True):
        mean_score, score_std = compute_mean_and_std(compute_fold_scores(fold_results, scoring))
        result = _CandidateResult(
            grid_point=grid_point,
            params=params,
            mean_score=mean_score,
            score_std=score_std,
            mean_leaf_count=float(np.mean([fold_result.n_leaves for fold_result in fold_results])),
        )
        results.append(result)
    losses = [-METRICS[scoring].sign * round(result.mean_score, _SCORE_DECIMALS) for result in results]
    leaf_counts = [result.mean_leaf_count for result in results]
    ranked_indices = np.lexsort((leaf_counts, losses))  # the last key is the primary one, and NaN sorts last
    return [results[index] for index in ranked_indices]


def _print_ranking(ranking: list[_CandidateResult], fold_results: list[FoldResult], scoring: str) -> None:
    """Print the best candidates and the baseline's score, which any one candidate's `fold_results` provide."""
    best_point = ranking[0].grid_point
    rows = [[*best_point.keys(), METRICS[scoring].title, "leaves"]]
    for result in ranking[:_MAX_PRINTED_CANDIDATES]:
        score_text = format_mean_and_std((result.mean_score, result.score_std), scoring)
        rows.append([*result.grid_point.values(), score_text, f"{result.mean_leaf_count:,.1f}"])
    baseline_scores = compute_fold_scores(fold_results, scoring, use_baseline=True)
    baseline_text = format_mean_and_std(compute_mean_and_std(baseline_scores), scoring)

    fold_count = len(fold_results)
    print(f"\nThe best of {len(ranking):,} candidates: mean ± standard deviation over {fold_count} stratified folds.")
    print(format_table(rows, left_aligned_count=0))
    print(f"The baseline scores {baseline_text}. The best score is slightly optimistic, because of selection bias.")
    print("Best:", *(f"{format_flag_name(name)} {value}" for name, value in best_point.items()))
