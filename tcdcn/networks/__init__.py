"""Torch definitions. Only training, export and the GPU runner import this package.

Every network takes uint8 crops (N, H, W, 3) in RGB.
"""

from tcdcn.networks.base import Network
from tcdcn.networks.keypoints import Plain, Transfer, UNet
from tcdcn.networks.rectified import PaperTcdcn, SunFace, SunPatches
from tcdcn.networks.stack import Stack, tcdcn

__all__ = [
    "Network",
    "PaperTcdcn",
    "Plain",
    "Stack",
    "SunFace",
    "SunPatches",
    "Transfer",
    "UNet",
    "tcdcn",
]
