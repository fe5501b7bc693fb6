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
  SUM(discounts) AS discounts,
  SUM(returns) AS returns,
  SUM(returns + IFNULL(refunded_charges, 0)) AS refunds,
  SUM(net_sales) AS net_sales,
  SUM(cogs) AS cogs,
  SUM(gross_margin) AS gross_margin,
  SUM(costed_sales) AS costed_sales
FROM {{dataset}}.sale_lines
WHERE NOT is_gift_certificate
GROUP BY merchant_id, day, merchant_item_id
