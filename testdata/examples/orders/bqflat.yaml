project: your-project
merchant: DEMO
tables:
  orders:                       # one row for each order
    from: uc_orders
    where: payment.test_order IS NOT TRUE
    columns:
      - current_stage
      - {name: total, path: summary.total.value}
      - name: order_day
        sql: DATE(TIMESTAMP(creation_dts), 'America/New_York')
      - name: units
        sql: (SELECT SUM(quantity) FROM UNNEST(items))
  item_options:                 # an array inside an array
    from: uc_orders.items.options
    columns: [item.merchant_item_id, label, value, cost_change.*]
  coupons:                      # every field of the element
    from: uc_orders.coupons
  customers:
    from: uc_customers
