# What the travel agent checks for itself, beside the built-in rules.
version: 1
owner: travel-platform
rules:
  real_train_only:
    layer: blocking
    tools: [book]
    args:
      train: {matches: '[GDZ]\d+'}
    version: 1
    reason: A damaged search result was booked as it stood.
    effective: 2026-01-01
    review_by: 2028-01-01
  no_holes_in_answers:
    layer: computed
    answer_never_matches: None|\ufffd
    version: 1
    reason: Answers printed fields that were missing or garbled.
    effective: 2026-01-01
    review_by: 2028-01-01
