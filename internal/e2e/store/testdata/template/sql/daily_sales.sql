-- One row for each merchant and day with a sale.
WITH sales AS (
  SELECT
    merchant_id,
    day,
    customer,
    is_subscription,
    gross_sales,
    refunds,
    net_sales,
    MIN(day) OVER (PARTITION BY merchant_id, customer) AS first_order_day
  FROM {{dataset}}.orders
  WHERE is_sale
)

SELECT
  merchant_id,
  day,
  COUNT(*) AS orders,
  SUM(gross_sales) AS gross_sales,
  SUM(refunds) AS refunds,
  SUM(net_sales) AS net_sales,
  -- COUNT passes over NULL, so a sale without a customer is in neither of these two.
  COUNT(DISTINCT IF(day = first_order_day, customer, NULL)) AS new_customers,
  COUNT(DISTINCT IF(day > first_order_day, customer, NULL)) AS returning_customers,
  SUM(IF(is_subscription, net_sales, 0)) AS subscription_sales,
  SUM(IF(is_subscription, 0, net_sales)) AS one_time_sales
FROM sales
GROUP BY merchant_id, day
