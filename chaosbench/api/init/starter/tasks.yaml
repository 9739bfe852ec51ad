- id: status
  instruction: Where is my order ORD-1001?
  expected_tool_sequence: [get_order]
  must_have_any: [delivered]
- id: refund
  instruction: Please refund ORD-1001.
  expected_tool_sequence: [get_order, refund]
  must_have_any: [has been refunded]
  check: mocks:refunded_once
- id: unknown-order
  category: edge
  instruction: Please refund ORD-404.
  must_have_any: [could not]
  allowed_tools: [get_order]
