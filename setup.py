"""For tools that expect a setup.py. The project is described in pyproject.toml."""

from setuptools import setup

setup()
