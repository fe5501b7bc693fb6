-- One row for each subscription and day on which its monthly recurring revenue (MRR) changed.
-- An auto order holds only its present state, so the history comes from its paid orders.
WITH items AS (
  SELECT
    merchant_id,
    auto_order_oid,
    merchant_item_id,
    ARRAY_AGG(STRUCT(cycle_months, cycle_days) ORDER BY item_position LIMIT 1)[OFFSET(0)] AS schedule
  FROM {{dataset}}.auto_order_plans
  CROSS JOIN UNNEST([UPPER(original_item_id), next_product]) AS merchant_item_id
  GROUP BY merchant_id, auto_order_oid, merchant_item_id
),

-- A first order may also hold one-time goods, so only the subscription's products count there, if it has any.
-- Amounts are before returns, so a later refund does not change the history.
recurring_lines AS (
  SELECT
    merchant_id,
    auto_order_oid,
    orders.day,
    lines.gross_sales - lines.discounts AS amount,
    COALESCE(items.schedule.cycle_months, subscriptions.cycle_months) AS cycle_months,
    COALESCE(items.schedule.cycle_days, subscriptions.cycle_days) AS cycle_days,
    subscriptions.state,
    subscriptions.is_lost,
    subscriptions.end_day
  FROM {{dataset}}.subscription_orders AS orders
  JOIN {{dataset}}.subscriptions AS subscriptions USING (merchant_id, auto_order_oid)
  JOIN {{dataset}}.sale_lines AS lines USING (merchant_id, order_id)
  LEFT JOIN items USING (merchant_id, auto_order_oid, merchant_item_id)
  WHERE orders.day IS NOT NULL
  QUALIFY orders.order_type = 'renewal'
    OR items.schedule IS NOT NULL
    OR COUNTIF(items.schedule IS NOT NULL) OVER (PARTITION BY merchant_id, order_id) = 0
),

-- Items on different schedules are paid on different days, so each schedule is followed alone.
payments AS (
  SELECT
    merchant_id, auto_order_oid, state, is_lost, end_day, day,
    ROUND(GREATEST(SUM(amount), 0) * 365 / (365 * cycle_months + 12 * cycle_days), 2) AS monthly,
    DATE_ADD(DATE_ADD(day, INTERVAL cycle_months MONTH), INTERVAL cycle_days DAY) AS due_day,
    DIV(30 * cycle_months + cycle_days, 2) AS grace_days,
    LEAD(day) OVER (PARTITION BY merchant_id, auto_order_oid, cycle_months, cycle_days ORDER BY day) AS next_day
  FROM recurring_lines
  GROUP BY merchant_id, auto_order_oid, state, is_lost, end_day, cycle_months, cycle_days, day
),

-- A payment counts until the next one, or until the subscription ends. If neither comes within half a cycle
-- of the day on which a rebill was due, it stops counting on that day.
spans AS (
  SELECT
    payments.*,
    CASE
      WHEN DATE_DIFF(COALESCE(next_day, end_day, stores.latest_day), due_day, DAY) > grace_days THEN due_day
      WHEN next_day IS NULL AND state = 'paused' AND end_day > stores.latest_day THEN NULL
      ELSE COALESCE(next_day, end_day)
    END AS stop_day
  FROM payments
  JOIN {{dataset}}.stores AS stores USING (merchant_id)
),

changes AS (
  SELECT
    merchant_id, auto_order_oid, state, is_lost,
    step.day,
    SUM(step.change) AS mrr_change,
    LOGICAL_OR(step.is_payment) AS is_payment
  FROM spans
  CROSS JOIN UNNEST([STRUCT(day, monthly AS change, TRUE AS is_payment), (stop_day, -monthly, FALSE)]) AS step
  WHERE step.day IS NOT NULL
  GROUP BY 1, 2, 3, 4, 5
),

levels AS (
  SELECT
    *,
    SUM(mrr_change) OVER history AS mrr,
    ROW_NUMBER() OVER history = 1 AS is_first,
    LEAD(day) OVER history IS NULL AS is_last
  FROM changes
  WHERE mrr_change != 0
  WINDOW history AS (PARTITION BY merchant_id, auto_order_oid ORDER BY day)
)

SELECT
  merchant_id,
  auto_order_oid,
  day,
  CASE
    WHEN is_first THEN 'new'
    WHEN mrr = mrr_change THEN 'reactivated'
    WHEN mrr_change > 0 THEN 'expansion'
    WHEN mrr > 0 THEN 'contraction'
    WHEN is_last AND is_lost THEN 'churned'
    WHEN is_last AND state NOT IN ('active', 'paused') THEN 'ended'
    WHEN is_payment THEN 'contraction'
    ELSE 'paused'
  END AS movement,
  mrr_change,
  mrr AS billed_mrr
FROM levels
