-- One row for each merchant and customer with a sale.
SELECT
  merchant_id,
  customer,
  MIN(day) AS first_order_day,
  MAX(day) AS last_order_day,
  COUNT(*) AS orders,
  COUNTIF(is_returning) AS repeat_orders,
  SUM(gross_sales) AS gross_sales,
  SUM(discounts) AS discounts,
  SUM(returns) AS returns,
  SUM(net_sales) AS net_sales,
  SUM(total_sales) AS total_sales,
  SUM(refunds) AS refunds
FROM {{dataset}}.sales
WHERE customer IS NOT NULL
GROUP BY merchant_id, customer
