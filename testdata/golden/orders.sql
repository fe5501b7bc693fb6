CREATE SCHEMA IF NOT EXISTS `your-project.ultracart_flat`
OPTIONS (location = 'US');

CREATE TABLE IF NOT EXISTS `your-project.ultracart_flat.load_state` (
  table_name           STRING NOT NULL,
  watermark            DATETIME NOT NULL  OPTIONS (description = 'The newest change that has been loaded'),
  updated_at           TIMESTAMP NOT NULL,
  bqflat_updated_at    TIMESTAMP          OPTIONS (description = 'Equals updated_at if bqflat wrote the row last'),
  bqflat_definition    STRING             OPTIONS (description = 'Identifies the definition that the table was loaded under'),
  bqflat_digests       ARRAY<STRUCT<part STRING, digest NUMERIC>>  OPTIONS (description = 'The source\'s partitions as they were loaded'),
  bqflat_view_digests  ARRAY<STRUCT<part STRING, digest NUMERIC>>  OPTIONS (description = 'The keys that the source\'s view had in each partition'),
  bqflat_keys          INT64              OPTIONS (description = 'How many keys the source\'s view had'),
  bqflat_rows          INT64              OPTIONS (description = 'How many rows the table was left with'),
  bqflat_source        STRING             OPTIONS (description = 'Whose rows the table holds'),
  bqflat_written_at    TIMESTAMP          OPTIONS (description = 'When the table\'s rows were last written'),
  bqflat_reloaded_at   TIMESTAMP          OPTIONS (description = 'When rows were last written that the digests do not account for'),
  bqflat_config        STRING             OPTIONS (description = 'Identifies the config that a model was built from'),
  bqflat_inputs        ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>  OPTIONS (description = 'When each input of a model had last been written, as the model was built'),
  bqflat_job           STRING             OPTIONS (description = 'The job that last wrote this row'),
  bqflat_view_version  STRING             OPTIONS (description = 'A hash of the SQL of the source\'s view'),
  bqflat_guard         STRUCT<filters BOOL, shows_unlogged BOOL, repeat_rate FLOAT64, left_out_digest NUMERIC, lost_keys ARRAY<INT64>>  OPTIONS (description = 'How the view is known to differ from its change log')
);

-- Leaves one row for each name, owed a full load. It keeps the watermark and what the row guard needs.
MERGE `your-project.ultracart_flat.load_state` AS stored
USING (
  SELECT table_name, MIN(watermark) AS oldest, MAX(bqflat_definition) AS definition, MAX(bqflat_source) AS owner, MAX(bqflat_keys) AS key_count, ANY_VALUE(bqflat_guard) AS guard
  FROM (SELECT * FROM UNNEST(['(bqflat lock)', 'orders', 'item_options', 'coupons', 'customers']) AS table_name) LEFT JOIN `your-project.ultracart_flat.load_state` USING (table_name)
  GROUP BY table_name
) AS voided ON FALSE
WHEN NOT MATCHED BY SOURCE AND stored.table_name IN UNNEST(['(bqflat lock)', 'orders', 'item_options', 'coupons', 'customers']) THEN DELETE
WHEN NOT MATCHED THEN INSERT (table_name, watermark, updated_at, bqflat_definition, bqflat_source, bqflat_keys, bqflat_guard)
  VALUES (voided.table_name, LEAST(IFNULL(oldest, DATETIME '1970-01-01'), CURRENT_DATETIME('UTC')), CURRENT_TIMESTAMP(), definition, owner, key_count, guard);

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.bqflat_save_state`(listed ARRAY<STRUCT<table_name STRING, updated_at TIMESTAMP, written_at TIMESTAMP, definition STRING>>, tables ARRAY<STRUCT<table_name STRING, definition STRING, config STRING, row_count INT64, is_written BOOL, is_reloaded BOOL, is_inspected BOOL, inputs ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>>>, digests ARRAY<STRUCT<table_name STRING, side STRING, part STRING, digest NUMERIC>>, source_state STRUCT<owner STRING, watermark DATETIME, key_count INT64, view_version STRING, guard STRUCT<filters BOOL, shows_unlogged BOOL, repeat_rate FLOAT64, left_out_digest NUMERIC, lost_keys ARRAY<INT64>>>)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version af5b64b7d781252d. [bqflat worker c0c468384c06208b]')
BEGIN
  -- Records what a transaction wrote, and fails if a state row is no longer as the caller listed it.
  -- The lock row is always updated. BigQuery locks by table, so of two overlapping runs only one commits.
  MERGE `your-project.ultracart_flat.load_state` AS stored
  USING (
    SELECT
      saved.*, source_state AS origin, IF(is_inspected, @@script.job_id, '(not inspected)') AS job,
      ARRAY(SELECT AS STRUCT part, digest FROM UNNEST(digests) AS d WHERE side = 'log' AND IFNULL(d.table_name = saved.table_name, TRUE)) AS log_digests,
      ARRAY(SELECT AS STRUCT part, digest FROM UNNEST(digests) AS d WHERE side = 'view' AND IFNULL(d.table_name = saved.table_name, TRUE)) AS view_digests
    FROM UNNEST(tables) AS saved
    UNION ALL
    SELECT CASE
      WHEN NOT EXISTS(SELECT 1 FROM `your-project.ultracart_flat.load_state` WHERE table_name = '(bqflat lock)')
        THEN ERROR('bqflat[not_applied] load_state has lost the row that keeps two runs apart.')
      WHEN EXISTS(
        SELECT * FROM UNNEST(listed) EXCEPT DISTINCT
        SELECT table_name, updated_at, bqflat_written_at, IF(bqflat_updated_at = updated_at, bqflat_definition, NULL)
        FROM (SELECT table_name FROM UNNEST(listed)) LEFT JOIN `your-project.ultracart_flat.load_state` USING (table_name)
      ) THEN ERROR('bqflat[state_changed] load_state is not as it was read, due to concurrent update.')
      ELSE '(bqflat lock)'
    END, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
  ) AS fresh
  ON stored.table_name = fresh.table_name
  WHEN MATCHED THEN UPDATE SET
    watermark = IFNULL(origin.watermark, stored.watermark), updated_at = CURRENT_TIMESTAMP(), bqflat_updated_at = CURRENT_TIMESTAMP(),
    bqflat_definition = fresh.definition, bqflat_config = fresh.config, bqflat_rows = fresh.row_count, bqflat_inputs = fresh.inputs,
    bqflat_digests = log_digests, bqflat_view_digests = view_digests, bqflat_source = origin.owner, bqflat_keys = origin.key_count,
    bqflat_guard = origin.guard, bqflat_view_version = IFNULL(origin.view_version, bqflat_view_version), bqflat_job = job,
    bqflat_written_at = IF(is_written, CURRENT_TIMESTAMP(), bqflat_written_at),
    bqflat_reloaded_at = IF(is_reloaded, CURRENT_TIMESTAMP(), bqflat_reloaded_at)
  WHEN NOT MATCHED THEN INSERT (
    table_name, watermark, updated_at, bqflat_updated_at, bqflat_definition, bqflat_config, bqflat_rows, bqflat_inputs, bqflat_digests,
    bqflat_view_digests, bqflat_source, bqflat_keys, bqflat_guard, bqflat_view_version, bqflat_job, bqflat_written_at, bqflat_reloaded_at
  ) VALUES (
    fresh.table_name, IFNULL(origin.watermark, DATETIME '1970-01-01'), CURRENT_TIMESTAMP(), CURRENT_TIMESTAMP(), fresh.definition, fresh.config,
    fresh.row_count, fresh.inputs, log_digests, view_digests, origin.owner, origin.key_count, origin.guard, origin.view_version,
    job, CURRENT_TIMESTAMP(), CURRENT_TIMESTAMP()
  );
END;

CREATE OR REPLACE TABLE FUNCTION `your-project.ultracart_flat.bqflat_read_state`(table_names ARRAY<STRING>)
OPTIONS (description = 'Written by bqflat: change the config and run bqflat apply. Version 964d1aa6bc486086. [bqflat worker 5a91f4a9dcafda0f]') AS
WITH
  -- The state that a refresh starts from. bqflat lists the same for free, and passes it in.
  stored AS (
    SELECT *, table_name IN UNNEST(table_names) AND (bqflat_updated_at = updated_at OR ARRAY_LENGTH(bqflat_digests) > 0) AS has_digests
    FROM `your-project.ultracart_flat.load_state` WHERE table_name IN UNNEST(table_names) OR bqflat_guard IS NOT NULL
  ),
  stored_digests AS (
    SELECT 'log' AS side, d.*, (SELECT COUNTIF(has_digests) FROM stored) AS table_count
    FROM stored CROSS JOIN UNNEST(bqflat_digests) AS d WHERE has_digests
    UNION ALL
    SELECT 'view', d.*, (SELECT COUNTIF(has_digests AND bqflat_keys IS NOT NULL) FROM stored)
    FROM stored CROSS JOIN UNNEST(bqflat_view_digests) AS d WHERE has_digests
  )
SELECT
  ARRAY(SELECT AS STRUCT
    table_name, updated_at, bqflat_written_at AS written_at, IF(bqflat_updated_at = updated_at, bqflat_definition, NULL) AS definition,
    bqflat_definition AS last_definition, bqflat_source AS owner, watermark, bqflat_rows AS row_count, bqflat_keys AS key_count,
    bqflat_view_version AS view_version, bqflat_guard AS guard FROM stored) AS tables,
  -- Digests travel as text, in entries 'side,partition,digest;'. Where the tables disagree, the partition gets none, and counts as changed.
  (SELECT IFNULL(STRING_AGG(entry, ''), '') FROM (
    SELECT side || ',' || part || ',' || IF(COUNT(*) = MAX(table_count) AND MIN(digest) = MAX(digest), CAST(MIN(digest) AS STRING), '') || ';' AS entry
    FROM stored_digests GROUP BY side, part)) AS digests,
  EXISTS(SELECT 1 FROM stored WHERE has_digests AND bqflat_keys IS NOT NULL) AS has_view_digests;

CREATE TABLE IF NOT EXISTS `your-project.ultracart_flat.orders` (
  merchant_id     STRING             OPTIONS (description = 'The store that took the order'),
  order_id        STRING NOT NULL    OPTIONS (description = 'The order number'),
  partition_date  DATE               OPTIONS (description = 'The Sunday that starts the week in which the order was placed'),
  current_stage   STRING             OPTIONS (description = 'Where the order stands now'),
  total           NUMERIC            OPTIONS (description = 'What the buyer paid for the order, in the store\'s currency'),
  order_day       DATE,
  units           NUMERIC
)
PARTITION BY partition_date
OPTIONS (description = 'One row for each of uc_orders. Kept up to date by bqflat.');

CREATE TABLE IF NOT EXISTS `your-project.ultracart_flat.item_options` (
  merchant_id                      STRING             OPTIONS (description = 'The store that took the order'),
  order_id                         STRING NOT NULL    OPTIONS (description = 'The order number'),
  partition_date                   DATE               OPTIONS (description = 'The Sunday that starts the week in which the order was placed'),
  item_position                    INT64 NOT NULL     OPTIONS (description = '0-based position in uc_orders.items'),
  option_position                  INT64 NOT NULL     OPTIONS (description = '0-based position in uc_orders.items.options'),
  merchant_item_id                 STRING             OPTIONS (description = 'The store\'s code for the product'),
  label                            STRING             OPTIONS (description = 'What the buyer was asked'),
  value                            STRING             OPTIONS (description = 'What the buyer chose'),
  cost_change_value                NUMERIC            OPTIONS (description = 'The surcharge in the store\'s currency'),
  cost_change_localized            NUMERIC            OPTIONS (description = 'The surcharge in the buyer\'s currency'),
  cost_change_localized_formatted  STRING             OPTIONS (description = 'The surcharge as the buyer saw it'),
  cost_change_exchange_rate        NUMERIC            OPTIONS (description = 'Units of the buyer\'s currency to one of the store\'s'),
  cost_change_currency_code        STRING             OPTIONS (description = 'The buyer\'s currency')
)
PARTITION BY partition_date
OPTIONS (description = 'One row for each of uc_orders.items.options. Kept up to date by bqflat.');

CREATE TABLE IF NOT EXISTS `your-project.ultracart_flat.coupons` (
  merchant_id            STRING             OPTIONS (description = 'The store that took the order'),
  order_id               STRING NOT NULL    OPTIONS (description = 'The order number'),
  partition_date         DATE               OPTIONS (description = 'The Sunday that starts the week in which the order was placed'),
  coupon_position        INT64 NOT NULL     OPTIONS (description = '0-based position in uc_orders.coupons'),
  coupon_code            STRING             OPTIONS (description = 'The code that the buyer entered'),
  base_coupon_code       STRING             OPTIONS (description = 'The coupon from which that code was issued'),
  accounting_code        STRING             OPTIONS (description = 'The account to which the discount is booked'),
  automatically_applied  BOOL               OPTIONS (description = 'True if the buyer did not have to enter it')
)
PARTITION BY partition_date
OPTIONS (description = 'One row for each of uc_orders.coupons. Kept up to date by bqflat.');

CREATE OR REPLACE TABLE FUNCTION `your-project.ultracart_flat.bqflat_rows_orders_401905c5`()
OPTIONS (description = 'Written by bqflat: change the config and run bqflat apply. Version 401905c54b0e89f6. [bqflat worker b63e30265871d8e5]') AS
SELECT
  uc_orders.merchant_id,
  uc_orders.order_id,
  uc_orders.partition_date,
  uc_orders.current_stage,
  uc_orders.summary.total.value AS total,
  DATE(TIMESTAMP(uc_orders.creation_dts), 'America/New_York') AS order_day,
  (SELECT SUM(quantity) FROM UNNEST(uc_orders.items)) AS units
FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders
WHERE (uc_orders.payment.test_order IS NOT TRUE);

CREATE OR REPLACE TABLE FUNCTION `your-project.ultracart_flat.bqflat_rows_item_options_6835f352`()
OPTIONS (description = 'Written by bqflat: change the config and run bqflat apply. Version 6835f3526d21822c. [bqflat worker f5855e934346baa8]') AS
SELECT
  uc_orders.merchant_id,
  uc_orders.order_id,
  uc_orders.partition_date,
  item_position,
  option_position,
  item.merchant_item_id,
  option.label,
  option.value,
  option.cost_change.value AS cost_change_value,
  option.cost_change.localized AS cost_change_localized,
  option.cost_change.localized_formatted AS cost_change_localized_formatted,
  option.cost_change.exchange_rate AS cost_change_exchange_rate,
  option.cost_change.currency_code AS cost_change_currency_code
FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders
CROSS JOIN UNNEST(uc_orders.items) AS item WITH OFFSET AS item_position
CROSS JOIN UNNEST(item.options) AS option WITH OFFSET AS option_position;

CREATE OR REPLACE TABLE FUNCTION `your-project.ultracart_flat.bqflat_rows_coupons_8c1c44aa`()
OPTIONS (description = 'Written by bqflat: change the config and run bqflat apply. Version 8c1c44aaa7528831. [bqflat worker 5bf2c78d6a15d4ac]') AS
SELECT
  uc_orders.merchant_id,
  uc_orders.order_id,
  uc_orders.partition_date,
  coupon_position,
  coupon.coupon_code,
  coupon.base_coupon_code,
  coupon.accounting_code,
  coupon.automatically_applied
FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders
CROSS JOIN UNNEST(uc_orders.coupons) AS coupon WITH OFFSET AS coupon_position;

CREATE OR REPLACE TABLE FUNCTION `your-project.ultracart_flat.bqflat_keys_uc_orders_1f379f9a`(as_of DATETIME)
OPTIONS (description = 'Written by bqflat: change the config and run bqflat apply. Version 1f379f9a1f178e10. [bqflat worker 7f3e12685b85e5dd]') AS
WITH
  -- Each key of uc_orders in each partition: what the change log says of it (up to as_of, if that is given), and how often the view shows it.
  log_keys AS (
    SELECT
      *, MAX(record_time) OVER (PARTITION BY row_key) AS newest_anywhere, MIN(record_time) OVER (PARTITION BY row_key) AS first_seen,
      COUNT(*) OVER (PARTITION BY row_key, record_time) AS tied_rows,
      COUNTIF(is_marker) OVER (PARTITION BY row_key, record_time) AS tied_markers
    FROM (
      SELECT IFNULL(CAST(partition_date AS STRING), 'NULL') AS partition_id, TO_JSON_STRING(STRUCT(merchant_id, order_id)) AS row_key, RecordTime AS record_time, IsDelete IS TRUE AS is_marker
      FROM `ultracart-dw-demo.ultracart_dw_streaming.uc_order_streaming` AS bqflat_log
    )
    WHERE as_of IS NULL OR record_time <= as_of
    QUALIFY ROW_NUMBER() OVER (PARTITION BY row_key, partition_id ORDER BY record_time DESC, is_marker) = 1
  ),
  view_keys AS (
    SELECT IFNULL(CAST(partition_date AS STRING), 'NULL') AS partition_id, TO_JSON_STRING(STRUCT(merchant_id, order_id)) AS row_key, COUNT(*) AS view_rows
    FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS bqflat_view
    GROUP BY 1, 2
  )
SELECT
  partition_id, row_key, FARM_FINGERPRINT(row_key) AS key_hash, record_time, first_seen, tied_rows, view_rows,
  record_time = newest_anywhere AND tied_markers = 0 AS is_live,
  record_time = newest_anywhere AND tied_markers = 0 AND MAX(view_rows) OVER (PARTITION BY row_key) IS NULL AS is_left_out,
  view_rows > 0 AND is_marker IS NOT FALSE AS is_unlogged,
  -- This depends on no clock, so late rows, wrong clocks and cleared delete markers all show in it.
  IF(NOT is_marker, FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(row_key, record_time AS stamp, newest_anywhere, tied_rows, tied_markers))), NULL) AS log_hash
FROM log_keys FULL JOIN view_keys USING (partition_id, row_key);

CREATE OR REPLACE TABLE FUNCTION `your-project.ultracart_flat.bqflat_digests_uc_orders_2a738432`(since DATETIME, lost_keys ARRAY<INT64>)
OPTIONS (description = 'Written by bqflat: change the config and run bqflat apply. Version 2a738432b75ee363. [bqflat worker eb066833cd9f5e4e]') AS
WITH
  -- The digests of each partition of uc_orders, and the counts of keys that the row guard needs.
  partitions AS (
    SELECT
      partition_id, SUM(CAST(log_hash AS NUMERIC)) AS log_digest, SUM(CAST(key_hash AS NUMERIC) * view_rows) AS view_digest,
      SUM(view_rows) AS view_rows, COUNT(view_rows) AS view_keys, COUNTIF(is_live) AS log_keys,
      COUNTIF(record_time > since AND first_seen <= since AND view_rows > 0) AS edited_keys, COUNTIF(is_left_out) AS left_out_keys, COUNTIF(is_unlogged) AS unlogged_keys,
      SUM(IF(is_left_out, CAST(key_hash AS NUMERIC), NULL)) AS left_out_digest,
      SUM(IF(is_left_out AND record_time <= since, CAST(key_hash AS NUMERIC), NULL)) AS unedited_left_out_digest,
      ARRAY_AGG(IF(is_left_out AND key_hash IN UNNEST(lost_keys), key_hash, NULL) IGNORE NULLS) AS still_lost,
      ARRAY_AGG(IF(first_seen > since AND view_rows > 0, key_hash, NULL) IGNORE NULLS) AS new_keys,
      MAX(IF(record_time <= CURRENT_DATETIME('UTC'), record_time, NULL)) AS watermark
    FROM `your-project.ultracart_flat.bqflat_keys_uc_orders_1f379f9a`(NULL)
    GROUP BY partition_id
  )
SELECT
  IFNULL(STRING_AGG('log,' || partition_id || ',' || CAST(log_digest AS STRING) || ';', ''), '')
    || IFNULL(STRING_AGG('view,' || partition_id || ',' || CAST(view_digest AS STRING) || ';', ''), '') AS digests,
  IFNULL(ARRAY_CONCAT_AGG(still_lost), []) AS still_lost,
  IF(SUM(ARRAY_LENGTH(new_keys)) BETWEEN 1 AND 20000, ARRAY_CONCAT_AGG(new_keys), []) AS new_keys,
  STRUCT(
    IFNULL(SUM(view_rows), 0), IFNULL(SUM(view_keys), 0), IFNULL(SUM(log_keys), 0), IFNULL(SUM(edited_keys), 0), IFNULL(SUM(left_out_keys), 0),
    IFNULL(SUM(unlogged_keys), 0), SUM(left_out_digest), SUM(unedited_left_out_digest), IFNULL(MAX(watermark), DATETIME '1970-01-01')
  ) AS source_stats
FROM partitions;

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.bqflat_load_uc_orders`(table_names ARRAY<STRING>, full_reload BOOL, redo ARRAY<STRING>, state STRUCT<tables ARRAY<STRUCT<table_name STRING, updated_at TIMESTAMP, written_at TIMESTAMP, definition STRING, last_definition STRING, owner STRING, watermark DATETIME, row_count INT64, key_count INT64, view_version STRING, guard STRUCT<filters BOOL, shows_unlogged BOOL, repeat_rate FLOAT64, left_out_digest NUMERIC, lost_keys ARRAY<INT64>>>>, digests STRING, has_view_digests BOOL>, current_view_version STRING, is_inspected BOOL, was_verified BOOL, edited_tables ARRAY<STRING>, compare_keys BOOL)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version f3a3fd7bc2a727bc. [bqflat worker e6b86321cdc3b9bf]')
BEGIN
  -- Brings the named tables up to date with uc_orders, all or nothing: an error rolls the transaction back.
  -- redo names partitions to rewrite even if they have not changed, or is ['all'].
  -- The named tables, each with a hash of what it holds, a hash of its YAML, and its state row.
  DECLARE tables DEFAULT ARRAY(
    SELECT AS STRUCT
      *, IFNULL(definition = current_definition, FALSE) AS is_loaded, IFNULL(view_version != current_view_version, FALSE) AS has_new_view,
      IFNULL(last_definition = current_definition, FALSE) AS has_same_definition, 0 AS rows_before, 0 AS rows_deleted, 0 AS rows_inserted
    FROM (SELECT 'orders' AS table_name, '9f3dd5ab1161ec66' AS current_definition, 'c806d7a5f2185e32' AS config, TRUE AS is_guarded
      UNION ALL SELECT 'item_options' AS table_name, '70570dc3cdc30a9e' AS current_definition, '28a942f029d3c594' AS config, TRUE AS is_guarded
      UNION ALL SELECT 'coupons' AS table_name, '76cd83a7782140bb' AS current_definition, '93c769f941053081' AS config, TRUE AS is_guarded)
    LEFT JOIN (SELECT * FROM UNNEST(state.tables)) USING (table_name)
    WHERE table_name IN UNNEST(table_names)
    QUALIFY ROW_NUMBER() OVER (PARTITION BY table_name ORDER BY is_loaded DESC, updated_at DESC) = 1
  );
  DECLARE listed DEFAULT ARRAY(SELECT AS STRUCT table_name, updated_at, written_at, definition FROM UNNEST(tables));
  DECLARE changed_partitions, to_reload, to_write ARRAY<STRING>;
  DECLARE bqflat_warnings ARRAY<STRUCT<table_name STRING, message STRING>> DEFAULT [];
  DECLARE since DEFAULT (SELECT MIN(NULLIF(watermark, DATETIME '1970-01-01')) FROM UNNEST(tables));
  -- The row guard goes by what the last accepted load found. A full reload accepts the view as it is.
  DECLARE is_guarding DEFAULT full_reload IS NOT TRUE AND EXISTS(SELECT 1 FROM UNNEST(tables) WHERE is_guarded);
  DECLARE accepted DEFAULT (SELECT AS STRUCT key_count, guard.* FROM UNNEST(state.tables)
    WHERE is_guarding AND table_name IN UNNEST(['orders', 'item_options', 'coupons']) AND owner = 'ultracart-dw-demo.uc_orders' AND key_count IS NOT NULL
    ORDER BY table_name IN UNNEST(table_names) DESC, updated_at DESC LIMIT 1);
  DECLARE source_stats STRUCT<view_rows INT64, view_keys INT64, log_keys INT64, edited_keys INT64, left_out_keys INT64,
    unlogged_keys INT64, left_out_digest NUMERIC, unedited_left_out_digest NUMERIC, watermark DATETIME>;
  DECLARE next_guard STRUCT<filters BOOL, shows_unlogged BOOL, repeat_rate FLOAT64, left_out_digest NUMERIC, lost_keys ARRAY<INT64>>;
  DECLARE lost_keys, bqflat_new_keys ARRAY<INT64>;
  DECLARE expected_keys, previous_keys, missing, extra, bqflat_old_rows, bqflat_may_gain, bqflat_may_lose INT64;
  DECLARE digests, problem, drift, changed_dates_sql STRING;
  DECLARE bqflat_changed ARRAY<DATE>;
  DECLARE bqflat_reload, bqflat_null_changed BOOL;

  -- 1. Find the partitions that changed, which reads only keys, and count each table's rows, which is free.
  BEGIN TRANSACTION;
  SET (digests, lost_keys, bqflat_new_keys, source_stats) = (SELECT AS STRUCT * FROM `your-project.ultracart_flat.bqflat_digests_uc_orders_2a738432`(since, accepted.lost_keys));
  SET changed_partitions = ARRAY(SELECT DISTINCT SPLIT(entry)[OFFSET(1)] AS part
    FROM UNNEST(REGEXP_EXTRACT_ALL(digests || state.digests, '[^;]+')) AS entry
    WHERE STARTS_WITH(entry, 'log') OR state.has_view_digests GROUP BY entry HAVING COUNT(*) = 1);
  IF ARRAY_LENGTH(tables) = 3 THEN
    SET tables = ARRAY(SELECT AS STRUCT * REPLACE (CASE table_name
      WHEN 'orders' THEN (SELECT COUNT(*) FROM `your-project.ultracart_flat.orders`)
      WHEN 'item_options' THEN (SELECT COUNT(*) FROM `your-project.ultracart_flat.item_options`)
      WHEN 'coupons' THEN (SELECT COUNT(*) FROM `your-project.ultracart_flat.coupons`)
    END AS rows_before) FROM UNNEST(tables));
  ELSE
    IF 'orders' IN UNNEST(table_names) THEN
      SET tables = ARRAY(SELECT AS STRUCT * REPLACE (IF(table_name = 'orders', (SELECT COUNT(*) FROM `your-project.ultracart_flat.orders`), rows_before) AS rows_before) FROM UNNEST(tables));
    END IF;
    IF 'item_options' IN UNNEST(table_names) THEN
      SET tables = ARRAY(SELECT AS STRUCT * REPLACE (IF(table_name = 'item_options', (SELECT COUNT(*) FROM `your-project.ultracart_flat.item_options`), rows_before) AS rows_before) FROM UNNEST(tables));
    END IF;
    IF 'coupons' IN UNNEST(table_names) THEN
      SET tables = ARRAY(SELECT AS STRUCT * REPLACE (IF(table_name = 'coupons', (SELECT COUNT(*) FROM `your-project.ultracart_flat.coupons`), rows_before) AS rows_before) FROM UNNEST(tables));
    END IF;
  END IF;
  -- A table is reloaded if its definition or the view's SQL is new, or someone else has written it.
  SET to_reload = ARRAY(SELECT table_name FROM UNNEST(tables)
    WHERE full_reload OR 'all' IN UNNEST(redo) OR NOT is_loaded OR has_new_view OR rows_before != row_count);

  -- 2. The row guard. Where rows may be about to leave for no reason, compare each key's rows with the new ones.
  SET compare_keys = is_guarding AND (compare_keys OR ARRAY_LENGTH(redo) > 0 OR EXISTS(SELECT 1 FROM UNNEST(tables)
    WHERE has_new_view OR (rows_before > 0 AND (NOT is_loaded OR rows_before != row_count))
      OR (accepted.filters IS NOT FALSE AND guard.filters IS NOT FALSE AND guard.left_out_digest IS DISTINCT FROM source_stats.unedited_left_out_digest)));
  IF compare_keys THEN
    CREATE TEMP TABLE bqflat_differences (table_name STRING, partition_id STRING, row_key STRING, old_rows INT64, new_rows INT64);
    IF 'orders' IN UNNEST(table_names) THEN
      INSERT INTO bqflat_differences
      SELECT 'orders', IFNULL(CAST(partition_date AS STRING), 'NULL'), TO_JSON_STRING(STRUCT(merchant_id, order_id)), COUNTIF(bqflat_is_old), COUNTIF(NOT bqflat_is_old)
      FROM (
        SELECT TRUE AS bqflat_is_old, merchant_id, order_id, partition_date FROM `your-project.ultracart_flat.orders` AS bqflat_flat
        UNION ALL SELECT FALSE, merchant_id, order_id, partition_date FROM `your-project.ultracart_flat.bqflat_rows_orders_401905c5`() AS bqflat_new
      ) AS bqflat_row
      GROUP BY 2, 3 HAVING COUNTIF(bqflat_is_old) != COUNTIF(NOT bqflat_is_old);
    END IF;
    IF 'item_options' IN UNNEST(table_names) THEN
      INSERT INTO bqflat_differences
      SELECT 'item_options', IFNULL(CAST(partition_date AS STRING), 'NULL'), TO_JSON_STRING(STRUCT(merchant_id, order_id)), COUNTIF(bqflat_is_old), COUNTIF(NOT bqflat_is_old)
      FROM (
        SELECT TRUE AS bqflat_is_old, merchant_id, order_id, partition_date FROM `your-project.ultracart_flat.item_options` AS bqflat_flat
        UNION ALL SELECT FALSE, merchant_id, order_id, partition_date FROM `your-project.ultracart_flat.bqflat_rows_item_options_6835f352`() AS bqflat_new
      ) AS bqflat_row
      GROUP BY 2, 3 HAVING COUNTIF(bqflat_is_old) != COUNTIF(NOT bqflat_is_old);
    END IF;
    IF 'coupons' IN UNNEST(table_names) THEN
      INSERT INTO bqflat_differences
      SELECT 'coupons', IFNULL(CAST(partition_date AS STRING), 'NULL'), TO_JSON_STRING(STRUCT(merchant_id, order_id)), COUNTIF(bqflat_is_old), COUNTIF(NOT bqflat_is_old)
      FROM (
        SELECT TRUE AS bqflat_is_old, merchant_id, order_id, partition_date FROM `your-project.ultracart_flat.coupons` AS bqflat_flat
        UNION ALL SELECT FALSE, merchant_id, order_id, partition_date FROM `your-project.ultracart_flat.bqflat_rows_coupons_8c1c44aa`() AS bqflat_new
      ) AS bqflat_row
      GROUP BY 2, 3 HAVING COUNTIF(bqflat_is_old) != COUNTIF(NOT bqflat_is_old);
    END IF;
    SET (lost_keys, problem) = (
      WITH
        -- A late edit has an old stamp. It changes a partition's digest, even over the log's rows up to the watermark.
        edited_late AS (
          SELECT SPLIT(entry)[OFFSET(1)] AS part FROM UNNEST(REGEXP_EXTRACT_ALL(digests || state.digests, 'log[^;]+')) AS entry GROUP BY entry HAVING COUNT(*) = 1
          EXCEPT DISTINCT SELECT partition_id FROM `your-project.ultracart_flat.bqflat_keys_uc_orders_1f379f9a`(since) GROUP BY partition_id
          HAVING STRPOS(state.digests, 'log,' || partition_id || ',' || CAST(SUM(CAST(log_hash AS NUMERIC)) AS STRING) || ';') > 0
        ),
        unedited AS (
          SELECT *, GREATEST(IFNULL(rows_before - row_count, 0), 0) AS added_by_hand, partition_id IN (SELECT part FROM edited_late) AS may_be_edited
          FROM bqflat_differences JOIN `your-project.ultracart_flat.bqflat_keys_uc_orders_1f379f9a`(NULL) USING (partition_id, row_key) JOIN (SELECT * FROM UNNEST(tables)) USING (table_name)
          WHERE is_live AND (record_time <= since) IS NOT FALSE AND tied_rows = 1
        ),
        -- A view that stops repeating a key leaves it some rows. Rows that were missing may come back, and a repair may add rows.
        unexplained AS (
          SELECT table_name, SUM(old_rows - new_rows) AS lost_rows, COUNTIF(new_rows = 0) - MAX(added_by_hand) AS emptied_keys,
            SUM(IF(table_name IN UNNEST(to_reload) OR was_verified OR ARRAY_LENGTH(redo) > 0 OR may_be_edited OR view_rows > 1 OR old_rows = 0, 0, GREATEST(new_rows - old_rows, 0))) AS gained_rows
          FROM unedited WHERE has_same_definition AND NOT is_left_out GROUP BY table_name
          HAVING gained_rows > 0 OR SUM(IF(may_be_edited OR (new_rows > 0 AND partition_id IN UNNEST(changed_partitions)), 0, old_rows - new_rows)) > MAX(added_by_hand)
            OR (emptied_keys > 1 AND (emptied_keys >= GREATEST(10, source_stats.view_keys / 100) OR emptied_keys * 2 > source_stats.view_keys))
        )
      SELECT AS STRUCT
        ARRAY(SELECT key_hash FROM unedited WHERE is_left_out UNION DISTINCT SELECT * FROM UNNEST(lost_keys) LIMIT 100000),
        (SELECT MIN(FORMAT('%s would %s rows under keys that have not changed.', table_name, IF(gained_rows > 0, FORMAT('gain %d', gained_rows), FORMAT('lose %d', lost_rows)))) FROM unexplained)
    );
    DROP TABLE bqflat_differences;
  END IF;
  -- The view should agree with its log. One that is known to filter is judged only by the keys that it had and lost.
  SET next_guard = (
    IFNULL(accepted.filters, source_stats.left_out_keys > ARRAY_LENGTH(lost_keys)),
    accepted.shows_unlogged IS NOT FALSE AND source_stats.unlogged_keys > 0,
    IF(source_stats.view_rows = source_stats.view_keys, 0,
      IFNULL(accepted.repeat_rate, GREATEST(LEAST(source_stats.view_rows, IFNULL(accepted.key_count, source_stats.view_rows)) / source_stats.view_keys - 1, 0))),
    source_stats.left_out_digest, IF(accepted.filters IS FALSE, [], lost_keys)
  );
  SET expected_keys = IF(next_guard.filters, source_stats.view_keys + ARRAY_LENGTH(lost_keys), source_stats.log_keys);
  SET previous_keys = CAST(accepted.key_count / (1 + IFNULL(accepted.repeat_rate, 0)) AS INT64);
  SET missing = IF(next_guard.filters, ARRAY_LENGTH(lost_keys), source_stats.left_out_keys);
  SET extra = IF(next_guard.shows_unlogged, 0, source_stats.unlogged_keys)
    + GREATEST(source_stats.view_rows - CAST(source_stats.view_keys * (1 + 2 * next_guard.repeat_rate) AS INT64), 0);
  SET drift = FORMAT('%s should have %d keys, by its change log. It lacks %d of them, and has %d rows too many.', 'ultracart-dw-demo.ultracart_dw.uc_orders', expected_keys, missing, extra);
  IF is_guarding AND source_stats.view_rows = 0 AND source_stats.log_keys > 0 AND accepted.filters IS NOT TRUE AND IFNULL(accepted.key_count, 1) > 0 THEN
    RAISE USING MESSAGE = FORMAT('bqflat[row_guard] %s has no rows, while its change log has %d live keys.', 'ultracart-dw-demo.ultracart_dw.uc_orders', source_stats.log_keys);
  ELSEIF is_guarding AND source_stats.view_keys * 2 < previous_keys AND previous_keys - source_stats.view_keys >= 10 THEN
    RAISE USING MESSAGE = FORMAT('bqflat[row_guard] %s has lost most of its keys: it has %d of %d.', 'ultracart-dw-demo.ultracart_dw.uc_orders', source_stats.view_keys, previous_keys);
  ELSEIF problem IS NOT NULL OR (is_guarding AND (((missing + extra) >= GREATEST(10, expected_keys / 100) OR (missing + extra) * 2 > expected_keys)
    OR ARRAY_LENGTH(next_guard.lost_keys) >= 1000)) THEN
    RAISE USING MESSAGE = 'bqflat[row_guard] ' || IFNULL(problem, drift);
  END IF;

  -- 3. Choose the partitions to write, and lock before a full load, so that BigQuery aborts a concurrent run and not this expensive one.
  SET (to_write, bqflat_changed, bqflat_null_changed, changed_dates_sql) = (
    SELECT AS STRUCT IF(COUNT(*) > 0, table_names, to_reload), ARRAY_AGG(DISTINCT value IGNORE NULLS), COUNTIF(part = 'NULL') > 0,
      '(' || STRING_AGG(DISTINCT "'" || CAST(value AS STRING) || "'", ', ') || ')'
    FROM (SELECT part, CAST(NULLIF(NULLIF(part, 'NULL'), 'all') AS DATE) AS value FROM UNNEST(ARRAY_CONCAT(changed_partitions, IFNULL(redo, []))) AS part)
  );
  IF ARRAY_LENGTH(to_reload) > 0 THEN
    CALL `your-project.ultracart_flat.bqflat_save_state`(listed, [], [], NULL);
  END IF;

  -- 4. Delete the old rows of orders.
  IF 'orders' IN UNNEST(to_reload) THEN
    TRUNCATE TABLE `your-project.ultracart_flat.orders`;
  ELSEIF 'orders' IN UNNEST(to_write) AND changed_dates_sql IS NOT NULL THEN -- BigQuery drops whole partitions for free if they are literals
    EXECUTE IMMEDIATE 'DELETE FROM `your-project.ultracart_flat.orders` AS bqflat_flat WHERE partition_date IN ' || changed_dates_sql;
  END IF;
  IF bqflat_null_changed AND 'orders' IN UNNEST(to_write) AND 'orders' NOT IN UNNEST(to_reload) THEN
    DELETE FROM `your-project.ultracart_flat.orders` AS bqflat_flat WHERE partition_date IS NULL;
  END IF;
  -- 4. Delete the old rows of item_options.
  IF 'item_options' IN UNNEST(to_reload) THEN
    TRUNCATE TABLE `your-project.ultracart_flat.item_options`;
  ELSEIF 'item_options' IN UNNEST(to_write) AND changed_dates_sql IS NOT NULL THEN -- BigQuery drops whole partitions for free if they are literals
    EXECUTE IMMEDIATE 'DELETE FROM `your-project.ultracart_flat.item_options` AS bqflat_flat WHERE partition_date IN ' || changed_dates_sql;
  END IF;
  IF bqflat_null_changed AND 'item_options' IN UNNEST(to_write) AND 'item_options' NOT IN UNNEST(to_reload) THEN
    DELETE FROM `your-project.ultracart_flat.item_options` AS bqflat_flat WHERE partition_date IS NULL;
  END IF;
  -- 4. Delete the old rows of coupons.
  IF 'coupons' IN UNNEST(to_reload) THEN
    TRUNCATE TABLE `your-project.ultracart_flat.coupons`;
  ELSEIF 'coupons' IN UNNEST(to_write) AND changed_dates_sql IS NOT NULL THEN -- BigQuery drops whole partitions for free if they are literals
    EXECUTE IMMEDIATE 'DELETE FROM `your-project.ultracart_flat.coupons` AS bqflat_flat WHERE partition_date IN ' || changed_dates_sql;
  END IF;
  IF bqflat_null_changed AND 'coupons' IN UNNEST(to_write) AND 'coupons' NOT IN UNNEST(to_reload) THEN
    DELETE FROM `your-project.ultracart_flat.coupons` AS bqflat_flat WHERE partition_date IS NULL;
  END IF;
  IF ARRAY_LENGTH(to_write) > 0 THEN -- a key that is deleted or comes late may have 10 rows, and an edit may add one
    IF ARRAY_LENGTH(tables) = 3 THEN
      SET tables = ARRAY(SELECT AS STRUCT * REPLACE (rows_before - CASE table_name
        WHEN 'orders' THEN (SELECT COUNT(*) FROM `your-project.ultracart_flat.orders`)
        WHEN 'item_options' THEN (SELECT COUNT(*) FROM `your-project.ultracart_flat.item_options`)
        WHEN 'coupons' THEN (SELECT COUNT(*) FROM `your-project.ultracart_flat.coupons`)
      END AS rows_deleted) FROM UNNEST(tables));
    ELSE
      IF 'orders' IN UNNEST(table_names) THEN
        SET tables = ARRAY(SELECT AS STRUCT * REPLACE (IF(table_name = 'orders', rows_before - (SELECT COUNT(*) FROM `your-project.ultracart_flat.orders`), rows_deleted) AS rows_deleted) FROM UNNEST(tables));
      END IF;
      IF 'item_options' IN UNNEST(table_names) THEN
        SET tables = ARRAY(SELECT AS STRUCT * REPLACE (IF(table_name = 'item_options', rows_before - (SELECT COUNT(*) FROM `your-project.ultracart_flat.item_options`), rows_deleted) AS rows_deleted) FROM UNNEST(tables));
      END IF;
      IF 'coupons' IN UNNEST(table_names) THEN
        SET tables = ARRAY(SELECT AS STRUCT * REPLACE (IF(table_name = 'coupons', rows_before - (SELECT COUNT(*) FROM `your-project.ultracart_flat.coupons`), rows_deleted) AS rows_deleted) FROM UNNEST(tables));
      END IF;
    END IF;
    SET bqflat_may_lose = 10 * GREATEST(IFNULL(accepted.key_count, 0) + ARRAY_LENGTH(bqflat_new_keys) - source_stats.view_rows, 0);
    SET bqflat_may_gain = 10 * GREATEST(source_stats.view_rows - ARRAY_LENGTH(bqflat_new_keys) - IFNULL(accepted.key_count, 0), 0) + source_stats.edited_keys;
  END IF;

  -- 5. Insert the new rows of orders.
  IF 'orders' IN UNNEST(to_write) THEN
    SET bqflat_reload = 'orders' IN UNNEST(to_reload);
    SET bqflat_old_rows = (SELECT IF(is_guarding AND NOT compare_keys, rows_deleted, 0) FROM UNNEST(tables) WHERE table_name = 'orders');
    INSERT INTO `your-project.ultracart_flat.orders` (
      merchant_id, order_id, partition_date, current_stage, total, order_day, units)
    WITH bqflat_rows AS (
      SELECT * FROM `your-project.ultracart_flat.bqflat_rows_orders_401905c5`() AS bqflat_row
      WHERE bqflat_reload OR (partition_date IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND partition_date IS NULL))
    )
    -- Arrays may be empty or doubled while their key is there. Insert nothing if that may be why the old keys have more or fewer rows.
    SELECT * FROM bqflat_rows WHERE bqflat_old_rows = 0 OR (
      SELECT (gained = 0 AND bqflat_may_lose = 0) OR (gained BETWEEN -(bqflat_may_lose + bqflat_may_gain) AND bqflat_may_gain AND keys_without_rows NOT BETWEEN 1 AND bqflat_may_gain - gained
        AND (repeated_rows NOT BETWEEN 1 AND bqflat_may_lose + gained OR (gained < 0 AND doubled_keys = 0)))
      FROM (
        SELECT SUM(IF(key_hash IN UNNEST(bqflat_new_keys), 0, row_count)) - bqflat_old_rows AS gained,
          COUNTIF(distinct_rows BETWEEN 2 AND row_count / 2) AS doubled_keys, SUM(row_count - distinct_rows) AS repeated_rows,
          (SELECT COUNT(*) FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS bqflat_view
            WHERE bqflat_reload OR (partition_date IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND partition_date IS NULL))) - COUNT(*) AS keys_without_rows
        FROM (
          SELECT FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(merchant_id, order_id))) AS key_hash, COUNT(*) AS row_count, COUNT(DISTINCT TO_JSON_STRING(bqflat_row)) AS distinct_rows
          FROM (SELECT * FROM bqflat_rows) AS bqflat_row GROUP BY 1)
      )
    );
    SET tables = ARRAY(SELECT AS STRUCT * REPLACE (IF(table_name = 'orders', @@row_count, rows_inserted) AS rows_inserted) FROM UNNEST(tables));
  END IF;

  -- 5. Insert the new rows of item_options.
  IF 'item_options' IN UNNEST(to_write) THEN
    SET bqflat_reload = 'item_options' IN UNNEST(to_reload);
    SET bqflat_old_rows = (SELECT IF(is_guarding AND NOT compare_keys, rows_deleted, 0) FROM UNNEST(tables) WHERE table_name = 'item_options');
    INSERT INTO `your-project.ultracart_flat.item_options` (
      merchant_id, order_id, partition_date, item_position, option_position, merchant_item_id, label, value, cost_change_value,
      cost_change_localized, cost_change_localized_formatted, cost_change_exchange_rate, cost_change_currency_code)
    WITH bqflat_rows AS (
      SELECT * FROM `your-project.ultracart_flat.bqflat_rows_item_options_6835f352`() AS bqflat_row
      WHERE bqflat_reload OR (partition_date IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND partition_date IS NULL))
    )
    -- Arrays may be empty or doubled while their key is there. Insert nothing if that may be why the old keys have more or fewer rows.
    SELECT * FROM bqflat_rows WHERE bqflat_old_rows = 0 OR (
      SELECT (gained = 0 AND bqflat_may_lose = 0) OR (gained BETWEEN -bqflat_may_lose AND bqflat_may_gain AND keys_without_rows NOT BETWEEN 1 AND bqflat_may_gain - gained
        AND (repeated_rows NOT BETWEEN 1 AND bqflat_may_lose + gained OR (gained < 0 AND doubled_keys = 0)))
      FROM (
        SELECT SUM(IF(key_hash IN UNNEST(bqflat_new_keys), 0, row_count)) - bqflat_old_rows AS gained,
          COUNTIF(distinct_rows BETWEEN 2 AND row_count / 2) AS doubled_keys, SUM(row_count - distinct_rows) AS repeated_rows,
          (SELECT COUNT(*) FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS bqflat_view
            WHERE bqflat_reload OR (partition_date IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND partition_date IS NULL))) - COUNT(*) AS keys_without_rows
        FROM (
          SELECT FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(merchant_id, order_id))) AS key_hash, COUNT(*) AS row_count, COUNT(DISTINCT TO_JSON_STRING(bqflat_row)) AS distinct_rows
          FROM (SELECT * EXCEPT (item_position, option_position) FROM bqflat_rows) AS bqflat_row GROUP BY 1)
      )
    );
    SET tables = ARRAY(SELECT AS STRUCT * REPLACE (IF(table_name = 'item_options', @@row_count, rows_inserted) AS rows_inserted) FROM UNNEST(tables));
  END IF;

  -- 5. Insert the new rows of coupons.
  IF 'coupons' IN UNNEST(to_write) THEN
    SET bqflat_reload = 'coupons' IN UNNEST(to_reload);
    SET bqflat_old_rows = (SELECT IF(is_guarding AND NOT compare_keys, rows_deleted, 0) FROM UNNEST(tables) WHERE table_name = 'coupons');
    INSERT INTO `your-project.ultracart_flat.coupons` (
      merchant_id, order_id, partition_date, coupon_position, coupon_code, base_coupon_code, accounting_code,
      automatically_applied)
    WITH bqflat_rows AS (
      SELECT * FROM `your-project.ultracart_flat.bqflat_rows_coupons_8c1c44aa`() AS bqflat_row
      WHERE bqflat_reload OR (partition_date IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND partition_date IS NULL))
    )
    -- Arrays may be empty or doubled while their key is there. Insert nothing if that may be why the old keys have more or fewer rows.
    SELECT * FROM bqflat_rows WHERE bqflat_old_rows = 0 OR (
      SELECT (gained = 0 AND bqflat_may_lose = 0) OR (gained BETWEEN -bqflat_may_lose AND bqflat_may_gain AND keys_without_rows NOT BETWEEN 1 AND bqflat_may_gain - gained
        AND (repeated_rows NOT BETWEEN 1 AND bqflat_may_lose + gained OR (gained < 0 AND doubled_keys = 0)))
      FROM (
        SELECT SUM(IF(key_hash IN UNNEST(bqflat_new_keys), 0, row_count)) - bqflat_old_rows AS gained,
          COUNTIF(distinct_rows BETWEEN 2 AND row_count / 2) AS doubled_keys, SUM(row_count - distinct_rows) AS repeated_rows,
          (SELECT COUNT(*) FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS bqflat_view
            WHERE bqflat_reload OR (partition_date IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND partition_date IS NULL))) - COUNT(*) AS keys_without_rows
        FROM (
          SELECT FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(merchant_id, order_id))) AS key_hash, COUNT(*) AS row_count, COUNT(DISTINCT TO_JSON_STRING(bqflat_row)) AS distinct_rows
          FROM (SELECT * EXCEPT (coupon_position) FROM bqflat_rows) AS bqflat_row GROUP BY 1)
      )
    );
    SET tables = ARRAY(SELECT AS STRUCT * REPLACE (IF(table_name = 'coupons', @@row_count, rows_inserted) AS rows_inserted) FROM UNNEST(tables));
  END IF;

  SET problem = (SELECT MIN(FORMAT('%s would lose %d rows and get %d back.', table_name, row_count + rows_inserted - rows_after, rows_inserted))
    FROM (SELECT *, rows_before - rows_deleted + rows_inserted AS rows_after FROM UNNEST(tables) WHERE table_name IN UNNEST(['item_options', 'coupons']))
    WHERE is_loaded AND rows_after * 2 < row_count AND row_count + rows_inserted - rows_after >= IF(rows_after = 0, 10, 1000));
  -- If a table got no rows where some were due, start again and compare keys.
  IF is_guarding AND NOT compare_keys AND EXISTS(SELECT 1 FROM UNNEST(tables) WHERE is_guarded AND table_name IN UNNEST(to_write)
    AND rows_inserted = 0 AND (rows_deleted > 0 OR rows_before * 2 > source_stats.view_rows)) THEN
    ROLLBACK TRANSACTION;
    CALL `your-project.ultracart_flat.bqflat_load_uc_orders`(table_names, full_reload, redo, state, current_view_version, is_inspected, was_verified, edited_tables, TRUE);
  ELSEIF is_guarding AND problem IS NOT NULL THEN
    RAISE USING MESSAGE = 'bqflat[row_guard] ' || problem;
  ELSE
    -- 6. Record the state, commit, and report what was done.
    IF ARRAY_LENGTH(to_write) > 0 OR was_verified OR EXISTS(
      SELECT 1 FROM UNNEST(tables) WHERE row_count IS NULL OR (view_version IS NULL AND current_view_version IS NOT NULL)
    ) THEN
      CALL `your-project.ultracart_flat.bqflat_save_state`(listed,
        ARRAY(SELECT AS STRUCT
          table_name, current_definition, CAST(NULL AS STRING), rows_before - rows_deleted + rows_inserted,
          table_name IN UNNEST(ARRAY_CONCAT(to_write, edited_tables)), table_name IN UNNEST(ARRAY_CONCAT(to_reload, edited_tables)) OR ARRAY_LENGTH(redo) > 0,
          is_inspected, ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>[] FROM UNNEST(tables)),
        ARRAY(SELECT AS STRUCT CAST(NULL AS STRING), field[OFFSET(0)], field[OFFSET(1)], CAST(field[OFFSET(2)] AS NUMERIC)
          FROM (SELECT SPLIT(entry) AS field FROM UNNEST(REGEXP_EXTRACT_ALL(digests, '[^;]+')) AS entry)),
        ('ultracart-dw-demo.uc_orders', source_stats.watermark, source_stats.view_rows, current_view_version, next_guard)
      );
    END IF;
    COMMIT TRANSACTION;
    SELECT
      table_name, table_name IN UNNEST(to_write) AS refreshed, table_name IN UNNEST(to_reload) AS reloaded, rows_deleted, rows_inserted,
      IF(is_loaded, IFNULL(row_count - rows_before, 0), 0) AS rows_missing,
      source_stats.watermark AS watermark, config, IF(is_guarded AND missing + extra > 0, drift, '') AS drift, bqflat_warnings AS warnings
    FROM UNNEST(tables);
  END IF;
END;

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.bqflat_refresh_uc_orders`(table_names ARRAY<STRING>, full_reload BOOL, redo ARRAY<STRING>)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version d1821ab9be49a21e. [bqflat worker d01337374e02e020]')
BEGIN
  CALL `your-project.ultracart_flat.bqflat_load_uc_orders`(table_names, full_reload, redo, (SELECT AS STRUCT * FROM `your-project.ultracart_flat.bqflat_read_state`(table_names)), NULL, FALSE, FALSE, ARRAY<STRING>[], FALSE);
END;

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.bqflat_verify_uc_orders`(table_names ARRAY<STRING>, since_date DATE, counts_only BOOL)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 1f72d10d75011afd. [bqflat worker d5e72ef2287f7f7f]')
BEGIN
  -- Compares each partition of the named tables with uc_orders, by row count and by a fingerprint of the values. It changes nothing.
  DECLARE bqflat_from DATE DEFAULT since_date;
  DECLARE state STRUCT<tables ARRAY<STRUCT<table_name STRING, updated_at TIMESTAMP, written_at TIMESTAMP, definition STRING, last_definition STRING, owner STRING, watermark DATETIME, row_count INT64, key_count INT64, view_version STRING, guard STRUCT<filters BOOL, shows_unlogged BOOL, repeat_rate FLOAT64, left_out_digest NUMERIC, lost_keys ARRAY<INT64>>>>, digests STRING, has_view_digests BOOL>;
  DECLARE pending ARRAY<STRING>;
  CREATE OR REPLACE TEMP TABLE bqflat_totals (table_name STRING, in_source BOOL, partition_id STRING, row_count INT64, fingerprint NUMERIC);

  BEGIN TRANSACTION; -- for one snapshot
  SET state = (SELECT AS STRUCT * FROM `your-project.ultracart_flat.bqflat_read_state`(table_names));
  IF 'orders' IN UNNEST(table_names) AND counts_only THEN
    INSERT INTO bqflat_totals
    SELECT 'orders', TRUE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), 0 FROM `your-project.ultracart_flat.bqflat_rows_orders_401905c5`() AS bqflat_row WHERE bqflat_from IS NULL OR partition_date >= bqflat_from GROUP BY 3
    UNION ALL
    SELECT 'orders', FALSE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), 0 FROM `your-project.ultracart_flat.orders` AS bqflat_flat WHERE bqflat_from IS NULL OR partition_date >= bqflat_from GROUP BY 3;
  ELSEIF 'orders' IN UNNEST(table_names) THEN
    INSERT INTO bqflat_totals
    SELECT 'orders', bqflat_in_source, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*),
      SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING((SELECT AS STRUCT bqflat_row.* EXCEPT (bqflat_in_source)))) AS NUMERIC))
    FROM (
      SELECT TRUE AS bqflat_in_source, * FROM `your-project.ultracart_flat.bqflat_rows_orders_401905c5`() AS bqflat_row WHERE bqflat_from IS NULL OR partition_date >= bqflat_from
      UNION ALL
      SELECT FALSE, merchant_id, order_id, partition_date, current_stage, total, order_day, units
      FROM `your-project.ultracart_flat.orders` AS bqflat_flat WHERE bqflat_from IS NULL OR partition_date >= bqflat_from
    ) AS bqflat_row
    GROUP BY 2, 3;
  END IF;
  IF 'item_options' IN UNNEST(table_names) AND counts_only THEN
    INSERT INTO bqflat_totals
    SELECT 'item_options', TRUE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), 0 FROM `your-project.ultracart_flat.bqflat_rows_item_options_6835f352`() AS bqflat_row WHERE bqflat_from IS NULL OR partition_date >= bqflat_from GROUP BY 3
    UNION ALL
    SELECT 'item_options', FALSE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), 0 FROM `your-project.ultracart_flat.item_options` AS bqflat_flat WHERE bqflat_from IS NULL OR partition_date >= bqflat_from GROUP BY 3;
  ELSEIF 'item_options' IN UNNEST(table_names) THEN
    INSERT INTO bqflat_totals
    SELECT 'item_options', bqflat_in_source, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*),
      SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING((SELECT AS STRUCT bqflat_row.* EXCEPT (bqflat_in_source)))) AS NUMERIC))
    FROM (
      SELECT TRUE AS bqflat_in_source, * FROM `your-project.ultracart_flat.bqflat_rows_item_options_6835f352`() AS bqflat_row WHERE bqflat_from IS NULL OR partition_date >= bqflat_from
      UNION ALL
      SELECT FALSE, merchant_id, order_id, partition_date, item_position, option_position, merchant_item_id, label, value,
        cost_change_value, cost_change_localized, cost_change_localized_formatted, cost_change_exchange_rate,
        cost_change_currency_code
      FROM `your-project.ultracart_flat.item_options` AS bqflat_flat WHERE bqflat_from IS NULL OR partition_date >= bqflat_from
    ) AS bqflat_row
    GROUP BY 2, 3;
  END IF;
  IF 'coupons' IN UNNEST(table_names) AND counts_only THEN
    INSERT INTO bqflat_totals
    SELECT 'coupons', TRUE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), 0 FROM `your-project.ultracart_flat.bqflat_rows_coupons_8c1c44aa`() AS bqflat_row WHERE bqflat_from IS NULL OR partition_date >= bqflat_from GROUP BY 3
    UNION ALL
    SELECT 'coupons', FALSE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), 0 FROM `your-project.ultracart_flat.coupons` AS bqflat_flat WHERE bqflat_from IS NULL OR partition_date >= bqflat_from GROUP BY 3;
  ELSEIF 'coupons' IN UNNEST(table_names) THEN
    INSERT INTO bqflat_totals
    SELECT 'coupons', bqflat_in_source, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*),
      SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING((SELECT AS STRUCT bqflat_row.* EXCEPT (bqflat_in_source)))) AS NUMERIC))
    FROM (
      SELECT TRUE AS bqflat_in_source, * FROM `your-project.ultracart_flat.bqflat_rows_coupons_8c1c44aa`() AS bqflat_row WHERE bqflat_from IS NULL OR partition_date >= bqflat_from
      UNION ALL
      SELECT FALSE, merchant_id, order_id, partition_date, coupon_position, coupon_code, base_coupon_code, accounting_code,
        automatically_applied
      FROM `your-project.ultracart_flat.coupons` AS bqflat_flat WHERE bqflat_from IS NULL OR partition_date >= bqflat_from
    ) AS bqflat_row
    GROUP BY 2, 3;
  END IF;
  -- The log is read last, so that any change which the comparison saw counts as pending.
  SET pending = ARRAY(SELECT DISTINCT SPLIT(entry)[OFFSET(1)] AS part
    FROM `your-project.ultracart_flat.bqflat_digests_uc_orders_2a738432`(NULL, []) CROSS JOIN UNNEST(REGEXP_EXTRACT_ALL(digests || state.digests, '[^;]+')) AS entry
    WHERE STARTS_WITH(entry, 'log') OR state.has_view_digests GROUP BY entry HAVING COUNT(*) = 1);
  SET pending = ARRAY(SELECT part FROM UNNEST(pending) AS part WHERE bqflat_from IS NULL OR SAFE_CAST(part AS DATE) >= bqflat_from);
  COMMIT TRANSACTION;

  WITH compared AS (
    SELECT
      table_name, partition_id, SUM(IF(in_source, row_count, 0)) AS source_rows, SUM(IF(in_source, 0, row_count)) AS flat_rows,
      (SUM(IF(in_source, row_count, -row_count)) != 0 OR SUM(IF(in_source, fingerprint, -fingerprint)) != 0)
        AND NOT partition_id IN UNNEST(pending) AS differs
    FROM bqflat_totals
    GROUP BY table_name, partition_id
  )
  SELECT
    table_name, config, LOGICAL_OR(definition IS NOT NULL) AS loaded, COUNT(partition_id) AS partitions, COUNTIF(differs) AS differing,
    ARRAY_AGG(IF(differs, STRUCT(partition_id AS part, source_rows, flat_rows), NULL) IGNORE NULLS ORDER BY partition_id DESC LIMIT 2000) AS differences,
    ARRAY_LENGTH(pending) AS pending, ARRAY(SELECT part FROM UNNEST(pending) AS part ORDER BY part DESC LIMIT 50) AS pending_partitions
  FROM (SELECT 'orders' AS table_name, '9f3dd5ab1161ec66' AS current_definition, 'c806d7a5f2185e32' AS config, TRUE AS is_guarded
    UNION ALL SELECT 'item_options' AS table_name, '70570dc3cdc30a9e' AS current_definition, '28a942f029d3c594' AS config, TRUE AS is_guarded
    UNION ALL SELECT 'coupons' AS table_name, '76cd83a7782140bb' AS current_definition, '93c769f941053081' AS config, TRUE AS is_guarded)
  LEFT JOIN (SELECT DISTINCT table_name, definition, definition AS current_definition FROM UNNEST(state.tables)) USING (table_name, current_definition)
  LEFT JOIN compared USING (table_name)
  GROUP BY table_name, config HAVING table_name IN UNNEST(table_names);
END;

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.refresh_orders`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 005d653f3f030383. [bqflat table 7745fcfc50cbd9d9]')
BEGIN
  CALL `your-project.ultracart_flat.bqflat_refresh_uc_orders`(['orders'], full_reload, ARRAY<STRING>[]);
END;

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.refresh_item_options`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 897467423933595d. [bqflat table cdb5cf13c9c84358]')
BEGIN
  CALL `your-project.ultracart_flat.bqflat_refresh_uc_orders`(['item_options'], full_reload, ARRAY<STRING>[]);
END;

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.refresh_coupons`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version f65d08780f2a625d. [bqflat table 1a927a388918cf76]')
BEGIN
  CALL `your-project.ultracart_flat.bqflat_refresh_uc_orders`(['coupons'], full_reload, ARRAY<STRING>[]);
END;

CREATE TABLE IF NOT EXISTS `your-project.ultracart_flat.customers` (
  merchant_id           STRING             OPTIONS (description = 'The store that holds the profile'),
  customer_profile_oid  INT64 NOT NULL     OPTIONS (description = 'The profile\'s number'),
  partition_oid         INT64              OPTIONS (description = 'The group of profiles in which this one is stored'),
  tax_exempt            BOOL               OPTIONS (description = 'True if the customer pays no sales tax'),
  last_modified_dts     DATETIME           OPTIONS (description = 'When the profile last changed, in UTC'),
  email_hash            STRING             OPTIONS (description = 'A one-way hash of the customer\'s email address')
)
CLUSTER BY partition_oid, customer_profile_oid
OPTIONS (description = 'One row for each of uc_customers. Kept up to date by bqflat.');

CREATE OR REPLACE TABLE FUNCTION `your-project.ultracart_flat.bqflat_rows_customers_ecdf7eb5`()
OPTIONS (description = 'Written by bqflat: change the config and run bqflat apply. Version ecdf7eb503232203. [bqflat worker b935e4e89d088f0d]') AS
SELECT
  uc_customers.merchant_id,
  uc_customers.customer_profile_oid,
  uc_customers.partition_oid,
  uc_customers.tax_exempt,
  uc_customers.last_modified_dts,
  uc_customers.email_hash
FROM `ultracart-dw-demo.ultracart_dw.uc_customers` AS uc_customers;

CREATE OR REPLACE TABLE FUNCTION `your-project.ultracart_flat.bqflat_keys_uc_customers_e0acdae6`(as_of DATETIME)
OPTIONS (description = 'Written by bqflat: change the config and run bqflat apply. Version e0acdae6e6deafa8. [bqflat worker 60f56629c6ec4ea8]') AS
WITH
  -- Each key of uc_customers in each partition: what the change log says of it (up to as_of, if that is given), and how often the view shows it.
  log_keys AS (
    SELECT
      *, MAX(record_time) OVER (PARTITION BY row_key) AS newest_anywhere, MIN(record_time) OVER (PARTITION BY row_key) AS first_seen,
      COUNT(*) OVER (PARTITION BY row_key, record_time) AS tied_rows,
      COUNTIF(is_marker) OVER (PARTITION BY row_key, record_time) AS tied_markers
    FROM (
      SELECT IFNULL(CAST(partition_oid AS STRING), 'NULL') AS partition_id, TO_JSON_STRING(STRUCT(merchant_id, customer_profile_oid)) AS row_key, RecordTime AS record_time, IsDelete IS TRUE AS is_marker
      FROM `ultracart-dw-demo.ultracart_dw_streaming.uc_customer_streaming` AS bqflat_log
    )
    WHERE as_of IS NULL OR record_time <= as_of
    QUALIFY ROW_NUMBER() OVER (PARTITION BY row_key, partition_id ORDER BY record_time DESC, is_marker) = 1
  ),
  view_keys AS (
    SELECT IFNULL(CAST(partition_oid AS STRING), 'NULL') AS partition_id, TO_JSON_STRING(STRUCT(merchant_id, customer_profile_oid)) AS row_key, COUNT(*) AS view_rows
    FROM `ultracart-dw-demo.ultracart_dw.uc_customers` AS bqflat_view
    GROUP BY 1, 2
  )
SELECT
  partition_id, row_key, FARM_FINGERPRINT(row_key) AS key_hash, record_time, first_seen, tied_rows, view_rows,
  record_time = newest_anywhere AND tied_markers = 0 AS is_live,
  record_time = newest_anywhere AND tied_markers = 0 AND MAX(view_rows) OVER (PARTITION BY row_key) IS NULL AS is_left_out,
  view_rows > 0 AND is_marker IS NOT FALSE AS is_unlogged,
  -- This depends on no clock, so late rows, wrong clocks and cleared delete markers all show in it.
  IF(NOT is_marker, FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(row_key, record_time AS stamp, newest_anywhere, tied_rows, tied_markers))), NULL) AS log_hash
FROM log_keys FULL JOIN view_keys USING (partition_id, row_key);

CREATE OR REPLACE TABLE FUNCTION `your-project.ultracart_flat.bqflat_digests_uc_customers_f06f0249`(since DATETIME, lost_keys ARRAY<INT64>)
OPTIONS (description = 'Written by bqflat: change the config and run bqflat apply. Version f06f0249f2863485. [bqflat worker 4c35bca9cd94d01d]') AS
WITH
  -- The digests of each partition of uc_customers, and the counts of keys that the row guard needs.
  partitions AS (
    SELECT
      partition_id, SUM(CAST(log_hash AS NUMERIC)) AS log_digest, SUM(CAST(key_hash AS NUMERIC) * view_rows) AS view_digest,
      SUM(view_rows) AS view_rows, COUNT(view_rows) AS view_keys, COUNTIF(is_live) AS log_keys,
      COUNTIF(record_time > since AND first_seen <= since AND view_rows > 0) AS edited_keys, COUNTIF(is_left_out) AS left_out_keys, COUNTIF(is_unlogged) AS unlogged_keys,
      SUM(IF(is_left_out, CAST(key_hash AS NUMERIC), NULL)) AS left_out_digest,
      SUM(IF(is_left_out AND record_time <= since, CAST(key_hash AS NUMERIC), NULL)) AS unedited_left_out_digest,
      ARRAY_AGG(IF(is_left_out AND key_hash IN UNNEST(lost_keys), key_hash, NULL) IGNORE NULLS) AS still_lost,
      ARRAY_AGG(IF(first_seen > since AND view_rows > 0, key_hash, NULL) IGNORE NULLS) AS new_keys,
      MAX(IF(record_time <= CURRENT_DATETIME('UTC'), record_time, NULL)) AS watermark
    FROM `your-project.ultracart_flat.bqflat_keys_uc_customers_e0acdae6`(NULL)
    GROUP BY partition_id
  ),
  -- A variable holds 1 MB, so past 5000 values the digests are summed into buckets.
  folded AS (
    SELECT
      * EXCEPT (partition_id, log_digest, view_digest), bucket AS partition_id,
      IF(partition_id = MIN(partition_id) OVER (PARTITION BY bucket), SUM(log_digest) OVER (PARTITION BY bucket), NULL) AS log_digest,
      IF(partition_id = MIN(partition_id) OVER (PARTITION BY bucket), SUM(view_digest) OVER (PARTITION BY bucket), NULL) AS view_digest
    FROM (SELECT *, IF(COUNT(*) OVER () > 5000 AND partition_id != 'NULL', FORMAT('bucket %d', MOD(SAFE_CAST(partition_id AS INT64), 1024)), partition_id) AS bucket FROM partitions)
  )
SELECT
  IFNULL(STRING_AGG('log,' || partition_id || ',' || CAST(log_digest AS STRING) || ';', ''), '')
    || IFNULL(STRING_AGG('view,' || partition_id || ',' || CAST(view_digest AS STRING) || ';', ''), '') AS digests,
  IFNULL(ARRAY_CONCAT_AGG(still_lost), []) AS still_lost,
  IF(SUM(ARRAY_LENGTH(new_keys)) BETWEEN 1 AND 20000, ARRAY_CONCAT_AGG(new_keys), []) AS new_keys,
  STRUCT(
    IFNULL(SUM(view_rows), 0), IFNULL(SUM(view_keys), 0), IFNULL(SUM(log_keys), 0), IFNULL(SUM(edited_keys), 0), IFNULL(SUM(left_out_keys), 0),
    IFNULL(SUM(unlogged_keys), 0), SUM(left_out_digest), SUM(unedited_left_out_digest), IFNULL(MAX(watermark), DATETIME '1970-01-01')
  ) AS source_stats
FROM folded;

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.bqflat_load_uc_customers`(table_names ARRAY<STRING>, full_reload BOOL, redo ARRAY<STRING>, state STRUCT<tables ARRAY<STRUCT<table_name STRING, updated_at TIMESTAMP, written_at TIMESTAMP, definition STRING, last_definition STRING, owner STRING, watermark DATETIME, row_count INT64, key_count INT64, view_version STRING, guard STRUCT<filters BOOL, shows_unlogged BOOL, repeat_rate FLOAT64, left_out_digest NUMERIC, lost_keys ARRAY<INT64>>>>, digests STRING, has_view_digests BOOL>, current_view_version STRING, is_inspected BOOL, was_verified BOOL, edited_tables ARRAY<STRING>, compare_keys BOOL)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version bd262cb4a39dce4a. [bqflat worker ac53ae76a995c828]')
BEGIN
  -- Brings the named tables up to date with uc_customers, all or nothing: an error rolls the transaction back.
  -- redo names partitions to rewrite even if they have not changed, or is ['all'].
  -- The named tables, each with a hash of what it holds, a hash of its YAML, and its state row.
  DECLARE tables DEFAULT ARRAY(
    SELECT AS STRUCT
      *, IFNULL(definition = current_definition, FALSE) AS is_loaded, IFNULL(view_version != current_view_version, FALSE) AS has_new_view,
      IFNULL(last_definition = current_definition, FALSE) AS has_same_definition, 0 AS rows_before, 0 AS rows_deleted, 0 AS rows_inserted
    FROM (SELECT 'customers' AS table_name, '921ceb7fafb1dffb' AS current_definition, '80a9457a4c0b2364' AS config, TRUE AS is_guarded)
    LEFT JOIN (SELECT * FROM UNNEST(state.tables)) USING (table_name)
    WHERE table_name IN UNNEST(table_names)
    QUALIFY ROW_NUMBER() OVER (PARTITION BY table_name ORDER BY is_loaded DESC, updated_at DESC) = 1
  );
  DECLARE listed DEFAULT ARRAY(SELECT AS STRUCT table_name, updated_at, written_at, definition FROM UNNEST(tables));
  DECLARE changed_partitions, to_reload, to_write ARRAY<STRING>;
  DECLARE bqflat_warnings ARRAY<STRUCT<table_name STRING, message STRING>> DEFAULT [];
  DECLARE since DEFAULT (SELECT MIN(NULLIF(watermark, DATETIME '1970-01-01')) FROM UNNEST(tables));
  -- The row guard goes by what the last accepted load found. A full reload accepts the view as it is.
  DECLARE is_guarding DEFAULT full_reload IS NOT TRUE AND EXISTS(SELECT 1 FROM UNNEST(tables) WHERE is_guarded);
  DECLARE accepted DEFAULT (SELECT AS STRUCT key_count, guard.* FROM UNNEST(state.tables)
    WHERE is_guarding AND table_name IN UNNEST(['customers']) AND owner = 'ultracart-dw-demo.uc_customers' AND key_count IS NOT NULL
    ORDER BY table_name IN UNNEST(table_names) DESC, updated_at DESC LIMIT 1);
  DECLARE source_stats STRUCT<view_rows INT64, view_keys INT64, log_keys INT64, edited_keys INT64, left_out_keys INT64,
    unlogged_keys INT64, left_out_digest NUMERIC, unedited_left_out_digest NUMERIC, watermark DATETIME>;
  DECLARE next_guard STRUCT<filters BOOL, shows_unlogged BOOL, repeat_rate FLOAT64, left_out_digest NUMERIC, lost_keys ARRAY<INT64>>;
  DECLARE lost_keys, bqflat_new_keys ARRAY<INT64>;
  DECLARE expected_keys, previous_keys, missing, extra, bqflat_old_rows, bqflat_may_gain, bqflat_may_lose INT64;
  DECLARE digests, problem, drift STRING;
  DECLARE bqflat_changed ARRAY<INT64>;
  DECLARE bqflat_reload, bqflat_null_changed, bqflat_by_bucket BOOL;

  -- 1. Find the partitions that changed, which reads only keys, and count each table's rows, which is free.
  BEGIN TRANSACTION;
  SET (digests, lost_keys, bqflat_new_keys, source_stats) = (SELECT AS STRUCT * FROM `your-project.ultracart_flat.bqflat_digests_uc_customers_f06f0249`(since, accepted.lost_keys));
  SET changed_partitions = ARRAY(SELECT DISTINCT SPLIT(entry)[OFFSET(1)] AS part
    FROM UNNEST(REGEXP_EXTRACT_ALL(digests || state.digests, '[^;]+')) AS entry
    WHERE STARTS_WITH(entry, 'log') OR state.has_view_digests GROUP BY entry HAVING COUNT(*) = 1);
  SET tables = ARRAY(SELECT AS STRUCT * REPLACE ((SELECT COUNT(*) FROM `your-project.ultracart_flat.customers`) AS rows_before) FROM UNNEST(tables));
  -- A table is reloaded if its definition or the view's SQL is new, or someone else has written it.
  SET to_reload = ARRAY(SELECT table_name FROM UNNEST(tables)
    WHERE full_reload OR 'all' IN UNNEST(redo) OR NOT is_loaded OR has_new_view OR rows_before != row_count);

  -- 2. The row guard. Where rows may be about to leave for no reason, compare each key's rows with the new ones.
  SET compare_keys = is_guarding AND (compare_keys OR ARRAY_LENGTH(redo) > 0 OR EXISTS(SELECT 1 FROM UNNEST(tables)
    WHERE has_new_view OR (rows_before > 0 AND (NOT is_loaded OR rows_before != row_count))
      OR (accepted.filters IS NOT FALSE AND guard.filters IS NOT FALSE AND guard.left_out_digest IS DISTINCT FROM source_stats.unedited_left_out_digest)));
  IF compare_keys THEN
    CREATE TEMP TABLE bqflat_differences (table_name STRING, partition_id STRING, row_key STRING, old_rows INT64, new_rows INT64);
    IF 'customers' IN UNNEST(table_names) THEN
      INSERT INTO bqflat_differences
      SELECT 'customers', IFNULL(CAST(partition_oid AS STRING), 'NULL'), TO_JSON_STRING(STRUCT(merchant_id, customer_profile_oid)), COUNTIF(bqflat_is_old), COUNTIF(NOT bqflat_is_old)
      FROM (
        SELECT TRUE AS bqflat_is_old, merchant_id, customer_profile_oid, partition_oid FROM `your-project.ultracart_flat.customers` AS bqflat_flat
        UNION ALL SELECT FALSE, merchant_id, customer_profile_oid, partition_oid FROM `your-project.ultracart_flat.bqflat_rows_customers_ecdf7eb5`() AS bqflat_new
      ) AS bqflat_row
      GROUP BY 2, 3 HAVING COUNTIF(bqflat_is_old) != COUNTIF(NOT bqflat_is_old);
    END IF;
    SET (lost_keys, problem) = (
      WITH
        -- A late edit has an old stamp. It changes a partition's digest, even over the log's rows up to the watermark.
        edited_late AS (
          SELECT SPLIT(entry)[OFFSET(1)] AS part FROM UNNEST(REGEXP_EXTRACT_ALL(digests || state.digests, 'log[^;]+')) AS entry GROUP BY entry HAVING COUNT(*) = 1
          EXCEPT DISTINCT SELECT partition_id FROM `your-project.ultracart_flat.bqflat_keys_uc_customers_e0acdae6`(since) GROUP BY partition_id
          HAVING STRPOS(state.digests, 'log,' || partition_id || ',' || CAST(SUM(CAST(log_hash AS NUMERIC)) AS STRING) || ';') > 0
        ),
        unedited AS (
          SELECT *, GREATEST(IFNULL(rows_before - row_count, 0), 0) AS added_by_hand, (partition_id IN (SELECT part FROM edited_late) OR IFNULL(FORMAT('bucket %d', MOD(SAFE_CAST(partition_id AS INT64), 1024)), '') IN (SELECT part FROM edited_late)) AS may_be_edited
          FROM bqflat_differences JOIN `your-project.ultracart_flat.bqflat_keys_uc_customers_e0acdae6`(NULL) USING (partition_id, row_key) JOIN (SELECT * FROM UNNEST(tables)) USING (table_name)
          WHERE is_live AND (record_time <= since) IS NOT FALSE AND tied_rows = 1
        ),
        -- A view that stops repeating a key leaves it some rows. Rows that were missing may come back, and a repair may add rows.
        unexplained AS (
          SELECT table_name, SUM(old_rows - new_rows) AS lost_rows, COUNTIF(new_rows = 0) - MAX(added_by_hand) AS emptied_keys,
            SUM(IF(table_name IN UNNEST(to_reload) OR was_verified OR ARRAY_LENGTH(redo) > 0 OR may_be_edited OR view_rows > 1 OR old_rows = 0, 0, GREATEST(new_rows - old_rows, 0))) AS gained_rows
          FROM unedited WHERE has_same_definition AND NOT is_left_out GROUP BY table_name
          HAVING gained_rows > 0 OR SUM(IF(may_be_edited OR (new_rows > 0 AND (partition_id IN UNNEST(changed_partitions) OR IFNULL(FORMAT('bucket %d', MOD(SAFE_CAST(partition_id AS INT64), 1024)), '') IN UNNEST(changed_partitions))), 0, old_rows - new_rows)) > MAX(added_by_hand)
            OR (emptied_keys > 1 AND (emptied_keys >= GREATEST(10, source_stats.view_keys / 100) OR emptied_keys * 2 > source_stats.view_keys))
        )
      SELECT AS STRUCT
        ARRAY(SELECT key_hash FROM unedited WHERE is_left_out UNION DISTINCT SELECT * FROM UNNEST(lost_keys) LIMIT 100000),
        (SELECT MIN(FORMAT('%s would %s rows under keys that have not changed.', table_name, IF(gained_rows > 0, FORMAT('gain %d', gained_rows), FORMAT('lose %d', lost_rows)))) FROM unexplained)
    );
    DROP TABLE bqflat_differences;
  END IF;
  -- The view should agree with its log. One that is known to filter is judged only by the keys that it had and lost.
  SET next_guard = (
    IFNULL(accepted.filters, source_stats.left_out_keys > ARRAY_LENGTH(lost_keys)),
    accepted.shows_unlogged IS NOT FALSE AND source_stats.unlogged_keys > 0,
    IF(source_stats.view_rows = source_stats.view_keys, 0,
      IFNULL(accepted.repeat_rate, GREATEST(LEAST(source_stats.view_rows, IFNULL(accepted.key_count, source_stats.view_rows)) / source_stats.view_keys - 1, 0))),
    source_stats.left_out_digest, IF(accepted.filters IS FALSE, [], lost_keys)
  );
  SET expected_keys = IF(next_guard.filters, source_stats.view_keys + ARRAY_LENGTH(lost_keys), source_stats.log_keys);
  SET previous_keys = CAST(accepted.key_count / (1 + IFNULL(accepted.repeat_rate, 0)) AS INT64);
  SET missing = IF(next_guard.filters, ARRAY_LENGTH(lost_keys), source_stats.left_out_keys);
  SET extra = IF(next_guard.shows_unlogged, 0, source_stats.unlogged_keys)
    + GREATEST(source_stats.view_rows - CAST(source_stats.view_keys * (1 + 2 * next_guard.repeat_rate) AS INT64), 0);
  SET drift = FORMAT('%s should have %d keys, by its change log. It lacks %d of them, and has %d rows too many.', 'ultracart-dw-demo.ultracart_dw.uc_customers', expected_keys, missing, extra);
  IF is_guarding AND source_stats.view_rows = 0 AND source_stats.log_keys > 0 AND accepted.filters IS NOT TRUE AND IFNULL(accepted.key_count, 1) > 0 THEN
    RAISE USING MESSAGE = FORMAT('bqflat[row_guard] %s has no rows, while its change log has %d live keys.', 'ultracart-dw-demo.ultracart_dw.uc_customers', source_stats.log_keys);
  ELSEIF is_guarding AND source_stats.view_keys * 2 < previous_keys AND previous_keys - source_stats.view_keys >= 10 THEN
    RAISE USING MESSAGE = FORMAT('bqflat[row_guard] %s has lost most of its keys: it has %d of %d.', 'ultracart-dw-demo.ultracart_dw.uc_customers', source_stats.view_keys, previous_keys);
  ELSEIF problem IS NOT NULL OR (is_guarding AND (((missing + extra) >= GREATEST(10, expected_keys / 100) OR (missing + extra) * 2 > expected_keys)
    OR ARRAY_LENGTH(next_guard.lost_keys) >= 1000)) THEN
    RAISE USING MESSAGE = 'bqflat[row_guard] ' || IFNULL(problem, drift);
  END IF;

  -- 3. Choose the partitions to write, and lock before a full load, so that BigQuery aborts a concurrent run and not this expensive one.
  SET (to_write, bqflat_changed, bqflat_null_changed, bqflat_by_bucket) = (
    SELECT AS STRUCT IF(COUNT(*) > 0, table_names, to_reload), ARRAY_AGG(DISTINCT value IGNORE NULLS), COUNTIF(part = 'NULL') > 0, COUNTIF(is_folded) > 0
    FROM (
      SELECT part, is_folded, IF(is_folded, MOD(number, 1024), number) AS value
      FROM (
        SELECT part, SAFE_CAST(REPLACE(part, 'bucket ', '') AS INT64) AS number, COUNTIF(STARTS_WITH(part, 'bucket ')) OVER () > 0 AS is_folded
        FROM UNNEST(ARRAY_CONCAT(changed_partitions, IFNULL(redo, []))) AS part
      )
    )
  );
  IF ARRAY_LENGTH(to_reload) > 0 THEN
    CALL `your-project.ultracart_flat.bqflat_save_state`(listed, [], [], NULL);
  END IF;

  -- 4. Delete the old rows of customers.
  IF 'customers' IN UNNEST(to_reload) THEN
    TRUNCATE TABLE `your-project.ultracart_flat.customers`;
  ELSEIF bqflat_by_bucket AND 'customers' IN UNNEST(to_write) THEN
    DELETE FROM `your-project.ultracart_flat.customers` AS bqflat_flat WHERE (MOD(partition_oid, 1024) IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND partition_oid IS NULL));
  ELSEIF 'customers' IN UNNEST(to_write) THEN
    DELETE FROM `your-project.ultracart_flat.customers` AS bqflat_flat WHERE (partition_oid IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND partition_oid IS NULL));
  END IF;
  IF ARRAY_LENGTH(to_write) > 0 THEN -- a key that is deleted or comes late may have 10 rows, and an edit may add one
    SET tables = ARRAY(SELECT AS STRUCT * REPLACE (rows_before - (SELECT COUNT(*) FROM `your-project.ultracart_flat.customers`) AS rows_deleted) FROM UNNEST(tables));
    SET bqflat_may_lose = 10 * GREATEST(IFNULL(accepted.key_count, 0) + ARRAY_LENGTH(bqflat_new_keys) - source_stats.view_rows, 0);
    SET bqflat_may_gain = 10 * GREATEST(source_stats.view_rows - ARRAY_LENGTH(bqflat_new_keys) - IFNULL(accepted.key_count, 0), 0) + source_stats.edited_keys;
  END IF;

  -- 5. Insert the new rows of customers.
  IF 'customers' IN UNNEST(to_write) THEN
    SET bqflat_reload = 'customers' IN UNNEST(to_reload);
    INSERT INTO `your-project.ultracart_flat.customers` (
      merchant_id, customer_profile_oid, partition_oid, tax_exempt, last_modified_dts, email_hash)
    SELECT * FROM `your-project.ultracart_flat.bqflat_rows_customers_ecdf7eb5`() AS bqflat_row
    WHERE bqflat_reload OR (NOT bqflat_by_bucket AND (partition_oid IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND partition_oid IS NULL))) OR (bqflat_by_bucket AND (MOD(partition_oid, 1024) IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND partition_oid IS NULL)));
    SET tables = ARRAY(SELECT AS STRUCT * REPLACE (IF(table_name = 'customers', @@row_count, rows_inserted) AS rows_inserted) FROM UNNEST(tables));
  END IF;

  SET problem = (SELECT MIN(FORMAT('%s would lose %d rows and get %d back.', table_name, row_count + rows_inserted - rows_after, rows_inserted))
    FROM (SELECT *, rows_before - rows_deleted + rows_inserted AS rows_after FROM UNNEST(tables) WHERE table_name IN UNNEST(['customers']))
    WHERE is_loaded AND rows_after * 2 < row_count AND row_count + rows_inserted - rows_after >= IF(rows_after = 0, 10, 1000));
  -- If a table got no rows where some were due, start again and compare keys.
  IF is_guarding AND NOT compare_keys AND EXISTS(SELECT 1 FROM UNNEST(tables) WHERE is_guarded AND table_name IN UNNEST(to_write)
    AND rows_inserted = 0 AND (rows_deleted > 0 OR rows_before * 2 > source_stats.view_rows)) THEN
    ROLLBACK TRANSACTION;
    CALL `your-project.ultracart_flat.bqflat_load_uc_customers`(table_names, full_reload, redo, state, current_view_version, is_inspected, was_verified, edited_tables, TRUE);
  ELSEIF is_guarding AND problem IS NOT NULL THEN
    RAISE USING MESSAGE = 'bqflat[row_guard] ' || problem;
  ELSE
    -- 6. Record the state, commit, and report what was done.
    IF ARRAY_LENGTH(to_write) > 0 OR was_verified OR EXISTS(
      SELECT 1 FROM UNNEST(tables) WHERE row_count IS NULL OR (view_version IS NULL AND current_view_version IS NOT NULL)
    ) THEN
      CALL `your-project.ultracart_flat.bqflat_save_state`(listed,
        ARRAY(SELECT AS STRUCT
          table_name, current_definition, CAST(NULL AS STRING), rows_before - rows_deleted + rows_inserted,
          table_name IN UNNEST(ARRAY_CONCAT(to_write, edited_tables)), table_name IN UNNEST(ARRAY_CONCAT(to_reload, edited_tables)) OR ARRAY_LENGTH(redo) > 0,
          is_inspected, ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>[] FROM UNNEST(tables)),
        ARRAY(SELECT AS STRUCT CAST(NULL AS STRING), field[OFFSET(0)], field[OFFSET(1)], CAST(field[OFFSET(2)] AS NUMERIC)
          FROM (SELECT SPLIT(entry) AS field FROM UNNEST(REGEXP_EXTRACT_ALL(digests, '[^;]+')) AS entry)),
        ('ultracart-dw-demo.uc_customers', source_stats.watermark, source_stats.view_rows, current_view_version, next_guard)
      );
    END IF;
    COMMIT TRANSACTION;
    SELECT
      table_name, table_name IN UNNEST(to_write) AS refreshed, table_name IN UNNEST(to_reload) AS reloaded, rows_deleted, rows_inserted,
      IF(is_loaded, IFNULL(row_count - rows_before, 0), 0) AS rows_missing,
      source_stats.watermark AS watermark, config, IF(is_guarded AND missing + extra > 0, drift, '') AS drift, bqflat_warnings AS warnings
    FROM UNNEST(tables);
  END IF;
END;

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.bqflat_refresh_uc_customers`(table_names ARRAY<STRING>, full_reload BOOL, redo ARRAY<STRING>)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 6dfa4b3a43b5f62a. [bqflat worker cf7c03600b331e87]')
BEGIN
  CALL `your-project.ultracart_flat.bqflat_load_uc_customers`(table_names, full_reload, redo, (SELECT AS STRUCT * FROM `your-project.ultracart_flat.bqflat_read_state`(table_names)), NULL, FALSE, FALSE, ARRAY<STRING>[], FALSE);
END;

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.bqflat_verify_uc_customers`(table_names ARRAY<STRING>, since_date DATE, counts_only BOOL)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version e6dbf452147f494e. [bqflat worker 2238df20332e6633]')
BEGIN
  -- Compares each partition of the named tables with uc_customers, by row count and by a fingerprint of the values. It changes nothing.
  DECLARE state STRUCT<tables ARRAY<STRUCT<table_name STRING, updated_at TIMESTAMP, written_at TIMESTAMP, definition STRING, last_definition STRING, owner STRING, watermark DATETIME, row_count INT64, key_count INT64, view_version STRING, guard STRUCT<filters BOOL, shows_unlogged BOOL, repeat_rate FLOAT64, left_out_digest NUMERIC, lost_keys ARRAY<INT64>>>>, digests STRING, has_view_digests BOOL>;
  DECLARE pending ARRAY<STRING>;
  CREATE OR REPLACE TEMP TABLE bqflat_totals (table_name STRING, in_source BOOL, partition_id STRING, row_count INT64, fingerprint NUMERIC);

  BEGIN TRANSACTION; -- for one snapshot
  SET state = (SELECT AS STRUCT * FROM `your-project.ultracart_flat.bqflat_read_state`(table_names));
  IF 'customers' IN UNNEST(table_names) AND counts_only THEN
    INSERT INTO bqflat_totals
    SELECT 'customers', TRUE, IFNULL(CAST(partition_oid AS STRING), 'NULL'), COUNT(*), 0 FROM `your-project.ultracart_flat.bqflat_rows_customers_ecdf7eb5`() AS bqflat_row GROUP BY 3
    UNION ALL
    SELECT 'customers', FALSE, IFNULL(CAST(partition_oid AS STRING), 'NULL'), COUNT(*), 0 FROM `your-project.ultracart_flat.customers` AS bqflat_flat GROUP BY 3;
  ELSEIF 'customers' IN UNNEST(table_names) THEN
    INSERT INTO bqflat_totals
    SELECT 'customers', bqflat_in_source, IFNULL(CAST(partition_oid AS STRING), 'NULL'), COUNT(*),
      SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING((SELECT AS STRUCT bqflat_row.* EXCEPT (bqflat_in_source)))) AS NUMERIC))
    FROM (
      SELECT TRUE AS bqflat_in_source, * FROM `your-project.ultracart_flat.bqflat_rows_customers_ecdf7eb5`() AS bqflat_row
      UNION ALL
      SELECT FALSE, merchant_id, customer_profile_oid, partition_oid, tax_exempt, last_modified_dts, email_hash
      FROM `your-project.ultracart_flat.customers` AS bqflat_flat
    ) AS bqflat_row
    GROUP BY 2, 3;
  END IF;
  -- The log is read last, so that any change which the comparison saw counts as pending.
  SET pending = ARRAY(SELECT DISTINCT SPLIT(entry)[OFFSET(1)] AS part
    FROM `your-project.ultracart_flat.bqflat_digests_uc_customers_f06f0249`(NULL, []) CROSS JOIN UNNEST(REGEXP_EXTRACT_ALL(digests || state.digests, '[^;]+')) AS entry
    WHERE STARTS_WITH(entry, 'log') OR state.has_view_digests GROUP BY entry HAVING COUNT(*) = 1);
  COMMIT TRANSACTION;

  WITH compared AS (
    SELECT
      table_name, partition_id, SUM(IF(in_source, row_count, 0)) AS source_rows, SUM(IF(in_source, 0, row_count)) AS flat_rows,
      (SUM(IF(in_source, row_count, -row_count)) != 0 OR SUM(IF(in_source, fingerprint, -fingerprint)) != 0)
        AND NOT (partition_id IN UNNEST(pending) OR IFNULL(FORMAT('bucket %d', MOD(SAFE_CAST(partition_id AS INT64), 1024)), '') IN UNNEST(pending)) AS differs
    FROM bqflat_totals
    GROUP BY table_name, partition_id
  )
  SELECT
    table_name, config, LOGICAL_OR(definition IS NOT NULL) AS loaded, COUNT(partition_id) AS partitions, COUNTIF(differs) AS differing,
    ARRAY_AGG(IF(differs, STRUCT(partition_id AS part, source_rows, flat_rows), NULL) IGNORE NULLS ORDER BY partition_id DESC LIMIT 2000) AS differences,
    ARRAY_LENGTH(pending) AS pending, ARRAY(SELECT part FROM UNNEST(pending) AS part ORDER BY part DESC LIMIT 50) AS pending_partitions
  FROM (SELECT 'customers' AS table_name, '921ceb7fafb1dffb' AS current_definition, '80a9457a4c0b2364' AS config, TRUE AS is_guarded)
  LEFT JOIN (SELECT DISTINCT table_name, definition, definition AS current_definition FROM UNNEST(state.tables)) USING (table_name, current_definition)
  LEFT JOIN compared USING (table_name)
  GROUP BY table_name, config HAVING table_name IN UNNEST(table_names);
END;

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.refresh_customers`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 6d21a53049d2c57e. [bqflat table 3491f57339b79c26]')
BEGIN
  CALL `your-project.ultracart_flat.bqflat_refresh_uc_customers`(['customers'], full_reload, ARRAY<STRING>[]);
END;

-- The manifest tells runs and reports what each table is. It is for bqflat to read.
CREATE OR REPLACE TABLE `your-project.ultracart_flat.bqflat_manifest`
OPTIONS (description = 'What bqflat apply last put in this dataset, as JSON in numbered parts', expiration_timestamp = NULL) AS
SELECT 1 AS part, '{"version":1,"nodes":[{"name":"orders","kind":"source","owner":"ultracart-dw-demo.uc_orders","reads":[{"project":"ultracart-dw-demo","dataset":"ultracart_dw","name":"uc_orders"}],"key":["merchant_id","order_id"],"columns":[{"name":"merchant_id","type":"STRING","description":"The store that took the order","sql":"uc_orders.merchant_id"},{"name":"order_id","type":"STRING","required":true,"description":"The order number","sql":"uc_orders.order_id"},{"name":"partition_date","type":"DATE","description":"The Sunday that starts the week in which the order was placed","sql":"uc_orders.partition_date"},{"name":"current_stage","type":"STRING","description":"Where the order stands now","sql":"uc_orders.current_stage"},{"name":"total","type":"NUMERIC","description":"What the buyer paid for the order, in the store\'s currency","sql":"uc_orders.summary.total.value"},{"name":"order_day","type":"DATE","sql":"DATE(TIMESTAMP(uc_orders.creation_dts), \'America/New_York\')","formula":"DATE(TIMESTAMP(creation_dts), \'America/New_York\')"},{"name":"units","type":"NUMERIC","sql":"(SELECT SUM(quantity) FROM UNNEST(uc_orders.items))","formula":"(SELECT SUM(quantity) FROM UNNEST(items))"}],"config":"c806d7a5f2185e32","definition":"9f3dd5ab1161ec66","sql":"SELECT\\n  uc_orders.merchant_id,\\n  uc_orders.order_id,\\n  uc_orders.partition_date,\\n  uc_orders.current_stage,\\n  uc_orders.summary.total.value AS total,\\n  DATE(TIMESTAMP(uc_orders.creation_dts), \'America/New_York\') AS order_day,\\n  (SELECT SUM(quantity) FROM UNNEST(uc_orders.items)) AS units\\nFROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders\\nWHERE (uc_orders.payment.test_order IS NOT TRUE)","source":{"name":"uc_orders","view":{"project":"ultracart-dw-demo","dataset":"ultracart_dw","name":"uc_orders"},"log":{"project":"ultracart-dw-demo","dataset":"ultracart_dw_streaming","name":"uc_order_streaming"},"from":"uc_orders","where":"payment.test_order IS NOT TRUE","routines":["bqflat_load_uc_orders","bqflat_save_state","bqflat_read_state","bqflat_rows_orders_401905c5","bqflat_keys_uc_orders_1f379f9a","bqflat_digests_uc_orders_2a738432"]}},{"name":"item_options","kind":"source","owner":"ultracart-dw-demo.uc_orders","reads":[{"project":"ultracart-dw-demo","dataset":"ultracart_dw","name":"uc_orders"}],"key":["merchant_id","order_id","item_position","option_position"],"columns":[{"name":"merchant_id","type":"STRING","description":"The store that took the order","sql":"uc_orders.merchant_id"},{"name":"order_id","type":"STRING","required":true,"description":"The order number","sql":"uc_orders.order_id"},{"name":"partition_date","type":"DATE","description":"The Sunday that starts the week in which the order was placed","sql":"uc_orders.partition_date"},{"name":"item_position","type":"INT64","required":true,"description":"0-based position in uc_orders.items","sql":"item_position"},{"name":"option_position","type":"INT64","required":true,"description":"0-based position in uc_orders.items.options","sql":"option_position"},{"name":"merchant_item_id","type":"STRING","description":"The store\'s code for the product","sql":"item.merchant_item_id"},{"name":"label","type":"STRING","description":"What the buyer was asked","sql":"option.label"},{"name":"value","type":"STRING","description":"What the buyer chose","sql":"option.value","personal":true},{"name":"cost_change_value","type":"NUMERIC","description":"The surcharge in the store\'s currency","sql":"option.cost_change.value"},{"name":"cost_change_localized","type":"NUMERIC","description":"The surcharge in the buyer\'s currency","sql":"option.cost_change.localized"},{"name":"cost_change_localized_formatted","type":"STRING","description":"The surcharge as the buyer saw it","sql":"option.cost_change.localized_formatted"},{"name":"cost_change_exchange_rate","type":"NUMERIC","description":"Units of the buyer\'s currency to one of the store\'s","sql":"option.cost_change.exchange_rate"},{"name":"cost_change_currency_code","type":"STRING","description":"The buyer\'s currency","sql":"option.cost_change.currency_code"}],"config":"28a942f029d3c594","definition":"70570dc3cdc30a9e","sql":"SELECT\\n  uc_orders.merchant_id,\\n  uc_orders.order_id,\\n  uc_orders.partition_date,\\n  item_position,\\n  option_position,\\n  item.merchant_item_id,\\n  option.label,\\n  option.value,\\n  option.cost_change.value AS cost_change_value,\\n  option.cost_change.localized AS cost_change_localized,\\n  option.cost_change.localized_formatted AS cost_change_localized_formatted,\\n  option.cost_change.exchange_rate AS cost_change_exchange_rate,\\n  option.cost_change.currency_code AS cost_change_currency_code\\nFROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders\\nCROSS JOIN UNNEST(uc_orders.items) AS item WITH OFFSET AS item_position\\nCROSS JOIN UNNEST(item.options) AS option WITH OFFSET AS option_position","source":{"name":"uc_orders","view":{"project":"ultracart-dw-demo","dataset":"ultracart_dw","name":"uc_orders"},"log":{"project":"ultracart-dw-demo","dataset":"ultracart_dw_streaming","name":"uc_order_streaming"},"from":"uc_orders.items.options","routines":["bqflat_load_uc_orders","bqflat_save_state","bqflat_read_state","bqflat_rows_item_options_6835f352","bqflat_keys_uc_orders_1f379f9a","bqflat_digests_uc_orders_2a738432"]}},{"name":"coupons","kind":"source","owner":"ultracart-dw-demo.uc_orders","reads":[{"project":"ultracart-dw-demo","dataset":"ultracart_dw","name":"uc_orders"}],"key":["merchant_id","order_id","coupon_position"],"columns":[{"name":"merchant_id","type":"STRING","description":"The store that took the order","sql":"uc_orders.merchant_id"},{"name":"order_id","type":"STRING","required":true,"description":"The order number","sql":"uc_orders.order_id"},{"name":"partition_date","type":"DATE","description":"The Sunday that starts the week in which the order was placed","sql":"uc_orders.partition_date"},{"name":"coupon_position","type":"INT64","required":true,"description":"0-based position in uc_orders.coupons","sql":"coupon_position"},{"name":"coupon_code","type":"STRING","description":"The code that the buyer entered","sql":"coupon.coupon_code"},{"name":"base_coupon_code","type":"STRING","description":"The coupon from which that code was issued","sql":"coupon.base_coupon_code"},{"name":"accounting_code","type":"STRING","description":"The account to which the discount is booked","sql":"coupon.accounting_code"},{"name":"automatically_applied","type":"BOOL","description":"True if the buyer did not have to enter it","sql":"coupon.automatically_applied"}],"config":"93c769f941053081","definition":"76cd83a7782140bb","sql":"SELECT\\n  uc_orders.merchant_id,\\n  uc_orders.order_id,\\n  uc_orders.partition_date,\\n  coupon_position,\\n  coupon.coupon_code,\\n  coupon.base_coupon_code,\\n  coupon.accounting_code,\\n  coupon.automatically_applied\\nFROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders\\nCROSS JOIN UNNEST(uc_orders.coupons) AS coupon WITH OFFSET AS coupon_position","source":{"name":"uc_orders","view":{"project":"ultracart-dw-demo","dataset":"ultracart_dw","name":"uc_orders"},"log":{"project":"ultracart-dw-demo","dataset":"ultracart_dw_streaming","name":"uc_order_streaming"},"from":"uc_orders.coupons","routines":["bqflat_load_uc_orders","bqflat_save_state","bqflat_read_state","bqflat_rows_coupons_8c1c44aa","bqflat_keys_uc_orders_1f379f9a","bqflat_digests_uc_orders_2a738432"]}},{"name":"customers","kind":"source","owner":"ultracart-dw-demo.uc_customers","reads":[{"project":"ultracart-dw-demo","dataset":"ultracart_dw","name":"uc_customers"}],"key":["merchant_id","customer_profile_oid"],"columns":[{"name":"merchant_id","type":"STRING","description":"The store that holds the profile","sql":"uc_customers.merchant_id"},{"name":"customer_profile_oid","type":"INT64","required":true,"description":"The profile\'s number","sql":"uc_customers.customer_profile_oid"},{"name":"partition_oid","type":"INT64","description":"The group of profiles in which this one is stored","sql":"uc_customers.partition_oid"},{"name":"tax_exempt","type":"BOOL","description":"True if the customer pays no sales tax","sql":"uc_customers.tax_exempt"},{"name":"last_modified_dts","type":"DATETIME","description":"When the profile last changed, in UTC","sql":"uc_customers.last_modified_dts"},{"name":"email_hash","type":"STRING","description":"A one-way hash of the customer\'s email address","sql":"uc_customers.email_hash"}],"config":"80a9457a4c0b2364","definition":"921ceb7fafb1dffb","sql":"SELECT\\n  uc_customers.merchant_id,\\n  uc_customers.customer_profile_oid,\\n  uc_customers.partition_oid,\\n  uc_customers.tax_exempt,\\n  uc_customers.last_modified_dts,\\n  uc_customers.email_hash\\nFROM `ultracart-dw-demo.ultracart_dw.uc_customers` AS uc_customers","source":{"name":"uc_customers","view":{"project":"ultracart-dw-demo","dataset":"ultracart_dw","name":"uc_customers"},"log":{"project":"ultracart-dw-demo","dataset":"ultracart_dw_streaming","name":"uc_customer_streaming"},"from":"uc_customers","routines":["bqflat_load_uc_customers","bqflat_save_state","bqflat_read_state","bqflat_rows_customers_ecdf7eb5","bqflat_keys_uc_customers_e0acdae6","bqflat_digests_uc_customers_f06f0249"]}}]}' AS json;
