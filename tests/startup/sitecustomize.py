"""Runs first in each Python process that a test starts. Importing the libraries makes no garbage to collect."""

import atexit
import gc

gc.set_threshold(100_000)
atexit.register(gc.freeze)  # or Python searches every object once more as it ends
