"""The export of a model as a SQL query: read the columns, sum the trees, apply the inverse link, select the class."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from triarbor.export.codegen.sql.case_expressions import IndexedRuleCaseBuilder, RuleCaseBuilder, TreeCaseBuilder
from triarbor.export.codegen.sql.dialects.base import Dialect
from triarbor.export.codegen.sql.dialects.registry import DialectName, get_dialect
from triarbor.export.codegen.sql.expressions import build_variadic_call, join_operands
from triarbor.export.codegen.sql.query_builder import QueryBuilder
from triarbor.export.codegen.submodels import AdditiveModel, to_additive_model
from triarbor.inspection.model_access import get_model
from triarbor.model.base import Model
from triarbor.model.ensemble import MAX_EXPONENT
from triarbor.model.rule_set import RuleSet
from triarbor.model.tree_model import TreeModel

_MAX_CASE_TERMS = 20_000  # a larger model uses the table form, which also stays within SQLite's nesting limit

_CaseBuilder = RuleCaseBuilder | IndexedRuleCaseBuilder | TreeCaseBuilder


def export_sql(model: Any, table: str = "data", dialect: DialectName = "duckdb", *, keep: Sequence[str] = ()) -> str:
    """Export a fitted model as a SQL query that predicts every row of a table.

    Parameters
    ----------
    model : estimator
        A fitted tree, rule list, forest or boosting model.
    table : str, default="data"
        The table or view that holds the model's columns. It may include a schema, as in `"schema.table"`.
    dialect : {"duckdb", "sqlite", "postgresql", "mysql"}, default="duckdb"
        The database that will run the query. `"postgres"` is the same as `"postgresql"`.
    keep : sequence of str, default=()
        Columns of `table`, such as a key, to copy unchanged to the result.

    Returns
    -------
    query : str
        A SELECT statement. Its columns are those in `keep`, then `prediction` and, for a classifier, `proba_CLASS` for
        each class.

    Examples
    --------
    >>> import sqlite3
    >>> from triarbor import ID3Classifier, export_sql
    >>> model = ID3Classifier().fit([["sunny"], ["rainy"]], ["yes", "no"])
    >>> query = export_sql(model, table="days", dialect="sqlite", keep=["id"])
    >>> connection = sqlite3.connect(":memory:")
    >>> _ = connection.execute("CREATE TABLE days AS SELECT 7 AS id, 'sunny' AS x0")
    >>> connection.execute(query).fetchall()
    [(7, 'yes', 0.0, 1.0)]
    >>> connection.close()
    """
    sql_dialect = get_dialect(dialect)
    fitted_model = get_model(model)
    additive_model = to_additive_model(fitted_model)
    kept_names = [keep] if isinstance(keep, str) else list(keep)

    is_large = _count_case_terms(additive_model) > _MAX_CASE_TERMS and bool(fitted_model.used_features)
    uses_tables = is_large and not isinstance(fitted_model, RuleSet)  # a recursive query would visit each rule in turn
    query = QueryBuilder(sql_dialect, fitted_model, table, kept_names, uses_tables)

    case_builders: list[_CaseBuilder] = []
    if uses_tables:
        raw_predictions = query.add_recursive_stages(additive_model)
    else:
        case_builders = [_create_case_builder(query, submodel.model, is_large) for submodel in additive_model.submodels]
        raw_predictions = _build_raw_predictions(additive_model, case_builders, sql_dialect)
    outputs = _apply_inverse_link(query, raw_predictions, additive_model)

    if fitted_model.classes is None:
        return query.build_query({"prediction": sql_dialect.ensure_double(outputs[0])})
    return query.build_query(_build_class_columns(query, fitted_model, additive_model, case_builders, outputs))


def _count_case_terms(model: AdditiveModel) -> int:
    """Estimate the size of the CASE form. Fractional instances add a factor for each feature on each leaf's path."""
    term_count = 0
    for submodel in model.submodels:
        if isinstance(submodel.model, RuleSet):
            condition_count = sum(map(len, submodel.model.clauses))
            term_count += condition_count * submodel.model.outputs.shape[1]
            continue
        factor_count = 0
        if submodel.has_fractional_instances:
            factor_count = min(submodel.model.depth, len(submodel.model.used_features))
        term_count += submodel.model.tree.value.size * (1 + factor_count)
    return term_count


def _create_case_builder(query: QueryBuilder, model: TreeModel | RuleSet, is_large: bool) -> _CaseBuilder:
    """Return the builder for `model`. For a large rule list, add a stage to `query` that finds the matching rule."""
    if isinstance(model, TreeModel):
        return TreeCaseBuilder(model, query.dialect)
    rule_builder = RuleCaseBuilder(model, query.dialect)
    if not is_large:
        return rule_builder
    rule_indices = [str(rule_index) for rule_index in range(len(model.clauses))]
    (index_name,) = query.add_stage([rule_builder.build_expression(rule_indices)])
    return IndexedRuleCaseBuilder(index_name)


def _build_raw_predictions(model: AdditiveModel, case_builders: list[_CaseBuilder], dialect: Dialect) -> list[str]:
    """Return for each output the sum of its baseline and of the CASE expression of each submodel."""
    baselines = model.baseline_prediction.tolist()
    terms_by_output = [[dialect.format_double(baseline)] if baseline != 0 else [] for baseline in baselines]
    for submodel, case_builder in zip(model.submodels, case_builders, strict=True):
        values_by_output = submodel.model.outputs.T.tolist()
        for output_index, values in zip(submodel.output_indices, values_by_output, strict=True):
            results = [dialect.format_double(value) for value in values]
            if submodel.has_fractional_instances and isinstance(case_builder, TreeCaseBuilder):
                term = case_builder.build_fractional_expression(results)
            else:
                term = case_builder.build_expression(results)
            terms_by_output[output_index].append(term)
    return [join_operands(" + ", terms) for terms in terms_by_output]


def _apply_inverse_link(query: QueryBuilder, raw_predictions: list[str], model: AdditiveModel) -> list[str]:
    """Return expressions for the class probabilities or the regression value, and add the stages that they need."""
    if model.link == "identity":
        return raw_predictions
    dialect = query.dialect
    raw_names = query.add_stage(raw_predictions)
    if model.link == "mean":
        tree_count = dialect.format_double(len(model.submodels))
        return [f"{dialect.ensure_double(name)} / {tree_count}" for name in raw_names]
    if model.link == "log":
        return [_build_exponential(raw_names[0], dialect)]
    if model.link == "logit":
        odds = _build_exponential(raw_names[0], dialect)
        inverse_odds = _build_exponential(f"-{raw_names[0]}", dialect)
        return [f"1 / (1 + {odds})", f"1 / (1 + {inverse_odds})"]
    return _apply_softmax(query, raw_names)


def _apply_softmax(query: QueryBuilder, raw_names: list[str]) -> list[str]:
    """Return expressions for the softmax of the columns `raw_names`, with stages for their maximum and the sum."""
    maximum = build_variadic_call(query.dialect.greatest_function, raw_names)
    maximum_name, *raw_names = query.add_stage([maximum, *raw_names])
    exponentials = [_build_exponential(f"{name} - {maximum_name}", query.dialect) for name in raw_names]
    total_name, *exponential_names = query.add_stage([join_operands(" + ", exponentials), *exponentials])
    return [f"{name} / {total_name}" for name in exponential_names]


def _build_exponential(exponent: str, dialect: Dialect) -> str:
    """Return EXP of `exponent`, clipped to plus or minus `MAX_EXPONENT`."""
    limit = dialect.format_double(MAX_EXPONENT)
    capped_exponent = f"{dialect.least_function}({dialect.ensure_double(exponent)}, {limit})"
    return f"EXP({dialect.greatest_function}({capped_exponent}, -{limit}))"


def _build_class_columns(
    query: QueryBuilder,
    model: Model,
    additive_model: AdditiveModel,
    case_builders: list[_CaseBuilder],
    probabilities: list[str],
) -> dict[str, str]:
    """Return the expression for each result column of a classifier. `case_builders` is empty in the table form."""
    dialect = query.dialect
    labels = [dialect.format_label(label) for label in model.primitive_classes]
    submodel = additive_model.submodels[0]
    if len(case_builders) == 1 and not submodel.has_fractional_instances and additive_model.link == "identity":
        # A row reaches exactly one node or rule, whose class is known in advance.
        results = [labels[class_index] for class_index in submodel.model.class_indices.tolist()]
        prediction = case_builders[0].build_expression(results)
    else:
        prediction, probabilities = _select_class(query, model, probabilities, labels)

    expression_by_name = {"prediction": prediction}
    for name, probability in zip(_make_probability_names(model, dialect), probabilities, strict=True):
        expression_by_name[name] = dialect.ensure_double(probability)
    return expression_by_name


def _select_class(
    query: QueryBuilder, model: Model, probabilities: list[str], labels: list[str]
) -> tuple[str, list[str]]:
    """Return the expression for the predicted label, and the probabilities' names after the stages that this adds.

    The first class whose score is within `model.tie_tolerance` of the maximum is predicted. A class's score is its
    probability or, if the model has a loss matrix, its negative expected cost.
    """
    dialect = query.dialect
    class_count = len(labels)
    # `names` starts with the probabilities and ends with the scores. Without a loss matrix, these are the same columns.
    names = query.add_stage(probabilities)
    if model.negative_cost_matrix is not None:
        negative_expected_costs = [
            _build_dot_product(names, negative_costs, dialect)
            for negative_costs in model.negative_cost_matrix.T.tolist()
        ]
        names = query.add_stage([*names, *negative_expected_costs])

    max_score = build_variadic_call(dialect.greatest_function, names[-class_count:])
    min_tied_score = f"{max_score} - {dialect.format_double(model.tie_tolerance)}"
    min_tied_score_name, *names = query.add_stage([min_tied_score, *names])
    probability_names = names[:class_count]
    score_names = names[-class_count:]
    when_clauses = "".join(
        f"\n  WHEN {score_name} >= {min_tied_score_name} THEN {label}"
        for score_name, label in zip(score_names, labels, strict=True)
    )
    return f"CASE{when_clauses}\nEND", probability_names


def _build_dot_product(names: list[str], coefficients: list[float], dialect: Dialect) -> str:
    terms = [
        f"{name} * ({dialect.format_double(coefficient)})"
        for name, coefficient in zip(names, coefficients, strict=True)
    ]
    return join_operands(" + ", terms)


def _make_probability_names(model: Model, dialect: Dialect) -> list[str]:
    """Return `proba_CLASS` for each class. Names that would be equal after truncation end in the class index."""
    names = [f"proba_{label}" for label in model.primitive_classes]
    count_by_truncated_name = Counter(map(dialect.truncate_name, names))
    for class_index, name in enumerate(names):
        if count_by_truncated_name[dialect.truncate_name(name)] > 1:
            suffix = f"_{class_index}"
            names[class_index] = dialect.truncate_name(name, reserved_bytes=len(suffix)) + suffix
    return names
