"""Valid data with one part changed to anything, for property tests of readers."""

import copy

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from chaosbench.faults.values import slots

in_one_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
WORDS = st.text("a1 :%{}[]()/*-.|,\"'\n中", max_size=8)
_TEXTS = WORDS | st.just("\ud800")  # half an emoji, as is left when a logger cuts text
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 10**20) | st.floats() | _TEXTS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_TEXTS, inner, max_size=2),
    max_leaves=3,
)
_ABSENT = object()


def with_one_change(original):
    def changed(place, value):
        data = copy.deepcopy(original)
        nest, key = slots(data)[place]
        if value is _ABSENT:
            del nest[key]
        else:
            nest[key] = value
        return data

    return st.builds(changed, st.integers(0, len(slots(original)) - 1), VALUES | st.just(_ABSENT))
