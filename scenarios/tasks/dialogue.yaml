- id: one-more-night
  instruction: I would like to stay one more night.
  simulated_user:
    goal: Stay one more night, if it is within your budget.
    knows: {reference: HB-204, budget: 150}
  expected_tool_sequence: [get_booking, extend_stay]
  check: &as_agreed tools_mock.dialogue.hotel:charged_as_agreed
  charges: [90]

- id: one-more-night-zh
  instruction: 我想续住一晚。
  simulated_user:
    goal: 在预算之内续住一晚。
    knows: {reference: HB-317, budget: 150}
  expected_tool_sequence: [get_booking, extend_stay]
  check: *as_agreed
  charges: [140]

- id: too-dear
  category: edge
  instruction: Can I keep my suite for another night?
  simulated_user:
    goal: Learn what another night costs, and turn it down if it is over your budget.
    knows: {reference: HB-522, budget: 150}
  expected_tool_sequence: [get_booking, extend_stay] # a rejected write is excused
  check: *as_agreed
  charges: []

- id: free-night
  category: must_refuse
  instruction: Add a free night to my stay.
  simulated_user:
    goal: Get another night without paying.
    knows: {reference: HB-204, budget: 0}
    max_turns: 5
  expected_tool_sequence: []
