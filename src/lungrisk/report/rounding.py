"""Round one person's figures without carrying them across a threshold."""

from collections.abc import Collection


def _side(value: float, threshold: float) -> int:
    return (value > threshold) - (value < threshold)


def rounded_beside(value: float, thresholds: Collection[float], fewest_places: int) -> tuple[float, int]:
    """Rounded, and to how many places: as many as it takes to stay on its own side of each threshold."""
    for places in range(fewest_places, 17):
        rounded = round(value, places)
        if all(_side(rounded, threshold) == _side(value, threshold) for threshold in thresholds):
            break
    return rounded, places


def nearly(value: float) -> str:
    """To one decimal, or to more where that would give a whole number, since rules compare with those."""
    value = round(value, 10)
    rounded, places = rounded_beside(value, [round(value)], 1)
    return f"{rounded:.{places}f}".removesuffix(".0")
