# The main results of `validate` by mice and riskRegression: each model's AUC, Brier score and E/O, for two outcomes.
# R has no package of these six models, so lungrisk scores each imputed set. Neither that, nor its files, are timed.
# Arguments: the cohort's CSV file, the number of imputations, Python, and the options of `lungrisk score`.
suppressMessages({
  library(data.table)
  library(mice)
  library(prodlim)
  library(riskRegression)
  library(survival)
})
arguments <- commandArgs(trailingOnly = TRUE)
sets <- as.integer(arguments[2])
cohort <- as.data.frame(fread(arguments[1], stringsAsFactors = TRUE))

predictors <- c(
  "age", "sex", "smoking_status", "cigarettes_per_day", "smoking_years", "quit_years", "bmi", "race", "education",
  "copd", "emphysema", "chronic_bronchitis", "pneumonia", "personal_cancer", "family_lung_cancer"
)
cohort$hazard <- nelsonaalen(cohort, followup_years, lung_cancer)
imputed <- mice(cohort[c(predictors, "lung_cancer", "lung_cancer_death", "hazard")], m = sets, printFlag = FALSE, seed = 1)

died_in_follow_up <- cohort$death == 1 & cohort$death_followup_years <= cohort$followup_years
outcomes <- list(
  lung_cancer = data.frame(time = cohort$followup_years, status = ifelse(cohort$lung_cancer == 1, 1, 2 * died_in_follow_up)),
  lung_cancer_death = data.frame(
    time = cohort$death_followup_years, status = ifelse(cohort$lung_cancer_death == 1, 1, 2 * cohort$death)
  )
)

risks_of <- function(people) {
  people$quit_years[people$smoking_status == "current"] <- 0
  people$smoking_years <- pmax(pmin(people$smoking_years, people$age - people$quit_years - 10), 1)
  fwrite(people, "set.csv")
  system2(arguments[3], c("-m lungrisk score set.csv -o risks.csv", arguments[-(1:3)]), stdout = FALSE, stderr = FALSE)
  risks <- as.data.frame(fread("risks.csv"))
  risks[grep("_[0-9]+y$", names(risks))]
}

untimed <- 0
by_set <- list()
for (set in seq_len(sets)) {
  untimed <- untimed + system.time(risks <- risks_of(complete(imputed, set)[predictors]))[["elapsed"]]
  is_scored <- complete.cases(risks)
  for (outcome in names(outcomes)) {
    follow_up <- outcomes[[outcome]][is_scored, ]
    scores <- Score(as.list(risks[is_scored, ]), Hist(time, status) ~ 1, follow_up, times = 6, cause = 1, null.model = FALSE)
    observed <- predict(prodlim(Hist(time, status) ~ 1, follow_up), times = 6, cause = 1)
    by_set[[length(by_set) + 1]] <- data.table(
      outcome,
      model = as.character(scores$AUC$score$model), auc = scores$AUC$score$AUC, se = scores$AUC$score$se,
      brier = scores$Brier$score$Brier, eo = colMeans(risks[is_scored, ]) / observed
    )
  }
}
pooled <- rbindlist(by_set)[
  , .(auc = mean(auc), se = sqrt(pool.scalar(auc, se^2)$t), brier = mean(brier), eo = exp(mean(log(eo)))),
  by = .(outcome, model)
]
fwrite(pooled, "r_results.csv")
cat(untimed, "\n")
