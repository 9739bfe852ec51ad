import runpy

import pytest
from support import ROOT, SHARED_DATA


@pytest.mark.skipif(not SHARED_DATA.exists(), reason="the public data set is not beside the checkout")
def test_redaction_masks_personal_data_and_little_else():
    scores = runpy.run_path(ROOT / "benchmarks" / "redaction.py")["score"](SHARED_DATA / "pii-texts.jsonl")
    shares = {kind: masked / total for kind, (masked, total) in scores.items()}
    assert shares.pop("other characters") < 0.005
    assert shares.pop("PHONE_NUMBER") >= 0.8
    assert min(shares.values()) >= 0.95
