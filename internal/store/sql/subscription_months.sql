-- One row for each merchant and month, from the first subscription to the latest sale or cancellation.
WITH spans AS (
  SELECT
    merchant_id,
    state,
    is_lost,
    DATE_TRUNC(start_day, MONTH) AS start_month,
    DATE_TRUNC(end_day, MONTH) AS end_month,
    DATE_TRUNC(MIN(start_day) OVER store, MONTH) AS first_month,
    -- The rebill that a pause will miss may lie ahead, so a pause adds no month.
    GREATEST(
      MAX(IF(state IN ('active', 'paused'), last_order_day, end_day)) OVER store,
      IFNULL(stores.latest_day, start_day)) AS latest_day
  FROM {{dataset}}.subscriptions
  LEFT JOIN {{dataset}}.stores AS stores USING (merchant_id)
  WHERE is_counted AND start_day IS NOT NULL
  WINDOW store AS (PARTITION BY merchant_id)
),

months AS (
  SELECT
    spans.*,
    DATE_ADD(first_month, INTERVAL months_since MONTH) AS month
  FROM spans
  CROSS JOIN UNNEST(GENERATE_ARRAY(0, DATE_DIFF(latest_day, first_month, MONTH))) AS months_since
),

counts AS (
  SELECT
    merchant_id,
    month,
    COUNTIF(start_month < month AND (end_month IS NULL OR end_month >= month)) AS active_at_start,
    COUNTIF(start_month = month) AS started,
    COUNTIF(end_month = month) AS ended,
    COUNTIF(start_month <= month AND (end_month IS NULL OR end_month > month)) AS active_at_end,
    COUNTIF(start_month < month AND end_month = month AND is_lost) AS churned,
    COUNTIF(start_month < month AND end_month = month AND state = 'canceled') AS canceled,
    COUNTIF(start_month < month AND end_month = month AND state = 'disabled') AS disabled,
    COUNTIF(start_month = month AND end_month = month AND is_lost) AS lost_in_first_month,
    COUNTIF(end_month = month AND state = 'paused') AS pauses
  FROM months
  GROUP BY merchant_id, month
)

SELECT *, ROUND(CAST(churned AS NUMERIC) / NULLIF(active_at_start, 0), 4) AS churn
FROM counts
