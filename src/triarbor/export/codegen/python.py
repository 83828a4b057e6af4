"""The export of a model as a Python module with no dependencies."""

from typing import Any

from triarbor.export.codegen.ir import Compare, Instruction, Match, ModelIR, WeightedBranch
from triarbor.export.codegen.submodels import to_additive_model
from triarbor.export.templating import render_template
from triarbor.formatting.values import make_infrequent_label
from triarbor.inspection.model_access import get_model
from triarbor.model.ensemble import MAX_EXPONENT
from triarbor.model.schema import Column, Label, format_label


def export_python(model: Any) -> str:
    """Export a fitted model as the source code of a Python module with no dependencies.

    The module defines `predict(row)` and, for a classifier, `predict_proba(row)`. `row` is a dict from column name to
    value, in which None and NaN are missing values and a date may be an ISO string.

    Parameters
    ----------
    model : estimator
        A fitted tree, rule list, forest or boosting model.

    Returns
    -------
    source : str
        The source code of the module.

    Examples
    --------
    >>> from triarbor import ID3Classifier, export_python
    >>> model = ID3Classifier().fit([["sunny"], ["rainy"]], ["yes", "no"])
    >>> module = {}
    >>> exec(export_python(model), module)
    >>> module["predict"]({"x0": "sunny"})
    'yes'
    """
    fitted_model = get_model(model)
    additive_model = to_additive_model(fitted_model)
    ir = ModelIR(additive_model.submodels)
    columns = fitted_model.schema.columns
    used_columns = [columns[feature] for feature in fitted_model.used_features]
    categories_by_column = {column.name: _list_labels(column) for column in used_columns}
    negative_costs = fitted_model.negative_cost_matrix
    return render_template(
        "module.py.jinja",
        target=repr(fitted_model.target_name),
        classes=None if fitted_model.classes is None else repr(fitted_model.primitive_classes),
        columns=[(repr(column.name), repr(_describe_column_type(column))) for column in used_columns],
        aliases=[
            (repr(columns[feature].name), repr(aliases.to_dict()))
            for feature, aliases in fitted_model.threshold_aliases.items()
        ],
        entry_points=repr(ir.entry_points),
        instructions=(
            repr(_serialize_instruction(instruction, categories_by_column)) for instruction in ir.instructions
        ),
        baseline_prediction=repr(additive_model.baseline_prediction.tolist()),
        link=additive_model.link,
        max_exponent=MAX_EXPONENT,
        negative_costs=None if negative_costs is None else repr(negative_costs.T.tolist()),
        tie_tolerance=repr(fitted_model.tie_tolerance),
    )


def _describe_column_type(column: Column) -> str | tuple[dict[Any, Label], Label | None, Label | None]:
    """Return the entry for `column` in the generated module's `COLUMNS`."""
    if column.is_date:
        return "utc date" if column.in_utc else "date"
    if not column.has_categories:
        return column.kind

    code_by_value: dict[Any, int | None] = {
        format_label(category): code for code, category in enumerate(column.categories)
    }
    if not column.boolean_codes:
        code_by_value |= column.code_by_category
    code_by_value |= column.boolean_codes
    code_by_value |= column.code_by_number
    labels = range(len(column.categories)) if column.kind == "ordinal" else _list_labels(column)
    category_by_value = {value: labels[code] for value, code in code_by_value.items() if code is not None}
    unseen_category = None if column.unseen_code is None else labels[column.unseen_code]
    missing_category = None if column.missing_code is None else labels[column.missing_code]
    return category_by_value, unseen_category, missing_category


def _list_labels(column: Column) -> tuple[Label, ...]:
    """Return the label of each code."""
    return (*column.categories, make_infrequent_label(column))


def _serialize_instruction(
    instruction: Instruction, categories_by_column: dict[str, tuple[Label, ...]]
) -> tuple[Any, ...]:
    """Return the entry for `instruction` in the generated module's `INSTRUCTIONS`.

    `categories_by_column` holds each column's categories in the order of their codes.
    """
    if isinstance(instruction, Compare):
        targets = (instruction.left_target, instruction.right_target, instruction.missing_target)
        return "<=", instruction.column_name, instruction.threshold, *targets
    if isinstance(instruction, Match):
        categories = categories_by_column[instruction.column_name]
        target_by_category = {categories[code]: target for code, target in instruction.target_by_code.items()}
        return (
            "in",
            instruction.column_name,
            target_by_category,
            instruction.unmatched_target,
            instruction.missing_target,
        )
    if isinstance(instruction, WeightedBranch):
        return (
            "weighted",
            instruction.first_target,
            instruction.first_fraction,
            instruction.second_target,
            instruction.second_fraction,
        )
    return "leaf", instruction.first_output, instruction.values
