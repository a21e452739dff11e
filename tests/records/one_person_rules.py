"""The rules of docs/methods/records.md for one person, written to be obvious. It shares no code with lungrisk's."""

import math
from collections import Counter
from datetime import date, timedelta
from itertools import pairwise

YEAR = 365.25
DECIDING = ("current", "former", "not_current", "never")
SIGNS = ("current", "former", "maybe_current", "ever")
MOST = {"cigarettes_per_day": 200, "smoking_years": 120, "pack_years": 1200}
BODY = {"bmi": (10, 100), "height": (100, 250), "weight": (20, 400)}


def _date(day):
    return date(1970, 1, 1) + timedelta(day)


def _age(born, day):
    born, day = _date(born), _date(day)
    return day.year - born.year - ((day.month, day.day) < (born.month, born.day))


class OnePerson:
    """For a full date of birth, and without the last step, in which values that disagree give way."""

    def __init__(self, record, born, index_day):
        self.born, self.today = born, index_day
        self.age = _age(born, index_day)
        self.facts = [
            fact._replace(day=None) if fact.day is not None and _date(fact.day).year < _date(born).year else fact
            for fact in record
            if fact.meaning != "cause of death" and (fact.day is None or fact.day <= index_day)
        ]
        self.classes = [pair for fact in self.facts if (pair := self._day_and_class(fact))]

    def of(self, *variables):
        return [fact for fact in self.facts if fact.variable in variables]

    def dated(self, *variables):
        return [fact for fact in self.of(*variables) if fact.day is not None]

    def numbers(self, variable):
        return [(fact.day, fact.number) for fact in self.dated(variable) if fact.number is not None]

    def days(self, *classes):
        return [day for day, smoking_class in self.classes if smoking_class in classes and day is not None]

    def _day_and_class(self, fact):
        if fact.variable == "smoking_status":
            smoking_class = fact.meaning
        elif fact.variable in ("quit_date", "quit_years"):
            smoking_class = "former"
        elif fact.variable in (*MOST, "smoking_start_age") and (fact.number or 0) > 0:
            smoking_class = "ever"
        elif fact.variable == "start_date":
            smoking_class = "ever" if fact.number > self.born else "unknown"
        else:
            return None
        if fact.day is None:
            return (None, "ever") if smoking_class in SIGNS else None
        if smoking_class == "never" and _age(self.born, fact.day) < 18:
            return fact.day, "not_current"
        return fact.day, smoking_class

    def class_by_day(self):
        return {
            day: next(smoking_class for smoking_class in DECIDING if (day, smoking_class) in self.classes)
            for day in sorted(self.days(*DECIDING))
        }

    def status_and_ever(self):
        has_smoked = any(smoking_class in SIGNS for _, smoking_class in self.classes)
        deciding = list(self.class_by_day().values())
        if deciding and deciding[-1] == "current":
            return "current", 1
        if has_smoked:
            return "former" if deciding else None, 1
        if self.days("never") and not self.days("hint"):
            return "never", 0
        return None, None

    def quit_days(self):
        """The stated day, the last possible and the first possible."""
        status, _ = self.status_and_ever()
        last_current = max(self.days("current"), default=None)
        if status == "current":
            return self.today, self.today, self.today if self.today - last_current <= 2 * YEAR else last_current
        if status != "former":
            return None, None, None
        last_smoking = max(self.days("current", "maybe_current"), default=-math.inf)
        stated = self.numbers("quit_date") + [(day, day - years * YEAR) for day, years in self.numbers("quit_years")]
        stated = [(day, quit) for day, quit in stated if max(last_smoking, self.born + YEAR) <= quit <= day]
        if stated:
            return max(stated)[1], self.or_relapse(max(quit for _, quit in stated)), min(quit for _, quit in stated)
        after = [day for day in self.days("former") if day > last_smoking]
        if not after and last_smoking > -math.inf:
            after = [day for day in self.days("never", "not_current") if day > last_smoking]
        return None, self.or_relapse(min(after, default=self.today)), last_current

    def or_relapse(self, quit_by):
        stopped = self.days("former", "never", "not_current")
        amounts = [day for day, amount in self.numbers("cigarettes_per_day") if amount > 0 and day not in stopped]
        if max(amounts, default=quit_by) <= quit_by:
            return quit_by
        return min((day for day in stopped if day > max(amounts)), default=self.today)

    def quit_years(self):
        return tuple(None if day is None else (self.today - day) / YEAR for day in self.quit_days())

    def last_possible_day(self):
        latest = self.quit_days()[1]
        return self.today if latest is None else latest

    def amounts(self, variable):
        most = self.age if variable == "smoking_years" else MOST[variable]
        return [(day, number) for day, number in self.numbers(variable) if 0 < number <= most]

    def first_statements(self, variable):
        """Each number, with the first day of the run of records that repeat it."""
        amounts = self.amounts(variable)
        days = sorted({day for day, _ in amounts})
        day_before = {later: earlier for earlier, later in pairwise(days)}
        return [(day, number) for day, number in amounts if (day_before.get(day), number) not in amounts]

    def cigarettes_per_day(self):
        numbers = self.amounts("cigarettes_per_day")
        bands = [fact for fact in self.dated("smoking_status") if fact.low is not None]
        lows = [number for _, number in numbers] + [band.low for band in bands]
        highs = [number for _, number in numbers] + [band.high for band in bands]
        return (
            max(numbers, default=(None, None))[1],
            min(lows, default=None),
            (None if None in highs else max(highs, default=None)),
        )

    def start(self):
        """The age, and the day by which they had started."""
        starts = [
            (day, age, min(math.floor(self.born + (age + 1) * YEAR), day))
            for day, age in self.numbers("smoking_start_age")
            if 0 < age <= (day + 1 - self.born) / YEAR
        ]
        starts += [
            (day, (start - self.born) / YEAR, start)
            for day, start in self.numbers("start_date")
            if self.born < start <= day
        ]
        latest = [start for start in starts if start[0] == max(starts)[0]]
        return min((age for _, age, _ in latest), default=None), min((day for _, _, day in latest), default=None)

    def observed_years(self, after=-math.inf):
        if not self.days("current"):
            return 0
        class_by_day = self.class_by_day()
        if self.start()[1] is not None:
            class_by_day[self.start()[1]] = "current"
        return sum(
            max(later - max(earlier, after), 0) / YEAR
            for earlier, later in pairwise(sorted(class_by_day))
            if class_by_day[earlier] == class_by_day[later] == "current"
        )

    def smoking_years(self):
        stated = self.first_statements("smoking_years")
        low = max([self.observed_years(), *(years + self.observed_years(day) for day, years in stated)])
        highs = [years + max(self.last_possible_day() - day, 0) / YEAR for day, years in stated]
        value = max(self.amounts("smoking_years"), default=(None, None))[1]
        return value, min(low, self.age) or None, max(highs, default=None)

    def pack_years(self):
        stated = self.first_statements("pack_years")
        if not stated:
            return None, None, None
        greatest, stated_on = max((total, day) for day, total in stated)
        is_final = stated_on >= self.last_possible_day()
        return max(self.amounts("pack_years"))[1], greatest, greatest if is_final else None

    def measure(self, variable):
        least, most = BODY[variable]
        usable = [
            (day, number)
            for day, number in self.numbers(variable)
            if least <= number <= most and _age(self.born, day) >= 18
        ]
        latest = [number for day, number in usable if day == max(usable)[0]]
        return sum(latest) / len(latest) if latest else None

    def bmi(self):
        height, weight = self.measure("height"), self.measure("weight")
        return self.measure("bmi") or (weight / (height / 100) ** 2 if height and weight else None)

    def ethnicity(self):
        facts = self.dated("ethnicity")
        counts = Counter(fact.meaning for fact in facts)
        ranks = {group: (counts[group], max(f.day for f in facts if f.meaning == group)) for group in counts}
        best = [group for group, rank in ranks.items() if rank == max(ranks.values())]
        return best[0] if len(best) == 1 else None

    def exclusion(self):
        if self.of("prior_lung_cancer"):
            return "lung_cancer"
        care = [(fact.day, fact.meaning == "ended") for fact in self.dated("palliative")]
        if care and not max(care)[1] and self.today - max(care)[0] <= 2 * YEAR:
            return "palliative"
        if any(self.today - fact.day < 365 for fact in self.dated("chest_ct")):
            return "recent_ct"
        return None
