-- One row for each item of a subscription, as it stands now.
SELECT
  merchant_id,
  auto_order_oid,
  items.item_position,
  IFNULL(items.next_product, '(none)') AS merchant_item_id,
  subscriptions.state,
  items.frequency,
  items.next_quantity,
  items.next_price,
  items.next_shipment_dts,
  subscriptions.is_billing AND items.is_scheduled AS is_billing,
  IF(subscriptions.is_billing, items.scheduled_mrr, 0) AS mrr,
  IF(subscriptions.is_failing, items.scheduled_mrr, 0) AS mrr_at_risk,
  subscriptions.is_failing,
  subscriptions.currency
FROM {{dataset}}.auto_order_plans AS items
JOIN {{dataset}}.subscriptions AS subscriptions USING (merchant_id, auto_order_oid)
