"""Whether a group of shapes is lesion, is cut out of lesions, or means nothing."""

from collections.abc import Collection, Sequence

from asc_kedro.slides.annotations.settings import AnnotationSettings
from asc_kedro.slides.annotations.shapes import EXCLUSION, UNGROUPED, AnnotationError

ANY_CLASS, EXCLUDED, IGNORED = "", "/excluded", "/ignored"
USUAL = {
    **dict.fromkeys(("_0", "_1", "tumor", "tumour", "metastases"), ANY_CLASS),
    **dict.fromkeys(("_2", EXCLUSION.casefold(), "normal"), EXCLUDED),
}
NAMELESS = (UNGROUPED.casefold(), "layer 1")


def group_meanings(
    groups: set[str], is_mixed: bool, outputs: Sequence[str], settings: AnnotationSettings
) -> dict[str, str]:
    """Give the meanings of one file's groups. Nameless shapes are lesions unless it `is_mixed`."""
    nameless = dict.fromkeys(() if is_mixed else NAMELESS, ANY_CLASS)
    known = USUAL | {name.casefold(): name for name in outputs} | nameless | _listed(settings)
    meanings = {group: known[key] for group in groups for key in _keys(group) if key in known}
    if unknown := sorted(groups - set(meanings)):
        ungrouped = f" ({UNGROUPED} is shapes without a group)" if UNGROUPED in unknown else ""
        raise AnnotationError(
            f"it does not say whether {', '.join(unknown)} are lesions{ungrouped}. List each under "
            f"annotations.lesion, .exclusion or .ignore, as in annotations.lesion=[{unknown[0]}]"
        )
    return meanings


def value_meanings(values: Sequence[str], settings: AnnotationSettings) -> dict[str, str]:
    """Give the meanings of the values in all of a cohort's masks.

    A single value is the lesion. Of several, the user lists the lesions, and the rest mean nothing.
    """
    listed = _listed(settings)
    has_lesion = any(name in values or name.isdigit() for name in settings.lesion)
    if not has_lesion and len(values) > 1 and not set(values) <= set(listed):
        raise AnnotationError(
            f"the masks have the values {', '.join(values)}, and do not say which are lesions. "
            f"List those, as in annotations.lesion=[{values[-1]}]"
        )
    return {value: listed.get(value, IGNORED if has_lesion else ANY_CLASS) for value in values}


def absent_groups(groups: Collection[str], settings: AnnotationSettings) -> list[str]:
    """Find the names in the settings that are none of a cohort's groups, and so are likely misspelt."""
    present = {UNGROUPED.casefold(), *(key for group in groups for key in _keys(group))}
    names = settings.lesion + settings.exclusion + settings.ignore
    return [name for name in names if name.casefold() not in present]


def _listed(settings: AnnotationSettings) -> dict[str, str]:
    lists = {ANY_CLASS: settings.lesion, EXCLUDED: settings.exclusion, IGNORED: settings.ignore}
    return {name.casefold(): meaning for meaning, names in lists.items() for name in names}


def _keys(group: str) -> tuple[str, str]:
    """A derived class, `Tumor: Positive`, means what its base class does, unless it is listed."""
    return group.partition(":")[0].casefold(), group.casefold()
