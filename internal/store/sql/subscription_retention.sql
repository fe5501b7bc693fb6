-- One row for each merchant, month in which subscriptions started, and rebill cycle.
WITH cycles AS (
  SELECT
    merchant_id,
    DATE_TRUNC(start_day, MONTH) AS start_month,
    cycle,
    cycle <= renewals AS is_paid,
    -- One that completed, or went on as another subscription, owes no further rebill.
    state NOT IN ('completed', 'merged', 'replaced')
      AND latest_day >= DATE_ADD(
        DATE_ADD(start_day, INTERVAL cycle * cycle_months MONTH), INTERVAL cycle * cycle_days DAY) AS is_due
  FROM {{dataset}}.subscriptions
  JOIN {{dataset}}.stores USING (merchant_id)
  CROSS JOIN UNNEST(GENERATE_ARRAY(
    1, GREATEST(renewals, DIV(DATE_DIFF(latest_day, start_day, DAY), 28 * cycle_months + cycle_days))
  )) AS cycle
  WHERE sales > 0
)

SELECT
  merchant_id,
  start_month,
  cycle,
  COUNT(*) AS eligible,
  COUNTIF(is_paid) AS retained,
  ROUND(CAST(COUNTIF(is_paid) AS NUMERIC) / COUNT(*), 4) AS retention
FROM cycles
WHERE is_paid OR is_due
GROUP BY merchant_id, start_month, cycle
