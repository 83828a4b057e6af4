"""The CASE form of the SQL export: one tree or rule list as one expression.

Each builder's `build_expression` takes `results`, a SQL literal for each node or rule, and returns an expression that
evaluates to the entry that applies to the row.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np

from triarbor.export.codegen.sql.dialects.base import Dialect
from triarbor.export.codegen.sql.expressions import MAX_OPERANDS, build_coalesce, join_operands, split_into_chunks
from triarbor.model.layout import DISTRIBUTE_FRACTIONALLY, STOP_AT_NODE
from triarbor.model.rule_set import RuleSet
from triarbor.model.traversal import (
    CategorySet,
    Condition,
    Interval,
    Missing,
    PathConstraint,
    get_node_splits,
    intersect_conditions,
    iter_paths,
)
from triarbor.model.tree_model import TreeModel

_INDENT = "  "


def _build_predicate(condition: Condition, dialect: Dialect) -> str:
    """Return a predicate that is true where `condition` holds. A comparison with a missing value is NULL."""
    column = condition.column
    name = dialect.quote_name(column.name)
    if isinstance(condition, Missing):
        return f"{name} IS NULL"

    if isinstance(condition, Interval) and column.kind == "ordinal":
        codes = tuple(code for code in range(len(column.categories)) if condition.lower < code <= condition.upper)
        condition = CategorySet(column, codes)
    if isinstance(condition, CategorySet):
        categories = [dialect.format_category(column, code) for code in condition.codes]
        if not categories:
            return "FALSE"
        if len(categories) == 1:
            return f"{name} = {categories[0]}"
        return f"{name} IN ({', '.join(categories)})"

    comparisons = []
    if math.isfinite(condition.lower):
        comparisons.append(f"{name} > {dialect.format_threshold(condition.lower, column)}")
    if math.isfinite(condition.upper):
        comparisons.append(f"{name} <= {dialect.format_threshold(condition.upper, column)}")
    if not comparisons:
        return f"{name} IS NOT NULL"
    return " AND ".join(comparisons)


class RuleCaseBuilder:
    """Writes a rule list as one CASE with a WHEN for each rule."""

    def __init__(self, model: RuleSet, dialect: Dialect) -> None:
        self._rule_predicates = []
        for rule_index in range(len(model.clauses) - 1):  # the last rule is the default, and has no conditions
            predicates = [_build_predicate(condition, dialect) for condition in model.get_conditions(rule_index)]
            self._rule_predicates.append(join_operands(" AND ", predicates))

    def build_expression(self, results: list[str]) -> str:
        """Return the entry of `results` for the first rule that matches."""
        *rule_results, default_result = results
        if not rule_results:
            return default_result
        when_clauses = "".join(
            f"\n  WHEN {predicate} THEN {result}"
            for predicate, result in zip(self._rule_predicates, rule_results, strict=True)
        )
        return f"CASE{when_clauses}\n  ELSE {default_result}\nEND"


class IndexedRuleCaseBuilder:
    """Writes a long rule list, whose conditions an earlier stage has evaluated once for all outputs.

    `index_name` is the column in which that stage stores the index of the first rule that matches.
    """

    def __init__(self, index_name: str) -> None:
        self._index_name = index_name

    def build_expression(self, results: list[str]) -> str:
        """Return the entry of `results` at the rule index, as a search tree of CASE expressions."""
        branches = list(enumerate(results))  # the last rule index of each branch, and its result
        while len(branches) > 1:
            branches = [self._merge_branches(chunk) for chunk in split_into_chunks(branches, MAX_OPERANDS)]
        _, expression = branches[0]
        return expression

    def _merge_branches(self, branches: list[tuple[int, str]]) -> tuple[int, str]:
        """Return one branch whose result selects among the consecutive `branches`."""
        when_clauses = "".join(
            f" WHEN {self._index_name} <= {last_index} THEN {result}"
            for (last_index, result), (_, next_result) in pairwise(branches)
            if result != next_result
        )
        last_index, last_result = branches[-1]
        if not when_clauses:
            return last_index, last_result
        return last_index, f"\nCASE{when_clauses} ELSE {last_result} END"


class TreeCaseBuilder:
    """Writes a tree as nested CASE expressions that stay within the nesting limits of the databases.

    One CASE covers a path from a node to a leaf, and always continues into the child that needs the deepest nesting.
    Only the other children are nested, so nesting grows with the logarithm of the leaf count and not with the depth.
    """

    def __init__(self, model: TreeModel, dialect: Dialect) -> None:
        tree = model.tree
        self._model = model
        self._dialect = dialect
        self._children = [tree.children(node_id) for node_id in range(tree.node_count)]
        self._default_branches = tree.nodes["default_branch"].tolist()
        self._is_multiway = tree.is_multiway.tolist()
        self._can_stop_at_node = _mark_stopping_nodes(model)
        self._nesting_depths = _compute_nesting_depths(self._children)
        self._branch_predicates_by_node: dict[int, list[str]] = {}

    def build_expression(self, results: list[str]) -> str:
        """Return the entry of `results` for the node where a row stops, if it is not distributed fractionally."""
        constant_results = self._find_constant_results(results)
        return self._build_subtree_case(0, results, constant_results, outer_indent="")

    def build_fractional_expression(self, results: list[str]) -> str:
        """Return the sum of `results`, each weighted by the fraction of the row that stops at its node.

        A row without missing values reaches one node only, so it takes the cheaper `build_expression`.
        """
        zero = self._dialect.format_double(0)
        terms = [
            f"\n  {fraction} * {results[node_id]}"
            for node_id, fraction in self._node_fractions
            if results[node_id] != zero
        ]
        weighted_sum = join_operands(" +", terms) if terms else zero

        columns = self._model.schema.columns
        names = [self._dialect.quote_name(columns[feature].name) for feature in self._model.used_features]
        is_complete = join_operands(" AND ", [f"{name} IS NOT NULL" for name in names])
        return f"CASE WHEN {is_complete} THEN {self.build_expression(results)} ELSE {weighted_sum}\nEND"

    def _find_constant_results(self, results: list[str]) -> list[str | None]:
        """Return for each node the one result that its subtree can give, or None if there are several."""
        constant_results: list[str | None] = list(results)
        for node_id in reversed(range(len(results))):
            children = self._children[node_id]
            if not children:
                continue
            possible_results = {constant_results[child] for child in children}
            if self._can_stop_at_node[node_id]:
                possible_results.add(results[node_id])
            constant_results[node_id] = possible_results.pop() if len(possible_results) == 1 else None
        return constant_results

    def _build_subtree_case(
        self, node_id: int, results: list[str], constant_results: list[str | None], outer_indent: str
    ) -> str:
        """Return the expression for the subtree of `node_id`. `outer_indent` is the indentation of its END."""
        indent = outer_indent + _INDENT
        when_clauses = []
        while constant_results[node_id] is None:
            children = self._children[node_id]
            predicates = self._get_branch_predicates(node_id)
            inlined_child = max(reversed(children), key=self._nesting_depths.__getitem__)  # the last, in a tie
            for child, predicate in zip(children, predicates, strict=True):
                if child != inlined_child:
                    child_case = self._build_subtree_case(child, results, constant_results, indent)
                    when_clauses.append(f"\n{indent}WHEN {predicate} THEN {child_case}")
            if self._can_stop_at_node[node_id]:
                inlined_predicate = predicates[children.index(inlined_child)]
                when_clauses.append(f"\n{indent}WHEN ({inlined_predicate}) IS NOT TRUE THEN {results[node_id]}")
            node_id = inlined_child

        last_result = str(constant_results[node_id])
        if not when_clauses:
            return last_result
        return f"CASE{''.join(when_clauses)}\n{indent}ELSE {last_result}\n{outer_indent}END"

    def _get_branch_predicates(self, node_id: int) -> list[str]:
        """Return for each child of `node_id` the predicate of the rows that go there. The result is cached."""
        if node_id not in self._branch_predicates_by_node:
            splits = get_node_splits(self._model, node_id)
            self._branch_predicates_by_node[node_id] = [
                self._build_branch_predicate(node_id, splits, branch) for branch in range(len(splits[0]))
            ]
        return self._branch_predicates_by_node[node_id]

    def _build_branch_predicate(self, node_id: int, splits: list[list[Condition]], branch: int) -> str:
        """Return the predicate of the rows that take `branch`. `splits` are the primary split and its surrogates."""
        primary_split = splits[0]
        is_missing_branch = isinstance(primary_split[branch], Missing)
        if is_missing_branch and not self._is_multiway[node_id]:
            # This is the default branch, so it also takes the categories that the node never saw.
            sibling_predicate = _build_predicate(primary_split[1 - branch], self._dialect)
            return f"({sibling_predicate}) IS NOT TRUE"

        is_default_branch = branch == self._default_branches[node_id]
        predicates = []
        for split in splits:
            if split is splits[-1] and not is_default_branch:
                # Nothing follows in the COALESCE, so NULL and FALSE are equivalent.
                predicates.append(_build_predicate(split[branch], self._dialect))
            else:
                predicates.append(self._build_nullable_predicate(split, branch))
        if is_default_branch and not is_missing_branch:
            predicates.append("TRUE")
        return build_coalesce(predicates)

    def _build_nullable_predicate(self, split: list[Condition], branch: int) -> str:
        """Return whether `split` selects `branch`, or NULL if the value is missing or a category that it omits."""
        predicate = _build_predicate(split[branch], self._dialect)
        if not isinstance(split[branch], CategorySet):
            return predicate
        listed_code_count = sum(len(condition.codes) for condition in split if isinstance(condition, CategorySet))
        if listed_code_count == split[0].column.n_codes:
            return predicate
        sibling_predicate = _build_predicate(split[1 - branch], self._dialect)
        return f"CASE WHEN {predicate} THEN TRUE WHEN {sibling_predicate} THEN FALSE END"

    @cached_property
    def _node_fractions(self) -> list[tuple[int, str]]:
        """Each node where a row can stop, with the expression for the fraction of the row that does.

        The expression has one factor per column on the node's path, however often the path splits on that column.
        """
        node_fractions = []
        for node_id, constraint_by_column in self._iter_stopping_paths():
            factors = [self._build_fraction_factor(constraint) for constraint in constraint_by_column.values()]
            node_fractions.append((node_id, join_operands(" * ", factors)))
        return node_fractions

    def _iter_stopping_paths(self) -> Iterator[tuple[int, dict[str, PathConstraint]]]:
        """Yield each node where a row can stop, with the constraints, by column name, on the rows that do."""
        for visit, constraint_by_column in iter_paths(self._model):
            node_id = visit.node_id
            if not self._children[node_id]:
                yield node_id, constraint_by_column
            elif self._can_stop_at_node[node_id]:
                yield node_id, self._add_empty_branch_constraint(node_id, constraint_by_column)

    def _add_empty_branch_constraint(
        self, node_id: int, constraint_by_column: dict[str, PathConstraint]
    ) -> dict[str, PathConstraint]:
        """Return `constraint_by_column` restricted to the categories for which `node_id` has no child."""
        assert self._default_branches[node_id] == DISTRIBUTE_FRACTIONALLY
        (split,) = get_node_splits(self._model, node_id)
        column = split[0].column
        listed_codes = {code for condition in split if isinstance(condition, CategorySet) for code in condition.codes}
        unlisted_codes = tuple(code for code in range(column.n_codes or 0) if code not in listed_codes)

        path_condition = None
        if column.name in constraint_by_column:
            path_condition = constraint_by_column[column.name].condition
        condition = intersect_conditions(path_condition, CategorySet(column, unlisted_codes))
        return constraint_by_column | {column.name: PathConstraint(condition, fraction=0.0, accepts_missing=False)}

    def _build_fraction_factor(self, constraint: PathConstraint) -> str:
        """Return an expression: `constraint.fraction` for a missing value, 1 if the condition holds, and else 0."""
        condition = constraint.condition
        assert isinstance(condition, Interval | CategorySet)
        is_missing = _build_predicate(Missing(condition.column), self._dialect)
        is_satisfied = _build_predicate(condition, self._dialect)
        fraction = self._dialect.format_double(constraint.fraction)
        return f"CASE WHEN {is_missing} THEN {fraction} WHEN {is_satisfied} THEN 1 ELSE 0 END"


def _mark_stopping_nodes(model: TreeModel) -> list[bool]:
    """Return for each internal node whether a row can stop there: by its default branch, or at an empty branch."""
    tree = model.tree
    code_counts = np.array([column.n_codes or 0 for column in model.schema.columns])
    listed_code_counts = tree.get_primary_field("n_categories", 0)
    has_empty_branch = tree.is_multiway & (listed_code_counts < code_counts[tree.feature])
    stops_by_default = tree.nodes["default_branch"] == STOP_AT_NODE
    return (has_empty_branch | stops_by_default).tolist()


def _compute_nesting_depths(children_by_node: list[range]) -> list[int]:
    """Return how deeply the CASE expressions of each node's subtree nest, if its deepest child is not nested."""
    nesting_depths = [0] * len(children_by_node)
    for node_id in reversed(range(len(children_by_node))):
        child_depths = sorted(nesting_depths[child] for child in children_by_node[node_id])
        if child_depths:
            nesting_depths[node_id] = max(child_depths[-1], child_depths[-2] + 1)
    return nesting_depths
