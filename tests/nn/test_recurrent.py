"""The recurrent stacks against torch.nn and against their recurrences, written out."""

import pytest
import torch
from torch import nn
from torch.func import functional_call
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from framework.core.registry import Part, components
from framework.nn import Encoding
from framework.nn.decoders import RecurrentDecoder
from framework.nn.encoders import RecurrentEncoder, SelfAttentionRNN

every_cell = pytest.mark.parametrize("cell", components("cell"))


def leaf(*shape):
    return torch.randn(*shape, dtype=torch.float64, requires_grad=True)


def attend(query, keys):
    """The `dot` score without projections."""
    return (keys @ query[0]).softmax(0).unsqueeze(0) @ keys


@pytest.mark.parametrize("bidirectional", [False, True])
@pytest.mark.parametrize("lengths", [(5, 2, 1), (5, 5, 5)])
def test_stacked_layers_equal_torchs_on_packed_rows(bidirectional, lengths, scrambled, assert_same, mask_of):
    ours = scrambled(RecurrentEncoder(3, width=4, layers=2, bidirectional=bidirectional))
    weights = {}
    for suffix, cells in (("", ours.cells), ("_reverse", ours.backward_cells)):
        for depth, cell in enumerate(cells):
            named = {"weight_ih": cell.input.weight, "weight_hh": cell.recurrent.weight, "bias_ih": cell.input.bias}
            named["bias_hh"] = torch.zeros_like(cell.input.bias)
            weights |= {f"{name}_l{depth}{suffix}": tensor for name, tensor in named.items()}
    x, mask = leaf(3, 5, 3), mask_of(*lengths)
    theirs = nn.LSTM(3, 4, 2, bidirectional=bidirectional)
    packed, (last, _) = functional_call(theirs, weights, (pack_padded_sequence(x, lengths, batch_first=True),))
    expected = [pad_packed_sequence(packed, batch_first=True)[0][mask], torch.cat([*last[-1 - bidirectional :]], -1)]
    encoding = ours(x, mask)
    assert_same([encoding.states[mask], encoding.summary], expected, [x, *ours.parameters()])


@every_cell
def test_the_self_attention_rnn_follows_its_recurrence(cell, scrambled, assert_same, mask_of):
    encoder = scrambled(SelfAttentionRNN(3, cell=Part("cell", cell), score=Part("score", "dot"), width=4))
    x, states = leaf(1, 5, 3), []
    context, *memory = encoder.cell.initial_state(1)
    for item in x.unbind(1):
        h, *memory = encoder.cell.step(item, (context, *memory))
        states.append(h)
        context = attend(h, torch.cat(states))
    assert_same(encoder(x, mask_of(5)).states[0], torch.cat(states), [x, *encoder.parameters()])


@every_cell
@pytest.mark.parametrize("wiring", ["plain", "summary", "bahdanau", "luong", "luong_fed"])
def test_the_decoder_follows_its_recurrence(cell, wiring, scrambled, assert_same, mask_of):
    options = {
        "score": None if wiring in ("plain", "summary") else Part("score", "dot"),
        "query": "previous" if wiring == "bahdanau" else "new",
        "feed_context": wiring == "luong_fed",
        "feed_summary": wiring == "summary",
    }
    decoder = scrambled(RecurrentDecoder(3, 4, cell=Part("cell", cell), width=4, **options))
    x, source, summary = leaf(1, 4, 3), leaf(1, 5, 4), leaf(1, 4)
    state, output, outputs = torch.tanh(decoder.bridge(summary)).split(4, -1), torch.zeros(1, 4).double(), []
    for item in x.unbind(1):
        context = attend(state[0], source[0])
        fed = {"summary": [summary], "bahdanau": [context], "luong_fed": [output]}.get(wiring, [])
        state = decoder.cells[0].step(torch.cat([item, *fed], -1), state)
        output = state[0]
        if options["score"]:
            context = context if wiring == "bahdanau" else attend(output, source[0])
            output = torch.tanh(decoder.combine(torch.cat([output, context], -1)))
        outputs.append(output)
    ours, _ = decoder(x, decoder.start(Encoding(source, mask_of(5), summary)))
    assert_same(ours[0], torch.cat(outputs), [x, source, summary, *decoder.parameters()])
