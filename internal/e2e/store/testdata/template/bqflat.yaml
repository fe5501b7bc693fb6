# The tables hold hashes of email addresses, and no personal data. This keeps it so as you add columns.
personal_data: deny

vars:
  time_zone: America/New_York   # where your days start and end

# The flat tables keep every row, test orders included. Their money columns that are
# named as in the reports (gross_sales, refunds, net_sales) are 0 unless the order is a sale.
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
      - &is_sale
        name: is_sale
        sql: uc_orders.payment.payment_dts IS NOT NULL AND uc_orders.payment.test_order IS NOT TRUE
        description: True if the order has been paid and is not a test
      - name: customer
        sql: COALESCE(NULLIF(customer_profile.email_hash, ''), NULLIF(billing.email_hash, ''))
        description: A hash of the email address on the profile, or else of the billing one. NULL with neither
      - {path: creation_dts, description: "When the order was placed, in UTC"}
      - {path: current_stage, description: Where the order stands now}
      - {name: payment_method, path: payment.payment_method, description: How the buyer paid}
      - {name: country_code, path: billing.country_code, description: The country of the billing address}
      - {name: state_region, path: billing.state_region, description: The state or region of the billing address}
      - name: auto_order_oid
        path: auto_order.auto_order_oid
        description: The subscription that the order started or renewed
      - name: is_subscription
        sql: auto_order.auto_order_oid IS NOT NULL OR auto_order.original_order_id IS NOT NULL
        description: True for the first order of a subscription, and for its renewals
      - {name: total, path: summary.total.value, description: "What the order comes to, whether or not it is a sale"}
      - name: gross_sales
        sql: IF(is_sale, IFNULL(summary.total.value, 0), 0)
        description: The total of a sale, with its tax and shipping
      - name: refunds
        sql: IF(is_sale, IFNULL(summary.total_refunded.value, 0), 0)
        description: All that has been refunded on a sale
      - name: net_sales
        sql: gross_sales - refunds
        description: Gross sales less refunds
    checks:
      - unique: [merchant_id, order_id]

  order_items:
    description: One row for each line of an order. A kit has one line, and each of its components another
    from: uc_orders.items
    columns:
      - *week
      - *day
      - *is_sale
      - {path: merchant_item_id, description: The store's code for the product}
      - {path: description, description: The product's name on the order}
      - {path: quantity, description: "Units on the line, whether or not they count as sold"}
      - {name: unit_price, path: cost.value, description: "The price of one unit, before discounts"}
      - name: is_sold
        sql: is_sale AND kit_component IS NOT TRUE
        description: True on a sale, except for a kit's components, which the kit's own line counts
      - name: units
        sql: IF(is_sold, IFNULL(quantity, 0), 0)
        description: Units sold, refunded ones included
      - name: gross_sales
        sql: IF(is_sold, COALESCE(total_cost_with_discount.value, quantity * cost.value, 0), 0)
        description: The price of a sold line after discounts, without tax or shipping
      - name: refunds
        sql: IF(is_sold, IFNULL(total_refunded.value, 0), 0)
        description: All that has been refunded on a sold line
      - name: net_sales
        sql: gross_sales - refunds
        description: Gross sales less refunds

  order_coupons:
    description: One row for each coupon on an order
    from: uc_orders.coupons
    columns:
      - *week
      - *day
      - *is_sale
      - name: coupon
        sql: UPPER(COALESCE(NULLIF(base_coupon_code, ''), NULLIF(coupon_code, '')))
        description: The coupon as the store set it up, in capitals. All of its one-time codes have the same
      - {path: coupon_code, description: The code that the buyer entered}
      - {path: automatically_applied, description: True if the buyer did not have to enter it}

  order_payments:
    description: One row for each transaction with a payment gateway, successful or not
    from: uc_orders.payment.transactions
    columns:
      - *week
      - *day
      - *is_sale
      - {path: transaction_gateway, description: The gateway that was asked}
      - {path: transaction_timestamp, description: "When it was asked, in UTC"}
      - {path: successful, description: True if the gateway accepted the transaction}

  order_clicks:
    description: One row for each UTM click that led to an order. Position 0 is the last click
    from: uc_orders.utms
    columns:
      - *week
      - *day
      - *is_sale
      - {path: click_dts, description: "When the link was followed, in UTC"}
      - {path: utm_source, description: The site that showed the link}
      - {path: utm_medium, description: The kind of channel}
      - {path: utm_campaign, description: The campaign}

  subscriptions:
    description: One row for each subscription, which UltraCart calls an auto order
    from: uc_auto_orders
    columns:
      - &group
        path: partition_oid
        description: The group in which UltraCart stores the row. It means nothing to a report
      - {path: original_order_id, description: The order that started the subscription}
      - name: customer
        sql: >-
          COALESCE(
            NULLIF(original_order.customer_profile.email_hash, ''),
            NULLIF(original_order.billing.email_hash, ''))
        description: The customer of that order
      - name: sales
        sql: >-
          IF(original_order.payment.payment_dts IS NOT NULL AND original_order.payment.test_order IS NOT TRUE, 1, 0)
          + (SELECT COUNT(*) FROM UNNEST(rebill_orders) AS renewal
             WHERE renewal.payment.payment_dts IS NOT NULL AND renewal.payment.test_order IS NOT TRUE)
        description: How many of its orders are sales. The reports leave out a subscription with none
      - name: state
        sql: >-
          CASE
            WHEN status = 'merged' OR merged_dts IS NOT NULL THEN 'merged'
            WHEN completed THEN 'completed'
            WHEN status = 'active' AND enabled IS NOT FALSE THEN 'active'
            WHEN cancel_upgrade OR cancel_downgrade THEN 'replaced'
            WHEN status IN ('canceled', 'disabled') THEN status
            WHEN canceled_dts IS NOT NULL THEN 'canceled'
            WHEN disabled_dts IS NOT NULL OR NOT enabled THEN 'disabled'
            ELSE 'active'
          END
        description: active, canceled, disabled (payments failed), completed, merged, or replaced (by another plan)
      - name: first_order_dts
        sql: >-
          COALESCE(
            original_order.creation_dts,
            (SELECT MIN(renewal.creation_dts) FROM UNNEST(rebill_orders) AS renewal))
        description: When its first order was placed, in UTC
      - name: last_order_dts
        sql: COALESCE((SELECT MAX(renewal.creation_dts) FROM UNNEST(rebill_orders) AS renewal), first_order_dts)
        description: When its latest order was placed, in UTC
      - name: end_dts
        sql: >-
          CASE
            WHEN state = 'active' THEN NULL
            WHEN disabled_dts >= last_order_dts THEN disabled_dts
            WHEN canceled_dts >= last_order_dts THEN canceled_dts
            WHEN merged_dts >= last_order_dts THEN merged_dts
            ELSE last_order_dts
          END
        description: When it was stopped, in UTC, or else when its latest order was placed. NULL if active
      - name: start_day
        sql: DATE(TIMESTAMP(first_order_dts), {{vars.time_zone}})
        description: The day of its first order, in the store's time zone
      - name: last_order_day
        sql: DATE(TIMESTAMP(last_order_dts), {{vars.time_zone}})
        description: The day of its latest order, in the store's time zone
      - name: end_day
        sql: DATE(TIMESTAMP(end_dts), {{vars.time_zone}})
        description: The day on which it ended, in the store's time zone. NULL if active
    checks:
      - unique: [merchant_id, auto_order_oid]

  customers:
    description: One row for each customer profile. Guests have none, so count customers in customer_value
    from: uc_customers
    columns:
      - *group
      - name: customer
        sql: NULLIF(email_hash, '')
        description: A hash of the profile's email address, as in orders and customer_value
      - {path: tax_exempt, description: True if the customer pays no sales tax}
      - {path: last_modified_dts, description: "When the profile last changed, in UTC"}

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

# Each model is one SELECT. It is rewritten whenever a table that it reads has changed.
models:
  daily_sales:
    description: One row for each day with a sale. A refund counts on the day of its order
    file: sql/daily_sales.sql
    columns:
      merchant_id: &merchant The store. A parent account has rows for each of its stores
      day: &order_day The day on which the orders were placed, in the store's time zone
      orders: &orders The number of sales
      gross_sales: &gross What those sales came to, with tax and shipping
      refunds: &refunds All that has since been refunded on those sales
      net_sales: &net Gross sales less refunds
      new_customers: Customers whose first sale was on this day
      returning_customers: Customers who bought on this day, and also on an earlier one
      subscription_sales: Net sales of the orders that started or renewed a subscription
      one_time_sales: Net sales of all other orders
    checks:
      - unique: [merchant_id, day]

  product_sales:
    description: One row for each day and product. A kit counts, and its components do not
    file: sql/product_sales.sql
    columns:
      merchant_id: *merchant
      day: *order_day
      merchant_item_id: The store's code for the product
      description: The product's name on that day's orders
      orders: Sales with this product. An order counts for each of its products, so do not add these up
      units: Units sold, refunded ones included
      gross_sales: What the lines came to after discounts, without tax or shipping
      refunds: All that has since been refunded on those lines
      net_sales: *net
    checks:
      - unique: [merchant_id, day, merchant_item_id]

  customer_value:
    description: One row for each customer with a sale
    file: sql/customer_value.sql
    columns:
      merchant_id: *merchant
      customer: A hash of the customer's email address
      first_order_day: The day of the customer's first sale
      last_order_day: The day of the customer's latest sale
      orders: *orders
      gross_sales: *gross
      refunds: *refunds
      net_sales: *net
    checks:
      - unique: [merchant_id, customer]

  customer_cohorts:
    description: One row for each month of first sales, and each month from then to the store's latest sale
    file: sql/customer_cohorts.sql
    columns:
      merchant_id: *merchant
      first_month: The month of these customers' first sale, as its first day
      months_since: Calendar months since then, from 0
      cohort_size: Customers whose first sale was in the first month. It is the same on each of the cohort's rows
      customers: Those of them who bought in this month
      net_sales: Their net sales in this month
      cumulative_net_sales: Their net sales up to the end of this month
      cumulative_net_sales_per_customer: Cumulative net sales divided by the cohort's size, to two decimal places
    checks:
      - unique: [merchant_id, first_month, months_since]

  subscription_months:
    description: One row for each month, from the first subscription to the latest start, renewal or end
    file: sql/subscription_months.sql
    columns:
      merchant_id: *merchant
      month: The month, as its first day
      active_at_start: Subscriptions that started before this month, and had not ended
      started: Subscriptions that started in this month
      ended: Subscriptions that ended in this month, for any reason
      active_at_end: Those active at the start, plus those started, less those ended
      churned: Subscriptions that were active at the start, and were canceled or disabled in this month
      churn: Churned divided by active at the start, from 0 to 1. NULL if none was active
    checks:
      - unique: [merchant_id, month]

  coupon_sales:
    description: One row for each day and coupon
    file: sql/coupon_sales.sql
    columns:
      merchant_id: *merchant
      day: *order_day
      coupon: The coupon as the store set it up, in capitals
      orders: Sales that used the coupon. An order counts for each of its coupons, so do not add these up
      net_sales: The coupon's share of their net sales. An order's coupons share it evenly, so these add up
      whole_order_net_sales: Their net sales in full. Use it for one coupon at a time
    checks:
      - unique: [merchant_id, day, coupon]

  campaign_sales:
    description: >-
      One row for each day, UTM source, medium and campaign. Sales without a click are under (none),
      so each figure adds up to the day's total
    file: sql/campaign_sales.sql
    columns:
      merchant_id: *merchant
      day: *order_day
      utm_source: The site that showed the link, or (none)
      utm_medium: The kind of channel, or (none)
      utm_campaign: The campaign, or (none)
      first_click_orders: Sales whose first click was here
      first_click_net_sales: Net sales of those orders
      last_click_orders: Sales whose last click was here
      last_click_net_sales: Net sales of those orders
    checks:
      - unique: [merchant_id, day, utm_source, utm_medium, utm_campaign]
