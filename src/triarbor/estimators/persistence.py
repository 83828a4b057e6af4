"""Saving estimators as model files, and loading them."""

from typing import Any

from triarbor.errors import InputTypeError
from triarbor.estimators import ensembles, rules, trees
from triarbor.estimators.base import Estimator
from triarbor.inspection.model_access import get_estimator, get_model
from triarbor.learn.persistence.model_file import SavedModel, read_model, write_model
from triarbor.utils.atomic_write import StrPath

_ESTIMATOR_MODULES = (trees, rules, ensembles)


def save(model: Any, path: StrPath, include_grown_tree: bool = False) -> None:
    """Save a fitted estimator as a JSON model file, which all later releases can load.

    Parameters
    ----------
    model : estimator
        A fitted triarbor estimator, or a fitted search whose `best_estimator_` is one.
    path : str or path-like
        The file to write. An existing file is replaced atomically.
    include_grown_tree : bool, default=False
        By default the file holds only what prediction and display need. If True, it also holds CART's unpruned tree,
        so that `prune` can return larger trees after loading, and a forest's out-of-bag predictions. Both can reveal
        the targets of individual training samples.

    Raises
    ------
    InputError
        If `model` is not fitted, or has a parameter or a class label that a model file cannot represent.

    Examples
    --------
    >>> import json, pathlib, tempfile
    >>> from triarbor import ID3Classifier, save
    >>> model = ID3Classifier().fit([["sunny"], ["rainy"]], ["yes", "no"])
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "model.json")
    ...     save(model, path)
    ...     json.loads(path.read_text())["estimator"]
    'ID3Classifier'
    """
    get_model(model)  # raises InputError unless it is fitted
    estimator = get_estimator(model)
    if not isinstance(estimator, Estimator):
        raise InputTypeError(f"Expected a fitted triarbor estimator, not a {type(model).__name__}.")
    saved = SavedModel(estimator._cast_to_params(), estimator._fit_result, estimator._dialect)
    write_model(saved, path, include_grown_tree)


def load(path: StrPath) -> Any:
    """Load an estimator from a model file. The file is validated, and no code from it is run.

    Parameters
    ----------
    path : str or path-like
        A file that `save` or ``triarbor fit --output`` wrote.

    Returns
    -------
    estimator
        The fitted estimator, of the class that the file names.

    Raises
    ------
    InputError
        If the file cannot be read, is damaged, or has a newer format version than this release supports.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from triarbor import ID3Classifier, load, save
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "model.json")
    ...     save(ID3Classifier().fit([["sunny"], ["rainy"]], ["yes", "no"]), path)
    ...     model = load(path)
    >>> model.predict([["sunny"]]).tolist()
    ['yes']
    """
    saved = read_model(path)
    return _find_estimator_type(saved.estimator_name)._from_saved_model(saved)


def _find_estimator_type(class_name: str) -> type[Estimator]:
    return next(getattr(module, class_name) for module in _ESTIMATOR_MODULES if hasattr(module, class_name))
