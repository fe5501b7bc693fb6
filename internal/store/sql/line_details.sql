-- One row for each line of a sale, with the sale's dimensions beside it.
SELECT
  sale_lines.*,
  sales.creation_dts,
  sales.currency, sales.order_type, sales.payment_method, sales.channel, sales.storefront,
  sales.ship_country, sales.ship_state, sales.customer, sales.is_first_sale, sales.is_returning,
  sales.utm_source, sales.utm_medium, sales.utm_campaign,
  sales.first_utm_source, sales.first_utm_medium, sales.first_utm_campaign
FROM {{dataset}}.sale_lines AS sale_lines
JOIN {{dataset}}.sales AS sales USING (merchant_id, order_id)
