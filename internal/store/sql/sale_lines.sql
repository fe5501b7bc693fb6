-- One row for each line of a sale. This file defines gross sales, discounts, returns, net sales and cost.
-- `sales` adds these rows up, so an order always equals its lines.
WITH items AS (
  SELECT
    merchant_id, order_id, item_position, item_index, description, quantity, kit, kit_component, exclude_coupon,
    parent_item_index,
    UPPER(NULLIF(merchant_item_id, '')) AS merchant_item_id,
    UPPER(parent_merchant_item_id) AS parent_merchant_item_id,
    COALESCE(quantity * unit_price, discounted_price, 0) AS list_price,
    COALESCE(discounted_price, quantity * unit_price, 0) AS price,
    GREATEST(IFNULL(line_refunded, 0), 0) AS refunded,
    quantity * COALESCE(actual_unit_cogs, unit_cogs) AS own_cogs
  FROM {{dataset}}.order_items
),

-- A component belongs to the kit that it names. Old orders name none, and there it is the nearest kit above.
components AS (
  SELECT merchant_id, order_id, parent.item_position, component.own_cogs
  FROM items AS component
  JOIN items AS parent USING (merchant_id, order_id)
  WHERE component.kit_component AND parent.kit_component IS NOT TRUE
  QUALIFY 1 = ROW_NUMBER() OVER (
    PARTITION BY merchant_id, order_id, component.item_position
    ORDER BY
      (component.parent_item_index = parent.item_index) IS TRUE DESC,
      (component.parent_merchant_item_id = parent.merchant_item_id) IS TRUE DESC,
      parent.kit IS TRUE DESC,
      parent.item_position < component.item_position DESC,
      ABS(parent.item_position - component.item_position))
),

-- One component without a cost makes the sum unknown.
kits AS (
  SELECT merchant_id, order_id, item_position, IF(COUNT(own_cogs) = COUNT(*), SUM(own_cogs), NULL) AS component_cogs
  FROM components
  GROUP BY merchant_id, order_id, item_position
),

certificates AS (
  SELECT DISTINCT merchant_id, UPPER(merchant_item_id) AS merchant_item_id, TRUE AS is_gift_certificate
  FROM {{dataset}}.products
  WHERE is_gift_certificate
),

goods AS (
  SELECT items.*, kits.component_cogs, certificates.is_gift_certificate
  FROM items
  LEFT JOIN kits USING (merchant_id, order_id, item_position)
  LEFT JOIN certificates USING (merchant_id, merchant_item_id)
  WHERE items.kit_component IS NOT TRUE
),

-- An order without lines gets one, which carries its subtotal.
lines AS (
  SELECT
    merchant_id,
    order_id,
    orders.day,
    IFNULL(goods.item_position, 0) AS item_position,
    IFNULL(goods.merchant_item_id, '(none)') AS merchant_item_id,
    goods.description,
    goods.is_gift_certificate IS TRUE AS is_gift_certificate,
    goods.exclude_coupon IS NOT TRUE AS takes_coupons,
    IFNULL(goods.quantity, 0) AS quantity,
    COALESCE(goods.list_price, orders.subtotal, 0) AS list_price,
    COALESCE(goods.price, orders.subtotal, 0) AS price,
    GREATEST(COALESCE(goods.price, orders.subtotal, 0), 0) AS weight,
    IFNULL(goods.refunded, 0) AS refunded,
    -- A kit has its own cost or its components', never both.
    COALESCE(NULLIF(goods.own_cogs, 0), goods.component_cogs, goods.own_cogs) AS line_cogs,
    orders.subtotal - IFNULL(orders.subtotal_discount, 0) AS merchandise,
    -- Returns are a remainder, because subtotal_refunded may be before or after its discount.
    GREATEST(
      IFNULL(orders.total_refunded, 0) - IFNULL(orders.tax_refunded, 0) - IFNULL(orders.shipping_refunded, 0)
      - IFNULL(orders.other_refunded, 0) - IFNULL(orders.gift_charge_refunded, 0)
      - IFNULL(orders.gift_wrap_refunded, 0) - IFNULL(orders.bond_refunded, 0),
      0) AS order_returns,
    IFNULL(orders.total_refunded, 0) AS order_refunds
  FROM {{dataset}}.orders AS orders
  LEFT JOIN goods USING (merchant_id, order_id)
  WHERE orders.is_sale
),

-- A line's price has only its own discount. The rest, down to the order's merchandise, is the order's discount.
order_discounts AS (
  SELECT
    *,
    IFNULL(SUM(price) OVER whole_order - merchandise, 0) AS order_discount,
    SUM(weight) OVER whole_order AS order_weight,
    SUM(IF(takes_coupons, weight, 0)) OVER whole_order AS eligible_weight,
    SUM(refunded) OVER whole_order AS lines_refunded
  FROM lines
  WINDOW whole_order AS (PARTITION BY merchant_id, order_id)
),

-- The lines that take coupons share that discount by price. If they are too cheap to bear it, all lines do.
discount_weights AS (
  SELECT
    *,
    CASE
      WHEN eligible_weight > 0 AND eligible_weight >= order_discount THEN IF(takes_coupons, weight, 0)
      WHEN order_weight > 0 THEN weight
      ELSE 1
    END AS discount_weight
  FROM order_discounts
),

-- A share is the step between two rounded running totals. So no cent is lost, and no share changes sign.
discount_totals AS (
  SELECT
    *,
    IF(
      order_discount = 0 OR SUM(discount_weight) OVER so_far = SUM(discount_weight) OVER whole_order,
      order_discount,
      ROUND(order_discount * SUM(discount_weight) OVER so_far / SUM(discount_weight) OVER whole_order, 2)
    ) AS discount_so_far
  FROM discount_weights
  WINDOW
    whole_order AS (PARTITION BY merchant_id, order_id),
    so_far AS (PARTITION BY merchant_id, order_id ORDER BY item_position)
),

charges AS (
  SELECT *, price - (discount_so_far - IFNULL(LAG(discount_so_far) OVER so_far, 0)) AS charged
  FROM discount_totals
  WINDOW so_far AS (PARTITION BY merchant_id, order_id ORDER BY item_position)
),

-- Returns go by what was refunded on each line, or else by price. Where that would take more from a line than
-- was charged for it, as it can when the whole order comes back, they go by the charge.
return_weights AS (
  SELECT
    *,
    CASE
      WHEN order_returns = SUM(charged) OVER whole_order AND order_returns > 0 THEN GREATEST(charged, 0)
      WHEN lines_refunded > 0 THEN refunded
      WHEN SUM(charged) OVER whole_order <= 0 THEN 1
      WHEN LOGICAL_AND(order_returns * weight <= charged * order_weight) OVER whole_order AND order_weight > 0
        THEN weight
      ELSE GREATEST(charged, 0)
    END AS return_weight
  FROM charges
  WINDOW whole_order AS (PARTITION BY merchant_id, order_id)
),

return_totals AS (
  SELECT
    *,
    IF(
      order_returns = 0 OR SUM(return_weight) OVER so_far = SUM(return_weight) OVER whole_order,
      order_returns,
      ROUND(order_returns * SUM(return_weight) OVER so_far / SUM(return_weight) OVER whole_order, 2)
    ) AS returns_so_far,
    -- The rest of the order's refunds, such as tax and shipping, goes with its returns.
    IF(
      order_refunds = order_returns OR SUM(return_weight) OVER so_far = SUM(return_weight) OVER whole_order,
      order_refunds - order_returns,
      ROUND((order_refunds - order_returns) * SUM(return_weight) OVER so_far / SUM(return_weight) OVER whole_order, 2)
    ) AS charges_so_far
  FROM return_weights
  WINDOW
    whole_order AS (PARTITION BY merchant_id, order_id),
    so_far AS (PARTITION BY merchant_id, order_id ORDER BY item_position)
),

-- A gift certificate is not goods. It counts when it is spent.
amounts AS (
  SELECT
    merchant_id, order_id, item_position, day, merchant_item_id, description, is_gift_certificate,
    IF(is_gift_certificate, 0, quantity) AS units,
    IF(is_gift_certificate, 0, list_price) AS gross_sales,
    IF(is_gift_certificate, 0, list_price - charged) AS discounts,
    IF(is_gift_certificate, 0, returns_so_far - IFNULL(LAG(returns_so_far) OVER so_far, 0)) AS returns,
    IF(is_gift_certificate, NULL, NULLIF(charges_so_far - IFNULL(LAG(charges_so_far) OVER so_far, 0), 0))
      AS refunded_charges,
    IF(is_gift_certificate, NULL, line_cogs) AS cogs
  FROM return_totals
  WINDOW so_far AS (PARTITION BY merchant_id, order_id ORDER BY item_position)
),

nets AS (
  SELECT *, gross_sales - discounts - returns AS net_sales
  FROM amounts
)

SELECT *, net_sales - cogs AS gross_margin, IF(cogs IS NULL, 0, net_sales) AS costed_sales
FROM nets
