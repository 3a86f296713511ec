"""eole, through its own trainer and inference engine."""

import json
import re
from pathlib import Path
from typing import Any

from eole.bin.run.train import train as eole_train
from eole.config.run import PredictConfig, TrainConfig
from eole.inference_engine import InferenceEnginePY
from eole.modules.transformer_mlp import MLP
from eole.trainer import BatchProcessor
from safetensors.torch import load_file, save_file

from benchmarks.workers.meter import Meter

MODELS = {
    "transformer": {
        "architecture": "transformer",
        "layers": 3,
        "hidden_size": 256,
        "heads": 4,
        "transformer_ff": 1024,
        "add_qkvbias": True,
        "add_final_linear_bias": True,
        "add_ffnbias": True,
        "share_embeddings": True,
        "share_decoder_embeddings": True,
        "embeddings": {"word_vec_size": 256, "position_encoding_type": "SinusoidalInterleaved"},
    },
    "lstm": {
        "architecture": "rnn",
        "layers": 1,
        "hidden_size": 256,
        "input_feed": 1,
        "share_embeddings": True,
        "encoder": {"encoder_type": "brnn"},
        "decoder": {"decoder_type": "rnn", "global_attention": "general"},
        "embeddings": {"word_vec_size": 256, "position_encoding_type": None},
    },
}
# seqlab's names of a Transformer's weights to eole's.
_RENAMES = [
    (r"^embedding\.table", "src_emb.embeddings.weight"),
    (r"^head\.output", "generator"),
    (r"^(\w+)\.norm", r"\1.layer_norm"),
    (r"\.blocks\.", ".transformer_layers."),
    (r"mixing\.before", "input_layernorm"),
    (r"cross_attention\.before", "precontext_layernorm"),
    (r"feed_forward\.before", "post_attention_layernorm"),
    (r"mixing\.mixer", "self_attn"),
    (r"cross_attention\.attention", "context_attn"),
    (r"\.query\.", ".linear_query."),
    (r"\.(key|value)\.", r".linear_\1s."),
    (r"\.output\.", ".final_linear."),
    (r"feed_forward\.mlp\.expand", "mlp.gate_up_proj"),
    (r"feed_forward\.mlp\.contract", "mlp.down_proj"),
]


def devices(meter: Meter) -> dict[str, Any]:
    precision = meter.job.get("precision", "fp32")
    return {"gpu_ranks": [] if meter.device.type == "cpu" else [0], "compute_dtype": precision}


def shared_settings(meter: Meter) -> dict[str, Any]:
    return {"src_vocab": meter.job["vocabulary"], "share_vocab": True, "model": MODELS[meter.job["model"]]}


def train(meter: Meter) -> None:
    job = meter.job
    training = devices(meter) | {
        "batch_type": "tokens",
        "batch_size": 2048,
        "normalization": "tokens",
        "bucket_size": job["pairs"],
        "num_workers": 0,
        "log_attention_entropy": False,
        "optim": "adamw",
        "learning_rate": 5e-4,
        "adam_beta2": 0.98,
        "weight_decay": 0.01,
        "max_grad_norm": 1,
        "dropout": [0.1],
        "attention_dropout": [0.0],
        "label_smoothing": 0.1,
        "param_init_method": "xavier_uniform",
    }
    corpus = {"path_src": f"{job['corpus']}.source", "path_tgt": f"{job['corpus']}.target"}
    if job.get("same_dropout"):
        _remove_inner_dropout()
    meter.watch(BatchProcessor, "process_batch", lambda _, batch, *__: (batch["tgtlen"] - 1).sum())
    eole_train(TrainConfig(data={"corpus": corpus}, training=training, seed=1, **shared_settings(meter)))


def _remove_inner_dropout() -> None:
    """eole also drops out inside its feed-forward layers. seqlab does not, and eole has no option for it."""
    build = MLP.__init__

    def build_without(self: Any, *arguments: Any, **options: Any) -> None:
        build(self, *arguments, **options)
        self.dropout_1.p = 0.0

    MLP.__init__ = build_without


def convert(meter: Meter, folder: Path) -> None:
    """Write seqlab's Transformer as a model of eole's."""
    weights = {}
    for name, tensor in load_file(meter.job["weights"]).items():
        for pattern, replacement in _RENAMES:
            name = re.sub(pattern, replacement, name)
        weights[name] = tensor
    for tied in ("tgt_emb.embeddings.weight", "generator.weight"):
        weights[tied] = weights["src_emb.embeddings.weight"].clone()
    tokens = Path(meter.job["vocabulary"]).read_text(encoding="utf-8").split()
    folder.mkdir()
    save_file(weights, folder / "model.00.safetensors")
    vocabulary = {"src": tokens, "tgt": tokens, "decoder_start_token": "<s>"}
    (folder / "vocab.json").write_text(json.dumps(vocabulary), encoding="utf-8")
    (folder / "config.json").write_text(json.dumps(shared_settings(meter)), encoding="utf-8")


def translate(meter: Meter) -> None:
    job = meter.job
    convert(meter, Path("model"))
    search = {"beam_size": job["beam"], "batch_size": job["batch"], "ban_unk_token": True}
    engine = InferenceEnginePY(PredictConfig(model_path="model", src=job["source"], **search, **devices(meter)))
    meter.search(lambda lines, beam: [best for best, *_ in engine.infer_list(lines, {"beam_size": beam})[-1]])


if __name__ == "__main__":
    meter = Meter()
    {"train": train, "translate": translate}[meter.job["do"]](meter)
