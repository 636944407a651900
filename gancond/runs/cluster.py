"""Running on a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager


@contextmanager
def cluster_executor(address: str) -> Iterator[Executor]:
    """An executor for the Dask scheduler at ``address``. It needs the ``cluster`` extra."""
    from distributed import Client

    with Client(address, set_as_default=False) as client:
        # Our jobs write files, so Dask must not take two calls that look alike for one.
        yield client.get_executor(pure=False)
