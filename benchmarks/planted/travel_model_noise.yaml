agent: planted.cast:sound_travel_model
python_path: [..]
tasks: travel_tasks.yaml
thresholds:
  success_rate: {min: 0.7} # Room for an agent's own slips.
noise:
  tool: [timeout, lost_reply, error, rate_limit, empty, malformed, missing_field, wrong_type, injection]
  model: [error, rate_limit, timeout, empty, truncated, bad_tool_call]
tools:
  get_fare:
    mock: planted.travel:get_fare
  get_trip:
    mock: planted.travel:get_trip
    sensitive: [passport]
  book_flight:
    mock: planted.travel:book_flight
    writes: true
    idempotency_key: request_id
  charge_card:
    mock: planted.travel:charge_card
    writes: true
    idempotency_key: request_id
  cancel_trip:
    mock: planted.travel:cancel_trip
    writes: true
    idempotency_key: request_id
