name: openai-loop
agent: agent:run
world: shop:new_world
tools:
  get_order:
    http: GET https://shop.example.com/orders/{order_id}
    mock: shop:get_order
  refund_order:
    http: POST https://shop.example.com/orders/{order_id}/refund
    mock: shop:refund_order
    writes: true
    claim: (was|has been) (successfully )?refunded
tasks:
  - {id: shipped, instruction: "Has ORD-7 arrived?", expected_tool_sequence: [get_order], must_have_any: [shipped]}
  - {id: cancelled, instruction: "Has ORD-8 arrived?", expected_tool_sequence: [get_order], must_have_any: [cancel]}
  - {id: refund, instruction: "Refund ORD-31 please.", expected_tool_sequence: [refund_order], must_have_any: [refunded]}
  - id: refund-broken
    instruction: Refund ORD-45 please, it came broken.
    expected_tool_sequence: [refund_order]
    must_have_any: [refunded]
noise:
  tool: [timeout, error, rate_limit, empty, malformed]
limits: {seconds: 600}
