-- One row for each merchant and day, from the first subscription to the latest sale or cancellation.
WITH moves AS (
  SELECT
    merchant_id,
    day,
    SUM(IF(movement = 'new', mrr_change, 0)) AS new_mrr,
    SUM(IF(movement = 'expansion', mrr_change, 0)) AS expansion_mrr,
    SUM(IF(movement = 'reactivated', mrr_change, 0)) AS reactivated_mrr,
    SUM(IF(movement = 'contraction', -mrr_change, 0)) AS contraction_mrr,
    SUM(IF(movement = 'churned', -mrr_change, 0)) AS churned_mrr,
    SUM(IF(movement = 'paused', -mrr_change, 0)) AS paused_mrr,
    SUM(IF(movement = 'ended', -mrr_change, 0)) AS ended_mrr,
    SUM(SUM(mrr_change)) OVER (PARTITION BY merchant_id ORDER BY day) AS billed_mrr,
    DATE_SUB(LEAD(day) OVER (PARTITION BY merchant_id ORDER BY day), INTERVAL 1 DAY) AS last_day
  FROM {{dataset}}.mrr_movements
  GROUP BY merchant_id, day
),

-- The stores of a parent account all end on one day, so that each day's sum leaves none of them out.
ending AS (
  SELECT MAX(day) AS final_day
  FROM (SELECT day FROM moves UNION ALL SELECT latest_day FROM {{dataset}}.stores)
)

-- A day with movements is repeated, without them, until the next such day.
SELECT
  merchant_id,
  each_day AS day,
  stores.currency,
  IF(each_day = moves.day, new_mrr, 0) AS new_mrr,
  IF(each_day = moves.day, expansion_mrr, 0) AS expansion_mrr,
  IF(each_day = moves.day, reactivated_mrr, 0) AS reactivated_mrr,
  IF(each_day = moves.day, contraction_mrr, 0) AS contraction_mrr,
  IF(each_day = moves.day, churned_mrr, 0) AS churned_mrr,
  IF(each_day = moves.day, paused_mrr, 0) AS paused_mrr,
  IF(each_day = moves.day, ended_mrr, 0) AS ended_mrr,
  billed_mrr
FROM moves
JOIN {{dataset}}.stores AS stores USING (merchant_id)
CROSS JOIN ending
CROSS JOIN UNNEST(GENERATE_DATE_ARRAY(moves.day, IFNULL(last_day, final_day))) AS each_day
