"""One timed call for peers.py. It prints the seconds, and then the answer. Loading the data is not timed."""

import json
import os
import sys
import time as clock

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import pandas as pd

# Packages differ on someone censored exactly at the horizon, so it lies between two days.
HORIZON, THRESHOLDS = 2190.5, np.arange(1, 51) / 1000
job, who, people = sys.argv[1], sys.argv[2], int(sys.argv[3])
table = np.fromfile("cohort.bin", count=31 * people).reshape(people, 31)
time, status, risk, weight, stratum, cluster = table[:, :6].T.copy()
x, event, died, gaps = table[:, 6:].copy(), status == 1, status == 2, pd.read_csv("gaps.csv")
names = [f"x{column}" for column in range(x.shape[1])]
del table


def means_of_imputed(sets):
    return [
        np.mean([imputed[name].to_numpy()[gaps[name].isna()].mean() for imputed in sets])
        for name in ("bmi", "cigarettes_per_day")
    ]


def of_lungrisk():
    import lungrisk
    from lungrisk import stats

    def with_se(result):
        return [result.estimate, result.se]

    def cox(**options):
        fit = stats.cox(x, event, time, **options)
        return [fit.coefficients[0], fit.se[0]]

    def curve():
        outcome = stats.Outcome(event, time, horizon=HORIZON, method="km")
        return [point.estimate for point in stats.net_benefit(risk, outcome, THRESHOLDS)]

    def impute():
        sets = lungrisk.impute(gaps, imputations=2)
        return means_of_imputed([sets[sets["imputation"] == number] for number in (1, 2)])

    return {
        "harrell": lambda: with_se(stats.harrell_c(risk, stats.Outcome(event, time, horizon=HORIZON))),
        "delong": lambda: with_se(stats.auc(risk, event)),
        "censored": lambda: with_se(stats.auc(risk, stats.Outcome(event, time, horizon=HORIZON, competing=died))),
        "curve": curve,
        "cox": cox,
        "robust": lambda: cox(weights=weight, strata=stratum, clusters=cluster),
        "impute": impute,
    }[job]


def of_survival():
    import survival

    data = {"time": time, "event": event.astype(int), "risk": risk, "stratum": stratum.astype(int)}
    data |= dict(zip(names, np.ascontiguousarray(x.T), strict=True))
    formula = f"Surv(time, event) ~ {' + '.join(names)}"

    def harrell():
        result = survival.concordance("Surv(time, event) ~ risk", data=data, reverse=True)
        return [result.concordance, np.sqrt(result.var)]

    def cox(more="", **options):
        fit = survival.coxph(formula + more, data, **options)
        return [survival.coef(fit)[0], np.sqrt(survival.vcov(fit)[0][0])]

    robust = {"weights": weight, "cluster": cluster.astype(int)}
    return {"harrell": harrell, "cox": cox, "robust": lambda: cox(" + strata(stratum)", **robust)}[job]


def of_lifelines():
    from lifelines import CoxPHFitter

    def cox():
        fit = CoxPHFitter().fit(frame, "time", "event", fit_options={"precision": 1e-9, "r_precision": 1e-12})
        return [fit.params_.iloc[0], fit.standard_errors_.iloc[0]]

    frame = pd.DataFrame(x, columns=names).assign(time=time, event=event)
    return cox


def of_dcurves():
    from dcurves import dca

    def curve():
        benefits = dca(frame, "event", ["risk"], THRESHOLDS.tolist(), time=HORIZON, time_to_outcome_col="time")
        return benefits[benefits["model"] == "risk"]["net_benefit"].tolist()

    frame = pd.DataFrame({"risk": risk, "event": event.astype(int), "time": time})
    return curve


def of_statsmodels():
    from statsmodels.imputation.mice import MICEData

    def one_set():
        chain = MICEData(gaps.assign(sex=1.0 * (gaps["sex"] == "male")), k_pmm=5)
        chain.update_all(10)
        return chain.data

    return lambda: means_of_imputed([one_set(), one_set()])


def timed(call):
    start = clock.perf_counter()
    answer = call()
    return [clock.perf_counter() - start, *map(float, answer)]


call = globals()[f"of_{who}"]()
runs = [timed(call)]
runs += [timed(call) for _ in range(2 * (runs[0][0] < 10))]
print(json.dumps(min(runs)))
