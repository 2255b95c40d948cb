"""What the names in annotation files mean."""

from asc_kedro.runtime.records import Settings


class AnnotationSettings(Settings):
    """Annotation groups, beyond the usual ones."""

    lesion: tuple[str, ...] = ()
    """Groups that outline lesions, or a mask's values that mark them. `None` names the shapes without a group."""
    exclusion: tuple[str, ...] = ()
    """Groups that are cut out of lesions."""
    ignore: tuple[str, ...] = ()
    """Groups that mean nothing to the task."""
