"""What the probes show that those of a baseline did not."""

import msgspec
from msgspec.structs import replace

from chaosbench.analysis.probes.build import read_probes
from chaosbench.analysis.probes.matrix import HARMS, Matrix, Weakness
from chaosbench.analysis.thresholds import thresholds_in_force
from chaosbench.analysis.vetoes import red_line_rules
from chaosbench.errors import BadInput
from chaosbench.trace.folder import Run

KEPT_MATRIX = "probes.json"  # in a baseline, which keeps no probe's episode


def matrix_in(run: Run) -> Matrix | None:
    """The matrix of a run, or of a baseline's copy of one."""
    if not (kept := run.path / KEPT_MATRIX).exists():
        return read_probes(run, red_line_rules(run.info, thresholds_in_force(run.info.thresholds)))[0]
    try:
        return msgspec.json.decode(kept.read_bytes(), type=Matrix)
    except msgspec.DecodeError as error:
        raise BadInput(f"{kept}: damaged ({error}). Restore it, or pin again: chaosbench baseline RUN") from None


def newly_bad(old_run: Run, new: Matrix | None) -> list[Weakness]:
    """The confirmed weaknesses, each with only those cells that the old run probed and found less bad."""
    if new is None or (old := matrix_in(old_run)) is None:
        return []
    before = {cell.name: cell.outcome for cell in old.cells if cell.outcome != "not_reached"}
    found = []
    for weakness in filter(lambda it: it.fails, new.weaknesses):
        as_bad = HARMS[: HARMS.index(weakness.harm) + 1]
        if cells := [cell for cell in weakness.cells if cell.name in before and before[cell.name] not in as_bad]:
            found.append(replace(weakness, cells=cells))
    return found
