"""The structure of an exported query: a pipeline of SELECT stages over the user's table."""

from collections import Counter

from triarbor.errors import InputError
from triarbor.export.codegen.sql.dialects.base import Dialect
from triarbor.export.codegen.sql.inputs import read_column, replace_aliases
from triarbor.export.codegen.sql.recursive_query import build_sum_query, define_model_tables, define_visits_table
from triarbor.export.codegen.submodels import AdditiveModel
from triarbor.model.base import Model


class QueryBuilder:
    """Builds a sequence of stages, each of which selects from the one before and passes the kept columns through.

    The constructor adds the stages that read the columns of `table` which `model` uses. They keep their names in the
    CASE form, and become doubles named `x0`, `x1` and so on in the table form (`uses_tables`). `kept_names` are the
    columns of `table` to copy to the result.

    The stages are common table expressions, because nested subqueries overflow the stack of SQLite's parser.
    """

    def __init__(self, dialect: Dialect, model: Model, table: str, kept_names: list[str], uses_tables: bool) -> None:
        self.dialect = dialect
        self._kept_names = kept_names
        self._uses_tables = uses_tables
        self._columns = [model.schema.columns[feature] for feature in model.used_features]
        column_names = [column.name for column in self._columns]
        self._check_distinct_names(column_names)

        self._alias_prefix = _make_unique_prefix(column_names)
        self._kept_aliases = self._make_aliases("k", len(kept_names))
        self._passthrough_names = list(self._kept_aliases)  # selected by every stage
        if uses_tables:
            self._feature_names = [f"x{index}" for index in range(len(column_names))]
        else:
            self._feature_names = [dialect.quote_name(name) for name in column_names]

        self._definitions: list[str] = []  # the common table expressions before the last stage
        self._last_stage = self._build_input_stage(table)
        if model.threshold_aliases:
            self._add_threshold_alias_stage(model)

    def add_stage(self, expressions: list[str]) -> list[str]:
        """Add a stage that evaluates each of `expressions` once, and return their column names.

        Later stages can read only these columns and the kept ones.
        """
        names = self._make_aliases("v", len(expressions))
        select_items = [f"{expression} AS {name}" for expression, name in zip(expressions, names, strict=True)]
        self._add_select_stage(select_items)
        return names

    def add_recursive_stages(self, model: AdditiveModel) -> list[str]:
        """Add the stages that evaluate `model` in the table form, and return the names of the raw predictions."""
        input_items = ["ROW_NUMBER() OVER () AS row_id", *self._kept_aliases, *self._feature_names]
        input_query = self._build_select(input_items, source=self._define_last_stage())
        self._definitions += define_model_tables(model, self._columns, self.dialect)
        self._definitions.append(
            define_visits_table(input_query, self._kept_aliases, self._feature_names, self.dialect)
        )
        output_names = self._make_aliases("s", len(model.baseline_prediction))
        self._last_stage = build_sum_query(model, self._kept_aliases, output_names, self.dialect)
        self._passthrough_names.append("row_id")
        return output_names

    def build_query(self, expression_by_name: dict[str, str]) -> str:
        """Return the complete query, which selects the kept columns and then `expression_by_name`."""
        self._check_distinct_names([*self._kept_names, *expression_by_name])
        result_columns = [*zip(self._kept_names, self._kept_aliases, strict=True), *expression_by_name.items()]
        select_items = [f"{expression} AS {self.dialect.quote_name(name)}" for name, expression in result_columns]

        subquery = self._last_stage
        if self._definitions:
            keyword = "WITH RECURSIVE" if self._uses_tables else "WITH"
            subquery = f"{keyword} {', '.join(self._definitions)}\n{subquery}"
        source = f"({subquery}) AS stage"
        if not self._uses_tables:
            return self._build_select(select_items, source) + "\n"
        query = self._build_select(select_items, source, hint=self.dialect.recursion_hint)
        return query + "\nORDER BY stage.row_id\n"  # joins do not preserve the row order

    def _build_input_stage(self, table: str) -> str:
        """Return the SELECT that reads the kept columns and the features from `table`."""
        dialect = self.dialect
        select_items = [
            f"source.{dialect.quote_name(name)} AS {alias}"
            for name, alias in zip(self._kept_names, self._kept_aliases, strict=True)
        ]
        for name, column in zip(self._feature_names, self._columns, strict=True):
            source = f"source.{dialect.quote_name(column.name)}"
            expression = read_column(source, column, dialect, as_number=self._uses_tables)
            select_items.append(f"{expression} AS {name}")
        if not select_items:
            select_items = ["1 AS unused"]
        table_name = ".".join(dialect.quote_name(name) for name in table.split("."))
        return self._build_select(select_items, f"{table_name} AS source") + dialect.optimization_barrier

    def _add_threshold_alias_stage(self, model: Model) -> None:
        """Add a stage that selects every feature, with the float32 values of its thresholds replaced."""
        select_items = []
        for name, feature in zip(self._feature_names, model.used_features, strict=True):
            if feature in model.threshold_aliases:
                expression = replace_aliases(name, model.threshold_aliases[feature], self.dialect)
                select_items.append(f"{expression} AS {name}")
            else:
                select_items.append(name)
        self._add_select_stage(select_items)

    def _add_select_stage(self, select_items: list[str]) -> None:
        """Add a stage that selects the passthrough columns and `select_items` from the last stage."""
        stage = self._build_select(self._passthrough_names + select_items, source=self._define_last_stage())
        self._last_stage = stage + self.dialect.optimization_barrier

    def _define_last_stage(self) -> str:
        """Make the last stage a common table expression, and return its name."""
        name = f"_stage{len(self._definitions)}"
        self._definitions.append(f"{name} AS ({self._last_stage})")
        return name

    def _build_select(self, select_items: list[str], source: str, hint: str = "") -> str:
        """Return `SELECT select_items FROM source`. Raise InputError if the database allows fewer columns."""
        if len(select_items) > self.dialect.max_columns:
            raise InputError(
                f"The query needs {len(select_items):,} columns; "
                f"the limit for {self.dialect.display_name} is {self.dialect.max_columns:,}."
            )
        return f"SELECT{hint}\n" + ",\n".join(select_items) + f"\nFROM {source}"

    def _make_aliases(self, stem: str, count: int) -> list[str]:
        """Return `count` column aliases, such as `_v0` and `_v1` for the stem "v", that no feature is named."""
        return [f"{self._alias_prefix}{stem}{index}" for index in range(count)]

    def _check_distinct_names(self, names: list[str]) -> None:
        """Raise InputError if the database treats two of `names` as the same column."""
        for name, count in Counter(map(self.dialect.normalize_name, names)).items():
            if count > 1:
                raise InputError(
                    f"{self.dialect.display_name} cannot distinguish two columns that it reads as {name!r}. Rename one."
                )


def _make_unique_prefix(names: list[str]) -> str:
    """Return a run of underscores with which none of `names` starts."""
    underscore_counts = [len(name) - len(name.lstrip("_")) for name in names]
    return "_" * (max(underscore_counts, default=0) + 1)
