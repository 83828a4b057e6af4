"""Fitting, saving and printing the final model of `fit` and `tune`."""

from argparse import Namespace

from triarbor.cli.loading import TrainingFile
from triarbor.cli.output import print_notices, require_writable
from triarbor.cli.printing import compute_max_printed_depth, print_fit_result
from triarbor.data.training_notices import describe_training_columns
from triarbor.errors import InputError
from triarbor.learn.fitting import fit_model
from triarbor.learn.model_selection.sampling import delegate_sampling, resample_classes
from triarbor.learn.parameters.ensembles import Sampling
from triarbor.learn.parameters.trees import CommonParams
from triarbor.learn.persistence.model_file import SavedModel, write_model
from triarbor.learn.validation.folds import make_seed
from triarbor.utils.parallel import Executor


def validate_model_output(options: Namespace) -> None:
    """Check `--output` and `--include-grown-tree`, before any work is done."""
    require_writable("--output", options.output, other_paths=[options.data])
    if options.include_grown_tree and not options.output:
        raise InputError("--include-grown-tree requires --output MODEL.")


def fit_final_model(params: CommonParams, training_file: TrainingFile, sampling: Sampling | None) -> SavedModel:
    """Fit on all the rows of `training_file`, with the classes resampled as `sampling` specifies."""
    params, remaining_sampling = delegate_sampling(params, sampling)
    with Executor(params.n_jobs) as executor:
        dataset = resample_classes(training_file.dataset, remaining_sampling, make_seed(params.random_state))
        fit_result = fit_model(params, dataset, executor)
    return SavedModel(params, fit_result, training_file.dialect)


def save_and_print_model(saved_model: SavedModel, options: Namespace) -> None:
    """Write the model file if `--output` was given, and print the model."""
    if options.output:
        write_model(saved_model, options.output, options.include_grown_tree)
        print_notices(f"Wrote {options.output}.")
    model = saved_model.fit_result.model
    print_notices(*describe_training_columns(model.schema, table=None))
    print()
    all_categories = getattr(options, "all_categories", False)  # `tune` has no such flag
    print_fit_result(saved_model.title, saved_model.fit_result, compute_max_printed_depth(model), all_categories)
    print(flush=True)
