INSERT INTO {{name .Log}}
SELECT
  o.* REPLACE (
    (SELECT AS STRUCT o.summary.* REPLACE (
      (SELECT AS STRUCT o.summary.total.* REPLACE (
        o.summary.total.value + o.items[OFFSET(0)].cost.value AS value
        {{- if .Store}}, o.summary.total.localized + o.items[OFFSET(0)].cost.value AS localized{{end}})) AS total
      {{- if .Store}},
      STRUCT(o.summary.subtotal.value + o.items[OFFSET(0)].cost.value AS value) AS subtotal
      {{- end}})) AS summary,
    ARRAY(
      SELECT AS STRUCT i.* REPLACE (
        i.quantity + IF(position = 0, 1, 0) AS quantity,
        STRUCT(i.total_cost_with_discount.value + IF(position = 0, i.cost.value, 0) AS value) AS total_cost_with_discount)
      FROM UNNEST(o.items) AS i WITH OFFSET AS position
      ORDER BY position) AS items),
  {{datetime .Time}},
  FALSE
FROM (
  SELECT *
  FROM {{name .View}}
  WHERE ARRAY_LENGTH(items) > 0
  ORDER BY FARM_FINGERPRINT(CONCAT(order_id, CAST({{datetime .Time}} AS STRING)))
  LIMIT {{.Count}}
) AS o
