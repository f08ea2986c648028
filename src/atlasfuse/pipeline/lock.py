"""One live run per folder. The system drops the lock when its process ends, however it ends."""

import fcntl
from pathlib import Path
from typing import IO

from atlasfuse.errors import InputError

_held: dict[Path, IO[str]] = {}


def hold(output: Path) -> None:
    folder = output.resolve()
    if folder in _held:
        return
    try:
        folder.mkdir(parents=True, exist_ok=True)
        file = (folder / ".lock").open("a")
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(f"Another run is working in {folder}. Wait for it, or stop it.") from None
    _held[folder] = file
