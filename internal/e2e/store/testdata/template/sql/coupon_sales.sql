-- One row for each merchant, day and coupon.
-- Two one-time codes of the same coupon on an order are one use.
WITH uses AS (
  SELECT DISTINCT merchant_id, order_id, coupon
  FROM {{dataset}}.order_coupons
  WHERE is_sale
),

orders_of_coupons AS (
  SELECT
    merchant_id,
    orders.day,
    uses.coupon,
    orders.net_sales,
    COUNT(*) OVER (PARTITION BY merchant_id, order_id) AS coupons,
    ROW_NUMBER() OVER (PARTITION BY merchant_id, order_id ORDER BY uses.coupon) AS place
  FROM uses
  JOIN {{dataset}}.orders AS orders USING (merchant_id, order_id)
),

-- An order's coupons share it evenly. The first takes what rounding leaves, so that no cent is lost.
shares AS (
  SELECT
    *,
    IF(
      place = 1,
      net_sales - ROUND(net_sales / coupons, 2) * (coupons - 1),
      ROUND(net_sales / coupons, 2)) AS share
  FROM orders_of_coupons
)

SELECT
  merchant_id,
  day,
  coupon,
  COUNT(*) AS orders,
  SUM(share) AS net_sales,
  SUM(net_sales) AS whole_order_net_sales
FROM shares
GROUP BY merchant_id, day, coupon
