"""Experiments that train: `python -m training.experiments --help`."""
