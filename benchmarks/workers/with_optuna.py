"""What one would write without seqlab: tune each cell's rate with Optuna as it comes, and then train three seeds."""

import json
import sys
from functools import partial
from pathlib import Path

import optuna
import torch
from torch import Tensor, nn
from torch.nn import functional as F

_TRIALS, _EPOCHS, _BATCH, _WIDTH = 20, 20, 32, 128
Splits = dict[str, dict[str, Tensor]]


class Reader(nn.Module):
    """Reads an image row by row."""

    def __init__(self, cell: type[nn.Module]) -> None:
        super().__init__()
        self.cell, self.head = cell(8, _WIDTH, batch_first=True), nn.Sequential(nn.Dropout(0.1), nn.Linear(_WIDTH, 10))

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.cell(images[:, 0])[0][:, -1])


@torch.no_grad()
def accuracy(model: nn.Module, split: dict[str, Tensor]) -> float:
    return (model.eval()(split["image"]).argmax(1) == split["label"].flatten()).float().mean().item()


def train(cell: type[nn.Module], data: Splits, lr: float, seed: int, trial: optuna.Trial | None) -> dict[str, float]:
    """The scores of the epoch that was best on the validation rows."""
    torch.manual_seed(seed)
    images, labels = data["train"]["image"], data["train"]["label"].flatten()
    model, best = Reader(cell).to(images.device), {"val/accuracy": 0.0}
    optimizer = torch.optim.AdamW(model.parameters(), lr, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, lr, _EPOCHS * -(-len(images) // _BATCH), pct_start=0.1)
    for epoch in range(_EPOCHS):
        model.train()
        for rows in torch.randperm(len(images)).split(_BATCH):
            F.cross_entropy(model(images[rows]), labels[rows]).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
        if (score := accuracy(model, data["val"])) > best["val/accuracy"]:
            best = {"val/accuracy": score} | ({} if trial else {"test/accuracy": accuracy(model, data["test"])})
        if trial:
            trial.report(score, epoch)
            if trial.should_prune():
                raise optuna.TrialPruned
    return best


def objective(cell: type[nn.Module], data: Splits, trial: optuna.Trial) -> float:
    return train(cell, data, trial.suggest_float("lr", 1e-4, 1e-1, log=True), 0, trial)["val/accuracy"]


def main(folder: Path, device: str) -> None:
    data, scores = torch.load(folder / "digits.pt", device, weights_only=True), []
    for cell in (nn.RNN, nn.LSTM, nn.GRU):
        study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
        study.optimize(partial(objective, cell, data), _TRIALS)
        scores += [train(cell, data, study.best_params["lr"], seed, None) for seed in (1, 2, 3)]
    (folder / "scores.json").write_text(json.dumps(scores), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
