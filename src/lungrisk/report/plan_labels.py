"""Places for the labels of a scatter plot, clear of its marks, its line and each other. All is in inches."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from lungrisk.arrays import Floats

Point = tuple[float, float]
# Anticlockwise from the right, in degrees. Below a frontier and to its right, and above it, there is most room.
_DIRECTIONS = (135, -45, 0, 180, 90, -90, 160, -20, 112, -68, 45, -135)
# From a mark to its label, in lines of text.
_DISTANCES = (0.7, 1.5, 2.4, 3.4, 4.6, 6)
_STEP_INCHES = 0.03


@dataclass(frozen=True)
class LabelBox:
    left: float
    bottom: float
    right: float
    top: float

    @property
    def middle(self) -> Point:
        return (self.left + self.right) / 2, (self.bottom + self.top) / 2

    def covers_any(self, points: Floats, margin: float) -> bool:
        across, up = points.T
        is_between_sides = (across > self.left - margin) & (across < self.right + margin)
        return bool(np.any(is_between_sides & (up > self.bottom - margin) & (up < self.top + margin)))

    def touches(self, other: "LabelBox", margin: float) -> bool:
        is_beside = self.left > other.right + margin or other.left > self.right + margin
        return not (is_beside or self.bottom > other.top or other.bottom > self.top)


def points_along(start: Point, end: Point) -> Floats:
    return np.linspace(start, end, 2 + int(math.dist(start, end) / _STEP_INCHES))


@dataclass
class LabelPlacer:
    """The first to ask get the nearest places."""

    width: float
    height: float
    line_height: float
    marks: Floats
    # Close together, along every line that is drawn.
    lines: Floats
    placed: list[LabelBox] = field(default_factory=list)

    def place(self, mark: Point, width: float, height: float) -> tuple[LabelBox, Point] | None:
        """The label's box, and where a line from the mark meets it. None if there is no room."""
        chosen = None
        for box, meeting in self._candidates(mark, width, height):
            leader = points_along(mark, meeting)
            if not self._is_clear(box) or any(other.covers_any(leader, _STEP_INCHES) for other in self.placed):
                continue
            if not self._passes_another_mark(leader):
                chosen = box, meeting
                break
            chosen = chosen or (box, meeting)
        if chosen:
            self.placed.append(chosen[0])
            self.lines = np.vstack([self.lines, points_along(mark, chosen[1])])
        return chosen

    def _passes_another_mark(self, leader: Floats) -> bool:
        """It would then seem to name that one."""
        distances = np.linalg.norm(self.marks[:, None] - leader, axis=2)
        nearest = distances.min(axis=1)
        return bool(np.any((nearest < 0.3 * self.line_height) & (nearest < distances[:, 0])))

    def _candidates(self, mark: Point, width: float, height: float) -> Iterator[tuple[LabelBox, Point]]:
        for distance in _DISTANCES:
            for angle in map(math.radians, _DIRECTIONS):
                across, up = round(math.cos(angle), 3), round(math.sin(angle), 3)
                reach = distance * self.line_height
                meeting = mark[0] + reach * across, mark[1] + reach * up
                left = meeting[0] + width * (np.sign(across) - 1) / 2
                bottom = meeting[1] + height * (round(up) - 1) / 2
                yield LabelBox(left, bottom, left + width, bottom + height), meeting

    def _is_clear(self, box: LabelBox) -> bool:
        if box.left < _STEP_INCHES or box.bottom < 0 or box.right > self.width or box.top > self.height:
            return False
        margin = 0.4 * self.line_height
        if any(box.touches(other, margin) for other in self.placed):
            return False
        return not (box.covers_any(self.marks, margin) or box.covers_any(self.lines, _STEP_INCHES / 2))
