"""What marks an episode as a probe: one chosen fault and no other noise, in the world of a clean episode."""

from typing import Literal

from msgspec import Struct

Form = Literal["once", "stays"]


class Probe(Struct, frozen=True, omit_defaults=True, gc=False):
    """One with no site is a control: it runs its twin again, with no fault."""

    site: str
    fault: str
    form: Form
    twin: str  # the trace_id of the clean episode whose world it shares
    call: int = 1  # the first of the site's calls that the fault strikes
    most_calls: int | None = None  # at the site; an agent that makes more is stopped as looping
    visible: bool = True  # the agent can be expected to see the damage
    rerun: bool = False  # a fresh trial of a probe that went badly


class ProbeProgress(Struct):
    """How far a run's probes have come. run.json keeps it among the settings, under "probes"."""

    trials: int  # twins are chosen among so many clean trials of each task
    episodes: int | None = None  # how many probes ran, once they all have
    left_out: int = 0  # for want of budget
