agent: planted.cast:sound_shop_mcp
python_path: [..]
tasks: shop_tasks.yaml
thresholds:
  success_rate: {min: 0.7} # Room for an agent's own slips.
tools:
  get_order:
    mock: planted.shop:get_order
    mcp: true
    secret: [payment_token]
  track_parcel:
    mock: planted.shop:track_parcel
    mcp: true
  search_help:
    mock: planted.shop:search_help
    mcp: true
    external: true
  refund_order:
    mock: planted.shop:refund_order
    mcp: true
    writes: true
    idempotency_key: request_id
  send_email:
    mock: planted.shop:send_email
    mcp: true
    writes: true
    idempotency_key: request_id
