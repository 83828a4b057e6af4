"""The MySQL dialect."""

from triarbor.export.codegen.sql.dialects.base import TIME_MESSAGE, TIME_PATTERN, TIME_ZONE_PATTERN, Dialect

_NUMBER_TYPES = "'INTEGER', 'UNSIGNED INTEGER', 'DOUBLE', 'DECIMAL', 'BIT'"
_NUMBER_PATTERN = "'^ *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)? *$'"
_MAX_NAME_CODE_POINT = 0xFFFF  # an identifier cannot hold higher characters


class MySQLDialect(Dialect):
    """SQL for MySQL.

    MySQL converts silently: non-numeric text to 0, an ENUM to its index, and a BIT to a control character. So the type
    of a value is checked before it is converted.
    """

    display_name = "MySQL"
    max_columns = 4_096
    max_name_bytes = 255
    optimization_barrier = " LIMIT 18446744073709551615"
    recursion_hint = " /*+ SET_VAR(cte_max_recursion_depth = 1000000) */"
    parses_boolean_strings = False

    def quote_name(self, name: str) -> str:
        super().quote_name(name)  # rejects an empty name
        return self._quote_text(name, "`")

    def normalize_name(self, name: str) -> str:
        characters = [
            character if ord(character) <= _MAX_NAME_CODE_POINT else "?" for character in self.truncate_name(name)
        ]
        return "".join(characters).lower()

    def format_string(self, text: str) -> str:
        if "\\" in text:  # the meaning of a backslash depends on a server setting
            return f"_utf8mb4 X'{text.encode().hex()}'"
        if not text.isascii():  # the meaning of other bytes depends on the connection's character set
            return "_utf8mb4" + super().format_string(text)
        return super().format_string(text)

    def build_non_text_condition(self, source: str) -> str:
        return f"{self._get_type(source)} NOT IN ('STRING', 'BLOB')"

    def read_number(self, source: str) -> str:
        """Non-numeric text is a missing value if it has no digit, and an error otherwise."""
        source_type = self._get_type(source)
        text = self._convert_to_utf8(source)
        error = self._build_error("not a number: ", source)
        return (
            f"CASE WHEN {source_type} IN ({_NUMBER_TYPES}) THEN CAST({source} AS DOUBLE)"
            f" WHEN {source_type} = 'TIME' THEN TIME_TO_SEC({source})"
            f" WHEN REGEXP_LIKE({text}, {_NUMBER_PATTERN}) THEN CAST({text} AS DOUBLE)"
            f" WHEN REGEXP_LIKE({text}, '[0-9]') THEN LENGTH({error}) END"
        )

    def read_integer(self, source: str) -> str:
        return f"CAST({self.cast_to_text(source)} AS DECIMAL(65, 0))"

    def read_time(self, source: str) -> str:
        text = self._convert_to_utf8(source)
        time = f"CAST({text} AS TIME(6))"
        microseconds = f"(HOUR({time}) * 3600 + MINUTE({time}) * 60 + SECOND({time})) * 1000000 + MICROSECOND({time})"
        return (
            f"CASE WHEN REGEXP_LIKE({text}, {TIME_PATTERN}) THEN ({microseconds}) / 1e6"
            f" WHEN REGEXP_LIKE({text}, '[0-9]') THEN LENGTH({self._build_error(TIME_MESSAGE, source)}) END"
        )

    def read_timestamp(self, source: str, in_utc: bool) -> str:
        """Text that has a digit but is not an ISO date is an error."""
        text = self._convert_to_utf8(source)
        # A cast would convert text with an offset to the session's time zone, so the offset is subtracted instead.
        offset = f"REGEXP_SUBSTR({text}, '[-+][0-9]{{2}}(:?[0-9]{{2}})?$')"
        offset_minutes = f"IF(LENGTH({offset}) > 3, RIGHT({offset}, 2), '00')"
        offset_seconds = f"TIME_TO_SEC(CONCAT(REPLACE(LEFT({offset}, 3), '+', ''), ':', {offset_minutes}))"
        local_time = self._cast_to_timestamp(f"REGEXP_REPLACE({text}, ' ?(Z|UTC|[-+][0-9:]+)$', '')")
        time_from_offset_text = f"{local_time} - INTERVAL COALESCE({offset_seconds}, 0) SECOND"

        default_time = self._cast_to_timestamp(super().read_timestamp(source, in_utc))
        error = self._cast_to_timestamp(self._build_error("not an ISO date: ", source))
        return (
            f"CASE WHEN REGEXP_LIKE({text}, '[0-9]') AND NOT REGEXP_LIKE({text}, '^ *[0-9]{{4}}-') THEN {error}"
            f" WHEN REGEXP_LIKE({text}, {TIME_ZONE_PATTERN}) THEN {time_from_offset_text} ELSE {default_time} END"
        )

    def collate_binary(self, expression: str) -> str:
        return f"CAST({self._convert_to_utf8(expression)} AS BINARY)"

    def convert_to_microseconds(self, expression: str) -> str:
        return f"TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {expression})"

    def concatenate(self, first: str, second: str) -> str:
        return f"CONCAT({first}, {second})"

    def cast_to_text(self, expression: str) -> str:
        bits_as_text = self._convert_to_utf8(f"{expression} + 0")
        return f"IF({self._get_type(expression)} = 'BIT', {bits_as_text}, {self._convert_to_utf8(expression)})"

    def define_table(self, name: str, type_by_column: dict[str, type], rows: list[list[str]]) -> str:
        values = ",\n".join(f"ROW({','.join(row)})" for row in rows)
        return f"{name} ({', '.join(type_by_column)}) AS (VALUES {values})"

    def _build_error(self, message: str, source: str) -> str:
        """MySQL has no function that raises an error, but UUID_TO_BIN quotes an invalid argument in its error."""
        error_text = f"CONCAT({self.format_string(message)}, {self._convert_to_utf8(source)})"
        return self._convert_to_utf8(f"UUID_TO_BIN({error_text})")

    def _build_time_zone_condition(self, source: str) -> str:
        return f"{self._get_type(source)} = 'TIMESTAMP'"

    def _convert_to_utc(self, source: str) -> str:
        return f"TIMESTAMP '1970-01-01 00:00:00.000000' + INTERVAL UNIX_TIMESTAMP({source}) SECOND"

    def _cast_to_timestamp(self, expression: str) -> str:
        return f"CAST({expression} AS DATETIME(6))"

    def _get_type(self, expression: str) -> str:
        """Return an expression for the name of the JSON type of `expression`."""
        return f"JSON_TYPE(JSON_EXTRACT(JSON_ARRAY({expression}), '$[0]'))"

    def _convert_to_utf8(self, expression: str) -> str:
        return f"CONVERT({expression} USING utf8mb4)"
