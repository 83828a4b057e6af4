"""The SQL dialects by name."""

from typing import Literal

from triarbor.errors import InputError
from triarbor.export.codegen.sql.dialects.base import Dialect
from triarbor.export.codegen.sql.dialects.duckdb import DuckDBDialect
from triarbor.export.codegen.sql.dialects.mysql import MySQLDialect
from triarbor.export.codegen.sql.dialects.postgresql import PostgreSQLDialect
from triarbor.export.codegen.sql.dialects.sqlite import SQLiteDialect

DialectName = Literal["duckdb", "sqlite", "postgresql", "postgres", "mysql"]

_DIALECT_BY_NAME: dict[DialectName, Dialect] = {
    "duckdb": DuckDBDialect(),
    "sqlite": SQLiteDialect(),
    "postgresql": PostgreSQLDialect(),
    "postgres": PostgreSQLDialect(),
    "mysql": MySQLDialect(),
}


def get_dialect(name: DialectName) -> Dialect:
    if name not in _DIALECT_BY_NAME:
        raise InputError(f"dialect must be one of {', '.join(_DIALECT_BY_NAME)}, not {name!r}.")
    return _DIALECT_BY_NAME[name]
