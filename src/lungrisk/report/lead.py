"""What a report must say before its answer, because the answer would mislead without it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Lead:
    # Whole sentences.
    text: str
    # If it takes the place of the verdict on the models.
    headline: str = ""
