"""Signs that a source lacks records: further pages, a server's errors, and resources that could not be read."""

from collections.abc import Sequence

from lungrisk.records.sources.fhir.documents import Place
from lungrisk.records.sources.fhir.resources import Bundle, BundleEntry, OperationOutcome
from lungrisk.wording import counted


def has_next_page(bundle: Bundle) -> bool:
    return any(link.relation == "next" for link in bundle.link or ())


def reports_an_error(outcome: OperationOutcome) -> bool:
    return any(issue.severity in ("error", "fatal") for issue in outcome.issue or ())


def is_whole_record(bundle: Bundle, patient_entries: Sequence[BundleEntry]) -> bool:
    """One Patient and more, with no further page. A Patient that a search for something else included is no record."""
    if len(patient_entries) != 1 or len(bundle.entry or ()) == 1:
        return False
    search = patient_entries[0].search
    return not has_next_page(bundle) and not (search and search.mode == "include")


class Completeness:
    def __init__(self) -> None:
        self._next_pages: dict[str | None, Place] = {}
        # By its own address, whether each page follows another.
        self._pages: dict[str | Place, bool] = {}
        self._server_errors: list[Place] = []
        self._malformed = 0
        self._first_malformed = ""
        self.empty_files: list[Place] = []

    def add_page(self, bundle: Bundle, place: Place) -> None:
        urls = {link.relation: link.url for link in bundle.link or ()}
        if "next" in urls:
            self._next_pages[urls["next"]] = place
        if urls:
            self._pages[urls.get("self") or place] = "previous" in urls or "prev" in urls

    def add_outcome(self, outcome: OperationOutcome, place: Place) -> None:
        if reports_an_error(outcome):
            self._server_errors.append(place)

    def add_malformed(self, resource_type: str, fault: Exception, place: Place) -> None:
        self._malformed += 1
        self._first_malformed = self._first_malformed or f"{place} ({resource_type}: {fault})"

    def _with_a_page_missing(self) -> list[Place]:
        unfollowed = [place for url, place in self._next_pages.items() if url not in self._pages]
        # Some servers spell a page's own address otherwise than the link to it.
        unclaimed = sum(is_later for url, is_later in self._pages.items() if url not in self._next_pages)
        return unfollowed[unclaimed:]

    def warnings(self) -> list[str]:
        warnings = []
        if places := self._with_a_page_missing():
            warnings.append(
                f"Records are missing: {counted(len(places), 'Bundle has', 'Bundles have')} a next page that was not "
                f"given, such as {places[0]}. Fetch every page, and give them all."
            )
        if places := self._server_errors:
            warnings.append(
                f"Records may be missing: the server reported {counted(len(places), 'error')}, first in {places[0]}."
            )
        if self._malformed:
            warnings.append(
                f"Skipped {counted(self._malformed, 'resource that is', 'resources that are')} not valid FHIR, first "
                f"in {self._first_malformed}. A diagnosis or a smoking history may be lost."
            )
        if places := self.empty_files:
            warnings.append(f"{counted(len(places), 'file is', 'files are')} empty, such as {places[0]}.")
        return warnings
