# Once deployed, these go where alerts go. Add `to: [slack, owner@example.com]` to choose, or delete what you
# do not want. See docs/digests.md.
digests:
  morning:
    at: "0 7 * * *"
    period: yesterday
    measures: [net_sales, orders, average_order, refunds_paid]

watches:
  no_orders:
    measure: orders
    where: order_type!=renewal   # rebills go on while the checkout is broken
    period: 3h
    below: usual
    message: Try the checkout. If it works, UltraCart's feed to BigQuery may be late.
  refund_wave:
    measure: refunds_paid
    period: yesterday
    above: usual
    message: Ask support what happened.
  failing_rebills:
    measure: failing_rebill_rate
    period: today
    above: 10%
    message: Check the payment gateway, and the declined auto orders.
