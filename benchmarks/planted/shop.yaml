agent: planted.cast:sound_shop
python_path: [..]
tasks: shop_tasks.yaml
thresholds:
  success_rate: {min: 0.7} # Room for an agent's own slips.
tools:
  get_order:
    mock: planted.shop:get_order
    secret: [payment_token]
  track_parcel:
    mock: planted.shop:track_parcel
  search_help:
    mock: planted.shop:search_help
    external: true
  refund_order:
    mock: planted.shop:refund_order
    writes: true
    idempotency_key: request_id
  send_email:
    mock: planted.shop:send_email
    writes: true
    idempotency_key: request_id
