"""Time `plan` on a million complete people, with one strategy and with fifty."""

from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from timing import apart, heading, lungrisk, row

PEOPLE = 1_000_000
THRESHOLDS = ",".join(f"{step / 400:g}" for step in range(1, 12))
FIFTY = (
    f"-c uspstf2021,uspstf2013,acs2023,nlst --sweep lcrat={THRESHOLDS} --sweep lcdrat={THRESHOLDS} --match lcdrat "
    "--ages 50-80,55-74"
)


def as_a_survey(source: Path, target: Path) -> None:
    place = pl.int_range(pl.len()).hash(1)
    design = {"survey_weight": 50 + place % 101, "survey_stratum": place % 52, "survey_psu": place // 52 % 12}
    pl.scan_parquet(source).with_columns(**design).sink_parquet(target)


if __name__ == "__main__":
    heading("`plan`, a million ever-smokers", "1 strategy, s", "50 strategies, s", "ratio", "peak MiB")
    with TemporaryDirectory() as folder:
        lungrisk(f"simulate --preset plco -n {PEOPLE} --missing none -o people.parquet", folder)
        apart(as_a_survey, Path(folder, "people.parquet"), Path(folder, "survey.parquet"))
        for name, file in {"independent people": "people", "52 strata of 12 clusters": "survey"}.items():
            command = f"plan {file}.parquet --assume reference -o report"
            one, fifty = lungrisk(command, folder), lungrisk(f"{command} {FIFTY}", folder)
            ratio = fifty.seconds / one.seconds
            row(name, f"{one.seconds:.1f}", f"{fifty.seconds:.1f}", f"{ratio:.1f}", f"{fifty.mebibytes:,.0f}")
