"""Mamba-2, the mLSTM and gated DeltaNet in chunks: attention within each, and a recurrence from one to the next.

All three keep a memory `S(t) = a(t) S(t-1) + k(t) v(t)^T` and read it with `q(t)`. Unrolled, position `t` reads
`v(s)` with the weight `q(t) . k(s)` times all decays after `s`, and that is a product of matrices.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from framework.nn.dispatch import Exactly, fast_path
from framework.nn.mixers.delta_net import GatedDeltaNet
from framework.nn.mixers.mamba import Mamba2
from framework.nn.mixers.mlstm import MLSTM
from framework.nn.mixers.recurrent import RecurrentMixer

_CHUNK = 32
_LEAST_LOG = -40  # A stronger decay changes nothing, and would give subnormal numbers, which processors are slow with.


def _in_chunks(x: Tensor) -> Tensor:
    """(batch, time, head, width) to (chunk, batch, head, position, width). Zeros at the end leave a memory alone."""
    count = -(-x.size(1) // _CHUNK)
    if missing := -x.size(1) % count:
        x = F.pad(x, (0, 0, 0, 0, 0, missing))
    return x.unflatten(1, (count, -1)).permute(1, 0, 3, 2, 4).contiguous()


def _decay(log: Tensor) -> Tensor:
    return log.clamp(min=_LEAST_LOG).exp()


def _chunked(s: Tensor, q: Tensor, k: Tensor, v: Tensor, log_a: Tensor, beta: Tensor | None = None) -> Any:
    """The outputs and the last memory. With `beta`, what is written is `beta * (v - what the memory holds under k)`."""
    time = q.size(1)
    q, k, v, log_a = map(_in_chunks, (q, k, v, log_a))
    total = log_a.cumsum(-2)
    from_start, to_end = _decay(total), _decay(total[..., -1:, :] - total)
    between = _decay((total - total.mT).tril()).tril()  # (..., to, from)

    erased: Any = [None] * len(v)
    if beta is not None:
        # Each write depends on the earlier ones of its chunk, and on the memory at its start: a triangular system.
        beta = _in_chunks(beta)
        identity = torch.eye(k.size(-2), dtype=k.dtype, device=k.device)
        solved = torch.linalg.solve_triangular(k @ k.mT * between * beta, identity, upper=False, unitriangular=True)
        v, erased = solved @ (beta * v), solved @ (beta * from_start * k)

    starts, writes = [], []
    for keys, written, erases, fading, kept in zip(k, v, erased, to_end, from_start[..., -1:, :], strict=True):
        starts.append(s)
        writes.append(written if erases is None else written - erases @ s)
        s = torch.addcmul(keys.mT @ (fading * writes[-1]), kept, s)
    within = (q @ k.mT * between) @ (v if beta is None else torch.stack(writes))
    outputs = torch.addcmul(within, from_start, q @ torch.stack(starts))
    return outputs.permute(1, 0, 3, 2, 4).flatten(1, 2)[:, :time], s


def _mlstm(state: tuple[Tensor, ...], q: Tensor, k: Tensor, v: Tensor, i: Tensor, f: Tensor) -> Any:
    """The stabilizer is a running maximum, and the normalizer is the memory of a value that is always one."""
    (c, n, first), log_f = state, F.logsigmoid(f)
    with torch.no_grad():
        total = log_f.cumsum(1)
        m = total + torch.maximum((i - total).cummax(1).values, first.unsqueeze(1))
    log_a = log_f + (torch.cat([first.unsqueeze(1), m[:, :-1]], 1) - m)
    values = F.pad(v, (0, 1), value=1.0) * torch.exp(i - m)
    read, memory = _chunked(torch.cat([c, n.unsqueeze(-1)], -1), q, k, values, log_a)
    h, weight = read.split([v.size(-1), 1], -1)
    return h / torch.maximum(weight.abs(), torch.exp(-m)), (memory[..., :-1], memory[..., -1], m[:, -1])


_FORMS: dict[Any, Any] = {Mamba2: _chunked, GatedDeltaNet: _chunked, MLSTM: _mlstm}
_is_built_in = Exactly(*_FORMS)


@fast_path(RecurrentMixer.scan)
def _scan(mixer: RecurrentMixer, state: Any, *inputs: Tensor) -> Any:
    return _FORMS[type(mixer)](state, *inputs) if inputs[0].size(1) > 1 and _is_built_in(mixer) else NotImplemented
