"""An interpreter for the IR as an ONNX `Loop`.

ONNX's tree operators support neither surrogate splits nor fractional instances, so the loop uses ordinary operators.
Its state is a list of visits, each a fraction of one row at one instruction. Every iteration advances all visits by
one instruction, until none moves. Tensors are passed by name, as `GraphBuilder` returns them.
"""

from typing import NamedTuple

import numpy as np
from onnx import GraphProto

from triarbor.export.codegen.ir import Compare, Instruction, LeafOutput, Match, ModelIR, WeightedBranch
from triarbor.export.codegen.onnx_graph import GraphBuilder, TensorSpec
from triarbor.export.codegen.submodels import AdditiveModel
from triarbor.model.schema import Column
from triarbor.utils.arrays import Array

_NO_INDEX = -1
_MATCH_KEY_STRIDE = 1 << 32  # a `Match` is looked up by its instruction index times this, plus the category code


class _InstructionRecord(NamedTuple):
    """Any instruction in the form of a comparison. One that compares nothing has equal left and right targets."""

    left_target: int
    right_target: int
    missing_target: int
    column_index: int = 0
    threshold: float = 0.0
    fraction: float = 1.0  # factor on the visit's fraction
    fork_target: int = _NO_INDEX  # for a `WeightedBranch`, where a new visit starts
    fork_fraction: float = 0.0  # factor on the new visit's fraction
    leaf_index: int = _NO_INDEX  # for a `LeafOutput`, its index in `_InstructionTable.leaves`


_INSTRUCTION_DTYPE = np.dtype(
    [
        (name, np.int64 if field_type is int else np.float64)
        for name, field_type in _InstructionRecord.__annotations__.items()
    ]
)


class _InstructionTable(NamedTuple):
    """The IR as the constants that the loop reads."""

    records: Array  # _INSTRUCTION_DTYPE, shape (n_instructions,)
    target_by_match_key: dict[int, int]  # overrides the record's left and right targets
    leaves: list[LeafOutput]


class _Visits(NamedTuple):
    """The loop's state: the names of three tensors of shape (n_visits,)."""

    row_indices: str
    instruction_indices: str
    fractions: str

    @classmethod
    def allocate_names(cls, graph: GraphBuilder) -> "_Visits":
        return cls(graph.allocate_name(), graph.allocate_name(), graph.allocate_name())

    def to_specs(self) -> list[TensorSpec]:
        return [
            TensorSpec(self.row_indices, np.int64, [None]),
            TensorSpec(self.instruction_indices, np.int64, [None]),
            TensorSpec(self.fractions, float, [None]),
        ]


def add_raw_predictions(graph: GraphBuilder, X: str, columns: list[Column], model: AdditiveModel) -> str:
    """Add the nodes that sum the baseline and the submodels, and return the sums, of shape (n_rows, n_outputs).

    `X` holds the encoded values of `columns` as doubles, with shape (n_rows, len(columns)).
    """
    ir = ModelIR(model.submodels)
    table = _build_instruction_table(ir.instructions, columns)
    row_count = graph.add_node("Shape", X, end=1)  # shape (1,)
    initial_visits = _add_initial_visits(graph, row_count, ir.entry_points)

    X_flat = graph.add_node("Reshape", X, [-1])
    body = _build_loop_body(graph.create_subgraph(), X_flat, len(columns), table)
    final_visits = _Visits.allocate_names(graph)
    max_iterations = len(table.records)
    graph.add_node_with_outputs("Loop", [max_iterations, True, *initial_visits], list(final_visits), body=body)
    return _add_leaf_sums(graph, final_visits, table, row_count, model.baseline_prediction)


def _build_instruction_table(instructions: list[Instruction], columns: list[Column]) -> _InstructionTable:
    """Convert `instructions` to records of one form. A leaf jumps to itself, so that its visits stop moving."""
    index_by_name = {column.name: column_index for column_index, column in enumerate(columns)}
    records = []
    target_by_match_key = {}
    leaves: list[LeafOutput] = []
    for index, instruction in enumerate(instructions):
        if isinstance(instruction, Compare):
            record = _InstructionRecord(
                left_target=instruction.left_target,
                right_target=instruction.right_target,
                missing_target=instruction.missing_target,
                column_index=index_by_name[instruction.column_name],
                threshold=instruction.threshold,
            )
        elif isinstance(instruction, Match):
            record = _InstructionRecord(
                left_target=instruction.unmatched_target,
                right_target=instruction.unmatched_target,
                missing_target=instruction.missing_target,
                column_index=index_by_name[instruction.column_name],
            )
            for code, target in instruction.target_by_code.items():
                target_by_match_key[index * _MATCH_KEY_STRIDE + code] = target
        elif isinstance(instruction, WeightedBranch):
            record = _InstructionRecord(
                left_target=instruction.first_target,
                right_target=instruction.first_target,
                missing_target=instruction.first_target,
                fraction=instruction.first_fraction,
                fork_target=instruction.second_target,
                fork_fraction=instruction.second_fraction,
            )
        else:
            record = _InstructionRecord(
                left_target=index, right_target=index, missing_target=index, leaf_index=len(leaves)
            )
            leaves.append(instruction)
        records.append(record)
    return _InstructionTable(np.array(records, _INSTRUCTION_DTYPE), target_by_match_key, leaves)


def _add_initial_visits(graph: GraphBuilder, row_count: str, entry_points: list[int]) -> _Visits:
    """Return one visit with fraction 1 for each pair of a row and an entry point."""
    row_range = graph.add_node("Range", 0, graph.add_node("Squeeze", row_count), 1)
    row_indices = graph.add_node("Unsqueeze", row_range, [1])
    shape = graph.add_node("Concat", row_count, [len(entry_points)], axis=0)

    def broadcast_to_visits(values: str | list[int] | float) -> str:
        return graph.add_node("Reshape", graph.add_node("Expand", values, shape), [-1])

    return _Visits(
        row_indices=broadcast_to_visits(row_indices),
        instruction_indices=broadcast_to_visits(entry_points),
        fractions=broadcast_to_visits(1.0),
    )


def _build_loop_body(graph: GraphBuilder, X_flat: str, column_count: int, table: _InstructionTable) -> GraphProto:
    """Return the graph that advances every visit by one instruction. `X_flat` is `X` in row-major order."""
    # `Loop` passes these two before the state. The body reads neither.
    iteration_spec = TensorSpec(graph.allocate_name(), np.int64, [])
    condition_spec = TensorSpec(graph.allocate_name(), bool, [])
    visits = _Visits.allocate_names(graph)

    targets = _add_jump_targets(graph, visits, X_flat, column_count, table)
    has_moved = graph.add_node("Not", graph.add_node("Equal", targets, visits.instruction_indices))
    any_moved = graph.add_node("ReduceMax", graph.add_cast(has_moved, np.float32), keepdims=0)

    next_visits = _Visits(
        row_indices=graph.add_node("Identity", visits.row_indices),
        instruction_indices=targets,
        fractions=graph.add_node("Identity", visits.fractions),
    )
    if (table.records["fork_target"] != _NO_INDEX).any():
        next_visits = _add_forked_visits(graph, visits, next_visits, table)

    should_continue = graph.add_node("Greater", any_moved, np.float32(0))
    inputs = [iteration_spec, condition_spec, *visits.to_specs()]
    outputs = [TensorSpec(should_continue, bool, []), *next_visits.to_specs()]
    return graph.build_graph("step", inputs, outputs)


def _gather_field(graph: GraphBuilder, table: _InstructionTable, field_name: str, visits: _Visits) -> str:
    """Return the field `field_name` of each visit's current instruction."""
    return graph.add_node("Gather", table.records[field_name], visits.instruction_indices)


def _add_jump_targets(
    graph: GraphBuilder, visits: _Visits, X_flat: str, column_count: int, table: _InstructionTable
) -> str:
    """Return the index of each visit's next instruction."""
    row_offsets = graph.add_node("Mul", visits.row_indices, column_count)
    column_indices = _gather_field(graph, table, "column_index", visits)
    values = graph.add_node("Gather", X_flat, graph.add_node("Add", row_offsets, column_indices))
    is_missing = graph.add_node("IsNaN", values)

    goes_right = graph.add_node("Greater", values, _gather_field(graph, table, "threshold", visits))
    right_targets = _gather_field(graph, table, "right_target", visits)
    left_targets = _gather_field(graph, table, "left_target", visits)
    targets = graph.add_node("Where", goes_right, right_targets, left_targets)

    if table.target_by_match_key:
        match_targets = _add_match_targets(graph, visits, values, table.target_by_match_key)
        is_unmatched = graph.add_node("Less", match_targets, 0)
        targets = graph.add_node("Where", is_unmatched, targets, match_targets)

    missing_targets = _gather_field(graph, table, "missing_target", visits)
    return graph.add_node("Where", is_missing, missing_targets, targets)


def _add_match_targets(graph: GraphBuilder, visits: _Visits, values: str, target_by_match_key: dict[int, int]) -> str:
    """Return the target of each visit that is at a `Match` which lists its value, and `_NO_INDEX` for any other."""
    # A value outside the range of codes could produce the key of another instruction.
    is_nonnegative = graph.add_node("GreaterOrEqual", values, 0.0)
    is_below_stride = graph.add_node("Less", values, float(_MATCH_KEY_STRIDE))
    is_code = graph.add_node("And", is_nonnegative, is_below_stride)

    key_offsets = graph.add_node("Mul", visits.instruction_indices, _MATCH_KEY_STRIDE)
    codes = graph.add_cast(graph.add_node("Where", is_code, values, 0.0), np.int64)
    return graph.add_lookup(
        graph.add_node("Add", key_offsets, codes),
        keys=np.array(list(target_by_match_key)),
        values=np.array(list(target_by_match_key.values())),
        default=_NO_INDEX,
    )


def _add_forked_visits(graph: GraphBuilder, visits: _Visits, next_visits: _Visits, table: _InstructionTable) -> _Visits:
    """Return `next_visits` with scaled fractions, and a new visit for each of `visits` at a `WeightedBranch`."""
    fork_targets = _gather_field(graph, table, "fork_target", visits)
    fork_fractions = graph.add_node("Mul", visits.fractions, _gather_field(graph, table, "fork_fraction", visits))
    is_fork = graph.add_node("GreaterOrEqual", fork_targets, 0)
    fractions = graph.add_node("Mul", visits.fractions, _gather_field(graph, table, "fraction", visits))

    def append_forks(values: str, fork_values: str) -> str:
        selected_values = graph.add_node("Compress", fork_values, is_fork, axis=0)
        return graph.add_node("Concat", values, selected_values, axis=0)

    return _Visits(
        row_indices=append_forks(next_visits.row_indices, visits.row_indices),
        instruction_indices=append_forks(next_visits.instruction_indices, fork_targets),
        fractions=append_forks(fractions, fork_fractions),
    )


def _add_leaf_sums(
    graph: GraphBuilder, visits: _Visits, table: _InstructionTable, row_count: str, baseline_prediction: Array
) -> str:
    """Return `baseline_prediction` plus the weighted leaf values of each row's `visits`, which are all at leaves."""
    output_count = len(baseline_prediction)
    values_per_leaf = len(table.leaves[0].values)

    leaf_indices = _gather_field(graph, table, "leaf_index", visits)
    leaf_values = graph.add_node("Gather", [leaf.values for leaf in table.leaves], leaf_indices)
    weighted_values = graph.add_node("Mul", leaf_values, graph.add_node("Unsqueeze", visits.fractions, [1]))

    # The index of each of `weighted_values` in the flattened result.
    row_offsets = graph.add_node("Mul", visits.row_indices, output_count)
    first_outputs = graph.add_node("Gather", [leaf.first_output for leaf in table.leaves], leaf_indices)
    first_indices = graph.add_node("Add", row_offsets, first_outputs)
    indices = graph.add_node("Add", graph.add_node("Unsqueeze", first_indices, [1]), np.arange(values_per_leaf))

    flat_indices = graph.add_node("Reshape", indices, [-1])
    flat_values = graph.add_node("Reshape", weighted_values, [-1])
    flat_baselines = graph.add_node("Tile", baseline_prediction, row_count)
    flat_sums = graph.add_node("ScatterElements", flat_baselines, flat_indices, flat_values, reduction="add")
    return graph.add_node("Reshape", flat_sums, [-1, output_count])
