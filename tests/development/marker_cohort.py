"""A made-up cohort whose published risks are far too low and too spread out, with a real marker and one of noise."""

import numpy as np
import polars as pl


def marker_cohort(people: int = 3000, seed: int = 1) -> pl.DataFrame:
    random = np.random.default_rng(seed)
    score, prs, noise = random.normal(size=(3, people))
    is_case = random.random(people) < 1 / (1 + np.exp(2.5 - 0.8 * score - 0.6 * prs))
    dies = ~is_case & (random.random(people) < 0.1)
    ends = np.where(is_case | dies, random.uniform(0, 6, people), np.inf)
    censored = random.uniform(0, 20, people)
    is_seen = ends <= censored
    return pl.DataFrame(
        {
            "age": random.integers(55, 75, people),
            "published": 1 / (1 + np.exp(5 - 1.6 * score)),
            "score": score,
            "prs": 10 * prs,
            "noise": noise,
            "site": random.choice(["north", "south", "east", "west"], people),
            "lung_cancer": (is_case & is_seen).astype(int),
            "death": (dies & is_seen).astype(int),
            "followup_years": np.minimum(ends, censored),
        }
    )
