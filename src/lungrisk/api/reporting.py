"""What a verb's callbacks do when the caller gives none: they report to whoever listens for progress."""

from collections.abc import Callable

from lungrisk.progress import JobProgress, reporter
from lungrisk.validation.comparison import OnResample
from lungrisk.validation.imputing import IMPUTING


def resample_reporter() -> OnResample:
    report = reporter()

    def on_resample(what: str, done: int, total: int) -> None:
        doing = "Imputed set" if what == IMPUTING else f"Resampling for {what}"
        report(JobProgress(doing, done, total, "rounds"))

    return on_resample


def step_reporter() -> Callable[[str], None]:
    report = reporter()
    return lambda doing: report(JobProgress(doing))
