-- One row for each merchant, day and product with a rebill ahead. UltraCart lists only ten for each item.
WITH rebills AS (
  SELECT
    merchant_id,
    DATE(TIMESTAMP(schedules.shipment_dts), {{vars.time_zone}}) AS day,
    IFNULL(UPPER(NULLIF(schedules.item_id, '')), items.merchant_item_id) AS merchant_item_id,
    items.next_quantity,
    items.next_quantity * IFNULL(schedules.unit_price, 0) AS amount,
    items.is_failing,
    items.currency
  FROM {{dataset}}.auto_order_schedules AS schedules
  JOIN {{dataset}}.subscription_items AS items USING (merchant_id, auto_order_oid, item_position)
  WHERE items.is_billing
)

SELECT
  merchant_id,
  day,
  DATE_TRUNC(day, ISOWEEK) AS week,
  merchant_item_id,
  COUNT(*) AS rebills,
  SUM(next_quantity) AS units_due,
  SUM(amount) AS rebill_amount,
  SUM(IF(is_failing, amount, 0)) AS rebill_amount_at_risk,
  MAX(currency) AS currency
FROM rebills
GROUP BY 1, 2, 3, 4
