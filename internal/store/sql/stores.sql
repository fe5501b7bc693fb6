-- One row for each merchant with a sale. Reports end at the latest sale and not at the clock,
-- so an hour without changes rewrites nothing.
SELECT merchant_id, MAX(currency) AS currency, MIN(day) AS first_day, MAX(day) AS latest_day
FROM {{dataset}}.sales
GROUP BY merchant_id
