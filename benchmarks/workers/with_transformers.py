"""BERT, ViT and Llama from `transformers` in a plain loop, on seqlab's own batches made beforehand."""

from itertools import cycle
from typing import Any

import torch
from transformers import (
    BertConfig,
    BertForPreTraining,
    LlamaConfig,
    LlamaForCausalLM,
    ViTConfig,
    ViTForImageClassification,
)

from benchmarks.workers.meter import Meter

MODELS = {
    "bert": (BertForPreTraining, BertConfig),
    "vit": (ViTForImageClassification, ViTConfig),
    "llama": (LlamaForCausalLM, LlamaConfig),
}


def main(meter: Meter) -> None:
    job = meter.job
    architecture, config = MODELS[job["model"]]
    model: Any = architecture(config(**job["config"], attn_implementation="sdpa")).to(meter.device).train()
    if (count := model.num_parameters()) != job["parameters"]:
        raise SystemExit(f"This model has {count:,} parameters, but seqlab's has {job['parameters']:,}.")
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-4, fused=True)
    for work, batch in cycle(torch.load(job["batches"], meter.device, weights_only=True)):
        meter.step(work)
        with torch.autocast(meter.device.type, torch.bfloat16, enabled=job["mixed"]):
            loss = model(**batch).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimizer.step()
        optimizer.zero_grad()


if __name__ == "__main__":
    main(Meter())
