"""Torch definitions of the cascade. Only training, export and the GPU runner import this module.

A network answers, for each cell or crop: the face logit; how far the box's x1, y1, x2, y2 lie from
the window's, in window sides; and, for O-Net, five points from the window's centre.
"""

from cascade.mtcnn import Mtcnn
from tcdcn.networks import Network, Stack

__all__ = ["Mtcnn", "Network", "coarse_pnet", "fine_pnet", "onet", "rnet"]


def fine_pnet() -> Stack:
    """P-Net for the pyramid's first level, which holds three quarters of its pixels."""
    return Stack(32, [(4, 32, 2), (3, 64, 1), (1, 32, 1), (3, 64, 1)], outputs=5)


def coarse_pnet() -> Stack:
    """P-Net for the other levels, where pixels are few and a wider network is cheap."""
    return Stack(32, [(4, 64, 2), (3, 64, 1), (3, 64, 1), (3, 64, 1)], outputs=5)


def rnet() -> Stack:
    """R-Net, for 24-pixel crops."""
    return Stack(48, [(3, 64, 1), (3, 64, 2), (3, 64, 1), (3, 128, 0)], outputs=5)


def onet() -> Stack:
    """O-Net, for 48-pixel crops."""
    layers = [(3, 64, 1), (3, 96, 2), (3, 96, 1), (3, 128, 2), (3, 128, 1), (3, 192, 0)]
    return Stack(32, layers, outputs=15)
