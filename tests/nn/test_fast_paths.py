"""No fast path skips a user's code, and tools that read a model see the plain one."""

import pytest
import torch
from torch import nn
from torch.nn.utils import parametrize

from framework.checks.placements import placements
from framework.core.registry import Part, components
from framework.models import EncoderDecoder, EncoderModel
from framework.nn import Cell, Encoding, set_fast
from framework.nn.cells.lstm import LSTMCell
from framework.nn.heads import PooledHead
from framework.nn.scores import ScaledDot

PARTS = {
    "transformer": ("decoder", {"name": "transformer", "width": 8, "heads": 2, "dropout": 0.0}),
    "encoder": ("encoder", {"name": "stack", "width": 8, "heads": 2, "mlp": "swiglu", "normalization": "rms"}),
    "convolutional": ("encoder", {"name": "convolutional", "width": 8}),
    "self_attention_rnn": ("encoder", {"name": "self_attention_rnn", "width": 8}),
    "recurrent_decoder": ("decoder", {"name": "recurrent", "width": 8}),
    **{
        cell: ("encoder", {"name": "recurrent", "cell": cell, "width": 8, "bidirectional": True})
        for cell in components("cell")
    },
    "gru_before": ("encoder", {"name": "recurrent", "cell": {"name": "gru", "reset": "before"}, "width": 8}),
}
every_model = pytest.mark.parametrize("name", PARTS)


def built(name):
    placement = next(placements(Part.from_config(*PARTS[name])))
    return placement.build().eval(), placement.batch


def loss(model, batch):
    """As the tasks train: through the head's own loss, on the real positions."""
    if isinstance(model, EncoderDecoder):
        states, real = model.decode(batch, batch["previous"]), batch["previous"] != 0
    else:
        states, real = model.encode(batch)[:2]
    return model.head.loss(states[real], torch.arange(int(real.sum())) % 7)


def called(model, batch):
    """The modules that the plain model calls."""
    names = []
    hooks = [m.register_forward_hook(lambda *_, name=name: names.append(name)) for name, m in model.named_modules()]
    loss(set_fast(model, False), batch)
    for hook in hooks:
        hook.remove()
    set_fast(model, True)
    return list(dict.fromkeys(names))


class LowRank(nn.Module):
    """An adapter that, like peft's, still offers its layer's weight."""

    def __init__(self, layer):
        super().__init__()
        self.layer, self.change = layer, nn.Linear(layer.in_features, layer.out_features, bias=False)

    weight, bias = property(lambda self: self.layer.weight), property(lambda self: self.layer.bias)

    def forward(self, x):
        return self.layer(x) + self.change(x)


@every_model
def test_the_fast_and_the_plain_model_agree(name, assert_same):
    model, batch = built(name)
    model.double()
    assert_same(loss(model, batch), loss(set_fast(model, False), batch), model.parameters())


@every_model
@pytest.mark.parametrize("how", ["register_forward_hook", "register_forward_pre_hook", "forward"])
def test_a_hook_or_a_patch_on_any_one_module_runs(name, how):
    model, batch = built(name)
    for path in called(model, batch):
        module, calls = model.get_submodule(path), []
        if how == "forward":
            module.forward = lambda *a, forward=module.forward, calls=calls: calls.append(1) or forward(*a)
            loss(model, batch)
            del module.forward
        else:
            with getattr(module, how)(lambda *_, calls=calls: calls.append(1)):
                loss(model, batch)
        assert calls, path


@every_model
def test_the_forward_of_a_subclass_of_any_one_module_runs(name):
    model, batch = built(name)
    for path in called(model, batch):
        module, calls = model.get_submodule(path), []
        kind = type(module)
        module.__class__ = type("Mine", (kind,), {"forward": lambda *a, k=kind, c=calls: c.append(1) or k.forward(*a)})
        loss(model, batch)
        module.__class__ = kind
        assert calls, path


@every_model
def test_an_adapter_round_any_one_linear_layer_learns(name):
    model, batch = built(name)
    for path in [path for path in called(model, batch) if type(model.get_submodule(path)) is nn.Linear]:
        adapter = LowRank(model.get_submodule(path))
        model.set_submodule(path, adapter)
        assert torch.autograd.grad(loss(model, batch), adapter.change.weight)[0].any(), path
        model.set_submodule(path, adapter.layer)


def test_a_parametrization_and_a_patched_class_are_seen(monkeypatch):
    model, batch = built("lstm")
    before = loss(model, batch)
    with monkeypatch.context() as patch:
        patch.setattr(LSTMCell, "step", lambda cell, x, state: state)
        assert not model.encode(batch).states.any()
    parametrize.register_parametrization(model.encoder.cells[0].recurrent, "weight", nn.Tanhshrink())
    assert loss(model, batch).item() == pytest.approx(loss(set_fast(model, False), batch).item()) != before.item()


def test_a_subclass_of_a_score_decides_the_weights():
    class Blind(ScaledDot):
        def forward(self, queries, keys):
            return 0 * super().forward(queries, keys)

    model, batch = built("encoder")
    before, mixer = model(batch), model.encoder.blocks[0].mixing.mixer
    mixer.score = Blind(2, 4)
    blind = model(batch)
    mixer.score = ScaledDot(2, 4)
    nn.init.zeros_(mixer.query.weight)
    torch.testing.assert_close(blind, model(batch))
    assert not torch.allclose(blind, before)


def test_a_subclass_of_the_pooled_head_gets_all_states():
    class Second(PooledHead):
        def pool(self, encoding: Encoding):
            return encoding.states[:, 1]

    below, batch = built("encoder")
    model = EncoderModel(below.embedding, below.encoder, Second(8, 3, pooling="first")).train()
    assert model(batch).shape == (4, 3)


def test_fast_false_also_leaves_a_cells_own_run_alone():
    class Counting(Cell):
        def step(self, x, state):
            return (state[0] + 1,)

        def run(self, x, state):
            return "its own", state

    cell, x = Counting(1, 1), torch.zeros(1, 3, 1)
    assert cell(x, cell.initial_state(1))[0] == "its own"
    assert set_fast(cell, False)(x, cell.initial_state(1))[0].flatten().tolist() == [1, 2, 3]


def test_the_fast_paths_do_run_on_a_built_in_model_and_not_with_fast_false():
    def operations(model, batch):
        with torch.profiler.profile() as profile:
            loss(model.train(), batch)
        return {event.name for event in profile.events()}

    model, batch = built("transformer")
    fast = {"aten::lstm", "aten::scaled_dot_product_attention", "LinearCrossEntropy", "_Move"}
    assert fast <= operations(model, batch)
    assert not fast & operations(set_fast(model, False), batch)


def test_the_transformer_exports_with_a_free_batch_size_and_length():
    embedding, batch = built("encoder")[0].embedding, built("transformer")[1]
    encoder, decoder = (Part.from_config(kind, "transformer") for kind in ("encoder", "decoder"))
    model = EncoderDecoder(embedding, encoder(32), embedding, decoder(32, 128), Part("head", "token")(128, 20)).eval()
    free = {name: {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC} for name in batch}
    exported = torch.export.export(model, (batch,), dynamic_shapes=(free,)).module()
    other = {"tokens": batch["tokens"][:3, :9], "previous": batch["previous"][:3, :6]}
    real = other["previous"] != 0
    torch.testing.assert_close(exported(other)[real], model(other)[real], atol=1e-4, rtol=1e-4)


@pytest.mark.filterwarnings("ignore")
@every_model
def test_dynamic_quantization_finds_every_linear_layer(name):
    model, batch = built(name)
    quantized = torch.ao.quantization.quantize_dynamic(model, {nn.Linear})
    assert not any(isinstance(module, nn.Linear) for module in quantized.modules())
    with torch.no_grad():
        assert loss(quantized, batch).item() == pytest.approx(loss(model, batch).item(), rel=0.02)


def test_per_example_gradients_come_from_torch_func():
    model, batch = built("gru")
    weights = {name: parameter.detach() for name, parameter in model.named_parameters()}
    one = torch.func.grad(lambda w, row: torch.func.functional_call(model, w, ({"tokens": row[None]},)).sum())
    each = torch.func.vmap(one, (None, 0))(weights, batch["tokens"][[0, 2]])
    name = "encoder.cells.0.recurrent.weight"
    (expected,) = torch.autograd.grad(model({"tokens": batch["tokens"][2:3]}).sum(), model.get_parameter(name))
    torch.testing.assert_close(each[name][1], expected, atol=1e-4, rtol=1e-4)


def test_torchs_private_names_are_where_they_were():
    from framework.nn import torch_private

    layer = nn.Linear(1, 1)
    assert not (torch_private.has_hooks(layer) or torch_private.has_global_hooks() or torch_private.is_transformed())
    assert torch_private.has_plain_parameters(layer) and torch_private.cpu_has_bfloat16() in (True, False)
    with layer.register_full_backward_hook(lambda *_: None), nn.modules.module.register_module_forward_hook(print):
        assert torch_private.has_hooks(layer) and torch_private.has_global_hooks()
    assert torch.func.vmap(lambda x: x + torch_private.is_transformed())(torch.zeros(1)).item() == 1
