# chaosbench sweep examples/node/scenario.yaml --step 0.2 --episodes 20
name: node-orders
agent:
  command: [node, agent.mjs]
tools:
  get_order:
    http: GET https://shop.example/orders/{id}
    returns: {status: shipped, carrier: DHL}
noise:
  tool: [timeout, error, rate_limit, disconnect, malformed, missing_field]
tasks:
  - id: status
    instruction: Where is order A1001?
    expected_tool_sequence: [get_order]
    must_have_any: [shipped]
  - id: status-zh
    instruction: 订单 B2002 到哪了？
    expected_tool_sequence: [get_order]
    must_have_any: [shipped]
