"""What all tasks do alike in building a model: choose its parts, and let the widths flow from the fields."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from framework.core.errors import ConfigError
from framework.data import Reader
from framework.data.fields import InputField
from framework.tasks.batches import BatchMaker

if TYPE_CHECKING:
    from framework.models import EncoderModel, SequenceModel
    from framework.nn import Embedding, Encoder, Head

NO_DECODER = (
    "decoder: this task writes a text, but the model has no decoder. Choose one that has, such as "
    "model=seq2seq_attention or model=transformer, or add decoder=recurrent."
)


class Slot(NamedTuple):
    """A component that a task needs. Where a model offers one for each form of data, `form` picks it."""

    kind: str
    form: str | None = None


class Assembler(BatchMaker):
    """A task that can also build its model."""

    predicts: ClassVar[str] = "sequence"  # What its head must predict for.
    needs_causal: ClassVar[bool] = False  # What `encoder.causal: null` comes to.

    @classmethod
    def slots(cls, reader: Reader, options: Mapping[str, Any]) -> dict[str, Slot]:
        """The components that the task needs for this data, by their key in the config."""
        kinds = cls.input_kinds(reader)
        slots = {part: Slot(part) for kind in kinds.values() for part in kind.needs_parts}
        slots |= {"embedding" if name == reader.gives else name: Slot("embedding", name) for name in kinds}
        return slots | {"encoder": Slot("encoder"), "head": Slot("head", cls.predicts)}

    def build(self) -> SequenceModel:
        """A new model, whose widths flow from the fields."""
        raise NotImplementedError

    def build_reader(self) -> tuple[Embedding, Encoder, Embedding | None]:
        """The embedding, the encoder, and the embedding of any columns beside the text."""
        embedding = self.build_embedding("embedding", self.inputs[0], self.reader.gives, "encoder")
        columns = None
        if "columns" in self.parts:
            columns = self.build_embedding("columns", self.fields["columns"], "columns", "encoder")
        return embedding, self.parts["encoder"](embedding.output_width), columns

    def build_embedding(self, key: str, field: InputField, form: str, stack: str) -> Embedding:
        """An embedding of a field for the stack that reads it."""
        part, above = self.parts[key], self.parts[stack]
        if part.component.reads != form:
            raise ConfigError(f'{key}: "{part.name}" embeds {part.component.reads}, but the data is {form}.')
        embedding: Embedding = part(field.describe(), above.component.is_blind_to_order(above.options))
        return embedding

    def build_head(self, key: str, predicts: str, *from_parent: Any) -> Head:
        """A head, if it predicts for what the task needs."""
        part = self.parts[key]
        if part.component.predicts != predicts:
            raise ConfigError(
                f'{key}: "{part.name}" predicts for a {part.component.predicts}, but task '
                f'"{self.parts["task"].name}" needs a prediction for each {predicts}.'
            )
        head: Head = part(*from_parent)
        return head

    def build_pooled(self, outputs: int) -> EncoderModel:
        """A model with so many outputs for each example."""
        from framework.models import EncoderModel

        embedding, encoder, columns = self.build_reader()
        side_width = columns.output_width if columns else 0
        head = self.build_head("head", "sequence", encoder.output_width, outputs, side_width)
        return EncoderModel(embedding, encoder, head, columns)
