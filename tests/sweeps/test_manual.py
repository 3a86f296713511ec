import pytest

pytest.importorskip("optuna", reason="needs the sweeps extra")


def test_the_examples_run(follow, mock_training):
    fewer = {"seed=1,2,3": "seed=1", "simple_rnn,lstm,gru,vit": "lstm,vit", "n_trials=30": "n_trials=2"}
    fewer |= {"fair data=digits model=lstm,gru": "fair data=digits model=lstm seed=1 hydra.sweeper.n_trials=1"}
    # With one job joblib starts no process, so its trials get the same scores without training.
    swap = fewer | {"n_jobs=4": "n_jobs=1"}
    follow("docs/sweeps.md", swap=swap, skip=r"tensorboard |seqlab train -m hydra/launcher=slurm")
    assert {"00_encoder.mixers-gru+attention", "01_encoder.mixers-attention"} <= {*mock_training.order}
