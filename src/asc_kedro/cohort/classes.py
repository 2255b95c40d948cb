"""The words that tables use for classes, and which of two classes is the positive one."""

import re
from collections.abc import Collection
from functools import lru_cache

from asc_kedro.cohort.words import word_key

ABSENT = ("0", "false", "no", "n", "negative", "neg", "absent", "-")
PRESENT = ("1", "true", "yes", "y", "positive", "pos", "present", "+")
YAML_TWINS = {"true": ("yes", "on"), "false": ("no", "off")}
"""A parameters file turns an unquoted `yes` into `true` before we see it."""

SIGNS = (
    (r"normal|negative|benign|0", False),
    (r"false|no|n|neg|absent|-|-1|control|healthy|0\s*:.*", False),
    (r"(.*\W)?(wild.?type|wt|mss|pmmr|neg|negative|absent)|.*\w ?(-|-ve|\(-\))|-ve", False),
    (r"(no|not|non|without)[ _-].*|none", False),
    (r"true|yes|y|present|\+|mut|mutant|mutated|msi|msi.?h|msi.?high|dmmr|malignant", True),
    (r"(.*\W)?(pos|positive)|.*\w ?(\+|\+ve|\(\+\))|\+ve", True),
    (r"unstable|unfavou?rable", True),
)
"""Words that make a class negative (False) or positive (True), the surest first."""
PAIRS = (("low", "high"), ("alive", "dead"), ("living", "deceased"), ("f", "t"))
"""(negative, positive), which mean that only beside each other."""


@lru_cache(4096)
def class_key(text: str) -> str:
    """Make `wild type`, `Wild-type` and `WT` one class, and `tumour` and `tumor` another."""
    key = word_key(text).replace("tumour", "tumor")
    key = re.sub(r"(?<=[^\W\d])[ _-]+(?=[^\W\d_])", " ", key)
    return {"wt": "wild type", "wildtype": "wild type", "mut": "mutant"}.get(key, key)


def positive_of(pair: Collection[str]) -> str | None:
    """Give the key of the class that is usually called positive, if one of the two is."""
    for pattern, positive in SIGNS:
        marked = [key for key in pair if re.fullmatch(pattern, key)]
        if len(marked) == 1:
            return next(key for key in pair if (key in marked) == positive)
    for key in pair:
        opposites = {f"non{key}", f"un{key}", *(key.replace(high, low) for low, high in PAIRS)}
        if (opposites - {key}).intersection(pair):
            return key
    return None


def matching(name: str, keys: Collection[str]) -> str | None:
    """Find the class that a parameter names among a table's."""
    key = class_key(name)
    return next((twin for twin in (key, *YAML_TWINS.get(key, ())) if twin in keys), None)
