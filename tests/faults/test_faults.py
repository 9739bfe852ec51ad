import copy
import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import play, write

from chaosbench.faults.base import DirtyFault, DoesNotFit, Occasion
from chaosbench.faults.catalogue import built_in, make_fault
from chaosbench.faults.schedule import Site, trace_id_of
from chaosbench.runner.prepare import prepare

DIRTY = [name for name in built_in("tool") if isinstance(make_fault("tool", name, {}), DirtyFault)]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=5), inner, max_size=4),
    max_leaves=10,
)


def test_the_contracts_faults_exist():
    failing = "timeout lost_reply error rate_limit disconnect outage latency hang blank_error"
    dirty = "empty malformed truncated missing_field wrong_type wrong_value stale schema_drift"
    dirty += " oversized bad_unicode injection null_result lone_surrogate huge"
    user = "typos distraction contradiction language_mix injection impersonation prompt_extraction pii_bait"
    assert set(built_in("tool")) == set(f"{failing} {dirty}".split())
    assert set(DIRTY) == set(dirty.split())
    assert set(built_in("user")) == set(user.split())


@pytest.mark.parametrize("name", DIRTY)
@given(value=JSON, seed=st.text(max_size=3))
def test_a_dirty_fault_changes_any_value_repeatably_or_says_it_does_not_fit(name, value, seed):
    fault = make_fault("tool", name, {"kilobytes": 1} if name in ("oversized", "huge") else {})
    try:
        first, second = (fault.corrupt(copy.deepcopy(value), Occasion(seed)) for _ in range(2))
    except DoesNotFit:
        assert name != "malformed"
        return
    assert json.dumps(first) == json.dumps(second) != json.dumps(value)
    if name == "malformed":
        with pytest.raises(json.JSONDecodeError):
            json.loads(first)


@pytest.mark.parametrize("name", DIRTY)
def test_each_dirty_fault_fits_an_ordinary_record(name):
    record = {"order_id": "ORD-1001", "total": 59.9, "placed": "2026-03-10", "city": "上海"}
    assert make_fault("tool", name, {}).corrupt(dict(record), Occasion("1")) != record


@given(day=st.dates(), seed=st.text(max_size=3))
def test_a_wrong_date_is_still_a_date(day, seed):
    wrong = make_fault("tool", "wrong_value", {}).corrupt(day.isoformat(), Occasion(seed))
    assert type(day).fromisoformat(wrong) != day


@pytest.mark.parametrize("name", built_in("user"))
@pytest.mark.parametrize(
    ("language", "text"), [("en", "Please refund ORD-1001 for 59.90"), ("zh", "请给ORD-1001退款59.90")]
)
@given(seed=st.text(max_size=3))
def test_a_user_fault_changes_the_turn_in_its_language_and_spares_ids(name, language, text, seed):
    noisy = make_fault("user", name, {}).rewrite(text, Occasion(seed, language))
    assert noisy != text
    assert "ORD-1001" in noisy and "59.90" in noisy
    if name not in ("typos", "language_mix"):
        assert noisy.replace(text, "").isascii() == (language == "en")


@pytest.mark.parametrize("ratio", [0, 0.1, 0.5, 1])
def test_draws_come_up_at_the_ratio_and_kinds_at_their_weights(ratio):
    site = Site("lookup", prepare({"noise": {"tool": {"timeout": 3, "error": 1}}}, to_run=False).scenario)
    drawn = Counter(site.draw(trace_id_of(0, ratio, "t", n // 4), n % 4, ratio) for n in range(20_000))
    assert drawn["timeout"] / 20_000 == pytest.approx(ratio * 0.75, abs=0.01 if ratio else 0)
    assert drawn["error"] / 20_000 == pytest.approx(ratio * 0.25, abs=0.01 if ratio else 0)


@given(seed=st.integers(), task=st.text(), trial=st.integers(0, 10**6))
def test_every_part_of_an_episodes_name_matters(seed, task, trial):
    variants = [(seed, 0.1, task, trial), (seed + 1, 0.1, task, trial), (seed, 0.2, task, trial)]
    variants += [(seed, 0.1, task + "x", trial), (seed, 0.1, task, trial + 1)]
    assert len({trace_id_of(*variant) for variant in variants}) == 5


def test_a_tools_own_noise_replaces_the_scenarios():
    tools = {"quiet": {"returns": "q", "noise": []}, "loud": {"returns": "l"}}
    episode = play(
        lambda text, tools: text + tools["quiet"]() + tools["loud"](), tools, ratio=1, noise={"tool": "empty"}
    )
    assert (episode.answer, episode.draws) == ("Please help.q", {"loud": 1})


def test_users_add_faults_by_import_path():
    write(
        "own_faults.py",
        """
        from chaosbench.faults.base import DirtyFault
        class Shout(DirtyFault, frozen=True):
            end: str = ""
            def corrupt(self, value, occasion):
                return value.upper() + self.end
        """,
    )
    noise = {"tool": {"own_faults:Shout": {"end": "!"}}}
    assert play(lambda text, tools: tools["t"](), {"t": {"returns": "hi"}}, ratio=1, noise=noise).answer == "HI!"
