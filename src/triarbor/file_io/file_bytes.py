"""Reading and decompressing a file's bytes. Reading stops as soon as a size limit is exceeded."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from triarbor.errors import InputError
from triarbor.model.limits import MAX_COMPRESSION_RATIO, MAX_LINE_BYTES, MAX_UNCHECKED_BYTES

_BYTES_PER_MIB = 1 << 20
_CHUNK_BYTES = 4 * _BYTES_PER_MIB
_DECOMPRESS_ADVICE = "If it is a real table, decompress it first."


class _ByteStream(Protocol):
    """A plain or decompressing file object. Their classes have no common typed base."""

    def read(self, size: int, /) -> bytes: ...


def _find_zip_member(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    """Return the only file in a ZIP archive. Directories and macOS metadata do not count."""
    names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]
    if len(names) != 1:
        raise ValueError(f"it contains {len(names)} files, not one")
    return archive.getinfo(names[0])


def _open_zip_member(compressed_stream: io.BytesIO) -> _ByteStream:
    archive = zipfile.ZipFile(compressed_stream)
    member = _find_zip_member(archive)  # `zipfile` never reads past the declared size
    require_compression_ratio(member.filename, member.file_size, member.compress_size, _DECOMPRESS_ADVICE)
    return archive.open(member)


DECOMPRESSORS: dict[str, Callable[[io.BytesIO], _ByteStream]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip_member,
}


@contextmanager
def _convert_read_errors(path: str) -> Iterator[None]:
    try:
        yield
    except InputError:  # a subclass of ValueError
        raise
    except (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {reason}.") from None


def get_format_extension(path: str) -> str:
    """Return the lowercase extension of what `path` contains: ".csv" for "A.CSV.GZ", or that of a ZIP's member."""
    content_path = Path(path.lower())
    if content_path.suffix == ".zip":
        with _convert_read_errors(path), zipfile.ZipFile(path) as archive:
            member_extension = Path(_find_zip_member(archive).filename.lower()).suffix
        return member_extension or content_path.with_suffix("").suffix
    return (content_path.with_suffix("") if content_path.suffix in DECOMPRESSORS else content_path).suffix


def read_bytes(path: str, is_text: bool) -> bytes:
    """Return the content of `path`, or of standard input for "-". Line lengths are checked only if `is_text`."""
    open_decompressed = DECOMPRESSORS.get(Path(path.lower()).suffix)
    with _convert_read_errors(path):
        if path == "-":
            return _read_stream(sys.stdin.buffer, path, is_text)
        if open_decompressed is None:
            with Path(path).open("rb") as file:
                return _read_stream(file, path, is_text)
        compressed_stream = io.BytesIO(Path(path).read_bytes())
        return _read_stream(open_decompressed(compressed_stream), path, is_text, compressed_stream)


def require_compression_ratio(path: str, byte_count: int, compressed_byte_count: int, advice: str) -> None:
    """Reject a `byte_count` that exceeds both `MAX_UNCHECKED_BYTES` and the maximum compression ratio."""
    if byte_count > max(MAX_UNCHECKED_BYTES, MAX_COMPRESSION_RATIO * compressed_byte_count):
        raise InputError(
            f"{path} expands to over {MAX_COMPRESSION_RATIO} times its size, which is the limit for the compression "
            f"ratio of more than {MAX_UNCHECKED_BYTES // _BYTES_PER_MIB} MiB. {advice}"
        )


def _read_stream(stream: _ByteStream, path: str, is_text: bool, compressed_stream: io.BytesIO | None = None) -> bytes:
    """Read `stream` in chunks, checking the limits after each. `compressed_stream` is what `stream` decompresses."""
    content = io.BytesIO()
    line_start = 0
    while chunk := stream.read(_CHUNK_BYTES):
        if is_text:
            line_start = _check_line_length(chunk, content.tell(), line_start, path)
        content.write(chunk)
        if compressed_stream is not None:
            require_compression_ratio(path, content.tell(), compressed_stream.tell(), _DECOMPRESS_ADVICE)
    return content.getvalue()


def _check_line_length(chunk: bytes, chunk_offset: int, line_start: int, path: str) -> int:
    """Check the line that began at `line_start` and continues in `chunk`. Return the start of the chunk's last line.

    `chunk_offset`, `line_start` and the result are byte offsets in the file.
    """
    first_break_indices = [index for index in (chunk.find(b"\n"), chunk.find(b"\r")) if index >= 0]
    line_stop = chunk_offset + min(first_break_indices, default=len(chunk))
    if line_stop - line_start > MAX_LINE_BYTES:
        raise InputError(
            f"{path} has a line of over {MAX_LINE_BYTES // _BYTES_PER_MIB} MiB, which is the limit. Is it a table?"
        )
    if not first_break_indices:
        return line_start
    return chunk_offset + max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1
