"""The long table that traces each value to the rows that it came from."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from lungrisk.records.facts import Facts
from lungrisk.records.rules.charts import Citation, Role

# The column of the output that a fact of these variables speaks to.
_COLUMN_OF = {
    "quit_date": "quit_years",
    "start_date": "smoking_start_age",
    "chest_ct": "chest_ct_date",
    "palliative": "exclusion",
}
_CITED_SCHEMA = pl.Schema({"fact": pl.UInt32(), "column": pl.String(), "role": pl.Enum(Role)})


def _cited_facts(citations: Sequence[Citation], written: Sequence[str]) -> pl.DataFrame:
    counts = [len(citation.facts) for citation in citations]
    citation_of_row = np.repeat(np.arange(len(citations)), counts)
    columns = [_COLUMN_OF.get(citation.variable, citation.variable) for citation in citations]
    return (
        pl.DataFrame(
            {
                "fact": np.concatenate([np.zeros(0, dtype=np.intp), *(citation.facts.rows for citation in citations)]),
                "column": pl.Series(columns, dtype=pl.String).gather(citation_of_row),
                "role": pl.Series([citation.role.value for citation in citations], dtype=pl.String).gather(
                    citation_of_row
                ),
            },
            schema=_CITED_SCHEMA,
        )
        .filter(pl.col("column").is_in(written))
        .unique()
    )


def evidence_table(citations: Sequence[Citation], written: Sequence[str], facts: Facts, ids: pl.Series) -> pl.DataFrame:
    """For the columns that are `written`: by person, then variable, role and date."""
    cited = _cited_facts(citations, written)
    rows = facts.rows[cited["fact"]].hstack(cited.drop("fact"))

    def looked_up(texts: Sequence[str], places: str) -> pl.Series:
        return pl.Series(texts, dtype=pl.String).gather(rows[places])

    stream = pl.lit(looked_up(facts.streams, "stream"))
    return (
        rows.with_columns(
            id=ids.gather(rows["person"]),
            value=_what_the_fact_says(),
            date=pl.col("day").cast(pl.Date),
            system=looked_up([coding.system for coding in facts.codings], "coding"),
            code=looked_up([coding.code for coding in facts.codings], "coding"),
            source=pl.coalesce("resource", pl.format("{}:{}", stream, "row")),
        )
        .sort("person", "column", "role", "date", "stream", "row", "source", "value")
        .select(
            "id",
            pl.col("column").alias("variable"),
            "value",
            pl.col("role").cast(pl.String),
            "date",
            "system",
            "code",
            "source",
        )
    )


def _what_the_fact_says() -> pl.Expr:
    def plain(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64).round(4).cast(pl.String).str.strip_suffix(".0")

    has_low = pl.col("low").is_finite().fill_null(value=False)
    has_high = pl.col("high").is_finite().fill_null(value=False)
    band = (
        pl.when(has_low & has_high)
        .then(pl.format("{}-{}", plain("low"), plain("high")))
        .when(has_low)
        .then(pl.format("{}+", plain("low")))
        .when(has_high)
        .then(pl.format("<={}", plain("high")))
    )
    stated_date = pl.col("number").cast(pl.Int32, strict=False).cast(pl.Date).cast(pl.String)
    measured = (
        pl.when(pl.col("variable").is_in(["quit_date", "start_date"]))
        .then(stated_date)
        .otherwise(pl.coalesce(plain("number"), band))
    )
    is_of_amount = (pl.col("column") == "cigarettes_per_day") & (has_low | has_high)
    return pl.when(is_of_amount).then(band).otherwise(pl.coalesce(pl.col("meaning").cast(pl.String), measured))
