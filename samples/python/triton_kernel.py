"""Triton reads a kernel's source and globals from its module, so this one has its own."""

import triton
import triton.language as tl


@triton.jit
def add_one(data: tl.tensor, size: tl.constexpr) -> None:
    places = data + tl.program_id(0) * size + tl.arange(0, size)
    tl.store(places, tl.load(places) + 1)
