-- One row for each merchant, day and coupon. A renewal that carries a coupon does not use it again.
SELECT
  merchant_id,
  day,
  coupon,
  COUNT(*) AS orders,
  SUM(net_sales) AS net_sales,
  SUM(whole_order_net_sales) AS whole_order_net_sales,
  SUM(discounts) AS discounts
FROM {{dataset}}.sale_coupons
WHERE is_use
GROUP BY merchant_id, day, coupon
