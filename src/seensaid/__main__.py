import atexit
import gc
import sys

# At the default, collecting takes a fifth of the time of imports and of reading a file.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def run() -> None:
    """For a process of our own, which may change what a host program's must not."""
    if sys.argv[1:2] in (["score"], ["audit"]):
        # Where pandas is installed, Arrow spends half a second importing it, only to ask about its types.
        sys.modules["pandas"] = None  # type: ignore[assignment]
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # Spares the last collection, which walks all of torch.
    from seensaid.cli import main

    main()


if __name__ == "__main__":
    run()
