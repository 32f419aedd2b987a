"""The `lineage` command, which is also `python -m sql_lineage`."""

import signal
import sys

from ._native import run_command


def main() -> int:
    # Python's handler only takes a note of Ctrl-C, which nothing would read until the command had ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return run_command(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
