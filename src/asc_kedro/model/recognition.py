"""Telling which new slides cannot validate a model, because it has seen them or their patients."""

from collections.abc import Collection
from dataclasses import dataclass

from asc_kedro.cohort.records import Cohort
from asc_kedro.cohort.seen import Overlap, Seen, find_overlap
from asc_kedro.model.records import ModelCard
from asc_kedro.runtime.store import Store
from asc_kedro.slides.records import Tiles


@dataclass(frozen=True)
class Recognition:
    """`same_ids` is the user's word on whether the cohort numbers patients as the model's study did."""

    card: ModelCard
    seen: Seen
    cohort: Cohort
    same_ids: bool | None

    def overlap(self, tiles: Tiles, copies: Collection[str], store: Store) -> Overlap:
        """Add to the `copies` by value all else that was seen. Doubt about a labelled slide is an error."""
        rows, origins, contents = self.cohort.rows, self.cohort.origins, set(self.card.seen)
        known = {*copies, *(slide for slide in rows if tiles.contents(slide) & contents)}
        overlap = find_overlap(self.seen, known, origins, tiles, self.same_ids, store)
        labelled = {slide for slide, row in rows.items() if row.target}
        overlap.require_certainty(labelled, origins, "the model")
        return overlap

    def notes(self, overlap: Overlap) -> list[str]:
        notes = [
            f"{what}: {len(slides):,}, such as {min(slides)}."
            for slides, what in (
                (overlap.slides, "Slides that the model has seen, or copies of them"),
                (overlap.of_patients, "New slides of patients that the model has seen"),
                (overlap.doubtful, "Unlabelled slides with the short id of a patient it has seen"),
            )
            if slides
        ]
        if overlap.of_patients and self.same_ids is None and not overlap.slides:
            notes.append("If other people were given these ids, set cohort.same_patient_ids=false.")
        if any(row.target for row in self.cohort.rows.values()):
            named = any(origin.patient_id for origin in self.cohort.origins.values())
            if not (named and any(study.patients for study in self.seen.studies)):
                notes.append(
                    f"{'The model keeps' if named else 'The table names'} no patients, so new slides of "
                    "the model's own patients cannot be told from other people's."
                )
        return notes
