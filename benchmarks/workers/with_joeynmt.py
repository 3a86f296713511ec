"""Joey NMT, through its own trainer."""

from pathlib import Path

from joeynmt.training import TrainManager, train

from benchmarks.workers.meter import Meter


def stack() -> dict:
    size = {"num_layers": 3, "num_heads": 4, "hidden_size": 256, "ff_size": 1024}
    embeddings = {"embedding_dim": 256, "scale": True, "dropout": 0.1}
    return {"type": "transformer", **size, "dropout": 0.1, "layer_norm": "pre", "embeddings": embeddings}


def main(meter: Meter) -> None:
    job = meter.job
    sides = {
        key: {"lang": suffix, "level": "word", "voc_file": job["vocabulary"]}
        for key, suffix in (("src", "source"), ("trg", "target"))
    }
    training = {
        "batch_type": "token",
        "batch_size": 2048,
        "normalization": "tokens",
        "label_smoothing": 0.1,
        "optimizer": "adam",
        "learning_rate": 5e-4,
        "adam_betas": [0.9, 0.98],
        "clip_grad_norm": 1.0,
        "scheduling": "exponential",
        "epochs": 50,
        "validation_freq": 10**6,
    }
    Path("model").mkdir()
    config = {
        "name": "benchmark",
        "model_dir": "model",
        "use_cuda": meter.device.type == "cuda",
        "data": {"train": job["corpus"], "dev": job["corpus"], **sides},
        "model": {"tied_embeddings": True, "tied_softmax": True, "encoder": stack(), "decoder": stack()},
        "training": training,
        "testing": {},
    }
    meter.watch(TrainManager, "_train_step", lambda _, batch: batch.ntokens)
    train(rank=0, world_size=1, cfg=config, skip_test=True)


if __name__ == "__main__":
    main(Meter())
