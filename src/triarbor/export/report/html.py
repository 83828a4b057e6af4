"""Assembly of the report: one HTML file that makes no network requests and contains only aggregate data."""

from collections.abc import Sequence
from typing import Any

from triarbor.data.dataset import Dataset, align_classes, read_dataset
from triarbor.data.model_input import encode_for_model, warn_about_input
from triarbor.errors import InputError
from triarbor.export.codegen.submodels import count_outputs
from triarbor.export.report.form_data import build_form_data
from triarbor.export.report.pruning_curve import PruningCurve, build_pruning_curve
from triarbor.export.report.tree_data import (
    MAX_REPORT_NODES,
    MIN_ENSEMBLE_NODE_ROWS,
    build_redacted_tree_data,
    build_tree_data,
)
from triarbor.export.templating import render_template
from triarbor.formatting.scores import build_score_tables
from triarbor.formatting.values import escape_text, format_model_size, format_quantity
from triarbor.inspection.model_access import get_estimator, get_model
from triarbor.inspection.rules import Rule, rules
from triarbor.learn.fit_result import FitResult
from triarbor.learn.model_selection.evaluation import FoldResult, evaluate_model
from triarbor.learn.persistence.model_file import SavedModel
from triarbor.model.base import Model
from triarbor.model.ensemble import Ensemble
from triarbor.model.tree_model import TreeModel
from triarbor.utils.parallel import Executor

_MAX_TREE_RULES = 300
_MAX_IMPORTANCES = 30
_MAX_FORM_OUTPUTS = 5_000_000  # nodes times classes


def export_html(
    model: Any, X: Any = None, y: Any = None, *, X_test: Any = None, y_test: Any = None, include_model: bool = False
) -> str:
    """Return an interactive report on a model, as one self-contained HTML page.

    The report has a prediction form, the tree, the feature importances, the pruning curve and the rules, as far as
    they apply to the model.

    Parameters
    ----------
    model : fitted estimator
        A tree, an ensemble or a rule list. Only the first tree of an ensemble is displayed.
    X : array-like or dataframe of shape (n_samples, n_features), default=None
        Features from which to compute a histogram for each internal node. Requires `y`.
    y : array-like of shape (n_samples,), default=None
        Class labels or regression targets of `X`.
    X_test : array-like or dataframe of shape (n_test_samples, n_features), default=None
        Features of a test set on which to score the model. Requires `y_test`.
    y_test : array-like of shape (n_test_samples,), default=None
        Class labels or regression targets of `X_test`.
    include_model : bool, default=False
        Whether to embed every tree of an ensemble, which its prediction form requires. The leaves of a forest reveal
        the targets of single training rows.

    Returns
    -------
    html : str
        The HTML document. Write it to a file with the UTF-8 encoding.

    Examples
    --------
    >>> from triarbor import CARTClassifier, export_html
    >>> X = [[1], [2], [3], [4]]
    >>> y = ["no", "no", "yes", "yes"]
    >>> model = CARTClassifier(pruning="none").fit(X, y)
    >>> export_html(model, X, y).splitlines()[0]
    '<!doctype html>'
    """
    if (X is None) != (y is None):
        raise InputError("X and y must be passed together.")
    if (X_test is None) != (y_test is None):
        raise InputError("X_test and y_test must be passed together.")

    fitted_model = get_model(model)
    is_regression = fitted_model.classes is None
    dataset = None if y is None else read_dataset(X, y, None, is_regression)
    test_dataset = None if y_test is None else read_dataset(X_test, y_test, None, is_regression)
    for input_dataset in (dataset, test_dataset):
        if input_dataset is not None:
            X_encoded = encode_for_model(input_dataset.table, fitted_model)
            warn_about_input(input_dataset.table, fitted_model, X_encoded, stacklevel=2)

    fold_results = []
    if test_dataset is not None:
        with Executor(None) as executor:
            fold_results.append(evaluate_model(fitted_model, test_dataset, executor))
    if dataset is not None:
        dataset = align_classes(dataset, fitted_model.classes)
    return render_report(_get_fit_result(model), dataset, fold_results, include_model)


def render_report(
    fit_result: FitResult, dataset: Dataset | None, fold_results: list[FoldResult], include_model: bool
) -> str:
    """Return the report on `fit_result.model`.

    `dataset` supplies the node histograms, and must have the model's classes. `fold_results` supplies the scores, and
    may be empty. `include_model` is as in `export_html`.
    """
    model = fit_result.model
    summary_sentences = [format_model_size(model), fit_result.pruning_note]

    has_form = False
    if _is_too_large_for_form(model):
        summary_sentences.append("The model is too large to try a row in this page.")
    elif isinstance(model, Ensemble) and not include_model:
        summary_sentences.append("To try a row in this page, embed the trees with include_model=True or --report-form.")
    else:
        has_form = True

    tree_data = None
    if isinstance(model, TreeModel):
        tree_data = build_tree_data(model, dataset)
    elif isinstance(model, Ensemble):
        first_tree_model = model.tree_models[0]
        if first_tree_model.tree.n_node_samples[0] >= MIN_ENSEMBLE_NODE_ROWS:
            tree_data = build_redacted_tree_data(first_tree_model, dataset)
            summary_sentences.append(
                f"The picture shows the first tree, down to nodes of {MIN_ENSEMBLE_NODE_ROWS} rows."
            )

    form_data = build_form_data(model) if has_form else None
    displayed_rules: Sequence[Rule] = []
    rules_note = ""
    if has_form and not isinstance(model, Ensemble):
        displayed_rules, rules_note = _select_rules(model)

    return render_template(
        "report.html.jinja",
        target_name=escape_text(model.target_name),
        summary=" ".join(sentence for sentence in summary_sentences if sentence),
        data={"form": form_data, "tree": tree_data},
        importances=_list_top_importances(model),
        rules=displayed_rules,
        rules_note=rules_note,
        curve=_build_optional_curve(fit_result),
        score_tables=build_score_tables(fold_results) if fold_results else [],
    )


def _get_fit_result(source: Any) -> FitResult:
    """Return the fit result of an estimator, a search or a loaded model file, or a minimal one for a bare model."""
    estimator = get_estimator(source)
    if isinstance(estimator, SavedModel):
        return estimator.fit_result
    return getattr(estimator, "_fit_result", FitResult(get_model(source)))


def _is_too_large_for_form(model: Model) -> bool:
    n_nodes = 0
    if isinstance(model, Ensemble):
        n_nodes = sum(tree.node_count for tree in model.trees)
    elif isinstance(model, TreeModel):
        n_nodes = model.tree.node_count
    return n_nodes > MAX_REPORT_NODES or count_outputs(model) > _MAX_FORM_OUTPUTS


def _select_rules(model: Model) -> tuple[Sequence[Rule], str]:
    """Return the rules to display, and the note above them.

    A tree's rules are sorted by support and limited to `_MAX_TREE_RULES`. A rule list is complete and keeps its order.
    """
    all_rules = rules(model)
    if not isinstance(model, TreeModel):
        return all_rules.rules, all_rules.note
    note = all_rules.note
    if len(all_rules) > _MAX_TREE_RULES:
        note = f"These are the {_MAX_TREE_RULES} most common of {format_quantity(len(all_rules), 'rule')}. {note}"
    sorted_rules = sorted(all_rules.rules, key=lambda rule: -rule.support)
    return sorted_rules[:_MAX_TREE_RULES], note


def _list_top_importances(model: Model) -> list[tuple[str, float]]:
    """Return (feature name, importance) for the largest nonzero importances, in descending order."""
    importances = model.importances
    top_features = (-importances).argsort(kind="stable")[:_MAX_IMPORTANCES]
    return [
        (escape_text(model.schema.columns[feature].name), importances[feature])
        for feature in top_features
        if importances[feature] != 0
    ]


def _build_optional_curve(fit_result: FitResult) -> PruningCurve | None:
    """Return the pruning curve, or None unless cost-complexity pruning selected one of several subtrees."""
    pruning = fit_result.pruning
    if pruning is None or pruning.selected_penalty is None or len(pruning.table) <= 1:
        return None
    return build_pruning_curve(pruning.table, fit_result.model.n_leaves)
