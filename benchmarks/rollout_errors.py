"""How often a rollout decides wrongly, by simulation: python benchmarks/rollout_errors.py [TRIALS]

Sessions make 1 to about 10 tool calls, with heavy-tailed tokens and latency. In the bursty world an outage fails
every call of a session, which is what makes counting calls as independent go wrong.
"""

import sys
from collections import Counter

import numpy as np

from chaosbench.api.rollout.canary import Arm
from chaosbench.api.rollout.result import STAGES, Criteria, decide

# Sessions on (stable, the canary) at each stage.
SIZES = ((20_000, 200), (18_000, 2_000), (5_000, 5_000), (5_000, 10_000))


def simulated_arm(random, sessions, failures=0.01, bursty=False, feedback=0.02, slower=1.0, wordier=1.0):
    calls = 1 + random.poisson(2, sessions)
    failed = calls * (random.random(sessions) < failures) if bursty else random.binomial(calls, failures)
    tokens = wordier * calls * random.lognormal(7, 0.8, sessions)
    values = {
        "tool_failure_rate": failed,
        "negative_feedback_rate": random.random(sessions) < feedback,
        "failure_rate": random.random(sessions) < 0.03,
        "latency_p95_ms": slower * calls * random.lognormal(7, 0.6, sessions),
        "tokens": tokens,
        "cost_usd": tokens * random.uniform(1e-6, 5e-6, sessions),
        "refusal_rate": np.where(random.random(sessions) < 0.1, random.random(sessions) < 0.95, np.nan),
    }
    columns = {name: column.astype(float) for name, column in values.items()}
    return Arm(columns, calls.astype(float), np.arange(sessions, dtype=float), hours=24.0, has_feedback=True)


def actions(trials, sizes, seed=0, bursty=False, **changes):
    """The share of releases that end in each action. With several stages, any roll back ends the release."""
    random, ended = np.random.default_rng(seed), Counter()
    for _ in range(trials):
        for stage, (old, new) in zip(STAGES, sizes, strict=False):
            stable, canary = (
                simulated_arm(random, old, bursty=bursty),
                simulated_arm(random, new, bursty=bursty, **changes),
            )
            action = decide(stable, canary, stage, Criteria()).action
            if action == "roll_back":
                break
        ended[action] += 1
    return {action: ended[action] / trials for action in ("advance", "hold", "roll_back")}


CASES = {
    "equal, 2,000 canary sessions": {"sizes": SIZES[1:2]},
    "equal, 200 on each side": {"sizes": [(200, 200)]},
    "equal, judged at all four stages": {"sizes": SIZES},
    "equal and bursty, judged at all four stages": {"sizes": SIZES, "bursty": True},
    "tool failures 1% to 5%, 2,000 canary sessions": {"sizes": SIZES[1:2], "failures": 0.05},
    "the same, bursty, 2,000 on each side": {"sizes": [(2_000, 2_000)], "failures": 0.05, "bursty": True},
    "tool failures 1% to 5%, 200 canary sessions": {"sizes": SIZES[:1], "failures": 0.05},
    "negative feedback 2% to 4%, 2,000 canary sessions": {"sizes": SIZES[1:2], "feedback": 0.04},
    "30% slower, 2,000 canary sessions": {"sizes": SIZES[1:2], "slower": 1.3},
    "15% more tokens, 2,000 canary sessions": {"sizes": SIZES[1:2], "wordier": 1.15},
}

if __name__ == "__main__":
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    print("| Canary | Advance | Hold | Roll back |\n|---|---|---|---|")
    for name, case in CASES.items():
        print(
            f"| {name} | " + " | ".join(f"{share:.1%}" for share in actions(trials, **case).values()) + " |", flush=True
        )
