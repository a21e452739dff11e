import zlib

import numpy as np
import polars as pl

from lungrisk.selection.checksums import crc32_of_each


def test_the_check_value_of_crc32():
    assert crc32_of_each(pl.Series(["123456789"])).tolist() == [0xCBF43926]


def test_ids_of_any_length_and_alphabet_agree_with_zlib():
    random = np.random.default_rng(1)
    letters = list("0123456789 -Azé肺\x01")
    ids = ["".join(random.choice(letters, length)) for length in random.integers(1, 60, 2000)]
    in_pieces = pl.concat([pl.Series(ids[:700]), pl.Series(ids[700:])], rechunk=False)
    assert crc32_of_each(in_pieces[3:]).tolist() == [zlib.crc32(text.encode()) for text in ids[3:]]


def test_no_ids():
    assert crc32_of_each(pl.Series([], dtype=pl.String)).size == 0
