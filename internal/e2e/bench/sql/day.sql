{{/* Each version is a copy of an order as the day found it, with a new stage and new quantities. */}}
{{define "save" -}}
INSERT INTO `{{.Log}}`
SELECT o.* REPLACE (
  c.id AS order_id,
  IF(c.id = c.model, o.partition_date, DATE_TRUNC(DATE({{datetime .Start}}), WEEK)) AS partition_date,
  'Changed' AS current_stage,
  ARRAY(
    SELECT AS STRUCT i.* REPLACE (i.quantity + 1 AS quantity)
    FROM UNNEST(o.items) AS i WITH OFFSET AS position
    ORDER BY position) AS items,
  c.stamp AS RecordTime,
  c.is_delete AS IsDelete)
FROM UNNEST(ARRAY<STRUCT<id STRING, model STRING, stamp DATETIME, is_delete BOOL>>[
{{- range $i, $c := .Changes}}{{if $i}},{{end}}
  ({{text .ID}}, {{text .Model}}, {{datetime .Stamp}}, {{.IsDelete}})
{{- end}}]) AS c
JOIN `{{.Log}}` AS o ON o.order_id = c.model
WHERE o.RecordTime <= {{datetime .Start}};
{{- range .Changes}}{{if .Cleared}}
DELETE FROM `{{$.Log}}` WHERE order_id = {{text .ID}};
{{- end}}{{end}}
{{- end}}

{{define "weeks changed" -}}
SELECT COUNT(DISTINCT partition_date) FROM `{{.Log}}` WHERE RecordTime > {{datetime .Start}}
{{- end}}

{{define "watch" -}}
CREATE SCHEMA expected;
CREATE TABLE expected.watched AS SELECT order_id FROM UNNEST([{{texts .Orders}}]) AS order_id;
{{- end}}

{{define "expect" -}}
CREATE OR REPLACE TABLE expected.orders AS SELECT * FROM `{{.View}}` WHERE order_id IN ({{texts .Orders}})
{{- end}}

{{define "checksum" -}}
SELECT COUNT(*), SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT({{.Columns}}))) AS NUMERIC))
FROM {{.Relation}}
WHERE order_id IN (SELECT order_id FROM expected.watched)
{{- end}}

{{define "count others" -}}
SELECT COUNT(*) FROM {{.Relation}} WHERE order_id NOT IN (SELECT order_id FROM expected.watched)
{{- end}}
