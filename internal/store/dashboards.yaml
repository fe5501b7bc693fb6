dashboards:
  overview:
    blocks:
      - tiles: [net_sales, orders, average_order, gross_margin, refunds_paid, mrr]
      - {line: net_sales, cumulative: true, title: "Net sales, running total"}
      - {bars: net_sales, by: item, top: 6, title: Top products}
      - {line: net_sales, by: order_type, title: Net sales by order type}
      - {bars: net_sales, by: source, top: 6, title: Top sources}
      - {bars: net_sales, by: month, period: 12m, title: Net sales by month}
      - {bars: net_sales, by: payment_method, top: 6, title: Payment methods}

  products:
    blocks:
      - tiles: [net_sales, units, gross_margin, margin_rate, cost_coverage, return_rate]
      - {line: net_sales, by: item, top: 5, cumulative: true, title: "Top five products, running total"}
      - {bars: gross_margin, by: item, top: 6, title: Gross margin by product}
      - {table: [net_sales, units, orders, discounts, returns, gross_margin, margin_rate], by: [product, product_name],
         title: All products}

  customers:
    blocks:
      - tiles: [customers, new_customers, returning_customers, sales_per_customer]
      - {line: [new_customers, returning_customers], period: 12m, title: New and returning customers}
      - {bars: customers, by: state, top: 6}
      - heatmap: cohort_activity
        by: [month, months_since]
        where: months_since!=0
        period: 12m
        title: Who keeps buying
        description: Of the customers who first bought in a month, the share who paid in each later one
      - {table: [new_customers, value_30_days, value_90_days, value_365_days], by: first_source, period: all,
         title: What a customer is worth}

  subscriptions:
    blocks:
      - tiles: [mrr, new_mrr, churned_mrr, churn_rate, active_subscriptions, mrr_at_risk]
      - {line: mrr, period: 12m, title: Monthly recurring revenue}
      - {bars: lost_subscriptions, by: cancel_reason, top: 6, period: 12m, title: Why subscriptions were lost}
      - table: [new_mrr, expansion_mrr, reactivated_mrr, contraction_mrr, churned_mrr, paused_mrr, ended_mrr, mrr]
        by: month
        period: 6m
        title: How MRR moved
      - {bars: rebill_amount, by: day, period: next_30d, title: Rebills due}
      - {bars: retention, by: cycle, where: [cycle=1, cycle=2, cycle=3, cycle=4, cycle=5, cycle=6], sort: name,
         period: all, title: Who pays each renewal}

  marketing:
    blocks:
      - tiles: [net_sales, new_customers, coupon_uses, coupon_cost, ad_spend, return_on_ad_spend]
      - {line: net_sales, by: source, top: 5, cumulative: true, title: "Net sales by source, running total"}
      - {bars: new_customers, by: first_source, top: 6, title: Where new customers came from}
      - {table: [net_sales, orders, new_customers, average_order], by: [source, campaign], top: 15, title: Campaigns}
      - {table: [coupon_uses, coupon_cost, net_sales, new_customers], by: coupon, where: coupon!=(none), title: Coupons}
      - {table: [ad_spend, ad_sales, return_on_ad_spend], by: [source, campaign], top: 15, title: Return on ad spend}

  close:
    title: Month’s close
    period: last_month
    blocks:
      - tiles: [net_sales, total_sales, net_tax, refunds_paid]
      - table: [gross_sales, discounts, returns, net_sales, net_shipping, net_tax, other_charges, total_sales]
        title: From gross to total sales
        description: A return counts in the month of its order
      - table: [all_totals, test_totals, unpaid_totals, rejected_totals, voided_totals, quote_totals, other_totals,
                less_refunds, less_tax, less_shipping, less_other_charges, reconciled_sales, unexplained]
        title: Reconciliation
        description: From every order down to net sales. Hold it beside UltraCart’s Period Sales report
      - {table: [total_sales, orders, refunds_paid], by: payment_method, title: Payment methods}
      - {bars: refunds_paid, by: refund_reason, top: 6, title: Refunds paid}
      - {table: [taxable_sales, tax_collected, tax_refunded, net_tax], by: [country, state], top: 200, title: Tax by state}
