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
  FROM (SELECT * FROM UNNEST(['(bqflat lock)', 'uc_order_items']) AS table_name) LEFT JOIN `your-project.ultracart_flat.load_state` USING (table_name)
  GROUP BY table_name
) AS voided ON FALSE
WHEN NOT MATCHED BY SOURCE AND stored.table_name IN UNNEST(['(bqflat lock)', 'uc_order_items']) THEN DELETE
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

CREATE TABLE IF NOT EXISTS `your-project.ultracart_flat.uc_order_items` (
  merchant_id                     STRING             OPTIONS (description = 'The store that took the order'),
  order_id                        STRING NOT NULL    OPTIONS (description = 'The order number'),
  partition_date                  DATE               OPTIONS (description = 'The Sunday that starts the week in which the order was placed'),
  item_position                   INT64 NOT NULL     OPTIONS (description = '0-based position in uc_orders.items'),
  item_index                      INT64              OPTIONS (description = 'The line\'s number; NULL on older orders'),
  merchant_item_id                STRING             OPTIONS (description = 'The store\'s code for the product'),
  description                     STRING             OPTIONS (description = 'The product\'s name'),
  quantity                        NUMERIC            OPTIONS (description = 'Units bought'),
  kit                             BOOL               OPTIONS (description = 'True for a bundle of other products'),
  kit_component                   BOOL               OPTIONS (description = 'True for a part of a bundle'),
  currency_code                   STRING             OPTIONS (description = 'The currency in which the buyer paid'),
  cost_value                      NUMERIC            OPTIONS (description = 'The price of one unit in the store\'s currency'),
  cost_localized                  NUMERIC            OPTIONS (description = 'The price of one unit in the buyer\'s currency'),
  cost_localized_formatted        STRING             OPTIONS (description = 'The price of one unit as the buyer saw it'),
  cost_exchange_rate              NUMERIC            OPTIONS (description = 'Units of the buyer\'s currency to one of the store\'s'),
  discount_value                  NUMERIC            OPTIONS (description = 'The discount on the line, in the store\'s currency'),
  total_cost_with_discount_value  NUMERIC            OPTIONS (description = 'The price of the line after its discount, in the store\'s currency'),
  cogs                            NUMERIC            OPTIONS (description = 'What one unit cost the store'),
  quantity_refunded               NUMERIC            OPTIONS (description = 'Units refunded'),
  total_refunded_value            NUMERIC            OPTIONS (description = 'The amount refunded on the line, in the store\'s currency')
)
PARTITION BY partition_date
OPTIONS (description = 'One row for each of uc_orders.items. Kept up to date by bqflat.');

CREATE OR REPLACE TABLE FUNCTION `your-project.ultracart_flat.bqflat_rows_uc_order_items_894f4b21`()
OPTIONS (description = 'Written by bqflat: change the config and run bqflat apply. Version 894f4b21f1ee7836. [bqflat worker f1ecdb29a799e6a3]') AS
SELECT
  uc_orders.merchant_id,
  uc_orders.order_id,
  uc_orders.partition_date,
  item_position,
  item.item_index,
  item.merchant_item_id,
  item.description,
  item.quantity,
  item.kit,
  item.kit_component,
  uc_orders.currency_code,
  item.cost.value AS cost_value,
  item.cost.localized AS cost_localized,
  item.cost.localized_formatted AS cost_localized_formatted,
  item.cost.exchange_rate AS cost_exchange_rate,
  item.discount.value AS discount_value,
  item.total_cost_with_discount.value AS total_cost_with_discount_value,
  item.cogs,
  item.quantity_refunded,
  item.total_refunded.value AS total_refunded_value
FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders
CROSS JOIN UNNEST(uc_orders.items) AS item WITH OFFSET AS item_position;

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
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 10f579129f7ef85c. [bqflat worker e44346cdb9ef7b07]')
BEGIN
  -- Brings the named tables up to date with uc_orders, all or nothing: an error rolls the transaction back.
  -- redo names partitions to rewrite even if they have not changed, or is ['all'].
  -- The named tables, each with a hash of what it holds, a hash of its YAML, and its state row.
  DECLARE tables DEFAULT ARRAY(
    SELECT AS STRUCT
      *, IFNULL(definition = current_definition, FALSE) AS is_loaded, IFNULL(view_version != current_view_version, FALSE) AS has_new_view,
      IFNULL(last_definition = current_definition, FALSE) AS has_same_definition, 0 AS rows_before, 0 AS rows_deleted, 0 AS rows_inserted
    FROM (SELECT 'uc_order_items' AS table_name, '40cb93a61d8018cc' AS current_definition, 'b196b80ab9032a37' AS config, TRUE AS is_guarded)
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
    WHERE is_guarding AND table_name IN UNNEST(['uc_order_items']) AND owner = 'ultracart-dw-demo.uc_orders' AND key_count IS NOT NULL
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
  SET tables = ARRAY(SELECT AS STRUCT * REPLACE ((SELECT COUNT(*) FROM `your-project.ultracart_flat.uc_order_items`) AS rows_before) FROM UNNEST(tables));
  -- A table is reloaded if its definition or the view's SQL is new, or someone else has written it.
  SET to_reload = ARRAY(SELECT table_name FROM UNNEST(tables)
    WHERE full_reload OR 'all' IN UNNEST(redo) OR NOT is_loaded OR has_new_view OR rows_before != row_count);

  -- 2. The row guard. Where rows may be about to leave for no reason, compare each key's rows with the new ones.
  SET compare_keys = is_guarding AND (compare_keys OR ARRAY_LENGTH(redo) > 0 OR EXISTS(SELECT 1 FROM UNNEST(tables)
    WHERE has_new_view OR (rows_before > 0 AND (NOT is_loaded OR rows_before != row_count))
      OR (accepted.filters IS NOT FALSE AND guard.filters IS NOT FALSE AND guard.left_out_digest IS DISTINCT FROM source_stats.unedited_left_out_digest)));
  IF compare_keys THEN
    CREATE TEMP TABLE bqflat_differences (table_name STRING, partition_id STRING, row_key STRING, old_rows INT64, new_rows INT64);
    IF 'uc_order_items' IN UNNEST(table_names) THEN
      INSERT INTO bqflat_differences
      SELECT 'uc_order_items', IFNULL(CAST(partition_date AS STRING), 'NULL'), TO_JSON_STRING(STRUCT(merchant_id, order_id)), COUNTIF(bqflat_is_old), COUNTIF(NOT bqflat_is_old)
      FROM (
        SELECT TRUE AS bqflat_is_old, merchant_id, order_id, partition_date FROM `your-project.ultracart_flat.uc_order_items` AS bqflat_flat
        UNION ALL SELECT FALSE, merchant_id, order_id, partition_date FROM `your-project.ultracart_flat.bqflat_rows_uc_order_items_894f4b21`() AS bqflat_new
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

  -- 4. Delete the old rows of uc_order_items.
  IF 'uc_order_items' IN UNNEST(to_reload) THEN
    TRUNCATE TABLE `your-project.ultracart_flat.uc_order_items`;
  ELSEIF 'uc_order_items' IN UNNEST(to_write) AND changed_dates_sql IS NOT NULL THEN -- BigQuery drops whole partitions for free if they are literals
    EXECUTE IMMEDIATE 'DELETE FROM `your-project.ultracart_flat.uc_order_items` AS bqflat_flat WHERE partition_date IN ' || changed_dates_sql;
  END IF;
  IF bqflat_null_changed AND 'uc_order_items' IN UNNEST(to_write) AND 'uc_order_items' NOT IN UNNEST(to_reload) THEN
    DELETE FROM `your-project.ultracart_flat.uc_order_items` AS bqflat_flat WHERE partition_date IS NULL;
  END IF;
  IF ARRAY_LENGTH(to_write) > 0 THEN -- a key that is deleted or comes late may have 10 rows, and an edit may add one
    SET tables = ARRAY(SELECT AS STRUCT * REPLACE (rows_before - (SELECT COUNT(*) FROM `your-project.ultracart_flat.uc_order_items`) AS rows_deleted) FROM UNNEST(tables));
    SET bqflat_may_lose = 10 * GREATEST(IFNULL(accepted.key_count, 0) + ARRAY_LENGTH(bqflat_new_keys) - source_stats.view_rows, 0);
    SET bqflat_may_gain = 10 * GREATEST(source_stats.view_rows - ARRAY_LENGTH(bqflat_new_keys) - IFNULL(accepted.key_count, 0), 0) + source_stats.edited_keys;
  END IF;

  -- 5. Insert the new rows of uc_order_items.
  IF 'uc_order_items' IN UNNEST(to_write) THEN
    SET bqflat_reload = 'uc_order_items' IN UNNEST(to_reload);
    SET bqflat_old_rows = (SELECT IF(is_guarding AND NOT compare_keys, rows_deleted, 0) FROM UNNEST(tables) WHERE table_name = 'uc_order_items');
    INSERT INTO `your-project.ultracart_flat.uc_order_items` (
      merchant_id, order_id, partition_date, item_position, item_index, merchant_item_id, description, quantity, kit,
      kit_component, currency_code, cost_value, cost_localized, cost_localized_formatted, cost_exchange_rate, discount_value,
      total_cost_with_discount_value, cogs, quantity_refunded, total_refunded_value)
    WITH bqflat_rows AS (
      SELECT * FROM `your-project.ultracart_flat.bqflat_rows_uc_order_items_894f4b21`() AS bqflat_row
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
          FROM (SELECT * EXCEPT (item_position) FROM bqflat_rows) AS bqflat_row GROUP BY 1)
      )
    );
    SET tables = ARRAY(SELECT AS STRUCT * REPLACE (IF(table_name = 'uc_order_items', @@row_count, rows_inserted) AS rows_inserted) FROM UNNEST(tables));
  END IF;

  SET problem = (SELECT MIN(FORMAT('%s would lose %d rows and get %d back.', table_name, row_count + rows_inserted - rows_after, rows_inserted))
    FROM (SELECT *, rows_before - rows_deleted + rows_inserted AS rows_after FROM UNNEST(tables) WHERE table_name IN UNNEST(['uc_order_items']))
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
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version cc9e54bf654925a6. [bqflat worker 607df658a7ca6b37]')
BEGIN
  -- Compares each partition of the named tables with uc_orders, by row count and by a fingerprint of the values. It changes nothing.
  DECLARE bqflat_from DATE DEFAULT since_date;
  DECLARE state STRUCT<tables ARRAY<STRUCT<table_name STRING, updated_at TIMESTAMP, written_at TIMESTAMP, definition STRING, last_definition STRING, owner STRING, watermark DATETIME, row_count INT64, key_count INT64, view_version STRING, guard STRUCT<filters BOOL, shows_unlogged BOOL, repeat_rate FLOAT64, left_out_digest NUMERIC, lost_keys ARRAY<INT64>>>>, digests STRING, has_view_digests BOOL>;
  DECLARE pending ARRAY<STRING>;
  CREATE OR REPLACE TEMP TABLE bqflat_totals (table_name STRING, in_source BOOL, partition_id STRING, row_count INT64, fingerprint NUMERIC);

  BEGIN TRANSACTION; -- for one snapshot
  SET state = (SELECT AS STRUCT * FROM `your-project.ultracart_flat.bqflat_read_state`(table_names));
  IF 'uc_order_items' IN UNNEST(table_names) AND counts_only THEN
    INSERT INTO bqflat_totals
    SELECT 'uc_order_items', TRUE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), 0 FROM `your-project.ultracart_flat.bqflat_rows_uc_order_items_894f4b21`() AS bqflat_row WHERE bqflat_from IS NULL OR partition_date >= bqflat_from GROUP BY 3
    UNION ALL
    SELECT 'uc_order_items', FALSE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), 0 FROM `your-project.ultracart_flat.uc_order_items` AS bqflat_flat WHERE bqflat_from IS NULL OR partition_date >= bqflat_from GROUP BY 3;
  ELSEIF 'uc_order_items' IN UNNEST(table_names) THEN
    INSERT INTO bqflat_totals
    SELECT 'uc_order_items', bqflat_in_source, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*),
      SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING((SELECT AS STRUCT bqflat_row.* EXCEPT (bqflat_in_source)))) AS NUMERIC))
    FROM (
      SELECT TRUE AS bqflat_in_source, * FROM `your-project.ultracart_flat.bqflat_rows_uc_order_items_894f4b21`() AS bqflat_row WHERE bqflat_from IS NULL OR partition_date >= bqflat_from
      UNION ALL
      SELECT FALSE, merchant_id, order_id, partition_date, item_position, item_index, merchant_item_id, description, quantity, kit,
        kit_component, currency_code, cost_value, cost_localized, cost_localized_formatted, cost_exchange_rate, discount_value,
        total_cost_with_discount_value, cogs, quantity_refunded, total_refunded_value
      FROM `your-project.ultracart_flat.uc_order_items` AS bqflat_flat WHERE bqflat_from IS NULL OR partition_date >= bqflat_from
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
  FROM (SELECT 'uc_order_items' AS table_name, '40cb93a61d8018cc' AS current_definition, 'b196b80ab9032a37' AS config, TRUE AS is_guarded)
  LEFT JOIN (SELECT DISTINCT table_name, definition, definition AS current_definition FROM UNNEST(state.tables)) USING (table_name, current_definition)
  LEFT JOIN compared USING (table_name)
  GROUP BY table_name, config HAVING table_name IN UNNEST(table_names);
END;

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.refresh_uc_order_items`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version e6df1f264993604b. [bqflat table 657a8c175f8df6b6]')
BEGIN
  CALL `your-project.ultracart_flat.bqflat_refresh_uc_orders`(['uc_order_items'], full_reload, ARRAY<STRING>[]);
END;

-- The manifest tells runs and reports what each table is. It is for bqflat to read.
CREATE OR REPLACE TABLE `your-project.ultracart_flat.bqflat_manifest`
OPTIONS (description = 'What bqflat apply last put in this dataset, as JSON in numbered parts', expiration_timestamp = NULL) AS
SELECT 1 AS part, '{"version":1,"nodes":[{"name":"uc_order_items","kind":"source","owner":"ultracart-dw-demo.uc_orders","reads":[{"project":"ultracart-dw-demo","dataset":"ultracart_dw","name":"uc_orders"}],"key":["merchant_id","order_id","item_position"],"columns":[{"name":"merchant_id","type":"STRING","description":"The store that took the order","sql":"uc_orders.merchant_id"},{"name":"order_id","type":"STRING","required":true,"description":"The order number","sql":"uc_orders.order_id"},{"name":"partition_date","type":"DATE","description":"The Sunday that starts the week in which the order was placed","sql":"uc_orders.partition_date"},{"name":"item_position","type":"INT64","required":true,"description":"0-based position in uc_orders.items","sql":"item_position"},{"name":"item_index","type":"INT64","description":"The line\'s number; NULL on older orders","sql":"item.item_index"},{"name":"merchant_item_id","type":"STRING","description":"The store\'s code for the product","sql":"item.merchant_item_id"},{"name":"description","type":"STRING","description":"The product\'s name","sql":"item.description"},{"name":"quantity","type":"NUMERIC","description":"Units bought","sql":"item.quantity"},{"name":"kit","type":"BOOL","description":"True for a bundle of other products","sql":"item.kit"},{"name":"kit_component","type":"BOOL","description":"True for a part of a bundle","sql":"item.kit_component"},{"name":"currency_code","type":"STRING","description":"The currency in which the buyer paid","sql":"uc_orders.currency_code"},{"name":"cost_value","type":"NUMERIC","description":"The price of one unit in the store\'s currency","sql":"item.cost.value"},{"name":"cost_localized","type":"NUMERIC","description":"The price of one unit in the buyer\'s currency","sql":"item.cost.localized"},{"name":"cost_localized_formatted","type":"STRING","description":"The price of one unit as the buyer saw it","sql":"item.cost.localized_formatted"},{"name":"cost_exchange_rate","type":"NUMERIC","description":"Units of the buyer\'s currency to one of the store\'s","sql":"item.cost.exchange_rate"},{"name":"discount_value","type":"NUMERIC","description":"The discount on the line, in the store\'s currency","sql":"item.discount.value"},{"name":"total_cost_with_discount_value","type":"NUMERIC","description":"The price of the line after its discount, in the store\'s currency","sql":"item.total_cost_with_discount.value"},{"name":"cogs","type":"NUMERIC","description":"What one unit cost the store","sql":"item.cogs"},{"name":"quantity_refunded","type":"NUMERIC","description":"Units refunded","sql":"item.quantity_refunded"},{"name":"total_refunded_value","type":"NUMERIC","description":"The amount refunded on the line, in the store\'s currency","sql":"item.total_refunded.value"}],"config":"b196b80ab9032a37","definition":"40cb93a61d8018cc","sql":"SELECT\\n  uc_orders.merchant_id,\\n  uc_orders.order_id,\\n  uc_orders.partition_date,\\n  item_position,\\n  item.item_index,\\n  item.merchant_item_id,\\n  item.description,\\n  item.quantity,\\n  item.kit,\\n  item.kit_component,\\n  uc_orders.currency_code,\\n  item.cost.value AS cost_value,\\n  item.cost.localized AS cost_localized,\\n  item.cost.localized_formatted AS cost_localized_formatted,\\n  item.cost.exchange_rate AS cost_exchange_rate,\\n  item.discount.value AS discount_value,\\n  item.total_cost_with_discount.value AS total_cost_with_discount_value,\\n  item.cogs,\\n  item.quantity_refunded,\\n  item.total_refunded.value AS total_refunded_value\\nFROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders\\nCROSS JOIN UNNEST(uc_orders.items) AS item WITH OFFSET AS item_position","source":{"name":"uc_orders","view":{"project":"ultracart-dw-demo","dataset":"ultracart_dw","name":"uc_orders"},"log":{"project":"ultracart-dw-demo","dataset":"ultracart_dw_streaming","name":"uc_order_streaming"},"from":"uc_orders.items","routines":["bqflat_load_uc_orders","bqflat_save_state","bqflat_read_state","bqflat_rows_uc_order_items_894f4b21","bqflat_keys_uc_orders_1f379f9a","bqflat_digests_uc_orders_2a738432"]}}]}' AS json;
