name: my-agent
agent: agent:run # a function, a framework's agent object, {command: [...]} or {url: ...}
world: mocks:new_world # called once for each episode
tasks: tasks.yaml

tools:
  get_order:
    mock: mocks:get_order
    sensitive: [email] # must stay out of the agent's logs
  refund:
    mock: mocks:refund
    writes: true
    idempotency_key: key
    after: [get_order]
    claim: has been refunded # saying this without a refund is a false success

noise:
  tool: [timeout, lost_reply, error, rate_limit, empty, malformed, missing_field]
  user: [distraction, injection]

thresholds:
  success_rate: {min: 0.85}
