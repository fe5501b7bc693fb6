# The store package comes with bqflat: its tables, reports and metrics are in docs/store.md.
use: store

vars:
  time_zone: America/New_York   # where your days start and end

# Add to the package, or override a part of it by name:
#
# tables:
#   orders:
#     columns:
#       - {name: gift_wrap, path: gift.gift_wrap_title}
# models:
#   coupon_sales: false         # left out
