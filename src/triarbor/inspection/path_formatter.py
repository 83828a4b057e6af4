"""The decision path of each row through a tree, as text."""

import math
from typing import NamedTuple

from triarbor.engine import TreePredictor
from triarbor.formatting.nodes import NodeFormatter
from triarbor.formatting.values import escape_text, format_condition, format_quantity, format_value
from triarbor.model.layout import DISTRIBUTE_FRACTIONALLY
from triarbor.model.schema import Column
from triarbor.model.traversal import CategorySet, Condition, Interval, Missing, get_node_splits
from triarbor.model.tree_model import TreeModel
from triarbor.utils.arrays import Array
from triarbor.utils.parallel import Executor

_MAX_LEAVES = 6  # per row; one that is distributed fractionally may reach many more
_INDENT = "  "

_Row = dict[str, float]  # the encoded, unbinned value of each feature, by name


class _Assignment(NamedTuple):
    """A node where a row stops. The field order makes assignments sort by fraction."""

    fraction: float
    node_id: int


class _PendingNode(NamedTuple):
    node_id: int
    indent: str  # of the lines for the node and its descendants
    branch_line: str  # the indented line for the branch that leads to the node; "" for the root


class PathFormatter:
    """Describes decision paths in `model`. The predictor routes the rows, so a path cannot contradict `predict`."""

    def __init__(self, model: TreeModel) -> None:
        self._model = model
        self._tree = model.tree
        self._node_formatter = NodeFormatter(model)

    def format_paths(self, X_encoded: Array, X_unbinned: Array, executor: Executor) -> list[list[str]]:
        """Return the lines for each row. `X_encoded` is routed, and `X_unbinned` supplies the values to display."""
        assignments_by_row: list[list[_Assignment]] = [[] for _ in X_encoded]
        for row_indices, node_ids, fractions in TreePredictor(self._tree).iter_assignments(X_encoded, executor):
            for row_index, node_id, fraction in zip(
                row_indices.tolist(), node_ids.tolist(), fractions.tolist(), strict=True
            ):
                assignments_by_row[row_index].append(_Assignment(fraction, node_id))

        feature_names = [column.name for column in self._model.schema.columns]
        paths = []
        for values, assignments in zip(X_unbinned, assignments_by_row, strict=True):
            row = dict(zip(feature_names, values.tolist(), strict=True))
            paths.append(self._format_row(row, assignments))
        return paths

    def _format_row(self, row: _Row, assignments: list[_Assignment]) -> list[str]:
        """Return the paths to the `_MAX_LEAVES` largest of `assignments`, and a line that sums up the rest."""
        largest_assignments = sorted(assignments, reverse=True)[:_MAX_LEAVES]
        fraction_by_node = {node_id: fraction for fraction, node_id in largest_assignments}
        lines = self._format_branches(row, fraction_by_node)
        omitted_count = len(assignments) - len(largest_assignments)
        if omitted_count:
            omitted_fraction = 1 - sum(fraction_by_node.values())
            omitted_leaves = format_quantity(omitted_count, "more leaf", "more leaves")
            lines.append(f"The other {omitted_fraction:.1%} ends in {omitted_leaves}.")
        return lines

    def _format_branches(self, row: _Row, fraction_by_node: dict[int, float]) -> list[str]:
        """Return the lines for the paths from the root to the nodes in `fraction_by_node`, in preorder."""
        path_node_ids = self._collect_ancestors(list(fraction_by_node))
        lines = []
        stack = [_PendingNode(node_id=0, indent="", branch_line="")]
        while stack:
            node_id, indent, branch_line = stack.pop()
            if branch_line:
                lines.append(branch_line)
            if node_id in fraction_by_node:
                lines += [indent + line for line in self._format_stop(node_id, row, fraction_by_node[node_id])]
                continue

            splits = get_node_splits(self._model, node_id)
            column = splits[0][0].column
            children = self._tree.children(node_id)
            branches = [branch for branch, child_id in enumerate(children) if child_id in path_node_ids]
            is_fractional = self._tree.nodes["default_branch"][node_id] == DISTRIBUTE_FRACTIONALLY
            if is_fractional and math.isnan(row[column.name]):
                lines.append(
                    f"{indent}{describe_value(column, math.nan)}, "
                    "so the row goes down every branch in part, and the predictions are averaged:"
                )
                weights = self._tree.nodes["weight"]
                for branch in reversed(branches):
                    fraction = weights[children[branch]] / weights[node_id]
                    line = f"{indent}- {fraction:.1%} as if {format_condition(splits[0][branch])}"
                    stack.append(_PendingNode(children[branch], indent + _INDENT, line))
            else:
                branch = branches[0]
                line = indent + _describe_decision([conditions[branch] for conditions in splits], row)
                stack.append(_PendingNode(children[branch], indent, line))
        return lines

    def _collect_ancestors(self, node_ids: list[int]) -> set[int]:
        """Return `node_ids` together with all their ancestors."""
        ancestor_ids = set()
        for node_id in node_ids:
            while node_id >= 0 and node_id not in ancestor_ids:
                ancestor_ids.add(node_id)
                node_id = int(self._tree.parent[node_id])
        return ancestor_ids

    def _format_stop(self, node_id: int, row: _Row, fraction: float) -> list[str]:
        """Return the lines for a node where `fraction` of `row` stops: a leaf, or a node with no branch for it."""
        lines = []
        if self._tree.children(node_id):
            column = get_node_splits(self._model, node_id)[0][0].column
            value_text = describe_value(column, row[column.name])
            lines.append(f"{value_text}, for which this node has no branch, so the row gets the node's prediction")
        formatter = self._node_formatter
        counts = ": ".join(filter(None, [formatter.format_size(node_id), formatter.format_class_counts(node_id)]))
        prediction_line = f"-> {formatter.format_prediction(node_id)} (node {node_id}, {counts})"
        if fraction < 1:
            prediction_line += f", for {fraction:.1%} of the row"
        return [*lines, prediction_line]


def describe_value(column: Column, value: float) -> str:
    """Return text such as "age is 30" or "age is missing", for the encoded `value` of `column`."""
    name = escape_text(column.name)
    if not math.isnan(value):
        return f"{name} is {format_value(value, column)}"
    if column.has_categories:  # a category that was not seen in training may be encoded as NaN too
        return f"{name} is missing or unseen"
    return f"{name} is missing"


def _describe_decision(conditions: list[Condition], row: _Row) -> str:
    """Return why `row` takes a branch, whose `conditions` are that of the primary split and those of the surrogates."""
    primary_condition, *surrogate_conditions = conditions
    if _is_satisfied(primary_condition, row):
        return _format_satisfied_condition(primary_condition, row)

    value = row[primary_condition.column.name]
    cause = describe_value(primary_condition.column, value)
    if not math.isnan(value):
        cause += ", which no training row at this node had"
    surrogate = next((condition for condition in surrogate_conditions if _is_satisfied(condition, row)), None)
    if surrogate is None:
        routing = "takes the branch for missing values"
    else:
        routing = f"follows the surrogate split {_format_satisfied_condition(surrogate, row)}"
    return f"{cause}, so the row {routing}, as if {format_condition(primary_condition)}"


def _is_satisfied(condition: Condition, row: _Row) -> bool:
    value = row[condition.column.name]
    if isinstance(condition, Interval):
        return condition.lower < value <= condition.upper
    if isinstance(condition, CategorySet):
        return value in condition.codes
    return math.isnan(value)


def _format_satisfied_condition(condition: Condition, row: _Row) -> str:
    """Return `condition` followed by the value in `row`, unless the condition allows only that value."""
    text = format_condition(condition)
    if isinstance(condition, Missing) or (isinstance(condition, CategorySet) and len(condition.codes) == 1):
        return text
    return f"{text} (it is {format_value(row[condition.column.name], condition.column)})"
