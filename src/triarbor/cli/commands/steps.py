"""`triarbor steps`: print the calculation at each node of a tree."""

from argparse import Namespace
from typing import Any, cast

from triarbor.cli.loading import load_training_file
from triarbor.cli.output import format_flag
from triarbor.cli.parameter_flags import get_parameter_texts, make_params
from triarbor.cli.printing import compute_max_printed_depth, print_fit_result
from triarbor.inspection.growth_trace import trace_growth
from triarbor.learn.fitting import fit_model
from triarbor.learn.registry import ALGORITHMS, make_learner
from triarbor.learn.trees.base import TreeLearner
from triarbor.learn.validation.folds import make_seed
from triarbor.utils.parallel import Executor


def run_steps(options: Namespace) -> None:
    """Fit a tree, and print the growth trace of its first `--nodes` nodes, followed by the tree."""
    with load_training_file(options, options.algorithm) as training_file:
        dataset = training_file.dataset
        is_regression = dataset.classes is None
        params = make_params(options.algorithm, is_regression, get_parameter_texts(options))
        # The trace must hold out the same validation set as the fit, so both need the same fixed seed.
        params.random_state = make_seed(params.random_state)
        with Executor(params.n_jobs) as executor:
            fit_result = fit_model(params, dataset, executor)
            learner = cast(TreeLearner[Any], make_learner(params))  # the parser offers only single-tree algorithms
            for paragraph in trace_growth(learner, fit_result, dataset, options.nodes, executor):
                print(f"\n{paragraph.format_text(format_flag)}")
    print()
    print_fit_result(ALGORITHMS[options.algorithm].title, fit_result, compute_max_printed_depth(fit_result.model))
