-- The newest sale now comes to 1000, and cost 3 changes.
INSERT INTO `ultracart-dw-demo.ultracart_dw_streaming.uc_order_streaming`
SELECT * REPLACE (
  (SELECT AS STRUCT summary.* REPLACE ((SELECT AS STRUCT summary.total.* REPLACE (NUMERIC '1000' AS value)) AS total)) AS summary,
  DATETIME_ADD(RecordTime, INTERVAL 1 SECOND) AS RecordTime)
FROM `ultracart-dw-demo.ultracart_dw_streaming.uc_order_streaming`
WHERE order_id = 'DEMO-000000024'
ORDER BY RecordTime DESC
LIMIT 1;
UPDATE `demo-ads.raw.costs` SET cost = 9, updated_at = '2024-03-12 00:00:00+00' WHERE id = 3;
