"""The `limbic` command."""

import signal
import sys

from . import _native


def main() -> None:
    """Run the command in `sys.argv`, and exit with its status."""
    # Python's own handler only sets a flag, which compiled code would never see.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.main(["limbic", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
