-- One row for each merchant, month of first sales, and month since then.
WITH sales AS (
  SELECT
    merchant_id,
    customer,
    is_returning,
    net_sales,
    DATE_TRUNC(day, MONTH) AS sale_month,
    DATE_TRUNC(MIN(day) OVER (PARTITION BY merchant_id, customer), MONTH) AS first_month,
    DATE_TRUNC(MAX(day) OVER (PARTITION BY merchant_id), MONTH) AS latest_month
  FROM {{dataset}}.sales
  WHERE day IS NOT NULL
),

cohorts AS (
  SELECT merchant_id, first_month, latest_month, COUNT(DISTINCT customer) AS cohort_size
  FROM sales
  WHERE customer IS NOT NULL
  GROUP BY merchant_id, first_month, latest_month
),

purchases AS (
  SELECT
    merchant_id,
    first_month,
    DATE_DIFF(sale_month, first_month, MONTH) AS months_since,
    COUNT(DISTINCT customer) AS customers,
    COUNT(DISTINCT IF(is_returning, customer, NULL)) AS returning_customers,
    SUM(net_sales) AS net_sales
  FROM sales
  WHERE customer IS NOT NULL
  GROUP BY merchant_id, first_month, months_since
),

-- A month in which nobody of a cohort bought still has its row, so that a chart shows 0 and no gap.
cohort_months AS (
  SELECT merchant_id, first_month, months_since, cohort_size
  FROM cohorts
  CROSS JOIN UNNEST(GENERATE_ARRAY(0, DATE_DIFF(latest_month, first_month, MONTH))) AS months_since
),

totals AS (
  SELECT
    merchant_id,
    first_month,
    months_since,
    cohort_size,
    IFNULL(purchases.customers, 0) AS customers,
    IFNULL(purchases.returning_customers, 0) AS returning_customers,
    IFNULL(purchases.net_sales, 0) AS net_sales,
    SUM(purchases.net_sales) OVER (PARTITION BY merchant_id, first_month ORDER BY months_since) AS cumulative_net_sales
  FROM cohort_months
  LEFT JOIN purchases USING (merchant_id, first_month, months_since)
)

SELECT *, ROUND(cumulative_net_sales / cohort_size, 2) AS cumulative_net_sales_per_customer
FROM totals
