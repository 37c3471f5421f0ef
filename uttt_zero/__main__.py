import os
import sys

if __name__ == "__main__":
    # `python -m` looks in the working folder first, where a `profile.py` would hide the library's.
    if not sys.flags.safe_path and sys.path[0] == os.getcwd():  # noqa: PTH109
        del sys.path[0]

    from uttt_zero.cli.main import main

    main()
