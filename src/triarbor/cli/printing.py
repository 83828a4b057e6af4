"""Printing models and their scores."""

import re

import numpy as np

from triarbor.export.text import export_text
from triarbor.formatting.nodes import describe_missing_routing
from triarbor.formatting.scores import build_score_tables
from triarbor.formatting.tables import format_table
from triarbor.formatting.values import format_model_size
from triarbor.learn.fit_result import FitResult
from triarbor.learn.model_selection.evaluation import FoldResult
from triarbor.model.base import Model
from triarbor.model.ensemble import Ensemble
from triarbor.model.tree_model import TreeModel

_SHORTENED_LIST_PATTERN = re.compile(r" \+ [\d,]+ more\}")
_MAX_PRINTED_NODES = 5_000
_MAX_PRINTED_IMPORTANCES = 20


def compute_max_printed_depth(model: Model) -> int | None:
    """Return the greatest depth, at least 1, that limits a tree to `_MAX_PRINTED_NODES`, or None if it needs none."""
    if not isinstance(model, TreeModel) or model.tree.node_count <= _MAX_PRINTED_NODES:
        return None
    cumulative_node_counts = np.bincount(model.tree.depths).cumsum()
    max_depth = int((cumulative_node_counts <= _MAX_PRINTED_NODES).sum()) - 1
    return max(max_depth, 1)


def print_fit_result(
    algorithm_title: str, fit_result: FitResult, max_depth: int | None, all_categories: bool = False
) -> None:
    """Print the fitted model under a title such as "CART tree" or "Random forest", with the note on its training."""
    title = f"{algorithm_title} tree" if isinstance(fit_result.model, TreeModel) else algorithm_title
    print_model(title, fit_result.model, max_depth, all_categories, fit_result.pruning_note)


def print_model(title: str, model: Model, max_depth: int | None, all_categories: bool, note: str = "") -> None:
    """Print a heading, followed by a tree down to `max_depth`, a rule list, or an ensemble's feature importances."""
    print(f"{title}: {format_model_size(model)} {note}".rstrip())
    if isinstance(model, Ensemble):
        print(_format_importances(model))
        return
    text = export_text(model, max_depth=max_depth, all_categories=all_categories)
    print(text, end="")
    if not all_categories and _SHORTENED_LIST_PATTERN.search(text):
        print(
            "Long lists of categories are shortened. `triarbor fit` and `show` print them whole with --all-categories."
        )
    if not isinstance(model, TreeModel):
        return
    if max_depth is not None and max_depth < model.depth:
        print(f"Truncated at depth {max_depth}. `triarbor show` prints the entire tree of a model saved with --output.")
    if model.depth and any(column.has_missing for column in model.schema.columns):
        print(describe_missing_routing(model))


def _format_importances(model: Ensemble) -> str:
    """Return a table of the most important features, in descending order."""
    importances = model.importances
    feature_indices = (-importances).argsort(kind="stable")[:_MAX_PRINTED_IMPORTANCES]
    rows = [("", "importance")]
    for feature_index in feature_indices:
        rows.append((model.schema.columns[feature_index].name, f"{importances[feature_index]:.3f}"))
    return format_table(rows)


def print_scores(fold_results: list[FoldResult]) -> None:
    """Print the score tables for the held-out rows of `fold_results`, which may be empty."""
    tables = build_score_tables(fold_results) if fold_results else []
    print("\n\n".join(f"{heading}\n{format_table(rows)}" for heading, rows in tables))
