"""Run a `scan` for a whole batch of points, a step at a time, with no compiler."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from pytensor.graph import Apply, Variable
from pytensor.scan.op import Scan
from pytensor.tensor import TensorType

from validation._core.arrays import Array

Batched = Callable[..., list[Array]]


def loop_form(
    node: Apply, batch: Callable[[Sequence[Variable], Sequence[Variable]], Batched]
) -> Batched | None:
    """`batch` turns the loop's body into a function of many points."""
    if not isinstance(loop := getattr(node.op, "core_op", None), Scan):
        return None
    info = loop.info
    kept = info.n_mit_mot + info.n_mit_sot + info.n_sit_sot + info.n_nit_sot
    is_plain = kept == len(node.outputs) and node.op.batch_ndim(node) == 1 and not info.as_while
    if not (is_plain and all(isinstance(v.type, TensorType) for v in loop.inner_inputs)):
        return None
    # PyTensor 3 keeps the body in a form that cannot be rewritten.
    body = loop.fgraph.unfreeze() if hasattr(loop.fgraph, "unfreeze") else loop.fgraph
    return partial(_run_loop, loop, batch(body.inputs, body.outputs))


def _run_loop(loop: Scan, body: Batched, *inputs: Array) -> list[Array]:
    """Each state has a buffer, of which a step reads and writes the rows at its `taps`."""
    info, size = loop.info, max(map(len, inputs))
    steps = int(inputs[0][0])
    if (inputs[0] != steps).any() or not steps:
        raise ValueError("the points differ in their number of steps, or have none")
    reads = [*info.mit_mot_in_slices, *info.mit_sot_in_slices, *info.sit_sot_in_slices]
    writes = [*info.mit_mot_out_slices, *[(0,)] * (len(reads) - info.n_mit_mot)]
    given = [np.broadcast_to(each, (size, *each.shape[1:])) for each in inputs[1:]]
    sequences, rest = given[: info.n_seqs], given[info.n_seqs :]
    states, fixed = (
        [each.copy() for each in rest[: len(reads)]],
        rest[len(reads) + info.n_nit_sot :],
    )
    read, written = (
        [(s, tap - min(r)) for s, r, own in zip(states, reads, taps, strict=True) for tap in own]
        for taps in (reads, writes)
    )
    others = []
    for step in range(steps):
        now = [each[:, step] for each in sequences] + [s[:, step + row] for s, row in read]
        found = body(*now, *fixed)
        for (state, row), values in zip(written, found, strict=False):
            state[:, step + row] = values
        others.append(found[len(written) :])
    return [*states, *(np.stack(each, 1) for each in zip(*others, strict=True))]
