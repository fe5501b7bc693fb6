-- One row for each subscription, as it stands now. This file defines its state, its start and its end.
WITH paid AS (
  SELECT
    merchant_id,
    auto_order_oid,
    COUNT(*) AS sales,
    MAX(cycle) AS renewals,
    MIN(day) AS first_day,
    MAX(day) AS last_day,
    ARRAY_AGG(customer ORDER BY cycle, order_id LIMIT 1)[OFFSET(0)] AS customer
  FROM {{dataset}}.subscription_orders
  GROUP BY merchant_id, auto_order_oid
),

items AS (
  SELECT
    merchant_id,
    auto_order_oid,
    LOGICAL_AND(IF(is_finished, NULL, paused IS TRUE)) AS is_paused,
    SUM(scheduled_mrr) AS scheduled_mrr,
    MIN(IF(is_finished, NULL, DATE(TIMESTAMP(next_shipment_dts), {{vars.time_zone}}))) AS next_day,
    ARRAY_AGG(
      STRUCT(cycle_months, cycle_days)
      ORDER BY cycle_days IS NULL, is_finished, 30 * cycle_months + cycle_days, cycle_days LIMIT 1
    )[OFFSET(0)] AS shortest
  FROM {{dataset}}.auto_order_plans
  GROUP BY merchant_id, auto_order_oid
),

known_orders AS (
  SELECT merchant_id, order_id AS original_order_id, TRUE AS is_known
  FROM {{dataset}}.orders
),

facts AS (
  SELECT
    auto_orders.*,
    paid.customer,
    IFNULL(paid.sales, 0) AS sales,
    IFNULL(paid.renewals, 0) AS renewals,
    -- Where the warehouse lacks the orders, the subscription's own copies of them decide.
    paid.sales IS NOT NULL
      OR (is_known IS NULL AND test_order IS NOT TRUE AND (last_paid_dts IS NOT NULL OR first_order_dts IS NULL))
      AS is_counted,
    CASE
      WHEN status = 'merged' OR merged_dts IS NOT NULL THEN 'merged'
      WHEN completed THEN 'completed'
      WHEN status = 'active' AND enabled IS NOT FALSE THEN IF(is_paused, 'paused', 'active')
      WHEN cancel_upgrade OR cancel_downgrade THEN 'replaced'
      WHEN status IN ('canceled', 'disabled') THEN status
      WHEN canceled_dts IS NOT NULL THEN 'canceled'
      WHEN disabled_dts IS NOT NULL OR NOT enabled THEN 'disabled'
      ELSE IF(is_paused, 'paused', 'active')
    END AS state,
    COALESCE(DATE(TIMESTAMP(first_order_dts), {{vars.time_zone}}), paid.first_day) AS start_day,
    (
      SELECT MAX(day)
      FROM UNNEST([DATE(TIMESTAMP(IFNULL(last_paid_dts, first_order_dts)), {{vars.time_zone}}), paid.last_day])
        AS day
    ) AS last_order_day,
    DATE(TIMESTAMP(disabled_dts), {{vars.time_zone}}) AS disabled_day,
    DATE(TIMESTAMP(canceled_dts), {{vars.time_zone}}) AS canceled_day,
    DATE(TIMESTAMP(merged_dts), {{vars.time_zone}}) AS merged_day,
    items.next_day,
    IFNULL(items.scheduled_mrr, 0) AS scheduled_mrr,
    -- Without a schedule, the cycle is the mean gap between its sales, or else a month.
    COALESCE(shortest.cycle_months, IF(paid.last_day > paid.first_day, 0, 1)) AS cycle_months,
    COALESCE(
      shortest.cycle_days,
      IF(
        paid.last_day > paid.first_day,
        GREATEST(DIV(DATE_DIFF(paid.last_day, paid.first_day, DAY), GREATEST(paid.sales - 1, 1)), 1),
        0)
    ) AS cycle_days
  FROM {{dataset}}.auto_orders AS auto_orders
  LEFT JOIN paid USING (merchant_id, auto_order_oid)
  LEFT JOIN items USING (merchant_id, auto_order_oid)
  LEFT JOIN known_orders USING (merchant_id, original_order_id)
),

dated AS (
  SELECT
    *,
    DATE_ADD(DATE_ADD(last_order_day, INTERVAL cycle_months MONTH), INTERVAL cycle_days DAY) AS due_day,
    is_counted AND state = 'active' AS is_billing
  FROM facts
)

SELECT
  merchant_id,
  auto_order_oid,
  original_order_id,
  customer,
  sales,
  renewals,
  is_counted,
  state,
  -- One that ran its course, or went on as another subscription, has ended but is not lost.
  state IN ('canceled', 'disabled') AS is_lost,
  start_day,
  last_order_day,
  -- A pause has no date, so it takes that of the first rebill that it missed.
  -- A stop before the latest order was undone, and is passed over.
  CASE
    WHEN state = 'active' THEN NULL
    WHEN state = 'paused' THEN IF(next_day > last_order_day, LEAST(next_day, due_day), due_day)
    WHEN disabled_day >= last_order_day THEN disabled_day
    WHEN canceled_day >= last_order_day THEN canceled_day
    WHEN merged_day >= last_order_day THEN merged_day
    ELSE last_order_day
  END AS end_day,
  IF(state IN ('canceled', 'disabled'), IFNULL(NULLIF(TRIM(cancel_reason), ''), '(none)'), NULL) AS cancel_reason,
  cycle_months,
  cycle_days,
  is_billing,
  (is_billing AND credit_card_attempt > 0) IS TRUE AS is_failing,
  next_attempt,
  stores.currency,
  IF(is_billing, scheduled_mrr, 0) AS mrr,
  IF(is_billing AND credit_card_attempt > 0, scheduled_mrr, 0) AS mrr_at_risk
FROM dated
LEFT JOIN {{dataset}}.stores AS stores USING (merchant_id)
