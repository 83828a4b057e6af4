"""`triarbor compare`: cross-validate the algorithms on the same folds."""

from argparse import Namespace

from triarbor.cli.loading import load_training_file
from triarbor.inspection.comparison import compare_algorithms


def run_compare(options: Namespace) -> None:
    """Print each algorithm's scores and a recommendation."""
    shared_parameters = {
        "class_weight": options.class_weight,
        "random_state": options.random_state,
        "n_jobs": options.n_jobs,
    }
    with load_training_file(options) as training_file:
        comparison = compare_algorithms(
            training_file.dataset, shared_parameters, options.scoring, options.folds, options.repeats, options.sampling
        )
        print(f"\n{comparison}")
