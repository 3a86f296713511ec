"""What every registered component must keep. A new one is tested here by being registered."""

import itertools
import typing

import pytest
import torch

from framework.core.inputs import ColumnsInput, ImageInput, TextInput
from framework.core.options import options_of
from framework.core.registry import Part, components
from framework.core.series_input import SeriesInput
from framework.models import EncoderDecoder, EncoderModel, LanguageModel

SMALL = {"width": 6, "heads": 2, "layers": 2, "feed_forward": 10, "dropout": 0.0}
TEXT = TextInput(list("_abcdefgh"), max_length=12)
INPUTS = {"text": TEXT, "image": ImageInput(2, 9, 7), "columns": ColumnsInput(2, (3, 2))}
INPUTS["series"] = SeriesInput(lookback=7, columns=2)
SOURCES = torch.tensor([[1, 2, 3, 4, 5], [6, 7, 0, 0, 0], [8, 0, 0, 0, 0]])
TARGETS = torch.tensor([[1, 5, 0, 0], [1, 2, 3, 4], [1, 8, 7, 0]])


def variants(kind):
    """Each component as it comes, with each choice changed in turn, and with any cell and any score."""
    for name, component in components(kind).items():
        options = options_of(component)
        yield {"name": name}
        for key, option in options.items():
            for form in (option.annotation, *typing.get_args(option.annotation)):
                literal = typing.get_origin(form) is typing.Literal
                choices = typing.get_args(form) if literal else (True, False) * (form is bool)
                yield from ({"name": name, key: choice} for choice in choices if choice != option.default)
        slots = [slot for slot in ("cell", "score") if slot in options]
        for names in itertools.product(*map(components, slots)) if slots else ():
            yield {"name": name, **dict(zip(slots, names, strict=True))}


def part(kind, config, **changes):
    """The component, made small. `changes` apply where it has such options."""
    known = options_of(components(kind)[config["name"]])
    return Part.from_config(kind, {k: v for k, v in (SMALL | changes).items() if k in known} | config)


def every(configs):
    return pytest.mark.parametrize("config", list(configs), ids=lambda c: "-".join(f"{k}={v}" for k, v in c.items()))


def embedding_for(stack):
    return part("embedding", {"name": "learned"}, width=5)(TEXT, stack.component.needs_positions)


def reader(encoder):
    embedding = embedding_for(encoder)
    return embedding, encoder(embedding.output_width)


def token_head(width):
    return Part("head", "token")(width, len(TEXT.tokens))


def translator(encoder, decoder):
    embedding, stack = reader(encoder)
    target_embedding = embedding_for(decoder)
    writer = decoder(target_embedding.output_width, stack.output_width)
    return EncoderDecoder(embedding, stack, target_embedding, writer, token_head(writer.output_width))


def alone(tokens, row):
    return tokens[row : row + 1, : tokens[row].count_nonzero()]


def check_gradients(model, outputs):
    (outputs * torch.randn_like(outputs)).sum().backward()
    learned = {name: p for name, p in model.named_parameters() if p.requires_grad}
    assert not [name for name, p in learned.items() if p.grad is None or not p.grad.isfinite().all()]
    # A softmax ignores what is added to all of its scores.
    assert not [name for name, p in learned.items() if not p.grad.any() and not name.endswith("key.bias")]


def check_translator(model):
    whole = model({"tokens": SOURCES, "previous": TARGETS})
    for row in range(len(SOURCES)):
        single = model({"tokens": alone(SOURCES, row), "previous": alone(TARGETS, row)})[0]
        torch.testing.assert_close(whole[row, : len(single)], single)
    with torch.inference_mode():  # A step has not been given the future, so the whole pass cannot have used it.
        state, steps = model.start({"tokens": SOURCES}), []
        for tokens in TARGETS.unbind(1):
            logits, state = model.step(tokens, state)
            steps.append(logits.clone())
    torch.testing.assert_close(torch.stack(steps, 1)[TARGETS != 0], whole[TARGETS != 0])
    check_gradients(model, whole[TARGETS != 0])


@every(variants("encoder"))
def test_an_encoder_keeps_its_contract(config, scrambled):
    embedding, encoder = reader(part("encoder", config))
    model = scrambled(LanguageModel(embedding, encoder, token_head(encoder.output_width), None))
    whole, real = model.encode({"tokens": SOURCES}), SOURCES != 0
    assert whole.states.shape == (3, 5, encoder.output_width)
    for row in range(len(SOURCES)):
        single = model.encode({"tokens": alone(SOURCES, row)})
        torch.testing.assert_close(whole.states[row][real[row]], single.states[0])
        torch.testing.assert_close(whole.summary[row], single.summary[0])
    if encoder.causal:
        with torch.inference_mode():
            state = model.start(SOURCES[:1, :2])
            for position in range(2, 5):
                logits, state = model.step(SOURCES[:1, position], state)
                torch.testing.assert_close(logits, model.head(whole.states[:1, position]))
    assert model.encode({"tokens": torch.tensor([[1, 2], [0, 0]])}).summary.isfinite().all()
    check_gradients(model, model.head(whole.states[real]))


@every(config for config in variants("encoder") if "cell" not in config)
@pytest.mark.parametrize("places", [None, [1, 4, 6]])
def test_skipping_unread_positions_changes_nothing(config, places, scrambled, assert_same):
    embedding, encoder = reader(part("encoder", config))
    head = part("head", {"name": "pooled", "pooling": "first"})(encoder.output_width, 3)
    model, batch = scrambled(EncoderModel(embedding, encoder, head)).train(), {"tokens": SOURCES}
    short, whole = model.encode_for(head, batch, places and torch.tensor(places)), model.encode(batch)
    ours, theirs = ([head(encoding), encoding.states.flatten(0, 1)[places or [0]]] for encoding in (short, whole))
    assert_same([model(batch), *ours], [theirs[0], *theirs], model.parameters())


@every([*variants("decoder"), {"name": "recurrent", "score": None}, {"name": "transformer", "feed_forward": 0}])
def test_a_decoder_keeps_its_contract(config, scrambled):
    encoder = part("encoder", {"name": "recurrent"}, layers=1, width=4)
    check_translator(scrambled(translator(encoder, part("decoder", config))))


@pytest.mark.parametrize("encoder", components("encoder"))
@pytest.mark.parametrize("decoder", components("decoder"))
@pytest.mark.parametrize(
    ("reads", "writes"),
    [({"layers": 3, "width": 4, "bidirectional": True}, {"layers": 1}), ({"layers": 1}, {"layers": 3, "width": 4})],
)
def test_any_encoder_feeds_any_decoder(encoder, decoder, reads, writes, scrambled):
    parts = part("encoder", {"name": encoder}, **reads), part("decoder", {"name": decoder}, **writes)
    check_translator(scrambled(translator(*parts)))


@every(config for config in variants("head") if components("head")[config["name"]].predicts != "horizon")
def test_a_head_ignores_padding(config, scrambled):
    embedding, encoder = reader(part("encoder", {"name": "recurrent"}, layers=1, bidirectional=True))
    model = scrambled(EncoderModel(embedding, encoder, part("head", config, hidden=7)(encoder.output_width, 3)))
    whole = model({"tokens": SOURCES})
    for row in range(len(SOURCES)):
        single = model({"tokens": alone(SOURCES, row)})[0]
        torch.testing.assert_close(whole[row, : len(single)], single)
    assert model({"tokens": torch.tensor([[1, 2], [0, 0]])}).isfinite().all()
    check_gradients(model.head, whole)


@every(variants("embedding"))
def test_an_embedding_treats_each_row_alone(config, scrambled):
    chosen = part("embedding", config, waves=2, stages=2)
    embedding = scrambled(chosen(INPUTS[chosen.component.reads], True), torch.float32)
    for module in embedding.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.reset_parameters()
    batch = {"tokens": SOURCES, "segments": SOURCES % 2, "image": torch.randn(3, 2, 9, 7)}
    batch |= {"numbers": torch.tensor([[1, torch.nan], [0, 2], [3, 1]]), "categories": SOURCES[:, :2] % 3}
    batch |= {"series": torch.randn(3, 7, 2), "steps": torch.tensor([7, 4, 1])}
    vectors, mask = embedding(batch)
    assert vectors.shape == (*mask.shape, embedding.output_width)
    single = embedding({name: values[1:2] for name, values in batch.items()})[0][0]
    torch.testing.assert_close(single, vectors[1], atol=1e-4, rtol=1e-4)  # A convolution's sums vary with the batch.
    if chosen.component.reads == "text" and embedding.is_tokenwise:
        later = {name: batch[name][:, 2:] for name in ("tokens", "segments")}
        torch.testing.assert_close(embedding(later, 2)[0], vectors[:, 2:])
    if vectors.requires_grad:
        check_gradients(embedding, vectors)


def test_a_language_model_goes_on_past_its_context(scrambled):
    embedding, encoder = reader(part("encoder", {"name": "transformer", "causal": True}))
    model = scrambled(LanguageModel(embedding, encoder, token_head(encoder.output_width), context=4))
    text = torch.randint(1, 9, (2, 14))
    with torch.inference_mode():
        state = model.start(text[:, :6])
        for position in range(6, 14):
            logits, state = model.step(text[:, position], state)
            assert 3 <= state.tokens.size(1) <= 4
            window = text[:, position + 1 - state.tokens.size(1) : position + 1]
            torch.testing.assert_close(logits, model({"tokens": window})[:, -1])
