"""How a user's mistake ends the program."""

from collections.abc import Iterator
from contextlib import contextmanager

from atlasfuse.errors import InputError


@contextmanager
def plain_errors() -> Iterator[None]:
    """A line for each problem, and no traceback. A full disk is an OSError."""
    try:
        yield
    except (InputError, OSError) as error:
        raise SystemExit("\n".join(f"Error: {line}" for line in str(error).splitlines())) from None
