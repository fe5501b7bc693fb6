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
  FROM {{dataset}}.order_clicks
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
  FROM {{dataset}}.orders AS orders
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
