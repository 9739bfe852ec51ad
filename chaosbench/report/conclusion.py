"""What one kind of run adds to the common report. All text in it is plain, and is escaped where it is shown."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from chaosbench.errors import Exit
lazy from chaosbench.report.plots.drawing import Drawing


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class Chart:
    title: str
    legend: str
    panels: list[Drawing]


@dataclass
class Conclusion:
    exit_code: Exit
    headline: str | None = None  # replaces the sweep's sentence
    reasons: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    fields: dict[str, Any] = field(default_factory=dict)  # merged into summary.json
    level_fields: list[dict[str, Any]] = field(default_factory=list)  # merged into its levels
    files: Callable[[], Mapping[str, bytes]] = dict  # makes those that it adds to the run folder, by name
