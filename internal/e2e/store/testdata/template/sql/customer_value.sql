-- One row for each merchant and customer with a sale.
SELECT
  merchant_id,
  customer,
  MIN(day) AS first_order_day,
  MAX(day) AS last_order_day,
  COUNT(*) AS orders,
  SUM(gross_sales) AS gross_sales,
  SUM(refunds) AS refunds,
  SUM(net_sales) AS net_sales
FROM {{dataset}}.orders
WHERE is_sale AND customer IS NOT NULL
GROUP BY merchant_id, customer
