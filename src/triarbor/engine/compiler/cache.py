"""The on-disk cache of compiled kernels.

Numba's own cache numbers its files through an index that concurrent processes race to update, watches only the kernel's
source file, and loads damaged machine code unchecked. Here each file is named by a hash of everything that determines
its content, starts with a checksum, and is written atomically, so no index or lock is needed.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.misc.appdirs import user_cache_dir

from triarbor.utils.atomic_write import replace_file

_ENGINE_DIRECTORY = Path(__file__).resolve().parent.parent
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_HASH_CHARACTERS = 24


class KernelCache(NullCache):
    """The cache of one kernel. A file that cannot be read is a miss, and a failed write is ignored."""

    def __init__(self, function: Callable[..., Any]) -> None:
        module_name = function.__module__.removeprefix("triarbor.engine.")
        self._kernel_name = f"{module_name}.{function.__qualname__}"
        self._bytecode = function.__code__.co_code

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """Return the cached compile result for `signature`, or None."""
        file_name = self._get_file_name(signature, target_context.codegen())
        for directory in _get_cache_directories():
            payload = _read_verified_payload(directory / file_name)
            if payload is not None:
                return CompileResult._rebuild(target_context, *pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, compile_result: Any) -> None:
        """Write `compile_result` to the first cache directory that accepts it."""
        file_name = self._get_file_name(signature, compile_result.codegen)
        payload = dumps(compile_result._reduce())
        content = _compute_checksum(file_name, payload) + payload
        for directory in _get_cache_directories():
            with contextlib.suppress(OSError):
                directory.mkdir(parents=True, exist_ok=True)
                replace_file(directory / file_name, content)
                self._remove_outdated_files(directory)
                return

    def _get_file_name(self, signature: Any, codegen: Any) -> str:
        """Return a name that changes with the sources, `signature`, the CPU, the compiler and its options."""
        versions = (sys.implementation.cache_tag, numba.__version__, llvmlite.__version__)
        key = (str(signature), self._bytecode, codegen.magic_tuple(), versions, numba.config.BOUNDSCHECK)
        return f"{self._kernel_name}-{_hash_sources()}-{_hash_bytes(repr(key).encode())}.nbc"

    def _remove_outdated_files(self, directory: Path) -> None:
        """Delete this kernel's files in `directory` that were compiled from other sources."""
        for path in directory.glob(f"{self._kernel_name}-*.nb[ci]"):
            if _hash_sources() not in path.name:
                path.unlink(missing_ok=True)


def find_writable_cache() -> Path | None:
    """Return the directory in which compiled code is saved, or None if there is none."""
    for directory in _get_cache_directories():
        with contextlib.suppress(OSError):
            directory.mkdir(parents=True, exist_ok=True)
            if os.access(directory, os.W_OK):
                return directory
    return None


def _get_cache_directories() -> list[Path]:
    """Return the directories to read from and write to, in order of preference."""
    installation_name = f"triarbor-{_hash_bytes(bytes(_ENGINE_DIRECTORY))}"
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR, installation_name)]
    return [_ENGINE_DIRECTORY / "__pycache__", Path(user_cache_dir("numba", appauthor=False), installation_name)]


def _read_verified_payload(path: Path) -> bytes | None:
    """Return the content of `path` after its checksum, or None if it is unreadable or the checksum is wrong."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    payload = content[_CHECKSUM_BYTES:]
    return payload if content[:_CHECKSUM_BYTES] == _compute_checksum(path.name, payload) else None


def _compute_checksum(file_name: str, payload: bytes) -> bytes:
    """Hash `payload` with `file_name`, so that another kernel's content under this name is rejected."""
    return hashlib.sha256(file_name.encode() + payload).digest()


def _hash_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_HASH_CHARACTERS]


@functools.cache
def _hash_sources() -> str:
    """Hash every file whose code or constants can be compiled into a kernel."""
    paths = [*sorted(_ENGINE_DIRECTORY.rglob("*.py")), _ENGINE_DIRECTORY.parent / "model" / "layout.py"]
    return _hash_bytes(b"".join(path.read_bytes() for path in paths))
