"""Torch definitions. Only training, export and the GPU runner import this package.

Every network takes uint8 crops (N, H, W, 3) in RGB.
"""

from tcdcn.networks.base import Network
from tcdcn.networks.stack import Stack, tcdcn

__all__ = ["Network", "Stack", "tcdcn"]
