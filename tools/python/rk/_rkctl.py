"""The command rkctl. The program stays in the package, beside librk and the simulated GPU."""

import os
import signal
import sys

from ._api import FOLDER


def main() -> None:
    # Python ignores these, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(FOLDER / "bin" / "rkctl", ["rkctl", *sys.argv[1:]])
