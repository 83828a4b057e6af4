"""C4.5's names file, which gives the names and types of the columns of the data file beside it."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import polars as pl

from triarbor.errors import Message
from triarbor.file_io.delimited import read_delimited
from triarbor.file_io.file_bytes import DECOMPRESSORS
from triarbor.file_io.raw_table import RawTable, ReadOptions, normalize_name

_DATA_EXTENSIONS = (".data", ".test")
_CLASS_NAME = "class"
_COMMENT_PATTERN = re.compile(r"\|.*")
_CONTINUATION_PATTERN = re.compile(r"(?<=[,:])\s+")  # an entry goes on after a line that ends in a comma or a colon


class Attribute(NamedTuple):
    name: str
    labels: list[str]  # the categories, or a single keyword such as "continuous" or "ignore"


def find_names_file(data_path: str) -> str | None:
    """Return the path of the names file that belongs to `data_path`, if there is one."""
    path = Path(data_path)
    if path.suffix.lower() in DECOMPRESSORS:
        path = path.with_suffix("")
    if path.suffix.lower() not in _DATA_EXTENSIONS or not path.with_suffix(".names").is_file():
        return None
    return str(path.with_suffix(".names"))


def parse_names(text: str) -> list[Attribute] | None:
    """Return the columns that `text` declares, or None if it is not in the format: the classes, then the attributes."""
    text = _CONTINUATION_PATTERN.sub(" ", _COMMENT_PATTERN.sub("", text))
    entries = [line.strip().removesuffix(".") for line in text.splitlines() if line.strip()]
    if len(entries) < 2 or ":" in entries[0] or any(entry.count(":") != 1 for entry in entries[1:]):
        return None
    attributes = []
    for entry in entries[1:]:
        name, labels = entry.split(":")
        attributes.append(Attribute(normalize_name(name), _split_labels(labels)))
    classes = _split_labels(entries[0])
    names_an_attribute = len(classes) == 1 and classes[0] in (attribute.name for attribute in attributes)
    return attributes if names_an_attribute else [*attributes, Attribute(_CLASS_NAME, classes)]


def _split_labels(text: str) -> list[str]:
    return [label.strip() for label in text.split(",")]


def read_with_names(content: bytes, attributes: list[Attribute], names_path: str, options: ReadOptions) -> RawTable:
    """Read a data file by its `attributes`. They are ignored if it has a header or another number of columns."""
    names = [attribute.name for attribute in attributes]
    rows = re.sub(rb"\|.*", b"", content) if b"," in content else content  # without commas, a bar is the separator
    raw_table = read_delimited(rows, replace(options, names_without_header=[*options.names_without_header, names]))
    if raw_table.has_header or raw_table.cells.columns != names:
        return raw_table if rows == content else read_delimited(content, options)

    labels_by_name = {name: labels for name, labels in attributes if len(labels) > 1}
    cleaned_columns = []
    for name, labels in labels_by_name.items():
        cells = raw_table.cells[name]
        if cells.dtype == pl.String:  # a row may end in a period
            label_by_cell: dict[str, str | None] = {"?": None} | {f"{label}.": label for label in labels}
            cleaned_columns.append(cells.replace(label_by_cell))
    return replace(
        raw_table,
        cells=raw_table.cells.with_columns(cleaned_columns),
        notices=[*raw_table.notices, Message(f"Took the names and types of the columns from {names_path}.")],
        categorical_names=frozenset(labels_by_name),
        numeric_names=frozenset(name for name, labels in attributes if labels == ["continuous"]),
        ignored_names=frozenset(name for name, labels in attributes if labels in (["ignore"], ["label"])),
        labels_by_name=labels_by_name,
    )
