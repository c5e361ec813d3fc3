"""Sets as bits, of which one instruction intersects or counts 64 and more."""

import numpy as np

from stabilize.compiled import inner_kernel


def pack(mask: np.ndarray) -> np.ndarray:
    """The last axis as 64-bit words, filled up with zeros."""
    length = mask.shape[-1]
    packed = np.zeros((*mask.shape[:-1], -(-length // 64) * 8), np.uint8)
    packed[..., : -(-length // 8)] = np.packbits(mask, axis=-1)
    return packed.view(np.uint64)


@inner_kernel()
def count_bits(x: np.uint64) -> np.uint64:
    """The classic way, which LLVM turns into one instruction."""
    x -= (x >> np.uint64(1)) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    x = (x & pairs) + ((x >> np.uint64(2)) & pairs)
    x = (x + (x >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (x * np.uint64(0x0101010101010101)) >> np.uint64(56)
