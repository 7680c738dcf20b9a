"""The `absc` command as a script, for `torchrun` and `accelerate launch`."""

import sys

from absc.cli import main

if __name__ == "__main__":
    sys.exit(main())
