import inspect
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import framework.config.catalog  # noqa: F401  (registers every component)
from framework import ConfigError, Part, register
from framework.core import registry
from framework.core.options import Count, options_of, summary_of
from framework.core.registry import KINDS, components

BUILT_IN = [
    pytest.param(component, id=f"{kind}={name}")
    for kind in KINDS
    for name, component in components(kind).items()
    if component.__module__.startswith("framework.")
]


class Widget:
    """A part for these tests.

    Options:
        size: How large it is,
            on two lines.
    """

    def __init__(self, given, *, size: Count = 3, shape: Literal["round", "flat"] = "round"):
        self.given, self.size, self.shape = given, size, shape


@pytest.fixture
def widget(monkeypatch):
    monkeypatch.setitem(registry._components, "cell", components("cell"))
    register("cell", "widget")(Widget)


@pytest.mark.parametrize("component", BUILT_IN)
def test_every_component_documents_itself_and_each_option(component):
    assert summary_of(component)
    assert [name for name, option in options_of(component).items() if not option.doc] == []


def test_the_constructor_is_the_schema():
    assert {name: option.default for name, option in options_of(Widget).items()} == {"size": 3, "shape": "round"}
    assert options_of(Widget)["size"].doc == "How large it is, on two lines."


def test_the_parent_passes_what_stands_before_the_star(widget):
    built = Part.from_config("cell", {"name": "widget", "size": 5})("from the parent")
    assert (built.given, built.size, built.shape) == ("from the parent", 5, "round")


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"name": "widgit"}, ["my.key", '"widget"']),
        ({"name": "widget", "siez": 1}, ["my.key.siez", 'Did you mean "size"']),
        ({"name": "widget", "size": 0}, ["my.key.size", "greater than 0"]),
        ({"name": "widget", "size": 2.5}, ["my.key.size", "integer"]),
        ({"name": "widget", "size": True}, ["my.key.size", "integer"]),
        ({"name": "widget", "shape": "square"}, ["my.key.shape", "round", "flat"]),
        ({"name": "widget", "_target_": "os.system"}, ["my.key._target_"]),
        (7, ["my.key", "should name a cell"]),
    ],
)
def test_a_wrong_config_names_its_full_key(widget, config, words):
    with pytest.raises(ConfigError) as error:
        Part.from_config("cell", config, "my.key")
    assert all(word in str(error.value) for word in words)


def test_a_name_cannot_be_taken_twice(widget):
    with pytest.raises(ConfigError, match="already registered"):
        register("cell", "widget")(type("Other", (Widget,), {}))


def test_a_constructor_must_name_its_options(widget):
    class Vague:
        def __init__(self, **options):
            self.options = options

    with pytest.raises(ConfigError, match="kwargs"):
        register("cell", "vague")(Vague)


@given(st.integers(1, 999), st.booleans(), st.sampled_from(["simple", "lstm", "gru"]))
def test_a_nested_part_survives_a_round_trip_through_plain_data(width, bidirectional, cell):
    config = {"name": "recurrent", "width": width, "bidirectional": bidirectional, "cell": cell}
    part = Part.from_config("encoder", config)
    assert Part.from_config("encoder", part.to_config()) == part
    assert part.to_config()["cell"].keys() - {"name"} == set(
        inspect.getfullargspec(components("cell")[cell].__init__).kwonlyargs
    )
