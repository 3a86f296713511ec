"""What a command line comes to, and what is refused before any data is read."""

import re
from itertools import product
from pathlib import Path

import pytest
import yaml
from hypothesis import assume, given
from hypothesis import strategies as st

from framework.config.catalog import CONF, config_files
from framework.config.composition import plan
from framework.config.overrides import parse, quoted, value_of
from framework.core.registry import components

TABLE = ["model=lstm", "data=table", "data.train=nowhere.csv", "data.text=a", "data.label=b"]


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ("model=lstm encoder.widht=3", ["encoder.widht", 'encoder "recurrent"', 'Did you mean "width"']),
        ("model=lstm encoder.width=wide", ["encoder.width", "'wide'", "integer"]),
        ("model=lstm encoder.width=-1", ["encoder.width", "greater than 0"]),
        ("model=lstm embedding.dropout=1.5", ["embedding.dropout", "less than 1"]),
        ("model=lstm cell.forget_bais=1", ["cell.forget_bais", '"forget_bias"']),
        ("model=lsmt", ["model", '"lstm"']),
        ("model=transformer cell=gru", ["cell", "nothing uses it"]),
        ("model=lstm score=dot", ["score", "nothing uses it"]),
        ("model=seq2seq score=additive", ["score", "nothing uses it"]),
        ("model=lstm decoder.width=8", ["decoder.width", "nothing uses it"]),
        ("model=vit tokenizer=bpe", ["tokenizer", "nothing uses it"]),
        ("model=lstm lr=0.1", ["lr", '"optimizer.lr"']),
        ("model=lstm sede=1", ["sede", '"seed"']),
        ("trainer.max_epoch=1", ["trainer.max_epoch", '"max_epochs"']),
        ("trainer.max_time=soon", ["trainer.max_time", "DD:HH:MM:SS"]),
        ("model=transformer encoder.heads=7", ["encoder.heads", "256"]),
        ("model=lstm monitor=bleu", ["monitor", "accuracy"]),
        ("model=bidirectional_rnn data=python_docs", ["causal", "see the answer"]),
        ("model=bidirectional_rnn data=dates", ["no decoder"]),
        ("model=lstm data=table", ["data.train"]),
        ("model=lstm,gru", ["-m"]),
        ("model=lstm seed=1,2", ["-m"]),
        ("lstm", ["KEY=VALUE"]),
        ("model=transformer tuned=null", ["tuned", "follows from the other choices", "~tuned"]),
        ("plugins=[missing.py]", ["plugins", "missing.py"]),
    ],
)
def test_a_wrong_config_gets_one_message_and_leaves_nothing_behind(seqlab, tmp_path, overrides, words):
    result = seqlab("train", *overrides.split(), status=2)
    assert result.err.startswith("Error: ") and result.err.count("\n") == 1
    assert [word for word in words if word not in result.err] == []
    assert not result.out and not list(tmp_path.iterdir())


def test_the_config_is_checked_before_the_data_is_looked_for(seqlab):
    assert "encoder.widht" in seqlab("train", *TABLE, "encoder.widht=3", status=2).err
    assert "nowhere.csv" in seqlab("train", *TABLE, status=2).err


def test_what_is_tuned_for_a_pair_beats_the_model_file_and_yields_to_the_command_line():
    def rate(*overrides):
        return plan(["model=transformer", *overrides]).config["optimizer"]["lr"]

    assert (rate(), rate("data=dates"), rate("data=multi30k"), rate("optimizer.lr=0.01")) == (7e-4, 7e-4, 6e-3, 0.01)
    assert (rate("~tuned"), rate("~tuned", "~tuned/rate")) == (6e-3, 2e-3)


def test_an_unknown_key_is_offered_each_choice_once(seqlab):
    offered = seqlab("train", "xyz=1", status=2).err.partition("Choose from: ")[2].rstrip(".\n").split(", ")
    assert "data" in offered and len(offered) == len(set(offered))


def test_every_tuned_file_names_choices_that_exist():
    pairs = {f"{model}_{data}" for model in config_files("model") for data in config_files("data")}
    parts = config_files("model"), components("task"), components("optimizer")
    assert set() < set(config_files("tuned")) <= pairs | {"rate/" + "_".join(names) for names in product(*parts)}


def test_one_override_changes_encoder_and_decoder_alike():
    config = plan(["model=seq2seq_attention", "cell=gru", "cell.reset=before", "score=additive"]).config
    assert config["encoder"]["cell"] == config["decoder"]["cell"] == config["cell"]
    assert (config["cell"]["name"], config["cell"]["reset"]) == ("gru", "before")
    assert config["decoder"]["score"]["name"] == "additive"


def test_one_stack_can_have_a_cell_of_its_own():
    config = plan(["model=seq2seq_attention", "decoder.cell=gru"]).config
    assert (config["encoder"]["cell"]["name"], config["decoder"]["cell"]["name"]) == ("lstm", "gru")


def test_a_swap_drops_with_a_notice_what_a_file_set_and_the_new_component_lacks():
    planned = plan(["model=seq2seq_attention", "encoder=transformer"])
    assert "bidirectional" not in planned.config["encoder"]
    assert any("encoder.bidirectional is dropped" in notice for notice in planned.notices)


@pytest.mark.parametrize(
    ("model", "data", "embedding", "task"),
    [
        ("lstm", "digits", "rows", "classify"),
        ("vit", "digits", "patches", "classify"),
        ("lstm", "python_docs", "learned", "language_model"),
        ("lstm", "survey", "columns", "classify"),
        ("bidirectional_rnn", "partut", "learned", "tag"),
    ],
)
def test_the_data_picks_the_task_and_the_embedding(model, data, embedding, task):
    config = plan([f"model={model}", f"data={data}"]).config
    assert (config["embedding"]["name"], config["task"]["name"]) == (embedding, task)


@pytest.mark.parametrize(
    "name",
    [path.stem for path in sorted(CONF.glob("experiment/*.yaml")) if "init:" not in path.read_text()],
)
def test_every_experiment_composes_with_nothing_dropped(name):
    assert plan([f"experiment={name}"]).notices == []


@pytest.mark.parametrize("name", ["imdb_best", "multi30k_attention", "shakespeare_best", "shakespeare_transformer"])
def test_a_recipe_that_was_tuned_again_still_takes_its_overrides(name):
    typed = ["optimizer.betas=[0.8,0.9]", "optimizer.eps=1e-6", "encoder.width=32", "embedding.width=32"]
    config = plan([f"experiment={name}", *typed, *["encoder.window=5"] * (name == "imdb_best")]).config
    assert (config["optimizer"]["betas"], config["encoder"]["width"]) == ([0.8, 0.9], 32)
    assert plan([f"experiment={name}", "optimizer=adam"]).notices == []


@pytest.mark.parametrize(
    "name", ["评论.csv", "a b.csv", "x=1.csv", "[1] (2).csv", "a,b.csv", "it's #1!.csv", "${x}.csv"]
)
def test_any_file_name_is_one_value(name):
    Path(name).touch()
    assert plan([*TABLE[:2], f"data.train={name}", *TABLE[3:]]).config["data"]["train"] == str(Path(name).absolute())


def test_lists_and_mappings_may_hold_chinese():
    config = plan([*TABLE[:3], "data.text=[标题,评论]", "data.label=标签", "data.label_map={好:good,差:bad}"]).config
    assert config["data"]["text"] == ["标题", "评论"]
    assert config["data"]["label_map"] == {"好": "good", "差": "bad"}


@given(st.text(st.characters(codec="utf-8"), min_size=1, max_size=12))
def test_quoted_text_parses_back_to_itself(text):
    assume("${" not in text)
    assert parse(f"key={quoted(text)}").value() == text


@given(st.text("评论数据abc01 _.=#!;&", min_size=1, max_size=12))
def test_unquoted_chinese_comes_through_as_typed(text):
    assert value_of(f"key=文{text}件") == f"文{text}件"


def test_cfg_shows_the_config_and_trains_nothing(seqlab, tmp_path):
    shown = yaml.safe_load(seqlab("train", "model=gru", "--cfg", "job", "encoder.width=7").out)
    assert (shown["cell"]["name"], shown["encoder"]["width"]) == ("gru", 7)
    assert not list(tmp_path.iterdir())


def test_cfg_is_checked_and_resolved_as_a_run_is(seqlab):
    overrides = ["model=lstm", "data=digits", "cell=gru"]
    assert yaml.safe_load(seqlab("train", *overrides, "--cfg", "job").out) == plan(overrides).config
    assert yaml.safe_load(seqlab("train", *overrides, "--cfg", "job", "-p", "encoder.cell").out)["name"] == "gru"
    for typo in ("encoder.widht=3", "sede=2", "decoder.width=3"):
        assert typo.partition("=")[0] in seqlab("train", *overrides, typo, "--cfg", "job", status=2).err


@pytest.mark.parametrize(("flags", "word"), [("--cfg hydra", "sweeper"), ("--cfg all", "${cell}")])
def test_hydras_own_flags_work(seqlab, flags, word):
    assert word in seqlab("train", *flags.split()).out


def test_the_advice_for_a_value_with_a_comma_works_as_typed(seqlab):
    advice = re.search(r'as in "(.*?)";', seqlab("train", *TABLE[:4], "data.label=a=b,c", status=2).err)[1]
    assert plan([*TABLE[:4], advice]).config["data"]["label"] == "a=b,c"


@pytest.mark.parametrize(("typed", "weights"), [("{1:5}", {"1": 5}), ("{1:5,好:0.5}", {"1": 5, "好": 0.5})])
def test_class_weights_may_name_a_label_that_is_a_number(seqlab, typed, weights):
    assert plan([*TABLE, f"task.class_weights={typed}"]).config["task"]["class_weights"] == weights
    assert '"task.class_weights"' in seqlab("train", *TABLE, f"class_weights={typed}", status=2).err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_yaml_saved_on_windows_works(encoding):
    lines = [
        "# @package _global_",
        "# 这是我的实验，用来给外卖评论分类。",
        "defaults:",
        "  - override /model: gru",
        "data: {label_map: {red: 红色}}",
        "",
    ]
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/own.yaml").write_bytes("\r\n".join(lines).encode(encoding))
    config = plan(["experiment=own"], "mine").config
    assert (config["cell"]["name"], config["data"]["label_map"]) == ("gru", {"red": "红色"})


def test_a_typing_error_in_a_users_file_is_refused(seqlab):
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/own.yaml").write_text("# @package _global_\nencoder: {widht: 3}\n")
    assert "encoder.widht" in seqlab("train", "--config-dir", "mine", "experiment=own", status=2).err
