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
FROM {{dataset}}.order_items
WHERE is_sold
GROUP BY merchant_id, day, merchant_item_id
