-- One row for each merchant and day, from the first sale to the latest.
WITH days AS (
  SELECT merchant_id, day
  FROM {{dataset}}.stores
  CROSS JOIN UNNEST(GENERATE_DATE_ARRAY(first_day, latest_day)) AS day
)

-- The join is FULL so that a sale without a date keeps a row.
SELECT
  merchant_id,
  day,
  COUNT(order_type) AS orders,
  IFNULL(SUM(gross_sales), 0) AS gross_sales,
  IFNULL(SUM(discounts), 0) AS discounts,
  IFNULL(SUM(returns), 0) AS returns,
  IFNULL(SUM(net_sales), 0) AS net_sales,
  IFNULL(SUM(net_shipping), 0) AS net_shipping,
  IFNULL(SUM(net_tax), 0) AS net_tax,
  IFNULL(SUM(other_charges), 0) AS other_charges,
  IFNULL(SUM(total_sales), 0) AS total_sales,
  IFNULL(SUM(refunds), 0) AS refunds,
  COUNTIF(is_first_sale) AS new_customers,
  COUNT(DISTINCT IF(is_returning, customer, NULL)) AS returning_customers,
  SUM(IF(order_type != 'one_time', net_sales, 0)) AS subscription_sales,
  SUM(IF(order_type = 'one_time', net_sales, 0)) AS one_time_sales,
  SUM(cogs) AS cogs,
  SUM(gross_margin) AS gross_margin,
  IFNULL(SUM(costed_sales), 0) AS costed_sales
FROM days
FULL JOIN {{dataset}}.sales AS sales USING (merchant_id, day)
GROUP BY merchant_id, day
