"""What the names in annotation files mean."""

from asc_kedro.runtime.records import Settings


class AnnotationSettings(Settings):
    """Names of annotation groups, beyond the usual ones. `None` names ungrouped shapes."""

    lesion: tuple[str, ...] = ()
    """Groups that outline lesions."""
    exclusion: tuple[str, ...] = ()
    """Groups that are cut out of lesions."""
    ignore: tuple[str, ...] = ()
    """Groups that mean nothing to the task."""
