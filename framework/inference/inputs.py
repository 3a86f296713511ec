"""What Python programs give to `predict`, as examples."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike, fspath
from typing import Any

import narwhals as nw
import numpy as np

from framework.core.errors import DataError
from framework.data import Example
from framework.data.frames import Columns, columns_of, is_column, is_frame, plain, table_of
from framework.data.readers.series import SeriesReader
from framework.io.typed_tables import as_cell
from framework.tasks.task import Task


def items_of(task: Task, inputs: Any) -> Iterable[Any]:
    """The single inputs in whatever holds them."""
    named, gives = _input_columns(task), task.reader.gives
    if isinstance(task.reader, SeriesReader):
        return _series(task.reader, inputs)
    if is_frame(inputs):
        return _rows(task, columns_of(inputs))
    if not named and gives not in ("text", "image"):  # What else a plug-in's input looks like is not known here.
        return [inputs] if isinstance(inputs, str | PathLike | Mapping) else inputs
    if nw.dependencies.is_pandas_series(inputs) and named and set(named) <= set(inputs.index):
        return [inputs.to_dict()]  # One row of a frame.
    if isinstance(inputs, np.ndarray) and inputs.dtype.names:
        inputs = {name: inputs[name] for name in inputs.dtype.names}
    if isinstance(inputs, Mapping):
        columns = {str(name): _as_column(values) for name, values in inputs.items()}
        if not any(columns[name] is not None for name in [name for name in named if name in columns] or columns):
            return [inputs]
        return _rows(task, {name: values for name, values in columns.items() if values is not None})
    if isinstance(inputs, str | PathLike) or not isinstance(inputs, Iterable):
        return [inputs]
    if gives == "image":
        single = isinstance(inputs, np.ndarray) and (inputs.ndim == 2 or (inputs.ndim == 3 and inputs.shape[2] <= 4))
        return [inputs] if single else inputs
    if isinstance(inputs, np.ndarray) and inputs.ndim == 2 and task.targets != "tags":
        if inputs.shape[1] != (len(named) or 1):
            reads = ", ".join(named) or "one text"
            raise DataError(f"The array has {inputs.shape[1]} columns, but this model reads {reads}.")
        if "columns" not in task.fields:  # Only names can tell numeric columns apart.
            return _rows(task, dict(zip(named or [""], map(plain, inputs.T), strict=True)))
    elif is_column(inputs) and not isinstance(inputs, list | tuple):
        values = [plain(value) for value in inputs] if isinstance(inputs, np.ndarray) else plain(inputs)
        if len(named) == 1 and not any(isinstance(value, list | dict) for value in values):
            return _rows(task, {named[0]: values})
        return map(_item, values)
    return inputs


def example_of(task: Task, item: Any) -> Example:
    """An input in any of the forms that `predict` takes."""
    if isinstance(item, Example):
        return item
    if (example := task.inputs[0].example(item)) is not None:
        return example
    if isinstance(item, Mapping) and _input_columns(task):
        return next(iter(_rows(task, {str(name): [plain(value)] for name, value in item.items()})))
    if "columns" in task.fields:
        raise DataError(f"This model reads rows with the columns {', '.join(_input_columns(task))}.")
    if isinstance(item, str):
        return Example(texts=(item,))
    texts = item.tolist() if isinstance(item, np.ndarray) else item
    if isinstance(texts, Sequence) and all(isinstance(text, str) for text in texts):
        if task.targets == "tags":
            return Example(texts=(" ".join(texts),), words=tuple(texts))
        return Example(texts=tuple(texts) or ("",))
    raise DataError(f"This model reads text, but got {type(item).__name__} {item!r:.60}.")


def _series(reader: SeriesReader, inputs: Any) -> Iterable[Example]:
    """The series in a file, a frame, a dict of columns, a list of rows, or the values of a model's only column."""
    if isinstance(inputs, str | PathLike):
        return reader.examples_in(reader.open(reader.locate(fspath(inputs)), reader.input_columns))
    if nw.dependencies.is_pandas_series(inputs):
        inputs = inputs.to_frame(reader.value_columns[0])
    if is_frame(inputs):
        columns = columns_of(inputs)
        if reader.time and reader.time not in columns and hasattr(getattr(inputs, "index", None), "freq"):
            columns[reader.time] = list(inputs.index)
    elif isinstance(inputs, Mapping):
        columns = {str(name): _as_column(values) or [values] for name, values in inputs.items()}
    else:
        items = [plain(item) for item in inputs] if isinstance(inputs, Iterable) else [inputs]
        if all(isinstance(item, Example) for item in items):
            return items
        if all(isinstance(item, dict) for item in items):
            columns = {name: [row.get(name) for row in items] for name in {name: 0 for row in items for name in row}}
        elif len(reader.input_columns) == 1 and not any(isinstance(item, list | str) for item in items):
            columns = {reader.input_columns[0]: items}
        else:
            raise DataError(f"This model reads series. Give it a table with {', '.join(reader.input_columns)}.")
    return reader.examples_in(table_of(columns))


def _input_columns(task: Task) -> list[str]:
    """The columns that the model reads; none if it was not trained on a table."""
    return getattr(task.reader, "input_columns", [])


def _as_column(values: Any) -> list[Any] | None:
    if isinstance(values, Mapping) and not any(isinstance(key, str) for key in values):  # As `to_dict` gives them.
        values = list(values.values())
    return plain(values) if is_column(values) else None


def _item(value: Any) -> Any:
    """A cell of a column as an input: a missing text is an empty one."""
    return value if isinstance(value, list | dict) else as_cell(value)


def _rows(task: Task, columns: Columns) -> Iterable[Any]:
    if _input_columns(task):
        return (example for _, _, example in task.reader.inputs(table_of(columns)))
    if task.reader.gives not in ("text", "image"):
        return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    if len(columns) != 1:
        raise DataError(
            f"This model was not trained on a table, so it cannot choose among the columns {', '.join(columns)}. "
            'Give it one, as in predict(frame["COLUMN"]).'
        )
    (values,) = columns.values()
    return values if task.reader.gives == "image" else map(_item, values)
