"""Fields turn one part of an example into arrays, with what they learned from the training split."""

from framework.core.discovery import import_all
from framework.data.fields.columns import ColumnsField
from framework.data.fields.field import InputField
from framework.data.fields.image import ImageField
from framework.data.fields.labels import Labels
from framework.data.fields.text import TextField

__all__ = ["ColumnsField", "ImageField", "InputField", "Labels", "TextField"]

import_all(__name__)
