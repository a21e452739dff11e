import numpy as np
import pytest

from lungrisk.scoring.results import spell_notes


@pytest.mark.parametrize("size", [0, 1, 7, 3000])
@pytest.mark.parametrize("count", [0, 1, 8, 9, 70])
def test_each_row_has_its_own_notes_in_order(size, count):
    flags = np.random.default_rng(count).random((count, size)) < 0.2
    notes = [(f"note {number}", rows) for number, rows in enumerate(flags)]
    expected = ["; ".join(text for text, rows in notes if rows[row]) or None for row in range(size)]
    assert spell_notes(notes, size).to_list() == expected
