"""What a user has wins over a built-in of the same name."""

from pathlib import Path

import pytest
import yaml

from framework.config.composition import plan
from framework.core.messages import collected_notices
from framework.core.registry import lookup, register


def write(name, text, header="# @package _global_\n"):
    Path("mine", name).parent.mkdir(parents=True, exist_ok=True)
    Path("mine", name).write_text(header + text, encoding="utf-8")


def encoder(model):
    config = plan([f"model={model}"], "mine").config["encoder"]
    return config["cell"]["name"], config["width"]


@pytest.mark.parametrize(("defaults", "cell"), [("[lstm]", "lstm"), ("[gru]", "gru")])
def test_a_users_file_wins_and_built_in_files_keep_their_parent(defaults, cell):
    write("model/lstm.yaml", f"defaults: {defaults}\nencoder: {{width: 7}}\n")
    write("model/deeper.yaml", "defaults: [lstm]\nencoder: {layers: 2}\n")
    with collected_notices() as notices:
        assert encoder("lstm") == encoder("deeper") == (cell, 7)
        assert (encoder("gru"), encoder("built_in_lstm")) == (("gru", 128), ("lstm", 128))
    assert [*notices] == ["Your model/lstm.yaml is used in place of the built-in config, which is model=built_in_lstm."]


def test_what_was_tuned_for_a_built_in_model_leaves_the_users_alone():
    write("model/transformer.yaml", "defaults: [transformer]\noptimizer: {lr: 1e-5}\n")
    assert plan(["model=transformer", "data=dates"], "mine").config["optimizer"]["lr"] == 1e-5


def test_a_users_file_for_a_component_wins(seqlab, recwarn):
    write("cell/lstm.yaml", "forget_bias: 3\n", header="")
    result = seqlab("train", "-cd", "mine", "model=lstm", "--cfg", "job")
    assert yaml.safe_load(result.out)["cell"] == {"name": "lstm", "forget_bias": 3, "initialization": "orthogonal"}
    assert "Your cell/lstm.yaml" in result.err and not [w for w in recwarn if "ConfigStore" in str(w.message)]


def test_a_config_yaml_in_the_folder_is_not_taken_for_the_root_config(seqlab):
    write("config.yaml", "seed: 9\n", header="")
    write("root.yaml", "defaults: [config, _self_]\nseed: 8\n", header="")
    result = seqlab("train", "-cd", "mine", "--cfg", "job", "-p", "seed")
    assert result.out == "1\n" and "--config-name" in result.err
    assert seqlab("train", "-cd", "mine", "-cn", "root", "--cfg", "job", "-p", "seed").out == "8\n"


def test_a_users_own_group_can_be_added():
    write("size/small.yaml", "encoder: {width: 5}\n")
    assert plan(["model=lstm", "+size=small"], "mine").config["encoder"]["width"] == 5


def test_a_users_component_wins_over_a_built_in_file(private_registry):
    @register("data", "imdb")
    class Mine(lookup("data", "recall")):
        """Not film reviews."""

    with collected_notices() as notices:
        config = plan(["model=lstm", "data=imdb", "data.text=text", "data.label=label"]).config
    assert (config["data"]["name"], config["data"]["download"], config["planned_steps"]) == ("imdb", None, None)
    assert "data=built_in_imdb" in next(iter(notices))
    assert plan(["model=lstm", "data=built_in_imdb"]).config["data"]["name"] == "text_folder"
