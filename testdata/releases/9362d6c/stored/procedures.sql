CREATE PROCEDURE `your-project.ultracart_flat.bqflat_compare_campaign_sales`()
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version f9aa3115abbfbf67. [bqflat worker 7621b041dc99d79b]")
BEGIN
  -- Compares campaign_sales with its SELECT, by row count and by a fingerprint of the values. It changes nothing.
  WITH
    bqflat_built AS (
      SELECT *, TO_JSON_STRING(bqflat_inputs) = TO_JSON_STRING(inputs_now) AS is_current
      FROM `your-project.ultracart_flat.load_state`
      CROSS JOIN (SELECT ARRAY(
        SELECT AS STRUCT
          input_name AS table_name,
          IFNULL(MAX(bqflat_written_at), TIMESTAMP '1970-01-01 00:00:00+00') AS written_at,
          IFNULL(MAX(bqflat_reloaded_at), TIMESTAMP '1970-01-01 00:00:00+00') AS reloaded_at
        FROM UNNEST(['order_clicks', 'orders']) AS input_name
        LEFT JOIN `your-project.ultracart_flat.load_state` AS input ON input.table_name = input_name
        GROUP BY input_name
        ORDER BY input_name
      ) AS inputs_now)
      WHERE table_name = 'campaign_sales' AND bqflat_updated_at = updated_at AND bqflat_definition = '80d902595f8263c7'
      QUALIFY ROW_NUMBER() OVER (ORDER BY updated_at DESC) = 1
    ),
    bqflat_totals AS (
      SELECT TRUE AS in_source, COUNT(*) AS row_count, IFNULL(SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(
        merchant_id,
        day,
        utm_source,
        utm_medium,
        utm_campaign,
        first_click_orders,
        first_click_net_sales,
        last_click_orders,
        last_click_net_sales
      ))) AS NUMERIC)), 0) AS fingerprint
      FROM (
-- One row for each merchant, day, UTM source, medium and campaign.
-- UltraCart lists an order's clicks from the last to the first. An only click is both.
WITH clicks AS (
  SELECT
    merchant_id,
    order_id,
    utm_source,
    utm_medium,
    utm_campaign,
    utm_position = MAX(utm_position) OVER (PARTITION BY merchant_id, order_id) AS is_first,
    utm_position = 0 AS is_last
  FROM `your-project.ultracart_flat`.order_clicks
),

-- A sale without a click stays, as one row that is both first and last.
credits AS (
  SELECT
    merchant_id,
    orders.day,
    orders.net_sales,
    IFNULL(NULLIF(clicks.utm_source, ''), '(none)') AS utm_source,
    IFNULL(NULLIF(clicks.utm_medium, ''), '(none)') AS utm_medium,
    IFNULL(NULLIF(clicks.utm_campaign, ''), '(none)') AS utm_campaign,
    IFNULL(clicks.is_first, TRUE) AS is_first,
    IFNULL(clicks.is_last, TRUE) AS is_last
  FROM `your-project.ultracart_flat`.orders AS orders
  LEFT JOIN clicks USING (merchant_id, order_id)
  WHERE orders.is_sale
)

SELECT
  merchant_id,
  day,
  utm_source,
  utm_medium,
  utm_campaign,
  COUNTIF(is_first) AS first_click_orders,
  SUM(IF(is_first, net_sales, 0)) AS first_click_net_sales,
  COUNTIF(is_last) AS last_click_orders,
  SUM(IF(is_last, net_sales, 0)) AS last_click_net_sales
FROM credits
WHERE is_first OR is_last
GROUP BY merchant_id, day, utm_source, utm_medium, utm_campaign
      ) AS bqflat_model
      UNION ALL
      SELECT FALSE, COUNT(*) AS row_count, IFNULL(SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(
        merchant_id,
        day,
        utm_source,
        utm_medium,
        utm_campaign,
        first_click_orders,
        first_click_net_sales,
        last_click_orders,
        last_click_net_sales
      ))) AS NUMERIC)), 0) AS fingerprint
      FROM `your-project.ultracart_flat.campaign_sales` AS bqflat_model
    ),
    compared AS (
      SELECT
        SUM(IF(in_source, row_count, 0)) AS source_rows,
        SUM(IF(in_source, 0, row_count)) AS flat_rows,
        COUNT(DISTINCT row_count) > 1 OR COUNT(DISTINCT fingerprint) > 1 AS differs
      FROM bqflat_totals
    )
  SELECT
    'campaign_sales' AS table_name,
    is_built AS loaded,
    '91066702516789dd' AS config,
    1 AS partitions,
    IF(is_current AND differs, 1, 0) AS differing,
    IF(is_current AND differs, [STRUCT('all' AS part, source_rows, flat_rows)], NULL) AS differences,
    IF(is_current, 0, 1) AS pending,
    IF(is_current, ARRAY<STRING>[], ['all']) AS pending_partitions
  FROM compared
  CROSS JOIN (SELECT COUNT(*) > 0 AS is_built, COUNTIF(is_current) > 0 AS is_current FROM bqflat_built);
END;

CREATE PROCEDURE `your-project.ultracart_flat.bqflat_compare_coupon_sales`()
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 6ef7bfa5feb9b0bc. [bqflat worker 9e2ed0602e590b18]")
BEGIN
  -- Compares coupon_sales with its SELECT, by row count and by a fingerprint of the values. It changes nothing.
  WITH
    bqflat_built AS (
      SELECT *, TO_JSON_STRING(bqflat_inputs) = TO_JSON_STRING(inputs_now) AS is_current
      FROM `your-project.ultracart_flat.load_state`
      CROSS JOIN (SELECT ARRAY(
        SELECT AS STRUCT
          input_name AS table_name,
          IFNULL(MAX(bqflat_written_at), TIMESTAMP '1970-01-01 00:00:00+00') AS written_at,
          IFNULL(MAX(bqflat_reloaded_at), TIMESTAMP '1970-01-01 00:00:00+00') AS reloaded_at
        FROM UNNEST(['order_coupons', 'orders']) AS input_name
        LEFT JOIN `your-project.ultracart_flat.load_state` AS input ON input.table_name = input_name
        GROUP BY input_name
        ORDER BY input_name
      ) AS inputs_now)
      WHERE table_name = 'coupon_sales' AND bqflat_updated_at = updated_at AND bqflat_definition = 'f94a43054c1ecfd6'
      QUALIFY ROW_NUMBER() OVER (ORDER BY updated_at DESC) = 1
    ),
    bqflat_totals AS (
      SELECT TRUE AS in_source, COUNT(*) AS row_count, IFNULL(SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(
        merchant_id,
        day,
        coupon,
        orders,
        net_sales,
        whole_order_net_sales
      ))) AS NUMERIC)), 0) AS fingerprint
      FROM (
-- One row for each merchant, day and coupon.
-- Two one-time codes of the same coupon on an order are one use.
WITH uses AS (
  SELECT DISTINCT merchant_id, order_id, coupon
  FROM `your-project.ultracart_flat`.order_coupons
  WHERE is_sale
),

orders_of_coupons AS (
  SELECT
    merchant_id,
    orders.day,
    uses.coupon,
    orders.net_sales,
    COUNT(*) OVER (PARTITION BY merchant_id, order_id) AS coupons,
    ROW_NUMBER() OVER (PARTITION BY merchant_id, order_id ORDER BY uses.coupon) AS place
  FROM uses
  JOIN `your-project.ultracart_flat`.orders AS orders USING (merchant_id, order_id)
),

-- An order's coupons share it evenly. The first takes what rounding leaves, so that no cent is lost.
shares AS (
  SELECT
    *,
    IF(
      place = 1,
      net_sales - ROUND(net_sales / coupons, 2) * (coupons - 1),
      ROUND(net_sales / coupons, 2)) AS share
  FROM orders_of_coupons
)

SELECT
  merchant_id,
  day,
  coupon,
  COUNT(*) AS orders,
  SUM(share) AS net_sales,
  SUM(net_sales) AS whole_order_net_sales
FROM shares
GROUP BY merchant_id, day, coupon
      ) AS bqflat_model
      UNION ALL
      SELECT FALSE, COUNT(*) AS row_count, IFNULL(SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(
        merchant_id,
        day,
        coupon,
        orders,
        net_sales,
        whole_order_net_sales
      ))) AS NUMERIC)), 0) AS fingerprint
      FROM `your-project.ultracart_flat.coupon_sales` AS bqflat_model
    ),
    compared AS (
      SELECT
        SUM(IF(in_source, row_count, 0)) AS source_rows,
        SUM(IF(in_source, 0, row_count)) AS flat_rows,
        COUNT(DISTINCT row_count) > 1 OR COUNT(DISTINCT fingerprint) > 1 AS differs
      FROM bqflat_totals
    )
  SELECT
    'coupon_sales' AS table_name,
    is_built AS loaded,
    'afca4565060406ec' AS config,
    1 AS partitions,
    IF(is_current AND differs, 1, 0) AS differing,
    IF(is_current AND differs, [STRUCT('all' AS part, source_rows, flat_rows)], NULL) AS differences,
    IF(is_current, 0, 1) AS pending,
    IF(is_current, ARRAY<STRING>[], ['all']) AS pending_partitions
  FROM compared
  CROSS JOIN (SELECT COUNT(*) > 0 AS is_built, COUNTIF(is_current) > 0 AS is_current FROM bqflat_built);
END;

CREATE PROCEDURE `your-project.ultracart_flat.bqflat_compare_customer_cohorts`()
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 1f64ed26da9a0e2c. [bqflat worker 4dc98d3fc0ab7874]")
BEGIN
  -- Compares customer_cohorts with its SELECT, by row count and by a fingerprint of the values. It changes nothing.
  WITH
    bqflat_built AS (
      SELECT *, TO_JSON_STRING(bqflat_inputs) = TO_JSON_STRING(inputs_now) AS is_current
      FROM `your-project.ultracart_flat.load_state`
      CROSS JOIN (SELECT ARRAY(
        SELECT AS STRUCT
          input_name AS table_name,
          IFNULL(MAX(bqflat_written_at), TIMESTAMP '1970-01-01 00:00:00+00') AS written_at,
          IFNULL(MAX(bqflat_reloaded_at), TIMESTAMP '1970-01-01 00:00:00+00') AS reloaded_at
        FROM UNNEST(['orders']) AS input_name
        LEFT JOIN `your-project.ultracart_flat.load_state` AS input ON input.table_name = input_name
        GROUP BY input_name
        ORDER BY input_name
      ) AS inputs_now)
      WHERE table_name = 'customer_cohorts' AND bqflat_updated_at = updated_at AND bqflat_definition = '336587bee6a9d3d3'
      QUALIFY ROW_NUMBER() OVER (ORDER BY updated_at DESC) = 1
    ),
    bqflat_totals AS (
      SELECT TRUE AS in_source, COUNT(*) AS row_count, IFNULL(SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(
        merchant_id,
        first_month,
        months_since,
        cohort_size,
        customers,
        net_sales,
        cumulative_net_sales,
        cumulative_net_sales_per_customer
      ))) AS NUMERIC)), 0) AS fingerprint
      FROM (
-- One row for each merchant, month of first sales, and month since then.
WITH sales AS (
  SELECT
    merchant_id,
    customer,
    net_sales,
    DATE_TRUNC(day, MONTH) AS sale_month,
    DATE_TRUNC(MIN(day) OVER (PARTITION BY merchant_id, customer), MONTH) AS first_month,
    DATE_TRUNC(MAX(day) OVER (PARTITION BY merchant_id), MONTH) AS latest_month
  FROM `your-project.ultracart_flat`.orders
  WHERE is_sale AND day IS NOT NULL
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
    IFNULL(purchases.net_sales, 0) AS net_sales,
    SUM(purchases.net_sales) OVER (PARTITION BY merchant_id, first_month ORDER BY months_since) AS cumulative_net_sales
  FROM cohort_months
  LEFT JOIN purchases USING (merchant_id, first_month, months_since)
)

SELECT *, ROUND(cumulative_net_sales / cohort_size, 2) AS cumulative_net_sales_per_customer
FROM totals
      ) AS bqflat_model
      UNION ALL
      SELECT FALSE, COUNT(*) AS row_count, IFNULL(SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(
        merchant_id,
        first_month,
        months_since,
        cohort_size,
        customers,
        net_sales,
        cumulative_net_sales,
        cumulative_net_sales_per_customer
      ))) AS NUMERIC)), 0) AS fingerprint
      FROM `your-project.ultracart_flat.customer_cohorts` AS bqflat_model
    ),
    compared AS (
      SELECT
        SUM(IF(in_source, row_count, 0)) AS source_rows,
        SUM(IF(in_source, 0, row_count)) AS flat_rows,
        COUNT(DISTINCT row_count) > 1 OR COUNT(DISTINCT fingerprint) > 1 AS differs
      FROM bqflat_totals
    )
  SELECT
    'customer_cohorts' AS table_name,
    is_built AS loaded,
    '6c3fba41c5579242' AS config,
    1 AS partitions,
    IF(is_current AND differs, 1, 0) AS differing,
    IF(is_current AND differs, [STRUCT('all' AS part, source_rows, flat_rows)], NULL) AS differences,
    IF(is_current, 0, 1) AS pending,
    IF(is_current, ARRAY<STRING>[], ['all']) AS pending_partitions
  FROM compared
  CROSS JOIN (SELECT COUNT(*) > 0 AS is_built, COUNTIF(is_current) > 0 AS is_current FROM bqflat_built);
END;

CREATE PROCEDURE `your-project.ultracart_flat.bqflat_compare_customer_value`()
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version d36246eb36e9895d. [bqflat worker 1454f0d24473ee89]")
BEGIN
  -- Compares customer_value with its SELECT, by row count and by a fingerprint of the values. It changes nothing.
  WITH
    bqflat_built AS (
      SELECT *, TO_JSON_STRING(bqflat_inputs) = TO_JSON_STRING(inputs_now) AS is_current
      FROM `your-project.ultracart_flat.load_state`
      CROSS JOIN (SELECT ARRAY(
        SELECT AS STRUCT
          input_name AS table_name,
          IFNULL(MAX(bqflat_written_at), TIMESTAMP '1970-01-01 00:00:00+00') AS written_at,
          IFNULL(MAX(bqflat_reloaded_at), TIMESTAMP '1970-01-01 00:00:00+00') AS reloaded_at
        FROM UNNEST(['orders']) AS input_name
        LEFT JOIN `your-project.ultracart_flat.load_state` AS input ON input.table_name = input_name
        GROUP BY input_name
        ORDER BY input_name
      ) AS inputs_now)
      WHERE table_name = 'customer_value' AND bqflat_updated_at = updated_at AND bqflat_definition = '4d09a612e199c63e'
      QUALIFY ROW_NUMBER() OVER (ORDER BY updated_at DESC) = 1
    ),
    bqflat_totals AS (
      SELECT TRUE AS in_source, COUNT(*) AS row_count, IFNULL(SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(
        merchant_id,
        customer,
        first_order_day,
        last_order_day,
        orders,
        gross_sales,
        refunds,
        net_sales
      ))) AS NUMERIC)), 0) AS fingerprint
      FROM (
-- One row for each merchant and customer with a sale.
SELECT
  merchant_id,
  customer,
  MIN(day) AS first_order_day,
  MAX(day) AS last_order_day,
  COUNT(*) AS orders,
  SUM(gross_sales) AS gross_sales,
  SUM(refunds) AS refunds,
  SUM(net_sales) AS net_sales
FROM `your-project.ultracart_flat`.orders
WHERE is_sale AND customer IS NOT NULL
GROUP BY merchant_id, customer
      ) AS bqflat_model
      UNION ALL
      SELECT FALSE, COUNT(*) AS row_count, IFNULL(SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(
        merchant_id,
        customer,
        first_order_day,
        last_order_day,
        orders,
        gross_sales,
        refunds,
        net_sales
      ))) AS NUMERIC)), 0) AS fingerprint
      FROM `your-project.ultracart_flat.customer_value` AS bqflat_model
    ),
    compared AS (
      SELECT
        SUM(IF(in_source, row_count, 0)) AS source_rows,
        SUM(IF(in_source, 0, row_count)) AS flat_rows,
        COUNT(DISTINCT row_count) > 1 OR COUNT(DISTINCT fingerprint) > 1 AS differs
      FROM bqflat_totals
    )
  SELECT
    'customer_value' AS table_name,
    is_built AS loaded,
    'fd320cced6998ef3' AS config,
    1 AS partitions,
    IF(is_current AND differs, 1, 0) AS differing,
    IF(is_current AND differs, [STRUCT('all' AS part, source_rows, flat_rows)], NULL) AS differences,
    IF(is_current, 0, 1) AS pending,
    IF(is_current, ARRAY<STRING>[], ['all']) AS pending_partitions
  FROM compared
  CROSS JOIN (SELECT COUNT(*) > 0 AS is_built, COUNTIF(is_current) > 0 AS is_current FROM bqflat_built);
END;

CREATE PROCEDURE `your-project.ultracart_flat.bqflat_compare_daily_sales`()
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 9195acde836e236c. [bqflat worker 5e7035853468b7f7]")
BEGIN
  -- Compares daily_sales with its SELECT, by row count and by a fingerprint of the values. It changes nothing.
  WITH
    bqflat_built AS (
      SELECT *, TO_JSON_STRING(bqflat_inputs) = TO_JSON_STRING(inputs_now) AS is_current
      FROM `your-project.ultracart_flat.load_state`
      CROSS JOIN (SELECT ARRAY(
        SELECT AS STRUCT
          input_name AS table_name,
          IFNULL(MAX(bqflat_written_at), TIMESTAMP '1970-01-01 00:00:00+00') AS written_at,
          IFNULL(MAX(bqflat_reloaded_at), TIMESTAMP '1970-01-01 00:00:00+00') AS reloaded_at
        FROM UNNEST(['orders']) AS input_name
        LEFT JOIN `your-project.ultracart_flat.load_state` AS input ON input.table_name = input_name
        GROUP BY input_name
        ORDER BY input_name
      ) AS inputs_now)
      WHERE table_name = 'daily_sales' AND bqflat_updated_at = updated_at AND bqflat_definition = '25aeb2cb800010c4'
      QUALIFY ROW_NUMBER() OVER (ORDER BY updated_at DESC) = 1
    ),
    bqflat_totals AS (
      SELECT TRUE AS in_source, COUNT(*) AS row_count, IFNULL(SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(
        merchant_id,
        day,
        orders,
        gross_sales,
        refunds,
        net_sales,
        new_customers,
        returning_customers,
        subscription_sales,
        one_time_sales
      ))) AS NUMERIC)), 0) AS fingerprint
      FROM (
-- One row for each merchant and day with a sale.
WITH sales AS (
  SELECT
    merchant_id,
    day,
    customer,
    is_subscription,
    gross_sales,
    refunds,
    net_sales,
    MIN(day) OVER (PARTITION BY merchant_id, customer) AS first_order_day
  FROM `your-project.ultracart_flat`.orders
  WHERE is_sale
)

SELECT
  merchant_id,
  day,
  COUNT(*) AS orders,
  SUM(gross_sales) AS gross_sales,
  SUM(refunds) AS refunds,
  SUM(net_sales) AS net_sales,
  -- COUNT passes over NULL, so a sale without a customer is in neither of these two.
  COUNT(DISTINCT IF(day = first_order_day, customer, NULL)) AS new_customers,
  COUNT(DISTINCT IF(day > first_order_day, customer, NULL)) AS returning_customers,
  SUM(IF(is_subscription, net_sales, 0)) AS subscription_sales,
  SUM(IF(is_subscription, 0, net_sales)) AS one_time_sales
FROM sales
GROUP BY merchant_id, day
      ) AS bqflat_model
      UNION ALL
      SELECT FALSE, COUNT(*) AS row_count, IFNULL(SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(
        merchant_id,
        day,
        orders,
        gross_sales,
        refunds,
        net_sales,
        new_customers,
        returning_customers,
        subscription_sales,
        one_time_sales
      ))) AS NUMERIC)), 0) AS fingerprint
      FROM `your-project.ultracart_flat.daily_sales` AS bqflat_model
    ),
    compared AS (
      SELECT
        SUM(IF(in_source, row_count, 0)) AS source_rows,
        SUM(IF(in_source, 0, row_count)) AS flat_rows,
        COUNT(DISTINCT row_count) > 1 OR COUNT(DISTINCT fingerprint) > 1 AS differs
      FROM bqflat_totals
    )
  SELECT
    'daily_sales' AS table_name,
    is_built AS loaded,
    'efcc722c1681503c' AS config,
    1 AS partitions,
    IF(is_current AND differs, 1, 0) AS differing,
    IF(is_current AND differs, [STRUCT('all' AS part, source_rows, flat_rows)], NULL) AS differences,
    IF(is_current, 0, 1) AS pending,
    IF(is_current, ARRAY<STRING>[], ['all']) AS pending_partitions
  FROM compared
  CROSS JOIN (SELECT COUNT(*) > 0 AS is_built, COUNTIF(is_current) > 0 AS is_current FROM bqflat_built);
END;

CREATE PROCEDURE `your-project.ultracart_flat.bqflat_compare_past_costs`()
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 44dcacc94a041e4a. [bqflat worker 2399d238fe010aec]")
BEGIN
  SELECT 'past_costs' AS table_name, 'it uses CURRENT_TIMESTAMP' AS unverifiable;
END;

CREATE PROCEDURE `your-project.ultracart_flat.bqflat_compare_product_sales`()
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 2b7effbc62f64f49. [bqflat worker 1e20d24cbcecc837]")
BEGIN
  -- Compares product_sales with its SELECT, by row count and by a fingerprint of the values. It changes nothing.
  WITH
    bqflat_built AS (
      SELECT *, TO_JSON_STRING(bqflat_inputs) = TO_JSON_STRING(inputs_now) AS is_current
      FROM `your-project.ultracart_flat.load_state`
      CROSS JOIN (SELECT ARRAY(
        SELECT AS STRUCT
          input_name AS table_name,
          IFNULL(MAX(bqflat_written_at), TIMESTAMP '1970-01-01 00:00:00+00') AS written_at,
          IFNULL(MAX(bqflat_reloaded_at), TIMESTAMP '1970-01-01 00:00:00+00') AS reloaded_at
        FROM UNNEST(['order_items']) AS input_name
        LEFT JOIN `your-project.ultracart_flat.load_state` AS input ON input.table_name = input_name
        GROUP BY input_name
        ORDER BY input_name
      ) AS inputs_now)
      WHERE table_name = 'product_sales' AND bqflat_updated_at = updated_at AND bqflat_definition = 'eefee59337da28d5'
      QUALIFY ROW_NUMBER() OVER (ORDER BY updated_at DESC) = 1
    ),
    bqflat_totals AS (
      SELECT TRUE AS in_source, COUNT(*) AS row_count, IFNULL(SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(
        merchant_id,
        day,
        merchant_item_id,
        description,
        orders,
        units,
        gross_sales,
        refunds,
        net_sales
      ))) AS NUMERIC)), 0) AS fingerprint
      FROM (
-- One row for each merchant, day and product.
-- The name comes from the orders, so a product that has left the catalog keeps its sales.
SELECT
  merchant_id,
  day,
  merchant_item_id,
  MAX(description) AS description,
  COUNT(DISTINCT order_id) AS orders,
  SUM(units) AS units,
  SUM(gross_sales) AS gross_sales,
  SUM(refunds) AS refunds,
  SUM(net_sales) AS net_sales
FROM `your-project.ultracart_flat`.order_items
WHERE is_sold
GROUP BY merchant_id, day, merchant_item_id
      ) AS bqflat_model
      UNION ALL
      SELECT FALSE, COUNT(*) AS row_count, IFNULL(SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(
        merchant_id,
        day,
        merchant_item_id,
        description,
        orders,
        units,
        gross_sales,
        refunds,
        net_sales
      ))) AS NUMERIC)), 0) AS fingerprint
      FROM `your-project.ultracart_flat.product_sales` AS bqflat_model
    ),
    compared AS (
      SELECT
        SUM(IF(in_source, row_count, 0)) AS source_rows,
        SUM(IF(in_source, 0, row_count)) AS flat_rows,
        COUNT(DISTINCT row_count) > 1 OR COUNT(DISTINCT fingerprint) > 1 AS differs
      FROM bqflat_totals
    )
  SELECT
    'product_sales' AS table_name,
    is_built AS loaded,
    'd142006e375cb0b2' AS config,
    1 AS partitions,
    IF(is_current AND differs, 1, 0) AS differing,
    IF(is_current AND differs, [STRUCT('all' AS part, source_rows, flat_rows)], NULL) AS differences,
    IF(is_current, 0, 1) AS pending,
    IF(is_current, ARRAY<STRING>[], ['all']) AS pending_partitions
  FROM compared
  CROSS JOIN (SELECT COUNT(*) > 0 AS is_built, COUNTIF(is_current) > 0 AS is_current FROM bqflat_built);
END;

CREATE PROCEDURE `your-project.ultracart_flat.bqflat_compare_subscription_months`()
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 3eac0e8cf9ecc0db. [bqflat worker e2cd9b447402b1de]")
BEGIN
  -- Compares subscription_months with its SELECT, by row count and by a fingerprint of the values. It changes nothing.
  WITH
    bqflat_built AS (
      SELECT *, TO_JSON_STRING(bqflat_inputs) = TO_JSON_STRING(inputs_now) AS is_current
      FROM `your-project.ultracart_flat.load_state`
      CROSS JOIN (SELECT ARRAY(
        SELECT AS STRUCT
          input_name AS table_name,
          IFNULL(MAX(bqflat_written_at), TIMESTAMP '1970-01-01 00:00:00+00') AS written_at,
          IFNULL(MAX(bqflat_reloaded_at), TIMESTAMP '1970-01-01 00:00:00+00') AS reloaded_at
        FROM UNNEST(['subscriptions']) AS input_name
        LEFT JOIN `your-project.ultracart_flat.load_state` AS input ON input.table_name = input_name
        GROUP BY input_name
        ORDER BY input_name
      ) AS inputs_now)
      WHERE table_name = 'subscription_months' AND bqflat_updated_at = updated_at AND bqflat_definition = 'dc95a8147ceb2495'
      QUALIFY ROW_NUMBER() OVER (ORDER BY updated_at DESC) = 1
    ),
    bqflat_totals AS (
      SELECT TRUE AS in_source, COUNT(*) AS row_count, IFNULL(SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(
        merchant_id,
        month,
        active_at_start,
        started,
        ended,
        active_at_end,
        churned,
        churn
      ))) AS NUMERIC)), 0) AS fingerprint
      FROM (
-- One row for each merchant and month.
WITH spans AS (
  SELECT
    merchant_id,
    DATE_TRUNC(start_day, MONTH) AS start_month,
    DATE_TRUNC(end_day, MONTH) AS end_month,
    DATE_TRUNC(IFNULL(end_day, last_order_day), MONTH) AS latest_month,
    -- One that ran its course, or went on as another subscription, has ended but is not lost.
    state IN ('canceled', 'disabled') AS is_lost
  FROM `your-project.ultracart_flat`.subscriptions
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
      ) AS bqflat_model
      UNION ALL
      SELECT FALSE, COUNT(*) AS row_count, IFNULL(SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(
        merchant_id,
        month,
        active_at_start,
        started,
        ended,
        active_at_end,
        churned,
        churn
      ))) AS NUMERIC)), 0) AS fingerprint
      FROM `your-project.ultracart_flat.subscription_months` AS bqflat_model
    ),
    compared AS (
      SELECT
        SUM(IF(in_source, row_count, 0)) AS source_rows,
        SUM(IF(in_source, 0, row_count)) AS flat_rows,
        COUNT(DISTINCT row_count) > 1 OR COUNT(DISTINCT fingerprint) > 1 AS differs
      FROM bqflat_totals
    )
  SELECT
    'subscription_months' AS table_name,
    is_built AS loaded,
    '2d23b5cef7146c62' AS config,
    1 AS partitions,
    IF(is_current AND differs, 1, 0) AS differing,
    IF(is_current AND differs, [STRUCT('all' AS part, source_rows, flat_rows)], NULL) AS differences,
    IF(is_current, 0, 1) AS pending,
    IF(is_current, ARRAY<STRING>[], ['all']) AS pending_partitions
  FROM compared
  CROSS JOIN (SELECT COUNT(*) > 0 AS is_built, COUNTIF(is_current) > 0 AS is_current FROM bqflat_built);
END;

CREATE PROCEDURE `your-project.ultracart_flat.bqflat_compare_weekly_orders`()
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 7b9fa3eed6ebf7a4. [bqflat worker e011be9e9f8bd8b1]")
BEGIN
  -- Compares weekly_orders with its SELECT, by row count and by a fingerprint of the values. It changes nothing.
  WITH
    bqflat_built AS (
      SELECT *, TO_JSON_STRING(bqflat_inputs) = TO_JSON_STRING(inputs_now) AS is_current
      FROM `your-project.ultracart_flat.load_state`
      CROSS JOIN (SELECT ARRAY(
        SELECT AS STRUCT
          input_name AS table_name,
          IFNULL(MAX(bqflat_written_at), TIMESTAMP '1970-01-01 00:00:00+00') AS written_at,
          IFNULL(MAX(bqflat_reloaded_at), TIMESTAMP '1970-01-01 00:00:00+00') AS reloaded_at
        FROM UNNEST(['orders']) AS input_name
        LEFT JOIN `your-project.ultracart_flat.load_state` AS input ON input.table_name = input_name
        GROUP BY input_name
        ORDER BY input_name
      ) AS inputs_now)
      WHERE table_name = 'weekly_orders' AND bqflat_updated_at = updated_at AND bqflat_definition = 'a193d5f2dd754a6e'
      QUALIFY ROW_NUMBER() OVER (ORDER BY updated_at DESC) = 1
    ),
    bqflat_totals AS (
      SELECT TRUE AS in_source, COUNT(*) AS row_count, IFNULL(SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(
        partition_date,
        orders,
        total
      ))) AS NUMERIC)), 0) AS fingerprint
      FROM (
SELECT partition_date, COUNT(*) AS orders, SUM(total) AS total FROM `your-project.ultracart_flat`.orders GROUP BY partition_date
      ) AS bqflat_model
      UNION ALL
      SELECT FALSE, COUNT(*) AS row_count, IFNULL(SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(
        partition_date,
        orders,
        total
      ))) AS NUMERIC)), 0) AS fingerprint
      FROM `your-project.ultracart_flat.weekly_orders` AS bqflat_model
    ),
    compared AS (
      SELECT
        SUM(IF(in_source, row_count, 0)) AS source_rows,
        SUM(IF(in_source, 0, row_count)) AS flat_rows,
        COUNT(DISTINCT row_count) > 1 OR COUNT(DISTINCT fingerprint) > 1 AS differs
      FROM bqflat_totals
    )
  SELECT
    'weekly_orders' AS table_name,
    is_built AS loaded,
    'ede4e445e9ffad0a' AS config,
    1 AS partitions,
    IF(is_current AND differs, 1, 0) AS differing,
    IF(is_current AND differs, [STRUCT('all' AS part, source_rows, flat_rows)], NULL) AS differences,
    IF(is_current, 0, 1) AS pending,
    IF(is_current, ARRAY<STRING>[], ['all']) AS pending_partitions
  FROM compared
  CROSS JOIN (SELECT COUNT(*) > 0 AS is_built, COUNTIF(is_current) > 0 AS is_current FROM bqflat_built);
END;

CREATE PROCEDURE `your-project.ultracart_flat.bqflat_refresh_ad_costs`(table_names ARRAY<STRING>, full_reload BOOL, redo ARRAY<STRING>)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 0d959f66ea5e710f. [bqflat worker 1840161b99fab68a]")
BEGIN
  -- Brings the named tables up to date with ad_costs, all or nothing: an error rolls the transaction back.
  -- redo names partitions to rewrite even if they have not changed, or is ['all'].

  -- The tables, each with a hash of what it holds and a hash of the YAML that it came from.
  DECLARE definitions ARRAY<STRUCT<table_name STRING, definition STRING, config STRING>> DEFAULT [
    ('ad_costs', 'd2a9a0ef588a1143', 'ae2be28741ed3627')
  ];
  DECLARE changed_partitions ARRAY<STRING>;
  DECLARE found STRUCT<
    has_lock_row BOOL,
    loaded_tables ARRAY<STRING>,
    stored_rows ARRAY<STRUCT<table_name STRING, row_count INT64>>,
    since DATETIME,
    digests ARRAY<NUMERIC>,
    has_null_cursor BOOL
  >;
  DECLARE batch STRUCT<changed BOOL, digest NUMERIC, watermark DATETIME, key_count INT64>;
  DECLARE held_keys INT64;
  -- A column would win over a variable of the same name, hence the prefix.
  DECLARE bqflat_since, bqflat_read_from DATETIME;
  DECLARE row_counts ARRAY<STRUCT<table_name STRING, row_count INT64>>;
  DECLARE to_reload, to_write ARRAY<STRING>;
  DECLARE deleted, inserted INT64;
  DECLARE written ARRAY<STRUCT<table_name STRING, rows_deleted INT64, rows_inserted INT64>> DEFAULT [];
  DECLARE bqflat_offending ARRAY<INT64>;
  DECLARE bqflat_warnings ARRAY<STRUCT<table_name STRING, message STRING>> DEFAULT [];

  BEGIN TRANSACTION;

  -- 1. Copy the newest row of each key that changed since the watermark, less the look-back.
  SET found = (
    WITH
      -- A state row is valid only if bqflat wrote it last, under the table's present definition.
      loaded AS (
        SELECT state.table_name, watermark, updated_at, bqflat_digests, bqflat_view_digests, bqflat_keys, bqflat_rows
        FROM `your-project.ultracart_flat.load_state` AS state
        CROSS JOIN UNNEST(definitions) AS defined
        WHERE state.table_name = defined.table_name
          AND state.table_name IN UNNEST(table_names)
          AND bqflat_updated_at = updated_at
          AND bqflat_definition = defined.definition
        QUALIFY ROW_NUMBER() OVER (PARTITION BY state.table_name ORDER BY updated_at DESC) = 1
      )
    SELECT AS STRUCT
      EXISTS(SELECT 1 FROM `your-project.ultracart_flat.load_state` WHERE table_name = '(bqflat lock)') AS has_lock_row,
      ARRAY(SELECT table_name FROM loaded) AS loaded_tables,
      ARRAY(SELECT AS STRUCT table_name, bqflat_rows AS row_count FROM loaded WHERE bqflat_rows IS NOT NULL) AS stored_rows,
      (SELECT DATETIME_SUB(GREATEST(MIN(watermark), DATETIME_ADD(DATETIME '0001-01-01', INTERVAL 4320 MINUTE)), INTERVAL 4320 MINUTE) FROM loaded) AS since,
      ARRAY(SELECT DISTINCT digest FROM loaded CROSS JOIN UNNEST(bqflat_digests)) AS digests,
      EXISTS(SELECT 1 FROM `demo-ads.raw.costs` AS bqflat_view WHERE updated_at IS NULL) AS has_null_cursor
  );
  IF NOT found.has_lock_row THEN
    RAISE USING MESSAGE = 'bqflat[not_applied] load_state has lost the row that keeps two runs apart.';
  END IF;

  -- 2. Choose the tables to write. One is loaded in full if it has no valid state row,
  --    or if someone else has added or deleted rows. Counting them is free.
  SET (row_counts, to_reload) = (
    SELECT AS STRUCT
      ARRAY_AGG(counted),
      ARRAY_AGG(IF(
        full_reload
        OR 'all' IN UNNEST(redo)
        OR counted.table_name NOT IN UNNEST(found.loaded_tables)
        OR counted.row_count != stored.row_count,
        counted.table_name, NULL
      ) IGNORE NULLS)
    FROM UNNEST(ARRAY<STRUCT<table_name STRING, row_count INT64>>[
      ('ad_costs', (SELECT COUNT(*) FROM `your-project.ultracart_flat.ad_costs`))
    ]) AS counted
    LEFT JOIN (SELECT * FROM UNNEST(found.stored_rows)) AS stored ON stored.table_name = counted.table_name
    WHERE counted.table_name IN UNNEST(table_names)
  );
  SET to_reload = IFNULL(to_reload, ARRAY<STRING>[]);
  IF ARRAY_LENGTH(to_reload) > 0 THEN
    -- A full load is dear, so it takes the lock first. A rival run is then cancelled in its place.
    UPDATE `your-project.ultracart_flat.load_state` SET updated_at = CURRENT_TIMESTAMP() WHERE table_name = '(bqflat lock)';
  END IF;
  SET bqflat_since = IF(ARRAY_LENGTH(to_reload) > 0 OR found.since IS NULL, DATETIME '0001-01-01', found.since);
  -- A row without a cursor is always in the batch, unless its key has a row with one, of any age.
  SET bqflat_read_from = IF(found.has_null_cursor, DATETIME '0001-01-01', bqflat_since);
  CREATE TEMP TABLE bqflat_batch AS
  SELECT id, updated_at, campaign, cost
  FROM `demo-ads.raw.costs` AS bqflat_view
  WHERE (updated_at >= TIMESTAMP(bqflat_read_from, 'UTC') OR updated_at IS NULL)
  QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY updated_at DESC, TO_JSON_STRING(STRUCT(id, updated_at, campaign, cost))) = 1
    AND (updated_at >= TIMESTAMP(bqflat_since, 'UTC') OR updated_at IS NULL);

  -- Figures can be restated without a new cursor, so the batch is compared by its content.
  -- The digest to store is that of the rows which the next batch will hold again.
  SET batch = (
    SELECT AS STRUCT
      (ARRAY_LENGTH(found.digests) = 1 AND IFNULL(SUM(row_hash), 0) IN UNNEST(found.digests)) IS NOT TRUE AS changed,
      IFNULL(SUM(IF(cursor_value < TIMESTAMP(DATETIME_SUB(GREATEST(newest, DATETIME_ADD(DATETIME '0001-01-01', INTERVAL 4320 MINUTE)), INTERVAL 4320 MINUTE), 'UTC'), 0, row_hash)), 0) AS digest,
      IFNULL(MAX(newest), DATETIME '1970-01-01') AS watermark,
      COUNT(*) AS key_count
    FROM (
      SELECT
        CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC) AS row_hash,
        updated_at AS cursor_value,
        MAX(IF(DATETIME(updated_at, 'UTC') <= CURRENT_DATETIME('UTC'), DATETIME(updated_at, 'UTC'), NULL)) OVER () AS newest
      FROM bqflat_batch AS bqflat_row
    )
  );
  SET changed_partitions = IF(batch.changed, ['recent'], ARRAY<STRING>[]);
  SET to_write = IF(ARRAY_LENGTH(changed_partitions) > 0, table_names, to_reload);

  -- 3. Replace the rows of ad_costs.
  IF 'ad_costs' IN UNNEST(to_write) THEN
    -- A master table keeps the keys that its source has lost, so even a full load replaces only those of the batch.
    DELETE FROM `your-project.ultracart_flat.ad_costs` AS bqflat_flat
    WHERE TO_JSON_STRING(STRUCT(id)) IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM bqflat_batch);
    SET deleted = @@row_count;

    INSERT INTO `your-project.ultracart_flat.ad_costs` (
      id, updated_at, campaign, cost
    )
    SELECT
      ad_costs.id,
      ad_costs.updated_at,
      ad_costs.campaign,
      ad_costs.cost
    FROM bqflat_batch AS ad_costs;
    SET inserted = @@row_count;
    SET written = ARRAY_CONCAT(written, [STRUCT('ad_costs' AS table_name, deleted AS rows_deleted, inserted AS rows_inserted)]);
  END IF;

  -- 4. Check ad_costs.
  IF 'ad_costs' IN UNNEST(to_write) THEN
    -- A master table keeps the keys that its source has lost, so even a full load replaces only those of the batch.
    SET bqflat_offending = [
      (SELECT COUNT(*) FROM `your-project.ultracart_flat.ad_costs` AS ad_costs WHERE TO_JSON_STRING(STRUCT(id)) IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM bqflat_batch) AND (cost < 0))
    ];
    IF bqflat_offending[OFFSET(0)] > 0 THEN
      RAISE USING MESSAGE = FORMAT('bqflat[check_failed] The check "%s" on %s found offending rows: %d.',
        'Costs are not negative', 'ad_costs', bqflat_offending[OFFSET(0)]);
    END IF;
  END IF;

  DROP TABLE bqflat_batch;
  -- 5. Write the state. BigQuery locks by table, and the lock row makes sure that a row
  --    is always updated, so of two runs that overlap only one can commit.
  IF ARRAY_LENGTH(to_write) > 0 OR ARRAY_LENGTH(found.stored_rows) < ARRAY_LENGTH(found.loaded_tables) THEN
    MERGE `your-project.ultracart_flat.load_state` AS state
    USING (
      SELECT
        defined.table_name,
        defined.definition,
        'demo-ads.raw.costs' AS source,
        [STRUCT('recent' AS part, batch.digest AS digest)] AS digests,
        ARRAY<STRUCT<part STRING, digest NUMERIC>>[] AS view_digests,
        CAST(NULL AS INT64) AS key_count,
        counted.row_count - IFNULL(changes.rows_deleted, 0) + IFNULL(changes.rows_inserted, 0) AS row_count,
        IF(defined.table_name IN UNNEST(to_write), CURRENT_TIMESTAMP(), NULL) AS written_at,
        IF(defined.table_name IN UNNEST(to_reload) OR ARRAY_LENGTH(redo) > 0, CURRENT_TIMESTAMP(), NULL) AS reloaded_at
      FROM UNNEST(definitions) AS defined
      JOIN (SELECT * FROM UNNEST(row_counts)) AS counted ON counted.table_name = defined.table_name
      LEFT JOIN (SELECT * FROM UNNEST(written)) AS changes ON changes.table_name = defined.table_name
      WHERE defined.table_name IN UNNEST(table_names)
      UNION ALL
      SELECT '(bqflat lock)', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
    ) AS fresh
    ON state.table_name = fresh.table_name
    WHEN MATCHED THEN
      UPDATE SET
        watermark = batch.watermark,
        updated_at = CURRENT_TIMESTAMP(),
        bqflat_updated_at = CURRENT_TIMESTAMP(),
        bqflat_definition = fresh.definition,
        bqflat_source = fresh.source,
        bqflat_digests = fresh.digests,
        bqflat_view_digests = fresh.view_digests,
        bqflat_keys = fresh.key_count,
        bqflat_rows = fresh.row_count,
        bqflat_written_at = IFNULL(fresh.written_at, state.bqflat_written_at),
        bqflat_reloaded_at = IFNULL(fresh.reloaded_at, state.bqflat_reloaded_at)
    WHEN NOT MATCHED THEN
      INSERT (
        table_name, watermark, updated_at, bqflat_updated_at, bqflat_definition, bqflat_source,
        bqflat_digests, bqflat_view_digests, bqflat_keys, bqflat_rows, bqflat_written_at, bqflat_reloaded_at
      )
      VALUES (
        fresh.table_name, batch.watermark, CURRENT_TIMESTAMP(), CURRENT_TIMESTAMP(), fresh.definition, fresh.source,
        fresh.digests, fresh.view_digests, fresh.key_count, fresh.row_count, fresh.written_at, fresh.reloaded_at
      );
  END IF;
  COMMIT TRANSACTION;

  -- Report what was done.
  SELECT
    defined.table_name,
    defined.table_name IN UNNEST(to_write) AS refreshed,
    defined.table_name IN UNNEST(to_reload) AS reloaded,
    IFNULL(changes.rows_deleted, 0) AS rows_deleted,
    IFNULL(changes.rows_inserted, 0) AS rows_inserted,
    IF(defined.table_name IN UNNEST(to_reload), IFNULL(stored.row_count - counted.row_count, 0), 0) AS rows_missing,
    batch.watermark AS watermark,
    defined.config,
    bqflat_warnings AS warnings
  FROM UNNEST(definitions) AS defined
  JOIN (SELECT * FROM UNNEST(row_counts)) AS counted ON counted.table_name = defined.table_name
  LEFT JOIN (SELECT * FROM UNNEST(written)) AS changes ON changes.table_name = defined.table_name
  LEFT JOIN (SELECT * FROM UNNEST(found.stored_rows)) AS stored ON stored.table_name = defined.table_name
  WHERE defined.table_name IN UNNEST(table_names);
END;

CREATE PROCEDURE `your-project.ultracart_flat.bqflat_refresh_uc_auto_orders`(table_names ARRAY<STRING>, full_reload BOOL, redo ARRAY<STRING>)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 558b093c43a911b1. [bqflat worker 8b723621ca4dad18]")
BEGIN
  -- Brings the named tables up to date with uc_auto_orders, all or nothing: an error rolls the transaction back.
  -- redo names partitions to rewrite even if they have not changed, or is ['all'].

  -- The tables, each with a hash of what it holds and a hash of the YAML that it came from.
  DECLARE definitions ARRAY<STRUCT<table_name STRING, definition STRING, config STRING>> DEFAULT [
    ('subscriptions', '6a2934ccb8d2a7e5', '51af1914e39a9bd6')
  ];
  DECLARE changed_partitions ARRAY<STRING>;
  DECLARE found STRUCT<
    has_lock_row BOOL,
    loaded_tables ARRAY<STRING>,
    stored_rows ARRAY<STRUCT<table_name STRING, row_count INT64>>,
    watermark DATETIME,
    view_keys INT64,
    log_keys INT64,
    deleted_keys INT64,
    previous_keys INT64
  >;
  -- A variable holds 1 MB, so each long list has its own.
  DECLARE new_digests, new_view_digests ARRAY<STRUCT<part STRING, digest NUMERIC>>;
  -- A column would win over a variable of the same name, hence the prefix.
  DECLARE bqflat_changed ARRAY<INT64>;
  DECLARE bqflat_null_changed, by_bucket BOOL;
  DECLARE row_counts ARRAY<STRUCT<table_name STRING, row_count INT64>>;
  DECLARE to_reload, to_write ARRAY<STRING>;
  DECLARE deleted, inserted INT64;
  DECLARE written ARRAY<STRUCT<table_name STRING, rows_deleted INT64, rows_inserted INT64>> DEFAULT [];
  DECLARE bqflat_offending ARRAY<INT64>;
  DECLARE bqflat_warnings ARRAY<STRUCT<table_name STRING, message STRING>> DEFAULT [];

  BEGIN TRANSACTION;

  -- 1. Find the partitions that changed, in the log or in the view. This reads only keys.
  SET (changed_partitions, new_digests, new_view_digests, found) = (
    WITH
      -- A state row is valid only if bqflat wrote it last, under the table's present definition.
      loaded AS (
        SELECT state.table_name, watermark, updated_at, bqflat_digests, bqflat_view_digests, bqflat_keys, bqflat_rows
        FROM `your-project.ultracart_flat.load_state` AS state
        CROSS JOIN UNNEST(definitions) AS defined
        WHERE state.table_name = defined.table_name
          AND state.table_name IN UNNEST(table_names)
          AND bqflat_updated_at = updated_at
          AND bqflat_definition = defined.definition
        QUALIFY ROW_NUMBER() OVER (PARTITION BY state.table_name ORDER BY updated_at DESC) = 1
      ),
      versions AS (
        SELECT
          IFNULL(CAST(partition_oid AS STRING), 'NULL') AS partition_id,
          TO_JSON_STRING(STRUCT(merchant_id, auto_order_oid)) AS row_key,
          RecordTime AS record_time,
          IsDelete IS TRUE AS is_marker
        FROM `ultracart-dw-demo.ultracart_dw_streaming.uc_auto_order_streaming` AS bqflat_log
      ),
      -- Each key's newest row in each partition.
      newest_versions AS (
        SELECT
          *,
          MAX(record_time) OVER (PARTITION BY row_key) AS newest_anywhere,
          COUNT(*) OVER (PARTITION BY row_key, record_time) AS tied_rows,
          COUNTIF(is_marker) OVER (PARTITION BY row_key, record_time) AS tied_markers
        FROM versions
        WHERE TRUE
        QUALIFY ROW_NUMBER() OVER (PARTITION BY row_key, partition_id ORDER BY record_time DESC, is_marker) = 1
      ),
      unfolded AS (
        SELECT
          'log' AS side,
          partition_id,
          -- A digest depends on no clock, so late rows, bad clocks and cleared markers all show in it. A key's
          -- hash also changes when it gets a newer row in another partition, or a second row with the same time.
          SUM(IF(is_marker, NULL, CAST(FARM_FINGERPRINT(TO_JSON_STRING(
            STRUCT(row_key, record_time AS stamp, newest_anywhere, tied_rows, tied_markers)
          )) AS NUMERIC))) AS digest,
          COUNTIF(record_time = newest_anywhere AND tied_markers = 0) AS key_count,
          COUNTIF(record_time = newest_anywhere AND is_marker) AS marker_count,
          MAX(record_time) AS latest,
          MAX(IF(record_time <= CURRENT_DATETIME('UTC'), record_time, NULL)) AS watermark
        FROM newest_versions
        GROUP BY partition_id
        UNION ALL
        -- Rows are copied from the view, so its keys count too. If it lacks some for a while, they come back with it.
        SELECT 'view', partition_id, SUM(CAST(FARM_FINGERPRINT(row_key) AS NUMERIC)), COUNT(*), 0, NULL, NULL
        FROM (
          SELECT IFNULL(CAST(partition_oid AS STRING), 'NULL') AS partition_id, TO_JSON_STRING(STRUCT(merchant_id, auto_order_oid)) AS row_key
          FROM `ultracart-dw-demo.ultracart_dw.uc_auto_orders` AS bqflat_view
        )
        GROUP BY partition_id
      ),
      -- A variable holds 1 MB, so past 5000 values they are folded into buckets.
      readings AS (
        SELECT
          side,
          bucket AS partition_id,
          SUM(digest) AS digest,
          SUM(key_count) AS key_count,
          SUM(marker_count) AS marker_count,
          MAX(latest) AS latest,
          MAX(watermark) AS watermark
        FROM (
          SELECT *, IF(COUNT(*) OVER (PARTITION BY side) > 5000 AND partition_id != 'NULL',
            FORMAT('bucket %d', MOD(SAFE_CAST(partition_id AS INT64), 1024)), partition_id) AS bucket
          FROM unfolded
        )
        GROUP BY side, bucket
      ),
      -- Today's digests beside the stored ones. A digest is live if its partition has it today.
      compared AS (
        SELECT
          side,
          partition_id,
          digest,
          LOGICAL_OR(is_live) AS live,
          COUNTIF(is_stored) AS stored_by,
          SUM(key_count) AS key_count,
          SUM(marker_count) AS marker_count,
          MAX(latest) AS latest,
          MAX(watermark) AS watermark
        FROM (
          SELECT *, digest IS NOT NULL AS is_live, FALSE AS is_stored FROM readings
          UNION ALL
          SELECT 'log', part, digest, 0, 0, NULL, NULL, FALSE, TRUE FROM loaded CROSS JOIN UNNEST(bqflat_digests)
          UNION ALL
          SELECT 'view', part, digest, 0, 0, NULL, NULL, FALSE, TRUE FROM loaded CROSS JOIN UNNEST(bqflat_view_digests)
        )
        GROUP BY side, partition_id, digest
      ),
      -- A partition has changed unless every loaded table has stored its live digest, and no other.
      -- A table that an earlier release loaded has yet to store the view's.
      judged AS (
        SELECT *, IF(side = 'view', stored_by != IF(live, tables_with_keys, 0), stored_by != IF(live, table_count, 0)) AS changed
        FROM compared
        CROSS JOIN (
          SELECT COUNT(*) AS table_count, COUNT(bqflat_keys) AS tables_with_keys
          FROM loaded
        )
      )
    SELECT AS STRUCT
      ARRAY_AGG(DISTINCT IF(changed, partition_id, NULL) IGNORE NULLS) AS changed_partitions,
      ARRAY_AGG(IF(live AND side = 'log', STRUCT(partition_id AS part, digest), NULL) IGNORE NULLS) AS new_digests,
      ARRAY_AGG(IF(live AND side = 'view', STRUCT(partition_id AS part, digest), NULL) IGNORE NULLS) AS new_view_digests,
      STRUCT(
        EXISTS(SELECT 1 FROM `your-project.ultracart_flat.load_state` WHERE table_name = '(bqflat lock)') AS has_lock_row,
        ARRAY(SELECT table_name FROM loaded) AS loaded_tables,
        ARRAY(SELECT AS STRUCT table_name, bqflat_rows AS row_count FROM loaded WHERE bqflat_rows IS NOT NULL) AS stored_rows,
        IFNULL(MAX(watermark), DATETIME '1970-01-01') AS watermark,
        IFNULL(SUM(IF(side = 'view', key_count, 0)), 0) AS view_keys,
        IFNULL(SUM(IF(side = 'log', key_count, 0)), 0) AS log_keys,
        IFNULL(SUM(marker_count), 0) AS deleted_keys,
        (
          SELECT MAX(bqflat_keys) FROM `your-project.ultracart_flat.load_state`
          WHERE table_name IN UNNEST(table_names)
            AND table_name IN UNNEST(['subscriptions'])
            AND bqflat_source = 'ultracart-dw-demo.uc_auto_orders'
        ) AS previous_keys
      ) AS found
    FROM judged
  );
  IF NOT found.has_lock_row THEN
    RAISE USING MESSAGE = 'bqflat[not_applied] load_state has lost the row that keeps two runs apart.';
  END IF;

  -- A view that has lost most of its keys is more likely broken than right.
  IF full_reload IS NOT TRUE AND ('subscriptions' IN UNNEST(table_names)) THEN
    IF found.view_keys = 0 AND found.log_keys > 0 AND IFNULL(found.previous_keys, 1) > 0 THEN
      RAISE USING MESSAGE = FORMAT('bqflat[row_guard] %s has no rows, while its change log has %d live keys.',
        'ultracart-dw-demo.ultracart_dw.uc_auto_orders', found.log_keys);
    END IF;
    IF found.view_keys * 2 < found.previous_keys AND (
      found.view_keys * 2 < found.log_keys
      OR found.previous_keys - found.view_keys >= 1000
      OR found.previous_keys - found.view_keys - found.deleted_keys >= 100
    ) THEN
      RAISE USING MESSAGE = FORMAT('bqflat[row_guard] %s has lost most of its keys: it has %d of %d.',
        'ultracart-dw-demo.ultracart_dw.uc_auto_orders', found.view_keys, found.previous_keys);
    END IF;
  END IF;

  -- 2. Choose the tables to write. One is loaded in full if it has no valid state row,
  --    or if someone else has added or deleted rows. Counting them is free.
  SET (row_counts, to_reload) = (
    SELECT AS STRUCT
      ARRAY_AGG(counted),
      ARRAY_AGG(IF(
        full_reload
        OR 'all' IN UNNEST(redo)
        OR counted.table_name NOT IN UNNEST(found.loaded_tables)
        OR counted.row_count != stored.row_count,
        counted.table_name, NULL
      ) IGNORE NULLS)
    FROM UNNEST(ARRAY<STRUCT<table_name STRING, row_count INT64>>[
      ('subscriptions', (SELECT COUNT(*) FROM `your-project.ultracart_flat.subscriptions`))
    ]) AS counted
    LEFT JOIN (SELECT * FROM UNNEST(found.stored_rows)) AS stored ON stored.table_name = counted.table_name
    WHERE counted.table_name IN UNNEST(table_names)
  );
  SET to_reload = IFNULL(to_reload, ARRAY<STRING>[]);
  IF ARRAY_LENGTH(to_reload) > 0 THEN
    -- A full load is dear, so it takes the lock first. A rival run is then cancelled in its place.
    UPDATE `your-project.ultracart_flat.load_state` SET updated_at = CURRENT_TIMESTAMP() WHERE table_name = '(bqflat lock)';
  END IF;
  SET changed_partitions = ARRAY_CONCAT(IFNULL(changed_partitions, ARRAY<STRING>[]), IFNULL(redo, ARRAY<STRING>[]));
  IF ARRAY_LENGTH(changed_partitions) > 0 THEN
    -- The changed partitions again, as values that BigQuery can prune by.
    SET bqflat_null_changed = 'NULL' IN UNNEST(changed_partitions);
    SET by_bucket = EXISTS(SELECT 1 FROM UNNEST(changed_partitions) AS partition_id WHERE STARTS_WITH(partition_id, 'bucket '));
    SET bqflat_changed = ARRAY(
      SELECT DISTINCT IF(by_bucket, MOD(number, 1024), number)
      FROM (SELECT SAFE_CAST(REPLACE(partition_id, 'bucket ', '') AS INT64) AS number FROM UNNEST(changed_partitions) AS partition_id)
      WHERE number IS NOT NULL
    );
  END IF;
  SET to_write = IF(ARRAY_LENGTH(changed_partitions) > 0, table_names, to_reload);

  -- 3. Replace the rows of subscriptions.
  IF 'subscriptions' IN UNNEST(to_write) THEN
    IF 'subscriptions' IN UNNEST(to_reload) THEN
      SET deleted = (SELECT COUNT(*) FROM `your-project.ultracart_flat.subscriptions`);
      TRUNCATE TABLE `your-project.ultracart_flat.subscriptions`;

      INSERT INTO `your-project.ultracart_flat.subscriptions` (
        merchant_id, auto_order_oid, partition_oid, original_order_id, customer, sales, state, first_order_dts,
        last_order_dts, end_dts, start_day, last_order_day, end_day
      )
      SELECT
        uc_auto_orders.merchant_id,
        uc_auto_orders.auto_order_oid,
        uc_auto_orders.partition_oid,
        uc_auto_orders.original_order_id,
        COALESCE( NULLIF(uc_auto_orders.original_order.customer_profile.email_hash, ''), NULLIF(uc_auto_orders.original_order.billing.email_hash, '')) AS customer,
        IF(uc_auto_orders.original_order.payment.payment_dts IS NOT NULL AND uc_auto_orders.original_order.payment.test_order IS NOT TRUE, 1, 0) + (SELECT COUNT(*) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal WHERE renewal.payment.payment_dts IS NOT NULL AND renewal.payment.test_order IS NOT TRUE) AS sales,
        CASE WHEN uc_auto_orders.status = 'merged' OR uc_auto_orders.merged_dts IS NOT NULL THEN 'merged' WHEN uc_auto_orders.completed THEN 'completed' WHEN uc_auto_orders.status = 'active' AND uc_auto_orders.enabled IS NOT FALSE THEN 'active' WHEN uc_auto_orders.cancel_upgrade OR uc_auto_orders.cancel_downgrade THEN 'replaced' WHEN uc_auto_orders.status IN ('canceled', 'disabled') THEN uc_auto_orders.status WHEN uc_auto_orders.canceled_dts IS NOT NULL THEN 'canceled' WHEN uc_auto_orders.disabled_dts IS NOT NULL OR NOT uc_auto_orders.enabled THEN 'disabled' ELSE 'active' END AS state,
        COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal)) AS first_order_dts,
        COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal)))) AS last_order_dts,
        CASE WHEN (CASE WHEN uc_auto_orders.status = 'merged' OR uc_auto_orders.merged_dts IS NOT NULL THEN 'merged' WHEN uc_auto_orders.completed THEN 'completed' WHEN uc_auto_orders.status = 'active' AND uc_auto_orders.enabled IS NOT FALSE THEN 'active' WHEN uc_auto_orders.cancel_upgrade OR uc_auto_orders.cancel_downgrade THEN 'replaced' WHEN uc_auto_orders.status IN ('canceled', 'disabled') THEN uc_auto_orders.status WHEN uc_auto_orders.canceled_dts IS NOT NULL THEN 'canceled' WHEN uc_auto_orders.disabled_dts IS NOT NULL OR NOT uc_auto_orders.enabled THEN 'disabled' ELSE 'active' END) = 'active' THEN NULL WHEN uc_auto_orders.disabled_dts >= (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) THEN uc_auto_orders.disabled_dts WHEN uc_auto_orders.canceled_dts >= (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) THEN uc_auto_orders.canceled_dts WHEN uc_auto_orders.merged_dts >= (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) THEN uc_auto_orders.merged_dts ELSE (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) END AS end_dts,
        DATE(TIMESTAMP((COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal)))), 'America/New_York') AS start_day,
        DATE(TIMESTAMP((COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal)))))), 'America/New_York') AS last_order_day,
        DATE(TIMESTAMP((CASE WHEN (CASE WHEN uc_auto_orders.status = 'merged' OR uc_auto_orders.merged_dts IS NOT NULL THEN 'merged' WHEN uc_auto_orders.completed THEN 'completed' WHEN uc_auto_orders.status = 'active' AND uc_auto_orders.enabled IS NOT FALSE THEN 'active' WHEN uc_auto_orders.cancel_upgrade OR uc_auto_orders.cancel_downgrade THEN 'replaced' WHEN uc_auto_orders.status IN ('canceled', 'disabled') THEN uc_auto_orders.status WHEN uc_auto_orders.canceled_dts IS NOT NULL THEN 'canceled' WHEN uc_auto_orders.disabled_dts IS NOT NULL OR NOT uc_auto_orders.enabled THEN 'disabled' ELSE 'active' END) = 'active' THEN NULL WHEN uc_auto_orders.disabled_dts >= (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) THEN uc_auto_orders.disabled_dts WHEN uc_auto_orders.canceled_dts >= (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) THEN uc_auto_orders.canceled_dts WHEN uc_auto_orders.merged_dts >= (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) THEN uc_auto_orders.merged_dts ELSE (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) END)), 'America/New_York') AS end_day
      FROM `ultracart-dw-demo.ultracart_dw.uc_auto_orders` AS uc_auto_orders;
      SET inserted = @@row_count;
    ELSEIF by_bucket THEN
      DELETE FROM `your-project.ultracart_flat.subscriptions` AS bqflat_flat
      WHERE (MOD(partition_oid, 1024) IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND partition_oid IS NULL));
      SET deleted = @@row_count;

      INSERT INTO `your-project.ultracart_flat.subscriptions` (
        merchant_id, auto_order_oid, partition_oid, original_order_id, customer, sales, state, first_order_dts,
        last_order_dts, end_dts, start_day, last_order_day, end_day
      )
      SELECT
        uc_auto_orders.merchant_id,
        uc_auto_orders.auto_order_oid,
        uc_auto_orders.partition_oid,
        uc_auto_orders.original_order_id,
        COALESCE( NULLIF(uc_auto_orders.original_order.customer_profile.email_hash, ''), NULLIF(uc_auto_orders.original_order.billing.email_hash, '')) AS customer,
        IF(uc_auto_orders.original_order.payment.payment_dts IS NOT NULL AND uc_auto_orders.original_order.payment.test_order IS NOT TRUE, 1, 0) + (SELECT COUNT(*) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal WHERE renewal.payment.payment_dts IS NOT NULL AND renewal.payment.test_order IS NOT TRUE) AS sales,
        CASE WHEN uc_auto_orders.status = 'merged' OR uc_auto_orders.merged_dts IS NOT NULL THEN 'merged' WHEN uc_auto_orders.completed THEN 'completed' WHEN uc_auto_orders.status = 'active' AND uc_auto_orders.enabled IS NOT FALSE THEN 'active' WHEN uc_auto_orders.cancel_upgrade OR uc_auto_orders.cancel_downgrade THEN 'replaced' WHEN uc_auto_orders.status IN ('canceled', 'disabled') THEN uc_auto_orders.status WHEN uc_auto_orders.canceled_dts IS NOT NULL THEN 'canceled' WHEN uc_auto_orders.disabled_dts IS NOT NULL OR NOT uc_auto_orders.enabled THEN 'disabled' ELSE 'active' END AS state,
        COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal)) AS first_order_dts,
        COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal)))) AS last_order_dts,
        CASE WHEN (CASE WHEN uc_auto_orders.status = 'merged' OR uc_auto_orders.merged_dts IS NOT NULL THEN 'merged' WHEN uc_auto_orders.completed THEN 'completed' WHEN uc_auto_orders.status = 'active' AND uc_auto_orders.enabled IS NOT FALSE THEN 'active' WHEN uc_auto_orders.cancel_upgrade OR uc_auto_orders.cancel_downgrade THEN 'replaced' WHEN uc_auto_orders.status IN ('canceled', 'disabled') THEN uc_auto_orders.status WHEN uc_auto_orders.canceled_dts IS NOT NULL THEN 'canceled' WHEN uc_auto_orders.disabled_dts IS NOT NULL OR NOT uc_auto_orders.enabled THEN 'disabled' ELSE 'active' END) = 'active' THEN NULL WHEN uc_auto_orders.disabled_dts >= (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) THEN uc_auto_orders.disabled_dts WHEN uc_auto_orders.canceled_dts >= (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) THEN uc_auto_orders.canceled_dts WHEN uc_auto_orders.merged_dts >= (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) THEN uc_auto_orders.merged_dts ELSE (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) END AS end_dts,
        DATE(TIMESTAMP((COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal)))), 'America/New_York') AS start_day,
        DATE(TIMESTAMP((COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal)))))), 'America/New_York') AS last_order_day,
        DATE(TIMESTAMP((CASE WHEN (CASE WHEN uc_auto_orders.status = 'merged' OR uc_auto_orders.merged_dts IS NOT NULL THEN 'merged' WHEN uc_auto_orders.completed THEN 'completed' WHEN uc_auto_orders.status = 'active' AND uc_auto_orders.enabled IS NOT FALSE THEN 'active' WHEN uc_auto_orders.cancel_upgrade OR uc_auto_orders.cancel_downgrade THEN 'replaced' WHEN uc_auto_orders.status IN ('canceled', 'disabled') THEN uc_auto_orders.status WHEN uc_auto_orders.canceled_dts IS NOT NULL THEN 'canceled' WHEN uc_auto_orders.disabled_dts IS NOT NULL OR NOT uc_auto_orders.enabled THEN 'disabled' ELSE 'active' END) = 'active' THEN NULL WHEN uc_auto_orders.disabled_dts >= (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) THEN uc_auto_orders.disabled_dts WHEN uc_auto_orders.canceled_dts >= (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) THEN uc_auto_orders.canceled_dts WHEN uc_auto_orders.merged_dts >= (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) THEN uc_auto_orders.merged_dts ELSE (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) END)), 'America/New_York') AS end_day
      FROM `ultracart-dw-demo.ultracart_dw.uc_auto_orders` AS uc_auto_orders
      WHERE (MOD(uc_auto_orders.partition_oid, 1024) IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND uc_auto_orders.partition_oid IS NULL));
      SET inserted = @@row_count;
    ELSE
      DELETE FROM `your-project.ultracart_flat.subscriptions` AS bqflat_flat
      WHERE (partition_oid IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND partition_oid IS NULL));
      SET deleted = @@row_count;

      INSERT INTO `your-project.ultracart_flat.subscriptions` (
        merchant_id, auto_order_oid, partition_oid, original_order_id, customer, sales, state, first_order_dts,
        last_order_dts, end_dts, start_day, last_order_day, end_day
      )
      SELECT
        uc_auto_orders.merchant_id,
        uc_auto_orders.auto_order_oid,
        uc_auto_orders.partition_oid,
        uc_auto_orders.original_order_id,
        COALESCE( NULLIF(uc_auto_orders.original_order.customer_profile.email_hash, ''), NULLIF(uc_auto_orders.original_order.billing.email_hash, '')) AS customer,
        IF(uc_auto_orders.original_order.payment.payment_dts IS NOT NULL AND uc_auto_orders.original_order.payment.test_order IS NOT TRUE, 1, 0) + (SELECT COUNT(*) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal WHERE renewal.payment.payment_dts IS NOT NULL AND renewal.payment.test_order IS NOT TRUE) AS sales,
        CASE WHEN uc_auto_orders.status = 'merged' OR uc_auto_orders.merged_dts IS NOT NULL THEN 'merged' WHEN uc_auto_orders.completed THEN 'completed' WHEN uc_auto_orders.status = 'active' AND uc_auto_orders.enabled IS NOT FALSE THEN 'active' WHEN uc_auto_orders.cancel_upgrade OR uc_auto_orders.cancel_downgrade THEN 'replaced' WHEN uc_auto_orders.status IN ('canceled', 'disabled') THEN uc_auto_orders.status WHEN uc_auto_orders.canceled_dts IS NOT NULL THEN 'canceled' WHEN uc_auto_orders.disabled_dts IS NOT NULL OR NOT uc_auto_orders.enabled THEN 'disabled' ELSE 'active' END AS state,
        COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal)) AS first_order_dts,
        COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal)))) AS last_order_dts,
        CASE WHEN (CASE WHEN uc_auto_orders.status = 'merged' OR uc_auto_orders.merged_dts IS NOT NULL THEN 'merged' WHEN uc_auto_orders.completed THEN 'completed' WHEN uc_auto_orders.status = 'active' AND uc_auto_orders.enabled IS NOT FALSE THEN 'active' WHEN uc_auto_orders.cancel_upgrade OR uc_auto_orders.cancel_downgrade THEN 'replaced' WHEN uc_auto_orders.status IN ('canceled', 'disabled') THEN uc_auto_orders.status WHEN uc_auto_orders.canceled_dts IS NOT NULL THEN 'canceled' WHEN uc_auto_orders.disabled_dts IS NOT NULL OR NOT uc_auto_orders.enabled THEN 'disabled' ELSE 'active' END) = 'active' THEN NULL WHEN uc_auto_orders.disabled_dts >= (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) THEN uc_auto_orders.disabled_dts WHEN uc_auto_orders.canceled_dts >= (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) THEN uc_auto_orders.canceled_dts WHEN uc_auto_orders.merged_dts >= (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) THEN uc_auto_orders.merged_dts ELSE (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) END AS end_dts,
        DATE(TIMESTAMP((COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal)))), 'America/New_York') AS start_day,
        DATE(TIMESTAMP((COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal)))))), 'America/New_York') AS last_order_day,
        DATE(TIMESTAMP((CASE WHEN (CASE WHEN uc_auto_orders.status = 'merged' OR uc_auto_orders.merged_dts IS NOT NULL THEN 'merged' WHEN uc_auto_orders.completed THEN 'completed' WHEN uc_auto_orders.status = 'active' AND uc_auto_orders.enabled IS NOT FALSE THEN 'active' WHEN uc_auto_orders.cancel_upgrade OR uc_auto_orders.cancel_downgrade THEN 'replaced' WHEN uc_auto_orders.status IN ('canceled', 'disabled') THEN uc_auto_orders.status WHEN uc_auto_orders.canceled_dts IS NOT NULL THEN 'canceled' WHEN uc_auto_orders.disabled_dts IS NOT NULL OR NOT uc_auto_orders.enabled THEN 'disabled' ELSE 'active' END) = 'active' THEN NULL WHEN uc_auto_orders.disabled_dts >= (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) THEN uc_auto_orders.disabled_dts WHEN uc_auto_orders.canceled_dts >= (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) THEN uc_auto_orders.canceled_dts WHEN uc_auto_orders.merged_dts >= (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) THEN uc_auto_orders.merged_dts ELSE (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) END)), 'America/New_York') AS end_day
      FROM `ultracart-dw-demo.ultracart_dw.uc_auto_orders` AS uc_auto_orders
      WHERE (uc_auto_orders.partition_oid IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND uc_auto_orders.partition_oid IS NULL));
      SET inserted = @@row_count;
    END IF;

    -- The keys may all be there, and the rows under them be gone.
    IF full_reload IS NOT TRUE AND 'subscriptions' IN UNNEST(found.loaded_tables)
      AND deleted >= 1000 AND inserted * 2 < deleted THEN
      RAISE USING MESSAGE = FORMAT('bqflat[row_guard] %s would lose %d rows and get %d back.', 'subscriptions', deleted, inserted);
    END IF;
    SET written = ARRAY_CONCAT(written, [STRUCT('subscriptions' AS table_name, deleted AS rows_deleted, inserted AS rows_inserted)]);
  END IF;

  -- 4. Check subscriptions.
  IF 'subscriptions' IN UNNEST(to_write) THEN
    IF 'subscriptions' IN UNNEST(to_reload) THEN
      SET bqflat_offending = [
        (SELECT IFNULL(SUM(bqflat_copies), 0) FROM (SELECT COUNT(*) AS bqflat_copies FROM `your-project.ultracart_flat.subscriptions` AS bqflat_row GROUP BY merchant_id, auto_order_oid) WHERE bqflat_copies > 1)
      ];
    ELSEIF by_bucket THEN
      SET bqflat_offending = [
        (SELECT IFNULL(SUM(bqflat_copies), 0) FROM (SELECT COUNT(*) AS bqflat_copies FROM `your-project.ultracart_flat.subscriptions` AS bqflat_row GROUP BY merchant_id, auto_order_oid) WHERE bqflat_copies > 1)
      ];
    ELSE
      SET bqflat_offending = [
        (SELECT IFNULL(SUM(bqflat_copies), 0) FROM (SELECT COUNT(*) AS bqflat_copies FROM `your-project.ultracart_flat.subscriptions` AS bqflat_row GROUP BY merchant_id, auto_order_oid) WHERE bqflat_copies > 1)
      ];
    END IF;
    IF bqflat_offending[OFFSET(0)] > 0 THEN
      RAISE USING MESSAGE = FORMAT('bqflat[check_failed] The check "%s" on %s found offending rows: %d.',
        'unique: merchant_id, auto_order_oid', 'subscriptions', bqflat_offending[OFFSET(0)]);
    END IF;
  END IF;

  -- 5. Write the state. BigQuery locks by table, and the lock row makes sure that a row
  --    is always updated, so of two runs that overlap only one can commit.
  IF ARRAY_LENGTH(to_write) > 0 OR ARRAY_LENGTH(found.stored_rows) < ARRAY_LENGTH(found.loaded_tables) THEN
    MERGE `your-project.ultracart_flat.load_state` AS state
    USING (
      SELECT
        defined.table_name,
        defined.definition,
        'ultracart-dw-demo.uc_auto_orders' AS source,
        new_digests AS digests,
        new_view_digests AS view_digests,
        found.view_keys AS key_count,
        counted.row_count - IFNULL(changes.rows_deleted, 0) + IFNULL(changes.rows_inserted, 0) AS row_count,
        IF(defined.table_name IN UNNEST(to_write), CURRENT_TIMESTAMP(), NULL) AS written_at,
        IF(defined.table_name IN UNNEST(to_reload) OR ARRAY_LENGTH(redo) > 0, CURRENT_TIMESTAMP(), NULL) AS reloaded_at
      FROM UNNEST(definitions) AS defined
      JOIN (SELECT * FROM UNNEST(row_counts)) AS counted ON counted.table_name = defined.table_name
      LEFT JOIN (SELECT * FROM UNNEST(written)) AS changes ON changes.table_name = defined.table_name
      WHERE defined.table_name IN UNNEST(table_names)
      UNION ALL
      SELECT '(bqflat lock)', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
    ) AS fresh
    ON state.table_name = fresh.table_name
    WHEN MATCHED THEN
      UPDATE SET
        watermark = found.watermark,
        updated_at = CURRENT_TIMESTAMP(),
        bqflat_updated_at = CURRENT_TIMESTAMP(),
        bqflat_definition = fresh.definition,
        bqflat_source = fresh.source,
        bqflat_digests = fresh.digests,
        bqflat_view_digests = fresh.view_digests,
        bqflat_keys = fresh.key_count,
        bqflat_rows = fresh.row_count,
        bqflat_written_at = IFNULL(fresh.written_at, state.bqflat_written_at),
        bqflat_reloaded_at = IFNULL(fresh.reloaded_at, state.bqflat_reloaded_at)
    WHEN NOT MATCHED THEN
      INSERT (
        table_name, watermark, updated_at, bqflat_updated_at, bqflat_definition, bqflat_source,
        bqflat_digests, bqflat_view_digests, bqflat_keys, bqflat_rows, bqflat_written_at, bqflat_reloaded_at
      )
      VALUES (
        fresh.table_name, found.watermark, CURRENT_TIMESTAMP(), CURRENT_TIMESTAMP(), fresh.definition, fresh.source,
        fresh.digests, fresh.view_digests, fresh.key_count, fresh.row_count, fresh.written_at, fresh.reloaded_at
      );
  END IF;
  COMMIT TRANSACTION;

  -- Report what was done.
  SELECT
    defined.table_name,
    defined.table_name IN UNNEST(to_write) AS refreshed,
    defined.table_name IN UNNEST(to_reload) AS reloaded,
    IFNULL(changes.rows_deleted, 0) AS rows_deleted,
    IFNULL(changes.rows_inserted, 0) AS rows_inserted,
    IF(defined.table_name IN UNNEST(to_reload), IFNULL(stored.row_count - changes.rows_deleted, 0), 0) AS rows_missing,
    found.watermark AS watermark,
    defined.config,
    bqflat_warnings AS warnings
  FROM UNNEST(definitions) AS defined
  LEFT JOIN (SELECT * FROM UNNEST(written)) AS changes ON changes.table_name = defined.table_name
  LEFT JOIN (SELECT * FROM UNNEST(found.stored_rows)) AS stored ON stored.table_name = defined.table_name
  WHERE defined.table_name IN UNNEST(table_names);
END;

CREATE PROCEDURE `your-project.ultracart_flat.bqflat_refresh_uc_customers`(table_names ARRAY<STRING>, full_reload BOOL, redo ARRAY<STRING>)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 7a4bbcc7fa363125. [bqflat worker a9ae9ae681cde39e]")
BEGIN
  -- Brings the named tables up to date with uc_customers, all or nothing: an error rolls the transaction back.
  -- redo names partitions to rewrite even if they have not changed, or is ['all'].

  -- The tables, each with a hash of what it holds and a hash of the YAML that it came from.
  DECLARE definitions ARRAY<STRUCT<table_name STRING, definition STRING, config STRING>> DEFAULT [
    ('customers', 'afc1cf7baf4dff1c', '2abdfbe6cb2d2eca')
  ];
  DECLARE changed_partitions ARRAY<STRING>;
  DECLARE found STRUCT<
    has_lock_row BOOL,
    loaded_tables ARRAY<STRING>,
    stored_rows ARRAY<STRUCT<table_name STRING, row_count INT64>>,
    watermark DATETIME,
    view_keys INT64,
    log_keys INT64,
    deleted_keys INT64,
    previous_keys INT64
  >;
  -- A variable holds 1 MB, so each long list has its own.
  DECLARE new_digests, new_view_digests ARRAY<STRUCT<part STRING, digest NUMERIC>>;
  -- A column would win over a variable of the same name, hence the prefix.
  DECLARE bqflat_changed ARRAY<INT64>;
  DECLARE bqflat_null_changed, by_bucket BOOL;
  DECLARE row_counts ARRAY<STRUCT<table_name STRING, row_count INT64>>;
  DECLARE to_reload, to_write ARRAY<STRING>;
  DECLARE deleted, inserted INT64;
  DECLARE written ARRAY<STRUCT<table_name STRING, rows_deleted INT64, rows_inserted INT64>> DEFAULT [];
  DECLARE bqflat_warnings ARRAY<STRUCT<table_name STRING, message STRING>> DEFAULT [];

  BEGIN TRANSACTION;

  -- 1. Find the partitions that changed, in the log or in the view. This reads only keys.
  SET (changed_partitions, new_digests, new_view_digests, found) = (
    WITH
      -- A state row is valid only if bqflat wrote it last, under the table's present definition.
      loaded AS (
        SELECT state.table_name, watermark, updated_at, bqflat_digests, bqflat_view_digests, bqflat_keys, bqflat_rows
        FROM `your-project.ultracart_flat.load_state` AS state
        CROSS JOIN UNNEST(definitions) AS defined
        WHERE state.table_name = defined.table_name
          AND state.table_name IN UNNEST(table_names)
          AND bqflat_updated_at = updated_at
          AND bqflat_definition = defined.definition
        QUALIFY ROW_NUMBER() OVER (PARTITION BY state.table_name ORDER BY updated_at DESC) = 1
      ),
      versions AS (
        SELECT
          IFNULL(CAST(partition_oid AS STRING), 'NULL') AS partition_id,
          TO_JSON_STRING(STRUCT(merchant_id, customer_profile_oid)) AS row_key,
          RecordTime AS record_time,
          IsDelete IS TRUE AS is_marker
        FROM `ultracart-dw-demo.ultracart_dw_streaming.uc_customer_streaming` AS bqflat_log
      ),
      -- Each key's newest row in each partition.
      newest_versions AS (
        SELECT
          *,
          MAX(record_time) OVER (PARTITION BY row_key) AS newest_anywhere,
          COUNT(*) OVER (PARTITION BY row_key, record_time) AS tied_rows,
          COUNTIF(is_marker) OVER (PARTITION BY row_key, record_time) AS tied_markers
        FROM versions
        WHERE TRUE
        QUALIFY ROW_NUMBER() OVER (PARTITION BY row_key, partition_id ORDER BY record_time DESC, is_marker) = 1
      ),
      unfolded AS (
        SELECT
          'log' AS side,
          partition_id,
          -- A digest depends on no clock, so late rows, bad clocks and cleared markers all show in it. A key's
          -- hash also changes when it gets a newer row in another partition, or a second row with the same time.
          SUM(IF(is_marker, NULL, CAST(FARM_FINGERPRINT(TO_JSON_STRING(
            STRUCT(row_key, record_time AS stamp, newest_anywhere, tied_rows, tied_markers)
          )) AS NUMERIC))) AS digest,
          COUNTIF(record_time = newest_anywhere AND tied_markers = 0) AS key_count,
          COUNTIF(record_time = newest_anywhere AND is_marker) AS marker_count,
          MAX(record_time) AS latest,
          MAX(IF(record_time <= CURRENT_DATETIME('UTC'), record_time, NULL)) AS watermark
        FROM newest_versions
        GROUP BY partition_id
        UNION ALL
        -- Rows are copied from the view, so its keys count too. If it lacks some for a while, they come back with it.
        SELECT 'view', partition_id, SUM(CAST(FARM_FINGERPRINT(row_key) AS NUMERIC)), COUNT(*), 0, NULL, NULL
        FROM (
          SELECT IFNULL(CAST(partition_oid AS STRING), 'NULL') AS partition_id, TO_JSON_STRING(STRUCT(merchant_id, customer_profile_oid)) AS row_key
          FROM `ultracart-dw-demo.ultracart_dw.uc_customers` AS bqflat_view
        )
        GROUP BY partition_id
      ),
      -- A variable holds 1 MB, so past 5000 values they are folded into buckets.
      readings AS (
        SELECT
          side,
          bucket AS partition_id,
          SUM(digest) AS digest,
          SUM(key_count) AS key_count,
          SUM(marker_count) AS marker_count,
          MAX(latest) AS latest,
          MAX(watermark) AS watermark
        FROM (
          SELECT *, IF(COUNT(*) OVER (PARTITION BY side) > 5000 AND partition_id != 'NULL',
            FORMAT('bucket %d', MOD(SAFE_CAST(partition_id AS INT64), 1024)), partition_id) AS bucket
          FROM unfolded
        )
        GROUP BY side, bucket
      ),
      -- Today's digests beside the stored ones. A digest is live if its partition has it today.
      compared AS (
        SELECT
          side,
          partition_id,
          digest,
          LOGICAL_OR(is_live) AS live,
          COUNTIF(is_stored) AS stored_by,
          SUM(key_count) AS key_count,
          SUM(marker_count) AS marker_count,
          MAX(latest) AS latest,
          MAX(watermark) AS watermark
        FROM (
          SELECT *, digest IS NOT NULL AS is_live, FALSE AS is_stored FROM readings
          UNION ALL
          SELECT 'log', part, digest, 0, 0, NULL, NULL, FALSE, TRUE FROM loaded CROSS JOIN UNNEST(bqflat_digests)
          UNION ALL
          SELECT 'view', part, digest, 0, 0, NULL, NULL, FALSE, TRUE FROM loaded CROSS JOIN UNNEST(bqflat_view_digests)
        )
        GROUP BY side, partition_id, digest
      ),
      -- A partition has changed unless every loaded table has stored its live digest, and no other.
      -- A table that an earlier release loaded has yet to store the view's.
      judged AS (
        SELECT *, IF(side = 'view', stored_by != IF(live, tables_with_keys, 0), stored_by != IF(live, table_count, 0)) AS changed
        FROM compared
        CROSS JOIN (
          SELECT COUNT(*) AS table_count, COUNT(bqflat_keys) AS tables_with_keys
          FROM loaded
        )
      )
    SELECT AS STRUCT
      ARRAY_AGG(DISTINCT IF(changed, partition_id, NULL) IGNORE NULLS) AS changed_partitions,
      ARRAY_AGG(IF(live AND side = 'log', STRUCT(partition_id AS part, digest), NULL) IGNORE NULLS) AS new_digests,
      ARRAY_AGG(IF(live AND side = 'view', STRUCT(partition_id AS part, digest), NULL) IGNORE NULLS) AS new_view_digests,
      STRUCT(
        EXISTS(SELECT 1 FROM `your-project.ultracart_flat.load_state` WHERE table_name = '(bqflat lock)') AS has_lock_row,
        ARRAY(SELECT table_name FROM loaded) AS loaded_tables,
        ARRAY(SELECT AS STRUCT table_name, bqflat_rows AS row_count FROM loaded WHERE bqflat_rows IS NOT NULL) AS stored_rows,
        IFNULL(MAX(watermark), DATETIME '1970-01-01') AS watermark,
        IFNULL(SUM(IF(side = 'view', key_count, 0)), 0) AS view_keys,
        IFNULL(SUM(IF(side = 'log', key_count, 0)), 0) AS log_keys,
        IFNULL(SUM(marker_count), 0) AS deleted_keys,
        (
          SELECT MAX(bqflat_keys) FROM `your-project.ultracart_flat.load_state`
          WHERE table_name IN UNNEST(table_names)
            AND table_name IN UNNEST(['customers'])
            AND bqflat_source = 'ultracart-dw-demo.uc_customers'
        ) AS previous_keys
      ) AS found
    FROM judged
  );
  IF NOT found.has_lock_row THEN
    RAISE USING MESSAGE = 'bqflat[not_applied] load_state has lost the row that keeps two runs apart.';
  END IF;

  -- A view that has lost most of its keys is more likely broken than right.
  IF full_reload IS NOT TRUE AND ('customers' IN UNNEST(table_names)) THEN
    IF found.view_keys = 0 AND found.log_keys > 0 AND IFNULL(found.previous_keys, 1) > 0 THEN
      RAISE USING MESSAGE = FORMAT('bqflat[row_guard] %s has no rows, while its change log has %d live keys.',
        'ultracart-dw-demo.ultracart_dw.uc_customers', found.log_keys);
    END IF;
    IF found.view_keys * 2 < found.previous_keys AND (
      found.view_keys * 2 < found.log_keys
      OR found.previous_keys - found.view_keys >= 1000
      OR found.previous_keys - found.view_keys - found.deleted_keys >= 100
    ) THEN
      RAISE USING MESSAGE = FORMAT('bqflat[row_guard] %s has lost most of its keys: it has %d of %d.',
        'ultracart-dw-demo.ultracart_dw.uc_customers', found.view_keys, found.previous_keys);
    END IF;
  END IF;

  -- 2. Choose the tables to write. One is loaded in full if it has no valid state row,
  --    or if someone else has added or deleted rows. Counting them is free.
  SET (row_counts, to_reload) = (
    SELECT AS STRUCT
      ARRAY_AGG(counted),
      ARRAY_AGG(IF(
        full_reload
        OR 'all' IN UNNEST(redo)
        OR counted.table_name NOT IN UNNEST(found.loaded_tables)
        OR counted.row_count != stored.row_count,
        counted.table_name, NULL
      ) IGNORE NULLS)
    FROM UNNEST(ARRAY<STRUCT<table_name STRING, row_count INT64>>[
      ('customers', (SELECT COUNT(*) FROM `your-project.ultracart_flat.customers`))
    ]) AS counted
    LEFT JOIN (SELECT * FROM UNNEST(found.stored_rows)) AS stored ON stored.table_name = counted.table_name
    WHERE counted.table_name IN UNNEST(table_names)
  );
  SET to_reload = IFNULL(to_reload, ARRAY<STRING>[]);
  IF ARRAY_LENGTH(to_reload) > 0 THEN
    -- A full load is dear, so it takes the lock first. A rival run is then cancelled in its place.
    UPDATE `your-project.ultracart_flat.load_state` SET updated_at = CURRENT_TIMESTAMP() WHERE table_name = '(bqflat lock)';
  END IF;
  SET changed_partitions = ARRAY_CONCAT(IFNULL(changed_partitions, ARRAY<STRING>[]), IFNULL(redo, ARRAY<STRING>[]));
  IF ARRAY_LENGTH(changed_partitions) > 0 THEN
    -- The changed partitions again, as values that BigQuery can prune by.
    SET bqflat_null_changed = 'NULL' IN UNNEST(changed_partitions);
    SET by_bucket = EXISTS(SELECT 1 FROM UNNEST(changed_partitions) AS partition_id WHERE STARTS_WITH(partition_id, 'bucket '));
    SET bqflat_changed = ARRAY(
      SELECT DISTINCT IF(by_bucket, MOD(number, 1024), number)
      FROM (SELECT SAFE_CAST(REPLACE(partition_id, 'bucket ', '') AS INT64) AS number FROM UNNEST(changed_partitions) AS partition_id)
      WHERE number IS NOT NULL
    );
  END IF;
  SET to_write = IF(ARRAY_LENGTH(changed_partitions) > 0, table_names, to_reload);

  -- 3. Replace the rows of customers.
  IF 'customers' IN UNNEST(to_write) THEN
    IF 'customers' IN UNNEST(to_reload) THEN
      SET deleted = (SELECT COUNT(*) FROM `your-project.ultracart_flat.customers`);
      TRUNCATE TABLE `your-project.ultracart_flat.customers`;

      INSERT INTO `your-project.ultracart_flat.customers` (
        merchant_id, customer_profile_oid, partition_oid, customer, tax_exempt, last_modified_dts
      )
      SELECT
        uc_customers.merchant_id,
        uc_customers.customer_profile_oid,
        uc_customers.partition_oid,
        NULLIF(uc_customers.email_hash, '') AS customer,
        uc_customers.tax_exempt,
        uc_customers.last_modified_dts
      FROM `ultracart-dw-demo.ultracart_dw.uc_customers` AS uc_customers;
      SET inserted = @@row_count;
    ELSEIF by_bucket THEN
      DELETE FROM `your-project.ultracart_flat.customers` AS bqflat_flat
      WHERE (MOD(partition_oid, 1024) IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND partition_oid IS NULL));
      SET deleted = @@row_count;

      INSERT INTO `your-project.ultracart_flat.customers` (
        merchant_id, customer_profile_oid, partition_oid, customer, tax_exempt, last_modified_dts
      )
      SELECT
        uc_customers.merchant_id,
        uc_customers.customer_profile_oid,
        uc_customers.partition_oid,
        NULLIF(uc_customers.email_hash, '') AS customer,
        uc_customers.tax_exempt,
        uc_customers.last_modified_dts
      FROM `ultracart-dw-demo.ultracart_dw.uc_customers` AS uc_customers
      WHERE (MOD(uc_customers.partition_oid, 1024) IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND uc_customers.partition_oid IS NULL));
      SET inserted = @@row_count;
    ELSE
      DELETE FROM `your-project.ultracart_flat.customers` AS bqflat_flat
      WHERE (partition_oid IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND partition_oid IS NULL));
      SET deleted = @@row_count;

      INSERT INTO `your-project.ultracart_flat.customers` (
        merchant_id, customer_profile_oid, partition_oid, customer, tax_exempt, last_modified_dts
      )
      SELECT
        uc_customers.merchant_id,
        uc_customers.customer_profile_oid,
        uc_customers.partition_oid,
        NULLIF(uc_customers.email_hash, '') AS customer,
        uc_customers.tax_exempt,
        uc_customers.last_modified_dts
      FROM `ultracart-dw-demo.ultracart_dw.uc_customers` AS uc_customers
      WHERE (uc_customers.partition_oid IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND uc_customers.partition_oid IS NULL));
      SET inserted = @@row_count;
    END IF;

    -- The keys may all be there, and the rows under them be gone.
    IF full_reload IS NOT TRUE AND 'customers' IN UNNEST(found.loaded_tables)
      AND deleted >= 1000 AND inserted * 2 < deleted THEN
      RAISE USING MESSAGE = FORMAT('bqflat[row_guard] %s would lose %d rows and get %d back.', 'customers', deleted, inserted);
    END IF;
    SET written = ARRAY_CONCAT(written, [STRUCT('customers' AS table_name, deleted AS rows_deleted, inserted AS rows_inserted)]);
  END IF;

  -- 5. Write the state. BigQuery locks by table, and the lock row makes sure that a row
  --    is always updated, so of two runs that overlap only one can commit.
  IF ARRAY_LENGTH(to_write) > 0 OR ARRAY_LENGTH(found.stored_rows) < ARRAY_LENGTH(found.loaded_tables) THEN
    MERGE `your-project.ultracart_flat.load_state` AS state
    USING (
      SELECT
        defined.table_name,
        defined.definition,
        'ultracart-dw-demo.uc_customers' AS source,
        new_digests AS digests,
        new_view_digests AS view_digests,
        found.view_keys AS key_count,
        counted.row_count - IFNULL(changes.rows_deleted, 0) + IFNULL(changes.rows_inserted, 0) AS row_count,
        IF(defined.table_name IN UNNEST(to_write), CURRENT_TIMESTAMP(), NULL) AS written_at,
        IF(defined.table_name IN UNNEST(to_reload) OR ARRAY_LENGTH(redo) > 0, CURRENT_TIMESTAMP(), NULL) AS reloaded_at
      FROM UNNEST(definitions) AS defined
      JOIN (SELECT * FROM UNNEST(row_counts)) AS counted ON counted.table_name = defined.table_name
      LEFT JOIN (SELECT * FROM UNNEST(written)) AS changes ON changes.table_name = defined.table_name
      WHERE defined.table_name IN UNNEST(table_names)
      UNION ALL
      SELECT '(bqflat lock)', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
    ) AS fresh
    ON state.table_name = fresh.table_name
    WHEN MATCHED THEN
      UPDATE SET
        watermark = found.watermark,
        updated_at = CURRENT_TIMESTAMP(),
        bqflat_updated_at = CURRENT_TIMESTAMP(),
        bqflat_definition = fresh.definition,
        bqflat_source = fresh.source,
        bqflat_digests = fresh.digests,
        bqflat_view_digests = fresh.view_digests,
        bqflat_keys = fresh.key_count,
        bqflat_rows = fresh.row_count,
        bqflat_written_at = IFNULL(fresh.written_at, state.bqflat_written_at),
        bqflat_reloaded_at = IFNULL(fresh.reloaded_at, state.bqflat_reloaded_at)
    WHEN NOT MATCHED THEN
      INSERT (
        table_name, watermark, updated_at, bqflat_updated_at, bqflat_definition, bqflat_source,
        bqflat_digests, bqflat_view_digests, bqflat_keys, bqflat_rows, bqflat_written_at, bqflat_reloaded_at
      )
      VALUES (
        fresh.table_name, found.watermark, CURRENT_TIMESTAMP(), CURRENT_TIMESTAMP(), fresh.definition, fresh.source,
        fresh.digests, fresh.view_digests, fresh.key_count, fresh.row_count, fresh.written_at, fresh.reloaded_at
      );
  END IF;
  COMMIT TRANSACTION;

  -- Report what was done.
  SELECT
    defined.table_name,
    defined.table_name IN UNNEST(to_write) AS refreshed,
    defined.table_name IN UNNEST(to_reload) AS reloaded,
    IFNULL(changes.rows_deleted, 0) AS rows_deleted,
    IFNULL(changes.rows_inserted, 0) AS rows_inserted,
    IF(defined.table_name IN UNNEST(to_reload), IFNULL(stored.row_count - changes.rows_deleted, 0), 0) AS rows_missing,
    found.watermark AS watermark,
    defined.config,
    bqflat_warnings AS warnings
  FROM UNNEST(definitions) AS defined
  LEFT JOIN (SELECT * FROM UNNEST(written)) AS changes ON changes.table_name = defined.table_name
  LEFT JOIN (SELECT * FROM UNNEST(found.stored_rows)) AS stored ON stored.table_name = defined.table_name
  WHERE defined.table_name IN UNNEST(table_names);
END;

CREATE PROCEDURE `your-project.ultracart_flat.bqflat_refresh_uc_items`(table_names ARRAY<STRING>, full_reload BOOL, redo ARRAY<STRING>)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 19b719fdba949430. [bqflat worker 146725c4d3cbdb22]")
BEGIN
  -- Brings the named tables up to date with uc_items, all or nothing: an error rolls the transaction back.
  -- redo names partitions to rewrite even if they have not changed, or is ['all'].

  -- The tables, each with a hash of what it holds and a hash of the YAML that it came from.
  DECLARE definitions ARRAY<STRUCT<table_name STRING, definition STRING, config STRING>> DEFAULT [
    ('products', '488768d79bc7f786', 'db7208a6f7946ad8')
  ];
  DECLARE changed_partitions ARRAY<STRING>;
  DECLARE found STRUCT<
    has_lock_row BOOL,
    loaded_tables ARRAY<STRING>,
    stored_rows ARRAY<STRUCT<table_name STRING, row_count INT64>>,
    watermark DATETIME,
    view_keys INT64,
    log_keys INT64,
    deleted_keys INT64,
    previous_keys INT64
  >;
  -- A variable holds 1 MB, so each long list has its own.
  DECLARE new_digests, new_view_digests ARRAY<STRUCT<part STRING, digest NUMERIC>>;
  -- A column would win over a variable of the same name, hence the prefix.
  DECLARE bqflat_changed ARRAY<INT64>;
  DECLARE bqflat_null_changed, by_bucket BOOL;
  DECLARE row_counts ARRAY<STRUCT<table_name STRING, row_count INT64>>;
  DECLARE to_reload, to_write ARRAY<STRING>;
  DECLARE deleted, inserted INT64;
  DECLARE written ARRAY<STRUCT<table_name STRING, rows_deleted INT64, rows_inserted INT64>> DEFAULT [];
  DECLARE bqflat_warnings ARRAY<STRUCT<table_name STRING, message STRING>> DEFAULT [];

  BEGIN TRANSACTION;

  -- 1. Find the partitions that changed, in the log or in the view. This reads only keys.
  SET (changed_partitions, new_digests, new_view_digests, found) = (
    WITH
      -- A state row is valid only if bqflat wrote it last, under the table's present definition.
      loaded AS (
        SELECT state.table_name, watermark, updated_at, bqflat_digests, bqflat_view_digests, bqflat_keys, bqflat_rows
        FROM `your-project.ultracart_flat.load_state` AS state
        CROSS JOIN UNNEST(definitions) AS defined
        WHERE state.table_name = defined.table_name
          AND state.table_name IN UNNEST(table_names)
          AND bqflat_updated_at = updated_at
          AND bqflat_definition = defined.definition
        QUALIFY ROW_NUMBER() OVER (PARTITION BY state.table_name ORDER BY updated_at DESC) = 1
      ),
      versions AS (
        SELECT
          IFNULL(CAST(partition_oid AS STRING), 'NULL') AS partition_id,
          TO_JSON_STRING(STRUCT(merchant_id, merchant_item_oid)) AS row_key,
          RecordTime AS record_time,
          IsDelete IS TRUE AS is_marker
        FROM `ultracart-dw-demo.ultracart_dw_streaming.uc_item_streaming` AS bqflat_log
      ),
      -- Each key's newest row in each partition.
      newest_versions AS (
        SELECT
          *,
          MAX(record_time) OVER (PARTITION BY row_key) AS newest_anywhere,
          COUNT(*) OVER (PARTITION BY row_key, record_time) AS tied_rows,
          COUNTIF(is_marker) OVER (PARTITION BY row_key, record_time) AS tied_markers
        FROM versions
        WHERE TRUE
        QUALIFY ROW_NUMBER() OVER (PARTITION BY row_key, partition_id ORDER BY record_time DESC, is_marker) = 1
      ),
      unfolded AS (
        SELECT
          'log' AS side,
          partition_id,
          -- A digest depends on no clock, so late rows, bad clocks and cleared markers all show in it. A key's
          -- hash also changes when it gets a newer row in another partition, or a second row with the same time.
          SUM(IF(is_marker, NULL, CAST(FARM_FINGERPRINT(TO_JSON_STRING(
            STRUCT(row_key, record_time AS stamp, newest_anywhere, tied_rows, tied_markers)
          )) AS NUMERIC))) AS digest,
          COUNTIF(record_time = newest_anywhere AND tied_markers = 0) AS key_count,
          COUNTIF(record_time = newest_anywhere AND is_marker) AS marker_count,
          MAX(record_time) AS latest,
          MAX(IF(record_time <= CURRENT_DATETIME('UTC'), record_time, NULL)) AS watermark
        FROM newest_versions
        GROUP BY partition_id
        UNION ALL
        -- Rows are copied from the view, so its keys count too. If it lacks some for a while, they come back with it.
        SELECT 'view', partition_id, SUM(CAST(FARM_FINGERPRINT(row_key) AS NUMERIC)), COUNT(*), 0, NULL, NULL
        FROM (
          SELECT IFNULL(CAST(partition_oid AS STRING), 'NULL') AS partition_id, TO_JSON_STRING(STRUCT(merchant_id, merchant_item_oid)) AS row_key
          FROM `ultracart-dw-demo.ultracart_dw.uc_items` AS bqflat_view
        )
        GROUP BY partition_id
      ),
      -- A variable holds 1 MB, so past 5000 values they are folded into buckets.
      readings AS (
        SELECT
          side,
          bucket AS partition_id,
          SUM(digest) AS digest,
          SUM(key_count) AS key_count,
          SUM(marker_count) AS marker_count,
          MAX(latest) AS latest,
          MAX(watermark) AS watermark
        FROM (
          SELECT *, IF(COUNT(*) OVER (PARTITION BY side) > 5000 AND partition_id != 'NULL',
            FORMAT('bucket %d', MOD(SAFE_CAST(partition_id AS INT64), 1024)), partition_id) AS bucket
          FROM unfolded
        )
        GROUP BY side, bucket
      ),
      -- Today's digests beside the stored ones. A digest is live if its partition has it today.
      compared AS (
        SELECT
          side,
          partition_id,
          digest,
          LOGICAL_OR(is_live) AS live,
          COUNTIF(is_stored) AS stored_by,
          SUM(key_count) AS key_count,
          SUM(marker_count) AS marker_count,
          MAX(latest) AS latest,
          MAX(watermark) AS watermark
        FROM (
          SELECT *, digest IS NOT NULL AS is_live, FALSE AS is_stored FROM readings
          UNION ALL
          SELECT 'log', part, digest, 0, 0, NULL, NULL, FALSE, TRUE FROM loaded CROSS JOIN UNNEST(bqflat_digests)
          UNION ALL
          SELECT 'view', part, digest, 0, 0, NULL, NULL, FALSE, TRUE FROM loaded CROSS JOIN UNNEST(bqflat_view_digests)
        )
        GROUP BY side, partition_id, digest
      ),
      -- A partition has changed unless every loaded table has stored its live digest, and no other.
      -- A table that an earlier release loaded has yet to store the view's.
      judged AS (
        SELECT *, IF(side = 'view', stored_by != IF(live, tables_with_keys, 0), stored_by != IF(live, table_count, 0)) AS changed
        FROM compared
        CROSS JOIN (
          SELECT COUNT(*) AS table_count, COUNT(bqflat_keys) AS tables_with_keys
          FROM loaded
        )
      )
    SELECT AS STRUCT
      ARRAY_AGG(DISTINCT IF(changed, partition_id, NULL) IGNORE NULLS) AS changed_partitions,
      ARRAY_AGG(IF(live AND side = 'log', STRUCT(partition_id AS part, digest), NULL) IGNORE NULLS) AS new_digests,
      ARRAY_AGG(IF(live AND side = 'view', STRUCT(partition_id AS part, digest), NULL) IGNORE NULLS) AS new_view_digests,
      STRUCT(
        EXISTS(SELECT 1 FROM `your-project.ultracart_flat.load_state` WHERE table_name = '(bqflat lock)') AS has_lock_row,
        ARRAY(SELECT table_name FROM loaded) AS loaded_tables,
        ARRAY(SELECT AS STRUCT table_name, bqflat_rows AS row_count FROM loaded WHERE bqflat_rows IS NOT NULL) AS stored_rows,
        IFNULL(MAX(watermark), DATETIME '1970-01-01') AS watermark,
        IFNULL(SUM(IF(side = 'view', key_count, 0)), 0) AS view_keys,
        IFNULL(SUM(IF(side = 'log', key_count, 0)), 0) AS log_keys,
        IFNULL(SUM(marker_count), 0) AS deleted_keys,
        (
          SELECT MAX(bqflat_keys) FROM `your-project.ultracart_flat.load_state`
          WHERE table_name IN UNNEST(table_names)
            AND table_name IN UNNEST(['products'])
            AND bqflat_source = 'ultracart-dw-demo.uc_items'
        ) AS previous_keys
      ) AS found
    FROM judged
  );
  IF NOT found.has_lock_row THEN
    RAISE USING MESSAGE = 'bqflat[not_applied] load_state has lost the row that keeps two runs apart.';
  END IF;

  -- A view that has lost most of its keys is more likely broken than right.
  IF full_reload IS NOT TRUE AND ('products' IN UNNEST(table_names)) THEN
    IF found.view_keys = 0 AND found.log_keys > 0 AND IFNULL(found.previous_keys, 1) > 0 THEN
      RAISE USING MESSAGE = FORMAT('bqflat[row_guard] %s has no rows, while its change log has %d live keys.',
        'ultracart-dw-demo.ultracart_dw.uc_items', found.log_keys);
    END IF;
    IF found.view_keys * 2 < found.previous_keys AND (
      found.view_keys * 2 < found.log_keys
      OR found.previous_keys - found.view_keys >= 1000
      OR found.previous_keys - found.view_keys - found.deleted_keys >= 100
    ) THEN
      RAISE USING MESSAGE = FORMAT('bqflat[row_guard] %s has lost most of its keys: it has %d of %d.',
        'ultracart-dw-demo.ultracart_dw.uc_items', found.view_keys, found.previous_keys);
    END IF;
  END IF;

  -- 2. Choose the tables to write. One is loaded in full if it has no valid state row,
  --    or if someone else has added or deleted rows. Counting them is free.
  SET (row_counts, to_reload) = (
    SELECT AS STRUCT
      ARRAY_AGG(counted),
      ARRAY_AGG(IF(
        full_reload
        OR 'all' IN UNNEST(redo)
        OR counted.table_name NOT IN UNNEST(found.loaded_tables)
        OR counted.row_count != stored.row_count,
        counted.table_name, NULL
      ) IGNORE NULLS)
    FROM UNNEST(ARRAY<STRUCT<table_name STRING, row_count INT64>>[
      ('products', (SELECT COUNT(*) FROM `your-project.ultracart_flat.products`))
    ]) AS counted
    LEFT JOIN (SELECT * FROM UNNEST(found.stored_rows)) AS stored ON stored.table_name = counted.table_name
    WHERE counted.table_name IN UNNEST(table_names)
  );
  SET to_reload = IFNULL(to_reload, ARRAY<STRING>[]);
  IF ARRAY_LENGTH(to_reload) > 0 THEN
    -- A full load is dear, so it takes the lock first. A rival run is then cancelled in its place.
    UPDATE `your-project.ultracart_flat.load_state` SET updated_at = CURRENT_TIMESTAMP() WHERE table_name = '(bqflat lock)';
  END IF;
  SET changed_partitions = ARRAY_CONCAT(IFNULL(changed_partitions, ARRAY<STRING>[]), IFNULL(redo, ARRAY<STRING>[]));
  IF ARRAY_LENGTH(changed_partitions) > 0 THEN
    -- The changed partitions again, as values that BigQuery can prune by.
    SET bqflat_null_changed = 'NULL' IN UNNEST(changed_partitions);
    SET by_bucket = EXISTS(SELECT 1 FROM UNNEST(changed_partitions) AS partition_id WHERE STARTS_WITH(partition_id, 'bucket '));
    SET bqflat_changed = ARRAY(
      SELECT DISTINCT IF(by_bucket, MOD(number, 1024), number)
      FROM (SELECT SAFE_CAST(REPLACE(partition_id, 'bucket ', '') AS INT64) AS number FROM UNNEST(changed_partitions) AS partition_id)
      WHERE number IS NOT NULL
    );
  END IF;
  SET to_write = IF(ARRAY_LENGTH(changed_partitions) > 0, table_names, to_reload);

  -- 3. Replace the rows of products.
  IF 'products' IN UNNEST(to_write) THEN
    IF 'products' IN UNNEST(to_reload) THEN
      SET deleted = (SELECT COUNT(*) FROM `your-project.ultracart_flat.products`);
      TRUNCATE TABLE `your-project.ultracart_flat.products`;

      INSERT INTO `your-project.ultracart_flat.products` (
        merchant_id, merchant_item_oid, partition_oid, merchant_item_id, description, category, price,
        unit_cost, kit, inactive
      )
      SELECT
        uc_items.merchant_id,
        uc_items.merchant_item_oid,
        uc_items.partition_oid,
        uc_items.merchant_item_id,
        uc_items.description,
        uc_items.parent_category_path AS category,
        uc_items.pricing.cost AS price,
        uc_items.pricing.cogs AS unit_cost,
        uc_items.kit,
        uc_items.inactive
      FROM `ultracart-dw-demo.ultracart_dw.uc_items` AS uc_items;
      SET inserted = @@row_count;
    ELSEIF by_bucket THEN
      DELETE FROM `your-project.ultracart_flat.products` AS bqflat_flat
      WHERE (MOD(partition_oid, 1024) IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND partition_oid IS NULL));
      SET deleted = @@row_count;

      INSERT INTO `your-project.ultracart_flat.products` (
        merchant_id, merchant_item_oid, partition_oid, merchant_item_id, description, category, price,
        unit_cost, kit, inactive
      )
      SELECT
        uc_items.merchant_id,
        uc_items.merchant_item_oid,
        uc_items.partition_oid,
        uc_items.merchant_item_id,
        uc_items.description,
        uc_items.parent_category_path AS category,
        uc_items.pricing.cost AS price,
        uc_items.pricing.cogs AS unit_cost,
        uc_items.kit,
        uc_items.inactive
      FROM `ultracart-dw-demo.ultracart_dw.uc_items` AS uc_items
      WHERE (MOD(uc_items.partition_oid, 1024) IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND uc_items.partition_oid IS NULL));
      SET inserted = @@row_count;
    ELSE
      DELETE FROM `your-project.ultracart_flat.products` AS bqflat_flat
      WHERE (partition_oid IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND partition_oid IS NULL));
      SET deleted = @@row_count;

      INSERT INTO `your-project.ultracart_flat.products` (
        merchant_id, merchant_item_oid, partition_oid, merchant_item_id, description, category, price,
        unit_cost, kit, inactive
      )
      SELECT
        uc_items.merchant_id,
        uc_items.merchant_item_oid,
        uc_items.partition_oid,
        uc_items.merchant_item_id,
        uc_items.description,
        uc_items.parent_category_path AS category,
        uc_items.pricing.cost AS price,
        uc_items.pricing.cogs AS unit_cost,
        uc_items.kit,
        uc_items.inactive
      FROM `ultracart-dw-demo.ultracart_dw.uc_items` AS uc_items
      WHERE (uc_items.partition_oid IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND uc_items.partition_oid IS NULL));
      SET inserted = @@row_count;
    END IF;

    -- The keys may all be there, and the rows under them be gone.
    IF full_reload IS NOT TRUE AND 'products' IN UNNEST(found.loaded_tables)
      AND deleted >= 1000 AND inserted * 2 < deleted THEN
      RAISE USING MESSAGE = FORMAT('bqflat[row_guard] %s would lose %d rows and get %d back.', 'products', deleted, inserted);
    END IF;
    SET written = ARRAY_CONCAT(written, [STRUCT('products' AS table_name, deleted AS rows_deleted, inserted AS rows_inserted)]);
  END IF;

  -- 5. Write the state. BigQuery locks by table, and the lock row makes sure that a row
  --    is always updated, so of two runs that overlap only one can commit.
  IF ARRAY_LENGTH(to_write) > 0 OR ARRAY_LENGTH(found.stored_rows) < ARRAY_LENGTH(found.loaded_tables) THEN
    MERGE `your-project.ultracart_flat.load_state` AS state
    USING (
      SELECT
        defined.table_name,
        defined.definition,
        'ultracart-dw-demo.uc_items' AS source,
        new_digests AS digests,
        new_view_digests AS view_digests,
        found.view_keys AS key_count,
        counted.row_count - IFNULL(changes.rows_deleted, 0) + IFNULL(changes.rows_inserted, 0) AS row_count,
        IF(defined.table_name IN UNNEST(to_write), CURRENT_TIMESTAMP(), NULL) AS written_at,
        IF(defined.table_name IN UNNEST(to_reload) OR ARRAY_LENGTH(redo) > 0, CURRENT_TIMESTAMP(), NULL) AS reloaded_at
      FROM UNNEST(definitions) AS defined
      JOIN (SELECT * FROM UNNEST(row_counts)) AS counted ON counted.table_name = defined.table_name
      LEFT JOIN (SELECT * FROM UNNEST(written)) AS changes ON changes.table_name = defined.table_name
      WHERE defined.table_name IN UNNEST(table_names)
      UNION ALL
      SELECT '(bqflat lock)', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
    ) AS fresh
    ON state.table_name = fresh.table_name
    WHEN MATCHED THEN
      UPDATE SET
        watermark = found.watermark,
        updated_at = CURRENT_TIMESTAMP(),
        bqflat_updated_at = CURRENT_TIMESTAMP(),
        bqflat_definition = fresh.definition,
        bqflat_source = fresh.source,
        bqflat_digests = fresh.digests,
        bqflat_view_digests = fresh.view_digests,
        bqflat_keys = fresh.key_count,
        bqflat_rows = fresh.row_count,
        bqflat_written_at = IFNULL(fresh.written_at, state.bqflat_written_at),
        bqflat_reloaded_at = IFNULL(fresh.reloaded_at, state.bqflat_reloaded_at)
    WHEN NOT MATCHED THEN
      INSERT (
        table_name, watermark, updated_at, bqflat_updated_at, bqflat_definition, bqflat_source,
        bqflat_digests, bqflat_view_digests, bqflat_keys, bqflat_rows, bqflat_written_at, bqflat_reloaded_at
      )
      VALUES (
        fresh.table_name, found.watermark, CURRENT_TIMESTAMP(), CURRENT_TIMESTAMP(), fresh.definition, fresh.source,
        fresh.digests, fresh.view_digests, fresh.key_count, fresh.row_count, fresh.written_at, fresh.reloaded_at
      );
  END IF;
  COMMIT TRANSACTION;

  -- Report what was done.
  SELECT
    defined.table_name,
    defined.table_name IN UNNEST(to_write) AS refreshed,
    defined.table_name IN UNNEST(to_reload) AS reloaded,
    IFNULL(changes.rows_deleted, 0) AS rows_deleted,
    IFNULL(changes.rows_inserted, 0) AS rows_inserted,
    IF(defined.table_name IN UNNEST(to_reload), IFNULL(stored.row_count - changes.rows_deleted, 0), 0) AS rows_missing,
    found.watermark AS watermark,
    defined.config,
    bqflat_warnings AS warnings
  FROM UNNEST(definitions) AS defined
  LEFT JOIN (SELECT * FROM UNNEST(written)) AS changes ON changes.table_name = defined.table_name
  LEFT JOIN (SELECT * FROM UNNEST(found.stored_rows)) AS stored ON stored.table_name = defined.table_name
  WHERE defined.table_name IN UNNEST(table_names);
END;

CREATE PROCEDURE `your-project.ultracart_flat.bqflat_refresh_uc_orders`(table_names ARRAY<STRING>, full_reload BOOL, redo ARRAY<STRING>)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version ba30a7160c2442c4. [bqflat worker 2d8fea1c8aa8223c]")
BEGIN
  -- Brings the named tables up to date with uc_orders, all or nothing: an error rolls the transaction back.
  -- redo names partitions to rewrite even if they have not changed, or is ['all'].

  -- The tables, each with a hash of what it holds and a hash of the YAML that it came from.
  DECLARE definitions ARRAY<STRUCT<table_name STRING, definition STRING, config STRING>> DEFAULT [
    ('orders', '62d40ad79247fabe', '463d16c46e64ff5f'),
    ('order_items', '97cf7aba5c7ad40d', '069cc92607b15914'),
    ('order_coupons', '1cc3a2b5d15a7f4e', '0f27e6f7a5162851'),
    ('order_payments', '190b60c49137e001', 'f87c658e420f833b'),
    ('order_clicks', '14f02ff23511f3db', '14a82fa9b22563b5')
  ];
  DECLARE changed_partitions ARRAY<STRING>;
  DECLARE found STRUCT<
    has_lock_row BOOL,
    loaded_tables ARRAY<STRING>,
    stored_rows ARRAY<STRUCT<table_name STRING, row_count INT64>>,
    watermark DATETIME,
    view_keys INT64,
    log_keys INT64,
    deleted_keys INT64,
    previous_keys INT64
  >;
  -- A variable holds 1 MB, so each long list has its own.
  DECLARE new_digests, new_view_digests ARRAY<STRUCT<part STRING, digest NUMERIC>>;
  -- A column would win over a variable of the same name, hence the prefix.
  DECLARE bqflat_changed ARRAY<DATE>;
  DECLARE bqflat_null_changed BOOL;
  DECLARE bqflat_listed STRING;
  DECLARE row_counts ARRAY<STRUCT<table_name STRING, row_count INT64>>;
  DECLARE to_reload, to_write ARRAY<STRING>;
  DECLARE deleted, inserted INT64;
  DECLARE written ARRAY<STRUCT<table_name STRING, rows_deleted INT64, rows_inserted INT64>> DEFAULT [];
  DECLARE bqflat_offending ARRAY<INT64>;
  DECLARE bqflat_warnings ARRAY<STRUCT<table_name STRING, message STRING>> DEFAULT [];

  BEGIN TRANSACTION;

  -- 1. Find the partitions that changed, in the log or in the view. This reads only keys.
  SET (changed_partitions, new_digests, new_view_digests, found) = (
    WITH
      -- A state row is valid only if bqflat wrote it last, under the table's present definition.
      loaded AS (
        SELECT state.table_name, watermark, updated_at, bqflat_digests, bqflat_view_digests, bqflat_keys, bqflat_rows
        FROM `your-project.ultracart_flat.load_state` AS state
        CROSS JOIN UNNEST(definitions) AS defined
        WHERE state.table_name = defined.table_name
          AND state.table_name IN UNNEST(table_names)
          AND bqflat_updated_at = updated_at
          AND bqflat_definition = defined.definition
        QUALIFY ROW_NUMBER() OVER (PARTITION BY state.table_name ORDER BY updated_at DESC) = 1
      ),
      versions AS (
        SELECT
          IFNULL(CAST(partition_date AS STRING), 'NULL') AS partition_id,
          TO_JSON_STRING(STRUCT(merchant_id, order_id)) AS row_key,
          RecordTime AS record_time,
          IsDelete IS TRUE AS is_marker
        FROM `ultracart-dw-demo.ultracart_dw_streaming.uc_order_streaming` AS bqflat_log
      ),
      -- Each key's newest row in each partition.
      newest_versions AS (
        SELECT
          *,
          MAX(record_time) OVER (PARTITION BY row_key) AS newest_anywhere,
          COUNT(*) OVER (PARTITION BY row_key, record_time) AS tied_rows,
          COUNTIF(is_marker) OVER (PARTITION BY row_key, record_time) AS tied_markers
        FROM versions
        WHERE TRUE
        QUALIFY ROW_NUMBER() OVER (PARTITION BY row_key, partition_id ORDER BY record_time DESC, is_marker) = 1
      ),
      readings AS (
        SELECT
          'log' AS side,
          partition_id,
          -- A digest depends on no clock, so late rows, bad clocks and cleared markers all show in it. A key's
          -- hash also changes when it gets a newer row in another partition, or a second row with the same time.
          SUM(IF(is_marker, NULL, CAST(FARM_FINGERPRINT(TO_JSON_STRING(
            STRUCT(row_key, record_time AS stamp, newest_anywhere, tied_rows, tied_markers)
          )) AS NUMERIC))) AS digest,
          COUNTIF(record_time = newest_anywhere AND tied_markers = 0) AS key_count,
          COUNTIF(record_time = newest_anywhere AND is_marker) AS marker_count,
          MAX(record_time) AS latest,
          MAX(IF(record_time <= CURRENT_DATETIME('UTC'), record_time, NULL)) AS watermark
        FROM newest_versions
        GROUP BY partition_id
        UNION ALL
        -- Rows are copied from the view, so its keys count too. If it lacks some for a while, they come back with it.
        SELECT 'view', partition_id, SUM(CAST(FARM_FINGERPRINT(row_key) AS NUMERIC)), COUNT(*), 0, NULL, NULL
        FROM (
          SELECT IFNULL(CAST(partition_date AS STRING), 'NULL') AS partition_id, TO_JSON_STRING(STRUCT(merchant_id, order_id)) AS row_key
          FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS bqflat_view
        )
        GROUP BY partition_id
      ),
      -- Today's digests beside the stored ones. A digest is live if its partition has it today.
      compared AS (
        SELECT
          side,
          partition_id,
          digest,
          LOGICAL_OR(is_live) AS live,
          COUNTIF(is_stored) AS stored_by,
          SUM(key_count) AS key_count,
          SUM(marker_count) AS marker_count,
          MAX(latest) AS latest,
          MAX(watermark) AS watermark
        FROM (
          SELECT *, digest IS NOT NULL AS is_live, FALSE AS is_stored FROM readings
          UNION ALL
          SELECT 'log', part, digest, 0, 0, NULL, NULL, FALSE, TRUE FROM loaded CROSS JOIN UNNEST(bqflat_digests)
          UNION ALL
          SELECT 'view', part, digest, 0, 0, NULL, NULL, FALSE, TRUE FROM loaded CROSS JOIN UNNEST(bqflat_view_digests)
        )
        GROUP BY side, partition_id, digest
      ),
      -- A partition has changed unless every loaded table has stored its live digest, and no other.
      -- A table that an earlier release loaded has yet to store the view's.
      judged AS (
        SELECT *, IF(side = 'view', stored_by != IF(live, tables_with_keys, 0), stored_by != IF(live, table_count, 0)) AS changed
        FROM compared
        CROSS JOIN (
          SELECT COUNT(*) AS table_count, COUNT(bqflat_keys) AS tables_with_keys
          FROM loaded
        )
      )
    SELECT AS STRUCT
      ARRAY_AGG(DISTINCT IF(changed, partition_id, NULL) IGNORE NULLS) AS changed_partitions,
      ARRAY_AGG(IF(live AND side = 'log', STRUCT(partition_id AS part, digest), NULL) IGNORE NULLS) AS new_digests,
      ARRAY_AGG(IF(live AND side = 'view', STRUCT(partition_id AS part, digest), NULL) IGNORE NULLS) AS new_view_digests,
      STRUCT(
        EXISTS(SELECT 1 FROM `your-project.ultracart_flat.load_state` WHERE table_name = '(bqflat lock)') AS has_lock_row,
        ARRAY(SELECT table_name FROM loaded) AS loaded_tables,
        ARRAY(SELECT AS STRUCT table_name, bqflat_rows AS row_count FROM loaded WHERE bqflat_rows IS NOT NULL) AS stored_rows,
        IFNULL(MAX(watermark), DATETIME '1970-01-01') AS watermark,
        IFNULL(SUM(IF(side = 'view', key_count, 0)), 0) AS view_keys,
        IFNULL(SUM(IF(side = 'log', key_count, 0)), 0) AS log_keys,
        IFNULL(SUM(marker_count), 0) AS deleted_keys,
        (
          SELECT MAX(bqflat_keys) FROM `your-project.ultracart_flat.load_state`
          WHERE table_name IN UNNEST(table_names)
            AND table_name IN UNNEST(['orders', 'order_items', 'order_coupons', 'order_payments', 'order_clicks'])
            AND bqflat_source = 'ultracart-dw-demo.uc_orders'
        ) AS previous_keys
      ) AS found
    FROM judged
  );
  IF NOT found.has_lock_row THEN
    RAISE USING MESSAGE = 'bqflat[not_applied] load_state has lost the row that keeps two runs apart.';
  END IF;

  -- A view that has lost most of its keys is more likely broken than right.
  IF full_reload IS NOT TRUE AND ('orders' IN UNNEST(table_names) OR 'order_items' IN UNNEST(table_names) OR 'order_coupons' IN UNNEST(table_names) OR 'order_payments' IN UNNEST(table_names) OR 'order_clicks' IN UNNEST(table_names)) THEN
    IF found.view_keys = 0 AND found.log_keys > 0 AND IFNULL(found.previous_keys, 1) > 0 THEN
      RAISE USING MESSAGE = FORMAT('bqflat[row_guard] %s has no rows, while its change log has %d live keys.',
        'ultracart-dw-demo.ultracart_dw.uc_orders', found.log_keys);
    END IF;
    IF found.view_keys * 2 < found.previous_keys AND (
      found.view_keys * 2 < found.log_keys
      OR found.previous_keys - found.view_keys >= 1000
      OR found.previous_keys - found.view_keys - found.deleted_keys >= 100
    ) THEN
      RAISE USING MESSAGE = FORMAT('bqflat[row_guard] %s has lost most of its keys: it has %d of %d.',
        'ultracart-dw-demo.ultracart_dw.uc_orders', found.view_keys, found.previous_keys);
    END IF;
  END IF;

  -- 2. Choose the tables to write. One is loaded in full if it has no valid state row,
  --    or if someone else has added or deleted rows. Counting them is free.
  SET (row_counts, to_reload) = (
    SELECT AS STRUCT
      ARRAY_AGG(counted),
      ARRAY_AGG(IF(
        full_reload
        OR 'all' IN UNNEST(redo)
        OR counted.table_name NOT IN UNNEST(found.loaded_tables)
        OR counted.row_count != stored.row_count,
        counted.table_name, NULL
      ) IGNORE NULLS)
    FROM UNNEST(ARRAY<STRUCT<table_name STRING, row_count INT64>>[
      ('orders', (SELECT COUNT(*) FROM `your-project.ultracart_flat.orders`)),
      ('order_items', (SELECT COUNT(*) FROM `your-project.ultracart_flat.order_items`)),
      ('order_coupons', (SELECT COUNT(*) FROM `your-project.ultracart_flat.order_coupons`)),
      ('order_payments', (SELECT COUNT(*) FROM `your-project.ultracart_flat.order_payments`)),
      ('order_clicks', (SELECT COUNT(*) FROM `your-project.ultracart_flat.order_clicks`))
    ]) AS counted
    LEFT JOIN (SELECT * FROM UNNEST(found.stored_rows)) AS stored ON stored.table_name = counted.table_name
    WHERE counted.table_name IN UNNEST(table_names)
  );
  SET to_reload = IFNULL(to_reload, ARRAY<STRING>[]);
  IF ARRAY_LENGTH(to_reload) > 0 THEN
    -- A full load is dear, so it takes the lock first. A rival run is then cancelled in its place.
    UPDATE `your-project.ultracart_flat.load_state` SET updated_at = CURRENT_TIMESTAMP() WHERE table_name = '(bqflat lock)';
  END IF;
  SET changed_partitions = ARRAY_CONCAT(IFNULL(changed_partitions, ARRAY<STRING>[]), IFNULL(redo, ARRAY<STRING>[]));
  IF ARRAY_LENGTH(changed_partitions) > 0 THEN
    -- The changed partitions again, as values that BigQuery can prune by.
    SET bqflat_null_changed = 'NULL' IN UNNEST(changed_partitions);
    SET (bqflat_changed, bqflat_listed) = (
      SELECT AS STRUCT ARRAY_AGG(day), '(' || STRING_AGG(FORMAT("'%t'", day), ', ') || ')'
      FROM (
        SELECT DISTINCT CAST(partition_id AS DATE) AS day
        FROM UNNEST(changed_partitions) AS partition_id
        WHERE partition_id NOT IN ('NULL', 'all')
      )
    );
  END IF;
  SET to_write = IF(ARRAY_LENGTH(changed_partitions) > 0, table_names, to_reload);

  -- 3. Replace the rows of orders.
  IF 'orders' IN UNNEST(to_write) THEN
    IF 'orders' IN UNNEST(to_reload) THEN
      SET deleted = (SELECT COUNT(*) FROM `your-project.ultracart_flat.orders`);
      TRUNCATE TABLE `your-project.ultracart_flat.orders`;

      INSERT INTO `your-project.ultracart_flat.orders` (
        merchant_id, order_id, partition_date, day, is_sale, customer, creation_dts, current_stage,
        payment_method, country_code, state_region, auto_order_oid, is_subscription, total, gross_sales,
        refunds, net_sales
      )
      SELECT
        uc_orders.merchant_id,
        uc_orders.order_id,
        uc_orders.partition_date,
        DATE(TIMESTAMP(uc_orders.creation_dts), 'America/New_York') AS day,
        uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE AS is_sale,
        COALESCE(NULLIF(uc_orders.customer_profile.email_hash, ''), NULLIF(uc_orders.billing.email_hash, '')) AS customer,
        uc_orders.creation_dts,
        uc_orders.current_stage,
        uc_orders.payment.payment_method,
        uc_orders.billing.country_code,
        uc_orders.billing.state_region,
        uc_orders.auto_order.auto_order_oid,
        uc_orders.auto_order.auto_order_oid IS NOT NULL OR uc_orders.auto_order.original_order_id IS NOT NULL AS is_subscription,
        uc_orders.summary.total.value AS total,
        IF((uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE), IFNULL(uc_orders.summary.total.value, 0), 0) AS gross_sales,
        IF((uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE), IFNULL(uc_orders.summary.total_refunded.value, 0), 0) AS refunds,
        (IF((uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE), IFNULL(uc_orders.summary.total.value, 0), 0)) - (IF((uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE), IFNULL(uc_orders.summary.total_refunded.value, 0), 0)) AS net_sales
      FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders;
      SET inserted = @@row_count;
    ELSE
      -- BigQuery drops whole partitions for free when they are listed as literals.
      SET deleted = 0;
      IF bqflat_listed IS NOT NULL THEN
        EXECUTE IMMEDIATE 'DELETE FROM `your-project.ultracart_flat.orders` AS bqflat_flat WHERE partition_date IN ' || bqflat_listed;
        SET deleted = @@row_count;
      END IF;
      IF bqflat_null_changed THEN
        DELETE FROM `your-project.ultracart_flat.orders` AS bqflat_flat WHERE partition_date IS NULL;
        SET deleted = deleted + @@row_count;
      END IF;

      INSERT INTO `your-project.ultracart_flat.orders` (
        merchant_id, order_id, partition_date, day, is_sale, customer, creation_dts, current_stage,
        payment_method, country_code, state_region, auto_order_oid, is_subscription, total, gross_sales,
        refunds, net_sales
      )
      SELECT
        uc_orders.merchant_id,
        uc_orders.order_id,
        uc_orders.partition_date,
        DATE(TIMESTAMP(uc_orders.creation_dts), 'America/New_York') AS day,
        uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE AS is_sale,
        COALESCE(NULLIF(uc_orders.customer_profile.email_hash, ''), NULLIF(uc_orders.billing.email_hash, '')) AS customer,
        uc_orders.creation_dts,
        uc_orders.current_stage,
        uc_orders.payment.payment_method,
        uc_orders.billing.country_code,
        uc_orders.billing.state_region,
        uc_orders.auto_order.auto_order_oid,
        uc_orders.auto_order.auto_order_oid IS NOT NULL OR uc_orders.auto_order.original_order_id IS NOT NULL AS is_subscription,
        uc_orders.summary.total.value AS total,
        IF((uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE), IFNULL(uc_orders.summary.total.value, 0), 0) AS gross_sales,
        IF((uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE), IFNULL(uc_orders.summary.total_refunded.value, 0), 0) AS refunds,
        (IF((uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE), IFNULL(uc_orders.summary.total.value, 0), 0)) - (IF((uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE), IFNULL(uc_orders.summary.total_refunded.value, 0), 0)) AS net_sales
      FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders
      WHERE (uc_orders.partition_date IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND uc_orders.partition_date IS NULL));
      SET inserted = @@row_count;
    END IF;

    -- The keys may all be there, and the rows under them be gone.
    IF full_reload IS NOT TRUE AND 'orders' IN UNNEST(found.loaded_tables)
      AND deleted >= 1000 AND inserted * 2 < deleted THEN
      RAISE USING MESSAGE = FORMAT('bqflat[row_guard] %s would lose %d rows and get %d back.', 'orders', deleted, inserted);
    END IF;
    SET written = ARRAY_CONCAT(written, [STRUCT('orders' AS table_name, deleted AS rows_deleted, inserted AS rows_inserted)]);
  END IF;

  -- 3. Replace the rows of order_items.
  IF 'order_items' IN UNNEST(to_write) THEN
    IF 'order_items' IN UNNEST(to_reload) THEN
      SET deleted = (SELECT COUNT(*) FROM `your-project.ultracart_flat.order_items`);
      TRUNCATE TABLE `your-project.ultracart_flat.order_items`;

      INSERT INTO `your-project.ultracart_flat.order_items` (
        merchant_id, order_id, partition_date, item_position, day, is_sale, merchant_item_id, description,
        quantity, unit_price, is_sold, units, gross_sales, refunds, net_sales
      )
      SELECT
        uc_orders.merchant_id,
        uc_orders.order_id,
        uc_orders.partition_date,
        item_position,
        DATE(TIMESTAMP(uc_orders.creation_dts), 'America/New_York') AS day,
        uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE AS is_sale,
        item.merchant_item_id,
        item.description,
        item.quantity,
        item.cost.value AS unit_price,
        (uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE) AND item.kit_component IS NOT TRUE AS is_sold,
        IF(((uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE) AND item.kit_component IS NOT TRUE), IFNULL(item.quantity, 0), 0) AS units,
        IF(((uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE) AND item.kit_component IS NOT TRUE), COALESCE(item.total_cost_with_discount.value, item.quantity * item.cost.value, 0), 0) AS gross_sales,
        IF(((uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE) AND item.kit_component IS NOT TRUE), IFNULL(item.total_refunded.value, 0), 0) AS refunds,
        (IF(((uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE) AND item.kit_component IS NOT TRUE), COALESCE(item.total_cost_with_discount.value, item.quantity * item.cost.value, 0), 0)) - (IF(((uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE) AND item.kit_component IS NOT TRUE), IFNULL(item.total_refunded.value, 0), 0)) AS net_sales
      FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders
      CROSS JOIN UNNEST(uc_orders.items) AS item WITH OFFSET AS item_position;
      SET inserted = @@row_count;
    ELSE
      -- BigQuery drops whole partitions for free when they are listed as literals.
      SET deleted = 0;
      IF bqflat_listed IS NOT NULL THEN
        EXECUTE IMMEDIATE 'DELETE FROM `your-project.ultracart_flat.order_items` AS bqflat_flat WHERE partition_date IN ' || bqflat_listed;
        SET deleted = @@row_count;
      END IF;
      IF bqflat_null_changed THEN
        DELETE FROM `your-project.ultracart_flat.order_items` AS bqflat_flat WHERE partition_date IS NULL;
        SET deleted = deleted + @@row_count;
      END IF;

      INSERT INTO `your-project.ultracart_flat.order_items` (
        merchant_id, order_id, partition_date, item_position, day, is_sale, merchant_item_id, description,
        quantity, unit_price, is_sold, units, gross_sales, refunds, net_sales
      )
      SELECT
        uc_orders.merchant_id,
        uc_orders.order_id,
        uc_orders.partition_date,
        item_position,
        DATE(TIMESTAMP(uc_orders.creation_dts), 'America/New_York') AS day,
        uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE AS is_sale,
        item.merchant_item_id,
        item.description,
        item.quantity,
        item.cost.value AS unit_price,
        (uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE) AND item.kit_component IS NOT TRUE AS is_sold,
        IF(((uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE) AND item.kit_component IS NOT TRUE), IFNULL(item.quantity, 0), 0) AS units,
        IF(((uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE) AND item.kit_component IS NOT TRUE), COALESCE(item.total_cost_with_discount.value, item.quantity * item.cost.value, 0), 0) AS gross_sales,
        IF(((uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE) AND item.kit_component IS NOT TRUE), IFNULL(item.total_refunded.value, 0), 0) AS refunds,
        (IF(((uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE) AND item.kit_component IS NOT TRUE), COALESCE(item.total_cost_with_discount.value, item.quantity * item.cost.value, 0), 0)) - (IF(((uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE) AND item.kit_component IS NOT TRUE), IFNULL(item.total_refunded.value, 0), 0)) AS net_sales
      FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders
      CROSS JOIN UNNEST(uc_orders.items) AS item WITH OFFSET AS item_position
      WHERE (uc_orders.partition_date IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND uc_orders.partition_date IS NULL));
      SET inserted = @@row_count;
    END IF;

    -- The keys may all be there, and the rows under them be gone.
    IF full_reload IS NOT TRUE AND 'order_items' IN UNNEST(found.loaded_tables)
      AND deleted >= 1000 AND inserted * 2 < deleted THEN
      RAISE USING MESSAGE = FORMAT('bqflat[row_guard] %s would lose %d rows and get %d back.', 'order_items', deleted, inserted);
    END IF;
    SET written = ARRAY_CONCAT(written, [STRUCT('order_items' AS table_name, deleted AS rows_deleted, inserted AS rows_inserted)]);
  END IF;

  -- 3. Replace the rows of order_coupons.
  IF 'order_coupons' IN UNNEST(to_write) THEN
    IF 'order_coupons' IN UNNEST(to_reload) THEN
      SET deleted = (SELECT COUNT(*) FROM `your-project.ultracart_flat.order_coupons`);
      TRUNCATE TABLE `your-project.ultracart_flat.order_coupons`;

      INSERT INTO `your-project.ultracart_flat.order_coupons` (
        merchant_id, order_id, partition_date, coupon_position, day, is_sale, coupon, coupon_code,
        automatically_applied
      )
      SELECT
        uc_orders.merchant_id,
        uc_orders.order_id,
        uc_orders.partition_date,
        coupon_position,
        DATE(TIMESTAMP(uc_orders.creation_dts), 'America/New_York') AS day,
        uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE AS is_sale,
        UPPER(COALESCE(NULLIF(coupon.base_coupon_code, ''), NULLIF(coupon.coupon_code, ''))) AS coupon,
        coupon.coupon_code,
        coupon.automatically_applied
      FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders
      CROSS JOIN UNNEST(uc_orders.coupons) AS coupon WITH OFFSET AS coupon_position;
      SET inserted = @@row_count;
    ELSE
      -- BigQuery drops whole partitions for free when they are listed as literals.
      SET deleted = 0;
      IF bqflat_listed IS NOT NULL THEN
        EXECUTE IMMEDIATE 'DELETE FROM `your-project.ultracart_flat.order_coupons` AS bqflat_flat WHERE partition_date IN ' || bqflat_listed;
        SET deleted = @@row_count;
      END IF;
      IF bqflat_null_changed THEN
        DELETE FROM `your-project.ultracart_flat.order_coupons` AS bqflat_flat WHERE partition_date IS NULL;
        SET deleted = deleted + @@row_count;
      END IF;

      INSERT INTO `your-project.ultracart_flat.order_coupons` (
        merchant_id, order_id, partition_date, coupon_position, day, is_sale, coupon, coupon_code,
        automatically_applied
      )
      SELECT
        uc_orders.merchant_id,
        uc_orders.order_id,
        uc_orders.partition_date,
        coupon_position,
        DATE(TIMESTAMP(uc_orders.creation_dts), 'America/New_York') AS day,
        uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE AS is_sale,
        UPPER(COALESCE(NULLIF(coupon.base_coupon_code, ''), NULLIF(coupon.coupon_code, ''))) AS coupon,
        coupon.coupon_code,
        coupon.automatically_applied
      FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders
      CROSS JOIN UNNEST(uc_orders.coupons) AS coupon WITH OFFSET AS coupon_position
      WHERE (uc_orders.partition_date IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND uc_orders.partition_date IS NULL));
      SET inserted = @@row_count;
    END IF;

    -- The keys may all be there, and the rows under them be gone.
    IF full_reload IS NOT TRUE AND 'order_coupons' IN UNNEST(found.loaded_tables)
      AND deleted >= 1000 AND inserted * 2 < deleted THEN
      RAISE USING MESSAGE = FORMAT('bqflat[row_guard] %s would lose %d rows and get %d back.', 'order_coupons', deleted, inserted);
    END IF;
    SET written = ARRAY_CONCAT(written, [STRUCT('order_coupons' AS table_name, deleted AS rows_deleted, inserted AS rows_inserted)]);
  END IF;

  -- 3. Replace the rows of order_payments.
  IF 'order_payments' IN UNNEST(to_write) THEN
    IF 'order_payments' IN UNNEST(to_reload) THEN
      SET deleted = (SELECT COUNT(*) FROM `your-project.ultracart_flat.order_payments`);
      TRUNCATE TABLE `your-project.ultracart_flat.order_payments`;

      INSERT INTO `your-project.ultracart_flat.order_payments` (
        merchant_id, order_id, partition_date, transaction_position, day, is_sale, transaction_gateway,
        transaction_timestamp, successful
      )
      SELECT
        uc_orders.merchant_id,
        uc_orders.order_id,
        uc_orders.partition_date,
        transaction_position,
        DATE(TIMESTAMP(uc_orders.creation_dts), 'America/New_York') AS day,
        uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE AS is_sale,
        transaction.transaction_gateway,
        transaction.transaction_timestamp,
        transaction.successful
      FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders
      CROSS JOIN UNNEST(uc_orders.payment.transactions) AS transaction WITH OFFSET AS transaction_position;
      SET inserted = @@row_count;
    ELSE
      -- BigQuery drops whole partitions for free when they are listed as literals.
      SET deleted = 0;
      IF bqflat_listed IS NOT NULL THEN
        EXECUTE IMMEDIATE 'DELETE FROM `your-project.ultracart_flat.order_payments` AS bqflat_flat WHERE partition_date IN ' || bqflat_listed;
        SET deleted = @@row_count;
      END IF;
      IF bqflat_null_changed THEN
        DELETE FROM `your-project.ultracart_flat.order_payments` AS bqflat_flat WHERE partition_date IS NULL;
        SET deleted = deleted + @@row_count;
      END IF;

      INSERT INTO `your-project.ultracart_flat.order_payments` (
        merchant_id, order_id, partition_date, transaction_position, day, is_sale, transaction_gateway,
        transaction_timestamp, successful
      )
      SELECT
        uc_orders.merchant_id,
        uc_orders.order_id,
        uc_orders.partition_date,
        transaction_position,
        DATE(TIMESTAMP(uc_orders.creation_dts), 'America/New_York') AS day,
        uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE AS is_sale,
        transaction.transaction_gateway,
        transaction.transaction_timestamp,
        transaction.successful
      FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders
      CROSS JOIN UNNEST(uc_orders.payment.transactions) AS transaction WITH OFFSET AS transaction_position
      WHERE (uc_orders.partition_date IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND uc_orders.partition_date IS NULL));
      SET inserted = @@row_count;
    END IF;

    -- The keys may all be there, and the rows under them be gone.
    IF full_reload IS NOT TRUE AND 'order_payments' IN UNNEST(found.loaded_tables)
      AND deleted >= 1000 AND inserted * 2 < deleted THEN
      RAISE USING MESSAGE = FORMAT('bqflat[row_guard] %s would lose %d rows and get %d back.', 'order_payments', deleted, inserted);
    END IF;
    SET written = ARRAY_CONCAT(written, [STRUCT('order_payments' AS table_name, deleted AS rows_deleted, inserted AS rows_inserted)]);
  END IF;

  -- 3. Replace the rows of order_clicks.
  IF 'order_clicks' IN UNNEST(to_write) THEN
    IF 'order_clicks' IN UNNEST(to_reload) THEN
      SET deleted = (SELECT COUNT(*) FROM `your-project.ultracart_flat.order_clicks`);
      TRUNCATE TABLE `your-project.ultracart_flat.order_clicks`;

      INSERT INTO `your-project.ultracart_flat.order_clicks` (
        merchant_id, order_id, partition_date, utm_position, day, is_sale, click_dts, utm_source, utm_medium,
        utm_campaign
      )
      SELECT
        uc_orders.merchant_id,
        uc_orders.order_id,
        uc_orders.partition_date,
        utm_position,
        DATE(TIMESTAMP(uc_orders.creation_dts), 'America/New_York') AS day,
        uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE AS is_sale,
        utm.click_dts,
        utm.utm_source,
        utm.utm_medium,
        utm.utm_campaign
      FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders
      CROSS JOIN UNNEST(uc_orders.utms) AS utm WITH OFFSET AS utm_position;
      SET inserted = @@row_count;
    ELSE
      -- BigQuery drops whole partitions for free when they are listed as literals.
      SET deleted = 0;
      IF bqflat_listed IS NOT NULL THEN
        EXECUTE IMMEDIATE 'DELETE FROM `your-project.ultracart_flat.order_clicks` AS bqflat_flat WHERE partition_date IN ' || bqflat_listed;
        SET deleted = @@row_count;
      END IF;
      IF bqflat_null_changed THEN
        DELETE FROM `your-project.ultracart_flat.order_clicks` AS bqflat_flat WHERE partition_date IS NULL;
        SET deleted = deleted + @@row_count;
      END IF;

      INSERT INTO `your-project.ultracart_flat.order_clicks` (
        merchant_id, order_id, partition_date, utm_position, day, is_sale, click_dts, utm_source, utm_medium,
        utm_campaign
      )
      SELECT
        uc_orders.merchant_id,
        uc_orders.order_id,
        uc_orders.partition_date,
        utm_position,
        DATE(TIMESTAMP(uc_orders.creation_dts), 'America/New_York') AS day,
        uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE AS is_sale,
        utm.click_dts,
        utm.utm_source,
        utm.utm_medium,
        utm.utm_campaign
      FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders
      CROSS JOIN UNNEST(uc_orders.utms) AS utm WITH OFFSET AS utm_position
      WHERE (uc_orders.partition_date IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND uc_orders.partition_date IS NULL));
      SET inserted = @@row_count;
    END IF;

    -- The keys may all be there, and the rows under them be gone.
    IF full_reload IS NOT TRUE AND 'order_clicks' IN UNNEST(found.loaded_tables)
      AND deleted >= 1000 AND inserted * 2 < deleted THEN
      RAISE USING MESSAGE = FORMAT('bqflat[row_guard] %s would lose %d rows and get %d back.', 'order_clicks', deleted, inserted);
    END IF;
    SET written = ARRAY_CONCAT(written, [STRUCT('order_clicks' AS table_name, deleted AS rows_deleted, inserted AS rows_inserted)]);
  END IF;

  -- 4. Check orders.
  IF 'orders' IN UNNEST(to_write) THEN
    IF 'orders' IN UNNEST(to_reload) THEN
      SET bqflat_offending = [
        (SELECT IFNULL(SUM(bqflat_copies), 0) FROM (SELECT COUNT(*) AS bqflat_copies FROM `your-project.ultracart_flat.orders` AS bqflat_row GROUP BY merchant_id, order_id) WHERE bqflat_copies > 1)
      ];
    ELSE
      SET bqflat_offending = [
        (SELECT IFNULL(SUM(bqflat_copies), 0) FROM (SELECT COUNT(*) AS bqflat_copies FROM `your-project.ultracart_flat.orders` AS bqflat_row GROUP BY merchant_id, order_id) WHERE bqflat_copies > 1)
      ];
    END IF;
    IF bqflat_offending[OFFSET(0)] > 0 THEN
      RAISE USING MESSAGE = FORMAT('bqflat[check_failed] The check "%s" on %s found offending rows: %d.',
        'unique: merchant_id, order_id', 'orders', bqflat_offending[OFFSET(0)]);
    END IF;
  END IF;

  -- 5. Write the state. BigQuery locks by table, and the lock row makes sure that a row
  --    is always updated, so of two runs that overlap only one can commit.
  IF ARRAY_LENGTH(to_write) > 0 OR ARRAY_LENGTH(found.stored_rows) < ARRAY_LENGTH(found.loaded_tables) THEN
    MERGE `your-project.ultracart_flat.load_state` AS state
    USING (
      SELECT
        defined.table_name,
        defined.definition,
        'ultracart-dw-demo.uc_orders' AS source,
        new_digests AS digests,
        new_view_digests AS view_digests,
        found.view_keys AS key_count,
        counted.row_count - IFNULL(changes.rows_deleted, 0) + IFNULL(changes.rows_inserted, 0) AS row_count,
        IF(defined.table_name IN UNNEST(to_write), CURRENT_TIMESTAMP(), NULL) AS written_at,
        IF(defined.table_name IN UNNEST(to_reload) OR ARRAY_LENGTH(redo) > 0, CURRENT_TIMESTAMP(), NULL) AS reloaded_at
      FROM UNNEST(definitions) AS defined
      JOIN (SELECT * FROM UNNEST(row_counts)) AS counted ON counted.table_name = defined.table_name
      LEFT JOIN (SELECT * FROM UNNEST(written)) AS changes ON changes.table_name = defined.table_name
      WHERE defined.table_name IN UNNEST(table_names)
      UNION ALL
      SELECT '(bqflat lock)', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
    ) AS fresh
    ON state.table_name = fresh.table_name
    WHEN MATCHED THEN
      UPDATE SET
        watermark = found.watermark,
        updated_at = CURRENT_TIMESTAMP(),
        bqflat_updated_at = CURRENT_TIMESTAMP(),
        bqflat_definition = fresh.definition,
        bqflat_source = fresh.source,
        bqflat_digests = fresh.digests,
        bqflat_view_digests = fresh.view_digests,
        bqflat_keys = fresh.key_count,
        bqflat_rows = fresh.row_count,
        bqflat_written_at = IFNULL(fresh.written_at, state.bqflat_written_at),
        bqflat_reloaded_at = IFNULL(fresh.reloaded_at, state.bqflat_reloaded_at)
    WHEN NOT MATCHED THEN
      INSERT (
        table_name, watermark, updated_at, bqflat_updated_at, bqflat_definition, bqflat_source,
        bqflat_digests, bqflat_view_digests, bqflat_keys, bqflat_rows, bqflat_written_at, bqflat_reloaded_at
      )
      VALUES (
        fresh.table_name, found.watermark, CURRENT_TIMESTAMP(), CURRENT_TIMESTAMP(), fresh.definition, fresh.source,
        fresh.digests, fresh.view_digests, fresh.key_count, fresh.row_count, fresh.written_at, fresh.reloaded_at
      );
  END IF;
  COMMIT TRANSACTION;

  -- Report what was done.
  SELECT
    defined.table_name,
    defined.table_name IN UNNEST(to_write) AS refreshed,
    defined.table_name IN UNNEST(to_reload) AS reloaded,
    IFNULL(changes.rows_deleted, 0) AS rows_deleted,
    IFNULL(changes.rows_inserted, 0) AS rows_inserted,
    IF(defined.table_name IN UNNEST(to_reload), IFNULL(stored.row_count - changes.rows_deleted, 0), 0) AS rows_missing,
    found.watermark AS watermark,
    defined.config,
    bqflat_warnings AS warnings
  FROM UNNEST(definitions) AS defined
  LEFT JOIN (SELECT * FROM UNNEST(written)) AS changes ON changes.table_name = defined.table_name
  LEFT JOIN (SELECT * FROM UNNEST(found.stored_rows)) AS stored ON stored.table_name = defined.table_name
  WHERE defined.table_name IN UNNEST(table_names);
END;

CREATE PROCEDURE `your-project.ultracart_flat.bqflat_step_big_day_count`(full_reload BOOL, bqflat_from DATE, bqflat_to DATE)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version c784633a95683070. [bqflat worker 5f1f248d6de4601e]")
BEGIN
  DECLARE ABORT_TRANSFORMATION STRING DEFAULT '';
  DECLARE bqflat_warnings ARRAY<STRUCT<table_name STRING, message STRING>> DEFAULT [];
  bqflat_step: BEGIN
CALL `your-project.ultracart_flat.count_big_days`(full_reload);
  END bqflat_step;
  IF ABORT_TRANSFORMATION != '' THEN
    RAISE USING MESSAGE = CONCAT('bqflat[aborted] ', ABORT_TRANSFORMATION);
  END IF;

  SELECT 'big_day_count' AS table_name, TRUE AS refreshed, '4dbed4708e429520' AS config, bqflat_warnings AS warnings;
END;

CREATE PROCEDURE `your-project.ultracart_flat.bqflat_step_day_totals`(full_reload BOOL, bqflat_from DATE, bqflat_to DATE)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 1ad6a064aa617607. [bqflat worker 1b70d72c62bc9ef1]")
BEGIN
  DECLARE ABORT_TRANSFORMATION STRING DEFAULT '';
  DECLARE bqflat_end_date DATE DEFAULT IFNULL(bqflat_to, CURRENT_DATE('UTC'));
  DECLARE bqflat_start_date DATE DEFAULT IFNULL(bqflat_from, IF(full_reload, DATE '1970-01-01', DATE_SUB(bqflat_end_date, INTERVAL 3 DAY)));
  DECLARE start_date DATE DEFAULT bqflat_start_date;
  DECLARE end_date DATE DEFAULT bqflat_end_date;
  DECLARE bqflat_warnings ARRAY<STRUCT<table_name STRING, message STRING>> DEFAULT [];
  BEGIN TRANSACTION;
  -- A DELETE that finds no rows takes no lock, so without this two runs could both insert.
  UPDATE `your-project.ultracart_flat.load_state` SET updated_at = CURRENT_TIMESTAMP() WHERE table_name = '(bqflat lock)';
  IF @@row_count = 0 THEN
    RAISE USING MESSAGE = 'bqflat[not_applied] load_state has lost the row that keeps two runs apart.';
  END IF;
  bqflat_step: BEGIN
DELETE FROM `your-project.reports.day_totals` WHERE day BETWEEN start_date AND end_date;

INSERT INTO `your-project.reports.day_totals` (day, net_sales)
SELECT day, net_sales FROM `your-project.ultracart_flat`.daily_sales WHERE day BETWEEN start_date AND end_date;
  END bqflat_step;
  IF ABORT_TRANSFORMATION != '' THEN
    RAISE USING MESSAGE = CONCAT('bqflat[aborted] ', ABORT_TRANSFORMATION);
  END IF;
  COMMIT TRANSACTION;

  SELECT 'day_totals' AS table_name, TRUE AS refreshed, '595f0637294efba1' AS config, bqflat_warnings AS warnings;
END;

CREATE PROCEDURE `your-project.ultracart_flat.bqflat_verify_ad_costs`(table_names ARRAY<STRING>, since_date DATE, counts_only BOOL)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 3111800d656cc287. [bqflat worker 70126ad8a4d7b462]")
BEGIN
  -- Compares each partition of the named tables with ad_costs, by row count and by a
  -- fingerprint of the values. It changes nothing. The transaction is for one snapshot.
  -- The tables, each with a hash of what it holds and a hash of the YAML that it came from.
  DECLARE definitions ARRAY<STRUCT<table_name STRING, definition STRING, config STRING>> DEFAULT [
    ('ad_costs', 'd2a9a0ef588a1143', 'ae2be28741ed3627')
  ];
  DECLARE changed_partitions ARRAY<STRING>;
  DECLARE found STRUCT<
    has_lock_row BOOL,
    loaded_tables ARRAY<STRING>,
    stored_rows ARRAY<STRUCT<table_name STRING, row_count INT64>>,
    since DATETIME,
    digests ARRAY<NUMERIC>,
    has_null_cursor BOOL
  >;
  DECLARE batch STRUCT<changed BOOL, digest NUMERIC, watermark DATETIME, key_count INT64>;
  DECLARE held_keys INT64;
  -- A column would win over a variable of the same name, hence the prefix.
  DECLARE bqflat_since, bqflat_read_from DATETIME;

  CREATE OR REPLACE TEMP TABLE bqflat_totals (table_name STRING, in_source BOOL, partition_id STRING, row_count INT64, fingerprint NUMERIC);
  BEGIN TRANSACTION;

  -- If the recent rows have changed since the last refresh, their keys are left out as pending.
  SET found = (
    WITH
      -- A state row is valid only if bqflat wrote it last, under the table's present definition.
      loaded AS (
        SELECT state.table_name, watermark, updated_at, bqflat_digests, bqflat_view_digests, bqflat_keys, bqflat_rows
        FROM `your-project.ultracart_flat.load_state` AS state
        CROSS JOIN UNNEST(definitions) AS defined
        WHERE state.table_name = defined.table_name
          AND state.table_name IN UNNEST(table_names)
          AND bqflat_updated_at = updated_at
          AND bqflat_definition = defined.definition
        QUALIFY ROW_NUMBER() OVER (PARTITION BY state.table_name ORDER BY updated_at DESC) = 1
      )
    SELECT AS STRUCT
      EXISTS(SELECT 1 FROM `your-project.ultracart_flat.load_state` WHERE table_name = '(bqflat lock)') AS has_lock_row,
      ARRAY(SELECT table_name FROM loaded) AS loaded_tables,
      ARRAY(SELECT AS STRUCT table_name, bqflat_rows AS row_count FROM loaded WHERE bqflat_rows IS NOT NULL) AS stored_rows,
      (SELECT DATETIME_SUB(GREATEST(MIN(watermark), DATETIME_ADD(DATETIME '0001-01-01', INTERVAL 4320 MINUTE)), INTERVAL 4320 MINUTE) FROM loaded) AS since,
      ARRAY(SELECT DISTINCT digest FROM loaded CROSS JOIN UNNEST(bqflat_digests)) AS digests,
      EXISTS(SELECT 1 FROM `demo-ads.raw.costs` AS bqflat_view WHERE updated_at IS NULL) AS has_null_cursor
  );
  SET bqflat_since = IFNULL(found.since, DATETIME '0001-01-01');
  -- A row without a cursor is always in the batch, unless its key has a row with one, of any age.
  SET bqflat_read_from = IF(found.has_null_cursor, DATETIME '0001-01-01', bqflat_since);
  CREATE TEMP TABLE bqflat_batch AS
  SELECT id, updated_at, campaign, cost
  FROM `demo-ads.raw.costs` AS bqflat_view
  WHERE (updated_at >= TIMESTAMP(bqflat_read_from, 'UTC') OR updated_at IS NULL)
  QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY updated_at DESC, TO_JSON_STRING(STRUCT(id, updated_at, campaign, cost))) = 1
    AND (updated_at >= TIMESTAMP(bqflat_since, 'UTC') OR updated_at IS NULL);

  -- Figures can be restated without a new cursor, so the batch is compared by its content.
  -- The digest to store is that of the rows which the next batch will hold again.
  SET batch = (
    SELECT AS STRUCT
      (ARRAY_LENGTH(found.digests) = 1 AND IFNULL(SUM(row_hash), 0) IN UNNEST(found.digests)) IS NOT TRUE AS changed,
      IFNULL(SUM(IF(cursor_value < TIMESTAMP(DATETIME_SUB(GREATEST(newest, DATETIME_ADD(DATETIME '0001-01-01', INTERVAL 4320 MINUTE)), INTERVAL 4320 MINUTE), 'UTC'), 0, row_hash)), 0) AS digest,
      IFNULL(MAX(newest), DATETIME '1970-01-01') AS watermark,
      COUNT(*) AS key_count
    FROM (
      SELECT
        CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC) AS row_hash,
        updated_at AS cursor_value,
        MAX(IF(DATETIME(updated_at, 'UTC') <= CURRENT_DATETIME('UTC'), DATETIME(updated_at, 'UTC'), NULL)) OVER () AS newest
      FROM bqflat_batch AS bqflat_row
    )
  );
  SET changed_partitions = IF(batch.changed, ['recent'], ARRAY<STRING>[]);
  IF NOT batch.changed THEN
    DELETE FROM bqflat_batch WHERE TRUE;
  END IF;

  IF 'ad_costs' IN UNNEST(table_names) THEN
    IF counts_only THEN
      INSERT INTO bqflat_totals (table_name, in_source, partition_id, row_count, fingerprint)
      SELECT 'ad_costs', TRUE, 'all', COUNT(*), NUMERIC '0'
      FROM (
        SELECT
          ad_costs.id
        FROM (
          SELECT id, updated_at, campaign, cost
          FROM `demo-ads.raw.costs` AS bqflat_view
          WHERE TRUE
          QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY updated_at DESC, TO_JSON_STRING(STRUCT(id, updated_at, campaign, cost))) = 1
        ) AS ad_costs
        WHERE TO_JSON_STRING(STRUCT(ad_costs.id)) NOT IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM bqflat_batch)
      ) AS bqflat_row
      GROUP BY 3
      UNION ALL
      SELECT 'ad_costs', FALSE, 'all', COUNT(*), NUMERIC '0'
      FROM (
        SELECT
          id
        FROM `your-project.ultracart_flat.ad_costs` AS bqflat_flat
        WHERE TO_JSON_STRING(STRUCT(id)) IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM `demo-ads.raw.costs` AS bqflat_view) AND TO_JSON_STRING(STRUCT(id)) NOT IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM bqflat_batch)
      ) AS bqflat_row
      GROUP BY 3;
    ELSE
      INSERT INTO bqflat_totals (table_name, in_source, partition_id, row_count, fingerprint)
      SELECT 'ad_costs', TRUE, 'all', COUNT(*), SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC))
      FROM (
        SELECT
          ad_costs.id,
          ad_costs.updated_at,
          ad_costs.campaign,
          ad_costs.cost
        FROM (
          SELECT id, updated_at, campaign, cost
          FROM `demo-ads.raw.costs` AS bqflat_view
          WHERE TRUE
          QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY updated_at DESC, TO_JSON_STRING(STRUCT(id, updated_at, campaign, cost))) = 1
        ) AS ad_costs
        WHERE TO_JSON_STRING(STRUCT(ad_costs.id)) NOT IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM bqflat_batch)
      ) AS bqflat_row
      GROUP BY 3
      UNION ALL
      SELECT 'ad_costs', FALSE, 'all', COUNT(*), SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC))
      FROM (
        SELECT
          id, updated_at, campaign, cost
        FROM `your-project.ultracart_flat.ad_costs` AS bqflat_flat
        WHERE TO_JSON_STRING(STRUCT(id)) IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM `demo-ads.raw.costs` AS bqflat_view) AND TO_JSON_STRING(STRUCT(id)) NOT IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM bqflat_batch)
      ) AS bqflat_row
      GROUP BY 3;
    END IF;
  END IF;

  COMMIT TRANSACTION;
  DROP TABLE bqflat_batch;

  WITH
    compared AS (
      SELECT
        table_name,
        partition_id,
        SUM(IF(in_source, row_count, 0)) AS source_rows,
        SUM(IF(in_source, 0, row_count)) AS flat_rows,
        SUM(IF(in_source, fingerprint, 0)) != SUM(IF(in_source, 0, fingerprint)) AS values_differ
      FROM bqflat_totals
      GROUP BY table_name, partition_id
    ),
    judged AS (
      SELECT *, (source_rows != flat_rows OR values_differ) AND NOT waiting AS differs
      FROM (
        SELECT *, partition_id IN UNNEST(changed_partitions) AS waiting
        FROM compared
      )
    )
  SELECT
    defined.table_name,
    defined.table_name IN UNNEST(found.loaded_tables) AS loaded,
    defined.config,
    COUNT(judged.partition_id) AS partitions,
    COUNTIF(judged.differs) AS differing,
    ARRAY_AGG(IF(judged.differs, STRUCT(judged.partition_id AS part, judged.source_rows, judged.flat_rows), NULL) IGNORE NULLS ORDER BY judged.partition_id DESC LIMIT 2000) AS differences,
    IFNULL(ARRAY_LENGTH(changed_partitions), 0) AS pending,
    ARRAY(SELECT pending_partition FROM UNNEST(changed_partitions) AS pending_partition ORDER BY pending_partition DESC LIMIT 50) AS pending_partitions
  FROM (SELECT * FROM UNNEST(definitions) WHERE table_name IN UNNEST(table_names)) AS defined
  LEFT JOIN judged ON judged.table_name = defined.table_name
  GROUP BY defined.table_name, defined.config;
END;

CREATE PROCEDURE `your-project.ultracart_flat.bqflat_verify_uc_auto_orders`(table_names ARRAY<STRING>, since_date DATE, counts_only BOOL)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version ba1c667eaf7afcab. [bqflat worker d3f188183c37c7e7]")
BEGIN
  -- Compares each partition of the named tables with uc_auto_orders, by row count and by a
  -- fingerprint of the values. It changes nothing. The transaction is for one snapshot.
  -- The tables, each with a hash of what it holds and a hash of the YAML that it came from.
  DECLARE definitions ARRAY<STRUCT<table_name STRING, definition STRING, config STRING>> DEFAULT [
    ('subscriptions', '6a2934ccb8d2a7e5', '51af1914e39a9bd6')
  ];
  DECLARE changed_partitions ARRAY<STRING>;
  DECLARE found STRUCT<
    has_lock_row BOOL,
    loaded_tables ARRAY<STRING>,
    stored_rows ARRAY<STRUCT<table_name STRING, row_count INT64>>,
    watermark DATETIME,
    view_keys INT64,
    log_keys INT64,
    deleted_keys INT64,
    previous_keys INT64
  >;
  -- A variable holds 1 MB, so each long list has its own.
  DECLARE new_digests, new_view_digests ARRAY<STRUCT<part STRING, digest NUMERIC>>;
  -- A column would win over a variable of the same name, hence the prefix.
  DECLARE bqflat_changed ARRAY<INT64>;
  DECLARE bqflat_null_changed, by_bucket BOOL;

  CREATE OR REPLACE TEMP TABLE bqflat_totals (table_name STRING, in_source BOOL, partition_id STRING, row_count INT64, fingerprint NUMERIC);
  BEGIN TRANSACTION;

  IF 'subscriptions' IN UNNEST(table_names) THEN
    IF counts_only THEN
      INSERT INTO bqflat_totals (table_name, in_source, partition_id, row_count, fingerprint)
      SELECT 'subscriptions', TRUE, IFNULL(CAST(partition_oid AS STRING), 'NULL'), COUNT(*), NUMERIC '0'
      FROM (
        SELECT
          uc_auto_orders.partition_oid
        FROM `ultracart-dw-demo.ultracart_dw.uc_auto_orders` AS uc_auto_orders
      ) AS bqflat_row
      GROUP BY 3
      UNION ALL
      SELECT 'subscriptions', FALSE, IFNULL(CAST(partition_oid AS STRING), 'NULL'), COUNT(*), NUMERIC '0'
      FROM (
        SELECT
          partition_oid
        FROM `your-project.ultracart_flat.subscriptions` AS bqflat_flat
        WHERE TRUE
      ) AS bqflat_row
      GROUP BY 3;
    ELSE
      INSERT INTO bqflat_totals (table_name, in_source, partition_id, row_count, fingerprint)
      SELECT 'subscriptions', TRUE, IFNULL(CAST(partition_oid AS STRING), 'NULL'), COUNT(*), SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC))
      FROM (
        SELECT
          uc_auto_orders.merchant_id,
          uc_auto_orders.auto_order_oid,
          uc_auto_orders.partition_oid,
          uc_auto_orders.original_order_id,
          COALESCE( NULLIF(uc_auto_orders.original_order.customer_profile.email_hash, ''), NULLIF(uc_auto_orders.original_order.billing.email_hash, '')) AS customer,
          IF(uc_auto_orders.original_order.payment.payment_dts IS NOT NULL AND uc_auto_orders.original_order.payment.test_order IS NOT TRUE, 1, 0) + (SELECT COUNT(*) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal WHERE renewal.payment.payment_dts IS NOT NULL AND renewal.payment.test_order IS NOT TRUE) AS sales,
          CASE WHEN uc_auto_orders.status = 'merged' OR uc_auto_orders.merged_dts IS NOT NULL THEN 'merged' WHEN uc_auto_orders.completed THEN 'completed' WHEN uc_auto_orders.status = 'active' AND uc_auto_orders.enabled IS NOT FALSE THEN 'active' WHEN uc_auto_orders.cancel_upgrade OR uc_auto_orders.cancel_downgrade THEN 'replaced' WHEN uc_auto_orders.status IN ('canceled', 'disabled') THEN uc_auto_orders.status WHEN uc_auto_orders.canceled_dts IS NOT NULL THEN 'canceled' WHEN uc_auto_orders.disabled_dts IS NOT NULL OR NOT uc_auto_orders.enabled THEN 'disabled' ELSE 'active' END AS state,
          COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal)) AS first_order_dts,
          COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal)))) AS last_order_dts,
          CASE WHEN (CASE WHEN uc_auto_orders.status = 'merged' OR uc_auto_orders.merged_dts IS NOT NULL THEN 'merged' WHEN uc_auto_orders.completed THEN 'completed' WHEN uc_auto_orders.status = 'active' AND uc_auto_orders.enabled IS NOT FALSE THEN 'active' WHEN uc_auto_orders.cancel_upgrade OR uc_auto_orders.cancel_downgrade THEN 'replaced' WHEN uc_auto_orders.status IN ('canceled', 'disabled') THEN uc_auto_orders.status WHEN uc_auto_orders.canceled_dts IS NOT NULL THEN 'canceled' WHEN uc_auto_orders.disabled_dts IS NOT NULL OR NOT uc_auto_orders.enabled THEN 'disabled' ELSE 'active' END) = 'active' THEN NULL WHEN uc_auto_orders.disabled_dts >= (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) THEN uc_auto_orders.disabled_dts WHEN uc_auto_orders.canceled_dts >= (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) THEN uc_auto_orders.canceled_dts WHEN uc_auto_orders.merged_dts >= (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) THEN uc_auto_orders.merged_dts ELSE (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) END AS end_dts,
          DATE(TIMESTAMP((COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal)))), 'America/New_York') AS start_day,
          DATE(TIMESTAMP((COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal)))))), 'America/New_York') AS last_order_day,
          DATE(TIMESTAMP((CASE WHEN (CASE WHEN uc_auto_orders.status = 'merged' OR uc_auto_orders.merged_dts IS NOT NULL THEN 'merged' WHEN uc_auto_orders.completed THEN 'completed' WHEN uc_auto_orders.status = 'active' AND uc_auto_orders.enabled IS NOT FALSE THEN 'active' WHEN uc_auto_orders.cancel_upgrade OR uc_auto_orders.cancel_downgrade THEN 'replaced' WHEN uc_auto_orders.status IN ('canceled', 'disabled') THEN uc_auto_orders.status WHEN uc_auto_orders.canceled_dts IS NOT NULL THEN 'canceled' WHEN uc_auto_orders.disabled_dts IS NOT NULL OR NOT uc_auto_orders.enabled THEN 'disabled' ELSE 'active' END) = 'active' THEN NULL WHEN uc_auto_orders.disabled_dts >= (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) THEN uc_auto_orders.disabled_dts WHEN uc_auto_orders.canceled_dts >= (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) THEN uc_auto_orders.canceled_dts WHEN uc_auto_orders.merged_dts >= (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) THEN uc_auto_orders.merged_dts ELSE (COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal), (COALESCE( uc_auto_orders.original_order.creation_dts, (SELECT MIN(renewal.creation_dts) FROM UNNEST(uc_auto_orders.rebill_orders) AS renewal))))) END)), 'America/New_York') AS end_day
        FROM `ultracart-dw-demo.ultracart_dw.uc_auto_orders` AS uc_auto_orders
      ) AS bqflat_row
      GROUP BY 3
      UNION ALL
      SELECT 'subscriptions', FALSE, IFNULL(CAST(partition_oid AS STRING), 'NULL'), COUNT(*), SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC))
      FROM (
        SELECT
          merchant_id, auto_order_oid, partition_oid, original_order_id, customer, sales, state,
          first_order_dts, last_order_dts, end_dts, start_day, last_order_day, end_day
        FROM `your-project.ultracart_flat.subscriptions` AS bqflat_flat
        WHERE TRUE
      ) AS bqflat_row
      GROUP BY 3;
    END IF;
  END IF;

  -- The log is read last, so that any change which the comparison saw counts as waiting.
  SET (changed_partitions, new_digests, new_view_digests, found) = (
    WITH
      -- A state row is valid only if bqflat wrote it last, under the table's present definition.
      loaded AS (
        SELECT state.table_name, watermark, updated_at, bqflat_digests, bqflat_view_digests, bqflat_keys, bqflat_rows
        FROM `your-project.ultracart_flat.load_state` AS state
        CROSS JOIN UNNEST(definitions) AS defined
        WHERE state.table_name = defined.table_name
          AND state.table_name IN UNNEST(table_names)
          AND bqflat_updated_at = updated_at
          AND bqflat_definition = defined.definition
        QUALIFY ROW_NUMBER() OVER (PARTITION BY state.table_name ORDER BY updated_at DESC) = 1
      ),
      versions AS (
        SELECT
          IFNULL(CAST(partition_oid AS STRING), 'NULL') AS partition_id,
          TO_JSON_STRING(STRUCT(merchant_id, auto_order_oid)) AS row_key,
          RecordTime AS record_time,
          IsDelete IS TRUE AS is_marker
        FROM `ultracart-dw-demo.ultracart_dw_streaming.uc_auto_order_streaming` AS bqflat_log
      ),
      -- Each key's newest row in each partition.
      newest_versions AS (
        SELECT
          *,
          MAX(record_time) OVER (PARTITION BY row_key) AS newest_anywhere,
          COUNT(*) OVER (PARTITION BY row_key, record_time) AS tied_rows,
          COUNTIF(is_marker) OVER (PARTITION BY row_key, record_time) AS tied_markers
        FROM versions
        WHERE TRUE
        QUALIFY ROW_NUMBER() OVER (PARTITION BY row_key, partition_id ORDER BY record_time DESC, is_marker) = 1
      ),
      unfolded AS (
        SELECT
          'log' AS side,
          partition_id,
          -- A digest depends on no clock, so late rows, bad clocks and cleared markers all show in it. A key's
          -- hash also changes when it gets a newer row in another partition, or a second row with the same time.
          SUM(IF(is_marker, NULL, CAST(FARM_FINGERPRINT(TO_JSON_STRING(
            STRUCT(row_key, record_time AS stamp, newest_anywhere, tied_rows, tied_markers)
          )) AS NUMERIC))) AS digest,
          COUNTIF(record_time = newest_anywhere AND tied_markers = 0) AS key_count,
          COUNTIF(record_time = newest_anywhere AND is_marker) AS marker_count,
          MAX(record_time) AS latest,
          MAX(IF(record_time <= CURRENT_DATETIME('UTC'), record_time, NULL)) AS watermark
        FROM newest_versions
        GROUP BY partition_id
        UNION ALL
        -- Rows are copied from the view, so its keys count too. If it lacks some for a while, they come back with it.
        SELECT 'view', partition_id, SUM(CAST(FARM_FINGERPRINT(row_key) AS NUMERIC)), COUNT(*), 0, NULL, NULL
        FROM (
          SELECT IFNULL(CAST(partition_oid AS STRING), 'NULL') AS partition_id, TO_JSON_STRING(STRUCT(merchant_id, auto_order_oid)) AS row_key
          FROM `ultracart-dw-demo.ultracart_dw.uc_auto_orders` AS bqflat_view
        )
        GROUP BY partition_id
      ),
      -- A variable holds 1 MB, so past 5000 values they are folded into buckets.
      readings AS (
        SELECT
          side,
          bucket AS partition_id,
          SUM(digest) AS digest,
          SUM(key_count) AS key_count,
          SUM(marker_count) AS marker_count,
          MAX(latest) AS latest,
          MAX(watermark) AS watermark
        FROM (
          SELECT *, IF(COUNT(*) OVER (PARTITION BY side) > 5000 AND partition_id != 'NULL',
            FORMAT('bucket %d', MOD(SAFE_CAST(partition_id AS INT64), 1024)), partition_id) AS bucket
          FROM unfolded
        )
        GROUP BY side, bucket
      ),
      -- Today's digests beside the stored ones. A digest is live if its partition has it today.
      compared AS (
        SELECT
          side,
          partition_id,
          digest,
          LOGICAL_OR(is_live) AS live,
          COUNTIF(is_stored) AS stored_by,
          SUM(key_count) AS key_count,
          SUM(marker_count) AS marker_count,
          MAX(latest) AS latest,
          MAX(watermark) AS watermark
        FROM (
          SELECT *, digest IS NOT NULL AS is_live, FALSE AS is_stored FROM readings
          UNION ALL
          SELECT 'log', part, digest, 0, 0, NULL, NULL, FALSE, TRUE FROM loaded CROSS JOIN UNNEST(bqflat_digests)
          UNION ALL
          SELECT 'view', part, digest, 0, 0, NULL, NULL, FALSE, TRUE FROM loaded CROSS JOIN UNNEST(bqflat_view_digests)
        )
        GROUP BY side, partition_id, digest
      ),
      -- A partition has changed unless every loaded table has stored its live digest, and no other.
      -- A table that an earlier release loaded has yet to store the view's.
      judged AS (
        SELECT *, IF(side = 'view', stored_by != IF(live, tables_with_keys, 0), stored_by != IF(live, table_count, 0)) AS changed
        FROM compared
        CROSS JOIN (
          SELECT COUNT(*) AS table_count, COUNT(bqflat_keys) AS tables_with_keys
          FROM loaded
        )
      )
    SELECT AS STRUCT
      ARRAY_AGG(DISTINCT IF(changed, partition_id, NULL) IGNORE NULLS) AS changed_partitions,
      ARRAY_AGG(IF(live AND side = 'log', STRUCT(partition_id AS part, digest), NULL) IGNORE NULLS) AS new_digests,
      ARRAY_AGG(IF(live AND side = 'view', STRUCT(partition_id AS part, digest), NULL) IGNORE NULLS) AS new_view_digests,
      STRUCT(
        EXISTS(SELECT 1 FROM `your-project.ultracart_flat.load_state` WHERE table_name = '(bqflat lock)') AS has_lock_row,
        ARRAY(SELECT table_name FROM loaded) AS loaded_tables,
        ARRAY(SELECT AS STRUCT table_name, bqflat_rows AS row_count FROM loaded WHERE bqflat_rows IS NOT NULL) AS stored_rows,
        IFNULL(MAX(watermark), DATETIME '1970-01-01') AS watermark,
        IFNULL(SUM(IF(side = 'view', key_count, 0)), 0) AS view_keys,
        IFNULL(SUM(IF(side = 'log', key_count, 0)), 0) AS log_keys,
        IFNULL(SUM(marker_count), 0) AS deleted_keys,
        (
          SELECT MAX(bqflat_keys) FROM `your-project.ultracart_flat.load_state`
          WHERE table_name IN UNNEST(table_names)
            AND table_name IN UNNEST(['subscriptions'])
            AND bqflat_source = 'ultracart-dw-demo.uc_auto_orders'
        ) AS previous_keys
      ) AS found
    FROM judged
  );
  -- The changed partitions again, as values that BigQuery can prune by.
  SET bqflat_null_changed = 'NULL' IN UNNEST(changed_partitions);
  SET by_bucket = EXISTS(SELECT 1 FROM UNNEST(changed_partitions) AS partition_id WHERE STARTS_WITH(partition_id, 'bucket '));
  SET bqflat_changed = ARRAY(
    SELECT DISTINCT IF(by_bucket, MOD(number, 1024), number)
    FROM (SELECT SAFE_CAST(REPLACE(partition_id, 'bucket ', '') AS INT64) AS number FROM UNNEST(changed_partitions) AS partition_id)
    WHERE number IS NOT NULL
  );
  COMMIT TRANSACTION;

  WITH
    compared AS (
      SELECT
        table_name,
        partition_id,
        SUM(IF(in_source, row_count, 0)) AS source_rows,
        SUM(IF(in_source, 0, row_count)) AS flat_rows,
        SUM(IF(in_source, fingerprint, 0)) != SUM(IF(in_source, 0, fingerprint)) AS values_differ
      FROM bqflat_totals
      GROUP BY table_name, partition_id
    ),
    judged AS (
      SELECT *, (source_rows != flat_rows OR values_differ) AND NOT waiting AS differs
      FROM (
        SELECT *, IF(partition_id = 'NULL', bqflat_null_changed,
          IF(by_bucket, MOD(SAFE_CAST(partition_id AS INT64), 1024), SAFE_CAST(partition_id AS INT64)) IN UNNEST(bqflat_changed)) AS waiting
        FROM compared
      )
    )
  SELECT
    defined.table_name,
    defined.table_name IN UNNEST(found.loaded_tables) AS loaded,
    defined.config,
    COUNT(judged.partition_id) AS partitions,
    COUNTIF(judged.differs) AS differing,
    ARRAY_AGG(IF(judged.differs, STRUCT(judged.partition_id AS part, judged.source_rows, judged.flat_rows), NULL) IGNORE NULLS ORDER BY judged.partition_id DESC LIMIT 2000) AS differences,
    IFNULL(ARRAY_LENGTH(changed_partitions), 0) AS pending,
    ARRAY(SELECT pending_partition FROM UNNEST(changed_partitions) AS pending_partition ORDER BY pending_partition DESC LIMIT 50) AS pending_partitions
  FROM (SELECT * FROM UNNEST(definitions) WHERE table_name IN UNNEST(table_names)) AS defined
  LEFT JOIN judged ON judged.table_name = defined.table_name
  GROUP BY defined.table_name, defined.config;
END;

CREATE PROCEDURE `your-project.ultracart_flat.bqflat_verify_uc_customers`(table_names ARRAY<STRING>, since_date DATE, counts_only BOOL)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 19f2ece668d099c5. [bqflat worker 1916917e61847127]")
BEGIN
  -- Compares each partition of the named tables with uc_customers, by row count and by a
  -- fingerprint of the values. It changes nothing. The transaction is for one snapshot.
  -- The tables, each with a hash of what it holds and a hash of the YAML that it came from.
  DECLARE definitions ARRAY<STRUCT<table_name STRING, definition STRING, config STRING>> DEFAULT [
    ('customers', 'afc1cf7baf4dff1c', '2abdfbe6cb2d2eca')
  ];
  DECLARE changed_partitions ARRAY<STRING>;
  DECLARE found STRUCT<
    has_lock_row BOOL,
    loaded_tables ARRAY<STRING>,
    stored_rows ARRAY<STRUCT<table_name STRING, row_count INT64>>,
    watermark DATETIME,
    view_keys INT64,
    log_keys INT64,
    deleted_keys INT64,
    previous_keys INT64
  >;
  -- A variable holds 1 MB, so each long list has its own.
  DECLARE new_digests, new_view_digests ARRAY<STRUCT<part STRING, digest NUMERIC>>;
  -- A column would win over a variable of the same name, hence the prefix.
  DECLARE bqflat_changed ARRAY<INT64>;
  DECLARE bqflat_null_changed, by_bucket BOOL;

  CREATE OR REPLACE TEMP TABLE bqflat_totals (table_name STRING, in_source BOOL, partition_id STRING, row_count INT64, fingerprint NUMERIC);
  BEGIN TRANSACTION;

  IF 'customers' IN UNNEST(table_names) THEN
    IF counts_only THEN
      INSERT INTO bqflat_totals (table_name, in_source, partition_id, row_count, fingerprint)
      SELECT 'customers', TRUE, IFNULL(CAST(partition_oid AS STRING), 'NULL'), COUNT(*), NUMERIC '0'
      FROM (
        SELECT
          uc_customers.partition_oid
        FROM `ultracart-dw-demo.ultracart_dw.uc_customers` AS uc_customers
      ) AS bqflat_row
      GROUP BY 3
      UNION ALL
      SELECT 'customers', FALSE, IFNULL(CAST(partition_oid AS STRING), 'NULL'), COUNT(*), NUMERIC '0'
      FROM (
        SELECT
          partition_oid
        FROM `your-project.ultracart_flat.customers` AS bqflat_flat
        WHERE TRUE
      ) AS bqflat_row
      GROUP BY 3;
    ELSE
      INSERT INTO bqflat_totals (table_name, in_source, partition_id, row_count, fingerprint)
      SELECT 'customers', TRUE, IFNULL(CAST(partition_oid AS STRING), 'NULL'), COUNT(*), SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC))
      FROM (
        SELECT
          uc_customers.merchant_id,
          uc_customers.customer_profile_oid,
          uc_customers.partition_oid,
          NULLIF(uc_customers.email_hash, '') AS customer,
          uc_customers.tax_exempt,
          uc_customers.last_modified_dts
        FROM `ultracart-dw-demo.ultracart_dw.uc_customers` AS uc_customers
      ) AS bqflat_row
      GROUP BY 3
      UNION ALL
      SELECT 'customers', FALSE, IFNULL(CAST(partition_oid AS STRING), 'NULL'), COUNT(*), SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC))
      FROM (
        SELECT
          merchant_id, customer_profile_oid, partition_oid, customer, tax_exempt, last_modified_dts
        FROM `your-project.ultracart_flat.customers` AS bqflat_flat
        WHERE TRUE
      ) AS bqflat_row
      GROUP BY 3;
    END IF;
  END IF;

  -- The log is read last, so that any change which the comparison saw counts as waiting.
  SET (changed_partitions, new_digests, new_view_digests, found) = (
    WITH
      -- A state row is valid only if bqflat wrote it last, under the table's present definition.
      loaded AS (
        SELECT state.table_name, watermark, updated_at, bqflat_digests, bqflat_view_digests, bqflat_keys, bqflat_rows
        FROM `your-project.ultracart_flat.load_state` AS state
        CROSS JOIN UNNEST(definitions) AS defined
        WHERE state.table_name = defined.table_name
          AND state.table_name IN UNNEST(table_names)
          AND bqflat_updated_at = updated_at
          AND bqflat_definition = defined.definition
        QUALIFY ROW_NUMBER() OVER (PARTITION BY state.table_name ORDER BY updated_at DESC) = 1
      ),
      versions AS (
        SELECT
          IFNULL(CAST(partition_oid AS STRING), 'NULL') AS partition_id,
          TO_JSON_STRING(STRUCT(merchant_id, customer_profile_oid)) AS row_key,
          RecordTime AS record_time,
          IsDelete IS TRUE AS is_marker
        FROM `ultracart-dw-demo.ultracart_dw_streaming.uc_customer_streaming` AS bqflat_log
      ),
      -- Each key's newest row in each partition.
      newest_versions AS (
        SELECT
          *,
          MAX(record_time) OVER (PARTITION BY row_key) AS newest_anywhere,
          COUNT(*) OVER (PARTITION BY row_key, record_time) AS tied_rows,
          COUNTIF(is_marker) OVER (PARTITION BY row_key, record_time) AS tied_markers
        FROM versions
        WHERE TRUE
        QUALIFY ROW_NUMBER() OVER (PARTITION BY row_key, partition_id ORDER BY record_time DESC, is_marker) = 1
      ),
      unfolded AS (
        SELECT
          'log' AS side,
          partition_id,
          -- A digest depends on no clock, so late rows, bad clocks and cleared markers all show in it. A key's
          -- hash also changes when it gets a newer row in another partition, or a second row with the same time.
          SUM(IF(is_marker, NULL, CAST(FARM_FINGERPRINT(TO_JSON_STRING(
            STRUCT(row_key, record_time AS stamp, newest_anywhere, tied_rows, tied_markers)
          )) AS NUMERIC))) AS digest,
          COUNTIF(record_time = newest_anywhere AND tied_markers = 0) AS key_count,
          COUNTIF(record_time = newest_anywhere AND is_marker) AS marker_count,
          MAX(record_time) AS latest,
          MAX(IF(record_time <= CURRENT_DATETIME('UTC'), record_time, NULL)) AS watermark
        FROM newest_versions
        GROUP BY partition_id
        UNION ALL
        -- Rows are copied from the view, so its keys count too. If it lacks some for a while, they come back with it.
        SELECT 'view', partition_id, SUM(CAST(FARM_FINGERPRINT(row_key) AS NUMERIC)), COUNT(*), 0, NULL, NULL
        FROM (
          SELECT IFNULL(CAST(partition_oid AS STRING), 'NULL') AS partition_id, TO_JSON_STRING(STRUCT(merchant_id, customer_profile_oid)) AS row_key
          FROM `ultracart-dw-demo.ultracart_dw.uc_customers` AS bqflat_view
        )
        GROUP BY partition_id
      ),
      -- A variable holds 1 MB, so past 5000 values they are folded into buckets.
      readings AS (
        SELECT
          side,
          bucket AS partition_id,
          SUM(digest) AS digest,
          SUM(key_count) AS key_count,
          SUM(marker_count) AS marker_count,
          MAX(latest) AS latest,
          MAX(watermark) AS watermark
        FROM (
          SELECT *, IF(COUNT(*) OVER (PARTITION BY side) > 5000 AND partition_id != 'NULL',
            FORMAT('bucket %d', MOD(SAFE_CAST(partition_id AS INT64), 1024)), partition_id) AS bucket
          FROM unfolded
        )
        GROUP BY side, bucket
      ),
      -- Today's digests beside the stored ones. A digest is live if its partition has it today.
      compared AS (
        SELECT
          side,
          partition_id,
          digest,
          LOGICAL_OR(is_live) AS live,
          COUNTIF(is_stored) AS stored_by,
          SUM(key_count) AS key_count,
          SUM(marker_count) AS marker_count,
          MAX(latest) AS latest,
          MAX(watermark) AS watermark
        FROM (
          SELECT *, digest IS NOT NULL AS is_live, FALSE AS is_stored FROM readings
          UNION ALL
          SELECT 'log', part, digest, 0, 0, NULL, NULL, FALSE, TRUE FROM loaded CROSS JOIN UNNEST(bqflat_digests)
          UNION ALL
          SELECT 'view', part, digest, 0, 0, NULL, NULL, FALSE, TRUE FROM loaded CROSS JOIN UNNEST(bqflat_view_digests)
        )
        GROUP BY side, partition_id, digest
      ),
      -- A partition has changed unless every loaded table has stored its live digest, and no other.
      -- A table that an earlier release loaded has yet to store the view's.
      judged AS (
        SELECT *, IF(side = 'view', stored_by != IF(live, tables_with_keys, 0), stored_by != IF(live, table_count, 0)) AS changed
        FROM compared
        CROSS JOIN (
          SELECT COUNT(*) AS table_count, COUNT(bqflat_keys) AS tables_with_keys
          FROM loaded
        )
      )
    SELECT AS STRUCT
      ARRAY_AGG(DISTINCT IF(changed, partition_id, NULL) IGNORE NULLS) AS changed_partitions,
      ARRAY_AGG(IF(live AND side = 'log', STRUCT(partition_id AS part, digest), NULL) IGNORE NULLS) AS new_digests,
      ARRAY_AGG(IF(live AND side = 'view', STRUCT(partition_id AS part, digest), NULL) IGNORE NULLS) AS new_view_digests,
      STRUCT(
        EXISTS(SELECT 1 FROM `your-project.ultracart_flat.load_state` WHERE table_name = '(bqflat lock)') AS has_lock_row,
        ARRAY(SELECT table_name FROM loaded) AS loaded_tables,
        ARRAY(SELECT AS STRUCT table_name, bqflat_rows AS row_count FROM loaded WHERE bqflat_rows IS NOT NULL) AS stored_rows,
        IFNULL(MAX(watermark), DATETIME '1970-01-01') AS watermark,
        IFNULL(SUM(IF(side = 'view', key_count, 0)), 0) AS view_keys,
        IFNULL(SUM(IF(side = 'log', key_count, 0)), 0) AS log_keys,
        IFNULL(SUM(marker_count), 0) AS deleted_keys,
        (
          SELECT MAX(bqflat_keys) FROM `your-project.ultracart_flat.load_state`
          WHERE table_name IN UNNEST(table_names)
            AND table_name IN UNNEST(['customers'])
            AND bqflat_source = 'ultracart-dw-demo.uc_customers'
        ) AS previous_keys
      ) AS found
    FROM judged
  );
  -- The changed partitions again, as values that BigQuery can prune by.
  SET bqflat_null_changed = 'NULL' IN UNNEST(changed_partitions);
  SET by_bucket = EXISTS(SELECT 1 FROM UNNEST(changed_partitions) AS partition_id WHERE STARTS_WITH(partition_id, 'bucket '));
  SET bqflat_changed = ARRAY(
    SELECT DISTINCT IF(by_bucket, MOD(number, 1024), number)
    FROM (SELECT SAFE_CAST(REPLACE(partition_id, 'bucket ', '') AS INT64) AS number FROM UNNEST(changed_partitions) AS partition_id)
    WHERE number IS NOT NULL
  );
  COMMIT TRANSACTION;

  WITH
    compared AS (
      SELECT
        table_name,
        partition_id,
        SUM(IF(in_source, row_count, 0)) AS source_rows,
        SUM(IF(in_source, 0, row_count)) AS flat_rows,
        SUM(IF(in_source, fingerprint, 0)) != SUM(IF(in_source, 0, fingerprint)) AS values_differ
      FROM bqflat_totals
      GROUP BY table_name, partition_id
    ),
    judged AS (
      SELECT *, (source_rows != flat_rows OR values_differ) AND NOT waiting AS differs
      FROM (
        SELECT *, IF(partition_id = 'NULL', bqflat_null_changed,
          IF(by_bucket, MOD(SAFE_CAST(partition_id AS INT64), 1024), SAFE_CAST(partition_id AS INT64)) IN UNNEST(bqflat_changed)) AS waiting
        FROM compared
      )
    )
  SELECT
    defined.table_name,
    defined.table_name IN UNNEST(found.loaded_tables) AS loaded,
    defined.config,
    COUNT(judged.partition_id) AS partitions,
    COUNTIF(judged.differs) AS differing,
    ARRAY_AGG(IF(judged.differs, STRUCT(judged.partition_id AS part, judged.source_rows, judged.flat_rows), NULL) IGNORE NULLS ORDER BY judged.partition_id DESC LIMIT 2000) AS differences,
    IFNULL(ARRAY_LENGTH(changed_partitions), 0) AS pending,
    ARRAY(SELECT pending_partition FROM UNNEST(changed_partitions) AS pending_partition ORDER BY pending_partition DESC LIMIT 50) AS pending_partitions
  FROM (SELECT * FROM UNNEST(definitions) WHERE table_name IN UNNEST(table_names)) AS defined
  LEFT JOIN judged ON judged.table_name = defined.table_name
  GROUP BY defined.table_name, defined.config;
END;

CREATE PROCEDURE `your-project.ultracart_flat.bqflat_verify_uc_items`(table_names ARRAY<STRING>, since_date DATE, counts_only BOOL)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 691f4e0981daa236. [bqflat worker ac5144e3689fa0b0]")
BEGIN
  -- Compares each partition of the named tables with uc_items, by row count and by a
  -- fingerprint of the values. It changes nothing. The transaction is for one snapshot.
  -- The tables, each with a hash of what it holds and a hash of the YAML that it came from.
  DECLARE definitions ARRAY<STRUCT<table_name STRING, definition STRING, config STRING>> DEFAULT [
    ('products', '488768d79bc7f786', 'db7208a6f7946ad8')
  ];
  DECLARE changed_partitions ARRAY<STRING>;
  DECLARE found STRUCT<
    has_lock_row BOOL,
    loaded_tables ARRAY<STRING>,
    stored_rows ARRAY<STRUCT<table_name STRING, row_count INT64>>,
    watermark DATETIME,
    view_keys INT64,
    log_keys INT64,
    deleted_keys INT64,
    previous_keys INT64
  >;
  -- A variable holds 1 MB, so each long list has its own.
  DECLARE new_digests, new_view_digests ARRAY<STRUCT<part STRING, digest NUMERIC>>;
  -- A column would win over a variable of the same name, hence the prefix.
  DECLARE bqflat_changed ARRAY<INT64>;
  DECLARE bqflat_null_changed, by_bucket BOOL;

  CREATE OR REPLACE TEMP TABLE bqflat_totals (table_name STRING, in_source BOOL, partition_id STRING, row_count INT64, fingerprint NUMERIC);
  BEGIN TRANSACTION;

  IF 'products' IN UNNEST(table_names) THEN
    IF counts_only THEN
      INSERT INTO bqflat_totals (table_name, in_source, partition_id, row_count, fingerprint)
      SELECT 'products', TRUE, IFNULL(CAST(partition_oid AS STRING), 'NULL'), COUNT(*), NUMERIC '0'
      FROM (
        SELECT
          uc_items.partition_oid
        FROM `ultracart-dw-demo.ultracart_dw.uc_items` AS uc_items
      ) AS bqflat_row
      GROUP BY 3
      UNION ALL
      SELECT 'products', FALSE, IFNULL(CAST(partition_oid AS STRING), 'NULL'), COUNT(*), NUMERIC '0'
      FROM (
        SELECT
          partition_oid
        FROM `your-project.ultracart_flat.products` AS bqflat_flat
        WHERE TRUE
      ) AS bqflat_row
      GROUP BY 3;
    ELSE
      INSERT INTO bqflat_totals (table_name, in_source, partition_id, row_count, fingerprint)
      SELECT 'products', TRUE, IFNULL(CAST(partition_oid AS STRING), 'NULL'), COUNT(*), SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC))
      FROM (
        SELECT
          uc_items.merchant_id,
          uc_items.merchant_item_oid,
          uc_items.partition_oid,
          uc_items.merchant_item_id,
          uc_items.description,
          uc_items.parent_category_path AS category,
          uc_items.pricing.cost AS price,
          uc_items.pricing.cogs AS unit_cost,
          uc_items.kit,
          uc_items.inactive
        FROM `ultracart-dw-demo.ultracart_dw.uc_items` AS uc_items
      ) AS bqflat_row
      GROUP BY 3
      UNION ALL
      SELECT 'products', FALSE, IFNULL(CAST(partition_oid AS STRING), 'NULL'), COUNT(*), SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC))
      FROM (
        SELECT
          merchant_id, merchant_item_oid, partition_oid, merchant_item_id, description, category, price,
          unit_cost, kit, inactive
        FROM `your-project.ultracart_flat.products` AS bqflat_flat
        WHERE TRUE
      ) AS bqflat_row
      GROUP BY 3;
    END IF;
  END IF;

  -- The log is read last, so that any change which the comparison saw counts as waiting.
  SET (changed_partitions, new_digests, new_view_digests, found) = (
    WITH
      -- A state row is valid only if bqflat wrote it last, under the table's present definition.
      loaded AS (
        SELECT state.table_name, watermark, updated_at, bqflat_digests, bqflat_view_digests, bqflat_keys, bqflat_rows
        FROM `your-project.ultracart_flat.load_state` AS state
        CROSS JOIN UNNEST(definitions) AS defined
        WHERE state.table_name = defined.table_name
          AND state.table_name IN UNNEST(table_names)
          AND bqflat_updated_at = updated_at
          AND bqflat_definition = defined.definition
        QUALIFY ROW_NUMBER() OVER (PARTITION BY state.table_name ORDER BY updated_at DESC) = 1
      ),
      versions AS (
        SELECT
          IFNULL(CAST(partition_oid AS STRING), 'NULL') AS partition_id,
          TO_JSON_STRING(STRUCT(merchant_id, merchant_item_oid)) AS row_key,
          RecordTime AS record_time,
          IsDelete IS TRUE AS is_marker
        FROM `ultracart-dw-demo.ultracart_dw_streaming.uc_item_streaming` AS bqflat_log
      ),
      -- Each key's newest row in each partition.
      newest_versions AS (
        SELECT
          *,
          MAX(record_time) OVER (PARTITION BY row_key) AS newest_anywhere,
          COUNT(*) OVER (PARTITION BY row_key, record_time) AS tied_rows,
          COUNTIF(is_marker) OVER (PARTITION BY row_key, record_time) AS tied_markers
        FROM versions
        WHERE TRUE
        QUALIFY ROW_NUMBER() OVER (PARTITION BY row_key, partition_id ORDER BY record_time DESC, is_marker) = 1
      ),
      unfolded AS (
        SELECT
          'log' AS side,
          partition_id,
          -- A digest depends on no clock, so late rows, bad clocks and cleared markers all show in it. A key's
          -- hash also changes when it gets a newer row in another partition, or a second row with the same time.
          SUM(IF(is_marker, NULL, CAST(FARM_FINGERPRINT(TO_JSON_STRING(
            STRUCT(row_key, record_time AS stamp, newest_anywhere, tied_rows, tied_markers)
          )) AS NUMERIC))) AS digest,
          COUNTIF(record_time = newest_anywhere AND tied_markers = 0) AS key_count,
          COUNTIF(record_time = newest_anywhere AND is_marker) AS marker_count,
          MAX(record_time) AS latest,
          MAX(IF(record_time <= CURRENT_DATETIME('UTC'), record_time, NULL)) AS watermark
        FROM newest_versions
        GROUP BY partition_id
        UNION ALL
        -- Rows are copied from the view, so its keys count too. If it lacks some for a while, they come back with it.
        SELECT 'view', partition_id, SUM(CAST(FARM_FINGERPRINT(row_key) AS NUMERIC)), COUNT(*), 0, NULL, NULL
        FROM (
          SELECT IFNULL(CAST(partition_oid AS STRING), 'NULL') AS partition_id, TO_JSON_STRING(STRUCT(merchant_id, merchant_item_oid)) AS row_key
          FROM `ultracart-dw-demo.ultracart_dw.uc_items` AS bqflat_view
        )
        GROUP BY partition_id
      ),
      -- A variable holds 1 MB, so past 5000 values they are folded into buckets.
      readings AS (
        SELECT
          side,
          bucket AS partition_id,
          SUM(digest) AS digest,
          SUM(key_count) AS key_count,
          SUM(marker_count) AS marker_count,
          MAX(latest) AS latest,
          MAX(watermark) AS watermark
        FROM (
          SELECT *, IF(COUNT(*) OVER (PARTITION BY side) > 5000 AND partition_id != 'NULL',
            FORMAT('bucket %d', MOD(SAFE_CAST(partition_id AS INT64), 1024)), partition_id) AS bucket
          FROM unfolded
        )
        GROUP BY side, bucket
      ),
      -- Today's digests beside the stored ones. A digest is live if its partition has it today.
      compared AS (
        SELECT
          side,
          partition_id,
          digest,
          LOGICAL_OR(is_live) AS live,
          COUNTIF(is_stored) AS stored_by,
          SUM(key_count) AS key_count,
          SUM(marker_count) AS marker_count,
          MAX(latest) AS latest,
          MAX(watermark) AS watermark
        FROM (
          SELECT *, digest IS NOT NULL AS is_live, FALSE AS is_stored FROM readings
          UNION ALL
          SELECT 'log', part, digest, 0, 0, NULL, NULL, FALSE, TRUE FROM loaded CROSS JOIN UNNEST(bqflat_digests)
          UNION ALL
          SELECT 'view', part, digest, 0, 0, NULL, NULL, FALSE, TRUE FROM loaded CROSS JOIN UNNEST(bqflat_view_digests)
        )
        GROUP BY side, partition_id, digest
      ),
      -- A partition has changed unless every loaded table has stored its live digest, and no other.
      -- A table that an earlier release loaded has yet to store the view's.
      judged AS (
        SELECT *, IF(side = 'view', stored_by != IF(live, tables_with_keys, 0), stored_by != IF(live, table_count, 0)) AS changed
        FROM compared
        CROSS JOIN (
          SELECT COUNT(*) AS table_count, COUNT(bqflat_keys) AS tables_with_keys
          FROM loaded
        )
      )
    SELECT AS STRUCT
      ARRAY_AGG(DISTINCT IF(changed, partition_id, NULL) IGNORE NULLS) AS changed_partitions,
      ARRAY_AGG(IF(live AND side = 'log', STRUCT(partition_id AS part, digest), NULL) IGNORE NULLS) AS new_digests,
      ARRAY_AGG(IF(live AND side = 'view', STRUCT(partition_id AS part, digest), NULL) IGNORE NULLS) AS new_view_digests,
      STRUCT(
        EXISTS(SELECT 1 FROM `your-project.ultracart_flat.load_state` WHERE table_name = '(bqflat lock)') AS has_lock_row,
        ARRAY(SELECT table_name FROM loaded) AS loaded_tables,
        ARRAY(SELECT AS STRUCT table_name, bqflat_rows AS row_count FROM loaded WHERE bqflat_rows IS NOT NULL) AS stored_rows,
        IFNULL(MAX(watermark), DATETIME '1970-01-01') AS watermark,
        IFNULL(SUM(IF(side = 'view', key_count, 0)), 0) AS view_keys,
        IFNULL(SUM(IF(side = 'log', key_count, 0)), 0) AS log_keys,
        IFNULL(SUM(marker_count), 0) AS deleted_keys,
        (
          SELECT MAX(bqflat_keys) FROM `your-project.ultracart_flat.load_state`
          WHERE table_name IN UNNEST(table_names)
            AND table_name IN UNNEST(['products'])
            AND bqflat_source = 'ultracart-dw-demo.uc_items'
        ) AS previous_keys
      ) AS found
    FROM judged
  );
  -- The changed partitions again, as values that BigQuery can prune by.
  SET bqflat_null_changed = 'NULL' IN UNNEST(changed_partitions);
  SET by_bucket = EXISTS(SELECT 1 FROM UNNEST(changed_partitions) AS partition_id WHERE STARTS_WITH(partition_id, 'bucket '));
  SET bqflat_changed = ARRAY(
    SELECT DISTINCT IF(by_bucket, MOD(number, 1024), number)
    FROM (SELECT SAFE_CAST(REPLACE(partition_id, 'bucket ', '') AS INT64) AS number FROM UNNEST(changed_partitions) AS partition_id)
    WHERE number IS NOT NULL
  );
  COMMIT TRANSACTION;

  WITH
    compared AS (
      SELECT
        table_name,
        partition_id,
        SUM(IF(in_source, row_count, 0)) AS source_rows,
        SUM(IF(in_source, 0, row_count)) AS flat_rows,
        SUM(IF(in_source, fingerprint, 0)) != SUM(IF(in_source, 0, fingerprint)) AS values_differ
      FROM bqflat_totals
      GROUP BY table_name, partition_id
    ),
    judged AS (
      SELECT *, (source_rows != flat_rows OR values_differ) AND NOT waiting AS differs
      FROM (
        SELECT *, IF(partition_id = 'NULL', bqflat_null_changed,
          IF(by_bucket, MOD(SAFE_CAST(partition_id AS INT64), 1024), SAFE_CAST(partition_id AS INT64)) IN UNNEST(bqflat_changed)) AS waiting
        FROM compared
      )
    )
  SELECT
    defined.table_name,
    defined.table_name IN UNNEST(found.loaded_tables) AS loaded,
    defined.config,
    COUNT(judged.partition_id) AS partitions,
    COUNTIF(judged.differs) AS differing,
    ARRAY_AGG(IF(judged.differs, STRUCT(judged.partition_id AS part, judged.source_rows, judged.flat_rows), NULL) IGNORE NULLS ORDER BY judged.partition_id DESC LIMIT 2000) AS differences,
    IFNULL(ARRAY_LENGTH(changed_partitions), 0) AS pending,
    ARRAY(SELECT pending_partition FROM UNNEST(changed_partitions) AS pending_partition ORDER BY pending_partition DESC LIMIT 50) AS pending_partitions
  FROM (SELECT * FROM UNNEST(definitions) WHERE table_name IN UNNEST(table_names)) AS defined
  LEFT JOIN judged ON judged.table_name = defined.table_name
  GROUP BY defined.table_name, defined.config;
END;

CREATE PROCEDURE `your-project.ultracart_flat.bqflat_verify_uc_orders`(table_names ARRAY<STRING>, since_date DATE, counts_only BOOL)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 50012c37cda05242. [bqflat worker 7a5d847396a317fd]")
BEGIN
  -- Compares each partition of the named tables with uc_orders, by row count and by a
  -- fingerprint of the values. It changes nothing. The transaction is for one snapshot.
  -- The tables, each with a hash of what it holds and a hash of the YAML that it came from.
  DECLARE definitions ARRAY<STRUCT<table_name STRING, definition STRING, config STRING>> DEFAULT [
    ('orders', '62d40ad79247fabe', '463d16c46e64ff5f'),
    ('order_items', '97cf7aba5c7ad40d', '069cc92607b15914'),
    ('order_coupons', '1cc3a2b5d15a7f4e', '0f27e6f7a5162851'),
    ('order_payments', '190b60c49137e001', 'f87c658e420f833b'),
    ('order_clicks', '14f02ff23511f3db', '14a82fa9b22563b5')
  ];
  DECLARE changed_partitions ARRAY<STRING>;
  DECLARE found STRUCT<
    has_lock_row BOOL,
    loaded_tables ARRAY<STRING>,
    stored_rows ARRAY<STRUCT<table_name STRING, row_count INT64>>,
    watermark DATETIME,
    view_keys INT64,
    log_keys INT64,
    deleted_keys INT64,
    previous_keys INT64
  >;
  -- A variable holds 1 MB, so each long list has its own.
  DECLARE new_digests, new_view_digests ARRAY<STRUCT<part STRING, digest NUMERIC>>;
  -- A column would win over a variable of the same name, hence the prefix.
  DECLARE bqflat_changed ARRAY<DATE>;
  DECLARE bqflat_null_changed BOOL;
  DECLARE bqflat_listed STRING;
  DECLARE bqflat_from DATE DEFAULT IFNULL(since_date, DATE '0001-01-01');
  DECLARE bqflat_with_null BOOL DEFAULT since_date IS NULL;

  CREATE OR REPLACE TEMP TABLE bqflat_totals (table_name STRING, in_source BOOL, partition_id STRING, row_count INT64, fingerprint NUMERIC);
  BEGIN TRANSACTION;

  IF 'orders' IN UNNEST(table_names) THEN
    IF counts_only THEN
      INSERT INTO bqflat_totals (table_name, in_source, partition_id, row_count, fingerprint)
      SELECT 'orders', TRUE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), NUMERIC '0'
      FROM (
        SELECT
          uc_orders.partition_date
        FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders
        WHERE (uc_orders.partition_date >= bqflat_from OR (bqflat_with_null AND uc_orders.partition_date IS NULL))
      ) AS bqflat_row
      GROUP BY 3
      UNION ALL
      SELECT 'orders', FALSE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), NUMERIC '0'
      FROM (
        SELECT
          partition_date
        FROM `your-project.ultracart_flat.orders` AS bqflat_flat
        WHERE (partition_date >= bqflat_from OR (bqflat_with_null AND partition_date IS NULL))
      ) AS bqflat_row
      GROUP BY 3;
    ELSE
      INSERT INTO bqflat_totals (table_name, in_source, partition_id, row_count, fingerprint)
      SELECT 'orders', TRUE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC))
      FROM (
        SELECT
          uc_orders.merchant_id,
          uc_orders.order_id,
          uc_orders.partition_date,
          DATE(TIMESTAMP(uc_orders.creation_dts), 'America/New_York') AS day,
          uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE AS is_sale,
          COALESCE(NULLIF(uc_orders.customer_profile.email_hash, ''), NULLIF(uc_orders.billing.email_hash, '')) AS customer,
          uc_orders.creation_dts,
          uc_orders.current_stage,
          uc_orders.payment.payment_method,
          uc_orders.billing.country_code,
          uc_orders.billing.state_region,
          uc_orders.auto_order.auto_order_oid,
          uc_orders.auto_order.auto_order_oid IS NOT NULL OR uc_orders.auto_order.original_order_id IS NOT NULL AS is_subscription,
          uc_orders.summary.total.value AS total,
          IF((uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE), IFNULL(uc_orders.summary.total.value, 0), 0) AS gross_sales,
          IF((uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE), IFNULL(uc_orders.summary.total_refunded.value, 0), 0) AS refunds,
          (IF((uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE), IFNULL(uc_orders.summary.total.value, 0), 0)) - (IF((uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE), IFNULL(uc_orders.summary.total_refunded.value, 0), 0)) AS net_sales
        FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders
        WHERE (uc_orders.partition_date >= bqflat_from OR (bqflat_with_null AND uc_orders.partition_date IS NULL))
      ) AS bqflat_row
      GROUP BY 3
      UNION ALL
      SELECT 'orders', FALSE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC))
      FROM (
        SELECT
          merchant_id, order_id, partition_date, day, is_sale, customer, creation_dts, current_stage,
          payment_method, country_code, state_region, auto_order_oid, is_subscription, total, gross_sales,
          refunds, net_sales
        FROM `your-project.ultracart_flat.orders` AS bqflat_flat
        WHERE (partition_date >= bqflat_from OR (bqflat_with_null AND partition_date IS NULL))
      ) AS bqflat_row
      GROUP BY 3;
    END IF;
  END IF;

  IF 'order_items' IN UNNEST(table_names) THEN
    IF counts_only THEN
      INSERT INTO bqflat_totals (table_name, in_source, partition_id, row_count, fingerprint)
      SELECT 'order_items', TRUE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), NUMERIC '0'
      FROM (
        SELECT
          uc_orders.partition_date
        FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders
        CROSS JOIN UNNEST(uc_orders.items) AS item WITH OFFSET AS item_position
        WHERE (uc_orders.partition_date >= bqflat_from OR (bqflat_with_null AND uc_orders.partition_date IS NULL))
      ) AS bqflat_row
      GROUP BY 3
      UNION ALL
      SELECT 'order_items', FALSE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), NUMERIC '0'
      FROM (
        SELECT
          partition_date
        FROM `your-project.ultracart_flat.order_items` AS bqflat_flat
        WHERE (partition_date >= bqflat_from OR (bqflat_with_null AND partition_date IS NULL))
      ) AS bqflat_row
      GROUP BY 3;
    ELSE
      INSERT INTO bqflat_totals (table_name, in_source, partition_id, row_count, fingerprint)
      SELECT 'order_items', TRUE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC))
      FROM (
        SELECT
          uc_orders.merchant_id,
          uc_orders.order_id,
          uc_orders.partition_date,
          item_position,
          DATE(TIMESTAMP(uc_orders.creation_dts), 'America/New_York') AS day,
          uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE AS is_sale,
          item.merchant_item_id,
          item.description,
          item.quantity,
          item.cost.value AS unit_price,
          (uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE) AND item.kit_component IS NOT TRUE AS is_sold,
          IF(((uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE) AND item.kit_component IS NOT TRUE), IFNULL(item.quantity, 0), 0) AS units,
          IF(((uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE) AND item.kit_component IS NOT TRUE), COALESCE(item.total_cost_with_discount.value, item.quantity * item.cost.value, 0), 0) AS gross_sales,
          IF(((uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE) AND item.kit_component IS NOT TRUE), IFNULL(item.total_refunded.value, 0), 0) AS refunds,
          (IF(((uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE) AND item.kit_component IS NOT TRUE), COALESCE(item.total_cost_with_discount.value, item.quantity * item.cost.value, 0), 0)) - (IF(((uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE) AND item.kit_component IS NOT TRUE), IFNULL(item.total_refunded.value, 0), 0)) AS net_sales
        FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders
        CROSS JOIN UNNEST(uc_orders.items) AS item WITH OFFSET AS item_position
        WHERE (uc_orders.partition_date >= bqflat_from OR (bqflat_with_null AND uc_orders.partition_date IS NULL))
      ) AS bqflat_row
      GROUP BY 3
      UNION ALL
      SELECT 'order_items', FALSE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC))
      FROM (
        SELECT
          merchant_id, order_id, partition_date, item_position, day, is_sale, merchant_item_id, description,
          quantity, unit_price, is_sold, units, gross_sales, refunds, net_sales
        FROM `your-project.ultracart_flat.order_items` AS bqflat_flat
        WHERE (partition_date >= bqflat_from OR (bqflat_with_null AND partition_date IS NULL))
      ) AS bqflat_row
      GROUP BY 3;
    END IF;
  END IF;

  IF 'order_coupons' IN UNNEST(table_names) THEN
    IF counts_only THEN
      INSERT INTO bqflat_totals (table_name, in_source, partition_id, row_count, fingerprint)
      SELECT 'order_coupons', TRUE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), NUMERIC '0'
      FROM (
        SELECT
          uc_orders.partition_date
        FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders
        CROSS JOIN UNNEST(uc_orders.coupons) AS coupon WITH OFFSET AS coupon_position
        WHERE (uc_orders.partition_date >= bqflat_from OR (bqflat_with_null AND uc_orders.partition_date IS NULL))
      ) AS bqflat_row
      GROUP BY 3
      UNION ALL
      SELECT 'order_coupons', FALSE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), NUMERIC '0'
      FROM (
        SELECT
          partition_date
        FROM `your-project.ultracart_flat.order_coupons` AS bqflat_flat
        WHERE (partition_date >= bqflat_from OR (bqflat_with_null AND partition_date IS NULL))
      ) AS bqflat_row
      GROUP BY 3;
    ELSE
      INSERT INTO bqflat_totals (table_name, in_source, partition_id, row_count, fingerprint)
      SELECT 'order_coupons', TRUE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC))
      FROM (
        SELECT
          uc_orders.merchant_id,
          uc_orders.order_id,
          uc_orders.partition_date,
          coupon_position,
          DATE(TIMESTAMP(uc_orders.creation_dts), 'America/New_York') AS day,
          uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE AS is_sale,
          UPPER(COALESCE(NULLIF(coupon.base_coupon_code, ''), NULLIF(coupon.coupon_code, ''))) AS coupon,
          coupon.coupon_code,
          coupon.automatically_applied
        FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders
        CROSS JOIN UNNEST(uc_orders.coupons) AS coupon WITH OFFSET AS coupon_position
        WHERE (uc_orders.partition_date >= bqflat_from OR (bqflat_with_null AND uc_orders.partition_date IS NULL))
      ) AS bqflat_row
      GROUP BY 3
      UNION ALL
      SELECT 'order_coupons', FALSE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC))
      FROM (
        SELECT
          merchant_id, order_id, partition_date, coupon_position, day, is_sale, coupon, coupon_code,
          automatically_applied
        FROM `your-project.ultracart_flat.order_coupons` AS bqflat_flat
        WHERE (partition_date >= bqflat_from OR (bqflat_with_null AND partition_date IS NULL))
      ) AS bqflat_row
      GROUP BY 3;
    END IF;
  END IF;

  IF 'order_payments' IN UNNEST(table_names) THEN
    IF counts_only THEN
      INSERT INTO bqflat_totals (table_name, in_source, partition_id, row_count, fingerprint)
      SELECT 'order_payments', TRUE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), NUMERIC '0'
      FROM (
        SELECT
          uc_orders.partition_date
        FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders
        CROSS JOIN UNNEST(uc_orders.payment.transactions) AS transaction WITH OFFSET AS transaction_position
        WHERE (uc_orders.partition_date >= bqflat_from OR (bqflat_with_null AND uc_orders.partition_date IS NULL))
      ) AS bqflat_row
      GROUP BY 3
      UNION ALL
      SELECT 'order_payments', FALSE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), NUMERIC '0'
      FROM (
        SELECT
          partition_date
        FROM `your-project.ultracart_flat.order_payments` AS bqflat_flat
        WHERE (partition_date >= bqflat_from OR (bqflat_with_null AND partition_date IS NULL))
      ) AS bqflat_row
      GROUP BY 3;
    ELSE
      INSERT INTO bqflat_totals (table_name, in_source, partition_id, row_count, fingerprint)
      SELECT 'order_payments', TRUE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC))
      FROM (
        SELECT
          uc_orders.merchant_id,
          uc_orders.order_id,
          uc_orders.partition_date,
          transaction_position,
          DATE(TIMESTAMP(uc_orders.creation_dts), 'America/New_York') AS day,
          uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE AS is_sale,
          transaction.transaction_gateway,
          transaction.transaction_timestamp,
          transaction.successful
        FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders
        CROSS JOIN UNNEST(uc_orders.payment.transactions) AS transaction WITH OFFSET AS transaction_position
        WHERE (uc_orders.partition_date >= bqflat_from OR (bqflat_with_null AND uc_orders.partition_date IS NULL))
      ) AS bqflat_row
      GROUP BY 3
      UNION ALL
      SELECT 'order_payments', FALSE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC))
      FROM (
        SELECT
          merchant_id, order_id, partition_date, transaction_position, day, is_sale, transaction_gateway,
          transaction_timestamp, successful
        FROM `your-project.ultracart_flat.order_payments` AS bqflat_flat
        WHERE (partition_date >= bqflat_from OR (bqflat_with_null AND partition_date IS NULL))
      ) AS bqflat_row
      GROUP BY 3;
    END IF;
  END IF;

  IF 'order_clicks' IN UNNEST(table_names) THEN
    IF counts_only THEN
      INSERT INTO bqflat_totals (table_name, in_source, partition_id, row_count, fingerprint)
      SELECT 'order_clicks', TRUE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), NUMERIC '0'
      FROM (
        SELECT
          uc_orders.partition_date
        FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders
        CROSS JOIN UNNEST(uc_orders.utms) AS utm WITH OFFSET AS utm_position
        WHERE (uc_orders.partition_date >= bqflat_from OR (bqflat_with_null AND uc_orders.partition_date IS NULL))
      ) AS bqflat_row
      GROUP BY 3
      UNION ALL
      SELECT 'order_clicks', FALSE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), NUMERIC '0'
      FROM (
        SELECT
          partition_date
        FROM `your-project.ultracart_flat.order_clicks` AS bqflat_flat
        WHERE (partition_date >= bqflat_from OR (bqflat_with_null AND partition_date IS NULL))
      ) AS bqflat_row
      GROUP BY 3;
    ELSE
      INSERT INTO bqflat_totals (table_name, in_source, partition_id, row_count, fingerprint)
      SELECT 'order_clicks', TRUE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC))
      FROM (
        SELECT
          uc_orders.merchant_id,
          uc_orders.order_id,
          uc_orders.partition_date,
          utm_position,
          DATE(TIMESTAMP(uc_orders.creation_dts), 'America/New_York') AS day,
          uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE AS is_sale,
          utm.click_dts,
          utm.utm_source,
          utm.utm_medium,
          utm.utm_campaign
        FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders
        CROSS JOIN UNNEST(uc_orders.utms) AS utm WITH OFFSET AS utm_position
        WHERE (uc_orders.partition_date >= bqflat_from OR (bqflat_with_null AND uc_orders.partition_date IS NULL))
      ) AS bqflat_row
      GROUP BY 3
      UNION ALL
      SELECT 'order_clicks', FALSE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC))
      FROM (
        SELECT
          merchant_id, order_id, partition_date, utm_position, day, is_sale, click_dts, utm_source, utm_medium,
          utm_campaign
        FROM `your-project.ultracart_flat.order_clicks` AS bqflat_flat
        WHERE (partition_date >= bqflat_from OR (bqflat_with_null AND partition_date IS NULL))
      ) AS bqflat_row
      GROUP BY 3;
    END IF;
  END IF;

  -- The log is read last, so that any change which the comparison saw counts as waiting.
  SET (changed_partitions, new_digests, new_view_digests, found) = (
    WITH
      -- A state row is valid only if bqflat wrote it last, under the table's present definition.
      loaded AS (
        SELECT state.table_name, watermark, updated_at, bqflat_digests, bqflat_view_digests, bqflat_keys, bqflat_rows
        FROM `your-project.ultracart_flat.load_state` AS state
        CROSS JOIN UNNEST(definitions) AS defined
        WHERE state.table_name = defined.table_name
          AND state.table_name IN UNNEST(table_names)
          AND bqflat_updated_at = updated_at
          AND bqflat_definition = defined.definition
        QUALIFY ROW_NUMBER() OVER (PARTITION BY state.table_name ORDER BY updated_at DESC) = 1
      ),
      versions AS (
        SELECT
          IFNULL(CAST(partition_date AS STRING), 'NULL') AS partition_id,
          TO_JSON_STRING(STRUCT(merchant_id, order_id)) AS row_key,
          RecordTime AS record_time,
          IsDelete IS TRUE AS is_marker
        FROM `ultracart-dw-demo.ultracart_dw_streaming.uc_order_streaming` AS bqflat_log
      ),
      -- Each key's newest row in each partition.
      newest_versions AS (
        SELECT
          *,
          MAX(record_time) OVER (PARTITION BY row_key) AS newest_anywhere,
          COUNT(*) OVER (PARTITION BY row_key, record_time) AS tied_rows,
          COUNTIF(is_marker) OVER (PARTITION BY row_key, record_time) AS tied_markers
        FROM versions
        WHERE TRUE
        QUALIFY ROW_NUMBER() OVER (PARTITION BY row_key, partition_id ORDER BY record_time DESC, is_marker) = 1
      ),
      readings AS (
        SELECT
          'log' AS side,
          partition_id,
          -- A digest depends on no clock, so late rows, bad clocks and cleared markers all show in it. A key's
          -- hash also changes when it gets a newer row in another partition, or a second row with the same time.
          SUM(IF(is_marker, NULL, CAST(FARM_FINGERPRINT(TO_JSON_STRING(
            STRUCT(row_key, record_time AS stamp, newest_anywhere, tied_rows, tied_markers)
          )) AS NUMERIC))) AS digest,
          COUNTIF(record_time = newest_anywhere AND tied_markers = 0) AS key_count,
          COUNTIF(record_time = newest_anywhere AND is_marker) AS marker_count,
          MAX(record_time) AS latest,
          MAX(IF(record_time <= CURRENT_DATETIME('UTC'), record_time, NULL)) AS watermark
        FROM newest_versions
        GROUP BY partition_id
        UNION ALL
        -- Rows are copied from the view, so its keys count too. If it lacks some for a while, they come back with it.
        SELECT 'view', partition_id, SUM(CAST(FARM_FINGERPRINT(row_key) AS NUMERIC)), COUNT(*), 0, NULL, NULL
        FROM (
          SELECT IFNULL(CAST(partition_date AS STRING), 'NULL') AS partition_id, TO_JSON_STRING(STRUCT(merchant_id, order_id)) AS row_key
          FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS bqflat_view
        )
        GROUP BY partition_id
      ),
      -- Today's digests beside the stored ones. A digest is live if its partition has it today.
      compared AS (
        SELECT
          side,
          partition_id,
          digest,
          LOGICAL_OR(is_live) AS live,
          COUNTIF(is_stored) AS stored_by,
          SUM(key_count) AS key_count,
          SUM(marker_count) AS marker_count,
          MAX(latest) AS latest,
          MAX(watermark) AS watermark
        FROM (
          SELECT *, digest IS NOT NULL AS is_live, FALSE AS is_stored FROM readings
          UNION ALL
          SELECT 'log', part, digest, 0, 0, NULL, NULL, FALSE, TRUE FROM loaded CROSS JOIN UNNEST(bqflat_digests)
          UNION ALL
          SELECT 'view', part, digest, 0, 0, NULL, NULL, FALSE, TRUE FROM loaded CROSS JOIN UNNEST(bqflat_view_digests)
        )
        GROUP BY side, partition_id, digest
      ),
      -- A partition has changed unless every loaded table has stored its live digest, and no other.
      -- A table that an earlier release loaded has yet to store the view's.
      judged AS (
        SELECT *, IF(side = 'view', stored_by != IF(live, tables_with_keys, 0), stored_by != IF(live, table_count, 0)) AS changed
        FROM compared
        CROSS JOIN (
          SELECT COUNT(*) AS table_count, COUNT(bqflat_keys) AS tables_with_keys
          FROM loaded
        )
      )
    SELECT AS STRUCT
      ARRAY_AGG(DISTINCT IF(changed, partition_id, NULL) IGNORE NULLS) AS changed_partitions,
      ARRAY_AGG(IF(live AND side = 'log', STRUCT(partition_id AS part, digest), NULL) IGNORE NULLS) AS new_digests,
      ARRAY_AGG(IF(live AND side = 'view', STRUCT(partition_id AS part, digest), NULL) IGNORE NULLS) AS new_view_digests,
      STRUCT(
        EXISTS(SELECT 1 FROM `your-project.ultracart_flat.load_state` WHERE table_name = '(bqflat lock)') AS has_lock_row,
        ARRAY(SELECT table_name FROM loaded) AS loaded_tables,
        ARRAY(SELECT AS STRUCT table_name, bqflat_rows AS row_count FROM loaded WHERE bqflat_rows IS NOT NULL) AS stored_rows,
        IFNULL(MAX(watermark), DATETIME '1970-01-01') AS watermark,
        IFNULL(SUM(IF(side = 'view', key_count, 0)), 0) AS view_keys,
        IFNULL(SUM(IF(side = 'log', key_count, 0)), 0) AS log_keys,
        IFNULL(SUM(marker_count), 0) AS deleted_keys,
        (
          SELECT MAX(bqflat_keys) FROM `your-project.ultracart_flat.load_state`
          WHERE table_name IN UNNEST(table_names)
            AND table_name IN UNNEST(['orders', 'order_items', 'order_coupons', 'order_payments', 'order_clicks'])
            AND bqflat_source = 'ultracart-dw-demo.uc_orders'
        ) AS previous_keys
      ) AS found
    FROM judged
  );
  COMMIT TRANSACTION;
  SET changed_partitions = ARRAY(
    SELECT partition_id FROM UNNEST(changed_partitions) AS partition_id WHERE IFNULL(SAFE_CAST(partition_id AS DATE) >= bqflat_from, bqflat_with_null)
  );

  WITH
    compared AS (
      SELECT
        table_name,
        partition_id,
        SUM(IF(in_source, row_count, 0)) AS source_rows,
        SUM(IF(in_source, 0, row_count)) AS flat_rows,
        SUM(IF(in_source, fingerprint, 0)) != SUM(IF(in_source, 0, fingerprint)) AS values_differ
      FROM bqflat_totals
      GROUP BY table_name, partition_id
    ),
    judged AS (
      SELECT *, (source_rows != flat_rows OR values_differ) AND NOT waiting AS differs
      FROM (
        SELECT *, partition_id IN UNNEST(changed_partitions) AS waiting
        FROM compared
      )
    )
  SELECT
    defined.table_name,
    defined.table_name IN UNNEST(found.loaded_tables) AS loaded,
    defined.config,
    COUNT(judged.partition_id) AS partitions,
    COUNTIF(judged.differs) AS differing,
    ARRAY_AGG(IF(judged.differs, STRUCT(judged.partition_id AS part, judged.source_rows, judged.flat_rows), NULL) IGNORE NULLS ORDER BY judged.partition_id DESC LIMIT 2000) AS differences,
    IFNULL(ARRAY_LENGTH(changed_partitions), 0) AS pending,
    ARRAY(SELECT pending_partition FROM UNNEST(changed_partitions) AS pending_partition ORDER BY pending_partition DESC LIMIT 50) AS pending_partitions
  FROM (SELECT * FROM UNNEST(definitions) WHERE table_name IN UNNEST(table_names)) AS defined
  LEFT JOIN judged ON judged.table_name = defined.table_name
  GROUP BY defined.table_name, defined.config;
END;

CREATE PROCEDURE `your-project.ultracart_flat.count_big_days`(full_reload BOOL)
OPTIONS (strict_mode = FALSE)
BEGIN
  DELETE FROM `your-project.reports.big_day_count` WHERE TRUE;
  INSERT INTO `your-project.reports.big_day_count` SELECT COUNT(*) FROM `your-project.ultracart_flat.big_days`;
END;

CREATE PROCEDURE `your-project.ultracart_flat.refresh_ad_costs`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 78ddf1597572c076. [bqflat table 21995582f25f45cb]")
BEGIN
  CALL `your-project.ultracart_flat.bqflat_refresh_ad_costs`(['ad_costs'], full_reload, ARRAY<STRING>[]);
END;

CREATE PROCEDURE `your-project.ultracart_flat.refresh_big_day_count`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version a380e1515253820e. [bqflat step fbc5c5ad6571e660]")
BEGIN
  -- Runs after: [big_days, daily_sales, orders]
  CALL `your-project.ultracart_flat.bqflat_step_big_day_count`(full_reload, CAST(NULL AS DATE), CAST(NULL AS DATE));
END;

CREATE PROCEDURE `your-project.ultracart_flat.refresh_campaign_sales`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 76979de0c81e36ee. [bqflat model 6eb639c217559a0e]")
BEGIN
  -- Runs after: [order_clicks, orders]
  -- Rewrites campaign_sales, all or nothing, if an input has been written since it was built.
  DECLARE found STRUCT<is_stale BOOL, rebuild BOOL, changed_partitions ARRAY<STRING>> DEFAULT (TRUE, TRUE, ARRAY<STRING>[]);
  DECLARE rows_before, deleted, inserted INT64 DEFAULT 0;
  DECLARE bqflat_offending ARRAY<INT64>;
  DECLARE bqflat_warnings ARRAY<STRUCT<table_name STRING, message STRING>> DEFAULT [];

  BEGIN TRANSACTION;
  SET rows_before = (SELECT COUNT(*) FROM `your-project.ultracart_flat.campaign_sales`);
  IF full_reload IS NOT TRUE THEN
    SET found = (
      WITH
        bqflat_built AS (
          SELECT *, TO_JSON_STRING(bqflat_inputs) = TO_JSON_STRING(inputs_now) AS is_current
          FROM `your-project.ultracart_flat.load_state`
          CROSS JOIN (SELECT ARRAY(
            SELECT AS STRUCT
              input_name AS table_name,
              IFNULL(MAX(bqflat_written_at), TIMESTAMP '1970-01-01 00:00:00+00') AS written_at,
              IFNULL(MAX(bqflat_reloaded_at), TIMESTAMP '1970-01-01 00:00:00+00') AS reloaded_at
            FROM UNNEST(['order_clicks', 'orders']) AS input_name
            LEFT JOIN `your-project.ultracart_flat.load_state` AS input ON input.table_name = input_name
            GROUP BY input_name
            ORDER BY input_name
          ) AS inputs_now)
          WHERE table_name = 'campaign_sales' AND bqflat_updated_at = updated_at AND bqflat_definition = '80d902595f8263c7'
          QUALIFY ROW_NUMBER() OVER (ORDER BY updated_at DESC) = 1
        ),
        -- Someone else has written the table if its row count is not the one that was left.
        intact AS (SELECT * FROM bqflat_built WHERE bqflat_rows = rows_before)
      SELECT AS STRUCT
        NOT EXISTS(SELECT 1 FROM intact WHERE is_current) AS is_stale,
        NOT EXISTS(SELECT 1 FROM intact WHERE is_current) AS rebuild,
        ARRAY<STRING>[] AS changed_partitions
    );
  END IF;

  IF found.rebuild THEN
    TRUNCATE TABLE `your-project.ultracart_flat.campaign_sales`;
    SET deleted = rows_before;
    INSERT INTO `your-project.ultracart_flat.campaign_sales` (
      merchant_id, day, utm_source, utm_medium, utm_campaign, first_click_orders, first_click_net_sales,
      last_click_orders, last_click_net_sales
    )
    SELECT
      merchant_id, day, utm_source, utm_medium, utm_campaign, first_click_orders, first_click_net_sales,
      last_click_orders, last_click_net_sales
    FROM (
-- One row for each merchant, day, UTM source, medium and campaign.
-- UltraCart lists an order's clicks from the last to the first. An only click is both.
WITH clicks AS (
  SELECT
    merchant_id,
    order_id,
    utm_source,
    utm_medium,
    utm_campaign,
    utm_position = MAX(utm_position) OVER (PARTITION BY merchant_id, order_id) AS is_first,
    utm_position = 0 AS is_last
  FROM `your-project.ultracart_flat`.order_clicks
),

-- A sale without a click stays, as one row that is both first and last.
credits AS (
  SELECT
    merchant_id,
    orders.day,
    orders.net_sales,
    IFNULL(NULLIF(clicks.utm_source, ''), '(none)') AS utm_source,
    IFNULL(NULLIF(clicks.utm_medium, ''), '(none)') AS utm_medium,
    IFNULL(NULLIF(clicks.utm_campaign, ''), '(none)') AS utm_campaign,
    IFNULL(clicks.is_first, TRUE) AS is_first,
    IFNULL(clicks.is_last, TRUE) AS is_last
  FROM `your-project.ultracart_flat`.orders AS orders
  LEFT JOIN clicks USING (merchant_id, order_id)
  WHERE orders.is_sale
)

SELECT
  merchant_id,
  day,
  utm_source,
  utm_medium,
  utm_campaign,
  COUNTIF(is_first) AS first_click_orders,
  SUM(IF(is_first, net_sales, 0)) AS first_click_net_sales,
  COUNTIF(is_last) AS last_click_orders,
  SUM(IF(is_last, net_sales, 0)) AS last_click_net_sales
FROM credits
WHERE is_first OR is_last
GROUP BY merchant_id, day, utm_source, utm_medium, utm_campaign
    ) AS bqflat_model;
    SET inserted = @@row_count;
  END IF;

  IF found.is_stale THEN
    SET bqflat_offending = [
      (SELECT IFNULL(SUM(bqflat_copies), 0) FROM (SELECT COUNT(*) AS bqflat_copies FROM `your-project.ultracart_flat.campaign_sales` AS bqflat_row GROUP BY merchant_id, day, utm_source, utm_medium, utm_campaign) WHERE bqflat_copies > 1)
    ];
    IF bqflat_offending[OFFSET(0)] > 0 THEN
      RAISE USING MESSAGE = FORMAT('bqflat[check_failed] The check "%s" on %s found offending rows: %d.',
        'unique: merchant_id, day, utm_source, utm_medium, utm_campaign', 'campaign_sales', bqflat_offending[OFFSET(0)]);
    END IF;
    MERGE `your-project.ultracart_flat.load_state` AS state
    USING (
      SELECT
        'campaign_sales' AS table_name,
        '80d902595f8263c7' AS definition,
        '91066702516789dd' AS config,
        rows_before - deleted + inserted AS row_count,
        ARRAY(
          SELECT AS STRUCT
            input_name AS table_name,
            IFNULL(MAX(bqflat_written_at), TIMESTAMP '1970-01-01 00:00:00+00') AS written_at,
            IFNULL(MAX(bqflat_reloaded_at), TIMESTAMP '1970-01-01 00:00:00+00') AS reloaded_at
          FROM UNNEST(['order_clicks', 'orders']) AS input_name
          LEFT JOIN `your-project.ultracart_flat.load_state` AS input ON input.table_name = input_name
          GROUP BY input_name
          ORDER BY input_name
        ) AS inputs,
        ARRAY<STRUCT<part STRING, digest NUMERIC>>[] AS digests,
        IF(found.rebuild OR IFNULL(ARRAY_LENGTH(found.changed_partitions), 0) > 0, CURRENT_TIMESTAMP(), NULL) AS written_at,
        IF(found.rebuild, CURRENT_TIMESTAMP(), NULL) AS reloaded_at
      UNION ALL
      SELECT '(bqflat lock)', NULL, NULL, NULL, NULL, NULL, NULL, NULL
    ) AS fresh
    ON state.table_name = fresh.table_name
    WHEN MATCHED THEN
      UPDATE SET
        updated_at = CURRENT_TIMESTAMP(),
        bqflat_updated_at = CURRENT_TIMESTAMP(),
        bqflat_definition = fresh.definition,
        bqflat_config = fresh.config,
        bqflat_source = NULL,
        bqflat_rows = fresh.row_count,
        bqflat_inputs = fresh.inputs,
        bqflat_digests = fresh.digests,
        bqflat_view_digests = [],
        bqflat_written_at = IFNULL(fresh.written_at, state.bqflat_written_at),
        bqflat_reloaded_at = IFNULL(fresh.reloaded_at, state.bqflat_reloaded_at)
    WHEN NOT MATCHED THEN
      INSERT (
        table_name, watermark, updated_at, bqflat_updated_at, bqflat_definition, bqflat_config,
        bqflat_rows, bqflat_inputs, bqflat_digests, bqflat_written_at, bqflat_reloaded_at
      )
      VALUES (
        fresh.table_name, DATETIME '1970-01-01', CURRENT_TIMESTAMP(), CURRENT_TIMESTAMP(), fresh.definition, fresh.config,
        fresh.row_count, fresh.inputs, fresh.digests, fresh.written_at, fresh.reloaded_at
      );
  END IF;
  COMMIT TRANSACTION;

  SELECT
    'campaign_sales' AS table_name,
    found.rebuild OR IFNULL(ARRAY_LENGTH(found.changed_partitions), 0) > 0 AS refreshed,
    deleted AS rows_deleted,
    inserted AS rows_inserted,
    '91066702516789dd' AS config,
    bqflat_warnings AS warnings;
END;

CREATE PROCEDURE `your-project.ultracart_flat.refresh_coupon_sales`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 91c58cdb9028a92a. [bqflat model 11f616e615fef2d1]")
BEGIN
  -- Runs after: [order_coupons, orders]
  -- Rewrites coupon_sales, all or nothing, if an input has been written since it was built.
  DECLARE found STRUCT<is_stale BOOL, rebuild BOOL, changed_partitions ARRAY<STRING>> DEFAULT (TRUE, TRUE, ARRAY<STRING>[]);
  DECLARE rows_before, deleted, inserted INT64 DEFAULT 0;
  DECLARE bqflat_offending ARRAY<INT64>;
  DECLARE bqflat_warnings ARRAY<STRUCT<table_name STRING, message STRING>> DEFAULT [];

  BEGIN TRANSACTION;
  SET rows_before = (SELECT COUNT(*) FROM `your-project.ultracart_flat.coupon_sales`);
  IF full_reload IS NOT TRUE THEN
    SET found = (
      WITH
        bqflat_built AS (
          SELECT *, TO_JSON_STRING(bqflat_inputs) = TO_JSON_STRING(inputs_now) AS is_current
          FROM `your-project.ultracart_flat.load_state`
          CROSS JOIN (SELECT ARRAY(
            SELECT AS STRUCT
              input_name AS table_name,
              IFNULL(MAX(bqflat_written_at), TIMESTAMP '1970-01-01 00:00:00+00') AS written_at,
              IFNULL(MAX(bqflat_reloaded_at), TIMESTAMP '1970-01-01 00:00:00+00') AS reloaded_at
            FROM UNNEST(['order_coupons', 'orders']) AS input_name
            LEFT JOIN `your-project.ultracart_flat.load_state` AS input ON input.table_name = input_name
            GROUP BY input_name
            ORDER BY input_name
          ) AS inputs_now)
          WHERE table_name = 'coupon_sales' AND bqflat_updated_at = updated_at AND bqflat_definition = 'f94a43054c1ecfd6'
          QUALIFY ROW_NUMBER() OVER (ORDER BY updated_at DESC) = 1
        ),
        -- Someone else has written the table if its row count is not the one that was left.
        intact AS (SELECT * FROM bqflat_built WHERE bqflat_rows = rows_before)
      SELECT AS STRUCT
        NOT EXISTS(SELECT 1 FROM intact WHERE is_current) AS is_stale,
        NOT EXISTS(SELECT 1 FROM intact WHERE is_current) AS rebuild,
        ARRAY<STRING>[] AS changed_partitions
    );
  END IF;

  IF found.rebuild THEN
    TRUNCATE TABLE `your-project.ultracart_flat.coupon_sales`;
    SET deleted = rows_before;
    INSERT INTO `your-project.ultracart_flat.coupon_sales` (
      merchant_id, day, coupon, orders, net_sales, whole_order_net_sales
    )
    SELECT
      merchant_id, day, coupon, orders, net_sales, whole_order_net_sales
    FROM (
-- One row for each merchant, day and coupon.
-- Two one-time codes of the same coupon on an order are one use.
WITH uses AS (
  SELECT DISTINCT merchant_id, order_id, coupon
  FROM `your-project.ultracart_flat`.order_coupons
  WHERE is_sale
),

orders_of_coupons AS (
  SELECT
    merchant_id,
    orders.day,
    uses.coupon,
    orders.net_sales,
    COUNT(*) OVER (PARTITION BY merchant_id, order_id) AS coupons,
    ROW_NUMBER() OVER (PARTITION BY merchant_id, order_id ORDER BY uses.coupon) AS place
  FROM uses
  JOIN `your-project.ultracart_flat`.orders AS orders USING (merchant_id, order_id)
),

-- An order's coupons share it evenly. The first takes what rounding leaves, so that no cent is lost.
shares AS (
  SELECT
    *,
    IF(
      place = 1,
      net_sales - ROUND(net_sales / coupons, 2) * (coupons - 1),
      ROUND(net_sales / coupons, 2)) AS share
  FROM orders_of_coupons
)

SELECT
  merchant_id,
  day,
  coupon,
  COUNT(*) AS orders,
  SUM(share) AS net_sales,
  SUM(net_sales) AS whole_order_net_sales
FROM shares
GROUP BY merchant_id, day, coupon
    ) AS bqflat_model;
    SET inserted = @@row_count;
  END IF;

  IF found.is_stale THEN
    SET bqflat_offending = [
      (SELECT IFNULL(SUM(bqflat_copies), 0) FROM (SELECT COUNT(*) AS bqflat_copies FROM `your-project.ultracart_flat.coupon_sales` AS bqflat_row GROUP BY merchant_id, day, coupon) WHERE bqflat_copies > 1)
    ];
    IF bqflat_offending[OFFSET(0)] > 0 THEN
      RAISE USING MESSAGE = FORMAT('bqflat[check_failed] The check "%s" on %s found offending rows: %d.',
        'unique: merchant_id, day, coupon', 'coupon_sales', bqflat_offending[OFFSET(0)]);
    END IF;
    MERGE `your-project.ultracart_flat.load_state` AS state
    USING (
      SELECT
        'coupon_sales' AS table_name,
        'f94a43054c1ecfd6' AS definition,
        'afca4565060406ec' AS config,
        rows_before - deleted + inserted AS row_count,
        ARRAY(
          SELECT AS STRUCT
            input_name AS table_name,
            IFNULL(MAX(bqflat_written_at), TIMESTAMP '1970-01-01 00:00:00+00') AS written_at,
            IFNULL(MAX(bqflat_reloaded_at), TIMESTAMP '1970-01-01 00:00:00+00') AS reloaded_at
          FROM UNNEST(['order_coupons', 'orders']) AS input_name
          LEFT JOIN `your-project.ultracart_flat.load_state` AS input ON input.table_name = input_name
          GROUP BY input_name
          ORDER BY input_name
        ) AS inputs,
        ARRAY<STRUCT<part STRING, digest NUMERIC>>[] AS digests,
        IF(found.rebuild OR IFNULL(ARRAY_LENGTH(found.changed_partitions), 0) > 0, CURRENT_TIMESTAMP(), NULL) AS written_at,
        IF(found.rebuild, CURRENT_TIMESTAMP(), NULL) AS reloaded_at
      UNION ALL
      SELECT '(bqflat lock)', NULL, NULL, NULL, NULL, NULL, NULL, NULL
    ) AS fresh
    ON state.table_name = fresh.table_name
    WHEN MATCHED THEN
      UPDATE SET
        updated_at = CURRENT_TIMESTAMP(),
        bqflat_updated_at = CURRENT_TIMESTAMP(),
        bqflat_definition = fresh.definition,
        bqflat_config = fresh.config,
        bqflat_source = NULL,
        bqflat_rows = fresh.row_count,
        bqflat_inputs = fresh.inputs,
        bqflat_digests = fresh.digests,
        bqflat_view_digests = [],
        bqflat_written_at = IFNULL(fresh.written_at, state.bqflat_written_at),
        bqflat_reloaded_at = IFNULL(fresh.reloaded_at, state.bqflat_reloaded_at)
    WHEN NOT MATCHED THEN
      INSERT (
        table_name, watermark, updated_at, bqflat_updated_at, bqflat_definition, bqflat_config,
        bqflat_rows, bqflat_inputs, bqflat_digests, bqflat_written_at, bqflat_reloaded_at
      )
      VALUES (
        fresh.table_name, DATETIME '1970-01-01', CURRENT_TIMESTAMP(), CURRENT_TIMESTAMP(), fresh.definition, fresh.config,
        fresh.row_count, fresh.inputs, fresh.digests, fresh.written_at, fresh.reloaded_at
      );
  END IF;
  COMMIT TRANSACTION;

  SELECT
    'coupon_sales' AS table_name,
    found.rebuild OR IFNULL(ARRAY_LENGTH(found.changed_partitions), 0) > 0 AS refreshed,
    deleted AS rows_deleted,
    inserted AS rows_inserted,
    'afca4565060406ec' AS config,
    bqflat_warnings AS warnings;
END;

CREATE PROCEDURE `your-project.ultracart_flat.refresh_customer_cohorts`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 0571ac11df12478e. [bqflat model 737dae179c41b0d8]")
BEGIN
  -- Runs after: [orders]
  -- Rewrites customer_cohorts, all or nothing, if an input has been written since it was built.
  DECLARE found STRUCT<is_stale BOOL, rebuild BOOL, changed_partitions ARRAY<STRING>> DEFAULT (TRUE, TRUE, ARRAY<STRING>[]);
  DECLARE rows_before, deleted, inserted INT64 DEFAULT 0;
  DECLARE bqflat_offending ARRAY<INT64>;
  DECLARE bqflat_warnings ARRAY<STRUCT<table_name STRING, message STRING>> DEFAULT [];

  BEGIN TRANSACTION;
  SET rows_before = (SELECT COUNT(*) FROM `your-project.ultracart_flat.customer_cohorts`);
  IF full_reload IS NOT TRUE THEN
    SET found = (
      WITH
        bqflat_built AS (
          SELECT *, TO_JSON_STRING(bqflat_inputs) = TO_JSON_STRING(inputs_now) AS is_current
          FROM `your-project.ultracart_flat.load_state`
          CROSS JOIN (SELECT ARRAY(
            SELECT AS STRUCT
              input_name AS table_name,
              IFNULL(MAX(bqflat_written_at), TIMESTAMP '1970-01-01 00:00:00+00') AS written_at,
              IFNULL(MAX(bqflat_reloaded_at), TIMESTAMP '1970-01-01 00:00:00+00') AS reloaded_at
            FROM UNNEST(['orders']) AS input_name
            LEFT JOIN `your-project.ultracart_flat.load_state` AS input ON input.table_name = input_name
            GROUP BY input_name
            ORDER BY input_name
          ) AS inputs_now)
          WHERE table_name = 'customer_cohorts' AND bqflat_updated_at = updated_at AND bqflat_definition = '336587bee6a9d3d3'
          QUALIFY ROW_NUMBER() OVER (ORDER BY updated_at DESC) = 1
        ),
        -- Someone else has written the table if its row count is not the one that was left.
        intact AS (SELECT * FROM bqflat_built WHERE bqflat_rows = rows_before)
      SELECT AS STRUCT
        NOT EXISTS(SELECT 1 FROM intact WHERE is_current) AS is_stale,
        NOT EXISTS(SELECT 1 FROM intact WHERE is_current) AS rebuild,
        ARRAY<STRING>[] AS changed_partitions
    );
  END IF;

  IF found.rebuild THEN
    TRUNCATE TABLE `your-project.ultracart_flat.customer_cohorts`;
    SET deleted = rows_before;
    INSERT INTO `your-project.ultracart_flat.customer_cohorts` (
      merchant_id, first_month, months_since, cohort_size, customers, net_sales, cumulative_net_sales,
      cumulative_net_sales_per_customer
    )
    SELECT
      merchant_id, first_month, months_since, cohort_size, customers, net_sales, cumulative_net_sales,
      cumulative_net_sales_per_customer
    FROM (
-- One row for each merchant, month of first sales, and month since then.
WITH sales AS (
  SELECT
    merchant_id,
    customer,
    net_sales,
    DATE_TRUNC(day, MONTH) AS sale_month,
    DATE_TRUNC(MIN(day) OVER (PARTITION BY merchant_id, customer), MONTH) AS first_month,
    DATE_TRUNC(MAX(day) OVER (PARTITION BY merchant_id), MONTH) AS latest_month
  FROM `your-project.ultracart_flat`.orders
  WHERE is_sale AND day IS NOT NULL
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
    IFNULL(purchases.net_sales, 0) AS net_sales,
    SUM(purchases.net_sales) OVER (PARTITION BY merchant_id, first_month ORDER BY months_since) AS cumulative_net_sales
  FROM cohort_months
  LEFT JOIN purchases USING (merchant_id, first_month, months_since)
)

SELECT *, ROUND(cumulative_net_sales / cohort_size, 2) AS cumulative_net_sales_per_customer
FROM totals
    ) AS bqflat_model;
    SET inserted = @@row_count;
  END IF;

  IF found.is_stale THEN
    SET bqflat_offending = [
      (SELECT IFNULL(SUM(bqflat_copies), 0) FROM (SELECT COUNT(*) AS bqflat_copies FROM `your-project.ultracart_flat.customer_cohorts` AS bqflat_row GROUP BY merchant_id, first_month, months_since) WHERE bqflat_copies > 1)
    ];
    IF bqflat_offending[OFFSET(0)] > 0 THEN
      RAISE USING MESSAGE = FORMAT('bqflat[check_failed] The check "%s" on %s found offending rows: %d.',
        'unique: merchant_id, first_month, months_since', 'customer_cohorts', bqflat_offending[OFFSET(0)]);
    END IF;
    MERGE `your-project.ultracart_flat.load_state` AS state
    USING (
      SELECT
        'customer_cohorts' AS table_name,
        '336587bee6a9d3d3' AS definition,
        '6c3fba41c5579242' AS config,
        rows_before - deleted + inserted AS row_count,
        ARRAY(
          SELECT AS STRUCT
            input_name AS table_name,
            IFNULL(MAX(bqflat_written_at), TIMESTAMP '1970-01-01 00:00:00+00') AS written_at,
            IFNULL(MAX(bqflat_reloaded_at), TIMESTAMP '1970-01-01 00:00:00+00') AS reloaded_at
          FROM UNNEST(['orders']) AS input_name
          LEFT JOIN `your-project.ultracart_flat.load_state` AS input ON input.table_name = input_name
          GROUP BY input_name
          ORDER BY input_name
        ) AS inputs,
        ARRAY<STRUCT<part STRING, digest NUMERIC>>[] AS digests,
        IF(found.rebuild OR IFNULL(ARRAY_LENGTH(found.changed_partitions), 0) > 0, CURRENT_TIMESTAMP(), NULL) AS written_at,
        IF(found.rebuild, CURRENT_TIMESTAMP(), NULL) AS reloaded_at
      UNION ALL
      SELECT '(bqflat lock)', NULL, NULL, NULL, NULL, NULL, NULL, NULL
    ) AS fresh
    ON state.table_name = fresh.table_name
    WHEN MATCHED THEN
      UPDATE SET
        updated_at = CURRENT_TIMESTAMP(),
        bqflat_updated_at = CURRENT_TIMESTAMP(),
        bqflat_definition = fresh.definition,
        bqflat_config = fresh.config,
        bqflat_source = NULL,
        bqflat_rows = fresh.row_count,
        bqflat_inputs = fresh.inputs,
        bqflat_digests = fresh.digests,
        bqflat_view_digests = [],
        bqflat_written_at = IFNULL(fresh.written_at, state.bqflat_written_at),
        bqflat_reloaded_at = IFNULL(fresh.reloaded_at, state.bqflat_reloaded_at)
    WHEN NOT MATCHED THEN
      INSERT (
        table_name, watermark, updated_at, bqflat_updated_at, bqflat_definition, bqflat_config,
        bqflat_rows, bqflat_inputs, bqflat_digests, bqflat_written_at, bqflat_reloaded_at
      )
      VALUES (
        fresh.table_name, DATETIME '1970-01-01', CURRENT_TIMESTAMP(), CURRENT_TIMESTAMP(), fresh.definition, fresh.config,
        fresh.row_count, fresh.inputs, fresh.digests, fresh.written_at, fresh.reloaded_at
      );
  END IF;
  COMMIT TRANSACTION;

  SELECT
    'customer_cohorts' AS table_name,
    found.rebuild OR IFNULL(ARRAY_LENGTH(found.changed_partitions), 0) > 0 AS refreshed,
    deleted AS rows_deleted,
    inserted AS rows_inserted,
    '6c3fba41c5579242' AS config,
    bqflat_warnings AS warnings;
END;

CREATE PROCEDURE `your-project.ultracart_flat.refresh_customer_value`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 519f947842287a20. [bqflat model d8fe3407fc837602]")
BEGIN
  -- Runs after: [orders]
  -- Rewrites customer_value, all or nothing, if an input has been written since it was built.
  DECLARE found STRUCT<is_stale BOOL, rebuild BOOL, changed_partitions ARRAY<STRING>> DEFAULT (TRUE, TRUE, ARRAY<STRING>[]);
  DECLARE rows_before, deleted, inserted INT64 DEFAULT 0;
  DECLARE bqflat_offending ARRAY<INT64>;
  DECLARE bqflat_warnings ARRAY<STRUCT<table_name STRING, message STRING>> DEFAULT [];

  BEGIN TRANSACTION;
  SET rows_before = (SELECT COUNT(*) FROM `your-project.ultracart_flat.customer_value`);
  IF full_reload IS NOT TRUE THEN
    SET found = (
      WITH
        bqflat_built AS (
          SELECT *, TO_JSON_STRING(bqflat_inputs) = TO_JSON_STRING(inputs_now) AS is_current
          FROM `your-project.ultracart_flat.load_state`
          CROSS JOIN (SELECT ARRAY(
            SELECT AS STRUCT
              input_name AS table_name,
              IFNULL(MAX(bqflat_written_at), TIMESTAMP '1970-01-01 00:00:00+00') AS written_at,
              IFNULL(MAX(bqflat_reloaded_at), TIMESTAMP '1970-01-01 00:00:00+00') AS reloaded_at
            FROM UNNEST(['orders']) AS input_name
            LEFT JOIN `your-project.ultracart_flat.load_state` AS input ON input.table_name = input_name
            GROUP BY input_name
            ORDER BY input_name
          ) AS inputs_now)
          WHERE table_name = 'customer_value' AND bqflat_updated_at = updated_at AND bqflat_definition = '4d09a612e199c63e'
          QUALIFY ROW_NUMBER() OVER (ORDER BY updated_at DESC) = 1
        ),
        -- Someone else has written the table if its row count is not the one that was left.
        intact AS (SELECT * FROM bqflat_built WHERE bqflat_rows = rows_before)
      SELECT AS STRUCT
        NOT EXISTS(SELECT 1 FROM intact WHERE is_current) AS is_stale,
        NOT EXISTS(SELECT 1 FROM intact WHERE is_current) AS rebuild,
        ARRAY<STRING>[] AS changed_partitions
    );
  END IF;

  IF found.rebuild THEN
    TRUNCATE TABLE `your-project.ultracart_flat.customer_value`;
    SET deleted = rows_before;
    INSERT INTO `your-project.ultracart_flat.customer_value` (
      merchant_id, customer, first_order_day, last_order_day, orders, gross_sales, refunds, net_sales
    )
    SELECT
      merchant_id, customer, first_order_day, last_order_day, orders, gross_sales, refunds, net_sales
    FROM (
-- One row for each merchant and customer with a sale.
SELECT
  merchant_id,
  customer,
  MIN(day) AS first_order_day,
  MAX(day) AS last_order_day,
  COUNT(*) AS orders,
  SUM(gross_sales) AS gross_sales,
  SUM(refunds) AS refunds,
  SUM(net_sales) AS net_sales
FROM `your-project.ultracart_flat`.orders
WHERE is_sale AND customer IS NOT NULL
GROUP BY merchant_id, customer
    ) AS bqflat_model;
    SET inserted = @@row_count;
  END IF;

  IF found.is_stale THEN
    SET bqflat_offending = [
      (SELECT IFNULL(SUM(bqflat_copies), 0) FROM (SELECT COUNT(*) AS bqflat_copies FROM `your-project.ultracart_flat.customer_value` AS bqflat_row GROUP BY merchant_id, customer) WHERE bqflat_copies > 1)
    ];
    IF bqflat_offending[OFFSET(0)] > 0 THEN
      RAISE USING MESSAGE = FORMAT('bqflat[check_failed] The check "%s" on %s found offending rows: %d.',
        'unique: merchant_id, customer', 'customer_value', bqflat_offending[OFFSET(0)]);
    END IF;
    MERGE `your-project.ultracart_flat.load_state` AS state
    USING (
      SELECT
        'customer_value' AS table_name,
        '4d09a612e199c63e' AS definition,
        'fd320cced6998ef3' AS config,
        rows_before - deleted + inserted AS row_count,
        ARRAY(
          SELECT AS STRUCT
            input_name AS table_name,
            IFNULL(MAX(bqflat_written_at), TIMESTAMP '1970-01-01 00:00:00+00') AS written_at,
            IFNULL(MAX(bqflat_reloaded_at), TIMESTAMP '1970-01-01 00:00:00+00') AS reloaded_at
          FROM UNNEST(['orders']) AS input_name
          LEFT JOIN `your-project.ultracart_flat.load_state` AS input ON input.table_name = input_name
          GROUP BY input_name
          ORDER BY input_name
        ) AS inputs,
        ARRAY<STRUCT<part STRING, digest NUMERIC>>[] AS digests,
        IF(found.rebuild OR IFNULL(ARRAY_LENGTH(found.changed_partitions), 0) > 0, CURRENT_TIMESTAMP(), NULL) AS written_at,
        IF(found.rebuild, CURRENT_TIMESTAMP(), NULL) AS reloaded_at
      UNION ALL
      SELECT '(bqflat lock)', NULL, NULL, NULL, NULL, NULL, NULL, NULL
    ) AS fresh
    ON state.table_name = fresh.table_name
    WHEN MATCHED THEN
      UPDATE SET
        updated_at = CURRENT_TIMESTAMP(),
        bqflat_updated_at = CURRENT_TIMESTAMP(),
        bqflat_definition = fresh.definition,
        bqflat_config = fresh.config,
        bqflat_source = NULL,
        bqflat_rows = fresh.row_count,
        bqflat_inputs = fresh.inputs,
        bqflat_digests = fresh.digests,
        bqflat_view_digests = [],
        bqflat_written_at = IFNULL(fresh.written_at, state.bqflat_written_at),
        bqflat_reloaded_at = IFNULL(fresh.reloaded_at, state.bqflat_reloaded_at)
    WHEN NOT MATCHED THEN
      INSERT (
        table_name, watermark, updated_at, bqflat_updated_at, bqflat_definition, bqflat_config,
        bqflat_rows, bqflat_inputs, bqflat_digests, bqflat_written_at, bqflat_reloaded_at
      )
      VALUES (
        fresh.table_name, DATETIME '1970-01-01', CURRENT_TIMESTAMP(), CURRENT_TIMESTAMP(), fresh.definition, fresh.config,
        fresh.row_count, fresh.inputs, fresh.digests, fresh.written_at, fresh.reloaded_at
      );
  END IF;
  COMMIT TRANSACTION;

  SELECT
    'customer_value' AS table_name,
    found.rebuild OR IFNULL(ARRAY_LENGTH(found.changed_partitions), 0) > 0 AS refreshed,
    deleted AS rows_deleted,
    inserted AS rows_inserted,
    'fd320cced6998ef3' AS config,
    bqflat_warnings AS warnings;
END;

CREATE PROCEDURE `your-project.ultracart_flat.refresh_customers`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 6d21a53049d2c57e. [bqflat table 3491f57339b79c26]")
BEGIN
  CALL `your-project.ultracart_flat.bqflat_refresh_uc_customers`(['customers'], full_reload, ARRAY<STRING>[]);
END;

CREATE PROCEDURE `your-project.ultracart_flat.refresh_daily_sales`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 8e4fceef66768adf. [bqflat model db25e94df221af91]")
BEGIN
  -- Runs after: [orders]
  -- Rewrites daily_sales, all or nothing, if an input has been written since it was built.
  DECLARE found STRUCT<is_stale BOOL, rebuild BOOL, changed_partitions ARRAY<STRING>> DEFAULT (TRUE, TRUE, ARRAY<STRING>[]);
  DECLARE rows_before, deleted, inserted INT64 DEFAULT 0;
  DECLARE bqflat_offending ARRAY<INT64>;
  DECLARE bqflat_warnings ARRAY<STRUCT<table_name STRING, message STRING>> DEFAULT [];

  BEGIN TRANSACTION;
  SET rows_before = (SELECT COUNT(*) FROM `your-project.ultracart_flat.daily_sales`);
  IF full_reload IS NOT TRUE THEN
    SET found = (
      WITH
        bqflat_built AS (
          SELECT *, TO_JSON_STRING(bqflat_inputs) = TO_JSON_STRING(inputs_now) AS is_current
          FROM `your-project.ultracart_flat.load_state`
          CROSS JOIN (SELECT ARRAY(
            SELECT AS STRUCT
              input_name AS table_name,
              IFNULL(MAX(bqflat_written_at), TIMESTAMP '1970-01-01 00:00:00+00') AS written_at,
              IFNULL(MAX(bqflat_reloaded_at), TIMESTAMP '1970-01-01 00:00:00+00') AS reloaded_at
            FROM UNNEST(['orders']) AS input_name
            LEFT JOIN `your-project.ultracart_flat.load_state` AS input ON input.table_name = input_name
            GROUP BY input_name
            ORDER BY input_name
          ) AS inputs_now)
          WHERE table_name = 'daily_sales' AND bqflat_updated_at = updated_at AND bqflat_definition = '25aeb2cb800010c4'
          QUALIFY ROW_NUMBER() OVER (ORDER BY updated_at DESC) = 1
        ),
        -- Someone else has written the table if its row count is not the one that was left.
        intact AS (SELECT * FROM bqflat_built WHERE bqflat_rows = rows_before)
      SELECT AS STRUCT
        NOT EXISTS(SELECT 1 FROM intact WHERE is_current) AS is_stale,
        NOT EXISTS(SELECT 1 FROM intact WHERE is_current) AS rebuild,
        ARRAY<STRING>[] AS changed_partitions
    );
  END IF;

  IF found.rebuild THEN
    TRUNCATE TABLE `your-project.ultracart_flat.daily_sales`;
    SET deleted = rows_before;
    INSERT INTO `your-project.ultracart_flat.daily_sales` (
      merchant_id, day, orders, gross_sales, refunds, net_sales, new_customers, returning_customers,
      subscription_sales, one_time_sales
    )
    SELECT
      merchant_id, day, orders, gross_sales, refunds, net_sales, new_customers, returning_customers,
      subscription_sales, one_time_sales
    FROM (
-- One row for each merchant and day with a sale.
WITH sales AS (
  SELECT
    merchant_id,
    day,
    customer,
    is_subscription,
    gross_sales,
    refunds,
    net_sales,
    MIN(day) OVER (PARTITION BY merchant_id, customer) AS first_order_day
  FROM `your-project.ultracart_flat`.orders
  WHERE is_sale
)

SELECT
  merchant_id,
  day,
  COUNT(*) AS orders,
  SUM(gross_sales) AS gross_sales,
  SUM(refunds) AS refunds,
  SUM(net_sales) AS net_sales,
  -- COUNT passes over NULL, so a sale without a customer is in neither of these two.
  COUNT(DISTINCT IF(day = first_order_day, customer, NULL)) AS new_customers,
  COUNT(DISTINCT IF(day > first_order_day, customer, NULL)) AS returning_customers,
  SUM(IF(is_subscription, net_sales, 0)) AS subscription_sales,
  SUM(IF(is_subscription, 0, net_sales)) AS one_time_sales
FROM sales
GROUP BY merchant_id, day
    ) AS bqflat_model;
    SET inserted = @@row_count;
  END IF;

  IF found.is_stale THEN
    SET bqflat_offending = [
      (SELECT IFNULL(SUM(bqflat_copies), 0) FROM (SELECT COUNT(*) AS bqflat_copies FROM `your-project.ultracart_flat.daily_sales` AS bqflat_row GROUP BY merchant_id, day) WHERE bqflat_copies > 1)
    ];
    IF bqflat_offending[OFFSET(0)] > 0 THEN
      RAISE USING MESSAGE = FORMAT('bqflat[check_failed] The check "%s" on %s found offending rows: %d.',
        'unique: merchant_id, day', 'daily_sales', bqflat_offending[OFFSET(0)]);
    END IF;
    MERGE `your-project.ultracart_flat.load_state` AS state
    USING (
      SELECT
        'daily_sales' AS table_name,
        '25aeb2cb800010c4' AS definition,
        'efcc722c1681503c' AS config,
        rows_before - deleted + inserted AS row_count,
        ARRAY(
          SELECT AS STRUCT
            input_name AS table_name,
            IFNULL(MAX(bqflat_written_at), TIMESTAMP '1970-01-01 00:00:00+00') AS written_at,
            IFNULL(MAX(bqflat_reloaded_at), TIMESTAMP '1970-01-01 00:00:00+00') AS reloaded_at
          FROM UNNEST(['orders']) AS input_name
          LEFT JOIN `your-project.ultracart_flat.load_state` AS input ON input.table_name = input_name
          GROUP BY input_name
          ORDER BY input_name
        ) AS inputs,
        ARRAY<STRUCT<part STRING, digest NUMERIC>>[] AS digests,
        IF(found.rebuild OR IFNULL(ARRAY_LENGTH(found.changed_partitions), 0) > 0, CURRENT_TIMESTAMP(), NULL) AS written_at,
        IF(found.rebuild, CURRENT_TIMESTAMP(), NULL) AS reloaded_at
      UNION ALL
      SELECT '(bqflat lock)', NULL, NULL, NULL, NULL, NULL, NULL, NULL
    ) AS fresh
    ON state.table_name = fresh.table_name
    WHEN MATCHED THEN
      UPDATE SET
        updated_at = CURRENT_TIMESTAMP(),
        bqflat_updated_at = CURRENT_TIMESTAMP(),
        bqflat_definition = fresh.definition,
        bqflat_config = fresh.config,
        bqflat_source = NULL,
        bqflat_rows = fresh.row_count,
        bqflat_inputs = fresh.inputs,
        bqflat_digests = fresh.digests,
        bqflat_view_digests = [],
        bqflat_written_at = IFNULL(fresh.written_at, state.bqflat_written_at),
        bqflat_reloaded_at = IFNULL(fresh.reloaded_at, state.bqflat_reloaded_at)
    WHEN NOT MATCHED THEN
      INSERT (
        table_name, watermark, updated_at, bqflat_updated_at, bqflat_definition, bqflat_config,
        bqflat_rows, bqflat_inputs, bqflat_digests, bqflat_written_at, bqflat_reloaded_at
      )
      VALUES (
        fresh.table_name, DATETIME '1970-01-01', CURRENT_TIMESTAMP(), CURRENT_TIMESTAMP(), fresh.definition, fresh.config,
        fresh.row_count, fresh.inputs, fresh.digests, fresh.written_at, fresh.reloaded_at
      );
  END IF;
  COMMIT TRANSACTION;

  SELECT
    'daily_sales' AS table_name,
    found.rebuild OR IFNULL(ARRAY_LENGTH(found.changed_partitions), 0) > 0 AS refreshed,
    deleted AS rows_deleted,
    inserted AS rows_inserted,
    'efcc722c1681503c' AS config,
    bqflat_warnings AS warnings;
END;

CREATE PROCEDURE `your-project.ultracart_flat.refresh_day_totals`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 8727307f6746e9fa. [bqflat step 4917c7c3713eb1e2]")
BEGIN
  -- Runs after: [daily_sales, orders]
  CALL `your-project.ultracart_flat.bqflat_step_day_totals`(full_reload, CAST(NULL AS DATE), CAST(NULL AS DATE));
END;

CREATE PROCEDURE `your-project.ultracart_flat.refresh_order_clicks`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 1d5a15fd6917e2f5. [bqflat table 004cfbb7a09643ee]")
BEGIN
  CALL `your-project.ultracart_flat.bqflat_refresh_uc_orders`(['order_clicks'], full_reload, ARRAY<STRING>[]);
END;

CREATE PROCEDURE `your-project.ultracart_flat.refresh_order_count`(full_reload BOOL)
OPTIONS (strict_mode = FALSE)
BEGIN
  DELETE FROM `your-project.ultracart_flat.order_count` WHERE TRUE;
  INSERT INTO `your-project.ultracart_flat.order_count` SELECT COUNT(*) FROM `your-project.ultracart_flat.orders`;
END;

CREATE PROCEDURE `your-project.ultracart_flat.refresh_order_coupons`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version d92c9b837f9b8bab. [bqflat table 8f6a3543d93f6fb0]")
BEGIN
  CALL `your-project.ultracart_flat.bqflat_refresh_uc_orders`(['order_coupons'], full_reload, ARRAY<STRING>[]);
END;

CREATE PROCEDURE `your-project.ultracart_flat.refresh_order_items`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 3eab9e64cc058092. [bqflat table d79978772e787548]")
BEGIN
  CALL `your-project.ultracart_flat.bqflat_refresh_uc_orders`(['order_items'], full_reload, ARRAY<STRING>[]);
END;

CREATE PROCEDURE `your-project.ultracart_flat.refresh_order_payments`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 26c0522f326b58de. [bqflat table cd9cbbe6d7e7a948]")
BEGIN
  CALL `your-project.ultracart_flat.bqflat_refresh_uc_orders`(['order_payments'], full_reload, ARRAY<STRING>[]);
END;

CREATE PROCEDURE `your-project.ultracart_flat.refresh_orders`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 005d653f3f030383. [bqflat table 7745fcfc50cbd9d9]")
BEGIN
  CALL `your-project.ultracart_flat.bqflat_refresh_uc_orders`(['orders'], full_reload, ARRAY<STRING>[]);
END;

CREATE PROCEDURE `your-project.ultracart_flat.refresh_past_costs`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 3b746bef37149ab1. [bqflat model f9b70ec97f175bdf]")
BEGIN
  -- Runs after: [ad_costs]
  -- Rewrites past_costs at each call, all or nothing.
  DECLARE found STRUCT<is_stale BOOL, rebuild BOOL, changed_partitions ARRAY<STRING>> DEFAULT (TRUE, TRUE, ARRAY<STRING>[]);
  DECLARE rows_before, deleted, inserted INT64 DEFAULT 0;
  DECLARE bqflat_warnings ARRAY<STRUCT<table_name STRING, message STRING>> DEFAULT [];

  BEGIN TRANSACTION;
  SET rows_before = (SELECT COUNT(*) FROM `your-project.ultracart_flat.past_costs`);

  IF found.rebuild THEN
    TRUNCATE TABLE `your-project.ultracart_flat.past_costs`;
    SET deleted = rows_before;
    INSERT INTO `your-project.ultracart_flat.past_costs` (
      cost
    )
    SELECT
      cost
    FROM (
SELECT SUM(cost) AS cost FROM `your-project.ultracart_flat`.ad_costs WHERE updated_at < CURRENT_TIMESTAMP()
    ) AS bqflat_model;
    SET inserted = @@row_count;
  END IF;

  IF found.is_stale THEN
    MERGE `your-project.ultracart_flat.load_state` AS state
    USING (
      SELECT
        'past_costs' AS table_name,
        'cd40c863082f22ab' AS definition,
        CAST(NULL AS STRING) AS config,
        rows_before - deleted + inserted AS row_count,
        ARRAY(
          SELECT AS STRUCT
            input_name AS table_name,
            IFNULL(MAX(bqflat_written_at), TIMESTAMP '1970-01-01 00:00:00+00') AS written_at,
            IFNULL(MAX(bqflat_reloaded_at), TIMESTAMP '1970-01-01 00:00:00+00') AS reloaded_at
          FROM UNNEST(['ad_costs']) AS input_name
          LEFT JOIN `your-project.ultracart_flat.load_state` AS input ON input.table_name = input_name
          GROUP BY input_name
          ORDER BY input_name
        ) AS inputs,
        ARRAY<STRUCT<part STRING, digest NUMERIC>>[] AS digests,
        IF(found.rebuild OR IFNULL(ARRAY_LENGTH(found.changed_partitions), 0) > 0, CURRENT_TIMESTAMP(), NULL) AS written_at,
        IF(found.rebuild, CURRENT_TIMESTAMP(), NULL) AS reloaded_at
      UNION ALL
      SELECT '(bqflat lock)', NULL, NULL, NULL, NULL, NULL, NULL, NULL
    ) AS fresh
    ON state.table_name = fresh.table_name
    WHEN MATCHED THEN
      UPDATE SET
        updated_at = CURRENT_TIMESTAMP(),
        bqflat_updated_at = CURRENT_TIMESTAMP(),
        bqflat_definition = fresh.definition,
        bqflat_config = fresh.config,
        bqflat_source = NULL,
        bqflat_rows = fresh.row_count,
        bqflat_inputs = fresh.inputs,
        bqflat_digests = fresh.digests,
        bqflat_view_digests = [],
        bqflat_written_at = IFNULL(fresh.written_at, state.bqflat_written_at),
        bqflat_reloaded_at = IFNULL(fresh.reloaded_at, state.bqflat_reloaded_at)
    WHEN NOT MATCHED THEN
      INSERT (
        table_name, watermark, updated_at, bqflat_updated_at, bqflat_definition, bqflat_config,
        bqflat_rows, bqflat_inputs, bqflat_digests, bqflat_written_at, bqflat_reloaded_at
      )
      VALUES (
        fresh.table_name, DATETIME '1970-01-01', CURRENT_TIMESTAMP(), CURRENT_TIMESTAMP(), fresh.definition, fresh.config,
        fresh.row_count, fresh.inputs, fresh.digests, fresh.written_at, fresh.reloaded_at
      );
  END IF;
  COMMIT TRANSACTION;

  SELECT
    'past_costs' AS table_name,
    found.rebuild OR IFNULL(ARRAY_LENGTH(found.changed_partitions), 0) > 0 AS refreshed,
    deleted AS rows_deleted,
    inserted AS rows_inserted,
    '21baf9473a9b58b3' AS config,
    bqflat_warnings AS warnings;
END;

CREATE PROCEDURE `your-project.ultracart_flat.refresh_product_sales`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 6f11d2e5f6594e89. [bqflat model 738cdca033b56083]")
BEGIN
  -- Runs after: [order_items]
  -- Rewrites product_sales, all or nothing, if an input has been written since it was built.
  DECLARE found STRUCT<is_stale BOOL, rebuild BOOL, changed_partitions ARRAY<STRING>> DEFAULT (TRUE, TRUE, ARRAY<STRING>[]);
  DECLARE rows_before, deleted, inserted INT64 DEFAULT 0;
  DECLARE bqflat_offending ARRAY<INT64>;
  DECLARE bqflat_warnings ARRAY<STRUCT<table_name STRING, message STRING>> DEFAULT [];

  BEGIN TRANSACTION;
  SET rows_before = (SELECT COUNT(*) FROM `your-project.ultracart_flat.product_sales`);
  IF full_reload IS NOT TRUE THEN
    SET found = (
      WITH
        bqflat_built AS (
          SELECT *, TO_JSON_STRING(bqflat_inputs) = TO_JSON_STRING(inputs_now) AS is_current
          FROM `your-project.ultracart_flat.load_state`
          CROSS JOIN (SELECT ARRAY(
            SELECT AS STRUCT
              input_name AS table_name,
              IFNULL(MAX(bqflat_written_at), TIMESTAMP '1970-01-01 00:00:00+00') AS written_at,
              IFNULL(MAX(bqflat_reloaded_at), TIMESTAMP '1970-01-01 00:00:00+00') AS reloaded_at
            FROM UNNEST(['order_items']) AS input_name
            LEFT JOIN `your-project.ultracart_flat.load_state` AS input ON input.table_name = input_name
            GROUP BY input_name
            ORDER BY input_name
          ) AS inputs_now)
          WHERE table_name = 'product_sales' AND bqflat_updated_at = updated_at AND bqflat_definition = 'eefee59337da28d5'
          QUALIFY ROW_NUMBER() OVER (ORDER BY updated_at DESC) = 1
        ),
        -- Someone else has written the table if its row count is not the one that was left.
        intact AS (SELECT * FROM bqflat_built WHERE bqflat_rows = rows_before)
      SELECT AS STRUCT
        NOT EXISTS(SELECT 1 FROM intact WHERE is_current) AS is_stale,
        NOT EXISTS(SELECT 1 FROM intact WHERE is_current) AS rebuild,
        ARRAY<STRING>[] AS changed_partitions
    );
  END IF;

  IF found.rebuild THEN
    TRUNCATE TABLE `your-project.ultracart_flat.product_sales`;
    SET deleted = rows_before;
    INSERT INTO `your-project.ultracart_flat.product_sales` (
      merchant_id, day, merchant_item_id, description, orders, units, gross_sales, refunds, net_sales
    )
    SELECT
      merchant_id, day, merchant_item_id, description, orders, units, gross_sales, refunds, net_sales
    FROM (
-- One row for each merchant, day and product.
-- The name comes from the orders, so a product that has left the catalog keeps its sales.
SELECT
  merchant_id,
  day,
  merchant_item_id,
  MAX(description) AS description,
  COUNT(DISTINCT order_id) AS orders,
  SUM(units) AS units,
  SUM(gross_sales) AS gross_sales,
  SUM(refunds) AS refunds,
  SUM(net_sales) AS net_sales
FROM `your-project.ultracart_flat`.order_items
WHERE is_sold
GROUP BY merchant_id, day, merchant_item_id
    ) AS bqflat_model;
    SET inserted = @@row_count;
  END IF;

  IF found.is_stale THEN
    SET bqflat_offending = [
      (SELECT IFNULL(SUM(bqflat_copies), 0) FROM (SELECT COUNT(*) AS bqflat_copies FROM `your-project.ultracart_flat.product_sales` AS bqflat_row GROUP BY merchant_id, day, merchant_item_id) WHERE bqflat_copies > 1)
    ];
    IF bqflat_offending[OFFSET(0)] > 0 THEN
      RAISE USING MESSAGE = FORMAT('bqflat[check_failed] The check "%s" on %s found offending rows: %d.',
        'unique: merchant_id, day, merchant_item_id', 'product_sales', bqflat_offending[OFFSET(0)]);
    END IF;
    MERGE `your-project.ultracart_flat.load_state` AS state
    USING (
      SELECT
        'product_sales' AS table_name,
        'eefee59337da28d5' AS definition,
        'd142006e375cb0b2' AS config,
        rows_before - deleted + inserted AS row_count,
        ARRAY(
          SELECT AS STRUCT
            input_name AS table_name,
            IFNULL(MAX(bqflat_written_at), TIMESTAMP '1970-01-01 00:00:00+00') AS written_at,
            IFNULL(MAX(bqflat_reloaded_at), TIMESTAMP '1970-01-01 00:00:00+00') AS reloaded_at
          FROM UNNEST(['order_items']) AS input_name
          LEFT JOIN `your-project.ultracart_flat.load_state` AS input ON input.table_name = input_name
          GROUP BY input_name
          ORDER BY input_name
        ) AS inputs,
        ARRAY<STRUCT<part STRING, digest NUMERIC>>[] AS digests,
        IF(found.rebuild OR IFNULL(ARRAY_LENGTH(found.changed_partitions), 0) > 0, CURRENT_TIMESTAMP(), NULL) AS written_at,
        IF(found.rebuild, CURRENT_TIMESTAMP(), NULL) AS reloaded_at
      UNION ALL
      SELECT '(bqflat lock)', NULL, NULL, NULL, NULL, NULL, NULL, NULL
    ) AS fresh
    ON state.table_name = fresh.table_name
    WHEN MATCHED THEN
      UPDATE SET
        updated_at = CURRENT_TIMESTAMP(),
        bqflat_updated_at = CURRENT_TIMESTAMP(),
        bqflat_definition = fresh.definition,
        bqflat_config = fresh.config,
        bqflat_source = NULL,
        bqflat_rows = fresh.row_count,
        bqflat_inputs = fresh.inputs,
        bqflat_digests = fresh.digests,
        bqflat_view_digests = [],
        bqflat_written_at = IFNULL(fresh.written_at, state.bqflat_written_at),
        bqflat_reloaded_at = IFNULL(fresh.reloaded_at, state.bqflat_reloaded_at)
    WHEN NOT MATCHED THEN
      INSERT (
        table_name, watermark, updated_at, bqflat_updated_at, bqflat_definition, bqflat_config,
        bqflat_rows, bqflat_inputs, bqflat_digests, bqflat_written_at, bqflat_reloaded_at
      )
      VALUES (
        fresh.table_name, DATETIME '1970-01-01', CURRENT_TIMESTAMP(), CURRENT_TIMESTAMP(), fresh.definition, fresh.config,
        fresh.row_count, fresh.inputs, fresh.digests, fresh.written_at, fresh.reloaded_at
      );
  END IF;
  COMMIT TRANSACTION;

  SELECT
    'product_sales' AS table_name,
    found.rebuild OR IFNULL(ARRAY_LENGTH(found.changed_partitions), 0) > 0 AS refreshed,
    deleted AS rows_deleted,
    inserted AS rows_inserted,
    'd142006e375cb0b2' AS config,
    bqflat_warnings AS warnings;
END;

CREATE PROCEDURE `your-project.ultracart_flat.refresh_products`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version a2eb2d4ee9545ffb. [bqflat table 87a8f58fdb70a18b]")
BEGIN
  CALL `your-project.ultracart_flat.bqflat_refresh_uc_items`(['products'], full_reload, ARRAY<STRING>[]);
END;

CREATE PROCEDURE `your-project.ultracart_flat.refresh_subscription_months`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 70eed9e7320218a8. [bqflat model ca4a63a4749d1cbd]")
BEGIN
  -- Runs after: [subscriptions]
  -- Rewrites subscription_months, all or nothing, if an input has been written since it was built.
  DECLARE found STRUCT<is_stale BOOL, rebuild BOOL, changed_partitions ARRAY<STRING>> DEFAULT (TRUE, TRUE, ARRAY<STRING>[]);
  DECLARE rows_before, deleted, inserted INT64 DEFAULT 0;
  DECLARE bqflat_offending ARRAY<INT64>;
  DECLARE bqflat_warnings ARRAY<STRUCT<table_name STRING, message STRING>> DEFAULT [];

  BEGIN TRANSACTION;
  SET rows_before = (SELECT COUNT(*) FROM `your-project.ultracart_flat.subscription_months`);
  IF full_reload IS NOT TRUE THEN
    SET found = (
      WITH
        bqflat_built AS (
          SELECT *, TO_JSON_STRING(bqflat_inputs) = TO_JSON_STRING(inputs_now) AS is_current
          FROM `your-project.ultracart_flat.load_state`
          CROSS JOIN (SELECT ARRAY(
            SELECT AS STRUCT
              input_name AS table_name,
              IFNULL(MAX(bqflat_written_at), TIMESTAMP '1970-01-01 00:00:00+00') AS written_at,
              IFNULL(MAX(bqflat_reloaded_at), TIMESTAMP '1970-01-01 00:00:00+00') AS reloaded_at
            FROM UNNEST(['subscriptions']) AS input_name
            LEFT JOIN `your-project.ultracart_flat.load_state` AS input ON input.table_name = input_name
            GROUP BY input_name
            ORDER BY input_name
          ) AS inputs_now)
          WHERE table_name = 'subscription_months' AND bqflat_updated_at = updated_at AND bqflat_definition = 'dc95a8147ceb2495'
          QUALIFY ROW_NUMBER() OVER (ORDER BY updated_at DESC) = 1
        ),
        -- Someone else has written the table if its row count is not the one that was left.
        intact AS (SELECT * FROM bqflat_built WHERE bqflat_rows = rows_before)
      SELECT AS STRUCT
        NOT EXISTS(SELECT 1 FROM intact WHERE is_current) AS is_stale,
        NOT EXISTS(SELECT 1 FROM intact WHERE is_current) AS rebuild,
        ARRAY<STRING>[] AS changed_partitions
    );
  END IF;

  IF found.rebuild THEN
    TRUNCATE TABLE `your-project.ultracart_flat.subscription_months`;
    SET deleted = rows_before;
    INSERT INTO `your-project.ultracart_flat.subscription_months` (
      merchant_id, month, active_at_start, started, ended, active_at_end, churned, churn
    )
    SELECT
      merchant_id, month, active_at_start, started, ended, active_at_end, churned, churn
    FROM (
-- One row for each merchant and month.
WITH spans AS (
  SELECT
    merchant_id,
    DATE_TRUNC(start_day, MONTH) AS start_month,
    DATE_TRUNC(end_day, MONTH) AS end_month,
    DATE_TRUNC(IFNULL(end_day, last_order_day), MONTH) AS latest_month,
    -- One that ran its course, or went on as another subscription, has ended but is not lost.
    state IN ('canceled', 'disabled') AS is_lost
  FROM `your-project.ultracart_flat`.subscriptions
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
    ) AS bqflat_model;
    SET inserted = @@row_count;
  END IF;

  IF found.is_stale THEN
    SET bqflat_offending = [
      (SELECT IFNULL(SUM(bqflat_copies), 0) FROM (SELECT COUNT(*) AS bqflat_copies FROM `your-project.ultracart_flat.subscription_months` AS bqflat_row GROUP BY merchant_id, month) WHERE bqflat_copies > 1)
    ];
    IF bqflat_offending[OFFSET(0)] > 0 THEN
      RAISE USING MESSAGE = FORMAT('bqflat[check_failed] The check "%s" on %s found offending rows: %d.',
        'unique: merchant_id, month', 'subscription_months', bqflat_offending[OFFSET(0)]);
    END IF;
    MERGE `your-project.ultracart_flat.load_state` AS state
    USING (
      SELECT
        'subscription_months' AS table_name,
        'dc95a8147ceb2495' AS definition,
        '2d23b5cef7146c62' AS config,
        rows_before - deleted + inserted AS row_count,
        ARRAY(
          SELECT AS STRUCT
            input_name AS table_name,
            IFNULL(MAX(bqflat_written_at), TIMESTAMP '1970-01-01 00:00:00+00') AS written_at,
            IFNULL(MAX(bqflat_reloaded_at), TIMESTAMP '1970-01-01 00:00:00+00') AS reloaded_at
          FROM UNNEST(['subscriptions']) AS input_name
          LEFT JOIN `your-project.ultracart_flat.load_state` AS input ON input.table_name = input_name
          GROUP BY input_name
          ORDER BY input_name
        ) AS inputs,
        ARRAY<STRUCT<part STRING, digest NUMERIC>>[] AS digests,
        IF(found.rebuild OR IFNULL(ARRAY_LENGTH(found.changed_partitions), 0) > 0, CURRENT_TIMESTAMP(), NULL) AS written_at,
        IF(found.rebuild, CURRENT_TIMESTAMP(), NULL) AS reloaded_at
      UNION ALL
      SELECT '(bqflat lock)', NULL, NULL, NULL, NULL, NULL, NULL, NULL
    ) AS fresh
    ON state.table_name = fresh.table_name
    WHEN MATCHED THEN
      UPDATE SET
        updated_at = CURRENT_TIMESTAMP(),
        bqflat_updated_at = CURRENT_TIMESTAMP(),
        bqflat_definition = fresh.definition,
        bqflat_config = fresh.config,
        bqflat_source = NULL,
        bqflat_rows = fresh.row_count,
        bqflat_inputs = fresh.inputs,
        bqflat_digests = fresh.digests,
        bqflat_view_digests = [],
        bqflat_written_at = IFNULL(fresh.written_at, state.bqflat_written_at),
        bqflat_reloaded_at = IFNULL(fresh.reloaded_at, state.bqflat_reloaded_at)
    WHEN NOT MATCHED THEN
      INSERT (
        table_name, watermark, updated_at, bqflat_updated_at, bqflat_definition, bqflat_config,
        bqflat_rows, bqflat_inputs, bqflat_digests, bqflat_written_at, bqflat_reloaded_at
      )
      VALUES (
        fresh.table_name, DATETIME '1970-01-01', CURRENT_TIMESTAMP(), CURRENT_TIMESTAMP(), fresh.definition, fresh.config,
        fresh.row_count, fresh.inputs, fresh.digests, fresh.written_at, fresh.reloaded_at
      );
  END IF;
  COMMIT TRANSACTION;

  SELECT
    'subscription_months' AS table_name,
    found.rebuild OR IFNULL(ARRAY_LENGTH(found.changed_partitions), 0) > 0 AS refreshed,
    deleted AS rows_deleted,
    inserted AS rows_inserted,
    '2d23b5cef7146c62' AS config,
    bqflat_warnings AS warnings;
END;

CREATE PROCEDURE `your-project.ultracart_flat.refresh_subscriptions`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 32af7a09a3129e9f. [bqflat table 45412d5241a7fb4f]")
BEGIN
  CALL `your-project.ultracart_flat.bqflat_refresh_uc_auto_orders`(['subscriptions'], full_reload, ARRAY<STRING>[]);
END;

CREATE PROCEDURE `your-project.ultracart_flat.refresh_weekly_orders`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = "Written by bqflat: change the config and run bqflat apply. Version 8072ec9e64dd5d57. [bqflat model cff0b65896d41030]")
BEGIN
  -- Runs after: [orders]
  -- Rewrites weekly_orders, all or nothing, if an input has been written since it was built.
  DECLARE found STRUCT<is_stale BOOL, rebuild BOOL, changed_partitions ARRAY<STRING>> DEFAULT (TRUE, TRUE, ARRAY<STRING>[]);
  DECLARE rows_before, deleted, inserted INT64 DEFAULT 0;
  DECLARE changed_partitions ARRAY<STRING>;
  -- A column would win over a variable of the same name, hence the prefix.
  DECLARE bqflat_changed ARRAY<DATE>;
  DECLARE bqflat_null_changed BOOL;
  DECLARE bqflat_listed STRING;
  DECLARE bqflat_warnings ARRAY<STRUCT<table_name STRING, message STRING>> DEFAULT [];

  BEGIN TRANSACTION;
  SET rows_before = (SELECT COUNT(*) FROM `your-project.ultracart_flat.weekly_orders`);
  IF full_reload IS NOT TRUE THEN
    SET found = (
      WITH
        bqflat_built AS (
          SELECT *, TO_JSON_STRING(bqflat_inputs) = TO_JSON_STRING(inputs_now) AS is_current
          FROM `your-project.ultracart_flat.load_state`
          CROSS JOIN (SELECT ARRAY(
            SELECT AS STRUCT
              input_name AS table_name,
              IFNULL(MAX(bqflat_written_at), TIMESTAMP '1970-01-01 00:00:00+00') AS written_at,
              IFNULL(MAX(bqflat_reloaded_at), TIMESTAMP '1970-01-01 00:00:00+00') AS reloaded_at
            FROM UNNEST(['orders']) AS input_name
            LEFT JOIN `your-project.ultracart_flat.load_state` AS input ON input.table_name = input_name
            GROUP BY input_name
            ORDER BY input_name
          ) AS inputs_now)
          WHERE table_name = 'weekly_orders' AND bqflat_updated_at = updated_at AND bqflat_definition = 'a193d5f2dd754a6e'
          QUALIFY ROW_NUMBER() OVER (ORDER BY updated_at DESC) = 1
        ),
        -- Someone else has written the table if its row count is not the one that was left.
        intact AS (SELECT * FROM bqflat_built WHERE bqflat_rows = rows_before)
      SELECT AS STRUCT
        NOT EXISTS(SELECT 1 FROM intact WHERE is_current) AS is_stale,
        -- A full load or a repair of an input changes rows that its digests do not account for.
        NOT EXISTS(SELECT 1 FROM intact) OR EXISTS(
          SELECT 1
          FROM intact
          CROSS JOIN UNNEST(bqflat_inputs) AS earlier
          CROSS JOIN UNNEST(inputs_now) AS present
          WHERE earlier.table_name = present.table_name AND earlier.reloaded_at != present.reloaded_at
        ) AS rebuild,
        ARRAY(
          SELECT DISTINCT part
          FROM (
            SELECT part, SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(table_name, side, digest))) AS NUMERIC)) AS digest
            FROM (
              SELECT table_name, 'log' AS side, part, digest FROM `your-project.ultracart_flat.load_state` CROSS JOIN UNNEST(bqflat_digests)
              UNION ALL
              SELECT table_name, 'view', part, digest FROM `your-project.ultracart_flat.load_state` CROSS JOIN UNNEST(bqflat_view_digests)
            )
            WHERE table_name IN UNNEST(['orders'])
            GROUP BY part
            UNION ALL
            SELECT part, digest FROM intact CROSS JOIN UNNEST(bqflat_digests)
          )
          GROUP BY part, digest
          HAVING COUNT(*) = 1
        ) AS changed_partitions
    );
    SET found = (found.is_stale OR found.rebuild OR IFNULL(ARRAY_LENGTH(found.changed_partitions), 0) > 0, found.rebuild, found.changed_partitions);
  END IF;

  IF found.rebuild THEN
    TRUNCATE TABLE `your-project.ultracart_flat.weekly_orders`;
    SET deleted = rows_before;
    INSERT INTO `your-project.ultracart_flat.weekly_orders` (
      partition_date, orders, total
    )
    SELECT
      partition_date, orders, total
    FROM (
SELECT partition_date, COUNT(*) AS orders, SUM(total) AS total FROM `your-project.ultracart_flat`.orders GROUP BY partition_date
    ) AS bqflat_model;
    SET inserted = @@row_count;
  ELSEIF ARRAY_LENGTH(found.changed_partitions) > 0 THEN
    SET changed_partitions = found.changed_partitions;
    -- The changed partitions again, as values that BigQuery can prune by.
    SET bqflat_null_changed = 'NULL' IN UNNEST(changed_partitions);
    SET (bqflat_changed, bqflat_listed) = (
      SELECT AS STRUCT ARRAY_AGG(day), '(' || STRING_AGG(FORMAT("'%t'", day), ', ') || ')'
      FROM (
        SELECT DISTINCT CAST(partition_id AS DATE) AS day
        FROM UNNEST(changed_partitions) AS partition_id
        WHERE partition_id NOT IN ('NULL', 'all')
      )
    );
    -- BigQuery drops whole partitions for free when they are listed as literals.
    SET deleted = 0;
    IF bqflat_listed IS NOT NULL THEN
      EXECUTE IMMEDIATE 'DELETE FROM `your-project.ultracart_flat.weekly_orders` AS bqflat_flat WHERE partition_date IN ' || bqflat_listed;
      SET deleted = @@row_count;
    END IF;
    IF bqflat_null_changed THEN
      DELETE FROM `your-project.ultracart_flat.weekly_orders` AS bqflat_flat WHERE partition_date IS NULL;
      SET deleted = deleted + @@row_count;
    END IF;
    INSERT INTO `your-project.ultracart_flat.weekly_orders` (
      partition_date, orders, total
    )
    SELECT
      partition_date, orders, total
    FROM (
SELECT partition_date, COUNT(*) AS orders, SUM(total) AS total FROM (SELECT * FROM `your-project.ultracart_flat.orders` AS bqflat_input WHERE (partition_date IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND partition_date IS NULL)))  AS orders GROUP BY partition_date
    ) AS bqflat_model;
    SET inserted = @@row_count;
  END IF;

  IF found.is_stale THEN
    MERGE `your-project.ultracart_flat.load_state` AS state
    USING (
      SELECT
        'weekly_orders' AS table_name,
        'a193d5f2dd754a6e' AS definition,
        'ede4e445e9ffad0a' AS config,
        rows_before - deleted + inserted AS row_count,
        ARRAY(
          SELECT AS STRUCT
            input_name AS table_name,
            IFNULL(MAX(bqflat_written_at), TIMESTAMP '1970-01-01 00:00:00+00') AS written_at,
            IFNULL(MAX(bqflat_reloaded_at), TIMESTAMP '1970-01-01 00:00:00+00') AS reloaded_at
          FROM UNNEST(['orders']) AS input_name
          LEFT JOIN `your-project.ultracart_flat.load_state` AS input ON input.table_name = input_name
          GROUP BY input_name
          ORDER BY input_name
        ) AS inputs,
        ARRAY(SELECT AS STRUCT part, digest FROM (
          SELECT part, SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(table_name, side, digest))) AS NUMERIC)) AS digest
          FROM (
            SELECT table_name, 'log' AS side, part, digest FROM `your-project.ultracart_flat.load_state` CROSS JOIN UNNEST(bqflat_digests)
            UNION ALL
            SELECT table_name, 'view', part, digest FROM `your-project.ultracart_flat.load_state` CROSS JOIN UNNEST(bqflat_view_digests)
          )
          WHERE table_name IN UNNEST(['orders'])
          GROUP BY part
        )) AS digests,
        IF(found.rebuild OR IFNULL(ARRAY_LENGTH(found.changed_partitions), 0) > 0, CURRENT_TIMESTAMP(), NULL) AS written_at,
        IF(found.rebuild, CURRENT_TIMESTAMP(), NULL) AS reloaded_at
      UNION ALL
      SELECT '(bqflat lock)', NULL, NULL, NULL, NULL, NULL, NULL, NULL
    ) AS fresh
    ON state.table_name = fresh.table_name
    WHEN MATCHED THEN
      UPDATE SET
        updated_at = CURRENT_TIMESTAMP(),
        bqflat_updated_at = CURRENT_TIMESTAMP(),
        bqflat_definition = fresh.definition,
        bqflat_config = fresh.config,
        bqflat_source = NULL,
        bqflat_rows = fresh.row_count,
        bqflat_inputs = fresh.inputs,
        bqflat_digests = fresh.digests,
        bqflat_view_digests = [],
        bqflat_written_at = IFNULL(fresh.written_at, state.bqflat_written_at),
        bqflat_reloaded_at = IFNULL(fresh.reloaded_at, state.bqflat_reloaded_at)
    WHEN NOT MATCHED THEN
      INSERT (
        table_name, watermark, updated_at, bqflat_updated_at, bqflat_definition, bqflat_config,
        bqflat_rows, bqflat_inputs, bqflat_digests, bqflat_written_at, bqflat_reloaded_at
      )
      VALUES (
        fresh.table_name, DATETIME '1970-01-01', CURRENT_TIMESTAMP(), CURRENT_TIMESTAMP(), fresh.definition, fresh.config,
        fresh.row_count, fresh.inputs, fresh.digests, fresh.written_at, fresh.reloaded_at
      );
  END IF;
  COMMIT TRANSACTION;

  SELECT
    'weekly_orders' AS table_name,
    found.rebuild OR IFNULL(ARRAY_LENGTH(found.changed_partitions), 0) > 0 AS refreshed,
    deleted AS rows_deleted,
    inserted AS rows_inserted,
    'ede4e445e9ffad0a' AS config,
    bqflat_warnings AS warnings;
END;

CREATE TABLE FUNCTION `your-project.ultracart_flat.sales_between`(start_date DATE, end_date DATE)
OPTIONS (description = "One row for each of its SELECT. Kept up to date by bqflat.")
AS SELECT SUM(net_sales) AS net_sales FROM `your-project.ultracart_flat`.daily_sales WHERE day BETWEEN start_date AND end_date;
