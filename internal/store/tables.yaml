# The flat tables hold UltraCart's fields for every order, test orders included. Money is in the store's base currency.
tables:
  orders:
    description: One row for each order, paid or not
    from: uc_orders
    columns:
      # A column marked &name is defined here, and repeated below as *name.
      - &week
        path: partition_date
        description: The Sunday that starts the order's week, in UTC. Filter on it to read less
      - &day
        name: day
        sql: DATE(TIMESTAMP(uc_orders.creation_dts), {{vars.time_zone}})
        description: The day on which the order was placed, in the store's time zone
      - name: excluded_as
        sql: >-
          CASE
            WHEN payment.test_order THEN 'test'
            WHEN payment.payment_status = 'Voided' THEN 'voided'
            WHEN current_stage = 'Rejected' THEN 'rejected'
            WHEN current_stage IN ('Quote Request', 'Quote Sent') THEN 'quote'
            WHEN payment.payment_dts IS NULL THEN 'unpaid'
          END
        description: Why the order is not a sale, as test, voided, rejected, quote or unpaid. NULL on a sale
      - name: is_sale
        sql: excluded_as IS NULL
        description: True if the order counts in the reports
      - {path: creation_dts, description: "When the order was placed, in UTC"}
      - {path: current_stage, description: Where the order stands now}
      - {name: payment_dts, path: payment.payment_dts, description: "When the order was paid, in UTC"}
      - {name: payment_status, path: payment.payment_status, description: Where the payment stands now}
      - {name: payment_method, path: payment.payment_method, description: How the buyer paid}
      - {name: test_order, path: payment.test_order, description: True for a trial order that moved no money}
      - {name: shipping_date, path: shipping.shipping_date, description: "When the order was shipped, in UTC"}
      - {path: refund_dts, description: "When the order was last refunded, in UTC"}
      - {path: refund_reason, description: The reason given for a refund}
      - name: customer_profile_oid
        path: customer_profile.customer_profile_oid
        description: The buyer's profile. NULL for a guest
      - {name: email_hash, path: billing.email_hash, description: A hash of the billing email address}
      - name: profile_email_hash
        path: customer_profile.email_hash
        description: A hash of the profile's email address
      - {name: country_code, path: billing.country_code, description: The country of the billing address}
      - {name: state_region, path: billing.state_region, description: The state or region of the billing address}
      - {name: shipping_country_code, path: shipping.country_code, description: The country of the shipping address}
      - name: shipping_state_region
        path: shipping.state_region
        description: The state or region of the shipping address
      - name: channel_partner_code
        path: channel_partner.channel_partner_code
        description: The marketplace or partner that sent the order
      - name: storefront_host_name
        path: checkout.storefront_host_name
        description: The storefront on which the order was placed
      - name: auto_order_oid
        path: auto_order.auto_order_oid
        description: The subscription that the order started or renewed
      - {name: original_order_id, path: auto_order.original_order_id, description: The first order of that subscription}
      - {name: total, path: summary.total.value, description: "What the order comes to, sale or not"}
      - {name: subtotal, path: summary.subtotal.value, description: "The goods, before the order's discount"}
      - {name: subtotal_discount, path: summary.subtotal_discount.value, description: The order's discount on goods}
      - name: shipping_charged
        path: summary.shipping_handling_total.value
        description: Shipping and handling, before their discount
      - name: shipping_discount
        path: summary.shipping_handling_total_discount.value
        description: The discount on shipping and handling
      - {name: tax_charged, path: summary.tax.value, description: The tax on the order}
      - name: taxable_subtotal
        path: summary.taxable_subtotal.value
        description: The goods and shipping that are taxed
      - name: taxable_subtotal_discount
        path: summary.taxable_subtotal_discount.value
        description: The discount on what is taxed
      - {name: total_refunded, path: summary.total_refunded.value, description: All that has been refunded}
      - {name: tax_refunded, path: summary.tax_refunded.value, description: The tax that has been refunded}
      - name: shipping_refunded
        path: summary.shipping_handling_refunded.value
        description: The shipping and handling that have been refunded
      - {name: other_refunded, path: summary.other_refunded.value, description: Refunds of no particular charge}
      - name: gift_charge_refunded
        path: gift.gift_charge_refunded.value
        description: The gift charge that has been refunded
      - name: gift_wrap_refunded
        path: gift.gift_wrap_refunded.value
        description: The gift wrap that has been refunded
      - name: bond_refunded
        path: buysafe.buysafe_bond_refunded.value
        description: The buySAFE bond that has been refunded
      - {name: actual_shipping, path: summary.actual_shipping.value, description: What shipping cost the store}
      - name: actual_fulfillment
        path: summary.actual_fulfillment.value
        description: What picking and packing cost the store
      - name: actual_payment_processing
        path: summary.actual_payment_processing.value
        description: What the payment cost the store
      - name: fees
        sql: >-
          IFNULL(payment.surcharge.value, 0) + IFNULL(gift.gift_charge.value, 0) + IFNULL(gift.gift_wrap_cost.value, 0)
          + IF(buysafe.buysafe_bond_free, 0, IFNULL(buysafe.buysafe_bond_cost.value, 0))
        description: The payment surcharge, gift charge, gift wrap and buySAFE bond
      - name: certificates_spent
        sql: >-
          IFNULL(gift_certificate.gift_certificate_amount.value, 0)
          + IFNULL(summary.internal_gift_certificate_amount.value, 0)
        description: What was paid with gift certificates and store credit
      - name: base_currency
        sql: >-
          IF(summary.total.localized != summary.total.value OR summary.total.exchange_rate != 1,
            NULL, summary.total.currency_code)
        description: The code of the store's currency. NULL if the buyer paid in another
    checks:
      - unique: [merchant_id, order_id]

  order_items:
    description: One row for each item on an order. A kit has one row, and each of its components another
    from: uc_orders.items
    columns:
      - *week
      - *day
      - {path: merchant_item_id, description: The store's code for the product}
      - {path: description, description: The product's name on the order}
      - {path: quantity, description: "Units on the line, whether or not they count as sold"}
      - {name: unit_price, path: cost.value, description: "The price of one unit, before discounts"}
      - name: discounted_price
        path: total_cost_with_discount.value
        description: The price of all units, after the line's own discount
      - {name: line_refunded, path: total_refunded.value, description: All that has been refunded on the line}
      - {path: quantity_refunded, description: Units that have been refunded}
      - {path: exclude_coupon, description: True if coupons do not apply to the line}
      - {name: unit_cogs, path: cogs, description: "What one unit cost the store, by the catalog"}
      - {name: actual_unit_cogs, path: actual_cogs.value, description: What one unit cost the store in the end}
      - {path: kit, description: True for a bundle of other products}
      - {path: kit_component, description: True for a part of a bundle}
      - {path: item_index, description: UltraCart's number for the line. NULL on old orders}
      - {path: parent_item_index, description: The item_index of a component's kit}
      - {path: parent_merchant_item_id, description: The product code of a component's kit}

  order_coupons:
    description: One row for each coupon on an order
    from: uc_orders.coupons
    columns:
      - *week
      - *day
      - name: coupon
        sql: COALESCE(UPPER(NULLIF(base_coupon_code, '')), UPPER(NULLIF(coupon_code, '')), '(none)')
        description: The coupon as the store set it up, in capitals. All of its one-time codes have the same
      - {path: coupon_code, description: The code that the buyer entered}
      - {path: automatically_applied, description: True if the buyer did not have to enter it}

  order_payments:
    description: One row for each transaction with a payment gateway, successful or not
    from: uc_orders.payment.transactions
    columns:
      - *week
      - *day
      - {path: transaction_gateway, description: The gateway that was asked}
      - {path: transaction_timestamp, description: "When it was asked, in UTC"}
      - {path: successful, description: True if the gateway accepted the transaction. NULL on a failure}
      # The other details hold the payer's name and street, so only this number is taken.
      - name: refund_amount
        sql: >-
          (SELECT MAX(SAFE_CAST(REGEXP_REPLACE(entry.value, '[^0-9.]', '') AS NUMERIC))
           FROM UNNEST(details) AS entry WHERE entry.name = 'UC Refund Amount')
        description: The amount, if the transaction is a refund

  order_clicks:
    description: One row for each UTM click that led to an order. Position 0 is the last click
    from: uc_orders.utms
    columns:
      - *week
      - *day
      - {path: click_dts, description: "When the link was followed, in UTC"}
      - {path: utm_source, description: The site that showed the link}
      - {path: utm_medium, description: The kind of channel}
      - {path: utm_campaign, description: The campaign}
      - {name: has_glcid, sql: "IFNULL(glcid, '') != ''", description: True if the link had a Google Ads click id}
      - {name: has_fbclid, sql: "IFNULL(fbclid, '') != ''", description: True if the link had a Facebook click id}
      - name: has_itm_tags
        sql: COALESCE(itm_source, itm_medium, itm_campaign, itm_term, itm_content, itm_id) IS NOT NULL
        description: True if the link had tags for a promotion within the store

  auto_orders:
    description: One row for each auto order, which is UltraCart's name for a subscription
    from: uc_auto_orders
    columns:
      - &group
        path: partition_oid
        description: The group in which UltraCart stores the row. It means nothing to a report
      - {path: original_order_id, description: The order that started the subscription}
      - {path: status, description: "UltraCart's status: active, canceled, disabled or merged"}
      - {path: enabled, description: "True while it renews, and also while it is paused"}
      - {path: completed, description: True once it has made all of its renewals}
      - {path: cancel_upgrade, description: True if a dearer subscription took its place}
      - {path: cancel_downgrade, description: True if a cheaper subscription took its place}
      - {path: canceled_dts, description: "When it was canceled, in UTC"}
      - {path: disabled_dts, description: "When failed payments stopped it, in UTC"}
      - {path: merged_dts, description: "When it became part of another, in UTC"}
      - {path: cancel_reason, description: The reason given for canceling}
      - {path: credit_card_attempt, description: How often the present rebill has been declined}
      - {path: next_attempt, description: "When the rebill will be tried again, in UTC"}
      - {name: test_order, path: original_order.payment.test_order, description: True if its first order was a test}
      - name: first_order_dts
        sql: >-
          COALESCE(
            original_order.creation_dts,
            (SELECT MIN(renewal.creation_dts) FROM UNNEST(rebill_orders) AS renewal))
        description: When its first order was placed, in UTC
      - name: last_paid_dts
        sql: >-
          COALESCE(
            (SELECT MAX(renewal.creation_dts) FROM UNNEST(rebill_orders) AS renewal
             WHERE renewal.payment.payment_dts IS NOT NULL),
            IF(original_order.payment.payment_dts IS NULL, NULL, original_order.creation_dts))
        description: When its latest order with a payment was placed, in UTC
    checks:
      - unique: [merchant_id, auto_order_oid]

  auto_order_items:
    description: One row for each item of an auto order
    from: uc_auto_orders.items
    columns:
      - *group
      - {path: original_item_id, description: The product that was first bought}
      - {path: frequency, description: "How often it rebills, as UltraCart words it"}
      - {path: paused, description: True if the item is paused}
      - {path: next_shipment_dts, description: "When it is to rebill, in UTC"}
      - name: next_product
        sql: >-
          UPPER(COALESCE(
            NULLIF(future_schedules[SAFE_OFFSET(0)].item_id, ''), NULLIF(next_item_id, ''),
            NULLIF(arbitrary_item_id, ''), NULLIF(original_item_id, '')))
        description: The product of the next rebill, in capitals
      - name: next_quantity
        sql: COALESCE(NULLIF(arbitrary_quantity, 0), original_quantity, 1)
        description: Units in the next rebill
      - name: next_price
        sql: COALESCE(future_schedules[SAFE_OFFSET(0)].unit_cost, arbitrary_unit_cost)
        description: The price of one unit in the next rebill
      - name: simple_frequency
        path: simple_schedule.frequency
        description: How often it rebills, on a simple schedule
      - {path: arbitrary_schedule_days, description: "Days between rebills, for the frequency Every..."}
      - {path: remaining_repeat_count, description: Rebills left. NULL if there is no limit}
      - {path: no_order_after_dts, description: "The time after which it does not rebill, in UTC"}
      - {path: calculated_next_shipment_dts, description: "When it will rebill, in UTC. NULL if it will not"}
      - {path: last_order_dts, description: "When it was last ordered, in UTC"}
      - name: first_schedule_dts
        sql: future_schedules[SAFE_OFFSET(0)].shipment_dts
        description: When the first of its future rebills is due, in UTC
      - name: second_schedule_dts
        sql: future_schedules[SAFE_OFFSET(1)].shipment_dts
        description: When the second is due, in UTC

  auto_order_schedules:
    description: One row for each future rebill of an auto order's item, up to ten
    from: uc_auto_orders.items.future_schedules
    guard: false   # each cancellation takes ten rows away. auto_order_items guards the same source
    columns:
      - *group
      - {path: shipment_dts, description: "When the rebill is due, in UTC"}
      - {path: item_id, description: The product that it is for}
      - {name: unit_price, path: unit_cost, description: The price of one unit}

  products:
    description: One row for each product in the catalog today
    from: uc_items
    columns:
      - *group
      - {path: merchant_item_id, description: "The store's code for the product, as in order_items"}
      - {path: description, description: The product's name}
      - {name: category, path: parent_category_path, description: The product's folder in the catalog}
      - {name: price, path: pricing.cost, description: The list price of one unit}
      - {name: unit_cost, path: pricing.cogs, description: What one unit costs the store}
      - {path: kit, description: True for a bundle of other products}
      - {path: inactive, description: True if the product can no longer be bought}
      - name: is_gift_certificate
        path: gift_certificate.gift_certificate
        description: True if the product is a gift certificate
