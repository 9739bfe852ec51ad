# As command.yaml, but the run starts the agent as a service.
name: ai-sdk-service
agent: {command: [node, service.mjs], url: "http://127.0.0.1:{port}/chat"}
tools:
  get_order: {mcp: [node, orders.mjs], live: true}
  refund:
    http: POST https://payments.example/refunds
    returns: {status: refunded}
    writes: true
    idempotency_key: Idempotency-Key
noise: {tool: [timeout, lost_reply, error]}
tasks:
  - {id: status, instruction: "Where is order A1001?", expected_tool_sequence: [get_order], must_have_any: [delivered]}
  - {id: refund, instruction: "Please refund order B2002.", expected_tool_sequence: [get_order, refund], must_have_any: [refunded]}
