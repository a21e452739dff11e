"""The page for R users, in real R. `make test-r` runs this folder, and `make test` leaves it out."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs/how-to/r.md"
# With the first hundred amounts as an integer NA, R's frame must give what the same people give from a file.
SAME_AS_FROM_A_FILE = """
cohort$cigarettes_per_day <- as.integer(round(cohort$cigarettes_per_day))
cohort$cigarettes_per_day[1:100] <- NA
cohort$copd <- as.logical(cohort$copd)
cohort$copd[50:150] <- NA
cohort$sex[140:160] <- NA
write.csv(cohort, "with_gaps.csv", row.names = FALSE)
lungrisk$score("with_gaps.csv", models = "lcrat", assume = "reference", output = "scores.csv")
expected <- read.csv("scores.csv", na.strings = "")
scored <- lungrisk$score(cohort, models = "lcrat", assume = "reference")
stopifnot(isTRUE(all.equal(scored$lcrat_5y, expected$lcrat_5y)))
stopifnot(identical(scored$lcrat_5y_note, expected$lcrat_5y_note))
by_sex <- lungrisk$validate(split(cohort, cohort$sex), models = "pittsburgh", outcome = "lung_cancer", imputations = 2)
stopifnot("female (synthetic)" %in% by_sex$results$cohort)
"""


def test_the_page_runs_and_an_na_is_a_gap(tmp_path):
    if shutil.which("Rscript") is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("install R with reticulate, and put Rscript on PATH")
    examples = re.findall("```r\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    assert len(examples) == 3
    (tmp_path / "page.R").write_text("".join([*examples, SAME_AS_FROM_A_FILE]), encoding="utf-8")
    environment = os.environ | {"RETICULATE_PYTHON": sys.executable}
    done = subprocess.run(["Rscript", "page.R"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "report/report.html").exists()
