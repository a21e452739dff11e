"""The variables and columns that a study's options name: for groups, a marker and a survey's design."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from lungrisk.arrays import Bools, Floats
from lungrisk.cohorts.design import Design
from lungrisk.cohorts.groups import crossed_names, meaning_of
from lungrisk.errors import InputError
from lungrisk.files.cells import as_words, read_values
from lungrisk.files.names import ColumnNames
from lungrisk.files.table import PLAIN, Table
from lungrisk.people.variable import Variable
from lungrisk.scoring.plan import Plan


@dataclass(frozen=True)
class NamedColumns:
    """By the name in the option: the variable that it means, or else the file's column."""

    plan: Plan
    variables: dict[str, str]
    columns: dict[str, str]
    # Every name that makes groups; and the names that each of `--by` crosses, or else itself.
    groupings: tuple[str, ...]
    crossings: dict[str, tuple[str, ...]]

    @classmethod
    def find(cls, table: Table, plan: Plan, design: Design, spelling: str | None) -> "NamedColumns":
        header = ColumnNames(table, spelling)
        sampled_by = (design.weights, design.strata, design.cluster, design.subcohort, design.matched_set)
        sampling = [name for name in sampled_by if name]
        crossings = {name: crossed_names(name, header) for name in design.by}
        groupings = replace(design, by=tuple(part for parts in crossings.values() for part in parts)).groupings
        shown = [*groupings, *design.measurements]
        variables: dict[str, str] = {}
        columns: dict[str, str] = {}
        for name in (*shown, *sampling):
            # The design is read before anything is derived, because it covers those whom --where leaves out too.
            known = plan.mapping.sources if name in sampling else plan.available
            meaning = meaning_of(name, header, plan, known, is_shown=name in shown)
            if meaning.is_variable:
                variables[name] = meaning.name
            else:
                columns[name] = meaning.name
        return cls(plan, variables, columns, groupings, crossings)

    def words(self, name: str, frame: pl.DataFrame) -> pl.Series:
        if name in self.variables:
            return pl.Series(self.numbers(name, frame), nan_to_null=True).cast(pl.String)
        return as_words(frame[self.columns[name]], self.plan.mapping.styles.get(self.columns[name], PLAIN))

    def numbers(self, name: str, frame: pl.DataFrame) -> Floats:
        styles = self.plan.mapping.styles
        if name in self.variables:
            values = self.plan.mapping.sources[self.variables[name]].read(frame, styles)
        else:
            cells = frame[self.columns[name]]
            values = read_values(cells, Variable(name, "number", ""), styles.get(cells.name, PLAIN))
        is_unreadable = np.isinf(values)
        if is_unreadable.any():
            example = ""
            if name in self.columns:
                cell = frame[self.columns[name]][int(is_unreadable.argmax())]
                example = f', such as "{str(cell)[:40]}"'
            raise InputError(f"{name} must be numbers, but holds other values{example}. Correct or empty those.")
        return values

    def flags(self, name: str, frame: pl.DataFrame) -> Floats:
        if name in self.variables:
            values = self.numbers(name, frame)
        else:
            cells = frame[self.columns[name]]
            values = read_values(cells, Variable(name, "flag", ""), self.plan.mapping.styles.get(cells.name, PLAIN))
        if not np.isin(values[~np.isnan(values)], (0, 1)).all():
            raise InputError(f"{name} must be 1 or 0, or yes or no, but holds other values. Correct those.")
        return values

    def design_rows(self, design: Design, frame: pl.DataFrame, is_kept: Bools) -> pl.DataFrame:
        """Whether `--where` kept each row; and its weight, stratum and cluster, as far as the design has them."""
        rows = pl.DataFrame({"kept": is_kept}).with_columns(file=0)
        if design.weights:
            weights = self.numbers(design.weights, frame)
            if (weights < 0).any():
                raise InputError(
                    f"{design.weights} has negative weights. Correct them, or empty them if they are codes."
                )
            rows = rows.with_columns(weight=pl.Series(weights, nan_to_null=True))
        labels = {"stratum": design.strata, "cluster": design.cluster}
        return rows.with_columns(**{role: self.words(name, frame) for role, name in labels.items() if name})
