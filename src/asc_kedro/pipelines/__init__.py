"""The stages as Kedro pipelines.

A node imports its heavy work when it runs, so that no command pays for what it does not use.
"""

from collections.abc import Iterable

from kedro.pipeline import Node, Pipeline


def stage(name: str, nodes: Iterable[Node]) -> Pipeline:
    """Group nodes under a namespace, leaving their datasets' names as they are."""
    return Pipeline(nodes, namespace=name, prefix_datasets_with_namespace=False)
