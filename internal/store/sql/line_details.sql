-- One row for each line of a sale, with the sale's dimensions beside it.
-- A product goes by the name on its latest sale, so that renaming it does not split its figures.
WITH names AS (
  SELECT
    merchant_id,
    merchant_item_id,
    ARRAY_AGG(description ORDER BY day DESC, order_id DESC, item_position LIMIT 1)[OFFSET(0)] AS product_name
  FROM {{dataset}}.sale_lines
  WHERE description != '' AND merchant_item_id != '(none)'
  GROUP BY merchant_id, merchant_item_id
)

SELECT
  sale_lines.*,
  names.product_name,
  sales.creation_dts,
  sales.currency, sales.order_type, sales.payment_method, sales.channel, sales.storefront,
  sales.ship_country, sales.ship_state, sales.customer, sales.is_first_sale, sales.is_returning,
  sales.utm_source, sales.utm_medium, sales.utm_campaign,
  sales.first_utm_source, sales.first_utm_medium, sales.first_utm_campaign
FROM {{dataset}}.sale_lines AS sale_lines
JOIN {{dataset}}.sales AS sales USING (merchant_id, order_id)
LEFT JOIN names USING (merchant_id, merchant_item_id)
