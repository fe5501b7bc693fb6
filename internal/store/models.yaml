# Each model is one SELECT. A table is rewritten whenever one that it reads has changed, and a view costs nothing
# until it is read. What is marked &name is repeated below as *name, and << takes in a group of descriptions.
models:
  sale_lines:
    description: One row for each line of a sale. The lines add up to their order, to the cent
    file: sql/sale_lines.sql
    columns:
      <<:
        - &line
          order_id: &order_id The order's number
          item_position: &item_position The line's place in its order or subscription, from 0
          day: &day The day on which the order was placed, in the store's time zone
          merchant_item_id: &merchant_item_id The store's code for the product, in capitals, or (none)
          description: &description The product's name on the order
          is_gift_certificate: >-
            True if the line sells a gift certificate. Its amounts are 0, since it counts when it is spent
          units: &units Units sold, returned ones included. A kit counts, and its components do not
          gross_sales: &gross_sales Quantity times price, before discounts, without tax or shipping
          discounts: &discounts What the lines' own discounts and the order's took off gross sales
          returns: &returns What has since been refunded for goods, without tax or shipping
          refunded_charges: >-
            The line's share of the order's refunded tax, shipping and other charges. NULL if it has none
          cogs: &cogs What the units cost the store, returned ones included, where that is known. NULL if it is not
          net_sales: &net_sales Gross sales less discounts and returns, without tax or shipping
          gross_margin: &gross_margin Net sales less cogs, for the lines whose cost is known. NULL if none is
          costed_sales: &costed_sales >-
            Net sales of the lines whose cost is known. Divide by net sales for the share that the margin covers
      merchant_id: &merchant_id The store. A parent account has rows for each of its stores
    checks:
      - unique: [merchant_id, order_id, item_position]

  sales:
    description: One row for each sale
    file: sql/sales.sql
    columns:
      <<:
        - &dimensions
          currency: &currency The code of the store's base currency, which all amounts are in. NULL if no order gives it
          order_type: &order_type one_time, first (of a subscription) or renewal
          payment_method: How the buyer paid
          channel: The marketplace or partner that sent the order, or (none)
          storefront: The storefront on which the order was placed, or (none)
          ship_country: &ship_country The country of the shipping address, or else of the billing address, in capitals
          ship_state: &ship_state The state of the shipping address, or else of the billing address, in capitals
          customer: &customer >-
            The person, as profile:NUMBER or as the hash of a guest's email address. NULL if the order has neither
          is_first_sale: True on the customer's first sale
          is_returning: True if the customer bought on an earlier day, and this sale is not a renewal
          utm_source: >-
            The source of the last click, in lower case, or (none). A renewal has the clicks of its first order
          utm_medium: The medium of the last click, in lower case, or (none)
          utm_campaign: The campaign of the last click, or (none)
          first_utm_source: The source of the first click, in lower case, or (none)
          first_utm_medium: The medium of the first click, in lower case, or (none)
          first_utm_campaign: The campaign of the first click, or (none)
        - &goods
          gross_sales: *gross_sales
          discounts: *discounts
          returns: *returns
          net_sales: *net_sales
        - &margin
          cogs: *cogs
          gross_margin: *gross_margin
          costed_sales: *costed_sales
      merchant_id: *merchant_id
      order_id: *order_id
      day: *day
      creation_dts: &creation_dts When the order was placed, in UTC
      customer_profile_oid: The customer's profile, also on their orders as a guest. NULL if they have none
      auto_order_oid: &auto_order_oid The subscription's number
      first_order_id: On a renewal, the first order of its subscription. Otherwise the order itself
      units: *units
      net_shipping: &net_shipping Shipping and handling, less their discounts and refunds
      net_tax: &net_tax Tax collected less tax refunded
      other_charges: &other_charges >-
        What is left of total sales, such as surcharges, gift wrap, and gift certificates sold and spent
      total_sales: &total_sales >-
        The orders' totals less refunds. It equals net sales, net shipping, net tax and other charges
      refunds: &refunds >-
        All that has since been refunded, with tax and shipping. For the day of each refund, see refund_ledger
      last_refund_dts: When the order was last refunded, in UTC
      refund_reason: The reason on the order, or (none). NULL if nothing was refunded
      shipping_discounts: &shipping_discounts What was taken off shipping and handling
      taxable_sales: &taxable_sales The goods and shipping that were taxed, after discounts and before refunds
      tax_collected: &tax_collected The tax that was charged
      tax_refunded: &tax_refunded The tax that has since been refunded
      shipping_cost: What shipping cost the store. NULL if unknown
      fulfillment_cost: What picking and packing cost the store. NULL if unknown
      payment_cost: What the payment cost the store. NULL if unknown
    checks:
      - unique: [merchant_id, order_id]

  line_details:
    description: One row for each line of a sale, with the sale's dimensions
    file: sql/line_details.sql
    materialized: view
    columns:
      <<: [*dimensions, *line]
      merchant_id: *merchant_id
      creation_dts: *creation_dts
      product_name: The product's name on its latest sale

  stores:
    description: One row for each store with a sale
    file: sql/stores.sql
    materialized: view
    columns:
      merchant_id: *merchant_id
      currency: *currency
      first_day: The day of the store's first sale
      latest_day: The day of the store's latest sale

  daily_sales:
    description: One row for each day from the first sale to the latest. A refund counts on the day of its order
    file: sql/daily_sales.sql
    columns:
      <<: [*goods, *margin]
      merchant_id: *merchant_id
      day: *day
      orders: &orders The number of sales
      net_shipping: *net_shipping
      net_tax: *net_tax
      other_charges: *other_charges
      total_sales: *total_sales
      refunds: *refunds
      new_customers: Customers whose first sale was on this day
      returning_customers: &returning_customers >-
        Customers who bought after the day of their first sale. Renewals do not count
      subscription_sales: Net sales of the orders that started or renewed a subscription
      one_time_sales: Net sales of all other orders
    checks:
      - unique: [merchant_id, day]

  product_sales:
    description: One row for each day and product with a sale. Gift certificates are left out
    file: sql/product_sales.sql
    columns:
      <<: *margin
      merchant_id: *merchant_id
      day: *day
      merchant_item_id: *merchant_item_id
      description: *description
      orders: Sales with this product. An order counts for each of its products, so do not add these up
      units: *units
      gross_sales: *gross_sales
      discounts: *discounts
      returns: *returns
      refunds: *refunds
      net_sales: *net_sales
    checks:
      - unique: [merchant_id, day, merchant_item_id]

  refund_ledger:
    description: One row for each refund of a sale, on its own day
    file: sql/refund_ledger.sql
    materialized: view
    columns:
      <<: *dimensions
      merchant_id: *merchant_id
      order_id: *order_id
      day: The day on which the refund was paid, in the store's time zone
      refund_paid_dts: When the refund was paid, in UTC
      amount: What was refunded, with tax and shipping. Negative where the gateway shows more than the order does
      is_remainder: True if the row is the part of the order's refunds that no gateway transaction explains
      refund_reason: The reason on the order, or (none)
      order_day: The day on which the order was placed, in the store's time zone

  tax_by_state:
    description: One row for each month of sale, country and state. Refunded tax counts in the month of its order
    file: sql/tax_by_state.sql
    materialized: view
    columns:
      merchant_id: *merchant_id
      month: &month The month, as its first day
      ship_country: *ship_country
      ship_state: *ship_state
      orders: *orders
      net_sales: *net_sales
      net_shipping: *net_shipping
      taxable_sales: *taxable_sales
      tax_collected: *tax_collected
      tax_refunded: *tax_refunded
      net_tax: *net_tax

  reconciliation:
    description: One row for each month, from the totals of all orders down to net sales
    file: sql/reconciliation.sql
    materialized: view
    columns:
      merchant_id: *merchant_id
      month: *month
      all_orders: The number of orders, sales or not
      orders: *orders
      all_totals: The totals of all orders
      test_totals: The totals of test orders
      unpaid_totals: The totals of orders without a payment
      rejected_totals: The totals of rejected orders
      voided_totals: The totals of orders whose payment was voided
      quote_totals: The totals of quotes
      other_totals: The totals of orders that your own definition of a sale leaves out
      refunds: *refunds
      total_sales: *total_sales
      net_tax: *net_tax
      net_shipping: *net_shipping
      other_charges: *other_charges
      net_sales: *net_sales
      unexplained: All totals, less each step and net sales. It is 0 unless sales is behind orders
      currency: *currency

  assumptions:
    description: One row for each thing that the reports assume, tested on the store's own orders
    file: sql/assumptions.sql
    materialized: view
    columns:
      merchant_id: *merchant_id
      assumption: The assumption's number
      statement: What is assumed
      orders_for: Orders that agree with it
      orders_against: Orders that contradict it
      example_against: One of those orders, to look up in UltraCart

  customer_value:
    description: One row for each customer with a sale
    file: sql/customer_value.sql
    columns:
      <<: *goods
      merchant_id: *merchant_id
      customer: *customer
      first_order_day: &first_order_day The day of the customer's first sale
      last_order_day: &last_order_day The day of the latest sale
      orders: *orders
      repeat_orders: &repeat_orders Sales after the day of the first. Renewals do not count
      total_sales: *total_sales
      refunds: *refunds
    checks:
      - unique: [merchant_id, customer]

  customer_cohorts:
    description: One row for each month of first sales, and each month from then to the store's latest sale
    file: sql/customer_cohorts.sql
    columns:
      merchant_id: *merchant_id
      first_month: The month of these customers' first sale, as its first day
      months_since: Calendar months since then, from 0
      cohort_size: Customers whose first sale was in the first month. It is the same on each of the cohort's rows
      customers: &customers Customers with a sale
      returning_customers: *returning_customers
      net_sales: *net_sales
      cumulative_net_sales: The cohort's net sales up to the end of this month
      cumulative_net_sales_per_customer: Cumulative net sales divided by the cohort's size, to two decimal places
    checks:
      - unique: [merchant_id, first_month, months_since]

  customer_origins:
    description: One row for each customer, with what their first sale came from and their value since
    file: sql/customer_origins.sql
    materialized: view
    columns:
      merchant_id: *merchant_id
      customer: *customer
      first_order_day: *first_order_day
      currency: *currency
      first_source: The source of the first click that led to the customer's first sale, or (none)
      first_coupon: The coupon on that sale, or (none). Of several, the first by name
      first_product: The dearest line of that sale
      repeat_orders: *repeat_orders
      net_sales: *net_sales
      net_sales_30_days: Net sales in the customer's first 30 days. NULL until those have passed
      net_sales_90_days: Net sales in the customer's first 90 days. NULL until those have passed
      net_sales_365_days: Net sales in the customer's first 365 days. NULL until those have passed

  value_by_origin:
    description: One row for each first source, first coupon and first product, with the value of its customers
    file: sql/value_by_origin.sql
    materialized: view
    columns:
      merchant_id: *merchant_id
      origin_kind: source, coupon or product. Each kind covers every customer, so filter on one
      origin: The first source, coupon or product
      customers: *customers
      net_sales: *net_sales
      customers_30_days: Customers whose first 30 days have passed
      value_30_days: Their mean net sales in those 30 days
      customers_90_days: Customers whose first 90 days have passed
      value_90_days: Their mean net sales in those 90 days
      customers_365_days: Customers whose first 365 days have passed
      value_365_days: Their mean net sales in those 365 days

  sale_coupons:
    description: One row for each sale and coupon. An order's coupons share its amounts evenly, so these add up
    file: sql/sale_coupons.sql
    materialized: view
    columns:
      <<: *dimensions
      merchant_id: *merchant_id
      order_id: *order_id
      day: *day
      creation_dts: *creation_dts
      coupon: &coupon The coupon as the store set it up, in capitals
      is_use: False without a coupon, and on a renewal, which carries the coupon but does not use it again
      is_alone: True if the order has this coupon and no other
      net_sales: *net_sales
      discounts: *discounts
      shipping_discounts: *shipping_discounts
      whole_order_net_sales: &whole_order_net_sales The orders' net sales in full. Use it for one coupon at a time
      has_coupon: False for a sale without a coupon, which has one row under (none)

  coupon_sales:
    description: One row for each day and coupon that was used, so without renewals. An order's coupons share its amounts evenly
    file: sql/coupon_sales.sql
    columns:
      merchant_id: *merchant_id
      day: *day
      coupon: *coupon
      orders: Sales that used the coupon. An order counts for each of its coupons, so do not add these up
      net_sales: *net_sales
      whole_order_net_sales: *whole_order_net_sales
      discounts: *discounts
    checks:
      - unique: [merchant_id, day, coupon]

  coupon_costs:
    description: One row for each month and coupon, with what the coupon cost
    file: sql/coupon_costs.sql
    materialized: view
    columns:
      merchant_id: *merchant_id
      month: *month
      coupon: *coupon
      uses: Sales that used the coupon. Renewals do not count
      discounts: *discounts
      shipping_discounts: *shipping_discounts
      coupon_cost: The coupon's share of its orders' discounts, on goods and on shipping
      exact_cost: The part of that cost from orders with no other coupon. The rest is an even share
      renewal_cost: The part of that cost from renewals

  campaign_sales:
    description: One row for each day, UTM source, medium and campaign. Sales without a click are under (none)
    file: sql/campaign_sales.sql
    columns:
      merchant_id: *merchant_id
      day: *day
      utm_source: The site that showed the link, in lower case, or (none)
      utm_medium: The kind of channel, in lower case, or (none)
      utm_campaign: The campaign, or (none)
      first_click_orders: Sales whose first click was here
      first_click_net_sales: Net sales of those orders
      first_click_renewal_sales: The part of those net sales from renewals
      last_click_orders: Sales whose last click was here
      last_click_net_sales: Net sales of those orders
      last_click_renewal_sales: The part of those net sales from renewals
    checks:
      - unique: [merchant_id, day, utm_source, utm_medium, utm_campaign]

  ad_returns:
    description: One row for each day and ad of ad_spend, with the sales that its last clicks won
    file: sql/ad_returns.sql
    materialized: view
    columns:
      day: The day, in the store's time zone
      utm_source: The ad's source, in lower case, or (none)
      utm_campaign: The ad's campaign as its sales spell it, or else in lower case, or (none)
      spend: What the ad cost
      orders: *orders
      net_sales: *net_sales
      renewal_sales: The part of net sales from renewals of the subscriptions that the ad won
      return_on_ad_spend: Net sales divided by spend. NULL without spend
      currency: The code of the currency. Spend has none if the stores of a parent account differ in theirs

  auto_order_plans:
    description: One row for each item of an auto order, with its cycle and its monthly price
    file: sql/auto_order_plans.sql
    materialized: view
    columns:
      merchant_id: *merchant_id
      auto_order_oid: *auto_order_oid
      item_position: *item_position
      original_item_id: The product that was first bought
      next_product: The product of the next rebill, in capitals
      next_quantity: &next_quantity Units in the next rebill
      next_price: &next_price The price of one unit in the next rebill
      next_shipment_dts: &next_shipment_dts When the item is to rebill, in UTC
      frequency: &frequency How often the item rebills, as UltraCart words it
      paused: True if the item is paused
      is_finished: True if the item has no rebill left
      is_scheduled: True if the item is neither finished nor paused
      cycle_months: &cycle_months Months between rebills, or 0 if the cycle is in days
      cycle_days: &cycle_days Days between rebills, or 0 if the cycle is in months
      scheduled_mrr: The next rebill's price for one month, whatever the subscription's state. 0 unless it is scheduled

  subscription_orders:
    description: One row for each sale that started or renewed a subscription
    file: sql/subscription_orders.sql
    materialized: view
    columns:
      merchant_id: *merchant_id
      auto_order_oid: *auto_order_oid
      order_id: *order_id
      day: *day
      customer: *customer
      order_type: *order_type
      cycle: &cycle The number of the renewal. The first order is 0

  subscriptions:
    description: One row for each subscription, as it stands now
    file: sql/subscriptions.sql
    materialized: view
    columns:
      merchant_id: *merchant_id
      auto_order_oid: *auto_order_oid
      original_order_id: The order that started the subscription
      customer: *customer
      sales: How many of its orders are sales
      renewals: How many of its renewals are sales
      is_counted: False for a test, or if none of its orders is a sale. The reports leave those out
      state: &state >-
        active, paused, canceled, disabled (payments failed), completed, merged, or replaced (by another plan)
      is_lost: True if it was canceled or disabled
      start_day: The day of its first order
      last_order_day: *last_order_day
      end_day: The day on which it stopped, or of the first rebill that its pause missed. NULL if active
      cancel_reason: &cancel_reason The reason given for losing it, or (none). NULL if it is not lost
      cycle_months: *cycle_months
      cycle_days: *cycle_days
      is_billing: &is_billing True if it is active and will rebill
      is_failing: &is_failing True if the subscription is active, and its present rebill has been declined
      next_attempt: When a declined rebill will be tried again, in UTC
      mrr: &mrr Monthly recurring revenue at the next price. 0 unless it is billing
      mrr_at_risk: &mrr_at_risk The same, if the subscription's present rebill has been declined
      currency: *currency

  subscription_items:
    description: One row for each item of a subscription, as it stands now
    file: sql/subscription_items.sql
    materialized: view
    columns:
      merchant_id: *merchant_id
      auto_order_oid: *auto_order_oid
      item_position: *item_position
      merchant_item_id: *merchant_item_id
      state: *state
      frequency: *frequency
      next_quantity: *next_quantity
      next_price: *next_price
      next_shipment_dts: *next_shipment_dts
      is_billing: *is_billing
      mrr: *mrr
      mrr_at_risk: *mrr_at_risk
      is_failing: *is_failing
      currency: *currency

  subscription_months:
    description: One row for each month, from the first subscription to the latest sale or cancellation
    file: sql/subscription_months.sql
    materialized: view
    columns:
      merchant_id: *merchant_id
      month: *month
      active_at_start: Subscriptions that started before this month, and had not ended or paused
      started: Subscriptions that started in this month
      ended: Subscriptions that stopped in this month for any reason, pauses included
      active_at_end: Those active at the start, plus those started, less those ended
      churned: Subscriptions that were active at the start, and were canceled or disabled in this month
      canceled: Those of the churned that were canceled
      disabled: Those of the churned whose payments failed
      lost_in_first_month: >-
        Subscriptions that started in this month and were canceled or disabled in it. They are not in churn
      pauses: Subscriptions that are paused now, and missed their first rebill in this month
      churn: Churned divided by active at the start, from 0 to 1. NULL if none was active

  subscription_retention:
    description: One row for each month in which subscriptions started, and each rebill cycle
    file: sql/subscription_retention.sql
    materialized: view
    columns:
      merchant_id: *merchant_id
      start_month: The month in which the subscriptions started, as its first day
      cycle: *cycle
      eligible: Subscriptions that are old enough to have paid this renewal
      retained: Those that paid it
      retention: Retained divided by eligible, from 0 to 1

  rebills_due:
    description: One row for each day and product with a rebill ahead, up to ten for each item
    file: sql/rebills_due.sql
    materialized: view
    columns:
      merchant_id: *merchant_id
      day: The day on which the rebills are due, in the store's time zone
      week: The Monday that starts the week
      merchant_item_id: *merchant_item_id
      rebills: Items that are due to rebill
      units_due: Units that are due
      rebill_amount: Their price, without tax or shipping
      rebill_amount_at_risk: The part of the amount from subscriptions whose present rebill has been declined
      currency: *currency

  cancel_reasons:
    description: One row for each month, state and reason for which subscriptions were lost
    file: sql/cancel_reasons.sql
    materialized: view
    columns:
      merchant_id: *merchant_id
      month: *month
      state: *state
      cancel_reason: *cancel_reason
      lost: Subscriptions that were lost

  mrr_movements:
    description: One row for each subscription and day on which its monthly recurring revenue changed
    file: sql/mrr_movements.sql
    materialized: view
    columns:
      merchant_id: *merchant_id
      auto_order_oid: *auto_order_oid
      day: &any_day The day, in the store's time zone
      movement: new, expansion, reactivated, contraction, churned, paused, or ended (completed, merged or replaced)
      mrr_change: What the subscription's monthly recurring revenue gained, or lost if negative
      billed_mrr: &billed_mrr Monthly recurring revenue at the end of the day, at the prices last paid

  mrr_days:
    description: One row for each day, with monthly recurring revenue (MRR) and its movements
    file: sql/mrr_days.sql
    materialized: view
    columns:
      <<:
        - &movements
          new_mrr: MRR gained from new subscriptions
          expansion_mrr: MRR gained from dearer renewals
          reactivated_mrr: MRR gained from subscriptions that paid again after missing a rebill
          contraction_mrr: MRR lost to cheaper renewals
          churned_mrr: MRR lost to canceled and disabled subscriptions
          paused_mrr: MRR lost to pauses and missed rebills
          ended_mrr: MRR of subscriptions that completed, or were merged or replaced
      merchant_id: *merchant_id
      day: *any_day
      currency: *currency
      billed_mrr: *billed_mrr

  mrr_months:
    description: One row for each month. Its billed MRR is its opening MRR, plus what was gained, less what was lost
    file: sql/mrr_months.sql
    materialized: view
    columns:
      <<: *movements
      merchant_id: *merchant_id
      month: *month
      opening_mrr: Monthly recurring revenue at the end of the month before
      currency: *currency
      billed_mrr: Monthly recurring revenue at the end of the month, at the prices last paid
