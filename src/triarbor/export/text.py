"""Export of a model as indented text."""

from typing import Any

from triarbor.formatting.nodes import NodeFormatter
from triarbor.formatting.values import escape_text
from triarbor.inspection.model_access import DisplayNames, get_model, rename_model
from triarbor.inspection.rules import rules
from triarbor.model.ensemble import Ensemble
from triarbor.model.traversal import walk_tree
from triarbor.model.tree_model import TreeModel

_MAX_INDENTED_DEPTH = 50  # deeper nodes show their depth as a number, since indentation grows quadratically


def export_text(
    model: Any,
    *,
    feature_names: DisplayNames | None = None,
    class_names: DisplayNames | None = None,
    max_depth: int | None = None,
    all_categories: bool = False,
) -> str:
    """Return a model as indented text, with one line per node.

    Each line has the condition that leads to the node, and its sample count. `->` precedes a prediction.

    Parameters
    ----------
    model : fitted estimator
        A tree, an ensemble (every tree is listed) or a rule list (its rules are listed).
    feature_names : list or dict, default=None
        Names to display: a list in the model's feature order, or a dict keyed by the model's feature names.
    class_names : list or dict, default=None
        Names to display: a list in the order of `classes_`, or a dict keyed by class label.
    max_depth : int, default=None
        Nodes below this depth are omitted, and "..." marks their ancestor. None lists every node.
    all_categories : bool, default=False
        If True, a condition lists all its categories. Otherwise a list of over 20 is shortened.

    Returns
    -------
    text : str
        The text, which ends with a newline.

    Examples
    --------
    >>> from triarbor import CARTClassifier, export_text
    >>> model = CARTClassifier(pruning="none").fit([[1], [2], [3], [4]], ["no", "no", "yes", "yes"])
    >>> print(export_text(model, feature_names=["age"]), end="")
    y (4 rows: no 2, yes 2)
    |-- age <= 2.5 -> no (2 rows)
    |-- age > 2.5 -> yes (2 rows)
    """
    renamed_model = rename_model(get_model(model), feature_names, class_names)
    if isinstance(renamed_model, Ensemble):
        return "\n".join(
            f"Tree {tree_index}: {_format_tree(tree_model, max_depth, all_categories)}"
            for tree_index, tree_model in enumerate(renamed_model.tree_models)
        )
    if isinstance(renamed_model, TreeModel):
        return _format_tree(renamed_model, max_depth, all_categories)
    return f"{rules(renamed_model)}\n"


def _format_tree(model: TreeModel, max_depth: int | None, all_categories: bool) -> str:
    """Return one line per node down to `max_depth`, in preorder."""
    formatter = NodeFormatter(model, all_categories)
    is_leaf = model.tree.is_leaf.tolist()
    lines = []
    for visit in walk_tree(model, max_depth):
        node_id = visit.node_id
        is_root = node_id == 0
        is_truncated = visit.depth == max_depth and not is_leaf[node_id]
        shows_prediction = is_truncated or is_leaf[node_id]

        if is_root:
            line = escape_text(model.target_name)
        else:
            line = _format_indentation(visit.depth) + formatter.format_branch(visit)
        if shows_prediction:
            line += f" -> {formatter.format_prediction(node_id)}"

        size = formatter.format_size(node_id)
        class_counts = formatter.format_class_counts(node_id) if shows_prediction or is_root else ""
        line += f" ({size}: {class_counts})" if class_counts else f" ({size})"
        if is_truncated:
            line += " ..."
        lines.append(line)
    return "\n".join(lines) + "\n"


def _format_indentation(depth: int) -> str:
    if depth <= _MAX_INDENTED_DEPTH:
        return "|   " * (depth - 1) + "|-- "
    return "|   " * _MAX_INDENTED_DEPTH + f"[depth {depth}] "
