"""Stratified partitions of slides that never part a patient."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from asc_kedro.cohort.records import Row, groups
from asc_kedro.tasks import Target, Task

Patient = list[Row]


def partition(
    rows: Sequence[Row], task: Task, parts: int, rng: np.random.Generator
) -> list[list[Row]]:
    """Deal patients out like cards, stratum by stratum and site by site."""
    patients = [patient for stratum in _strata(rows, task, rng) for patient in stratum]
    return [[row for slides in patients[part::parts] for row in slides] for part in range(parts)]


def partition_sites(rows: Sequence[Row], parts: int) -> list[list[Row]]:
    """Gather whole sites into parts of similar size. There are none unless every row has a site."""
    if not all(row.site for row in rows):
        return []
    gathered: list[list[Row]] = [[] for _ in range(parts)]
    for site in sorted(
        groups(rows, lambda row: row.site), key=lambda own: (-len(own), own[0].site)
    ):
        min(gathered, key=len).extend(site)
    return sorted(filter(None, gathered), key=len)


def draw(rows: Sequence[Row], task: Task, count: int, rng: np.random.Generator) -> list[Row]:
    """Draw whole patients, up to `count` slides, with strata and sites in proportion."""
    places = []
    for alike in _strata(rows, task, rng):
        spread = _interleave(alike, rng)
        places += [((rank + 0.5) / len(alike), patient) for rank, patient in enumerate(spread)]
    drawn: list[Row] = []
    for _, patient in sorted(places, key=lambda place: place[0]):
        if len(drawn) + len(patient) <= count:
            drawn += patient
    return drawn


def others(rows: Sequence[Row], taken: Sequence[Row]) -> list[Row]:
    """Keep the slides of all other patients."""
    patients = {row.patient for row in taken}
    return [row for row in rows if row.patient not in patients]


def ids(rows: Sequence[Row]) -> tuple[str, ...]:
    return tuple(sorted(row.slide_id for row in rows))


def _interleave(patients: list[Patient], rng: np.random.Generator) -> list[Patient]:
    """Order patients so that every beginning of the list holds the sites in proportion."""
    sites = [_site(patient) for patient in patients]
    sizes, seen = Counter(sites), Counter[str]()
    offsets = {site: rng.random() for site in sorted(sizes)}
    places = []
    for site in sites:
        places.append((seen[site] + offsets[site]) / sizes[site])
        seen[site] += 1
    return [patients[index] for index in np.argsort(places)]


def _strata(rows: Sequence[Row], task: Task, rng: np.random.Generator) -> list[list[Patient]]:
    """Group patients by stratum, and shuffle those of each site in it. The rows' order has no effect."""
    ordered = sorted(rows, key=lambda row: (row.patient, row.slide_id))
    patients = groups(ordered, lambda row: row.patient)
    keys = task.strata([max(row.target or () for row in patient) for patient in patients])
    strata: dict[Target, list[Patient]] = {key: [] for key in sorted(keys)}
    for index in rng.permutation(len(patients)):
        strata[keys[index]].append(patients[index])
    return [sorted(alike, key=_site) for alike in strata.values()]


def _site(patient: Patient) -> str:
    return patient[0].site or ""
