"""What a model or an encoder keeps of the slides and patients it was made from, and who matches."""

import base64
import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from asc_kedro.cohort.looks import SHADES, SUMS, Looks, alike, looks_of
from asc_kedro.cohort.patient_ids import is_barcode, is_serial, patient_key
from asc_kedro.cohort.records import Origin
from asc_kedro.runtime.digests import digest
from asc_kedro.runtime.errors import UserError
from asc_kedro.runtime.files import Files
from asc_kedro.runtime.records import Record
from asc_kedro.runtime.store import Job, Store
from asc_kedro.slides.records import Tiles

SEEN = "seen.json"


class Traces(Record):
    """One study's patients as salted hashes of their ids, and its slides' looks in base64."""

    salt: str
    patients: tuple[str, ...]
    looks: str

    def known_looks(self) -> Looks:
        return np.frombuffer(base64.b64decode(self.looks), np.int8).reshape(-1, SHADES + SUMS)


class Seen(Record):
    """A model's own study, and any that trained its encoder."""

    studies: tuple[Traces, ...] = ()

    @classmethod
    def at(cls, file: Path) -> "Seen":
        """The file is optional: release 0.2.0 wrote none, and users may withhold it."""
        try:
            return cls.read(file) if file.exists() else cls()
        except (ValueError, KeyError) as error:
            raise UserError(f"{file} is damaged. Copy its folder again.") from error

    def files(self, prefix: str = "") -> Files:
        return {prefix + SEEN: self.dumps().encode()} if self.studies else {}

    def after(
        self, slides: Collection[str], origins: Mapping[str, Origin], tiles: Tiles, store: Store
    ) -> "Seen":
        """Add a study's slides and their patients."""
        ids = (origins[slide].patient_id for slide in slides if slide in origins)
        keys = sorted({patient_key(name) for name in ids if name})
        looks = looks_of([tiles.slides[s] for s in sorted(slides) if s in tiles.slides], store)
        inputs = {
            "salt": (salt := digest(sorted(map(tiles.content, slides)))),
            "patients": keys,
            "looks": (encoded := base64.b64encode(looks.tobytes()).decode()),
        }
        entry = store.fetch(Job("traces", 1, inputs, partial(_write_traces, salt, keys, encoded)))
        return Seen(studies=tuple(dict.fromkeys([*self.studies, Traces.read(entry.folder / SEEN)])))


@dataclass(frozen=True)
class Overlap:
    """The slides that were seen, other slides of patients who were, and those that may be."""

    slides: set[str]
    of_patients: set[str]
    doubtful: set[str]

    def require_certainty(
        self, tested: Collection[str], origins: Mapping[str, Origin], maker: str
    ) -> None:
        """Neither count nor discard a slide whose patient may only share a number with another."""
        if ids := sorted({origins[s].patient_id or "" for s in self.doubtful if s in tested}):
            raise UserError(
                f"{len(ids)} of these patients, such as {', '.join(ids[:3])}, have the id of a patient "
                f"that {maker} was made from. Two hospitals can give the same short ids, so say "
                "which it is:\n  cohort.same_patient_ids=true   they are the same people, and cannot "
                "test it\n  cohort.same_patient_ids=false  they are other people, numbered alike"
            )


def find_overlap(
    seen: Seen,
    copies: Collection[str],
    origins: Mapping[str, Origin],
    tiles: Tiles,
    same_ids: bool | None,
    store: Store,
) -> Overlap:
    """`copies` are the slides already known by their bytes or values. `same_ids` is the user's word."""
    slides, of_patients, doubtful = set(copies), set[str](), set[str]()
    if any(study.looks for study in seen.studies):
        names, looks = list(tiles.slides), looks_of(list(tiles.slides.values()), store)
        known = np.concatenate([study.known_looks() for study in seen.studies])
        slides |= {names[row] for row, _ in alike(looks, known)}
    keys = {s: patient_key(origin.patient_id) for s, origin in origins.items() if origin.patient_id}
    for study in seen.studies:
        hashes = set(study.patients)
        matches = {s for s, key in keys.items() if hashes and _hashed(key, study.salt) in hashes}
        # A known slide under a known id shows that its site numbers patients as that study did.
        same_sites = {origins[slide].site for slide in matches & slides}
        for slide in matches:
            if same_ids or is_barcode(keys[slide]) or origins[slide].site in same_sites:
                of_patients.add(slide)
            elif same_ids is None:
                (doubtful if is_serial(keys[slide]) else of_patients).add(slide)
    patients = {origins[slide].patient for slide in slides | of_patients if slide in origins}
    of_patients |= {slide for slide, origin in origins.items() if origin.patient in patients}
    return Overlap(slides, of_patients - slides, doubtful - of_patients - slides)


def _write_traces(salt: str, keys: list[str], looks: str, folder: Path) -> None:
    patients = tuple(sorted(_hashed(key, salt) for key in keys))
    Traces(salt=salt, patients=patients, looks=looks).write(folder / SEEN)


@lru_cache(2**17)
def _hashed(key: str, salt: str) -> str:
    """Ids are few enough to guess, so each guess is made to cost a millisecond or two."""
    return hashlib.scrypt(key.encode(), salt=salt.encode(), n=2**10, r=8, p=1, dklen=8).hex()
