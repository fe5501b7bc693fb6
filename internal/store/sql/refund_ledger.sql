-- One row for each refund of a sale, on the day on which it was paid.
WITH gateway AS (
  SELECT
    merchant_id,
    order_id,
    ARRAY_AGG(STRUCT(transaction_timestamp AS paid_dts, refund_amount AS amount, FALSE AS is_remainder)) AS entries,
    SUM(refund_amount) AS amount,
    MAX(transaction_timestamp) AS latest_dts
  FROM {{dataset}}.order_payments
  WHERE successful AND refund_amount != 0
  GROUP BY merchant_id, order_id
),

-- What the gateway does not explain goes on the order's last refund, so the ledger always adds up to `refunds`.
refunded AS (
  SELECT
    sales.*,
    COALESCE(sales.last_refund_dts, gateway.latest_dts, sales.creation_dts) AS fallback_dts,
    ARRAY_CONCAT(
      IFNULL(gateway.entries, []),
      [STRUCT(
        CAST(NULL AS DATETIME) AS paid_dts, sales.refunds - IFNULL(gateway.amount, 0) AS amount, TRUE AS is_remainder)]
    ) AS entries
  FROM {{dataset}}.sales AS sales
  LEFT JOIN gateway USING (merchant_id, order_id)
  WHERE sales.refunds != 0 OR gateway.amount IS NOT NULL
)

SELECT
  sales.merchant_id,
  sales.order_id,
  DATE(TIMESTAMP(IFNULL(entry.paid_dts, sales.fallback_dts)), {{vars.time_zone}}) AS day,
  IFNULL(entry.paid_dts, sales.fallback_dts) AS refund_paid_dts,
  entry.amount,
  entry.is_remainder,
  IFNULL(sales.refund_reason, '(none)') AS refund_reason,
  sales.day AS order_day,
  sales.currency, sales.order_type, sales.payment_method, sales.channel, sales.storefront,
  sales.ship_country, sales.ship_state, sales.customer, sales.is_first_sale, sales.is_returning,
  sales.utm_source, sales.utm_medium, sales.utm_campaign,
  sales.first_utm_source, sales.first_utm_medium, sales.first_utm_campaign
FROM refunded AS sales
CROSS JOIN UNNEST(sales.entries) AS entry
WHERE entry.amount != 0
