-- One row for each merchant, month and coupon.
SELECT
  merchant_id,
  DATE_TRUNC(day, MONTH) AS month,
  coupon,
  COUNTIF(is_use) AS uses,
  SUM(discounts) AS discounts,
  SUM(shipping_discounts) AS shipping_discounts,
  SUM(discounts + shipping_discounts) AS coupon_cost,
  SUM(IF(is_alone, discounts + shipping_discounts, 0)) AS exact_cost,
  SUM(IF(is_use, 0, discounts + shipping_discounts)) AS renewal_cost
FROM {{dataset}}.sale_coupons
WHERE has_coupon
GROUP BY merchant_id, month, coupon
