"""Selection of a reader by the file's extension."""

from triarbor.errors import InputError, Option
from triarbor.file_io.arff import read_arff
from triarbor.file_io.c45_names import find_names_file, parse_names, read_with_names
from triarbor.file_io.delimited import read_delimited
from triarbor.file_io.file_bytes import get_format_extension, read_bytes
from triarbor.file_io.json_lines import read_json_lines
from triarbor.file_io.parquet import read_parquet
from triarbor.file_io.raw_table import RawTable, ReadOptions
from triarbor.file_io.statistical import STATISTICAL_EXTENSIONS, read_statistical_file
from triarbor.file_io.workbooks import WORKBOOK_EXTENSIONS, read_workbook

_PARQUET_EXTENSIONS = (".parquet", ".pq")
_JSON_LINES_EXTENSIONS = (".jsonl", ".ndjson")
_SELF_DESCRIBING_EXTENSIONS = (*_PARQUET_EXTENSIONS, *_JSON_LINES_EXTENSIONS, *STATISTICAL_EXTENSIONS, ".arff")
_UNSUPPORTED_EXTENSIONS = (".xlsb", ".numbers", ".et", ".json", ".zst", ".7z", ".rar", ".tar", ".feather")


def read_raw_table(path: str, options: ReadOptions) -> RawTable:
    """Read the cells of `path` in the format that its extension names. Any unknown extension means delimited text."""
    extension = get_format_extension(path)
    _validate_format(path, extension, options)
    if extension in _PARQUET_EXTENSIONS:
        raw_table = read_parquet(read_bytes(path, is_text=False), path, options)
    elif extension in WORKBOOK_EXTENSIONS:
        raw_table = read_workbook(read_bytes(path, is_text=False), path, extension, options)
    elif extension in STATISTICAL_EXTENSIONS:
        raw_table = read_statistical_file(read_bytes(path, is_text=False), path, extension, options)
    elif extension in _JSON_LINES_EXTENSIONS:
        raw_table = read_json_lines(_read_as_utf8(path, options).decode(), options)
    elif extension == ".arff":
        raw_table = read_arff(_read_as_utf8(path, options).decode(), options)
    else:
        raw_table = _read_text_table(path, options)
    if not len(raw_table.cells):
        raise InputError(f"{path} has no rows below its header.")
    return raw_table


def _validate_format(path: str, extension: str, options: ReadOptions) -> None:
    if extension in _UNSUPPORTED_EXTENSIONS:
        raise InputError(
            f"{path}: {extension} files are not supported. Save it as .csv, .xlsx, .parquet, .jsonl or .arff."
        )
    if extension == ".names":
        raise InputError(f"{path} only describes the columns. Give the .data file beside it.")
    if options.sheet is not None and extension not in WORKBOOK_EXTENSIONS:
        raise InputError(Option("sheet"), " applies only to workbooks.")
    if extension in _SELF_DESCRIBING_EXTENSIONS and (options.header is False or options.names is not None):
        option = Option("header", False) if options.header is False else Option("names")
        raise InputError(option, f" does not apply to {extension} files, which name their columns.")


def _read_text_table(path: str, options: ReadOptions) -> RawTable:
    """Read delimited text, with the names and types of a C4.5 names file beside it if there is a valid one."""
    content = _read_as_utf8(path, options)
    names_path = None if options.header or options.names is not None else find_names_file(path)
    if names_path is not None:
        # Many such files are prose, in any encoding. Those do not parse, and are ignored.
        text = read_bytes(names_path, is_text=True).decode(options.encoding or "utf-8", errors="replace")
        attributes = parse_names(text)
        if attributes:
            return read_with_names(content, attributes, names_path, options)
    return read_delimited(content, options)


def _read_as_utf8(path: str, options: ReadOptions) -> bytes:
    """Return the text of `path` in UTF-8, with LF line endings and no byte-order mark.

    The result is bytes, because Polars reads them without a copy.
    """
    content = read_bytes(path, is_text=True)
    encoding = options.encoding or "utf-8"
    try:
        if encoding != "utf-8" or not content.isascii():
            content = content.decode(encoding).removeprefix("\ufeff").encode()
    except LookupError:
        raise InputError(
            Option("encoding", encoding), " is not a text encoding. Try utf-8, gbk, utf-16 or cp1252."
        ) from None
    except ValueError:
        raise _make_decoding_error(path, encoding) from None
    if b"\0" in content:  # UTF-16 text and binary files can decode without an error
        raise _make_decoding_error(path, encoding)
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content


def _make_decoding_error(path: str, encoding: str) -> InputError:
    return InputError(
        f"{path} is not {encoding} text. Set ",
        Option("encoding"),
        " to its encoding, such as utf-8, gbk (Chinese Excel), cp1252 (Western Excel) or utf-16. For a model, the "
        "default is the encoding of its training file. A workbook or a compressed file needs its usual extension, "
        "such as .xlsx.",
    )
