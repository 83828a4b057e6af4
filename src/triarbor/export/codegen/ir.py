"""The intermediate representation (IR) of a model: a flat list of instructions that refer to each other by index.

The Python, ONNX and table-form SQL exports and the HTML report all interpret it. A "target" is the index of the
instruction to run next. A surrogate split becomes the target for missing values of the split before it, and a rule
list becomes a chain in which a failed condition jumps to the next rule.
"""

import math
from typing import NamedTuple

from triarbor.export.codegen.submodels import Submodel
from triarbor.model.float_widths import widen_float32_threshold
from triarbor.model.layout import DISTRIBUTE_FRACTIONALLY, STOP_AT_NODE
from triarbor.model.rule_set import RuleSet
from triarbor.model.traversal import CategorySet, Condition, Interval, get_node_splits
from triarbor.model.tree_model import TreeModel

_NO_TARGET = -1


class Compare(NamedTuple):
    """Jump according to the comparison of a column's value with a threshold."""

    column_name: str
    threshold: float
    left_target: int  # target if value <= threshold
    right_target: int  # target if value > threshold
    missing_target: int  # target if the value is missing


class Match(NamedTuple):
    """Jump according to the category code of a column's value."""

    column_name: str
    target_by_code: dict[int, int]  # target for each listed code
    unmatched_target: int  # target for any other code
    missing_target: int  # target if the value is missing


class WeightedBranch(NamedTuple):
    """Continue at two targets, each with a fraction of the row's current weight."""

    first_target: int
    first_fraction: float  # factor on the weight that goes to the first target
    second_target: int
    second_fraction: float  # factor on the weight that goes to the second target


class LeafOutput(NamedTuple):
    """Add `values`, times the row's current weight, to consecutive raw predictions, and stop."""

    first_output: int  # index of the raw prediction to which `values[0]` is added
    values: list[float]


Instruction = Compare | Match | WeightedBranch | LeafOutput


class _Segment(NamedTuple):
    """The values above the previous segment and up to `upper_bound`, inclusive, which all have the same target."""

    upper_bound: float
    target: int


class ModelIR:
    """The instructions that evaluate `submodels`.

    With `compares_codes`, no `Match` is emitted: a category is found by `Compare` instructions on its code.

    Attributes
    ----------
    steps : list of Instruction
        The instructions of all submodels.
    starts : list of int
        The index of each submodel's first instruction. Node `i` of a tree is at that index plus `i`.
    """

    def __init__(self, submodels: list[Submodel], compares_codes: bool = False) -> None:
        self._compares_codes = compares_codes
        self.instructions: list[Instruction] = []
        self.entry_points: list[int] = []
        for submodel in submodels:
            if isinstance(submodel.model, TreeModel):
                self.entry_points.append(self._add_tree(submodel.model, submodel.first_output))
            else:
                self.entry_points.append(self._add_rules(submodel.model))

    # Each `_add_*` method appends instructions, and returns the index of the one to run first.

    def _add_instruction(self, instruction: Instruction) -> int:
        self.instructions.append(instruction)
        return len(self.instructions) - 1

    def _add_tree(self, model: TreeModel, first_output: int) -> int:
        """Add one instruction per node, in node order, followed by the auxiliary instructions of the splits."""
        tree = model.tree
        root_index = len(self.instructions)
        weights = tree.nodes["weight"].tolist()
        is_multiway = tree.is_multiway.tolist()
        self.instructions += [LeafOutput(first_output, values) for values in model.outputs.tolist()]

        for node_id, default_branch in enumerate(tree.nodes["default_branch"].tolist()):
            children = tree.children(node_id)
            if not children:
                continue
            child_targets = [root_index + child for child in children]

            stop_target = _NO_TARGET  # a copy of the node's output, for the rows that go to no child
            if is_multiway[node_id] or default_branch == STOP_AT_NODE:
                stop_target = self._add_instruction(self.instructions[root_index + node_id])

            if default_branch == DISTRIBUTE_FRACTIONALLY:
                fractions = [weights[child] / weights[node_id] for child in children]
                next_target = self._add_weighted_branches(child_targets, fractions)
            elif default_branch == STOP_AT_NODE:
                next_target = stop_target
            else:
                next_target = child_targets[default_branch]

            # From the last surrogate to the primary split, so that each can jump to the one after it.
            for conditions in reversed(get_node_splits(model, node_id)):
                unmatched_target = stop_target if is_multiway[node_id] else next_target
                next_target = self._add_split(conditions, child_targets, unmatched_target, missing_target=next_target)
            # The primary split's first instruction was appended last, and replaces the node's output.
            self.instructions[root_index + node_id] = self.instructions.pop()
        return root_index

    def _add_weighted_branches(self, targets: list[int], fractions: list[float]) -> int:
        """Add a chain of two-way branches that sends `fractions[i]` of a row to `targets[i]`."""
        tail_target = targets[-1]
        tail_fraction = fractions[-1]
        for branch in reversed(range(len(targets) - 1)):
            instruction = WeightedBranch(targets[branch], fractions[branch], tail_target, tail_fraction)
            tail_target = self._add_instruction(instruction)
            tail_fraction = 1.0  # the rest of the chain applies its fractions itself
        return tail_target

    def _add_rules(self, model: RuleSet) -> int:
        """Add the rules from last to first, so that each failed condition can jump to the next rule."""
        next_rule_target = _NO_TARGET  # never used, since the last rule has no conditions
        for rule_index in reversed(range(len(model.clauses))):
            target = self._add_instruction(LeafOutput(0, model.outputs[rule_index].tolist()))
            for condition in reversed(model.get_conditions(rule_index)):
                target = self._add_split(
                    [condition], [target], unmatched_target=next_rule_target, missing_target=next_rule_target
                )
            next_rule_target = target
        return next_rule_target

    def _add_split(
        self, conditions: list[Condition], targets: list[int], unmatched_target: int, missing_target: int
    ) -> int:
        """Add a jump to `targets[i]` where `conditions[i]` holds. All `conditions` are on the same column.

        A value that satisfies none of them goes to `unmatched_target`, and a missing value to `missing_target`.
        """
        column = conditions[0].column
        branches = list(zip(conditions, targets, strict=True))
        if column.kind == "category":
            target_by_code = {
                code: target
                for condition, target in branches
                if isinstance(condition, CategorySet)
                for code in condition.codes
            }
            if not self._compares_codes:
                return self._add_instruction(Match(column.name, target_by_code, unmatched_target, missing_target))
            intervals = [(code - 1.0, float(code), target) for code, target in target_by_code.items()]
        else:
            intervals = [
                (condition.lower, condition.upper, target)
                for condition, target in branches
                if isinstance(condition, Interval)
            ]
        segments = _build_segments(intervals, unmatched_target)
        if column.single_precision:
            segments = [_Segment(widen_float32_threshold(upper_bound), target) for upper_bound, target in segments]
        return self._add_binary_search(column.name, segments, missing_target)

    def _add_binary_search(self, column_name: str, segments: list[_Segment], missing_target: int) -> int:
        """Add a balanced tree of comparisons that jumps to the target of the segment that contains the value."""
        if len(segments) == 1:
            return segments[0].target
        middle = len(segments) // 2
        left_target = self._add_binary_search(column_name, segments[:middle], missing_target)
        right_target = self._add_binary_search(column_name, segments[middle:], missing_target)
        threshold = segments[middle - 1].upper_bound
        return self._add_instruction(Compare(column_name, threshold, left_target, right_target, missing_target))


def _build_segments(intervals: list[tuple[float, float, int]], unmatched_target: int) -> list[_Segment]:
    """Return ascending segments that cover all numbers, from disjoint `(lower_bound, upper_bound, target)` intervals.

    Values outside every interval get `unmatched_target`.
    """
    segments = []
    covered_bound = -math.inf
    for lower_bound, upper_bound, target in sorted(intervals):
        if lower_bound > covered_bound:
            segments.append(_Segment(lower_bound, unmatched_target))
        segments.append(_Segment(upper_bound, target))
        covered_bound = upper_bound
    if covered_bound < math.inf:
        segments.append(_Segment(math.inf, unmatched_target))
    elif len(segments) == 1:
        # A single segment would produce no comparison, and one is needed to route missing values.
        segments.append(segments[0])
    return segments
