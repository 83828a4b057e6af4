"""The JSON data with which report.js builds the prediction form and evaluates the model."""

import math
from typing import Any

from triarbor.export.codegen.ir import Compare, Match, ModelIR, WeightedBranch
from triarbor.export.codegen.submodels import to_additive_model
from triarbor.formatting.values import escape_text, make_infrequent_label
from triarbor.model.base import Model
from triarbor.model.ensemble import MAX_EXPONENT
from triarbor.model.float_widths import Aliases
from triarbor.model.schema import Column


def build_form_data(model: Model) -> dict[str, Any]:
    """Return one input field per feature that `model` uses, and the model's intermediate representation (IR)."""
    submodels, baseline_prediction, link = to_additive_model(model)
    model_ir = ModelIR(submodels)

    fields = []
    field_index_by_name = {}
    for field_index, feature in enumerate(model.used_features):
        column = model.schema.columns[feature]
        fields.append(_serialize_field(column, model.threshold_aliases.get(feature)))
        field_index_by_name[column.name] = field_index

    negative_costs = model.negative_cost_matrix
    return {
        "fields": fields,
        "entryPoints": model_ir.entry_points,
        "instructions": [
            _serialize_instruction(instruction, field_index_by_name) for instruction in model_ir.instructions
        ],
        "baselinePrediction": baseline_prediction.tolist(),
        "link": link,
        "maxExponent": MAX_EXPONENT,
        "classes": [escape_text(label) for label in model.primitive_classes],
        "negativeCosts": None if negative_costs is None else negative_costs.T.tolist(),  # [predicted][actual]
        "tieTolerance": model.tie_tolerance,
    }


def _serialize_instruction(instruction: tuple[Any, ...], field_index_by_name: dict[str, int]) -> tuple[Any, ...]:
    """Return an IR instruction as (opcode, *operands), which `runInstructions` in report.js decodes."""
    if isinstance(instruction, Compare):
        column_name, threshold, left_target, right_target, missing_target = instruction
        json_threshold = None if threshold == math.inf else threshold  # JSON has no infinity
        return "<=", field_index_by_name[column_name], json_threshold, left_target, right_target, missing_target
    if isinstance(instruction, Match):
        column_name, target_by_code, default_target, missing_target = instruction
        return "in", field_index_by_name[column_name], target_by_code, default_target, missing_target
    if isinstance(instruction, WeightedBranch):
        first_target, first_fraction, second_target, second_fraction = instruction
        return "both", first_target, first_fraction, second_target, second_fraction
    first_output, leaf_values = instruction
    return "leaf", first_output, leaf_values


def _serialize_field(column: Column, aliases: Aliases | None) -> dict[str, Any]:
    """Return the description of the input field for `column`. A category's code is its index in "categories"."""
    label = escape_text(column.name)
    if column.in_utc:
        label += " (UTC)"
    categories = [escape_text(category) for category in column.categories]
    if column.has_infrequent:
        categories.append(make_infrequent_label(column))
    return {
        "label": label,
        "kind": column.kind,
        "categories": categories,
        "missingCode": column.missing_code,
        "aliases": list(aliases.to_dict().items()) if aliases else [],
    }
