# Each figure is defined here once. A question uses the first set that has its measure and its dimensions,
# so net_sales by product comes from the lines, and net_sales by coupon from the coupons.
metrics:
  sales:
    date: day
    time: creation_dts
    currency: currency
    dimensions:
      - &order_type
        name: order_type
        description: one_time, first (of a subscription) or renewal
        labels: {one_time: One-time, first: New subscription, renewal: Renewal}
      - &payment_method {name: payment_method, description: How the buyer paid}
      - &channel {name: channel, description: The marketplace or partner that sent the order}
      - &storefront {name: storefront, description: The storefront on which the order was placed}
      - &country {name: country, sql: ship_country, description: "The country shipped to, or else billed to"}
      - &state {name: state, sql: ship_state, description: "The state shipped to, or else billed to"}
      - &source
        name: source
        sql: utm_source
        description: The source of the last click before the order
        labels: &untracked {(none): Direct or untracked}
      - &medium {name: medium, sql: utm_medium, description: The medium of the last click}
      - &campaign {name: campaign, sql: utm_campaign, description: The campaign of the last click}
      - &first_source
        {name: first_source, sql: first_utm_source, description: The source of the first click, labels: *untracked}
      - &store {name: store, sql: merchant_id, description: The store. A parent account has several}
    measures:
      net_sales:
        sql: SUM(net_sales)
        format: money
        description: Gross sales less discounts and returns, without tax or shipping
      orders: {sql: COUNT(*), description: "Paid orders, without tests and rejected or voided ones"}
      customers:
        sql: &customers COUNT(DISTINCT CONCAT(merchant_id, ' ', customer))
        description: People with a paid order. Each store of a parent account has its own
      average_order: {ratio: [net_sales, orders], format: money, description: Net sales for each order}
      gross_sales: {sql: SUM(gross_sales), format: money, description: "Quantity times price, before discounts"}
      discounts: {sql: SUM(discounts), format: money, better: neither, description: What was taken off gross sales}
      returns:
        sql: SUM(returns)
        format: money
        better: lower
        description: What has since been refunded for goods, on the day of their order
      net_shipping: {sql: SUM(net_shipping), format: money, description: Shipping less its discounts and refunds}
      net_tax: {sql: SUM(net_tax), format: money, better: neither, description: Tax collected less tax refunded}
      other_charges:
        sql: SUM(other_charges)
        format: money
        better: neither
        description: Surcharges, gift wrap, and gift certificates sold and spent
      total_sales: {sql: SUM(total_sales), format: money, description: The orders' totals less refunds}
      refunds:
        sql: SUM(refunds)
        format: money
        better: lower
        description: All that has since been refunded, on the day of its order. See also refunds_paid
      units: {sql: SUM(units), description: "Units sold, returned ones included"}
      cogs: {sql: SUM(cogs), format: money, better: neither, label: Cost of goods, description: The known cost of the units}
      gross_margin:
        sql: SUM(gross_margin)
        format: money
        description: Net sales less the cost of goods, for the lines whose cost is known
      costed_sales: {sql: SUM(costed_sales), format: money, description: Net sales of the lines whose cost is known}
      margin_rate:
        ratio: [gross_margin, costed_sales]
        format: percent
        description: Gross margin as a share of the net sales whose cost is known
      cost_coverage: {ratio: [costed_sales, net_sales], format: percent, description: The share of net sales with a known cost}
      return_rate: {ratio: [returns, gross_sales], format: percent, better: lower, description: Returns as a share of gross sales}
      new_customers:
        sql: &new_customers COUNT(DISTINCT IF(is_first_sale, CONCAT(merchant_id, ' ', customer), NULL))
        description: People who made their first purchase
      returning_customers:
        sql: &returning_customers COUNT(DISTINCT IF(is_returning, CONCAT(merchant_id, ' ', customer), NULL))
        description: People who bought again after their first day. A renewal does not count
      sales_per_customer: {ratio: [net_sales, customers], format: money, description: Net sales for each customer}
      taxable_sales: {sql: SUM(taxable_sales), format: money, better: neither, description: Goods and shipping that were taxed}
      tax_collected: {sql: SUM(tax_collected), format: money, better: neither, description: The tax that was charged}
      tax_refunded: {sql: SUM(tax_refunded), format: money, better: neither, description: The tax that has since been refunded}

  lines:
    table: line_details
    date: day
    time: creation_dts
    currency: currency
    dimensions:
      - &product {name: product, sql: merchant_item_id, description: The store's code for the product}
      - {name: product_name, description: The product's name on its latest sale}
      - name: item
        sql: IFNULL(CONCAT(product_name, ' (', merchant_item_id, ')'), merchant_item_id)
        description: The product's name and code together
      - *order_type
      - *payment_method
      - *channel
      - *storefront
      - *country
      - *state
      - *source
      - *medium
      - *campaign
      - *first_source
      - *store
    measures:
      net_sales: SUM(net_sales)
      orders: &distinct_orders COUNT(DISTINCT CONCAT(merchant_id, ' ', order_id))
      customers: *customers
      new_customers: *new_customers
      returning_customers: *returning_customers
      gross_sales: SUM(gross_sales)
      discounts: SUM(discounts)
      returns: SUM(returns)
      units: SUM(units)
      cogs: SUM(cogs)
      gross_margin: SUM(gross_margin)
      costed_sales: SUM(costed_sales)

  refunds:
    table: refund_ledger
    date: day
    time: refund_paid_dts
    currency: currency
    dimensions:
      [{name: refund_reason, description: The reason on the order, labels: {(none): No reason given}},
       *order_type, *payment_method, *channel, *storefront,
       *country, *state, *source, *medium, *campaign, *first_source, *store]
    measures:
      refunds_paid:
        sql: SUM(amount)
        format: money
        better: lower
        description: Refunds on the day on which they were paid, with tax and shipping

  coupons:
    table: sale_coupons
    date: day
    time: creation_dts
    currency: currency
    dimensions:
      [{name: coupon, description: "A coupon on the order, or (none). Several share its amounts evenly"}, *order_type, *payment_method,
       *channel, *storefront, *country, *state, *source, *medium, *campaign, *first_source, *store]
    measures:
      net_sales: SUM(net_sales)
      orders: *distinct_orders
      customers: *customers
      new_customers: *new_customers
      discounts: SUM(discounts)
      coupon_uses: {sql: COUNTIF(is_use), description: Uses of a coupon. A renewal does not use it again}
      coupon_cost:
        sql: SUM(IF(has_coupon, discounts + shipping_discounts, 0))
        format: money
        better: neither
        description: The discounts of orders with a coupon, on goods and on shipping

  mrr:
    table: mrr_days
    date: day
    currency: currency
    dimensions: [*store]
    measures:
      mrr:
        sql: SUM(billed_mrr)
        level: true
        format: money
        label: MRR
        description: Monthly recurring revenue at the end of the period, at the prices last paid
      new_mrr: {sql: SUM(new_mrr), format: money, label: New MRR, description: MRR from new subscriptions}
      expansion_mrr: {sql: SUM(expansion_mrr), format: money, label: Expansion, description: MRR from dearer renewals}
      reactivated_mrr: {sql: SUM(reactivated_mrr), format: money, label: Reactivated, description: MRR that came back}
      contraction_mrr:
        {sql: SUM(contraction_mrr), format: money, better: lower, label: Contraction, description: MRR lost to cheaper renewals}
      churned_mrr:
        sql: SUM(churned_mrr)
        format: money
        better: lower
        label: Churned MRR
        description: MRR lost to cancellations and failed payments
      paused_mrr:
        {sql: SUM(paused_mrr), format: money, better: lower, label: Paused, description: MRR lost to pauses and missed rebills}
      ended_mrr:
        {sql: SUM(ended_mrr), format: money, better: neither, label: Ended, description: MRR of finished or replaced plans}

  subscriptions:
    currency: currency
    dimensions:
      - {name: subscription_state, sql: state, description: "active, paused, canceled, disabled, completed, merged or replaced"}
      - *store
    measures:
      subscriptions: {sql: COUNTIF(is_counted), description: "Subscriptions with a paid order, in any state"}
      active_subscriptions: {sql: COUNTIF(is_counted AND state = 'active'), description: Subscriptions that are active and not paused}
      failing_rebills: {sql: COUNTIF(is_counted AND is_failing), better: lower, description: Active subscriptions whose rebill was declined}
      failing_rebill_rate:
        ratio: [failing_rebills, active_subscriptions]
        format: percent
        better: lower
        description: The share of active subscriptions whose rebill was declined
      mrr_at_risk:
        sql: SUM(mrr_at_risk)
        format: money
        better: lower
        label: MRR at risk
        description: The monthly revenue of subscriptions whose rebill was declined

  ads:
    table: ad_returns
    date: day
    currency: currency
    dimensions: [*source, *campaign]
    measures:
      ad_spend: {sql: SUM(spend), format: money, better: neither, description: "What ads cost, from the seed ad_spend"}
      ad_sales:
        sql: SUM(net_sales)
        format: money
        description: Net sales whose last click was on one of those ads, renewals included
      return_on_ad_spend:
        ratio: [ad_sales, ad_spend]
        format: number
        description: Ad sales for each unit of ad spend

  losses:
    table: subscriptions
    date: end_day
    dimensions:
      - {name: cancel_reason, description: The reason given for losing a subscription, labels: {(none): No reason given}}
      - {name: subscription_state, sql: state}
      - *store
    measures:
      lost_subscriptions:
        sql: COUNTIF(is_counted AND is_lost)
        better: lower
        description: Subscriptions that were canceled, or disabled when payments failed

  churn:
    table: subscription_months
    date: month
    grain: month
    dimensions: [*store]
    measures:
      churned_subscriptions: {sql: SUM(churned), better: lower, description: Those lost of the ones that began a month active}
      subscription_months: {sql: SUM(active_at_start), description: "Subscriptions active at a month's start, summed over months"}
      churn_rate:
        ratio: [churned_subscriptions, subscription_months]
        format: percent
        better: lower
        label: Monthly churn
        description: Of the subscriptions active at a month's start, the share lost in it

  retention:
    table: subscription_retention
    date: start_month
    grain: month
    dimensions: [{name: cycle, description: The number of a renewal. Periods go by the subscription's start}, *store]
    measures:
      renewals_paid: {sql: SUM(retained), description: Renewals that were paid}
      renewals_expected: {sql: SUM(eligible), description: Renewals that subscriptions are old enough to have paid}
      retention: {ratio: [renewals_paid, renewals_expected], format: percent, description: The share who paid a renewal}

  rebills:
    table: rebills_due
    date: day
    currency: currency
    dimensions: [*product, *store]
    measures:
      rebills_due: {sql: SUM(rebills), description: "Rebills that are scheduled, up to ten for each item"}
      rebill_amount: {sql: SUM(rebill_amount), format: money, description: "The price of those rebills, without tax or shipping"}

  cohorts:
    table: customer_cohorts
    date: first_month
    grain: month
    dimensions:
      - {name: months_since, description: Months since the first purchase. Periods go by that purchase}
      - *store
    measures:
      cohort_buyers: {sql: SUM(customers), description: "A cohort's customers who paid in a month, summed over months"}
      cohort_months: {sql: SUM(cohort_size), description: "A cohort's size, summed over months"}
      cohort_activity:
        ratio: [cohort_buyers, cohort_months]
        format: percent
        description: The share of a cohort with a paid order in a month, renewals included

  origins:
    table: customer_origins
    date: first_order_day
    currency: currency
    dimensions:
      - {name: first_source}
      - {name: first_coupon, description: The coupon on the customer's first order}
      - {name: first_product, description: The dearest product of the customer's first order}
      - *store
    measures:
      new_customers: COUNT(*)
      value_30_days: {sql: AVG(net_sales_30_days), format: money, label: Value at 30 days,
        description: Mean net sales in the first 30 days of the customers who are that old}
      value_90_days: {sql: AVG(net_sales_90_days), format: money, label: Value at 90 days,
        description: Mean net sales in the first 90 days of the customers who are that old}
      value_365_days: {sql: AVG(net_sales_365_days), format: money, label: Value at 365 days,
        description: Mean net sales in the first 365 days of the customers who are that old}

  reconciliation:
    date: month
    grain: month
    currency: currency
    dimensions: [*store]
    measures:
      all_totals: {sql: SUM(all_totals), format: money, label: Totals of all orders, description: Sales or not}
      test_totals: {sql: SUM(test_totals), label: Less test orders, <<: &step {format: money, better: neither}}
      unpaid_totals: {sql: SUM(unpaid_totals), label: Less unpaid orders, <<: *step}
      rejected_totals: {sql: SUM(rejected_totals), label: Less rejected orders, <<: *step}
      voided_totals: {sql: SUM(voided_totals), label: Less voided orders, <<: *step}
      quote_totals: {sql: SUM(quote_totals), label: Less quotes, <<: *step}
      other_totals: {sql: SUM(other_totals), label: Less other orders, <<: *step}
      less_refunds: {sql: SUM(refunds), <<: *step}
      less_tax: {sql: SUM(net_tax), <<: *step}
      less_shipping: {sql: SUM(net_shipping), <<: *step}
      less_other_charges: {sql: SUM(other_charges), <<: *step}
      reconciled_sales: {sql: SUM(net_sales), format: money, label: Net sales, description: Where the steps end}
      unexplained: {sql: SUM(unexplained), description: What the steps do not explain. It should be 0, <<: *step}
