"""Models as folders that run without torch: ONNX and CTranslate2."""

from framework.export.exporting import export_model

__all__ = ["export_model"]
