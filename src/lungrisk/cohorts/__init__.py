"""A cohort in memory: its people, follow-up, sampling design, groups and imputed sets."""
