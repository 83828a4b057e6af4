"""The PostgreSQL dialect."""

from triarbor.export.codegen.sql.dialects.base import TIME_ZONE_PATTERN, Dialect

_NON_TEXT_TYPES = "{int2,int4,int8,numeric,float4,float8,bool,date,time,timestamp}"


class PostgreSQLDialect(Dialect):
    """SQL for PostgreSQL."""

    display_name = "PostgreSQL"
    max_columns = 1_600
    max_name_bytes = 63
    optimization_barrier = " OFFSET 0"

    def normalize_name(self, name: str) -> str:
        return self.truncate_name(name)

    def format_string(self, text: str) -> str:
        if "\\" not in text:
            return super().format_string(text)
        # The meaning of a backslash in an ordinary string depends on a server setting, so use an escape string.
        return "E" + super().format_string(text.replace("\\", "\\\\"))

    def build_non_text_condition(self, source: str) -> str:
        return f"{self._get_type(source)} = ANY (CAST('{_NON_TEXT_TYPES}' AS regtype[]))"

    def collate_binary(self, expression: str) -> str:
        return f'{expression} COLLATE "C"'

    def convert_to_microseconds(self, expression: str) -> str:
        return f"ROUND(EXTRACT(EPOCH FROM {expression}) * 1000000)"

    def ensure_double(self, expression: str) -> str:
        return self.cast_to_double(expression)

    def _build_error(self, message: str, source: str) -> str:
        """Use an invalid cast, whose error quotes the text."""
        return self._cast_to_timestamp(f"{self.format_string(message)} || {self.cast_to_text(source)}")

    def _build_time_zone_condition(self, source: str) -> str:
        has_offset = f"{self.collate_binary(self.cast_to_text(source))} ~ {TIME_ZONE_PATTERN}"
        return f"{self._get_type(source)} = CAST('timestamptz' AS regtype) OR {has_offset}"

    def _convert_to_utc(self, source: str) -> str:
        return f"CAST({source} AS TIMESTAMPTZ) AT TIME ZONE 'UTC'"

    def _get_type(self, source: str) -> str:
        """Return an expression for the type of `source`. COALESCE resolves a domain to its base type."""
        return f"pg_typeof(COALESCE({source}, NULL))"
