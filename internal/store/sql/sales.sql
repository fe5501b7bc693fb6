-- One row for each sale. The amounts for goods come from `sale_lines`. This file defines the order's other
-- amounts, its type, its customer and the clicks that won it.
WITH goods AS (
  SELECT
    merchant_id,
    order_id,
    SUM(units) AS units,
    SUM(gross_sales) AS gross_sales,
    SUM(discounts) AS discounts,
    SUM(returns) AS returns,
    SUM(net_sales) AS net_sales,
    SUM(cogs) AS cogs,
    SUM(gross_margin) AS gross_margin,
    SUM(costed_sales) AS costed_sales
  FROM {{dataset}}.sale_lines
  GROUP BY merchant_id, order_id
),

-- A guest order belongs to the profile that has used its email address. Of several, the oldest has it.
profiles AS (
  SELECT merchant_id, used_hash AS email_hash, MIN(customer_profile_oid) AS customer_profile_oid
  FROM {{dataset}}.orders
  CROSS JOIN UNNEST([email_hash, profile_email_hash]) AS used_hash
  WHERE customer_profile_oid != 0 AND used_hash != ''
  GROUP BY merchant_id, used_hash
),

-- A click with only itm_ tags was within the store, and brought nobody to it.
clicks AS (
  SELECT
    merchant_id,
    order_id,
    utm_position,
    COALESCE(
      NULLIF(LOWER(TRIM(utm_source)), ''), IF(has_glcid, 'google', NULL), IF(has_fbclid, 'facebook', NULL)
    ) AS source,
    NULLIF(LOWER(TRIM(utm_medium)), '') AS medium,
    NULLIF(TRIM(utm_campaign), '') AS campaign,
    has_itm_tags
  FROM {{dataset}}.order_clicks
),

-- UltraCart lists an order's clicks from the last to the first.
credits AS (
  SELECT
    merchant_id,
    order_id,
    ARRAY_AGG(STRUCT(source, medium, campaign) ORDER BY utm_position DESC LIMIT 1)[OFFSET(0)] AS first_click,
    ARRAY_AGG(STRUCT(source, medium, campaign) ORDER BY utm_position LIMIT 1)[OFFSET(0)] AS last_click
  FROM clicks
  WHERE has_itm_tags IS NOT TRUE OR COALESCE(source, medium, campaign) IS NOT NULL
  GROUP BY merchant_id, order_id
),

currencies AS (
  SELECT merchant_id, MAX(base_currency) AS currency
  FROM {{dataset}}.orders
  GROUP BY merchant_id
),

sold AS (
  SELECT
    merchant_id,
    order_id,
    day,
    creation_dts,
    refund_dts,
    refund_reason,
    CASE
      WHEN NULLIF(original_order_id, '') != order_id THEN 'renewal'
      WHEN auto_order_oid != 0 OR original_order_id = order_id THEN 'first'
      ELSE 'one_time'
    END AS order_type,
    NULLIF(auto_order_oid, 0) AS auto_order_oid,
    IFNULL(NULLIF(original_order_id, ''), order_id) AS first_order_id,
    NULLIF(customer_profile_oid, 0) AS customer_profile_oid,
    COALESCE(NULLIF(email_hash, ''), NULLIF(profile_email_hash, '')) AS email_hash,
    IFNULL(NULLIF(payment_method, ''), '(none)') AS payment_method,
    IFNULL(NULLIF(channel_partner_code, ''), '(none)') AS channel,
    IFNULL(NULLIF(storefront_host_name, ''), '(none)') AS storefront,
    COALESCE(
      UPPER(NULLIF(TRIM(shipping_country_code), '')), UPPER(NULLIF(TRIM(country_code), '')), '(none)'
    ) AS ship_country,
    COALESCE(
      UPPER(NULLIF(TRIM(shipping_state_region), '')), UPPER(NULLIF(TRIM(state_region), '')), '(none)'
    ) AS ship_state,
    IFNULL(shipping_charged, 0) - IFNULL(shipping_discount, 0) - IFNULL(shipping_refunded, 0) AS net_shipping,
    IFNULL(tax_charged, 0) - IFNULL(tax_refunded, 0) AS net_tax,
    IFNULL(total, 0) - IFNULL(total_refunded, 0) AS total_sales,
    IFNULL(total_refunded, 0) AS refunds,
    IFNULL(shipping_discount, 0) AS shipping_discounts,
    IFNULL(taxable_subtotal, 0) - IFNULL(taxable_subtotal_discount, 0) AS taxable_sales,
    IFNULL(tax_charged, 0) AS tax_collected,
    IFNULL(tax_refunded, 0) AS tax_refunded,
    actual_shipping AS shipping_cost,
    actual_fulfillment AS fulfillment_cost,
    actual_payment_processing AS payment_cost
  FROM {{dataset}}.orders
  WHERE is_sale
),

-- A renewal is credited to the clicks of its first order, or else to its own.
attributed AS (
  SELECT
    sold.* EXCEPT (customer_profile_oid),
    COALESCE(sold.customer_profile_oid, profiles.customer_profile_oid) AS customer_profile_oid,
    COALESCE(
      CONCAT('profile:', CAST(COALESCE(sold.customer_profile_oid, profiles.customer_profile_oid) AS STRING)),
      sold.email_hash) AS customer,
    COALESCE(inherited.first_click, own.first_click) AS first_click,
    COALESCE(inherited.last_click, own.last_click) AS last_click
  FROM sold
  LEFT JOIN profiles ON profiles.merchant_id = sold.merchant_id AND profiles.email_hash = sold.email_hash
  LEFT JOIN credits AS own ON own.merchant_id = sold.merchant_id AND own.order_id = sold.order_id
  LEFT JOIN credits AS inherited
    ON inherited.merchant_id = sold.merchant_id AND inherited.order_id = sold.first_order_id
)

SELECT
  merchant_id,
  order_id,
  day,
  creation_dts,
  currency,
  order_type,
  payment_method,
  channel,
  storefront,
  ship_country,
  ship_state,
  customer,
  customer IS NOT NULL AND 1 = ROW_NUMBER() OVER (
    PARTITION BY merchant_id, customer ORDER BY creation_dts NULLS LAST, order_id) AS is_first_sale,
  (customer IS NOT NULL AND order_type != 'renewal' AND day > MIN(day) OVER (PARTITION BY merchant_id, customer))
    IS TRUE AS is_returning,
  IFNULL(last_click.source, '(none)') AS utm_source,
  IFNULL(last_click.medium, '(none)') AS utm_medium,
  IFNULL(last_click.campaign, '(none)') AS utm_campaign,
  IFNULL(first_click.source, '(none)') AS first_utm_source,
  IFNULL(first_click.medium, '(none)') AS first_utm_medium,
  IFNULL(first_click.campaign, '(none)') AS first_utm_campaign,
  customer_profile_oid,
  auto_order_oid,
  first_order_id,
  units,
  gross_sales,
  discounts,
  returns,
  net_sales,
  net_shipping,
  net_tax,
  total_sales - net_sales - net_shipping - net_tax AS other_charges,
  total_sales,
  refunds,
  refund_dts AS last_refund_dts,
  IF(refunds = 0, NULL, IFNULL(NULLIF(TRIM(refund_reason), ''), '(none)')) AS refund_reason,
  shipping_discounts,
  taxable_sales,
  tax_collected,
  tax_refunded,
  cogs,
  gross_margin,
  costed_sales,
  shipping_cost,
  fulfillment_cost,
  payment_cost
FROM attributed
JOIN goods USING (merchant_id, order_id)
JOIN currencies USING (merchant_id)
