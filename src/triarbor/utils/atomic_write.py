"""Atomic file writes: after a failure, the file has its previous content."""

import errno
import os
import secrets
import shutil
import stat
import tempfile
from pathlib import Path

from triarbor.errors import InputError

StrPath = str | os.PathLike[str]


def write_atomically(path: StrPath, content: bytes) -> None:
    """Replace the file at `path` with `content`, following symbolic links. Raise InputError on failure."""
    try:
        if Path(path).exists() and not Path(path).is_file():  # a pipe or a device must not be replaced
            Path(path).write_bytes(content)
        else:
            replace_file(Path(path).resolve(), content)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def probe_writable(path: StrPath) -> None:
    """Raise the OSError that `write_atomically` would encounter, if it can be detected without modifying `path`."""
    try:
        mode = Path(path).stat().st_mode
    except FileNotFoundError:
        mode = stat.S_IFREG
    else:
        if not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    if stat.S_ISREG(mode):
        with tempfile.TemporaryFile(dir=Path(path).resolve().parent, buffering=0) as file:
            file.write(b"\0")
    elif not stat.S_ISFIFO(mode):  # opening a pipe would block until it has a reader
        with Path(path).open("ab", buffering=0) as device:
            device.write(b"")


def replace_file(path: Path, content: bytes) -> None:
    """Write `content` to a temporary file in the directory of `path`, then rename it. Raise OSError on failure."""
    temporary_path = path.with_name(f".triarbor-{secrets.token_hex(8)}")
    try:
        with temporary_path.open("xb") as file:
            if path.exists():
                shutil.copymode(path, temporary_path)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
