-- One row for each day, source and campaign of the seed `ad_spend`. The stores of a parent account share that file.
WITH costs AS (
  SELECT
    day,
    IFNULL(NULLIF(LOWER(TRIM(utm_source)), ''), '(none)') AS utm_source,
    IFNULL(NULLIF(LOWER(TRIM(utm_campaign)), ''), '(none)') AS utm_campaign,
    spend
  FROM {{dataset}}.ad_spend
),

-- Only sales on the days that the file covers count, or a short file would show a large return.
ads AS (
  SELECT DISTINCT utm_source, utm_campaign, MIN(day) OVER () AS first_day, MAX(day) OVER () AS last_day
  FROM costs
),

-- A sale goes by its last click to one ad: that which names its source and campaign, or else one of the two.
won AS (
  SELECT
    sales.day, ads.utm_source, ads.utm_campaign, sales.order_type, sales.net_sales, sales.currency,
    IF(ads.utm_campaign = '(none)', NULL, sales.utm_campaign) AS spelling
  FROM {{dataset}}.sales AS sales
  CROSS JOIN UNNEST([
    STRUCT(1 AS rank, sales.utm_source AS source, LOWER(sales.utm_campaign) AS campaign),
    (2, '(none)', LOWER(sales.utm_campaign)),
    (3, sales.utm_source, '(none)')
  ]) AS click
  JOIN ads ON ads.utm_source = click.source AND ads.utm_campaign = click.campaign
  WHERE sales.day BETWEEN ads.first_day AND ads.last_day AND (click.source != '(none)' OR click.campaign != '(none)')
  QUALIFY ROW_NUMBER() OVER (PARTITION BY sales.merchant_id, sales.order_id ORDER BY click.rank) = 1
),

-- The file names no currency, so spend has one only if the stores have the same.
home AS (
  SELECT IF(COUNT(DISTINCT currency) = 1, MAX(currency), NULL) AS currency
  FROM {{dataset}}.stores
),

entries AS (
  SELECT
    day, utm_source, utm_campaign, IFNULL(spend, 0) AS spend, NULL AS order_type, 0 AS net_sales, home.currency,
    NULL AS spelling
  FROM costs CROSS JOIN home
  UNION ALL
  SELECT day, utm_source, utm_campaign, 0, order_type, net_sales, IFNULL(won.currency, home.currency), spelling
  FROM won CROSS JOIN home
),

-- A campaign is spelt as in `sales`, so that a filter on it finds both its sales and its spend.
spelt AS (
  SELECT * EXCEPT (utm_campaign), IFNULL(MIN(spelling) OVER (PARTITION BY utm_campaign), utm_campaign) AS utm_campaign
  FROM entries
)

SELECT
  day,
  utm_source,
  utm_campaign,
  currency,
  SUM(spend) AS spend,
  COUNT(order_type) AS orders,
  SUM(net_sales) AS net_sales,
  SUM(IF(order_type = 'renewal', net_sales, 0)) AS renewal_sales,
  ROUND(SAFE_DIVIDE(SUM(net_sales), SUM(spend)), 2) AS return_on_ad_spend
FROM spelt
GROUP BY day, utm_source, utm_campaign, currency
