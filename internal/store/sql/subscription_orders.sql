-- One row for each sale that started or renewed a subscription.
-- An order that does not name its subscription is found through the subscription's first order.
WITH starts AS (
  SELECT merchant_id, original_order_id AS first_order_id, MIN(auto_order_oid) AS auto_order_oid
  FROM {{dataset}}.auto_orders
  GROUP BY merchant_id, original_order_id
),

matched AS (
  SELECT
    merchant_id,
    COALESCE(sales.auto_order_oid, starts.auto_order_oid) AS auto_order_oid,
    sales.order_id,
    sales.day,
    sales.customer,
    sales.order_type
  FROM {{dataset}}.sales AS sales
  LEFT JOIN starts USING (merchant_id, first_order_id)
)

SELECT
  *,
  COUNTIF(order_type = 'renewal') OVER (
    PARTITION BY merchant_id, auto_order_oid ORDER BY day, order_type = 'renewal', order_id) AS cycle
FROM matched
WHERE auto_order_oid IS NOT NULL
