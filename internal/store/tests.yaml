# The worked examples of the definitions. `bqflat test` runs them on your config, overrides included.
# Each time is 10:30 UTC, which has the same date in nearly every time zone.
tests:
  - name: A coupon on the subtotal is shared by the lines
    given:
      uc_orders:
        - &order_x
          order_id: X
          creation_dts: &march 2026-03-04 10:30:00
          payment: &paid {payment_dts: *march}
          billing: {state_region: ny}
          coupons: [{coupon_code: twenty}]
          items:
            - &line_a {merchant_item_id: A, quantity: 1, cost: {value: 60}}
            - &line_b {merchant_item_id: B, quantity: 1, cost: {value: 40}}
          summary: &summary_x
            subtotal: {value: 100}
            subtotal_discount: {value: 20}
            shipping_handling_total: {value: 10}
            taxable_subtotal: {value: 100}
            taxable_subtotal_discount: {value: 20}
            tax: {value: 6.40}
            total: {value: 96.40}
    expect:
      daily_sales:
        - {day: 2026-03-04, gross_sales: 100, discounts: 20, returns: 0, net_sales: 80, net_shipping: 10,
           net_tax: 6.40, other_charges: 0, total_sales: 96.40}
      product_sales: [{merchant_item_id: A, net_sales: 48}, {merchant_item_id: B, net_sales: 32}]
      coupon_costs: [{coupon: TWENTY, uses: 1, coupon_cost: 20, exact_cost: 20}]
      tax_by_state: [{month: 2026-03-01, ship_state: NY, taxable_sales: 80, tax_collected: 6.40}]

  - name: A returned line nets nothing, and its tax is not a return
    given:
      uc_orders:
        - <<: *order_x
          items: [*line_a, {<<: *line_b, total_refunded: {value: 40}}]
          summary: {<<: *summary_x, total_refunded: {value: 34.56}, tax_refunded: {value: 2.56}}
    expect:
      sales: [{refunds: 34.56, returns: 32, net_sales: 48, net_tax: 3.84, total_sales: 61.84}]
      sale_lines: [{merchant_item_id: A, net_sales: 48}, {merchant_item_id: B, net_sales: 0}]
      product_sales: [{merchant_item_id: A, returns: 0, refunds: 0}, {merchant_item_id: B, returns: 32, refunds: 34.56}]

  - name: Lines add up to the cent, and skip what coupons exclude
    given:
      uc_orders:
        - <<: *order_x
          items:
            - &ten {merchant_item_id: a, quantity: 1, cost: {value: 10}}
            - *ten
            - *ten
            - {<<: *line_b, exclude_coupon: true}
          summary: {subtotal: {value: 70}, subtotal_discount: {value: 10}, total: {value: 60}}
        - {<<: *order_x, order_id: WITHOUT_LINES, items: []}
    expect:
      sale_lines:
        - {merchant_item_id: A, discounts: 3.33}
        - {merchant_item_id: A, discounts: 3.34}
        - {merchant_item_id: A, discounts: 3.33}
        - {merchant_item_id: B, discounts: 0}
        - {merchant_item_id: (none), discounts: 20, net_sales: 80}

  - name: A renamed product keeps one name, and a sale without a coupon still adds up
    given:
      uc_orders:
        - {<<: *order_x, items: [{<<: *line_a, description: Tea}], summary: {}}
        - <<: *order_x
          order_id: LATER
          creation_dts: 2026-03-05 10:30:00
          coupons: []
          items: [{<<: *line_a, description: Green tea}]
          summary: {subtotal: {value: 60}, subtotal_discount: {value: 10}}
    expect:
      line_details: [{order_id: X, product_name: Green tea}, {order_id: LATER, product_name: Green tea}]
      sale_coupons: [{coupon: TWENTY, net_sales: 60, is_use: true}, {coupon: (none), net_sales: 50, is_use: false}]
      coupon_costs: [{coupon: TWENTY, coupon_cost: 0}]

  - name: Test, unpaid, rejected and voided orders and quotes are not sales
    given:
      uc_orders:
        - *order_x
        - {<<: *order_x, order_id: TEST, payment: {<<: *paid, test_order: true}}
        - {<<: *order_x, order_id: UNPAID, payment: {}}
        - {<<: *order_x, order_id: REJECTED, current_stage: Rejected}
        - {<<: *order_x, order_id: VOIDED, payment: {<<: *paid, payment_status: Voided}}
        - {<<: *order_x, order_id: QUOTE, current_stage: Quote Sent}
    expect:
      reconciliation:
        - {month: 2026-03-01, orders: 1, all_totals: 578.40, test_totals: 96.40, unpaid_totals: 96.40,
           rejected_totals: 96.40, voided_totals: 96.40, quote_totals: 96.40, net_sales: 80, unexplained: 0}

  - name: A gift certificate counts once, and a day without sales has zeros
    given:
      uc_items: [{merchant_item_oid: 1, merchant_item_id: GIFT, gift_certificate: {gift_certificate: true}}]
      uc_orders:
        - <<: *order_x
          items: [{merchant_item_id: gift, quantity: 1, cost: {value: 50}}]
          summary: {subtotal: {value: 50}, total: {value: 50}}
        - <<: *order_x
          order_id: SPENT
          creation_dts: 2026-03-06 10:30:00
          items: [{merchant_item_id: A, quantity: 1, cost: {value: 50}}]
          gift_certificate: {gift_certificate_amount: {value: 50}}
          summary: {subtotal: {value: 50}, total: {value: 0}}
    expect:
      daily_sales:
        - {day: 2026-03-04, orders: 1, net_sales: 0, other_charges: 50}
        - {day: 2026-03-05, orders: 0, net_sales: 0, other_charges: 0}
        - {day: 2026-03-06, orders: 1, net_sales: 50, other_charges: -50}

  - name: Cost is for one unit, counts once in a kit, and may be unknown
    given:
      uc_orders:
        - <<: *order_x
          items:
            - {merchant_item_id: THREE, quantity: 3, cost: {value: 10}, cogs: 3}
            - {merchant_item_id: ACTUAL, quantity: 2, cost: {value: 10}, cogs: 3, actual_cogs: {value: 4}}
            - {merchant_item_id: OWN_COST, quantity: 1, cost: {value: 20}, kit: true, cogs: 7}
            - &part {merchant_item_id: PART, quantity: 2, kit_component: true, cogs: 2}
            - {merchant_item_id: PARTS_COST, quantity: 1, cost: {value: 20}, kit: true}
            - *part
            - {merchant_item_id: UNKNOWN, quantity: 1, cost: {value: 10}}
          summary: {subtotal: {value: 100}, total: {value: 100}}
    expect:
      product_sales:
        - {merchant_item_id: THREE, cogs: 9, gross_margin: 21, costed_sales: 30}
        - {merchant_item_id: ACTUAL, cogs: 8, gross_margin: 12, costed_sales: 20}
        - {merchant_item_id: OWN_COST, cogs: 7, gross_margin: 13, costed_sales: 20}
        - {merchant_item_id: PARTS_COST, cogs: 4, gross_margin: 16, costed_sales: 20}
        - {merchant_item_id: UNKNOWN, cogs: null, gross_margin: null, costed_sales: 0}

  - name: A customer is a person, whatever their email address
    given:
      uc_orders:
        - {<<: *order_x, billing: {email_hash: home}, customer_profile: &profile {customer_profile_oid: 7}}
        - {<<: *order_x, order_id: WORK, billing: {email_hash: work}, customer_profile: *profile}
        - <<: *order_x
          order_id: AS_GUEST
          billing: {email_hash: work}
          creation_dts: &april 2026-04-04 10:30:00
        - {<<: *order_x, order_id: STRANGER, billing: {email_hash: other}, creation_dts: *april}
    expect:
      customer_origins:
        - {customer: "profile:7", first_coupon: TWENTY, first_product: A, net_sales: 240, net_sales_30_days: 160}
        - {customer: other, first_coupon: TWENTY, first_product: A, net_sales: 80, net_sales_30_days: null}

  - name: A renewal keeps its first click, and is no new visit or use of a coupon
    given:
      uc_orders:
        - <<: *order_x
          billing: {email_hash: home}
          auto_order: &auto_order {auto_order_oid: 1, original_order_id: X}
          utms: [{itm_campaign: banner}, {utm_source: " Newsletter "}, {glcid: abc}]
        - {<<: *order_x, order_id: RENEWAL, creation_dts: *april, billing: {email_hash: home}, auto_order: *auto_order}
    expect:
      sales:
        - {order_type: first, is_returning: false, first_utm_source: google, utm_source: newsletter}
        - {order_type: renewal, is_returning: false, first_utm_source: google, utm_source: newsletter}
      coupon_sales: [{day: 2026-03-04, orders: 1}]

  - name: An ad earns the sales of its last clicks, on the days that the file covers
    given:
      ad_spend:
        - {day: 2026-03-04, utm_source: Google, utm_campaign: Spring, spend: 20}
        - {day: 2026-03-04, utm_campaign: flyer, spend: 50}
      uc_orders:
        - {<<: *order_x, utms: [&spring {utm_source: google, utm_campaign: SPRING}]}
        - {<<: *order_x, order_id: ANY_SOURCE, utms: [{utm_source: print, utm_campaign: flyer}, *spring]}
        - {<<: *order_x, order_id: NO_AD, utms: [{utm_source: google}]}
        - {<<: *order_x, order_id: LATER, creation_dts: *april, utms: [*spring]}
    expect:
      ad_returns:
        - {utm_source: google, utm_campaign: SPRING, spend: 20, net_sales: 80, return_on_ad_spend: 4}
        - {utm_source: (none), utm_campaign: flyer, spend: 50, net_sales: 80, return_on_ad_spend: 1.6}

  - name: Each refund is on its own day, and the ledger adds up
    given:
      uc_orders:
        - <<: *order_x
          refund_dts: &may 2026-05-04 10:30:00
          summary: {subtotal: {value: 100}, total: {value: 100}, total_refunded: {value: 50}}
          payment:
            <<: *paid
            transactions:
              - {transaction_timestamp: *march, successful: true, details: [{name: Amount, value: "100.00"}]}
              - {transaction_timestamp: *april, details: [{name: UC Refund Amount, value: "20.00"}]}
              - {transaction_timestamp: *april, successful: true, details: [{name: UC Refund Amount, value: "20.00"}]}
              - {transaction_timestamp: *may, successful: true, details: [{name: UC Refund Amount, value: "30.00"}]}
        - {<<: *order_x, order_id: BY_CHECK, refund_dts: *may, summary: {<<: *summary_x, total_refunded: {value: 5}}}
    expect:
      refund_ledger:
        - {order_id: X, day: 2026-04-04, amount: 20}
        - {order_id: X, day: 2026-05-04, amount: 30}
        - {order_id: BY_CHECK, day: 2026-05-04, amount: 5}

  - name: MRR is the next price for one month, and 0 unless it is billing
    given:
      uc_auto_orders:
        - auto_order_oid: 1
          status: active
          credit_card_attempt: 1
          items:
            - &every_two_months
              frequency: Every 2 Months
              original_quantity: 1
              future_schedules: [{shipment_dts: *may, item_id: A, unit_cost: 30}]
            - {<<: *every_two_months, frequency: Every..., arbitrary_schedule_days: 73, original_quantity: 2}
            - future_schedules: [{shipment_dts: *april, item_id: B, unit_cost: 8}, {shipment_dts: *may, unit_cost: 9}]
            - {<<: *every_two_months, paused: true}
        - auto_order_oid: 2
          status: active
          items: [{<<: *every_two_months, paused: true}, {remaining_repeat_count: 0}]
        - {auto_order_oid: 3, status: canceled, items: [*every_two_months]}
    expect:
      rebills_due:
        - {day: 2026-04-04, week: 2026-03-30, merchant_item_id: B, units_due: 1, rebill_amount: 8}
        - {day: 2026-05-04, week: 2026-05-04, merchant_item_id: A, units_due: 3, rebill_amount: 90}
        - {day: 2026-05-04, week: 2026-05-04, merchant_item_id: B, units_due: 1, rebill_amount: 9}
      subscription_items: [{mrr: 15}, {mrr: 25}, {mrr: 8}, {mrr: 0}, {mrr: 0}, {mrr: 0}, {mrr: 0}]
      subscriptions:
        - {auto_order_oid: 1, state: active, mrr: 48, mrr_at_risk: 48}
        - {auto_order_oid: 2, state: paused, mrr: 0, mrr_at_risk: 0}
        - {auto_order_oid: 3, state: canceled, mrr: 0, mrr_at_risk: 0}

  - name: A pause dates from the rebill that it missed, and does not dilute churn
    given:
      uc_auto_orders:
        - &subscription
          auto_order_oid: 1
          status: active
          original_order: {creation_dts: *march, payment: *paid}
          rebill_orders: [{creation_dts: *april, payment: *paid}]
          items: [{frequency: Monthly, next_shipment_dts: *may}]
        - {<<: *subscription, auto_order_oid: 2, status: canceled, canceled_dts: *may}
        - {<<: *subscription, auto_order_oid: 3, rebill_orders: [], items: [{frequency: Monthly, paused: true}]}
        - {<<: *subscription, auto_order_oid: 4, rebill_orders: [], status: disabled, disabled_dts: *march}
        - {<<: *subscription, auto_order_oid: 5, status: merged, merged_dts: *april}
    expect:
      subscription_months:
        - {month: 2026-03-01, active_at_start: 0, pauses: 0, lost_in_first_month: 1, churn: null}
        - {month: 2026-04-01, active_at_start: 4, pauses: 1, lost_in_first_month: 0, churn: 0}
        - {month: 2026-05-01, active_at_start: 2, pauses: 0, lost_in_first_month: 0, churn: 0.5}

  - name: A quiet store of a parent account keeps its MRR to the last day of any store
    given:
      mrr_movements: [{merchant_id: A, day: 2026-03-04, movement: new, mrr_change: 30}]
      stores: [{merchant_id: A, latest_day: 2026-03-04}, {merchant_id: B, latest_day: 2026-03-05}]
    expect:
      mrr_days: [{merchant_id: A, day: 2026-03-04, billed_mrr: 30}, {merchant_id: A, day: 2026-03-05, billed_mrr: 30}]

  - name: MRR moves with the paid orders
    given:
      uc_auto_orders:
        - auto_order_oid: 1
          original_order_id: X
          status: canceled
          canceled_dts: 2026-08-01 10:30:00
          items: [{original_item_id: A, frequency: Monthly}]
      uc_orders:
        - &rebill {<<: *order_x, auto_order: *auto_order, summary: {}}
        - {<<: *rebill, order_id: R1, creation_dts: *april, items: [{<<: *line_a, quantity: 2}]}
        - {<<: *rebill, order_id: R2, creation_dts: 2026-06-04 10:30:00, items: [{<<: *line_a, quantity: 2}]}
        - {<<: *rebill, order_id: R3, creation_dts: 2026-07-04 10:30:00, items: [*line_a]}
    expect:
      mrr_months:
        - {month: 2026-03-01, new_mrr: 60, billed_mrr: 60}
        - {month: 2026-04-01, expansion_mrr: 60, billed_mrr: 120}
        - {month: 2026-05-01, paused_mrr: 120, billed_mrr: 0}
        - {month: 2026-06-01, reactivated_mrr: 120, billed_mrr: 120}
        - {month: 2026-07-01, contraction_mrr: 60, billed_mrr: 60}
        - {month: 2026-08-01, churned_mrr: 60, billed_mrr: 0}
      subscription_retention:
        - {cycle: 1, eligible: 1, retained: 1}
        - {cycle: 2, eligible: 1, retained: 1}
        - {cycle: 3, eligible: 1, retained: 1}
        - {cycle: 4, eligible: 1, retained: 0}

  - name: The assumptions count orders for and against
    given:
      uc_items: [{merchant_item_oid: 1, merchant_item_id: A, pricing: {cogs: 3}}]
      uc_orders:
        - {<<: *order_x, current_stage: Completed Order}
        - <<: *order_x
          order_id: ODD
          items: [{merchant_item_id: A, quantity: 2, cost: {value: 40}, cogs: 6}]
          summary: {<<: *summary_x, total: {value: 99}, total_refunded: {value: 5}}
        - {<<: *order_x, order_id: ON_ACCOUNT, current_stage: Completed Order, payment: {}}
    expect:
      assumptions:
        - {assumption: 1, orders_for: 1, orders_against: 1, example_against: ODD}
        - {assumption: 2, orders_for: 1, orders_against: 1, example_against: ODD}
        - {assumption: 3, orders_for: 0, orders_against: 1, example_against: ODD}
        - {assumption: 4, orders_for: 1, orders_against: 1, example_against: ON_ACCOUNT}
        - {assumption: 5, orders_for: 0, orders_against: 1, example_against: ODD}
