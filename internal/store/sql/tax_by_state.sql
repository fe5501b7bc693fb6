-- One row for each merchant, month of sale, country and state.
SELECT
  merchant_id,
  DATE_TRUNC(day, MONTH) AS month,
  ship_country,
  ship_state,
  COUNT(*) AS orders,
  SUM(net_sales) AS net_sales,
  SUM(net_shipping) AS net_shipping,
  SUM(taxable_sales) AS taxable_sales,
  SUM(tax_collected) AS tax_collected,
  SUM(tax_refunded) AS tax_refunded,
  SUM(net_tax) AS net_tax
FROM {{dataset}}.sales
GROUP BY merchant_id, month, ship_country, ship_state
