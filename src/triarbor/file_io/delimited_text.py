"""Delimited text as records, and the detection of its separator and its quotes."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from triarbor.errors import InputError
from triarbor.file_io.raw_table import SAMPLE_RECORD_COUNT, ReadOptions, Record, is_blank, require_table_size
from triarbor.model.limits import MAX_COLUMNS

_SEPARATORS = "\t;,|"  # a tie goes to the earlier one, because a comma may also be a decimal mark
_MIN_SPACED_FRACTION = 0.8  # of the sampled records, which spaces must split alike
_NUMBER_PATTERN = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")


@dataclass(frozen=True)
class DelimitedText:
    """UTF-8 text with LF line endings, without the lines that the user skips.

    A line number refers to the original file and counts from 1. A line index refers to `content` and counts from 0.
    """

    content: bytes
    line_numbers: list[int] | None  # by line index; None if no line is skipped
    separator: str = ","
    quote: str = '"'

    @cached_property
    def has_quotes(self) -> bool:
        return self.quote.encode() in self.content

    def get_line_number(self, line_index: int) -> int:
        return line_index + 1 if self.line_numbers is None else self.line_numbers[line_index]

    def iter_records(self) -> Iterator[Record]:
        """Yield every record, including blank ones."""
        stream = io.TextIOWrapper(io.BytesIO(self.content), "utf-8", newline="\n")
        reader = csv.reader(
            stream, delimiter=self.separator, quotechar=self.quote, skipinitialspace=self.separator != " "
        )
        line_index = 0
        try:
            for cells in reader:
                yield self.get_line_number(line_index), cells
                line_index = reader.line_num
        except csv.Error as error:
            raise InputError(f"Line {self.get_line_number(line_index)}: {error}. Is a quote left open?") from None

    def iter_data_records(self, header_end_line: int, column_count: int) -> Iterator[Record]:
        """Yield the records after line number `header_end_line`. An empty line is a row only if `column_count` is 1."""
        for line_number, cells in self.iter_records():
            if line_number > header_end_line and (column_count == 1 or len(cells) > 1 or not is_blank(cells)):
                yield line_number, cells

    @cached_property
    def sample(self) -> list[Record]:
        """The first `SAMPLE_RECORD_COUNT` non-blank records."""
        return list(islice((record for record in self.iter_records() if not is_blank(record[1])), SAMPLE_RECORD_COUNT))

    @cached_property
    def score(self) -> int:
        """The largest number of sampled records that have equally many cells, two or more."""
        try:
            count_by_length = Counter(len(cells) for _, cells in self.sample if len(cells) > 1)
        except InputError:
            return 0
        return max(count_by_length.values(), default=0)

    def find_next_line(self, line_number: int) -> tuple[int, int]:
        """Return the line index and the byte offset in `content` of the first line after `line_number`."""
        line_index = 0
        offset = 0
        while offset < len(self.content) and self.get_line_number(line_index) <= line_number:
            newline_offset = self.content.find(b"\n", offset)
            offset = len(self.content) if newline_offset < 0 else newline_offset + 1
            line_index += 1
        return line_index, offset


def detect_layout(content: bytes, options: ReadOptions) -> DelimitedText:
    """Return `content` with its separator and its quote. Runs of spaces, if they separate the cells, become one."""
    text = _skip_lines(content, options)
    head = b"".join(islice(io.BytesIO(text.content), SAMPLE_RECORD_COUNT))
    _require_column_count(head, options.separator or _SEPARATORS + " ", len(content))

    def make_candidate(separator: str) -> DelimitedText:
        has_single_quotes = not options.has_quoted_text and all(
            _has_single_quotes(part, separator) for part in (head, text.content)
        )
        return replace(text, separator=separator, quote="'" if has_single_quotes else '"')

    preferred_separator = options.preferred_separator
    candidates = options.separator or (preferred_separator or "") + _SEPARATORS
    best = max(map(make_candidate, candidates), key=lambda candidate: candidate.score)
    if not best.score and not options.separator:
        best = make_candidate(preferred_separator or ",")
    if (options.separator or preferred_separator or " ") != " ":
        return best

    spaced = make_candidate(" ")
    spaced_head = replace(spaced, content=_collapse_spaces(head, spaced.quote))
    if best.separator == " ":  # each single space may separate, so that two enclose a blank cell
        is_spaced = spaced_head.score >= replace(best, content=head).score
    else:
        is_spaced = _is_separated_by_spaces(spaced_head, replace(best, content=head), options)
    return replace(spaced, content=_collapse_spaces(text.content, spaced.quote)) if is_spaced else best


def _skip_lines(content: bytes, options: ReadOptions) -> DelimitedText:
    if not options.skip_lines:
        return DelimitedText(content, None)
    lines = content.split(b"\n")
    skipped_lines = set(options.skip_lines)
    line_numbers = [number for number in range(1, len(lines) + 1) if number not in skipped_lines]
    return DelimitedText(b"\n".join(lines[number - 1] for number in line_numbers), line_numbers)


def _require_column_count(head: bytes, separators: str, byte_count: int) -> None:
    """Enforce `MAX_COLUMNS` by counting `separators` in the first lines, which is much faster than parsing them."""
    for line in io.BytesIO(head):
        if len(line) < MAX_COLUMNS:
            continue
        line = line.rstrip()
        counts = [line.removesuffix(separator).count(separator) for separator in map(str.encode, separators)]
        separator_count = max(counts[: len(_SEPARATORS)]) or counts[-1]  # spaces count only without other separators
        require_table_size(row_count=0, column_count=separator_count + 1, byte_count=byte_count)


def _has_single_quotes(content: bytes, separator: str) -> bool:
    """Return whether some cells of `content` are in single quotes, and no other cell starts with a quote."""
    if b"'" not in content:
        return False
    escaped_separator = re.escape(separator).encode()
    cell_start = rb"(?m)(?:^|" + escaped_separator + (rb")" if separator == " " else rb") *+")
    quoted_count = len(re.findall(cell_start + rb"'(?:[^'\n]|'')*+'(?= *(?:" + escaped_separator + rb"|$))", content))
    return 0 < quoted_count == len(re.findall(cell_start + rb"['\"]", content))


def _collapse_spaces(content: bytes, quote: str) -> bytes:
    """Replace each run of spaces and tabs outside quotes by one space, and remove those at the ends of lines."""
    quote_byte = quote.encode()
    if quote_byte in content:
        pattern = rb"(%b[^%b\n]*+%b)|[ \t]++" % (quote_byte, quote_byte, quote_byte)
        content = re.sub(pattern, lambda match: match[1] or b" ", content)
    else:
        content = re.sub(rb"[ \t]{2,}|\t", b" ", content)
    return content.replace(b" \n", b"\n").replace(b"\n ", b"\n").strip(b" ")


def _is_separated_by_spaces(spaced: DelimitedText, rival: DelimitedText, options: ReadOptions) -> bool:
    """Return whether spaces split the first lines of a file better than the separator of `rival` does."""
    if not spaced.score or spaced.score < _MIN_SPACED_FRACTION * (len(spaced.sample) - 1):
        return False
    first_cells = spaced.sample[0][1]
    last_cells = spaced.sample[-1][1]
    number_count = sum(_NUMBER_PATTERN.fullmatch(cell) is not None for cell in last_cells)
    if not rival.score:  # one column of text can have as many words in every row
        is_one_name = " ".join(first_cells) in options.expected_names
        return not is_one_name and len(first_cells) > 1 and (number_count > 0 or len(last_cells) > 2)
    if len(rival.sample[0][1]) == 1 and spaced.score > rival.score:  # decimal commas, and a header without a comma
        return True
    # Some files align their numbers with both tabs and spaces.
    is_aligned = spaced.score > rival.score or (spaced.score == rival.score and b"  " in rival.content)
    return rival.separator == "\t" and is_aligned and 2 * number_count > len(last_cells)
