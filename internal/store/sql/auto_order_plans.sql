-- One row for each item of an auto order. This file defines its cycle, whether it has finished, and its monthly price.
WITH items AS (
  SELECT
    *,
    COALESCE(NULLIF(frequency, ''), simple_frequency) AS wording,
    calculated_next_shipment_dts IS NULL AND (
      remaining_repeat_count = 0
      OR no_order_after_dts < next_shipment_dts
      OR (paused IS NOT TRUE AND next_shipment_dts IS NULL AND first_schedule_dts IS NULL)
    ) IS TRUE AS is_finished,
    DATE(IF(second_schedule_dts IS NULL, last_order_dts, first_schedule_dts)) AS gap_start,
    DATE(IFNULL(second_schedule_dts, first_schedule_dts)) AS gap_end
  FROM {{dataset}}.auto_order_items
),

-- A cycle is whole months or whole days. Without a frequency, it is the gap between two rebills.
cycles AS (
  SELECT
    *,
    CASE
      WHEN wording = 'Monthly' THEN STRUCT(1 AS months, 0 AS days)
      WHEN wording = 'Every 2 Months' THEN (2, 0)
      WHEN wording = 'Every 3 Months' THEN (3, 0)
      WHEN wording = 'Every 4 Months' THEN (4, 0)
      WHEN wording = 'Every 5 Months' THEN (5, 0)
      WHEN wording = 'Every 6 Months' THEN (6, 0)
      WHEN wording = 'Yearly' THEN (12, 0)
      WHEN wording = 'Weekly' THEN (0, 7)
      WHEN wording = 'Every 10 Days' THEN (0, 10)
      WHEN wording = 'Biweekly' THEN (0, 14)
      WHEN wording = 'Every 24 Days' THEN (0, 24)
      WHEN wording IN ('Every 28 Days', 'Every 4 Weeks') THEN (0, 28)
      WHEN wording = 'Every 6 Weeks' THEN (0, 42)
      WHEN wording = 'Every 45 Days' THEN (0, 45)
      WHEN wording = 'Every 8 Weeks' THEN (0, 56)
      WHEN arbitrary_schedule_days > 0 THEN (0, arbitrary_schedule_days)
      WHEN gap_end > gap_start AND gap_end = DATE_ADD(gap_start, INTERVAL DATE_DIFF(gap_end, gap_start, MONTH) MONTH)
        THEN (DATE_DIFF(gap_end, gap_start, MONTH), 0)
      WHEN gap_end > gap_start THEN (0, DATE_DIFF(gap_end, gap_start, DAY))
    END AS cycle,
    NOT is_finished AND paused IS NOT TRUE AS is_scheduled
  FROM items
)

-- A month is a twelfth of 365 days.
SELECT
  merchant_id, auto_order_oid, item_position, original_item_id, next_product, next_quantity, next_price,
  next_shipment_dts, wording AS frequency, paused, is_finished, is_scheduled,
  cycle.months AS cycle_months,
  cycle.days AS cycle_days,
  IFNULL(
    IF(is_scheduled, ROUND(next_price * next_quantity * 365 / (365 * cycle.months + 12 * cycle.days), 2), 0), 0
  ) AS scheduled_mrr
FROM cycles
