"""The DuckDB dialect."""

from triarbor.export.codegen.sql.dialects.base import TIME_ZONE_PATTERN, Dialect


class DuckDBDialect(Dialect):
    """SQL for DuckDB."""

    display_name = "DuckDB"
    max_columns = 100_000

    def build_non_text_condition(self, source: str) -> str:
        return f"typeof({source}) <> 'VARCHAR' AND typeof({source}) NOT LIKE 'ENUM%'"

    def collate_binary(self, expression: str) -> str:
        return f'{expression} COLLATE "binary"'

    def convert_to_microseconds(self, expression: str) -> str:
        return f"epoch_us({expression})"

    def _build_error(self, message: str, source: str) -> str:
        return f"error({self.format_string(message)} || {self.cast_to_text(source)})"

    def _build_time_zone_condition(self, source: str) -> str:
        has_offset = f"regexp_matches({self.cast_to_text(source)}, {TIME_ZONE_PATTERN})"
        return f"typeof({source}) = 'TIMESTAMP WITH TIME ZONE' OR {has_offset}"

    def _convert_to_utc(self, source: str) -> str:
        return f"make_timestamp(epoch_us(CAST({source} AS TIMESTAMPTZ)))"
