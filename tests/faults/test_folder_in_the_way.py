"""Whatever would stop a report from being written is found before the analysis, which can take an hour."""

import pytest

import lungrisk

VERBS = {
    "validate": lambda people, folder: lungrisk.validate(people, models="bach", assume="reference", output=folder),
    "develop": lambda people, folder: lungrisk.develop(people, recipe="cox", predictors="age", output=folder),
    "recalibrate": lambda people, folder: lungrisk.recalibrate(people, models="bach", output=folder),
    "select": lambda people, folder: lungrisk.select(people, criteria="uspstf2021", report=folder),
}
OF_ANY_REPORT = ["report.html", "run.json", "tables", "figures"]
OF_A_STUDY = [
    "results.csv",
    "tables/ranking.csv",
    "tables/subgroup_sizes.csv",
    "figures/auc_ever_smokers_lung_cancer.svg",
]
OF_A_MODEL = ["model.json", "performance.html", "tables/coefficients.csv", "figures/shapes.png"]
IN_THE_WAY = {
    "validate": OF_ANY_REPORT + OF_A_STUDY,
    "develop": OF_ANY_REPORT + OF_A_STUDY + OF_A_MODEL,
    "recalibrate": OF_A_MODEL,
    "select": [*OF_ANY_REPORT, "tables/questions.csv", "figures/decisions.svg"],
}


class AnalysisStarted(Exception):
    pass


@pytest.fixture
def people(monkeypatch):
    def start(*_, **__):
        raise AnalysisStarted

    for step in ("validation.take_in", "development.develop_model", "selection.selector_for"):
        monkeypatch.setattr(f"lungrisk.api.{step}", start)
    return lungrisk.simulate("nlst", 20)


def plant(folder, name):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text("mine")


@pytest.mark.parametrize(("verb", "name"), [(verb, name) for verb, names in IN_THE_WAY.items() for name in names])
def test_a_file_in_the_way_is_refused_first_and_kept(people, tmp_path, verb, name):
    plant(tmp_path, name)
    with pytest.raises(lungrisk.UsageError, match=f"{name} (would be replaced|is a file)"):
        VERBS[verb](people, tmp_path)
    assert (tmp_path / name).read_text() == "mine"


@pytest.mark.parametrize("verb", VERBS)
def test_the_users_other_files_are_no_obstacle(people, tmp_path, verb):
    for name in ("notes.txt", "cohort.csv", "tables/table_1.csv", "figures/flow_chart.svg"):
        plant(tmp_path, name)
    with pytest.raises(AnalysisStarted):
        VERBS[verb](people, tmp_path)
