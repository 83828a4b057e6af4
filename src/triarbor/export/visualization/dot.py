"""Export of a tree in Graphviz's DOT language."""

import re
from typing import Any

from triarbor.export.visualization.colors import EDGE_COLOR, NODE_BORDER_COLOR
from triarbor.export.visualization.node_views import NodeView, NodeViewBuilder
from triarbor.formatting.values import escape_text
from triarbor.inspection.model_access import DisplayNames, get_tree_model, rename_model

# In points.
_MIN_EDGE_WIDTH = 1
_EDGE_WIDTH_RANGE = 7


def export_dot(
    model: Any,
    *,
    feature_names: DisplayNames | None = None,
    class_names: DisplayNames | None = None,
    max_depth: int | None = None,
) -> str:
    """Return a tree as Graphviz source code.

    Parameters
    ----------
    model : fitted estimator
        A single tree. For an ensemble, pass one of its `estimators_`.
    feature_names : list or dict, default=None
        Names to display: a list in the model's feature order, or a dict keyed by the model's feature names.
    class_names : list or dict, default=None
        Names to display: a list in the order of `classes_`, or a dict keyed by class label.
    max_depth : int, default=None
        Nodes below this depth are omitted. None exports every node.

    Returns
    -------
    source : str
        A directed graph in the DOT language.

    Examples
    --------
    >>> from triarbor import CARTClassifier, export_dot
    >>> model = CARTClassifier(pruning="none").fit([[1], [2], [3], [4]], ["no", "no", "yes", "yes"])
    >>> export_dot(model).splitlines()[0]
    'digraph tree {'
    """
    tree_model = rename_model(get_tree_model(model), feature_names, class_names)
    builder = NodeViewBuilder(tree_model)
    graph_label = _quote_label(escape_text(tree_model.target_name), builder.format_missing_value_note())
    statements = [
        f"graph [label={graph_label}]",
        "graph [labelloc=t, fontname=Helvetica, ordering=out]",
        f'node [shape=box, style="rounded,filled", color="{NODE_BORDER_COLOR}", fillcolor=white, fontname=Helvetica]',
        f'edge [color="{EDGE_COLOR}", arrowhead=none, fontname=Helvetica]',
    ]
    for view in builder.iter_views(tree_model.depth if max_depth is None else max_depth):
        statements.append(_format_node(view))
        if view.depth > 0:
            statements.append(_format_edge(tree_model.tree.parent[view.node_id], view))
    body = "".join(f"  {statement};\n" for statement in statements)
    return "digraph tree {\n" + body + "}\n"


def _format_node(view: NodeView) -> str:
    attributes = f"label={_quote_label(view.title, *view.lines, view.truncation_note)}"
    if view.fill_color:
        attributes += f', fillcolor="{view.fill_color}"'
    return f"{view.node_id} [{attributes}]"


def _format_edge(parent_id: int, child_view: NodeView) -> str:
    line_width = _MIN_EDGE_WIDTH + _EDGE_WIDTH_RANGE * child_view.weight_fraction
    attributes = f"label={_quote_label(child_view.edge_label)}, penwidth={line_width:.1f}"
    if child_view.is_default_branch:
        attributes += ", style=dashed"
    return f"{parent_id} -> {child_view.node_id} [{attributes}]"


def _quote_label(*lines: str) -> str:
    """Return the non-empty `lines` as one DOT string literal."""
    return '"' + "\\n".join(_escape_line(line) for line in lines if line) + '"'


def _escape_line(line: str) -> str:
    """Escape quotes, backslashes and HTML entities. Graphviz interprets entities even in a plain string."""
    line = re.sub(r"&(?=#?\w+;)", "&amp;", line)
    return line.replace("\\", "\\\\").replace('"', '\\"')
