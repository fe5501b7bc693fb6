{{- define "money"}}STRUCT({{.}}, {{.}}, CONCAT('$', CAST({{.}} AS STRING)), NUMERIC '1', 'USD'){{end}}
{{- define "number"}}'-', SUBSTR(CAST(1000000000 + {{.}} AS STRING), 2){{end}}
{{- define "total"}}l1.total + IF(line_count > 1, l2.total, 0) + IF(line_count > 2, l3.total, 0) + IF(line_count > 3, l4.total, 0){{end}}
{{- define "item"}}STRUCT(
      l{{.}}.sku, l{{.}}.quantity, l{{.}}.description, l{{.}}.cost, l{{.}}.weight, STRUCT(l{{.}}.discount), l{{.}}.options,
      l{{.}}.kit, FALSE, shipped, IF(refunded, l{{.}}.quantity, NULL), STRUCT(IF(refunded, l{{.}}.total, NULL)),
      STRUCT(l{{.}}.total), l{{.}}.cogs, l{{.}}.properties, IF(numbered, {{.}}, NULL))
{{- end -}}
INSERT INTO {{name .Log}}
WITH products AS (
  SELECT *
  FROM UNNEST([
    STRUCT(0 AS id, 'ESP-250' AS sku, 'Espresso blend, 250 g' AS description, NUMERIC '12.95' AS price, NUMERIC '0.55' AS pounds),
    (1, 'ETH-250', 'Ethiopian filter roast, 250 g', NUMERIC '16.75', NUMERIC '0.55'),
    (2, 'DEC-250', 'Decaf, 250 g', NUMERIC '13.25', NUMERIC '0.55'),
    (3, 'HSE-1000', 'House blend, 1 kg', NUMERIC '38.99', NUMERIC '2.2'),
    (4, 'FLT-100', 'Paper filters, 100', NUMERIC '6.49', NUMERIC '0.3'),
    (5, 'MUG-01', 'Stoneware mug', NUMERIC '17.95', NUMERIC '0.9'),
    (6, 'GRD-02', 'Hand grinder', NUMERIC '64.99', NUMERIC '1.4'),
    (7, 'KIT-POUR', 'Pour-over starter kit', NUMERIC '49.95', NUMERIC '2.8')])
),
-- The 32 lines that an order can have. Working them out once keeps decimal arithmetic off the large side of the join.
lines AS (
  SELECT
    id * 4 + variant AS line, sku, description, CAST(units AS NUMERIC) AS quantity, id = 7 AS kit,
    {{template "money" "price"}} AS cost,
    STRUCT(pounds, 'LB') AS weight,
    discount,
    price * units - discount AS total,
    ROUND(price * NUMERIC '0.4', 2) AS cogs,
    ARRAY_CONCAT(
      IF(id < 4, [STRUCT('Grind', IF(variant = 1, 'Fine', 'Whole bean'), {{template "money" "NUMERIC '0'"}})], []),
      IF(variant = 2, [STRUCT('Gift wrap', 'Yes', {{template "money" "NUMERIC '2.25'"}})], [])) AS options,
    IF(id < 4, [STRUCT('roast', IF(id = 1, 'light', 'medium'))], []) AS properties
  FROM products
  CROSS JOIN UNNEST([
    STRUCT(0 AS variant, 1 AS units, NUMERIC '0' AS discount), (1, 1, NUMERIC '0'), (2, 2, NUMERIC '0'), (3, 3, NUMERIC '1.5')])
),
-- Orders are evenly spaced over three years, and each takes its choices from the digits of one hash of its number.
draws AS (
  SELECT
    n,
    ABS(FARM_FINGERPRINT(CAST(n AS STRING))) AS draw,
    DIV(({{.Count}} - n) * 94608000, {{.Count}}) AS age
  FROM UNNEST(GENERATE_ARRAY({{.First}}, {{.Last}})) AS n
),
orders AS (
  SELECT
    n,
    DATETIME_SUB({{datetime .Time}}, INTERVAL age SECOND) AS created,
    IF(age >= 86400, DATETIME_SUB({{datetime .Time}}, INTERVAL age - 86400 SECOND), NULL) AS shipped,
    age < 63072000 AS numbered,
    age >= 86400 AND MOD(draw, 37) = 0 AS refunded,
    MOD(DIV(draw, 100), 4) + 1 AS line_count,
    MOD(DIV(draw, 10000), 32) AS line1,
    MOD(DIV(draw, 1000000), 32) AS line2,
    MOD(DIV(draw, 100000000), 32) AS line3,
    MOD(DIV(draw, 10000000000), 32) AS line4,
    MOD(DIV(draw, 1000000000000), 100) AS percentile,
    MOD(DIV(draw, 100000000000000), 4) AS channel,
    MOD(draw, DIV({{.Count}}, 3) + 1) AS buyer
  FROM draws
)
SELECT
  DATE_TRUNC(DATE(created), WEEK),
  {{string .Merchant}},
  CONCAT({{string .Merchant}}, {{template "number" "n"}}),
  IF(shipped IS NULL, 'Shipping Department', 'Completed Order'),
  created,
  'USD',
  STRUCT(['CA', 'NY', 'TX', 'WA', 'GA'][OFFSET(MOD(buyer, 5))], 'US', CAST(MOD(buyer * 2654435761, 4294967291) AS STRING)),
  STRUCT(
    IF(MOD(buyer, 4) = 0, 'PayPal', 'Credit Card'),
    CASE WHEN percentile = 0 THEN TRUE WHEN numbered THEN FALSE END,
    ARRAY_CONCAT(IF(percentile >= 95, [STRUCT('Primary', created, FALSE)], []), [STRUCT('Primary', created, TRUE)])),
  STRUCT(STRUCT({{template "total"}})),
  ARRAY_CONCAT(
    [{{template "item" 1}}],
    IF(line_count > 1, [{{template "item" 2}}], []),
    IF(line_count > 2, [{{template "item" 3}}], []),
    IF(line_count > 3, [{{template "item" 4}}], [])),
  ARRAY_CONCAT(
    IF(percentile < 20, [STRUCT('WELCOME', 'WELCOME', 'PROMO', FALSE)], []),
    IF(percentile BETWEEN 15 AND 29, [STRUCT('FREESHIP', 'FREESHIP', 'SHIPPING', TRUE)], [])),
  [STRUCT('device', IF(MOD(percentile, 3) = 0, 'desktop', 'mobile'))],
  IF(MOD(percentile, 5) = 0, [STRUCT('gift')], []),
  IF(channel < 3, [STRUCT(
    DATETIME_SUB(created, INTERVAL 20 MINUTE),
    ['search', 'newsletter', 'social', 'direct'][OFFSET(channel)],
    IF(channel = 1, 'email', 'cpc'),
    IF(percentile < 50, 'new-roasts', 'brew-at-home'))], []),
  ARRAY_CONCAT(
    [STRUCT('Accounts Receivable', 'Shipping Department', created)],
    IF(shipped IS NULL, [], [STRUCT('Shipping Department', 'Completed Order', shipped)])),
  IFNULL(shipped, created),
  FALSE
FROM orders
JOIN lines AS l1 ON l1.line = line1
JOIN lines AS l2 ON l2.line = line2
JOIN lines AS l3 ON l3.line = line3
JOIN lines AS l4 ON l4.line = line4
