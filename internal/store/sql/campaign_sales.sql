-- One row for each merchant, day, UTM source, medium and campaign.
-- Each sale is credited twice: once to its first click, and once to its last.
SELECT
  merchant_id,
  day,
  click.source AS utm_source,
  click.medium AS utm_medium,
  click.campaign AS utm_campaign,
  COUNTIF(click.is_first) AS first_click_orders,
  SUM(IF(click.is_first, net_sales, 0)) AS first_click_net_sales,
  SUM(IF(click.is_first AND order_type = 'renewal', net_sales, 0)) AS first_click_renewal_sales,
  COUNTIF(NOT click.is_first) AS last_click_orders,
  SUM(IF(NOT click.is_first, net_sales, 0)) AS last_click_net_sales,
  SUM(IF(NOT click.is_first AND order_type = 'renewal', net_sales, 0)) AS last_click_renewal_sales
FROM {{dataset}}.sales
CROSS JOIN UNNEST([
  STRUCT(TRUE AS is_first, first_utm_source AS source, first_utm_medium AS medium, first_utm_campaign AS campaign),
  (FALSE, utm_source, utm_medium, utm_campaign)
]) AS click
GROUP BY 1, 2, 3, 4, 5
