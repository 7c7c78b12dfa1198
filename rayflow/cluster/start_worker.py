"""The script that Ray runs for each worker of the private Ray.

The raylet leaves out a script named `setup_worker.py` for a worker with no runtime environment, and those
are forked too. Hence this other name.
"""

import sys

if __name__ == "__main__":
    from setup_worker import main  # type: ignore[import-not-found]  # From this script's folder.

    main(sys.argv[1:])
