"""Open a model file, or say what is wrong with it."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from lungrisk.errors import InputError
from lungrisk.files.cells import code_key
from lungrisk.models.file_format import DOCUMENT, FORMAT_VERSION, Document

MOST_BYTES = 20_000_000
_FAULTS_SHOWN = 5
_CURES = {
    "model_type": "must be an object in { }",
    "missing": "is missing",
    "extra_forbidden": "is not a key of this type of model; check its spelling",
    "string_pattern_mismatch": "must be small letters and digits, joined by _, with a letter first",
    "union_tag_not_found": 'needs a "type": logistic, cox, tsce, knoke, canpredict, trees or recalibrated',
    "union_tag_invalid": 'needs a "type" of logistic, cox, tsce, knoke, canpredict, trees or recalibrated',
}


def read_document(path: Path) -> Document:
    """An error's message continues "In the model file X, "."""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"there are more than {MOST_BYTES // 10**6} MB. It is probably not a model.")
        content = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"nothing can be read: {error.strerror}. Check its path.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"the text is not valid JSON: {error}.") from None
    return checked_document(content)


def checked_document(content: object) -> Document:
    version = content.get("format_version") if isinstance(content, dict) else None
    if type(version) is not int or version < 1:
        raise InputError(
            f'"format_version" must be there, as the whole number {FORMAT_VERSION}. Is it a lungrisk model?'
        )
    if version > FORMAT_VERSION:
        raise InputError(
            f"the format is version {version}, and this lungrisk reads up to {FORMAT_VERSION}. Upgrade lungrisk."
        )
    try:
        return DOCUMENT.validate_python(content)
    except ValidationError as error:
        raise InputError("; ".join(map(_in_words, error.errors()[:_FAULTS_SHOWN])) + ".") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON readers keep the last of two equal keys, which would drop a term in silence."""
    keys = [(key, code_key("".join(key.split()))) for key, _ in pairs]
    uses = Counter(plain for _, plain in keys)
    for key, plain in keys:
        if uses[plain] > 1:
            raise InputError(f'the key "{key}" appears twice. Keep one.')
    return dict(pairs)


def _in_words(fault: ErrorDetails) -> str:
    place = " > ".join(f'"{part}"' for part in fault["loc"][1:] if part != "[key]") or "the model"
    if fault["type"] in _CURES:
        return f"{place} {_CURES[fault['type']]}"
    detail = fault["msg"].removeprefix("Value error, ")
    return f"{place} is wrong: {detail[0].lower()}{detail[1:]}"
