from string import Formatter
from typing import get_args

import pytest

from chaosbench.api.check import checklist_words as checklist
from chaosbench.api.check.result import Shown
from chaosbench.api.harvest import result as harvest
from chaosbench.api.harvest import words as harvest_words
from chaosbench.api.rollout import result as rollout
from chaosbench.api.rollout import words as rollout_words


@pytest.mark.parametrize(
    ("kinds", "words"), [(Shown, checklist), (harvest.Why, harvest_words), (rollout.Why, rollout_words)]
)
def test_every_reason_has_a_sentence_with_the_same_facts_in_both_languages(kinds, words):
    assert set(words.SENTENCES) == set(get_args(kinds))
    for kind, texts in words.SENTENCES.items():
        english, chinese = ({part[1:3] for part in Formatter().parse(text) if part[1]} for text in texts)
        assert english == chinese, kind
