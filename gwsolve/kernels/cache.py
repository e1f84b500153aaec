"""Compiled kernels on disk.

Numba's own store watches only a kernel's file, not the formulas that it inlines. It trusts whatever
it reads, and it writes its index before the data, so a failed write leaves the index pointing at
an older kernel. Here each kernel is one file, sealed with a digest of itself and of every source
in this package. A file whose seal does not match is compiled again.
"""

import hashlib
import pickle
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

_DIGEST_SIZE = hashlib.sha256().digest_size


def _digest_sources(folder: Traversable) -> bytes:
    digest = hashlib.sha256()
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.name.endswith(".py") and entry.is_file():
            digest.update(entry.read_bytes())
        elif entry.name != "__pycache__" and entry.is_dir():
            digest.update(_digest_sources(entry))
    return digest.digest()


#: Kernels take no code or constant from outside this package; a contract on imports keeps it so.
_SOURCES = _digest_sources(resources.files("gwsolve.kernels"))


class _SealedFiles:
    """Stands in for Numba's ``IndexDataCacheFile``, in the folder that Numba chose."""

    def __init__(self, original: Any) -> None:
        self.stem = Path(original._index_path).with_suffix("")
        self.stamp = _SOURCES + repr((original._version, original._source_stamp)).encode()
        self.dump, self.write_atomically = original._dump, original._open_for_write

    def load(self, key: Any) -> Any:
        if (payload := self.read(self._path(key))) is None:
            return None
        stored_key, kernel = pickle.loads(payload)
        return kernel if stored_key == key else None

    def save(self, key: Any, kernel: Any) -> None:
        payload = self.dump((key, kernel))
        with self.write_atomically(self._path(key)) as file:
            file.write(self._seal(payload) + payload)

    def flush(self) -> None:
        for path in self.paths():
            path.unlink(missing_ok=True)

    def paths(self) -> Iterator[Path]:
        return self.stem.parent.glob(f"{self.stem.name}.*.nbc")

    def read(self, path: Path) -> bytes | None:
        content = path.read_bytes()
        seal, payload = content[:_DIGEST_SIZE], content[_DIGEST_SIZE:]
        return payload if seal == self._seal(payload) else None

    def _path(self, key: Any) -> Path:
        return Path(f"{self.stem}.{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.nbc")

    def _seal(self, payload: bytes) -> bytes:
        return hashlib.sha256(self.stamp + payload).digest()


def keep_on_disk(dispatcher: Any) -> None:
    """Cache a CPU or CUDA kernel where that is possible. Otherwise each process compiles it."""
    try:
        dispatcher.enable_caching()
    except (RuntimeError, AttributeError):
        # No folder is writable, or this is a plain function: NUMBA_DISABLE_JIT, or the simulator.
        return
    cache = dispatcher._cache
    try:
        cache._cache_file = _SealedFiles(cache._cache_file)
    except AttributeError:
        # Numba has no public hook for this. If its insides change, be slow rather than stale.
        cache.disable()
    # A missing file or a full disk costs a compilation, and nothing else.
    cache._guard_against_spurious_io_errors = partial(suppress, OSError)


def is_yet_to_be_stored(dispatcher: Any) -> bool:
    """Whether another process could spare this one a compilation."""
    files = getattr(getattr(dispatcher, "_cache", None), "_cache_file", None)
    with suppress(OSError):
        return isinstance(files, _SealedFiles) and not any(map(files.read, files.paths()))
    return False
