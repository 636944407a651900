"""One clear error for a damaged file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def reading(path: str | Path, kind: str) -> Iterator[None]:
    """Decoders fail on damaged bytes in every way. Make each way a ValueError that names the file."""
    try:
        yield
    except (FileNotFoundError, PermissionError, IsADirectoryError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, ValueError) and str(error).startswith(str(path)):
            raise
        raise ValueError(f"{path} is damaged or is not {kind} ({type(error).__name__}: {error})") from None
