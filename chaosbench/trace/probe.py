"""What marks an episode as a probe: one chosen fault and no other noise, in the world of a clean episode."""

from typing import Literal

from msgspec import Struct


class Probe(Struct, frozen=True, omit_defaults=True, gc=False):
    site: str
    fault: str
    form: Literal["once", "stays"]
    twin: str  # the trace_id of the clean episode whose world it shares
