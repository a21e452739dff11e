"""A new model, with all that is known of it."""

from dataclasses import dataclass
from typing import Any

from lungrisk.development.recipe import Recipe, Row
from lungrisk.development.settings import Settings
from lungrisk.development.training import TrainingCounts
from lungrisk.models.model import ModelAt
from lungrisk.validation.design import StudyDesign
from lungrisk.validation.findings import Analysis, Study


@dataclass(frozen=True, kw_only=True)
class Developed:
    recipe: Recipe
    settings: Settings
    design: StudyDesign
    content: dict[str, Any]
    model: ModelAt
    tables: dict[str, list[Row]]
    # What the reader must know, and what they may want to.
    warnings: list[str]
    notes: list[str]
    # How the file was read.
    reading: tuple[str, ...]
    # How it was fitted.
    methods: list[str]
    conditions: dict[str, str | None]
    assumed: list[str]
    imputed: list[str]
    synthetic: bool
    is_held_out: bool
    # What a quarter of the people lacked, where for that reason nobody was held out.
    why_not_held_out: str | None
    # The people and cases, as numbers and as a sentence.
    counts: TrainingCounts
    trained_on: str
    # None if it could not be judged.
    study: Study | None = None
    # The study's widest analysis of the model alone.
    judged: Analysis | None = None
    # The limit of `--min-cell`, once that has been applied.
    min_cell: int = 0
