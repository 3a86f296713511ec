"""What Hydra's users type either works, or is told what does."""

from pathlib import Path

import pytest

import framework
from framework.config.composition import plan


def test_a_tilde_turns_an_option_off_or_restores_its_default():
    config = plan(["model=lstm", "~patience", "~trainer.gradient_clip_val", "~data.limit", "~encoder.width"]).config
    assert (config["patience"], config["trainer"]["gradient_clip_val"], config["data"]["limit"]) == (None,) * 3
    assert plan(["~optimizer.lr"]).config["optimizer"]["lr"] != plan([]).config["optimizer"]["lr"]


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["~model"], "model=NAME"),
        (["~nothing"], "nothing to remove"),
        (["model=mine"], "--config-dir conf"),
        (["optimizer._target_=torch.optim.SGD"], "@seqlab.register"),
        (["callbacks=[{_target_:my.Callback}]"], "@seqlab.register"),
        (["-sc", "install=bash"], "seqlab list"),
    ],
)
def test_a_dead_end_names_the_way(seqlab, arguments, advice):
    Path("conf/model").mkdir(parents=True)
    Path("conf/model/mine.yaml").write_text("# @package _global_\n")
    assert advice in seqlab("train", "--cfg", "job", *arguments, status=2).err


def test_multirun_in_python_names_the_function():
    with pytest.raises(framework.ConfigError, match=r"seqlab\.sweep"):
        framework.train(["-m", "model=lstm,gru"])
