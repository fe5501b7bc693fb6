-- One row for each merchant and month.
WITH months AS (
  SELECT
    merchant_id,
    DATE_TRUNC(day, MONTH) AS month,
    MAX(currency) AS currency,
    SUM(new_mrr) AS new_mrr,
    SUM(expansion_mrr) AS expansion_mrr,
    SUM(reactivated_mrr) AS reactivated_mrr,
    SUM(contraction_mrr) AS contraction_mrr,
    SUM(churned_mrr) AS churned_mrr,
    SUM(paused_mrr) AS paused_mrr,
    SUM(ended_mrr) AS ended_mrr,
    MAX_BY(billed_mrr, day) AS billed_mrr
  FROM {{dataset}}.mrr_days
  GROUP BY merchant_id, month
)

SELECT
  merchant_id,
  month,
  IFNULL(LAG(billed_mrr) OVER (PARTITION BY merchant_id ORDER BY month), 0) AS opening_mrr,
  * EXCEPT (merchant_id, month)
FROM months
