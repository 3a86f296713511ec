"""The assemblies that every architecture is an instance of."""

from framework.models import fast
from framework.models.assemblies import EncoderDecoder, EncoderModel, LanguageModel, SequenceModel

__all__ = ["EncoderDecoder", "EncoderModel", "LanguageModel", "SequenceModel", "fast"]
