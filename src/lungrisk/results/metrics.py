"""Every metric, declared once. docs/methods/statistics.md defines them."""

from dataclasses import replace
from typing import Any

from lungrisk.results.metric import Better, Kind, Metric, Style, declare, declare_variants


def count(id: str, label: str, **fields: Any) -> Metric:
    return declare(Metric(id, label, Kind.COUNT, "whole", low=0, **fields))


def difference_of_counts(id: str, label: str, **fields: Any) -> Metric:
    return declare(Metric(id, label, Kind.COUNT, "signed", **fields))


def ratio(id: str, label: str, style: Style, **fields: Any) -> Metric:
    return declare(Metric(id, label, Kind.RATIO, style, **fields))


def share(id: str, label: str, style: Style = "per_cent", **fields: Any) -> Metric:
    return ratio(id, label, style, **{"low": 0, "high": 1, "pooling": "logit", **fields})


def statistic(id: str, label: str, style: Style, **fields: Any) -> Metric:
    return declare(Metric(id, label, Kind.STATISTIC, style, **fields))


def test(id: str, label: str, **fields: Any) -> Metric:
    """Its estimate is the test statistic."""
    return statistic(id, label, "one", pooling="median", **fields)


def value(id: str, label: str) -> Metric:
    return declare(Metric(id, label, Kind.VALUE, "short"))


# The people
PEOPLE = count("people", "People")
MEMBERS = count("members", "People in the population, scored or not")
WEIGHTED_PEOPLE = count("weighted_people", "People whom they stand for")
PEOPLE_OUTSIDE = count("people_outside", "People outside a model's range")
SHARE = share("share", "Share", pooling="plain")
MEDIAN_FOLLOW_UP = value("median_follow_up", "Median follow-up, years")
Q1, MEDIAN, Q3 = value("q1", "Lower quartile"), value("median", "Median"), value("q3", "Upper quartile")
MEAN, SD = value("mean", "Mean"), value("sd", "Standard deviation")
GROUPS_DIFFER = statistic("p", "p, between two groups", "p_value", low=0, high=1, reveals_counts=True)

# What happened to them
OBSERVED_RISK = share("observed_risk", "Observed risk", "risk", pooling="cloglog")
RISK_RATIO = ratio("risk_ratio", "Risk ratio", "two", low=0, pooling="log", null=1)
LOG_RANK = test("log_rank", "Log-rank χ²", low=0)
RISK_BY_THEN = share("risk", "Observed risk by then", "risk", pooling="plain")
AT_RISK = count("at_risk", "People at risk")

# Discrimination
_CONCORDANCE: dict[str, Any] = {"low": 0, "high": 1, "better": Better.HIGHER, "pooling": "logit"}
_GAIN: dict[str, Any] = {"low": -1, "high": 1, "better": Better.HIGHER}
AUC = statistic("auc", "AUC", "three", **_CONCORDANCE)
AUC_BY_YEAR = statistic("auc_by_year", "AUC by year", "three", **_CONCORDANCE)
HARRELL_C = statistic("harrell_c", "Harrell's C", "three", **_CONCORDANCE)
PR_AUC = statistic("pr_auc", "PR-AUC", "three", **_CONCORDANCE)
ROYSTON_D = statistic("royston_d", "Royston's D", "two", better=Better.HIGHER)
R2_D = statistic("r2_d", "R²", "per_cent", low=0, high=1, better=Better.HIGHER)
AUC_DIFFERENCE = statistic("auc_difference", "Difference in AUC", "three", **_GAIN)
HARRELL_C_DIFFERENCE = statistic("harrell_c_difference", "Difference in C", "three", **_GAIN)
PR_AUC_DIFFERENCE = statistic("pr_auc_difference", "Difference in PR-AUC", "three", **_GAIN)
AUC_PERMUTATION = test("auc_permutation", "Difference in AUC, by permutation")

# Calibration
_ERROR: dict[str, Any] = {"low": 0, "high": 1, "better": Better.LOWER}
MEAN_RISK = statistic("mean_risk", "Mean predicted risk", "risk", low=0, high=1)
EO = ratio("eo", "E/O", "two", low=0, better=Better.NEAR_NULL, pooling="log", null=1)
CITL = statistic("citl", "Calibration in the large", "two", better=Better.NEAR_NULL)
SLOPE = statistic("slope", "Slope", "two", better=Better.NEAR_NULL, null=1)
JOINT_INTERCEPT = statistic("joint_intercept", "Intercept fitted with the slope", "two", better=Better.NEAR_NULL)
ICI = statistic("ici", "ICI", "risk", **_ERROR)
E50 = statistic("e50", "E50", "risk", **_ERROR)
E90 = statistic("e90", "E90", "risk", **_ERROR)
EMAX = statistic("emax", "Emax", "risk", **_ERROR)
BRIER = statistic("brier", "Brier score", "four", **_ERROR)
SCALED_BRIER = statistic("scaled_brier", "Scaled Brier score", "per_cent", high=1, better=Better.HIGHER)
HOSMER_LEMESHOW = test("hosmer_lemeshow", "χ² of fit", low=0, better=Better.LOWER)
RISKS_OF_0_OR_1 = count("risks_of_0_or_1", "Risks of exactly 0 or 1", is_in_results_csv=False)
RI_EO = statistic("ri_eo", "Relative improvement in E/O", "per_cent", high=1, better=Better.HIGHER)
EO_CLOSER_BY = statistic("eo_closer_by", "E/O closer to 1 by", "two", better=Better.HIGHER)
PREDICTED_RISK = statistic("predicted_risk", "Predicted risk", "risk", low=0, high=1, heading="risk")

# Whom a rule or a threshold selects, and the cases among them
THRESHOLD = statistic("threshold", "Risk of at least", "risk")
SELECTED = count("selected", "Selected", total_of="people")
PEOPLE_SELECTED = count("people_selected", "Selected in the sample")
SHARE_SELECTED = share("share_selected", "Share selected")
SHARE_SCREENED = statistic("share_screened", "Share screened", "per_cent", low=0, high=1, heading="share_selected")
NO_ANSWER = count("no_answer", "No answer", total_of="people")
CASES_FOUND = count("cases_found", "Cases found", better=Better.HIGHER, total_of="cases")
ALL_CASES = count("all_cases", "All cases", total_of="cases")
SENSITIVITY = share("sensitivity", "Sensitivity", better=Better.HIGHER)
SPECIFICITY = share("specificity", "Specificity", better=Better.HIGHER)
PPV = share("ppv", "PPV", "risk", better=Better.HIGHER)
NPV = share("npv", "NPV", "risk", better=Better.HIGHER)
NUMBER_NEEDED_TO_SCREEN = ratio(
    "number_needed_to_screen", "Needed to screen", "whole", low=0, better=Better.LOWER, pooling="log"
)
DEATHS_FOUND = count("deaths_found", "Deaths found", better=Better.HIGHER, total_of="cases")
DEATH_SENSITIVITY = share("death_sensitivity", "Share of deaths found", better=Better.HIGHER)

# One selection against another
EXTRA_CASES = difference_of_counts("extra_cases", "More cases than the rule", better=Better.HIGHER, total_of="cases")
SENSITIVITY_DIFFERENCE = ratio("sensitivity_difference", "Difference in sensitivity", "per_cent", **_GAIN)
SELECTED_DIFFERENCE = difference_of_counts(
    "selected_difference", "More people than the rule", better=Better.LOWER, total_of="people"
)
SELECTED_BY_BOTH = count("selected_by_both", "Selected by both", total_of="people")
ONLY_BY_MODEL = count("only_by_model", "Only by the first", total_of="people")
ONLY_BY_VERSUS = count("only_by_versus", "Only by the other", total_of="people")
CASES_MODEL_ONLY = count("cases_model_only", "Cases found only by the model")
CASES_RULE_ONLY = count("cases_rule_only", "Cases found only by the rule")
MCNEMAR = test("mcnemar", "McNemar's test", reveals_counts=True)
for _compared in (SENSITIVITY, SELECTED):
    test(f"{_compared.id}_fisher_one_sided", f"{_compared.label}, one-sided Fisher test", reveals_counts=True)
    test(f"{_compared.id}_chi2", f"{_compared.label}, χ² test", reveals_counts=True)

EQUAL_NUMBER, WITHIN_AGES, EQUAL_SENSITIVITY = "equal_number", "within_ages", "equal_sensitivity"
YIELDS_AT_A_NUMBER = (CASES_FOUND, SENSITIVITY, SPECIFICITY, PPV, NUMBER_NEEDED_TO_SCREEN)
YIELDS_AT_A_SENSITIVITY = (THRESHOLD, SELECTED, SENSITIVITY, SPECIFICITY, PPV)
declare_variants(EQUAL_NUMBER, "at exactly the rule's number", *YIELDS_AT_A_NUMBER)
declare_variants(
    WITHIN_AGES, "at the rule's number and ages", THRESHOLD, *YIELDS_AT_A_NUMBER, SENSITIVITY_DIFFERENCE, EXTRA_CASES
)
declare_variants(EQUAL_SENSITIVITY, "at the rule's sensitivity", *YIELDS_AT_A_SENSITIVITY)

# The cases that a selection misses: medians by variable, and shares by what they are of
CASES_MISSED = count("cases_missed", "Cases missed", better=Better.LOWER)
MISSED_MEDIANS = {
    name: value(f"missed_median_{name}", label)
    for name, label in {
        "age": "Age",
        "cigarettes_per_day": "Cigarettes a day",
        "smoking_years": "Years smoked",
        "pack_years": "Pack-years",
        "quit_years": "Years since quitting",
        "bmi": "BMI",
    }.items()
}
MISSED_SHARE_FEMALE = share("missed_share_female", "Women")
MISSED_SHARE_FORMER = share("missed_share_former", "Former smokers")
MISSED_SHARE_NEVER = share("missed_share_never", "Never-smokers")
MISSED_SHARE_COPD = share("missed_share_copd", "With COPD")
MISSED_SHARE_FAMILY = share("missed_share_family_lung_cancer", "With a family history")

# Net benefit
NET_BENEFIT = statistic("net_benefit", "Net benefit", "four", high=1, better=Better.HIGHER)
AVERAGE_NET_BENEFIT = statistic("average_net_benefit", "Average net benefit", "whole", better=Better.HIGHER)
AVERAGE_NET_BENEFIT_DIFFERENCE = declare(
    replace(AVERAGE_NET_BENEFIT, id="average_net_benefit_difference", label="Difference in average net benefit")
)
BETTER_FROM = statistic("better_from", "Better from a threshold of", "per_cent", low=0, high=1)
BETTER_TO = statistic("better_to", "Better up to a threshold of", "per_cent", low=0, high=1)

# A first stage
CONTACTED = count("contacted", "Contacted", total_of="people")
SHARE_CONTACTED = share("share_contacted", "Share contacted")
CONTACTS_SAVED = count("contacts_saved", "Contacts saved", better=Better.HIGHER, total_of="people")
CONTACTED_FOR_A_GAP = count("contacted_for_a_gap", "Contacted for a missing value", total_of="people")
ELIGIBLE_MISSED = count("eligible_missed", "Eligible people missed", better=Better.LOWER, total_of="people")
SHARE_ELIGIBLE_MISSED = share("share_eligible_missed", "Share of the eligible", better=Better.LOWER)
CASES_LOST = count("cases_lost", "Cases never contacted", better=Better.LOWER, total_of="cases")
SHARE_CASES_LOST = share("share_cases_lost", "Share of cases never contacted", better=Better.LOWER)

# The summary of `select`, which writes no results.csv
_OF_SELECT: dict[str, Any] = {"is_in_results_csv": False}
_DECISIONS = ("invite", "wait", "ask", "no", "excluded")
DECIDED = {name: count(f"decided_{name}", name.capitalize(), heading=name, **_OF_SELECT) for name in _DECISIONS}
SHARE_DECIDED = {
    name: share(f"share_decided_{name}", f"Share: {name}", heading=f"share_{name}", **_OF_SELECT) for name in _DECISIONS
}
NO_ON_ASSUMPTION = count("no_on_assumption", "No, on an assumption", **_OF_SELECT)
SHARE_NO_ON_ASSUMPTION = share("share_no_on_assumption", "Share: no, on an assumption", **_OF_SELECT)
WITH_REVIEW_DATE = count("with_review_date", "Have a date for review", **_OF_SELECT)
DUE_WITHIN_A_YEAR = count("due_within_a_year", "Due for review within a year", **_OF_SELECT)
ROWS_READ = count("rows_read", "People read", **_OF_SELECT)
WHERE_FALSE = count("where_false", "Left out by --where", **_OF_SELECT)
WHERE_UNKNOWN = count("where_unknown", "Not known to meet --where", **_OF_SELECT)
SETTLES_ABOUT = count("settles_about", "Would settle about", **_OF_SELECT)
ONLY_QUESTION = count("only_question", "The only one for", **_OF_SELECT)
ASKED_FIRST = count("asked_first", "The most decisive for", **_OF_SELECT)
ASKED = count("asked", "Could matter for", **_OF_SELECT)
INVITED_WITH_A_RISK = count("invited_with_a_risk", "Invited, with a risk", **_OF_SELECT)
EXPECTED_LOW = statistic("expected_low", "Cases expected, at least", "one", low=0, **_OF_SELECT)
EXPECTED_HIGH = statistic("expected_high", "Cases expected, at most", "one", low=0, **_OF_SELECT)
ELIGIBLE_LATER = count("eligible_later", "Would qualify within 10 years", **_OF_SELECT)
SAME_DECISION = count("same_decision", "Have the same decision", **_OF_SELECT)
CHANGED_DECISION = count("changed_decision", "Have another decision", **_OF_SELECT)
NEW_PEOPLE = count("new_people", "Are new", **_OF_SELECT)
GONE_PEOPLE = count("gone_people", "Are gone", **_OF_SELECT)
NOW_LEFT_OUT = count("now_left_out", "Are now left out by --where", **_OF_SELECT)
WITH_A_CHANCE = count("with_a_chance", "People to ask who have a chance", **_OF_SELECT)
WITHOUT_A_CHANCE = count("without_a_chance", "People to ask whose chance could not be learnt", **_OF_SELECT)
MEET_THE_RULE = count("meet_the_rule", "People to ask who are known to meet the rule", **_OF_SELECT)
QUALIFYING = count("qualifying", "People expected to qualify", **_OF_SELECT)
QUALIFYING_LOW = count("qualifying_low", "People expected to qualify, lower 95% limit", **_OF_SELECT)
QUALIFYING_HIGH = count("qualifying_high", "People expected to qualify, upper 95% limit", **_OF_SELECT)
CALLS_MADE = count("calls", "Calls", **_OF_SELECT)
SHARE_FOUND = share("share_found", "Share found of those expected to qualify", **_OF_SELECT)
