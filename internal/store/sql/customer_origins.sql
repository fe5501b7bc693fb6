-- One row for each merchant and customer, with what their first sale came from and their value since.
WITH coupons AS (
  SELECT merchant_id, order_id, MIN(coupon) AS coupon
  FROM {{dataset}}.order_coupons
  GROUP BY merchant_id, order_id
),

-- An order's main product is its dearest line.
products AS (
  SELECT
    merchant_id,
    order_id,
    ARRAY_AGG(merchant_item_id ORDER BY gross_sales DESC, item_position LIMIT 1)[OFFSET(0)] AS merchant_item_id
  FROM {{dataset}}.sale_lines
  GROUP BY merchant_id, order_id
),

-- The first 30 days are days 0 to 29. They have no value until the store has sold on day 30 or later.
histories AS (
  SELECT
    merchant_id, order_id, customer, day, currency, first_utm_source, is_first_sale, is_returning, net_sales,
    DATE_DIFF(day, MIN(day) OVER person, DAY) AS days_since_first,
    DATE_DIFF(MAX(day) OVER (PARTITION BY merchant_id), MIN(day) OVER person, DAY) AS age
  FROM {{dataset}}.sales
  WINDOW person AS (PARTITION BY merchant_id, customer)
)

SELECT
  merchant_id,
  customer,
  MIN(day) AS first_order_day,
  MAX(currency) AS currency,
  MAX(IF(is_first_sale, first_utm_source, NULL)) AS first_source,
  IFNULL(MAX(IF(is_first_sale, coupon, NULL)), '(none)') AS first_coupon,
  MAX(IF(is_first_sale, merchant_item_id, NULL)) AS first_product,
  COUNTIF(is_returning) AS repeat_orders,
  SUM(net_sales) AS net_sales,
  SUM(IF(days_since_first < 30 AND age >= 30, net_sales, NULL)) AS net_sales_30_days,
  SUM(IF(days_since_first < 90 AND age >= 90, net_sales, NULL)) AS net_sales_90_days,
  SUM(IF(days_since_first < 365 AND age >= 365, net_sales, NULL)) AS net_sales_365_days
FROM histories
LEFT JOIN coupons USING (merchant_id, order_id)
LEFT JOIN products USING (merchant_id, order_id)
WHERE customer IS NOT NULL
GROUP BY merchant_id, customer
