"""The model that a run starts from, and the Lightning modules of `framework.build`."""

from typing import Any

import torch
from torch import nn

from framework.core.errors import ConfigError
from framework.core.messages import notice
from framework.core.registry import is_built_in
from framework.models import SequenceModel
from framework.nn import Cell, Embedding, set_fast
from framework.nn.blocks import Block
from framework.nn.dispatch import compile_steps
from framework.nn.mixers.recurrent import RecurrentMixer
from framework.store.saved_model import SavedModel
from framework.store.weights import load_weights
from framework.tasks.preparation import prepare
from framework.tasks.survey import concerns
from framework.training.datamodule import Data
from framework.training.distillation import engage_teacher
from framework.training.job import Job
from framework.training.lora import add_adapters
from framework.training.module import Learner
from framework.training.transfer import inherit_rows, inherited_fields, open_source, transfer_weights


def starting_model(job: Job, source: SavedModel | None, checkpoint: dict[str, Any] | None = None) -> SequenceModel:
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
        _compile(model)
    return set_fast(model, job.settings.fast)


def _compile(model: nn.Module) -> None:
    """A block with a loop over time is left alone, because the compiler would unroll all of it."""
    blocks = [module for module in model.modules() if isinstance(module, Block)]
    blocks = [block for block in blocks if not any(isinstance(m, Cell | RecurrentMixer) for m in block.modules())]
    cells = [module for module in model.modules() if isinstance(module, Cell) and not is_built_in(type(module))]
    for block in blocks:
        block.compile(dynamic=True)
    for cell in cells:
        compile_steps(cell)
    if not (blocks or cells):
        notice("compile=true changes nothing: this model has no block of attention, and no cell of your own.")


def build_modules(job: Job) -> tuple[Learner, Data]:
    """Prepare the data and build the model, for a Trainer of the user's own."""
    if job.solves:
        raise ConfigError("optimizer: lbfgs needs no Trainer. Call train, or choose optimizer=adamw.")
    source = open_source(job.settings.init) if job.settings.init else None
    if source:
        job.task.adopt(inherited_fields(source, job.task))
        inherit_rows(source, job.task)
    engage_teacher(job.settings.teacher, job.task)
    prepared = prepare(job.task)
    for concern in concerns(prepared.surveys):
        notice(concern)
    with torch.random.fork_rng(devices=[]):  # `seed` decides the weights, and the caller's seed all else.
        return Learner.for_job(job, starting_model(job, source)), Data(job, prepared)
