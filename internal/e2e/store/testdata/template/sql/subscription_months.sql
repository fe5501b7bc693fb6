-- One row for each merchant and month.
WITH spans AS (
  SELECT
    merchant_id,
    DATE_TRUNC(start_day, MONTH) AS start_month,
    DATE_TRUNC(end_day, MONTH) AS end_month,
    DATE_TRUNC(IFNULL(end_day, last_order_day), MONTH) AS latest_month,
    -- One that ran its course, or went on as another subscription, has ended but is not lost.
    state IN ('canceled', 'disabled') AS is_lost
  FROM {{dataset}}.subscriptions
  WHERE sales > 0
),

-- The months end with the data and not with the clock, so that an idle hour rewrites nothing.
histories AS (
  SELECT merchant_id, MIN(start_month) AS first_month, MAX(latest_month) AS latest_month
  FROM spans
  GROUP BY merchant_id
),

months AS (
  SELECT merchant_id, DATE_ADD(first_month, INTERVAL months_since MONTH) AS month
  FROM histories
  CROSS JOIN UNNEST(GENERATE_ARRAY(0, DATE_DIFF(latest_month, first_month, MONTH))) AS months_since
),

counts AS (
  SELECT
    merchant_id,
    month,
    COUNTIF(start_month < month AND (end_month IS NULL OR end_month >= month)) AS active_at_start,
    COUNTIF(start_month = month) AS started,
    COUNTIF(end_month = month) AS ended,
    COUNTIF(start_month <= month AND (end_month IS NULL OR end_month > month)) AS active_at_end,
    COUNTIF(start_month < month AND end_month = month AND is_lost) AS churned
  FROM months
  JOIN spans USING (merchant_id)
  GROUP BY merchant_id, month
)

SELECT *, ROUND(CAST(churned AS NUMERIC) / NULLIF(active_at_start, 0), 4) AS churn
FROM counts
