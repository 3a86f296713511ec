"""The model that a run starts from, and the Lightning modules of `framework.build`."""

from typing import Any

import torch
from torch import nn

from framework.artifacts.model_folder import SavedModel
from framework.artifacts.transfer import inherited_fields, open_source, transfer_weights
from framework.artifacts.weights import load_weights
from framework.core.messages import notice
from framework.nn import Embedding, set_fast
from framework.nn.blocks import Block
from framework.tasks.preparation import prepare
from framework.tasks.survey import concerns
from framework.training.datamodule import Data
from framework.training.job import Job
from framework.training.lora import add_adapters
from framework.training.module import Learner


def starting_model(job: Job, source: SavedModel | None, checkpoint: dict[str, Any] | None = None) -> nn.Module:
    """A new model, or one with the weights of `init=` or of a checkpoint, set up for training."""
    torch.manual_seed(job.settings.seed)
    model = job.task.build()
    if checkpoint:
        fresh = checkpoint["trained"]
    elif source:
        fresh = transfer_weights(source, job.task, model)
    else:
        fresh = [name for name, _ in model.named_parameters() if name.partition(".")[0].endswith("head")]
        for module in model.modules():
            if isinstance(module, Embedding):
                module.initialize()
    if job.lora:
        add_adapters(model, job.lora, fresh)
        if not (checkpoint or source):
            notice("lora adapts weights that are already trained, but without init= these are random.")
    if checkpoint:
        load_weights(model, checkpoint["weights"], "the checkpoint")
    job.freeze(model)
    if job.settings.compile:
        blocks = [module for module in model.modules() if isinstance(module, Block)]
        for block in blocks:
            block.compile(dynamic=True)
        if not blocks:
            notice("compile=true changes nothing: this model has no stack of blocks.")
    return set_fast(model, job.settings.fast)


def build_modules(job: Job) -> tuple[Learner, Data]:
    """Prepare the data and build the model, for a Trainer of the user's own."""
    source = open_source(job.settings.init) if job.settings.init else None
    if source:
        job.task.adopt(inherited_fields(source, job.task))
    prepared = prepare(job.task)
    for concern in concerns(prepared.surveys):
        notice(concern)
    with torch.random.fork_rng(devices=[]):  # `seed` decides the weights, and the caller's seed all else.
        return Learner.for_job(job, starting_model(job, source)), Data(job, prepared)
