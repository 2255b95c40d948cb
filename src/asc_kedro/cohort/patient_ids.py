"""What patients' ids look like: their headers, their spellings, and columns that may hide them."""

import re
from collections import Counter, defaultdict
from itertools import pairwise
from statistics import median

from asc_kedro.cohort.sheet import Column, header_key
from asc_kedro.cohort.words import word_key

_BEFORE = r"(bcr|cases?|study|unique|anon[a-z]*|deid[a-z]*|pseudo[a-z]*|hashed|id|idof|no)?"
_ID = (
    r"(id|identifier|no|nr|num|number|nummer|#|code|barcode|uuid|uid|key|name|pseudonym|submitter)"
)
_PERSON = r"(patient(en|e|s)?|pat|paciente|paziente|subject|subj|participant|donor|proband|person|individual)"
PERSON_HEADER = re.compile(
    rf"{_BEFORE}({_PERSON}{_ID}*|(pt|animal|mouse|nhs|medicalrecord){_ID}+|mrn{_ID}*|pid|usubjid)"
    r"(anon[a-z]*|hash|hashed)?"
)
CASE_HEADER = re.compile(rf"{_BEFORE}(cases?|accession){_ID}*")
"""A patient can have several cases, so these stand in only where no patient is named."""
DESCRIPTION = re.compile(
    r"(^|_)(age|year|date|time|days|months|size|mm|cm|count|tiles|width|height|score|grade|gleason"
    r"|stage|tnm|[pc]?[tnm]|type|subtype|histology|diagnosis|icd|stain|scanner|organ|tissue|site"
    r"|hospital|institution|center|centre|batch|fold|notes?|comments?)\d*(_|$)"
)
"""Headers of columns whose values repeat for other reasons."""
NUMBERED_THINGS = (
    *("block", "section", "level", "label", "class", "batch", "site", "center", "centre"),
    *("scanner", "stain", "fold"),
)
BARCODE = re.compile(
    r"(?<![a-z0-9])(TCGA[-._][a-z0-9]{2}[-._][a-z0-9]{4}|C3[LN]-\d{5}|GTEX-[a-z0-9]{4,5})(?![a-z0-9])",
    re.IGNORECASE,
)
"""The patient's part of a TCGA, CPTAC or GTEx id."""
NUMBERED = re.compile(r"(?<![a-z])patient[-_ ]?\d+", re.IGNORECASE)
FRACTION_OR_DATE = re.compile(
    r"-?\d*[.,]\d*[1-9]\d*|(\d{4}|\d\d?)[-/.]\d\d?[-/.](\d{4}|\d\d?)([ T].*)?"
)
FEWEST_PATIENTS, MOST_SLIDES_EACH = 5, 12
MANY = 15
"""More values than a category such as stain or reader usually has."""
CHANCE = 0.01


def patient_key(text: str) -> str:
    """Make `P-07`, `p7` and `P 0007` one patient, and a TCGA sample its patient."""
    barcode = BARCODE.match(text)
    parts = re.findall(r"\d+|[^\W\d_]+", word_key(barcode[0] if barcode else text))
    return " ".join(part if barcode else part.lstrip("0") or "0" for part in parts)


def patient_within(name: str) -> str:
    """Give the patient that a slide's name spells out, if it does."""
    found = BARCODE.search(name) or NUMBERED.search(name)
    return found[0] if found else ""


def is_barcode(key: str) -> bool:
    """Tell an id that names one person all over the world."""
    return key.startswith(("tcga ", "c 3 l ", "c 3 n ", "gtex "))


def is_serial(key: str) -> bool:
    """Tell an id such as 7, P07 or S24-113, which another hospital may well have given too."""
    return not is_barcode(key) and sum(map(str.isdigit, key)) <= 6 and len(key.split()) <= 6


def describes_slides(header: str) -> bool:
    """Tell a header such as `age` or `Tumor stage`, but not `hospital_id`."""
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|[\W_]+", "_", header).lower()
    return bool(DESCRIPTION.search(words)) and not _is_called_id(header)


def repeats_as_ids(header: str, cells: Column, labels: Column) -> bool:
    """Tell whether a column groups slides as patients would: in many small groups, for a reason."""
    values = [cell for cell in cells.values() if cell]
    distinct = set(values)
    if 2 * len(values) < len(cells) or not FEWEST_PATIENTS <= len(distinct) < len(values):
        return False
    if _is_called_id(header):
        return True
    if len(values) > MOST_SLIDES_EACH * len(distinct) and len(distinct) < MANY:
        return False
    if any(map(FRACTION_OR_DATE.fullmatch, distinct)):
        return False
    shaped = all(map(_is_code, distinct)) or _count_up(distinct) or _are_names(values)
    return shaped or _lie_together(values) or share_labels(cells, labels)


def share_labels(cells: Column, labels: Column) -> bool:
    """Tell whether slides with one value nearly always have one label, as chance would not give."""
    grouped = defaultdict(list)
    for number, cell in cells.items():
        if cell and labels.get(number):
            grouped[cell].append(labels[number])
    counts = Counter(label for group in grouped.values() for label in group)
    agreements = [a == b for group in grouped.values() for a, b in pairwise(group)]
    by_chance = sum((count / counts.total()) ** 2 for count in counts.values())
    return beats_chance(agreements, by_chance)


def beats_chance(agreements: list[bool], by_chance: float) -> bool:
    """Tell whether nearly all pairs agree, where each would with the probability `by_chance`."""
    tolerated = 0.1 * (1 - by_chance) * len(agreements)
    return agreements.count(False) <= tolerated and by_chance ** sum(agreements) < CHANCE


def id_starts(names: Column, labels: Column) -> Column | None:
    """Cut names such as `P07_a` or `S24-113-A1` after a number, if that groups them as patients."""
    for numbers in (1, 2, 3):
        pattern = re.compile(rf"(\D*\d+){{1,{numbers}}}+")
        cuts = {
            n: found.end() if (found := pattern.match(name)) else 0 for n, name in names.items()
        }
        starts = {number: name[: cuts[number]] for number, name in names.items()}
        ends = {name[cuts[number] :] for number, name in names.items()}
        groups = len(set(starts.values()))
        # Random names share their starts too, but not their ends or their labels.
        if max(FEWEST_PATIENTS, len(names) / MOST_SLIDES_EACH) <= groups < len(names) and (
            2 * len(ends) <= len(names) or share_labels(starts, labels)
        ):
            return starts
    return None


def _is_called_id(header: str) -> bool:
    numbered = re.search(r"(^|[\W_])(?i:id|no|nr|number)\.?$|[a-z]I[Dd]$|#$", header)
    return bool(numbered) and not header_key(header).startswith(NUMBERED_THINGS)


def _is_code(value: str) -> bool:
    """Tell `H0412` or `8812345` from a word, a small number or a block such as `A1`."""
    if re.fullmatch(r"[A-Oa-o]\d", value):
        return False
    return bool(re.fullmatch(r"\d{5,}|0\d+|(?=.*\d)(?=.*[^\W\d])[\w/-]+", value))


def _count_up(distinct: set[str]) -> bool:
    """Tell patients who are numbered from 0 or 1, with none left out."""
    return len(distinct) >= 10 and distinct <= set(map(str, range(len(distinct) + 1)))


def _are_names(values: list[str]) -> bool:
    """Tell many different words, most of which occur more than once."""
    counts = Counter(values)
    worded = all(any(map(str.isalpha, value)) for value in counts)
    return worded and len(counts) >= MANY and median(counts.values()) > 1


def _lie_together(values: list[str]) -> bool:
    """Tell whether each value's rows follow each other, as when they are typed patient by patient."""
    runs = 1 + sum(a != b for a, b in pairwise(values))
    return runs == len(set(values)) <= len(values) - 3
