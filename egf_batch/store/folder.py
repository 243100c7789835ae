"""A store in a local folder."""

import errno
import hashlib
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from egf_batch.grid.errors import InputError, TemporaryError
from egf_batch.store.base import Blob

# Half-written files and the lock lie apart, so that no reader's glob meets them.
_SCRATCH = ".scratch"
_ABANDONED_AFTER_S = 3600
_LOCK_TIMEOUT_S = 60
_LASTING_FAULTS = {
    errno.EACCES,
    errno.EPERM,
    errno.EROFS,
    errno.ENOTDIR,
    errno.EISDIR,
    errno.EEXIST,
    errno.ENAMETOOLONG,
}


class FolderStore:
    def __init__(self, root: Path) -> None:
        self._root = root

    def address(self, key: str = "") -> str:
        return str(self._root / key)

    def get(self, key: str) -> Blob | None:
        with self._explained(), suppress(FileNotFoundError):
            data = (self._root / key).read_bytes()
            return Blob(data, hashlib.sha256(data).hexdigest())
        return None

    def put(self, key: str, data: bytes) -> None:
        with self._explained(), self._staged(data) as staged:
            self._move(staged, key)

    def put_if(self, key: str, data: bytes, tag: str | None) -> bool:
        from filelock import FileLock

        # The system drops this lock when its process dies, so a killed job blocks nobody.
        lock = FileLock(self._root / _SCRATCH / "lock", timeout=_LOCK_TIMEOUT_S)
        with self._explained(), self._staged(data) as staged, lock:
            current = self.get(key)
            if (current.tag if current else None) != tag:
                return False
            self._move(staged, key)
            self._sweep()
            return True

    def list(self, prefix: str) -> list[str]:
        with self._explained():
            files = (path for path in (self._root / prefix).rglob("*") if path.is_file())
            keys = (path.relative_to(self._root).as_posix() for path in files)
            return sorted(key for key in keys if not key.startswith(_SCRATCH))

    def delete(self, key: str) -> None:
        with self._explained():
            (self._root / key).unlink(missing_ok=True)

    @contextmanager
    def _staged(self, data: bytes) -> Iterator[Path]:
        staged = self._root / _SCRATCH / f"{secrets.token_hex(8)}.part"
        staged.parent.mkdir(parents=True, exist_ok=True)
        try:
            with staged.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            yield staged
        finally:
            staged.unlink(missing_ok=True)

    def _move(self, staged: Path, key: str) -> None:
        target = self._root / key
        target.parent.mkdir(parents=True, exist_ok=True)
        staged.replace(target)
        if os.name == "posix":
            # After a power cut, a pointer must not outlive the file that it names.
            folder = os.open(target.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def _sweep(self) -> None:
        for left in (self._root / _SCRATCH).glob("*.part"):
            with suppress(FileNotFoundError):
                if time.time() - left.stat().st_mtime > _ABANDONED_AFTER_S:
                    left.unlink()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = f"Cannot use the store {self._root}: {error.strerror or error}."
            if error.errno in _LASTING_FAULTS:
                raise InputError(f"{cause} Point --store at a folder that this user can write.") from error
            raise TemporaryError(f"{cause} Check the disk and its free space, then run again.") from error
