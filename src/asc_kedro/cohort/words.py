"""What a cell says, however it is spelled."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache

from asc_kedro.cohort.records import Split

MISSING = re.compile(
    r"n[/.]?a|nan|nat|null|<na>|n[/.]d|\?+|[-_]*|'--|unk|unknown|missing|tbd|pending"
    r"|not (available|applicable|reported|evaluated|assessed|known|done|tested)|no data"
    r"|\[(not .*|unknown|discrepancy|pending|completed)\]"
    r"|#(n/a|na|nv|value!|ref!|name\?|div/0!|num!|null!)"
)
TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014\u2212", "''\"\"----")
"""The curly quotes and dashes that autocorrection puts in."""
SPLITS: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "validate", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


@lru_cache(4096)
def word_key(text: str) -> str:
    """Make `Tumor` and `TUMOR.` one word, and `1` and `1.0` another."""
    plain = _plain(unicodedata.normalize("NFKC", text)).translate(TYPOGRAPHY)
    return " ".join(plain.casefold().split()).rstrip(".")


def is_missing(text: str) -> bool:
    """Tell an empty cell, or a way of saying that the value is not known."""
    return bool(MISSING.fullmatch(word_key(text)))


def given(text: str) -> str:
    """Empty a cell that names no patient, site, file or number. Only a class can be `None`."""
    return "" if is_missing(text) or word_key(text) == "none" else text


def spellings(words: Iterable[str], key: Callable[[str], str] = word_key) -> dict[str, str]:
    """Map each word's key to its commonest spelling, in the keys' order."""
    counts = Counter(_plain(word) for word in words if word)
    rarest_first = sorted(counts, key=lambda word: (counts[word], word))
    return dict(sorted({key(word): word for word in rarest_first}.items()))


def tally(cells: Iterable[str]) -> str:
    """Count cells by what they say, as in `3 #N/A, 1 empty`."""
    counts = Counter(cell or "empty" for cell in cells)
    return ", ".join(f"{count:,} {cell}" for cell, count in counts.most_common(6))


def _plain(text: str) -> str:
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", unicodedata.normalize("NFC", text.strip()))
