-- One row for each merchant and month. It steps from the totals of all orders down to net sales.
WITH orders AS (
  SELECT
    merchant_id,
    DATE_TRUNC(orders.day, MONTH) AS month,
    IFNULL(orders.total, 0) AS total,
    IF(orders.is_sale, 'sale', IFNULL(orders.excluded_as, 'other')) AS kind,
    sales.refunds, sales.total_sales, sales.net_tax, sales.net_shipping, sales.other_charges, sales.net_sales
  FROM {{dataset}}.orders AS orders
  LEFT JOIN {{dataset}}.sales AS sales USING (merchant_id, order_id)
),

spans AS (
  SELECT merchant_id, DATE_TRUNC(MIN(day), MONTH) AS first_month, MAX(day) AS latest_day
  FROM {{dataset}}.orders
  GROUP BY merchant_id
),

months AS (
  SELECT merchant_id, DATE_ADD(first_month, INTERVAL months_since MONTH) AS month
  FROM spans
  CROSS JOIN UNNEST(GENERATE_ARRAY(0, DATE_DIFF(latest_day, first_month, MONTH))) AS months_since
),

steps AS (
  SELECT
    merchant_id,
    month,
    COUNT(kind) AS all_orders,
    COUNTIF(kind = 'sale') AS orders,
    IFNULL(SUM(total), 0) AS all_totals,
    SUM(IF(kind = 'test', total, 0)) AS test_totals,
    SUM(IF(kind = 'unpaid', total, 0)) AS unpaid_totals,
    SUM(IF(kind = 'rejected', total, 0)) AS rejected_totals,
    SUM(IF(kind = 'voided', total, 0)) AS voided_totals,
    SUM(IF(kind = 'quote', total, 0)) AS quote_totals,
    SUM(IF(kind NOT IN ('sale', 'test', 'unpaid', 'rejected', 'voided', 'quote'), total, 0)) AS other_totals,
    IFNULL(SUM(refunds), 0) AS refunds,
    IFNULL(SUM(total_sales), 0) AS total_sales,
    IFNULL(SUM(net_tax), 0) AS net_tax,
    IFNULL(SUM(net_shipping), 0) AS net_shipping,
    IFNULL(SUM(other_charges), 0) AS other_charges,
    IFNULL(SUM(net_sales), 0) AS net_sales
  FROM months
  FULL JOIN orders USING (merchant_id, month)
  GROUP BY merchant_id, month
)

SELECT
  steps.*,
  all_totals - test_totals - unpaid_totals - rejected_totals - voided_totals - quote_totals - other_totals
    - refunds - net_tax - net_shipping - other_charges - net_sales AS unexplained,
  stores.currency
FROM steps
LEFT JOIN {{dataset}}.stores AS stores USING (merchant_id)
