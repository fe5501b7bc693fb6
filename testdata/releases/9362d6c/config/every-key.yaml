# The keys that this release added.
project: your-project
dataset: flat_{{merchant}}
url: https://reports.example.com
personal_data: deny
merchants: [DEMO, BOLT]
combined: all_stores
backup: {keep: 7d, export: gs://demo-backups/bqflat}
sources:
  ad_costs: {table: demo-ads.raw.costs, key: [id], cursor: updated_at, deletes: keep}
tables:
  orders:
    from: uc_orders
    description: One row for each order
    labels: {team: finance}
    personal_data: warn
    guard: false
    columns: [billing.*, "*_dts", {name: total, path: summary.total.value, description: With tax}]
    exclude: [billing.postal_code]
    checks: [{unique: [merchant_id, order_id]}, {not_null: [total]}]
  ad_costs: {from: ad_costs}
models:
  weekly_orders:
    sql: SELECT partition_date, COUNT(*) AS orders FROM {{dataset}}.orders GROUP BY partition_date
    materialized: table
    incremental: partition_date
    description: One row for each week
    labels: {team: finance}
    columns: {orders: The number of orders}
    personal_data: warn
    checks: [{unique: [partition_date]}]
  day_count:
    sql: SELECT day, COUNT(*) AS n FROM `your-project.reports.day_totals` GROUP BY day
    partition_by: day
    cluster_by: [n]
    after: [tidy]
steps:
  tidy: {call: "tidy_up(7)", transaction: false}
