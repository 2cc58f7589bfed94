import gc
import sys


def run() -> None:
    if sys.argv[1:2] == ["score"]:
        # These two took half of its time. Arrow imports pandas only to ask about its types.
        sys.modules["pandas"] = None  # type: ignore[assignment]
        gc.disable()
    from seensaid.cli import main

    main()


if __name__ == "__main__":
    run()
