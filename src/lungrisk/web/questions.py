"""How the calculator asks for each variable. One that has no wording here is asked as it is declared."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.report.verdict import SYMPTOMS

EQUIVALENTS_SOURCE = "NHS Education for Scotland, “Working out cigarette equivalents”"


@dataclass(frozen=True)
class FormField:
    name: str
    label: str
    variable: Variable
    # What one of these is in the question's own unit.
    worth: float = 1
    # Whether it is hidden until its section is opened.
    is_folded: bool = False
    initial: str = ""
    # Said before it: "or" starts another way to answer.
    conjunction: str = ""


@dataclass(frozen=True)
class FormQuestion:
    name: str
    text: str
    hint: str = ""
    choices: Mapping[str, str] | None = None
    fields: tuple[FormField, ...] = ()
    # A key of NOT_ASKED_IF.
    only_if: str = ""

    def with_empty_fields(self) -> "FormQuestion":
        return replace(self, fields=tuple(replace(field, initial="") for field in self.fields))

    @property
    def field_names(self) -> list[str]:
        """All that the form can send as an answer to it."""
        if self.choices is not None:
            return [self.name]
        return [*(field.name for field in self.fields), f"{self.name}_unknown"]


# The stylesheet hides the same questions.
NOT_ASKED_IF = {
    "smoked": ("smoking_status", ("never",)),
    "stopped": ("smoking_status", ("never", "current")),
    "relative": ("family_lung_cancer", ("0",)),
    "copd": ("copd", ("0",)),
}
YES_OR_NO = {"1": "Yes", "0": "No"}


def _number(
    name: str, label: str, high: float, worth: float = 1, conjunction: str = "", *, low: float = 0, folded: bool = False
) -> FormField:
    return FormField(
        name, label, Variable(name, "number", label, low=low, high=high), worth, folded, conjunction=conjunction
    )


def _whole_number(name: str, label: str, low: int, high: int) -> FormField:
    return FormField(name, label, Variable(name, "number", label, low=low, high=high, whole=True))


def _flag(name: str, text: str, hint: str = "", only_if: str = "") -> FormQuestion:
    return FormQuestion(name, text, hint, YES_OR_NO, only_if=only_if)


def _levels(name: str, **labels: str) -> dict[str, str]:
    return {level: labels.get(level, level.replace("_", " ").title()) for level in VARIABLES[name].levels}


_WORDED = (
    _flag("symptoms", "Do you have any of these symptoms now?", f"{SYMPTOMS.capitalize()}."),
    _flag("prior_lung_cancer", "Have you ever had lung cancer?"),
    FormQuestion(
        "age",
        "How old are you?",
        fields=(
            _number("age", "Years", 120),
            FormField("birth_date", "Date of birth", VARIABLES["birth_date"], conjunction="or"),
        ),
    ),
    FormQuestion("sex", "What is your sex?", choices=_levels("sex")),
    FormQuestion(
        "smoking_status",
        "Do you smoke?",
        "Count cigarettes, roll-ups, a pipe and cigars, but not vaping. Under 100 cigarettes in your life is never.",
        {"current": "Yes, I smoke", "former": "I used to", "never": "I never have"},
    ),
    FormQuestion(
        "cigarettes_per_day",
        "On average, how much in a day while you smoked?",
        fields=(
            _number("cigarettes_per_day", "Cigarettes or roll-ups", 200),
            _number("packs", "Packs of 20", 10, 20, "or"),
            _number("grams", "Rolling tobacco: grams a week", 700, 50 / 25 / 7, folded=True),
            _number("ounces", "Rolling tobacco: ounces a week", 28, 50 / 7, folded=True),
            _number("pipes", "Pipe bowls a day", 80, 2.5, folded=True),
            _number("small_cigars", "Small cigars a day", 100, 1.5, folded=True),
            _number("medium_cigars", "Medium cigars a day", 100, 2, folded=True),
            _number("large_cigars", "Large cigars a day", 50, 4, folded=True),
        ),
        only_if="smoked",
    ),
    FormQuestion(
        "smoking_years",
        "For how long have you smoked?",
        "Give your age at starting and the years of breaks (0 for none, empty if not known), or the total.",
        fields=(
            _number("smoking_start_age", "Started at age", 120, low=1),
            FormField("breaks", "Years of breaks", VARIABLES["smoking_years"], initial="0", conjunction="and"),
            _number("smoking_years", "Years smoked in all", 120, conjunction="or"),
        ),
        only_if="smoked",
    ),
    FormQuestion(
        "quit_years",
        "When did you last stop?",
        "The year is usually enough. You will be asked for the month if it matters.",
        fields=(
            _whole_number("quit_year", "In the year", 1900, 2200),
            _whole_number("quit_month", "Month (1 to 12)", 1, 12),
            _whole_number("quit_day", "Day", 1, 31),
            _number("quit_age", "At age", 120, conjunction="or", low=1),
            _number("quit_years", "Years ago", 120, conjunction="or"),
        ),
        only_if="stopped",
    ),
    FormQuestion(
        "height",
        "How tall are you?",
        fields=(
            _number("height", "Centimetres", 250, low=100),
            _number("feet", "Feet", 8, 30.48, "or"),
            _number("inches", "Inches", 98, 2.54, "and"),
        ),
    ),
    FormQuestion(
        "weight",
        "What do you weigh?",
        "For pounds alone, leave stones empty. A body mass index serves for both height and weight.",
        fields=(
            _number("weight", "Kilograms", 400, low=20),
            _number("stones", "Stones", 62, 14 * 0.45359237, "or"),
            _number("pounds", "Pounds", 880, 0.45359237, "and"),
            _number("bmi", "Body mass index", 100, conjunction="or", low=10),
        ),
    ),
    FormQuestion(
        "race",
        "What is your race or ethnic group?",
        choices=_levels(
            "race",
            american_indian="American Indian or Alaska Native",
            pacific_islander="Native Hawaiian or Pacific Islander",
        ),
    ),
    FormQuestion("ethnicity", "What is your ethnic group?", choices=_levels("ethnicity", caribbean="Black Caribbean")),
    FormQuestion(
        "education",
        "How far did you go in education?",
        choices={
            "1": "Did not finish high school (secondary school)",
            "2": "Finished high school",
            "3": "Training after high school",
            "4": "Some college or university",
            "5": "A degree",
            "6": "A postgraduate degree",
        },
    ),
    _flag("copd", "Has a doctor said that you have COPD, emphysema or chronic bronchitis?"),
    _flag("emphysema", "Has a doctor said that you have emphysema?", only_if="copd"),
    _flag("pneumonia", "Have you ever had pneumonia?"),
    _flag("tuberculosis", "Have you ever had tuberculosis (TB)?"),
    _flag("asbestos", "Have you worked with asbestos?", "For a year or more."),
    _flag("personal_cancer", "Have you ever had another cancer?"),
    _flag("family_lung_cancer", "Has a parent, brother, sister or child of yours had lung cancer?"),
    _flag("family_lung_cancer_early", "Was any of them under 60 when it was found?", only_if="relative"),
    FormQuestion(
        "family_lung_cancer_count",
        "How many of your parents, brothers, sisters and children have had lung cancer?",
        fields=(FormField("family_lung_cancer_count", "Relatives", VARIABLES["family_lung_cancer_count"]),),
        only_if="relative",
    ),
)
_ASKED_THROUGH = {
    "bmi": ("height", "weight"),
    "pack_years": ("cigarettes_per_day", "smoking_years", "quit_years"),
    "smoking_years": ("smoking_years", "quit_years"),
    "smoking_start_age": ("smoking_years", "quit_years"),
    "emphysema": ("copd", "emphysema"),
    **{name: ("family_lung_cancer", name) for name in ("family_lung_cancer_early", "family_lung_cancer_count")},
}
# The first page asks these of everyone, and the smoking history comes before the rest.
FIRST_QUESTIONS = ("symptoms", "prior_lung_cancer", "age", "smoking_status")
SMOKING_QUESTIONS = ("cigarettes_per_day", "smoking_years", "quit_years")
_BRITISH = ("nhs_england", "ukls")


def asked_as(name: str, programme: str) -> tuple[str, ...]:
    """The questions that give a variable."""
    return ("ethnicity",) if name == "race" and programme in _BRITISH else _ASKED_THROUGH.get(name, (name,))


def questions_for(names: Iterable[str], programme: str, variables: Mapping[str, Variable]) -> list[FormQuestion]:
    wanted = dict.fromkeys(question for name in names for question in asked_as(name, programme))
    worded = {question.name: question for question in _WORDED if question.name in wanted}
    return [*worded.values(), *(_as_declared(variables[name]) for name in wanted if name not in worded)]


def _as_declared(variable: Variable) -> FormQuestion:
    name = variable.name
    text = variable.description or name.replace("_", " ").capitalize()
    if variable.kind == "flag":
        return _flag(name, text)
    if variable.kind == "category":
        choices = {level: level.replace("_", " ").capitalize() for level in variable.levels}
        return FormQuestion(name, text, choices=choices)
    return FormQuestion(name, text, fields=(FormField(name, variable.unit.capitalize() or "Value", variable),))
