"""The assemblies that every architecture is an instance of."""

from framework.models import fast
from framework.models.assemblies import EncoderDecoder, EncoderModel, LanguageModel

__all__ = ["EncoderDecoder", "EncoderModel", "LanguageModel", "fast"]
