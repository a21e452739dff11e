"""The CRC-32 of many ids at once. Calling zlib for each would be a tenth of the time of `select`."""

import zlib
from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

# Past so many bytes, a call for each id is the quicker.
_LONGEST_BY_TABLE = 40


def crc32_of_each(ids: pl.Series) -> NDArray[np.uint32]:
    """As `zlib.crc32` of each text in UTF-8. None may be null or empty."""
    encoded = ids.cast(pl.Binary)
    lengths = encoded.bin.size().to_numpy()
    checksums = np.empty(len(ids), dtype=np.uint32)
    for length in np.flatnonzero(np.bincount(lengths)).tolist():
        rows = lengths == length
        checksums[rows] = _of_one_length(encoded.filter(pl.Series(rows)), length)
    return checksums


def _of_one_length(encoded: pl.Series, length: int) -> NDArray[np.uint32]:
    """A CRC is that of as many zeros, with some bits flipped for each byte, whatever the other bytes are."""
    if length > _LONGEST_BY_TABLE:
        return np.fromiter(map(zlib.crc32, encoded.to_list()), dtype=np.uint32)
    by_id = encoded.bin.reinterpret(dtype=pl.Array(pl.UInt8, length)).to_numpy()
    checksums = np.full(len(encoded), zlib.crc32(bytes(length)), dtype=np.uint32)
    # Two bytes at a time halve the look-ups.
    pairs = by_id[:, length % 2 :].view("<u2")
    for pairs_after, column in enumerate(pairs.T[::-1]):
        checksums ^= _bits_flipped_by_pair(2 * pairs_after).take(column)
    if length % 2:
        checksums ^= _bits_flipped(length - 1).take(by_id[:, 0])
    return checksums


@cache
def _bits_flipped_by_pair(bytes_after: int) -> NDArray[np.uint32]:
    """By the first byte plus 256 times the second."""
    return np.bitwise_xor.outer(_bits_flipped(bytes_after), _bits_flipped(bytes_after + 1)).ravel()


@cache
def _bits_flipped(bytes_after: int) -> NDArray[np.uint32]:
    """By the value of a byte that so many others follow."""
    checksums = np.array([zlib.crc32(bytes([value]) + bytes(bytes_after)) for value in range(256)], dtype=np.uint32)
    return np.asarray(checksums ^ checksums[0])
