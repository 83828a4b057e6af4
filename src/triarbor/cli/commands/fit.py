"""`triarbor fit`: train a model on a file, print it and evaluate it."""

from argparse import Namespace

from triarbor.cli.loading import load_training_file
from triarbor.cli.output import print_notices, require_writable, write_output
from triarbor.cli.parameter_flags import get_parameter_texts, make_params
from triarbor.cli.printing import print_scores
from triarbor.cli.training import fit_final_model, save_and_print_model, validate_model_output
from triarbor.data.dataset import Dataset
from triarbor.errors import InputError
from triarbor.formatting.values import format_count
from triarbor.learn.model_selection.evaluation import FoldResult, cross_validate_candidates
from triarbor.learn.parameters.ensembles import Sampling
from triarbor.learn.parameters.trees import CommonParams
from triarbor.learn.registry import ALGORITHMS, Algorithm
from triarbor.learn.validation.folds import make_folds, make_seed
from triarbor.utils.parallel import Executor

_LARGE_MEAN_WEIGHT = 10


def run_fit(options: Namespace) -> None:
    """Validate the output flags, and fit in this process or on a cluster."""
    validate_model_output(options)
    if options.report_form and not options.report:
        raise InputError("--report-form requires --report FILE.html.")
    require_writable("--report", options.report, other_paths=[options.data, options.output])
    if options.workers or options.scheduler:
        from triarbor.cli.cluster import run_fit_on_cluster  # Dask is optional

        run_fit_on_cluster(options)
    else:
        _run_fit_locally(options)


def _run_fit_locally(options: Namespace) -> None:
    with load_training_file(options, options.algorithm) as training_file:
        dataset = training_file.dataset
        is_regression = dataset.classes is None
        params = make_params(options.algorithm, is_regression, get_parameter_texts(options))
        _warn_if_weights_are_large(ALGORITHMS[options.algorithm], dataset)
        saved_model = fit_final_model(params, training_file, options.sampling)
        save_and_print_model(saved_model, options)
        fold_results = [] if options.no_score else _evaluate_and_print_scores(params, dataset, options.sampling)
        if options.report:
            from triarbor.export.report.html import render_report  # slow to import, and seldom needed

            report = render_report(saved_model.fit_result, dataset, fold_results, options.report_form)
            write_output(report.encode(), options.report)


def _evaluate_and_print_scores(params: CommonParams, dataset: Dataset, sampling: Sampling | None) -> list[FoldResult]:
    """Repeat the fit on the folds of `cv="auto"`, and return the results. A single row gives no results."""
    folds = make_folds("auto", dataset, make_seed(params.random_state))
    if not folds:
        print_notices("The model cannot be evaluated, because there is only one row.")
        return []
    with Executor(params.n_jobs) as executor:
        (fold_results,) = cross_validate_candidates([params], dataset, folds, sampling, executor)
    print_scores(fold_results)
    return fold_results


def _warn_if_weights_are_large(algorithm: Algorithm, dataset: Dataset) -> None:
    """Print a notice if `algorithm` treats weights as row counts, and their mean is large enough to overfit."""
    if not algorithm.classifier.load_learner_type().counts_weights_as_cases or dataset.weights is None:
        return
    mean_weight = float(dataset.weights[dataset.sample_indices].mean())
    if mean_weight >= _LARGE_MEAN_WEIGHT:
        print_notices(
            f"{algorithm.title} counts a weight as that many rows, and the mean weight is {format_count(mean_weight)}, "
            "so the model will overfit. Unless the weights are counts, divide them by their mean or use "
            "--algorithm cart."
        )
