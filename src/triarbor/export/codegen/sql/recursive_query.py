"""The table form of the SQL export: the IR as rows of constants, and a recursive query that interprets them.

A database builds and optimizes every expression of a query, which takes minutes and gigabytes for the CASE form of a
tree with tens of thousands of nodes. Rows of constants cost far less.

A visit is a fraction of one input row at one instruction. The recursion produces every visit, and the raw predictions
are the sums over those that are at a leaf.
"""

import sys

from triarbor.export.codegen.ir import Compare, Instruction, LeafOutput, ModelIR, WeightedBranch
from triarbor.export.codegen.sql.dialects.base import Dialect
from triarbor.export.codegen.submodels import AdditiveModel
from triarbor.model.schema import Column

_NO_FEATURE = -1
_ROOT_COLUMNS: dict[str, type] = {"instruction_id": int}
_INSTRUCTION_COLUMNS: dict[str, type] = {
    "instruction_id": int,
    "feature": int,
    "threshold": float,
    "left_target": int,
    "right_target": int,
    "missing_target": int,
    "fraction": float,
}
_OUTPUT_COLUMNS: dict[str, type] = {"instruction_id": int, "output_index": int, "leaf_value": float}


def define_model_tables(model: AdditiveModel, columns: list[Column], dialect: Dialect) -> list[str]:
    """Return the common table expressions that hold `model`. A feature is an index into `columns`."""
    ir = ModelIR(model.submodels, compares_codes=True)
    root_rows = [[str(entry_point)] for entry_point in ir.entry_points]
    return [
        dialect.define_table("_roots", _ROOT_COLUMNS, root_rows),
        dialect.define_table(
            "_instructions", _INSTRUCTION_COLUMNS, _list_instruction_rows(ir.instructions, columns, dialect)
        ),
        dialect.define_table("_outputs", _OUTPUT_COLUMNS, _list_output_rows(ir.instructions, dialect)),
    ]


def define_visits_table(input_query: str, kept_names: list[str], feature_names: list[str], dialect: Dialect) -> str:
    """Return the recursive common table expression that lists all visits.

    `input_query` must give `row_id`, `kept_names`, and each of `feature_names` as a double.
    """
    when_clauses = " ".join(f"WHEN {feature} THEN {name}" for feature, name in enumerate(feature_names))
    feature_value = f"CASE feature {when_clauses} END"
    # MySQL can read a temporary table only once, so each visit carries the inputs instead of joining them again.
    input_names = ", ".join(["row_id", *kept_names, *feature_names])
    initial_fraction = dialect.cast_to_double("1")
    return f"""_visits ({input_names}, instruction_id, fraction) AS (
SELECT {input_names}, instruction_id, {initial_fraction} FROM ({input_query}) AS inputs CROSS JOIN _roots
UNION ALL
SELECT {input_names},
CASE ({feature_value} <= threshold) WHEN TRUE THEN left_target WHEN FALSE THEN right_target ELSE missing_target END,
visits.fraction * instructions.fraction
FROM _visits AS visits JOIN _instructions AS instructions ON instructions.instruction_id = visits.instruction_id)"""


def build_sum_query(model: AdditiveModel, kept_names: list[str], output_names: list[str], dialect: Dialect) -> str:
    """Return a query for `row_id`, `kept_names`, and the raw predictions as `output_names`, with one row per input.

    The kept columns come from the visits, so a window function sums them, and one visit per row is selected.
    """
    select_items = ["row_id", *kept_names]
    for output_index, name in enumerate(output_names):
        baseline = dialect.format_double(model.baseline_prediction[output_index])
        term = f"CASE output_index WHEN {output_index} THEN fraction * leaf_value ELSE 0 END"
        select_items.append(f"{baseline} + SUM({term}) OVER by_row AS {name}")
    select_items.append("ROW_NUMBER() OVER by_row AS visit_rank")
    return f"""SELECT * FROM (SELECT {", ".join(select_items)}
FROM _visits AS visits JOIN _outputs AS outputs ON outputs.instruction_id = visits.instruction_id
WINDOW by_row AS (PARTITION BY row_id)) AS sums
WHERE visit_rank = 1"""


def _list_instruction_rows(instructions: list[Instruction], columns: list[Column], dialect: Dialect) -> list[list[str]]:
    """Return rows of literals for `_INSTRUCTION_COLUMNS`.

    A `WeightedBranch` has two rows with the same index, so the join doubles its visit. A leaf has none, which ends
    the recursion.
    """
    feature_by_name = {column.name: feature for feature, column in enumerate(columns)}
    unused_threshold = dialect.format_double(0)
    unit_fraction = dialect.format_double(1)
    rows = []
    for index, instruction in enumerate(instructions):
        if isinstance(instruction, Compare):
            feature = feature_by_name[instruction.column_name]
            threshold = dialect.format_exact_double(min(instruction.threshold, sys.float_info.max))
            targets = [str(instruction.left_target), str(instruction.right_target), str(instruction.missing_target)]
            rows.append([str(index), str(feature), threshold, *targets, unit_fraction])
        elif isinstance(instruction, WeightedBranch):
            branches = [
                (instruction.first_target, instruction.first_fraction),
                (instruction.second_target, instruction.second_fraction),
            ]
            for target, fraction in branches:
                targets = [str(target)] * 3
                rows.append([str(index), str(_NO_FEATURE), unused_threshold, *targets, dialect.format_double(fraction)])
        else:
            assert isinstance(instruction, LeafOutput)
    return rows


def _list_output_rows(instructions: list[Instruction], dialect: Dialect) -> list[list[str]]:
    """Return rows of literals for `_OUTPUT_COLUMNS`: one for each non-zero value of each leaf."""
    rows = []
    for index, instruction in enumerate(instructions):
        if not isinstance(instruction, LeafOutput):
            continue
        outputs = enumerate(instruction.values, start=instruction.first_output)
        value_by_output = {output_index: value for output_index, value in outputs if value != 0}
        if not value_by_output:
            # Without any row for this leaf, the join could drop an input row from the result.
            value_by_output = {instruction.first_output: 0.0}
        for output_index, value in value_by_output.items():
            rows.append([str(index), str(output_index), dialect.format_double(value)])
    return rows
