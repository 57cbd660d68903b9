"""Samples, losses, one loop, recipes and export. Run from a clone: `python -m training --help`."""

import os

os.environ.setdefault("NO_ALBUMENTATIONS_UPDATE", "1")  # or importing it asks the network
