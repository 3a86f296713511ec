"""TF-IDF vectors worked out once for each different token of a batch, and without the padding of its parts."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from framework.nn.dispatch import fast_path
from framework.nn.embeddings.tf_idf import TfIdfEmbedding


@fast_path(TfIdfEmbedding.vectors)
def _vectors(embedding: TfIdfEmbedding, ids: Tensor) -> Any:
    if not ids.is_cpu:
        return NotImplemented
    distinct, places = ids.unique(return_inverse=True)
    rows = embedding.row_of[distinct]
    members = torch.cat([distinct.unsqueeze(1), embedding.part_ids[rows]], 1)
    weights = torch.cat([embedding.idf[distinct].unsqueeze(1), embedding.part_idf[rows]], 1)
    real = weights != 0
    starts = real.sum(1).cumsum(0) - real.sum(1)
    sums = F.embedding_bag(members[real], embedding.table, starts, mode="sum", per_sample_weights=weights[real])
    return F.embedding(places, sums)
