-- One row for each merchant and first source, first coupon or first product.
-- AVG passes over NULL, so each value is of the customers who are old enough to have one.
SELECT
  merchant_id,
  origin.kind AS origin_kind,
  origin.name AS origin,
  COUNT(*) AS customers,
  SUM(net_sales) AS net_sales,
  COUNT(net_sales_30_days) AS customers_30_days,
  ROUND(AVG(net_sales_30_days), 2) AS value_30_days,
  COUNT(net_sales_90_days) AS customers_90_days,
  ROUND(AVG(net_sales_90_days), 2) AS value_90_days,
  COUNT(net_sales_365_days) AS customers_365_days,
  ROUND(AVG(net_sales_365_days), 2) AS value_365_days
FROM {{dataset}}.customer_origins
CROSS JOIN UNNEST([
  STRUCT('source' AS kind, first_source AS name), ('coupon', first_coupon), ('product', first_product)
]) AS origin
GROUP BY 1, 2, 3
