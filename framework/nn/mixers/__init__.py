"""Mixers: the part of a block that moves information along time."""

from framework.core.discovery import import_all
from framework.nn.mixers import self_attention
from framework.nn.mixers.mixer import Mixer

__all__ = ["Mixer", "self_attention"]

import_all(__name__)
