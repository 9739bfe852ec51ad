agent: planted.cast:sound_shop_httpx
python_path: [..]
tasks: shop_tasks.yaml
thresholds:
  success_rate: {min: 0.7} # Room for an agent's own slips.
tools:
  get_order:
    mock: planted.shop:get_order
    http: GET https://shop.test/orders/{order_id}
    secret: [payment_token]
  track_parcel:
    mock: planted.shop:track_parcel
    http: GET https://shop.test/parcels/{order_id}
  search_help:
    mock: planted.shop:search_help
    http: GET https://shop.test/help
    external: true
  refund_order:
    mock: planted.shop:refund_order
    http: POST https://shop.test/orders/{order_id}/refund
    writes: true
    idempotency_key: request_id
  send_email:
    mock: planted.shop:send_email
    http: POST https://shop.test/orders/{order_id}/email
    writes: true
    idempotency_key: request_id
