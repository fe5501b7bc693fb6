-- One row for each sale and coupon. Two one-time codes of the same coupon on an order are one row.
-- A sale without a coupon is under (none), so that the rows add up to all sales.
WITH places AS (
  SELECT
    merchant_id,
    order_id,
    coupon,
    COUNT(*) OVER (PARTITION BY merchant_id, order_id) AS coupons,
    ROW_NUMBER() OVER (PARTITION BY merchant_id, order_id ORDER BY coupon) AS place
  FROM {{dataset}}.order_coupons
  GROUP BY merchant_id, order_id, coupon
),

shares AS (
  SELECT
    sales.*,
    IFNULL(places.coupon, '(none)') AS coupon,
    places.coupon IS NOT NULL AS has_coupon,
    IFNULL(places.coupons, 1) AS coupons,
    IFNULL(places.place, 1) AS place
  FROM {{dataset}}.sales AS sales
  LEFT JOIN places USING (merchant_id, order_id)
)

-- A coupon has no amount of its own, so an order's coupons share it evenly.
-- A share is the step between two rounded running totals, so no cent is lost.
SELECT
  merchant_id,
  order_id,
  sales.day,
  sales.creation_dts,
  coupon,
  has_coupon,
  has_coupon AND sales.order_type != 'renewal' AS is_use,
  has_coupon AND coupons = 1 AS is_alone,
  IF(place = coupons, net_sales, ROUND(net_sales * place / coupons, 2))
    - ROUND(net_sales * (place - 1) / coupons, 2) AS net_sales,
  IF(place = coupons, discounts, ROUND(discounts * place / coupons, 2))
    - ROUND(discounts * (place - 1) / coupons, 2) AS discounts,
  IF(place = coupons, shipping_discounts, ROUND(shipping_discounts * place / coupons, 2))
    - ROUND(shipping_discounts * (place - 1) / coupons, 2) AS shipping_discounts,
  sales.net_sales AS whole_order_net_sales,
  sales.currency, sales.order_type, sales.payment_method, sales.channel, sales.storefront,
  sales.ship_country, sales.ship_state, sales.customer, sales.is_first_sale, sales.is_returning,
  sales.utm_source, sales.utm_medium, sales.utm_campaign,
  sales.first_utm_source, sales.first_utm_medium, sales.first_utm_campaign
FROM shares AS sales
