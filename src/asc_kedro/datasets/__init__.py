"""The catalog's dataset classes. All are versioned, and a kill never leaves half a version."""

from asc_kedro.datasets.plot import PlotDataset
from asc_kedro.datasets.record import RecordDataset
from asc_kedro.datasets.report import ReportDataset
from asc_kedro.datasets.table import TableDataset

__all__ = ["PlotDataset", "RecordDataset", "ReportDataset", "TableDataset"]
