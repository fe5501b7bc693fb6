-- One row for each merchant and assumption. Each order is for it (TRUE), against it (FALSE), or no evidence (NULL).
WITH catalog AS (
  SELECT merchant_id, UPPER(merchant_item_id) AS product, MAX(unit_cost) AS unit_cost
  FROM {{dataset}}.products
  GROUP BY merchant_id, product
),

lines AS (
  SELECT
    items.merchant_id,
    items.order_id,
    SUM(COALESCE(items.discounted_price, items.quantity * items.unit_price, 0)) AS prices,
    LOGICAL_AND(IF(items.quantity > 1 AND items.unit_cogs != 0, items.unit_cogs = catalog.unit_cost, NULL))
      AS has_unit_costs
  FROM {{dataset}}.order_items AS items
  LEFT JOIN catalog ON catalog.merchant_id = items.merchant_id AND catalog.product = UPPER(items.merchant_item_id)
  WHERE items.kit_component IS NOT TRUE
  GROUP BY items.merchant_id, items.order_id
),

gateway AS (
  SELECT merchant_id, order_id, SUM(refund_amount) AS refunded
  FROM {{dataset}}.order_payments
  WHERE successful
  GROUP BY merchant_id, order_id
),

evidence AS (
  SELECT
    merchant_id,
    order_id,
    [
      STRUCT(
        1 AS assumption,
        'On orders with a subtotal discount, the lines add up to the subtotal' AS statement,
        IF(is_sale AND subtotal_discount != 0, prices = subtotal, NULL) AS holds),
      (
        2,
        'The total is merchandise, shipping, tax and known fees, less gift certificates',
        IF(
          is_sale,
          total = COALESCE(subtotal - IFNULL(subtotal_discount, 0), prices, 0)
            + IFNULL(shipping_charged, 0) - IFNULL(shipping_discount, 0) + IFNULL(tax_charged, 0)
            + fees - certificates_spent,
          NULL)),
      (3, 'On lines of several units, cogs is the unit cost in the catalog', IF(is_sale, has_unit_costs, NULL)),
      (
        4,
        'Shipped orders have a payment_dts',
        IF(
          (shipping_date IS NOT NULL OR current_stage = 'Completed Order') AND test_order IS NOT TRUE,
          payment_dts IS NOT NULL,
          NULL)),
      (
        5,
        'The refunds at the gateway add up to total_refunded',
        IF(is_sale AND (total_refunded != 0 OR refunded != 0), IFNULL(refunded, 0) = IFNULL(total_refunded, 0), NULL))
    ] AS findings
  FROM {{dataset}}.orders
  LEFT JOIN lines USING (merchant_id, order_id)
  LEFT JOIN gateway USING (merchant_id, order_id)
)

SELECT
  merchant_id,
  finding.assumption,
  finding.statement,
  COUNTIF(finding.holds) AS orders_for,
  COUNTIF(NOT finding.holds) AS orders_against,
  MAX(IF(NOT finding.holds, order_id, NULL)) AS example_against
FROM evidence
CROSS JOIN UNNEST(findings) AS finding
GROUP BY 1, 2, 3
