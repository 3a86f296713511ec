"""Rewrites of a compiled loop over time, which merge the small matrix products of its steps into large ones.

They work on the graph that `torch.compile` has read from the steps, forward and backward alike. So they apply to any
cell, however it writes its products, and they leave alone what they do not recognize.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import torch
from torch.fx import Graph, Node

aten = torch.ops.aten
_MM, _ADDMM, _ADD, _PERMUTE = aten.mm.default, aten.addmm.default, aten.add.Tensor, aten.permute.default


def merge_products(graph: Graph, steps: int) -> None:
    """Rewrite the graph of so many steps. Its nodes are left out of order, and some unused."""
    _hoist(graph, steps)
    _gather(graph, steps)


def _hoist(graph: Graph, steps: int) -> None:
    """`x1 @ W, x2 @ W, ...` become `[x1; x2; ...] @ W`, if no `x` waits for one of the results."""
    alike: dict[Any, list[Node]] = defaultdict(list)
    for node in graph.nodes:
        if node.target in (_MM, _ADDMM) and not node.kwargs:
            *bias, rows, matrix = node.args
            if all(_value(term).ndim == 1 for term in bias):
                alike[*bias, matrix, _form(rows)].append(node)
    for products in alike.values():
        first: Any = products[0]
        if len(products) < steps or not _downstream(products).isdisjoint(products):
            continue
        width = _value(first).size(1)
        if not isinstance(width, int):
            continue
        with graph.inserting_before(first):
            rows = _call(graph, aten.cat.default, [node.args[-2] for node in products])
            merged = _call(graph, first.target, *first.args[:-2], rows, first.args[-1])
            by_step = _call(graph, aten.reshape.default, merged, [len(products), -1, width])
            for step, node in enumerate(products):
                node.replace_all_uses_with(_call(graph, aten.select.int, by_step, 0, step))


def _gather(graph: Graph, steps: int) -> None:
    """A weight's gradient `g1.T @ x1 + g2.T @ x2 + ...` becomes `[g1; g2; ...].T @ [x1; x2; ...]`."""
    joined: dict[tuple[Node, ...], Node] = {}

    def join(parts: tuple[Node, ...]) -> Node:
        if parts not in joined:
            joined[parts] = _call(graph, aten.cat.default, list(parts))
        return joined[parts]

    for total in [node for node in graph.nodes if _is_sum(node) and not _is_partial_sum(node)]:
        factors = [_factors(term) for term in _terms(total)]
        if len(factors) >= steps and all(factors) and len(set(map(_form, _terms(total)))) == 1:
            with graph.inserting_before(total):
                left, right = map(join, zip(*factors, strict=True))
                total.replace_all_uses_with(_call(graph, _MM, _call(graph, _PERMUTE, left, [1, 0]), right))


def _is_sum(node: Node) -> bool:
    return node.target is _ADD and not node.kwargs and all(isinstance(term, Node) for term in node.args)


def _is_partial_sum(node: Node) -> bool:
    return _is_sum(node) and len(node.users) == 1 and _is_sum(next(iter(node.users)))


def _terms(total: Any) -> Iterator[Node]:
    for term in total.args:
        yield from _terms(term) if _is_partial_sum(term) else [term]


def _factors(term: Any) -> tuple[Node, ...]:
    """`(a, b)` if the term is `a.T @ b`, and otherwise nothing."""
    if _is_transposition(term):
        return _factors(term.args[0])[::-1]
    if term.target is _MM and _is_transposition(term.args[0]):
        return term.args[0].args[0], term.args[1]
    return ()


def _is_transposition(node: Node) -> bool:
    return node.target is _PERMUTE and node.args[1] == [1, 0]


def _downstream(nodes: list[Node]) -> set[Node]:
    found: set[Node] = set()
    waiting = list(nodes)
    while waiting:
        new = waiting.pop().users.keys() - found
        found |= new
        waiting += new
    return found


def _value(node: Node) -> Any:
    """A tensor without data, which has the shape and type of the node's result."""
    return node.meta["val"]


def _form(node: Node) -> str:
    """The result's shape and type, in words, since a size that varies between batches cannot be hashed."""
    return f"{_value(node).shape} {_value(node).dtype}"


def _call(graph: Graph, operator: Any, *arguments: Any) -> Node:
    node = graph.call_function(operator, arguments)
    node.meta["val"] = operator(*torch.fx.map_arg(arguments, _value))
    return node
