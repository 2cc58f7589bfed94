"""The command line in a process of its own, where it may change what a host program's must not."""

import atexit
import gc
import sys

# At the default, collecting is a good part of the time of imports and of reading a file.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


class _NoPandas:
    @staticmethod
    def find_spec(name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def _start_arrow_without_pandas() -> None:
    """Where pandas is installed, Arrow's first array imports it, only to ask about its types."""
    sys.meta_path.insert(0, _NoPandas)
    import pyarrow

    pyarrow.array([0])
    sys.meta_path.remove(_NoPandas)


def _spare_last_collection() -> None:
    """It walks all of torch. But triton, which torch's optimisers load, reports leaks without it."""
    if "triton" not in sys.modules:
        gc.freeze()


def run() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(_spare_last_collection)
    if sys.argv[1:2] in (["score"], ["audit"]):
        _start_arrow_without_pandas()
    from seensaid.cli import main

    main()


if __name__ == "__main__":
    run()
