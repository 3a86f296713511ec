"""BERT's two losses: masked tokens and the next sentence (Devlin et al., 2019)."""

from framework.tasks.pretrain.task import Pretrain

__all__ = ["Pretrain"]
