CREATE SCHEMA IF NOT EXISTS `your-project.flat_demo`
OPTIONS (location = 'US');

CREATE TABLE IF NOT EXISTS `your-project.flat_demo.load_state` (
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
MERGE `your-project.flat_demo.load_state` AS stored
USING (
  SELECT table_name, MIN(watermark) AS oldest, MAX(bqflat_definition) AS definition, MAX(bqflat_source) AS owner, MAX(bqflat_keys) AS key_count, ANY_VALUE(bqflat_guard) AS guard
  FROM (SELECT * FROM UNNEST(['(bqflat lock)', 'orders', 'totals']) AS table_name) LEFT JOIN `your-project.flat_demo.load_state` USING (table_name)
  GROUP BY table_name
) AS voided ON FALSE
WHEN NOT MATCHED BY SOURCE AND stored.table_name IN UNNEST(['(bqflat lock)', 'orders', 'totals']) THEN DELETE
WHEN NOT MATCHED THEN INSERT (table_name, watermark, updated_at, bqflat_definition, bqflat_source, bqflat_keys, bqflat_guard)
  VALUES (voided.table_name, LEAST(IFNULL(oldest, DATETIME '1970-01-01'), CURRENT_DATETIME('UTC')), CURRENT_TIMESTAMP(), definition, owner, key_count, guard);

CREATE OR REPLACE PROCEDURE `your-project.flat_demo.bqflat_save_state`(listed ARRAY<STRUCT<table_name STRING, updated_at TIMESTAMP, written_at TIMESTAMP, definition STRING>>, tables ARRAY<STRUCT<table_name STRING, definition STRING, config STRING, row_count INT64, is_written BOOL, is_reloaded BOOL, is_inspected BOOL, inputs ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>>>, digests ARRAY<STRUCT<table_name STRING, side STRING, part STRING, digest NUMERIC>>, source_state STRUCT<owner STRING, watermark DATETIME, key_count INT64, view_version STRING, guard STRUCT<filters BOOL, shows_unlogged BOOL, repeat_rate FLOAT64, left_out_digest NUMERIC, lost_keys ARRAY<INT64>>>)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version b01d66a597854705. [bqflat worker a7a718549774584b]')
BEGIN
  -- Records what a transaction wrote, and fails if a state row is no longer as the caller listed it.
  -- The lock row is always updated. BigQuery locks by table, so of two overlapping runs only one commits.
  MERGE `your-project.flat_demo.load_state` AS stored
  USING (
    SELECT
      saved.*, source_state AS origin, IF(is_inspected, @@script.job_id, '(not inspected)') AS job,
      ARRAY(SELECT AS STRUCT part, digest FROM UNNEST(digests) AS d WHERE side = 'log' AND IFNULL(d.table_name = saved.table_name, TRUE)) AS log_digests,
      ARRAY(SELECT AS STRUCT part, digest FROM UNNEST(digests) AS d WHERE side = 'view' AND IFNULL(d.table_name = saved.table_name, TRUE)) AS view_digests
    FROM UNNEST(tables) AS saved
    UNION ALL
    SELECT CASE
      WHEN NOT EXISTS(SELECT 1 FROM `your-project.flat_demo.load_state` WHERE table_name = '(bqflat lock)')
        THEN ERROR('bqflat[not_applied] load_state has lost the row that keeps two runs apart.')
      WHEN EXISTS(
        SELECT * FROM UNNEST(listed) EXCEPT DISTINCT
        SELECT table_name, updated_at, bqflat_written_at, IF(bqflat_updated_at = updated_at, bqflat_definition, NULL)
        FROM (SELECT table_name FROM UNNEST(listed)) LEFT JOIN `your-project.flat_demo.load_state` USING (table_name)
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

CREATE OR REPLACE TABLE FUNCTION `your-project.flat_demo.bqflat_read_state`(table_names ARRAY<STRING>)
OPTIONS (description = 'Written by bqflat: change the config and run bqflat apply. Version 1a5667d983263a9e. [bqflat worker c5776de3e64179bf]') AS
WITH
  -- The state that a refresh starts from. bqflat lists the same for free, and passes it in.
  stored AS (
    SELECT *, table_name IN UNNEST(table_names) AND (bqflat_updated_at = updated_at OR ARRAY_LENGTH(bqflat_digests) > 0) AS has_digests
    FROM `your-project.flat_demo.load_state` WHERE table_name IN UNNEST(table_names) OR bqflat_guard IS NOT NULL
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

CREATE TABLE IF NOT EXISTS `your-project.flat_demo.orders` (
  merchant_id     STRING             OPTIONS (description = 'The store that took the order'),
  order_id        STRING NOT NULL    OPTIONS (description = 'The order number'),
  partition_date  DATE               OPTIONS (description = 'The Sunday that starts the week in which the order was placed'),
  total           NUMERIC            OPTIONS (description = 'What the buyer paid for the order, in the store\'s currency')
)
PARTITION BY partition_date
OPTIONS (description = 'One row for each of uc_orders. Kept up to date by bqflat.');

CREATE OR REPLACE TABLE FUNCTION `your-project.flat_demo.bqflat_rows_orders_4ec9cfdc`()
OPTIONS (description = 'Written by bqflat: change the config and run bqflat apply. Version 4ec9cfdc782d4f22. [bqflat worker ae8a41080a2f7e82]') AS
SELECT
  uc_orders.merchant_id,
  uc_orders.order_id,
  uc_orders.partition_date,
  uc_orders.summary.total.value AS total
FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders;

CREATE OR REPLACE TABLE FUNCTION `your-project.flat_demo.bqflat_keys_uc_orders_1f379f9a`(as_of DATETIME)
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

CREATE OR REPLACE TABLE FUNCTION `your-project.flat_demo.bqflat_digests_uc_orders_5979c27d`(since DATETIME, lost_keys ARRAY<INT64>)
OPTIONS (description = 'Written by bqflat: change the config and run bqflat apply. Version 5979c27d68f3752e. [bqflat worker 2a2c3c51db214133]') AS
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
    FROM `your-project.flat_demo.bqflat_keys_uc_orders_1f379f9a`(NULL)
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

CREATE OR REPLACE PROCEDURE `your-project.flat_demo.bqflat_load_uc_orders`(table_names ARRAY<STRING>, full_reload BOOL, redo ARRAY<STRING>, state STRUCT<tables ARRAY<STRUCT<table_name STRING, updated_at TIMESTAMP, written_at TIMESTAMP, definition STRING, last_definition STRING, owner STRING, watermark DATETIME, row_count INT64, key_count INT64, view_version STRING, guard STRUCT<filters BOOL, shows_unlogged BOOL, repeat_rate FLOAT64, left_out_digest NUMERIC, lost_keys ARRAY<INT64>>>>, digests STRING, has_view_digests BOOL>, current_view_version STRING, is_inspected BOOL, was_verified BOOL, edited_tables ARRAY<STRING>, compare_keys BOOL)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version f296df0e8143ba27. [bqflat worker 6b908e5e914b9bcc]')
BEGIN
  -- Brings the named tables up to date with uc_orders, all or nothing: an error rolls the transaction back.
  -- redo names partitions to rewrite even if they have not changed, or is ['all'].
  -- The named tables, each with a hash of what it holds, a hash of its YAML, and its state row.
  DECLARE tables DEFAULT ARRAY(
    SELECT AS STRUCT
      *, IFNULL(definition = current_definition, FALSE) AS is_loaded, IFNULL(view_version != current_view_version, FALSE) AS has_new_view,
      IFNULL(last_definition = current_definition, FALSE) AS has_same_definition, 0 AS rows_before, 0 AS rows_deleted, 0 AS rows_inserted
    FROM (SELECT 'orders' AS table_name, '984f6abe3a008622' AS current_definition, 'dab499907b687adb' AS config, TRUE AS is_guarded)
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
    WHERE is_guarding AND table_name IN UNNEST(['orders']) AND owner = 'ultracart-dw-demo.uc_orders' AND key_count IS NOT NULL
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
  SET (digests, lost_keys, bqflat_new_keys, source_stats) = (SELECT AS STRUCT * FROM `your-project.flat_demo.bqflat_digests_uc_orders_5979c27d`(since, accepted.lost_keys));
  SET changed_partitions = ARRAY(SELECT DISTINCT SPLIT(entry)[OFFSET(1)] AS part
    FROM UNNEST(REGEXP_EXTRACT_ALL(digests || state.digests, '[^;]+')) AS entry
    WHERE STARTS_WITH(entry, 'log') OR state.has_view_digests GROUP BY entry HAVING COUNT(*) = 1);
  SET tables = ARRAY(SELECT AS STRUCT * REPLACE ((SELECT COUNT(*) FROM `your-project.flat_demo.orders`) AS rows_before) FROM UNNEST(tables));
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
        SELECT TRUE AS bqflat_is_old, merchant_id, order_id, partition_date FROM `your-project.flat_demo.orders` AS bqflat_flat
        UNION ALL SELECT FALSE, merchant_id, order_id, partition_date FROM `your-project.flat_demo.bqflat_rows_orders_4ec9cfdc`() AS bqflat_new
      ) AS bqflat_row
      GROUP BY 2, 3 HAVING COUNTIF(bqflat_is_old) != COUNTIF(NOT bqflat_is_old);
    END IF;
    SET (lost_keys, problem) = (
      WITH
        -- A late edit has an old stamp. It changes a partition's digest, even over the log's rows up to the watermark.
        edited_late AS (
          SELECT SPLIT(entry)[OFFSET(1)] AS part FROM UNNEST(REGEXP_EXTRACT_ALL(digests || state.digests, 'log[^;]+')) AS entry GROUP BY entry HAVING COUNT(*) = 1
          EXCEPT DISTINCT SELECT partition_id FROM `your-project.flat_demo.bqflat_keys_uc_orders_1f379f9a`(since) GROUP BY partition_id
          HAVING STRPOS(state.digests, 'log,' || partition_id || ',' || CAST(SUM(CAST(log_hash AS NUMERIC)) AS STRING) || ';') > 0
        ),
        unedited AS (
          SELECT *, GREATEST(IFNULL(rows_before - row_count, 0), 0) AS added_by_hand, partition_id IN (SELECT part FROM edited_late) AS may_be_edited
          FROM bqflat_differences JOIN `your-project.flat_demo.bqflat_keys_uc_orders_1f379f9a`(NULL) USING (partition_id, row_key) JOIN (SELECT * FROM UNNEST(tables)) USING (table_name)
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
    CALL `your-project.flat_demo.bqflat_save_state`(listed, [], [], NULL);
  END IF;

  -- 4. Delete the old rows of orders.
  IF 'orders' IN UNNEST(to_reload) THEN
    TRUNCATE TABLE `your-project.flat_demo.orders`;
  ELSEIF 'orders' IN UNNEST(to_write) AND changed_dates_sql IS NOT NULL THEN -- BigQuery drops whole partitions for free if they are literals
    EXECUTE IMMEDIATE 'DELETE FROM `your-project.flat_demo.orders` AS bqflat_flat WHERE partition_date IN ' || changed_dates_sql;
  END IF;
  IF bqflat_null_changed AND 'orders' IN UNNEST(to_write) AND 'orders' NOT IN UNNEST(to_reload) THEN
    DELETE FROM `your-project.flat_demo.orders` AS bqflat_flat WHERE partition_date IS NULL;
  END IF;
  IF ARRAY_LENGTH(to_write) > 0 THEN -- a key that is deleted or comes late may have 10 rows, and an edit may add one
    SET tables = ARRAY(SELECT AS STRUCT * REPLACE (rows_before - (SELECT COUNT(*) FROM `your-project.flat_demo.orders`) AS rows_deleted) FROM UNNEST(tables));
    SET bqflat_may_lose = 10 * GREATEST(IFNULL(accepted.key_count, 0) + ARRAY_LENGTH(bqflat_new_keys) - source_stats.view_rows, 0);
    SET bqflat_may_gain = 10 * GREATEST(source_stats.view_rows - ARRAY_LENGTH(bqflat_new_keys) - IFNULL(accepted.key_count, 0), 0) + source_stats.edited_keys;
  END IF;

  -- 5. Insert the new rows of orders.
  IF 'orders' IN UNNEST(to_write) THEN
    SET bqflat_reload = 'orders' IN UNNEST(to_reload);
    INSERT INTO `your-project.flat_demo.orders` (
      merchant_id, order_id, partition_date, total)
    SELECT * FROM `your-project.flat_demo.bqflat_rows_orders_4ec9cfdc`() AS bqflat_row
    WHERE bqflat_reload OR (partition_date IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND partition_date IS NULL));
    SET tables = ARRAY(SELECT AS STRUCT * REPLACE (IF(table_name = 'orders', @@row_count, rows_inserted) AS rows_inserted) FROM UNNEST(tables));
  END IF;

  SET problem = (SELECT MIN(FORMAT('%s would lose %d rows and get %d back.', table_name, row_count + rows_inserted - rows_after, rows_inserted))
    FROM (SELECT *, rows_before - rows_deleted + rows_inserted AS rows_after FROM UNNEST(tables) WHERE table_name IN UNNEST(['orders']))
    WHERE is_loaded AND rows_after * 2 < row_count AND row_count + rows_inserted - rows_after >= IF(rows_after = 0, 10, 1000));
  -- If a table got no rows where some were due, start again and compare keys.
  IF is_guarding AND NOT compare_keys AND EXISTS(SELECT 1 FROM UNNEST(tables) WHERE is_guarded AND table_name IN UNNEST(to_write)
    AND rows_inserted = 0 AND (rows_deleted > 0 OR rows_before * 2 > source_stats.view_rows)) THEN
    ROLLBACK TRANSACTION;
    CALL `your-project.flat_demo.bqflat_load_uc_orders`(table_names, full_reload, redo, state, current_view_version, is_inspected, was_verified, edited_tables, TRUE);
  ELSEIF is_guarding AND problem IS NOT NULL THEN
    RAISE USING MESSAGE = 'bqflat[row_guard] ' || problem;
  ELSE
    -- 6. Record the state, commit, and report what was done.
    IF ARRAY_LENGTH(to_write) > 0 OR was_verified OR EXISTS(
      SELECT 1 FROM UNNEST(tables) WHERE row_count IS NULL OR (view_version IS NULL AND current_view_version IS NOT NULL)
    ) THEN
      CALL `your-project.flat_demo.bqflat_save_state`(listed,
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

CREATE OR REPLACE PROCEDURE `your-project.flat_demo.bqflat_refresh_uc_orders`(table_names ARRAY<STRING>, full_reload BOOL, redo ARRAY<STRING>)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 1426002d8757d47e. [bqflat worker a1b7573a8aedbc85]')
BEGIN
  CALL `your-project.flat_demo.bqflat_load_uc_orders`(table_names, full_reload, redo, (SELECT AS STRUCT * FROM `your-project.flat_demo.bqflat_read_state`(table_names)), NULL, FALSE, FALSE, ARRAY<STRING>[], FALSE);
END;

CREATE OR REPLACE PROCEDURE `your-project.flat_demo.bqflat_verify_uc_orders`(table_names ARRAY<STRING>, since_date DATE, counts_only BOOL)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 9ff87e8235b72d08. [bqflat worker ec2c385f4b2f22fd]')
BEGIN
  -- Compares each partition of the named tables with uc_orders, by row count and by a fingerprint of the values. It changes nothing.
  DECLARE bqflat_from DATE DEFAULT since_date;
  DECLARE state STRUCT<tables ARRAY<STRUCT<table_name STRING, updated_at TIMESTAMP, written_at TIMESTAMP, definition STRING, last_definition STRING, owner STRING, watermark DATETIME, row_count INT64, key_count INT64, view_version STRING, guard STRUCT<filters BOOL, shows_unlogged BOOL, repeat_rate FLOAT64, left_out_digest NUMERIC, lost_keys ARRAY<INT64>>>>, digests STRING, has_view_digests BOOL>;
  DECLARE pending ARRAY<STRING>;
  CREATE OR REPLACE TEMP TABLE bqflat_totals (table_name STRING, in_source BOOL, partition_id STRING, row_count INT64, fingerprint NUMERIC);

  BEGIN TRANSACTION; -- for one snapshot
  SET state = (SELECT AS STRUCT * FROM `your-project.flat_demo.bqflat_read_state`(table_names));
  IF 'orders' IN UNNEST(table_names) AND counts_only THEN
    INSERT INTO bqflat_totals
    SELECT 'orders', TRUE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), 0 FROM `your-project.flat_demo.bqflat_rows_orders_4ec9cfdc`() AS bqflat_row WHERE bqflat_from IS NULL OR partition_date >= bqflat_from GROUP BY 3
    UNION ALL
    SELECT 'orders', FALSE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), 0 FROM `your-project.flat_demo.orders` AS bqflat_flat WHERE bqflat_from IS NULL OR partition_date >= bqflat_from GROUP BY 3;
  ELSEIF 'orders' IN UNNEST(table_names) THEN
    INSERT INTO bqflat_totals
    SELECT 'orders', bqflat_in_source, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*),
      SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING((SELECT AS STRUCT bqflat_row.* EXCEPT (bqflat_in_source)))) AS NUMERIC))
    FROM (
      SELECT TRUE AS bqflat_in_source, * FROM `your-project.flat_demo.bqflat_rows_orders_4ec9cfdc`() AS bqflat_row WHERE bqflat_from IS NULL OR partition_date >= bqflat_from
      UNION ALL
      SELECT FALSE, merchant_id, order_id, partition_date, total
      FROM `your-project.flat_demo.orders` AS bqflat_flat WHERE bqflat_from IS NULL OR partition_date >= bqflat_from
    ) AS bqflat_row
    GROUP BY 2, 3;
  END IF;
  -- The log is read last, so that any change which the comparison saw counts as pending.
  SET pending = ARRAY(SELECT DISTINCT SPLIT(entry)[OFFSET(1)] AS part
    FROM `your-project.flat_demo.bqflat_digests_uc_orders_5979c27d`(NULL, []) CROSS JOIN UNNEST(REGEXP_EXTRACT_ALL(digests || state.digests, '[^;]+')) AS entry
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
  FROM (SELECT 'orders' AS table_name, '984f6abe3a008622' AS current_definition, 'dab499907b687adb' AS config, TRUE AS is_guarded)
  LEFT JOIN (SELECT DISTINCT table_name, definition, definition AS current_definition FROM UNNEST(state.tables)) USING (table_name, current_definition)
  LEFT JOIN compared USING (table_name)
  GROUP BY table_name, config HAVING table_name IN UNNEST(table_names);
END;

CREATE OR REPLACE PROCEDURE `your-project.flat_demo.refresh_orders`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 07c1387cbddee14d. [bqflat table 277cfaa1a86565c4]')
BEGIN
  CALL `your-project.flat_demo.bqflat_refresh_uc_orders`(['orders'], full_reload, ARRAY<STRING>[]);
END;

CREATE OR REPLACE PROCEDURE `your-project.flat_demo.bqflat_read_model_state`(with_digests ARRAY<STRING>, INOUT state ARRAY<STRUCT<table_name STRING, definition STRING, row_count INT64, updated_at TIMESTAMP, written_at TIMESTAMP, reloaded_at TIMESTAMP,
    inputs ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>, digests ARRAY<STRUCT<side STRING, part STRING, digest NUMERIC>>>>)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 901b799188fb024e. [bqflat worker 981b339d596b3bf9]')
BEGIN
  -- Reads load_state for models. A run lists the table for free instead, and passes the same rows.
  -- A row has a definition only if bqflat wrote it last.
  SET state = ARRAY(
    SELECT AS STRUCT
      table_name,
      IF(bqflat_updated_at = updated_at, bqflat_definition, NULL) AS definition,
      bqflat_rows AS row_count,
      updated_at,
      bqflat_written_at AS written_at,
      bqflat_reloaded_at AS reloaded_at,
      bqflat_inputs AS inputs,
      IF(table_name IN UNNEST(with_digests), ARRAY_CONCAT(
        ARRAY(SELECT AS STRUCT 'log' AS side, part, digest FROM UNNEST(bqflat_digests)),
        ARRAY(SELECT AS STRUCT 'view' AS side, part, digest FROM UNNEST(bqflat_view_digests))
      ), []) AS digests
    FROM `your-project.flat_demo.load_state`
    WHERE table_name != '(bqflat lock)'
  );
END;

CREATE OR REPLACE PROCEDURE `your-project.flat_demo.bqflat_find_model_changes`(model STRUCT<name STRING, definition STRING, inputs ARRAY<STRING>, is_incremental BOOL>, rows_now INT64, full_reload BOOL, INOUT state ARRAY<STRUCT<table_name STRING, definition STRING, row_count INT64, updated_at TIMESTAMP, written_at TIMESTAMP, reloaded_at TIMESTAMP,
    inputs ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>, digests ARRAY<STRUCT<side STRING, part STRING, digest NUMERIC>>>>, INOUT changes STRUCT<is_built BOOL, is_stale BOOL, must_write BOOL, rebuild BOOL, days ARRAY<DATE>, null_day BOOL>)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 95dc55be43750508. [bqflat worker 390d362b4c7206e3]')
BEGIN
  -- Decides what a model needs, and puts in state the row that it will then have. It reads no table.

  -- The model's row counts only under the same definition, and if nobody else has added or deleted rows.
  DECLARE built DEFAULT (
    SELECT AS STRUCT * FROM UNNEST(state)
    WHERE table_name = model.name AND definition = model.definition AND (rows_now IS NULL OR row_count = rows_now)
    ORDER BY updated_at DESC LIMIT 1
  );
  -- When each input was last written.
  DECLARE inputs_now DEFAULT ARRAY(
    SELECT AS STRUCT
      input_name AS table_name,
      IFNULL(MAX(input.written_at), TIMESTAMP '1970-01-01 00:00:00+00') AS written_at,
      IFNULL(MAX(input.reloaded_at), TIMESTAMP '1970-01-01 00:00:00+00') AS reloaded_at
    FROM UNNEST(model.inputs) AS input_name
    LEFT JOIN (SELECT * FROM UNNEST(state)) AS input ON input.table_name = input_name
    GROUP BY input_name
    ORDER BY input_name
  );
  DECLARE digests_now ARRAY<STRUCT<side STRING, part STRING, digest NUMERIC>> DEFAULT [];
  DECLARE changed ARRAY<STRING> DEFAULT [];
  DECLARE is_stale, rebuild BOOL
    DEFAULT full_reload IS TRUE OR built IS NULL OR TO_JSON_STRING(built.inputs) != TO_JSON_STRING(inputs_now);

  IF model.is_incremental THEN
    -- One digest for each partition, over all the inputs.
    SET digests_now = ARRAY(
      SELECT AS STRUCT 'log', part, SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(table_name, side, digest))) AS NUMERIC))
      FROM UNNEST(state) AS input
      CROSS JOIN UNNEST(input.digests)
      WHERE table_name IN UNNEST(model.inputs)
      GROUP BY part
    );
    SET changed = ARRAY(
      SELECT DISTINCT part
      FROM (SELECT part, digest FROM UNNEST(digests_now) UNION ALL SELECT part, digest FROM UNNEST(built.digests))
      GROUP BY part, digest
      HAVING COUNT(*) = 1
    );
    -- A full load or a repair of an input changes rows that its digests do not account for.
    SET rebuild = full_reload IS TRUE OR built IS NULL OR EXISTS(
      SELECT 1
      FROM UNNEST(built.inputs) AS earlier
      CROSS JOIN UNNEST(inputs_now) AS present
      WHERE earlier.table_name = present.table_name AND earlier.reloaded_at != present.reloaded_at
    );
  END IF;

  SET changes = (
    built IS NOT NULL,
    is_stale,
    rebuild OR ARRAY_LENGTH(changed) > 0,
    rebuild,
    ARRAY(SELECT CAST(part AS DATE) FROM UNNEST(changed) AS part WHERE part != 'NULL'),
    'NULL' IN UNNEST(changed)
  );

  -- The new row has no updated_at until it is saved. CURRENT_TIMESTAMP is the transaction's start.
  IF is_stale OR changes.must_write THEN
    SET state = ARRAY_CONCAT(ARRAY(SELECT AS STRUCT * FROM UNNEST(state) WHERE table_name != model.name), [STRUCT(
      model.name, model.definition, rows_now, CAST(NULL AS TIMESTAMP),
      IF(changes.must_write, CURRENT_TIMESTAMP(), built.written_at),
      IF(rebuild, CURRENT_TIMESTAMP(), built.reloaded_at),
      inputs_now, digests_now
    )]);
  END IF;
END;

CREATE OR REPLACE PROCEDURE `your-project.flat_demo.bqflat_save_model_state`(listed ARRAY<STRUCT<table_name STRING, definition STRING, row_count INT64, updated_at TIMESTAMP, written_at TIMESTAMP, reloaded_at TIMESTAMP,
    inputs ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>, digests ARRAY<STRUCT<side STRING, part STRING, digest NUMERIC>>>>, state ARRAY<STRUCT<table_name STRING, definition STRING, row_count INT64, updated_at TIMESTAMP, written_at TIMESTAMP, reloaded_at TIMESTAMP,
    inputs ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>, digests ARRAY<STRUCT<side STRING, part STRING, digest NUMERIC>>>>, results ARRAY<STRUCT<table_name STRING, refreshed BOOL, rows_deleted INT64, rows_inserted INT64, config STRING,
    warnings ARRAY<STRUCT<table_name STRING, message STRING>>, reloaded BOOL>>, is_inspected BOOL)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version a8a32a4cccaf5a60. [bqflat worker 04f11fca99841cd5]')
BEGIN
  -- Saves the rows that models have put in state, if there are any. It fails if a listed row has changed.
  DECLARE unsaved DEFAULT ARRAY(SELECT AS STRUCT * FROM UNNEST(state) WHERE updated_at IS NULL);
  IF ARRAY_LENGTH(unsaved) > 0 THEN
    CALL `your-project.flat_demo.bqflat_save_state`(
      ARRAY(SELECT AS STRUCT table_name, updated_at, written_at, definition FROM UNNEST(listed)),
      ARRAY(
        SELECT AS STRUCT
          table_name, definition, config, row_count - rows_deleted + rows_inserted AS row_count,
          refreshed AS is_written, reloaded AS is_reloaded, is_inspected OR reloaded, inputs
        FROM (SELECT * FROM UNNEST(unsaved))
        JOIN (SELECT * FROM UNNEST(results)) USING (table_name)
      ),
      ARRAY(SELECT AS STRUCT table_name, side, part, digest FROM UNNEST(unsaved) AS model CROSS JOIN UNNEST(model.digests)),
      NULL
    );
  END IF;
END;

CREATE TABLE IF NOT EXISTS `your-project.flat_demo.totals` (
  orders  INT64,
  total   NUMERIC
)
OPTIONS (description = 'The rows of its SELECT. Kept up to date by bqflat.');

CREATE OR REPLACE PROCEDURE `your-project.flat_demo.bqflat_build_totals`(full_reload BOOL, INOUT bqflat_state ARRAY<STRUCT<table_name STRING, definition STRING, row_count INT64, updated_at TIMESTAMP, written_at TIMESTAMP, reloaded_at TIMESTAMP,
    inputs ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>, digests ARRAY<STRUCT<side STRING, part STRING, digest NUMERIC>>>>, INOUT bqflat_results ARRAY<STRUCT<table_name STRING, refreshed BOOL, rows_deleted INT64, rows_inserted INT64, config STRING,
    warnings ARRAY<STRUCT<table_name STRING, message STRING>>, reloaded BOOL>>)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 79f27453fcb85fc3. [bqflat worker 86d38d4b6c17f32a]')
BEGIN
  -- Rewrites totals if it is stale, within the transaction of its caller.
  DECLARE bqflat_changes STRUCT<is_built BOOL, is_stale BOOL, must_write BOOL, rebuild BOOL, days ARRAY<DATE>, null_day BOOL>;
  DECLARE bqflat_rows_before INT64 DEFAULT (SELECT COUNT(*) FROM `your-project.flat_demo.totals`);
  DECLARE bqflat_deleted, bqflat_inserted INT64 DEFAULT 0;
  DECLARE bqflat_warnings ARRAY<STRUCT<table_name STRING, message STRING>> DEFAULT [];

  CALL `your-project.flat_demo.bqflat_find_model_changes`(
    STRUCT('totals' AS name, 'c1365098d8de2087' AS definition, ['orders'] AS inputs, FALSE AS is_incremental), bqflat_rows_before, full_reload, bqflat_state, bqflat_changes);

  IF bqflat_changes.must_write THEN
    TRUNCATE TABLE `your-project.flat_demo.totals`;
    SET bqflat_deleted = bqflat_rows_before;

INSERT INTO `your-project.flat_demo.totals` (
  orders, total
)
SELECT
  orders, total
FROM (
SELECT COUNT(*) AS orders, SUM(total) AS total FROM `your-project.flat_demo`.orders
) AS bqflat_model;
    SET bqflat_inserted = @@row_count;
  END IF;

  SET bqflat_results = ARRAY_CONCAT(bqflat_results, [STRUCT(
    'totals', bqflat_changes.must_write, bqflat_deleted, bqflat_inserted, 'ef2d6dd7fc4d5587', bqflat_warnings, bqflat_changes.rebuild
  )]);
END;

CREATE OR REPLACE PROCEDURE `your-project.flat_demo.refresh_totals`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version dcf7cc655b4f0800. [bqflat model 38280be414d71226]')
BEGIN
  -- Brings models up to date in one transaction: an error leaves them all as they were.
  DECLARE listed, state ARRAY<STRUCT<table_name STRING, definition STRING, row_count INT64, updated_at TIMESTAMP, written_at TIMESTAMP, reloaded_at TIMESTAMP,
    inputs ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>, digests ARRAY<STRUCT<side STRING, part STRING, digest NUMERIC>>>>;
  DECLARE results ARRAY<STRUCT<table_name STRING, refreshed BOOL, rows_deleted INT64, rows_inserted INT64, config STRING,
    warnings ARRAY<STRUCT<table_name STRING, message STRING>>, reloaded BOOL>> DEFAULT [];

  BEGIN TRANSACTION;
  CALL `your-project.flat_demo.bqflat_read_model_state`(ARRAY<STRING>[], listed);
  SET state = listed;
  CALL `your-project.flat_demo.bqflat_build_totals`(full_reload, state, results);
  CALL `your-project.flat_demo.bqflat_save_model_state`(listed, state, results, FALSE);
  COMMIT TRANSACTION;

  SELECT * FROM UNNEST(results);
END;

CREATE OR REPLACE PROCEDURE `your-project.flat_demo.bqflat_compare_totals`()
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 1a57ff91489af429. [bqflat worker 420f0854524fd527]')
BEGIN
  -- Compares totals with its SELECT, by row count and by a fingerprint of the values.
  -- It changes nothing. The transaction is for one snapshot.
  DECLARE bqflat_state ARRAY<STRUCT<table_name STRING, definition STRING, row_count INT64, updated_at TIMESTAMP, written_at TIMESTAMP, reloaded_at TIMESTAMP,
    inputs ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>, digests ARRAY<STRUCT<side STRING, part STRING, digest NUMERIC>>>>;
  DECLARE bqflat_changes STRUCT<is_built BOOL, is_stale BOOL, must_write BOOL, rebuild BOOL, days ARRAY<DATE>, null_day BOOL>;
  DECLARE bqflat_differences ARRAY<STRUCT<part STRING, source_rows INT64, flat_rows INT64>> DEFAULT [];

  BEGIN TRANSACTION;
  CALL `your-project.flat_demo.bqflat_read_model_state`(ARRAY<STRING>[], bqflat_state);
  CALL `your-project.flat_demo.bqflat_find_model_changes`(
    STRUCT('totals' AS name, 'c1365098d8de2087' AS definition, ['orders'] AS inputs, FALSE AS is_incremental), NULL, FALSE, bqflat_state, bqflat_changes);
  IF NOT bqflat_changes.is_stale THEN
    SET bqflat_differences = ARRAY(
      SELECT AS STRUCT 'all', COUNTIF(side = 1), COUNTIF(side = -1)
      FROM (
        SELECT 1 AS side, TO_JSON_STRING(STRUCT(orders, total)) AS row_text
        FROM (
SELECT COUNT(*) AS orders, SUM(total) AS total FROM `your-project.flat_demo`.orders
        ) AS bqflat_model
        UNION ALL
        SELECT -1, TO_JSON_STRING(STRUCT(orders, total))
        FROM `your-project.flat_demo.totals` AS bqflat_model
      )
      HAVING SUM(side) != 0 OR SUM(side * CAST(FARM_FINGERPRINT(row_text) AS NUMERIC)) != 0
    );
  END IF;
  COMMIT TRANSACTION;

  SELECT
    'totals' AS table_name,
    bqflat_changes.is_built AS loaded,
    'ef2d6dd7fc4d5587' AS config,
    1 AS partitions,
    ARRAY_LENGTH(bqflat_differences) AS differing,
    bqflat_differences AS differences,
    IF(bqflat_changes.is_stale, 1, 0) AS pending,
    IF(bqflat_changes.is_stale, ['all'], []) AS pending_partitions;
END;

-- The manifest tells runs and reports what each table is. It is for bqflat to read.
CREATE OR REPLACE TABLE `your-project.flat_demo.bqflat_manifest`
OPTIONS (description = 'What bqflat apply last put in this dataset, as JSON in numbered parts', expiration_timestamp = NULL) AS
SELECT 1 AS part, '{"version":1,"nodes":[{"name":"orders","kind":"source","owner":"ultracart-dw-demo.uc_orders","reads":[{"project":"ultracart-dw-demo","dataset":"ultracart_dw","name":"uc_orders"}],"key":["merchant_id","order_id"],"columns":[{"name":"merchant_id","type":"STRING","description":"The store that took the order","sql":"uc_orders.merchant_id"},{"name":"order_id","type":"STRING","required":true,"description":"The order number","sql":"uc_orders.order_id"},{"name":"partition_date","type":"DATE","description":"The Sunday that starts the week in which the order was placed","sql":"uc_orders.partition_date"},{"name":"total","type":"NUMERIC","description":"What the buyer paid for the order, in the store\'s currency","sql":"uc_orders.summary.total.value"}],"config":"dab499907b687adb","definition":"984f6abe3a008622","sql":"SELECT\\n  uc_orders.merchant_id,\\n  uc_orders.order_id,\\n  uc_orders.partition_date,\\n  uc_orders.summary.total.value AS total\\nFROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders","source":{"name":"uc_orders","view":{"project":"ultracart-dw-demo","dataset":"ultracart_dw","name":"uc_orders"},"log":{"project":"ultracart-dw-demo","dataset":"ultracart_dw_streaming","name":"uc_order_streaming"},"from":"uc_orders","routines":["bqflat_load_uc_orders","bqflat_save_state","bqflat_read_state","bqflat_rows_orders_4ec9cfdc","bqflat_keys_uc_orders_1f379f9a","bqflat_digests_uc_orders_5979c27d"]}},{"name":"totals","kind":"model","inputs":["orders"],"reads":[{"project":"your-project","dataset":"flat_demo","name":"orders"}],"columns":[{"name":"orders","type":"INT64"},{"name":"total","type":"NUMERIC"}],"config":"ef2d6dd7fc4d5587","definition":"c1365098d8de2087","sql":"SELECT COUNT(*) AS orders, SUM(total) AS total FROM `your-project.flat_demo`.orders"}]}' AS json;
CREATE SCHEMA IF NOT EXISTS `your-project.flat_bolt`
OPTIONS (location = 'US');

CREATE TABLE IF NOT EXISTS `your-project.flat_bolt.load_state` (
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
MERGE `your-project.flat_bolt.load_state` AS stored
USING (
  SELECT table_name, MIN(watermark) AS oldest, MAX(bqflat_definition) AS definition, MAX(bqflat_source) AS owner, MAX(bqflat_keys) AS key_count, ANY_VALUE(bqflat_guard) AS guard
  FROM (SELECT * FROM UNNEST(['(bqflat lock)', 'orders', 'totals']) AS table_name) LEFT JOIN `your-project.flat_bolt.load_state` USING (table_name)
  GROUP BY table_name
) AS voided ON FALSE
WHEN NOT MATCHED BY SOURCE AND stored.table_name IN UNNEST(['(bqflat lock)', 'orders', 'totals']) THEN DELETE
WHEN NOT MATCHED THEN INSERT (table_name, watermark, updated_at, bqflat_definition, bqflat_source, bqflat_keys, bqflat_guard)
  VALUES (voided.table_name, LEAST(IFNULL(oldest, DATETIME '1970-01-01'), CURRENT_DATETIME('UTC')), CURRENT_TIMESTAMP(), definition, owner, key_count, guard);

CREATE OR REPLACE PROCEDURE `your-project.flat_bolt.bqflat_save_state`(listed ARRAY<STRUCT<table_name STRING, updated_at TIMESTAMP, written_at TIMESTAMP, definition STRING>>, tables ARRAY<STRUCT<table_name STRING, definition STRING, config STRING, row_count INT64, is_written BOOL, is_reloaded BOOL, is_inspected BOOL, inputs ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>>>, digests ARRAY<STRUCT<table_name STRING, side STRING, part STRING, digest NUMERIC>>, source_state STRUCT<owner STRING, watermark DATETIME, key_count INT64, view_version STRING, guard STRUCT<filters BOOL, shows_unlogged BOOL, repeat_rate FLOAT64, left_out_digest NUMERIC, lost_keys ARRAY<INT64>>>)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 8d63a1e306ededbe. [bqflat worker db785bd0eedd9f31]')
BEGIN
  -- Records what a transaction wrote, and fails if a state row is no longer as the caller listed it.
  -- The lock row is always updated. BigQuery locks by table, so of two overlapping runs only one commits.
  MERGE `your-project.flat_bolt.load_state` AS stored
  USING (
    SELECT
      saved.*, source_state AS origin, IF(is_inspected, @@script.job_id, '(not inspected)') AS job,
      ARRAY(SELECT AS STRUCT part, digest FROM UNNEST(digests) AS d WHERE side = 'log' AND IFNULL(d.table_name = saved.table_name, TRUE)) AS log_digests,
      ARRAY(SELECT AS STRUCT part, digest FROM UNNEST(digests) AS d WHERE side = 'view' AND IFNULL(d.table_name = saved.table_name, TRUE)) AS view_digests
    FROM UNNEST(tables) AS saved
    UNION ALL
    SELECT CASE
      WHEN NOT EXISTS(SELECT 1 FROM `your-project.flat_bolt.load_state` WHERE table_name = '(bqflat lock)')
        THEN ERROR('bqflat[not_applied] load_state has lost the row that keeps two runs apart.')
      WHEN EXISTS(
        SELECT * FROM UNNEST(listed) EXCEPT DISTINCT
        SELECT table_name, updated_at, bqflat_written_at, IF(bqflat_updated_at = updated_at, bqflat_definition, NULL)
        FROM (SELECT table_name FROM UNNEST(listed)) LEFT JOIN `your-project.flat_bolt.load_state` USING (table_name)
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

CREATE OR REPLACE TABLE FUNCTION `your-project.flat_bolt.bqflat_read_state`(table_names ARRAY<STRING>)
OPTIONS (description = 'Written by bqflat: change the config and run bqflat apply. Version f9832b1d990bdd4d. [bqflat worker f2888cf922a6cb8e]') AS
WITH
  -- The state that a refresh starts from. bqflat lists the same for free, and passes it in.
  stored AS (
    SELECT *, table_name IN UNNEST(table_names) AND (bqflat_updated_at = updated_at OR ARRAY_LENGTH(bqflat_digests) > 0) AS has_digests
    FROM `your-project.flat_bolt.load_state` WHERE table_name IN UNNEST(table_names) OR bqflat_guard IS NOT NULL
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

CREATE TABLE IF NOT EXISTS `your-project.flat_bolt.orders` (
  merchant_id     STRING             OPTIONS (description = 'The store that took the order'),
  order_id        STRING NOT NULL    OPTIONS (description = 'The order number'),
  partition_date  DATE               OPTIONS (description = 'The Sunday that starts the week in which the order was placed'),
  total           NUMERIC            OPTIONS (description = 'What the buyer paid for the order, in the store\'s currency')
)
PARTITION BY partition_date
OPTIONS (description = 'One row for each of uc_orders. Kept up to date by bqflat.');

CREATE OR REPLACE TABLE FUNCTION `your-project.flat_bolt.bqflat_rows_orders_831fd788`()
OPTIONS (description = 'Written by bqflat: change the config and run bqflat apply. Version 831fd7886d0deb0a. [bqflat worker 8d4d9a91842edb54]') AS
SELECT
  uc_orders.merchant_id,
  uc_orders.order_id,
  uc_orders.partition_date,
  uc_orders.summary.total.value AS total
FROM `ultracart-dw-bolt.ultracart_dw.uc_orders` AS uc_orders;

CREATE OR REPLACE TABLE FUNCTION `your-project.flat_bolt.bqflat_keys_uc_orders_de127f51`(as_of DATETIME)
OPTIONS (description = 'Written by bqflat: change the config and run bqflat apply. Version de127f5119a19d60. [bqflat worker b4708a04dbf0a940]') AS
WITH
  -- Each key of uc_orders in each partition: what the change log says of it (up to as_of, if that is given), and how often the view shows it.
  log_keys AS (
    SELECT
      *, MAX(record_time) OVER (PARTITION BY row_key) AS newest_anywhere, MIN(record_time) OVER (PARTITION BY row_key) AS first_seen,
      COUNT(*) OVER (PARTITION BY row_key, record_time) AS tied_rows,
      COUNTIF(is_marker) OVER (PARTITION BY row_key, record_time) AS tied_markers
    FROM (
      SELECT IFNULL(CAST(partition_date AS STRING), 'NULL') AS partition_id, TO_JSON_STRING(STRUCT(merchant_id, order_id)) AS row_key, RecordTime AS record_time, IsDelete IS TRUE AS is_marker
      FROM `ultracart-dw-bolt.ultracart_dw_streaming.uc_order_streaming` AS bqflat_log
    )
    WHERE as_of IS NULL OR record_time <= as_of
    QUALIFY ROW_NUMBER() OVER (PARTITION BY row_key, partition_id ORDER BY record_time DESC, is_marker) = 1
  ),
  view_keys AS (
    SELECT IFNULL(CAST(partition_date AS STRING), 'NULL') AS partition_id, TO_JSON_STRING(STRUCT(merchant_id, order_id)) AS row_key, COUNT(*) AS view_rows
    FROM `ultracart-dw-bolt.ultracart_dw.uc_orders` AS bqflat_view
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

CREATE OR REPLACE TABLE FUNCTION `your-project.flat_bolt.bqflat_digests_uc_orders_0e074afb`(since DATETIME, lost_keys ARRAY<INT64>)
OPTIONS (description = 'Written by bqflat: change the config and run bqflat apply. Version 0e074afb6a438bb1. [bqflat worker 1bd79a779d74bbd6]') AS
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
    FROM `your-project.flat_bolt.bqflat_keys_uc_orders_de127f51`(NULL)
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

CREATE OR REPLACE PROCEDURE `your-project.flat_bolt.bqflat_load_uc_orders`(table_names ARRAY<STRING>, full_reload BOOL, redo ARRAY<STRING>, state STRUCT<tables ARRAY<STRUCT<table_name STRING, updated_at TIMESTAMP, written_at TIMESTAMP, definition STRING, last_definition STRING, owner STRING, watermark DATETIME, row_count INT64, key_count INT64, view_version STRING, guard STRUCT<filters BOOL, shows_unlogged BOOL, repeat_rate FLOAT64, left_out_digest NUMERIC, lost_keys ARRAY<INT64>>>>, digests STRING, has_view_digests BOOL>, current_view_version STRING, is_inspected BOOL, was_verified BOOL, edited_tables ARRAY<STRING>, compare_keys BOOL)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 4558aabb373f7e96. [bqflat worker 858bdee4d2a3328f]')
BEGIN
  -- Brings the named tables up to date with uc_orders, all or nothing: an error rolls the transaction back.
  -- redo names partitions to rewrite even if they have not changed, or is ['all'].
  -- The named tables, each with a hash of what it holds, a hash of its YAML, and its state row.
  DECLARE tables DEFAULT ARRAY(
    SELECT AS STRUCT
      *, IFNULL(definition = current_definition, FALSE) AS is_loaded, IFNULL(view_version != current_view_version, FALSE) AS has_new_view,
      IFNULL(last_definition = current_definition, FALSE) AS has_same_definition, 0 AS rows_before, 0 AS rows_deleted, 0 AS rows_inserted
    FROM (SELECT 'orders' AS table_name, '5cb780f79c898fe4' AS current_definition, '558919ec4ee9c183' AS config, TRUE AS is_guarded)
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
    WHERE is_guarding AND table_name IN UNNEST(['orders']) AND owner = 'ultracart-dw-bolt.uc_orders' AND key_count IS NOT NULL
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
  SET (digests, lost_keys, bqflat_new_keys, source_stats) = (SELECT AS STRUCT * FROM `your-project.flat_bolt.bqflat_digests_uc_orders_0e074afb`(since, accepted.lost_keys));
  SET changed_partitions = ARRAY(SELECT DISTINCT SPLIT(entry)[OFFSET(1)] AS part
    FROM UNNEST(REGEXP_EXTRACT_ALL(digests || state.digests, '[^;]+')) AS entry
    WHERE STARTS_WITH(entry, 'log') OR state.has_view_digests GROUP BY entry HAVING COUNT(*) = 1);
  SET tables = ARRAY(SELECT AS STRUCT * REPLACE ((SELECT COUNT(*) FROM `your-project.flat_bolt.orders`) AS rows_before) FROM UNNEST(tables));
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
        SELECT TRUE AS bqflat_is_old, merchant_id, order_id, partition_date FROM `your-project.flat_bolt.orders` AS bqflat_flat
        UNION ALL SELECT FALSE, merchant_id, order_id, partition_date FROM `your-project.flat_bolt.bqflat_rows_orders_831fd788`() AS bqflat_new
      ) AS bqflat_row
      GROUP BY 2, 3 HAVING COUNTIF(bqflat_is_old) != COUNTIF(NOT bqflat_is_old);
    END IF;
    SET (lost_keys, problem) = (
      WITH
        -- A late edit has an old stamp. It changes a partition's digest, even over the log's rows up to the watermark.
        edited_late AS (
          SELECT SPLIT(entry)[OFFSET(1)] AS part FROM UNNEST(REGEXP_EXTRACT_ALL(digests || state.digests, 'log[^;]+')) AS entry GROUP BY entry HAVING COUNT(*) = 1
          EXCEPT DISTINCT SELECT partition_id FROM `your-project.flat_bolt.bqflat_keys_uc_orders_de127f51`(since) GROUP BY partition_id
          HAVING STRPOS(state.digests, 'log,' || partition_id || ',' || CAST(SUM(CAST(log_hash AS NUMERIC)) AS STRING) || ';') > 0
        ),
        unedited AS (
          SELECT *, GREATEST(IFNULL(rows_before - row_count, 0), 0) AS added_by_hand, partition_id IN (SELECT part FROM edited_late) AS may_be_edited
          FROM bqflat_differences JOIN `your-project.flat_bolt.bqflat_keys_uc_orders_de127f51`(NULL) USING (partition_id, row_key) JOIN (SELECT * FROM UNNEST(tables)) USING (table_name)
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
  SET drift = FORMAT('%s should have %d keys, by its change log. It lacks %d of them, and has %d rows too many.', 'ultracart-dw-bolt.ultracart_dw.uc_orders', expected_keys, missing, extra);
  IF is_guarding AND source_stats.view_rows = 0 AND source_stats.log_keys > 0 AND accepted.filters IS NOT TRUE AND IFNULL(accepted.key_count, 1) > 0 THEN
    RAISE USING MESSAGE = FORMAT('bqflat[row_guard] %s has no rows, while its change log has %d live keys.', 'ultracart-dw-bolt.ultracart_dw.uc_orders', source_stats.log_keys);
  ELSEIF is_guarding AND source_stats.view_keys * 2 < previous_keys AND previous_keys - source_stats.view_keys >= 10 THEN
    RAISE USING MESSAGE = FORMAT('bqflat[row_guard] %s has lost most of its keys: it has %d of %d.', 'ultracart-dw-bolt.ultracart_dw.uc_orders', source_stats.view_keys, previous_keys);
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
    CALL `your-project.flat_bolt.bqflat_save_state`(listed, [], [], NULL);
  END IF;

  -- 4. Delete the old rows of orders.
  IF 'orders' IN UNNEST(to_reload) THEN
    TRUNCATE TABLE `your-project.flat_bolt.orders`;
  ELSEIF 'orders' IN UNNEST(to_write) AND changed_dates_sql IS NOT NULL THEN -- BigQuery drops whole partitions for free if they are literals
    EXECUTE IMMEDIATE 'DELETE FROM `your-project.flat_bolt.orders` AS bqflat_flat WHERE partition_date IN ' || changed_dates_sql;
  END IF;
  IF bqflat_null_changed AND 'orders' IN UNNEST(to_write) AND 'orders' NOT IN UNNEST(to_reload) THEN
    DELETE FROM `your-project.flat_bolt.orders` AS bqflat_flat WHERE partition_date IS NULL;
  END IF;
  IF ARRAY_LENGTH(to_write) > 0 THEN -- a key that is deleted or comes late may have 10 rows, and an edit may add one
    SET tables = ARRAY(SELECT AS STRUCT * REPLACE (rows_before - (SELECT COUNT(*) FROM `your-project.flat_bolt.orders`) AS rows_deleted) FROM UNNEST(tables));
    SET bqflat_may_lose = 10 * GREATEST(IFNULL(accepted.key_count, 0) + ARRAY_LENGTH(bqflat_new_keys) - source_stats.view_rows, 0);
    SET bqflat_may_gain = 10 * GREATEST(source_stats.view_rows - ARRAY_LENGTH(bqflat_new_keys) - IFNULL(accepted.key_count, 0), 0) + source_stats.edited_keys;
  END IF;

  -- 5. Insert the new rows of orders.
  IF 'orders' IN UNNEST(to_write) THEN
    SET bqflat_reload = 'orders' IN UNNEST(to_reload);
    INSERT INTO `your-project.flat_bolt.orders` (
      merchant_id, order_id, partition_date, total)
    SELECT * FROM `your-project.flat_bolt.bqflat_rows_orders_831fd788`() AS bqflat_row
    WHERE bqflat_reload OR (partition_date IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND partition_date IS NULL));
    SET tables = ARRAY(SELECT AS STRUCT * REPLACE (IF(table_name = 'orders', @@row_count, rows_inserted) AS rows_inserted) FROM UNNEST(tables));
  END IF;

  SET problem = (SELECT MIN(FORMAT('%s would lose %d rows and get %d back.', table_name, row_count + rows_inserted - rows_after, rows_inserted))
    FROM (SELECT *, rows_before - rows_deleted + rows_inserted AS rows_after FROM UNNEST(tables) WHERE table_name IN UNNEST(['orders']))
    WHERE is_loaded AND rows_after * 2 < row_count AND row_count + rows_inserted - rows_after >= IF(rows_after = 0, 10, 1000));
  -- If a table got no rows where some were due, start again and compare keys.
  IF is_guarding AND NOT compare_keys AND EXISTS(SELECT 1 FROM UNNEST(tables) WHERE is_guarded AND table_name IN UNNEST(to_write)
    AND rows_inserted = 0 AND (rows_deleted > 0 OR rows_before * 2 > source_stats.view_rows)) THEN
    ROLLBACK TRANSACTION;
    CALL `your-project.flat_bolt.bqflat_load_uc_orders`(table_names, full_reload, redo, state, current_view_version, is_inspected, was_verified, edited_tables, TRUE);
  ELSEIF is_guarding AND problem IS NOT NULL THEN
    RAISE USING MESSAGE = 'bqflat[row_guard] ' || problem;
  ELSE
    -- 6. Record the state, commit, and report what was done.
    IF ARRAY_LENGTH(to_write) > 0 OR was_verified OR EXISTS(
      SELECT 1 FROM UNNEST(tables) WHERE row_count IS NULL OR (view_version IS NULL AND current_view_version IS NOT NULL)
    ) THEN
      CALL `your-project.flat_bolt.bqflat_save_state`(listed,
        ARRAY(SELECT AS STRUCT
          table_name, current_definition, CAST(NULL AS STRING), rows_before - rows_deleted + rows_inserted,
          table_name IN UNNEST(ARRAY_CONCAT(to_write, edited_tables)), table_name IN UNNEST(ARRAY_CONCAT(to_reload, edited_tables)) OR ARRAY_LENGTH(redo) > 0,
          is_inspected, ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>[] FROM UNNEST(tables)),
        ARRAY(SELECT AS STRUCT CAST(NULL AS STRING), field[OFFSET(0)], field[OFFSET(1)], CAST(field[OFFSET(2)] AS NUMERIC)
          FROM (SELECT SPLIT(entry) AS field FROM UNNEST(REGEXP_EXTRACT_ALL(digests, '[^;]+')) AS entry)),
        ('ultracart-dw-bolt.uc_orders', source_stats.watermark, source_stats.view_rows, current_view_version, next_guard)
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

CREATE OR REPLACE PROCEDURE `your-project.flat_bolt.bqflat_refresh_uc_orders`(table_names ARRAY<STRING>, full_reload BOOL, redo ARRAY<STRING>)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 8775e3fca583aeb1. [bqflat worker 69f7bae8024b27df]')
BEGIN
  CALL `your-project.flat_bolt.bqflat_load_uc_orders`(table_names, full_reload, redo, (SELECT AS STRUCT * FROM `your-project.flat_bolt.bqflat_read_state`(table_names)), NULL, FALSE, FALSE, ARRAY<STRING>[], FALSE);
END;

CREATE OR REPLACE PROCEDURE `your-project.flat_bolt.bqflat_verify_uc_orders`(table_names ARRAY<STRING>, since_date DATE, counts_only BOOL)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 7c8d8800fc5a0d4d. [bqflat worker c637fc39115f38bb]')
BEGIN
  -- Compares each partition of the named tables with uc_orders, by row count and by a fingerprint of the values. It changes nothing.
  DECLARE bqflat_from DATE DEFAULT since_date;
  DECLARE state STRUCT<tables ARRAY<STRUCT<table_name STRING, updated_at TIMESTAMP, written_at TIMESTAMP, definition STRING, last_definition STRING, owner STRING, watermark DATETIME, row_count INT64, key_count INT64, view_version STRING, guard STRUCT<filters BOOL, shows_unlogged BOOL, repeat_rate FLOAT64, left_out_digest NUMERIC, lost_keys ARRAY<INT64>>>>, digests STRING, has_view_digests BOOL>;
  DECLARE pending ARRAY<STRING>;
  CREATE OR REPLACE TEMP TABLE bqflat_totals (table_name STRING, in_source BOOL, partition_id STRING, row_count INT64, fingerprint NUMERIC);

  BEGIN TRANSACTION; -- for one snapshot
  SET state = (SELECT AS STRUCT * FROM `your-project.flat_bolt.bqflat_read_state`(table_names));
  IF 'orders' IN UNNEST(table_names) AND counts_only THEN
    INSERT INTO bqflat_totals
    SELECT 'orders', TRUE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), 0 FROM `your-project.flat_bolt.bqflat_rows_orders_831fd788`() AS bqflat_row WHERE bqflat_from IS NULL OR partition_date >= bqflat_from GROUP BY 3
    UNION ALL
    SELECT 'orders', FALSE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), 0 FROM `your-project.flat_bolt.orders` AS bqflat_flat WHERE bqflat_from IS NULL OR partition_date >= bqflat_from GROUP BY 3;
  ELSEIF 'orders' IN UNNEST(table_names) THEN
    INSERT INTO bqflat_totals
    SELECT 'orders', bqflat_in_source, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*),
      SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING((SELECT AS STRUCT bqflat_row.* EXCEPT (bqflat_in_source)))) AS NUMERIC))
    FROM (
      SELECT TRUE AS bqflat_in_source, * FROM `your-project.flat_bolt.bqflat_rows_orders_831fd788`() AS bqflat_row WHERE bqflat_from IS NULL OR partition_date >= bqflat_from
      UNION ALL
      SELECT FALSE, merchant_id, order_id, partition_date, total
      FROM `your-project.flat_bolt.orders` AS bqflat_flat WHERE bqflat_from IS NULL OR partition_date >= bqflat_from
    ) AS bqflat_row
    GROUP BY 2, 3;
  END IF;
  -- The log is read last, so that any change which the comparison saw counts as pending.
  SET pending = ARRAY(SELECT DISTINCT SPLIT(entry)[OFFSET(1)] AS part
    FROM `your-project.flat_bolt.bqflat_digests_uc_orders_0e074afb`(NULL, []) CROSS JOIN UNNEST(REGEXP_EXTRACT_ALL(digests || state.digests, '[^;]+')) AS entry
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
  FROM (SELECT 'orders' AS table_name, '5cb780f79c898fe4' AS current_definition, '558919ec4ee9c183' AS config, TRUE AS is_guarded)
  LEFT JOIN (SELECT DISTINCT table_name, definition, definition AS current_definition FROM UNNEST(state.tables)) USING (table_name, current_definition)
  LEFT JOIN compared USING (table_name)
  GROUP BY table_name, config HAVING table_name IN UNNEST(table_names);
END;

CREATE OR REPLACE PROCEDURE `your-project.flat_bolt.refresh_orders`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 3a3977b53cae21d5. [bqflat table 8a0d7cabdcf44450]')
BEGIN
  CALL `your-project.flat_bolt.bqflat_refresh_uc_orders`(['orders'], full_reload, ARRAY<STRING>[]);
END;

CREATE OR REPLACE PROCEDURE `your-project.flat_bolt.bqflat_read_model_state`(with_digests ARRAY<STRING>, INOUT state ARRAY<STRUCT<table_name STRING, definition STRING, row_count INT64, updated_at TIMESTAMP, written_at TIMESTAMP, reloaded_at TIMESTAMP,
    inputs ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>, digests ARRAY<STRUCT<side STRING, part STRING, digest NUMERIC>>>>)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version bd00026c9a583d82. [bqflat worker 35fe225cda0cfc63]')
BEGIN
  -- Reads load_state for models. A run lists the table for free instead, and passes the same rows.
  -- A row has a definition only if bqflat wrote it last.
  SET state = ARRAY(
    SELECT AS STRUCT
      table_name,
      IF(bqflat_updated_at = updated_at, bqflat_definition, NULL) AS definition,
      bqflat_rows AS row_count,
      updated_at,
      bqflat_written_at AS written_at,
      bqflat_reloaded_at AS reloaded_at,
      bqflat_inputs AS inputs,
      IF(table_name IN UNNEST(with_digests), ARRAY_CONCAT(
        ARRAY(SELECT AS STRUCT 'log' AS side, part, digest FROM UNNEST(bqflat_digests)),
        ARRAY(SELECT AS STRUCT 'view' AS side, part, digest FROM UNNEST(bqflat_view_digests))
      ), []) AS digests
    FROM `your-project.flat_bolt.load_state`
    WHERE table_name != '(bqflat lock)'
  );
END;

CREATE OR REPLACE PROCEDURE `your-project.flat_bolt.bqflat_find_model_changes`(model STRUCT<name STRING, definition STRING, inputs ARRAY<STRING>, is_incremental BOOL>, rows_now INT64, full_reload BOOL, INOUT state ARRAY<STRUCT<table_name STRING, definition STRING, row_count INT64, updated_at TIMESTAMP, written_at TIMESTAMP, reloaded_at TIMESTAMP,
    inputs ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>, digests ARRAY<STRUCT<side STRING, part STRING, digest NUMERIC>>>>, INOUT changes STRUCT<is_built BOOL, is_stale BOOL, must_write BOOL, rebuild BOOL, days ARRAY<DATE>, null_day BOOL>)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 95dc55be43750508. [bqflat worker 390d362b4c7206e3]')
BEGIN
  -- Decides what a model needs, and puts in state the row that it will then have. It reads no table.

  -- The model's row counts only under the same definition, and if nobody else has added or deleted rows.
  DECLARE built DEFAULT (
    SELECT AS STRUCT * FROM UNNEST(state)
    WHERE table_name = model.name AND definition = model.definition AND (rows_now IS NULL OR row_count = rows_now)
    ORDER BY updated_at DESC LIMIT 1
  );
  -- When each input was last written.
  DECLARE inputs_now DEFAULT ARRAY(
    SELECT AS STRUCT
      input_name AS table_name,
      IFNULL(MAX(input.written_at), TIMESTAMP '1970-01-01 00:00:00+00') AS written_at,
      IFNULL(MAX(input.reloaded_at), TIMESTAMP '1970-01-01 00:00:00+00') AS reloaded_at
    FROM UNNEST(model.inputs) AS input_name
    LEFT JOIN (SELECT * FROM UNNEST(state)) AS input ON input.table_name = input_name
    GROUP BY input_name
    ORDER BY input_name
  );
  DECLARE digests_now ARRAY<STRUCT<side STRING, part STRING, digest NUMERIC>> DEFAULT [];
  DECLARE changed ARRAY<STRING> DEFAULT [];
  DECLARE is_stale, rebuild BOOL
    DEFAULT full_reload IS TRUE OR built IS NULL OR TO_JSON_STRING(built.inputs) != TO_JSON_STRING(inputs_now);

  IF model.is_incremental THEN
    -- One digest for each partition, over all the inputs.
    SET digests_now = ARRAY(
      SELECT AS STRUCT 'log', part, SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(table_name, side, digest))) AS NUMERIC))
      FROM UNNEST(state) AS input
      CROSS JOIN UNNEST(input.digests)
      WHERE table_name IN UNNEST(model.inputs)
      GROUP BY part
    );
    SET changed = ARRAY(
      SELECT DISTINCT part
      FROM (SELECT part, digest FROM UNNEST(digests_now) UNION ALL SELECT part, digest FROM UNNEST(built.digests))
      GROUP BY part, digest
      HAVING COUNT(*) = 1
    );
    -- A full load or a repair of an input changes rows that its digests do not account for.
    SET rebuild = full_reload IS TRUE OR built IS NULL OR EXISTS(
      SELECT 1
      FROM UNNEST(built.inputs) AS earlier
      CROSS JOIN UNNEST(inputs_now) AS present
      WHERE earlier.table_name = present.table_name AND earlier.reloaded_at != present.reloaded_at
    );
  END IF;

  SET changes = (
    built IS NOT NULL,
    is_stale,
    rebuild OR ARRAY_LENGTH(changed) > 0,
    rebuild,
    ARRAY(SELECT CAST(part AS DATE) FROM UNNEST(changed) AS part WHERE part != 'NULL'),
    'NULL' IN UNNEST(changed)
  );

  -- The new row has no updated_at until it is saved. CURRENT_TIMESTAMP is the transaction's start.
  IF is_stale OR changes.must_write THEN
    SET state = ARRAY_CONCAT(ARRAY(SELECT AS STRUCT * FROM UNNEST(state) WHERE table_name != model.name), [STRUCT(
      model.name, model.definition, rows_now, CAST(NULL AS TIMESTAMP),
      IF(changes.must_write, CURRENT_TIMESTAMP(), built.written_at),
      IF(rebuild, CURRENT_TIMESTAMP(), built.reloaded_at),
      inputs_now, digests_now
    )]);
  END IF;
END;

CREATE OR REPLACE PROCEDURE `your-project.flat_bolt.bqflat_save_model_state`(listed ARRAY<STRUCT<table_name STRING, definition STRING, row_count INT64, updated_at TIMESTAMP, written_at TIMESTAMP, reloaded_at TIMESTAMP,
    inputs ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>, digests ARRAY<STRUCT<side STRING, part STRING, digest NUMERIC>>>>, state ARRAY<STRUCT<table_name STRING, definition STRING, row_count INT64, updated_at TIMESTAMP, written_at TIMESTAMP, reloaded_at TIMESTAMP,
    inputs ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>, digests ARRAY<STRUCT<side STRING, part STRING, digest NUMERIC>>>>, results ARRAY<STRUCT<table_name STRING, refreshed BOOL, rows_deleted INT64, rows_inserted INT64, config STRING,
    warnings ARRAY<STRUCT<table_name STRING, message STRING>>, reloaded BOOL>>, is_inspected BOOL)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 705a3f23864104b9. [bqflat worker 6a2eede56de47ee2]')
BEGIN
  -- Saves the rows that models have put in state, if there are any. It fails if a listed row has changed.
  DECLARE unsaved DEFAULT ARRAY(SELECT AS STRUCT * FROM UNNEST(state) WHERE updated_at IS NULL);
  IF ARRAY_LENGTH(unsaved) > 0 THEN
    CALL `your-project.flat_bolt.bqflat_save_state`(
      ARRAY(SELECT AS STRUCT table_name, updated_at, written_at, definition FROM UNNEST(listed)),
      ARRAY(
        SELECT AS STRUCT
          table_name, definition, config, row_count - rows_deleted + rows_inserted AS row_count,
          refreshed AS is_written, reloaded AS is_reloaded, is_inspected OR reloaded, inputs
        FROM (SELECT * FROM UNNEST(unsaved))
        JOIN (SELECT * FROM UNNEST(results)) USING (table_name)
      ),
      ARRAY(SELECT AS STRUCT table_name, side, part, digest FROM UNNEST(unsaved) AS model CROSS JOIN UNNEST(model.digests)),
      NULL
    );
  END IF;
END;

CREATE TABLE IF NOT EXISTS `your-project.flat_bolt.totals` (
  orders  INT64,
  total   NUMERIC
)
OPTIONS (description = 'The rows of its SELECT. Kept up to date by bqflat.');

CREATE OR REPLACE PROCEDURE `your-project.flat_bolt.bqflat_build_totals`(full_reload BOOL, INOUT bqflat_state ARRAY<STRUCT<table_name STRING, definition STRING, row_count INT64, updated_at TIMESTAMP, written_at TIMESTAMP, reloaded_at TIMESTAMP,
    inputs ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>, digests ARRAY<STRUCT<side STRING, part STRING, digest NUMERIC>>>>, INOUT bqflat_results ARRAY<STRUCT<table_name STRING, refreshed BOOL, rows_deleted INT64, rows_inserted INT64, config STRING,
    warnings ARRAY<STRUCT<table_name STRING, message STRING>>, reloaded BOOL>>)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 4fad085121979e0c. [bqflat worker 32d0c35443ab8b7d]')
BEGIN
  -- Rewrites totals if it is stale, within the transaction of its caller.
  DECLARE bqflat_changes STRUCT<is_built BOOL, is_stale BOOL, must_write BOOL, rebuild BOOL, days ARRAY<DATE>, null_day BOOL>;
  DECLARE bqflat_rows_before INT64 DEFAULT (SELECT COUNT(*) FROM `your-project.flat_bolt.totals`);
  DECLARE bqflat_deleted, bqflat_inserted INT64 DEFAULT 0;
  DECLARE bqflat_warnings ARRAY<STRUCT<table_name STRING, message STRING>> DEFAULT [];

  CALL `your-project.flat_bolt.bqflat_find_model_changes`(
    STRUCT('totals' AS name, 'a43561f664d08ae8' AS definition, ['orders'] AS inputs, FALSE AS is_incremental), bqflat_rows_before, full_reload, bqflat_state, bqflat_changes);

  IF bqflat_changes.must_write THEN
    TRUNCATE TABLE `your-project.flat_bolt.totals`;
    SET bqflat_deleted = bqflat_rows_before;

INSERT INTO `your-project.flat_bolt.totals` (
  orders, total
)
SELECT
  orders, total
FROM (
SELECT COUNT(*) AS orders, SUM(total) AS total FROM `your-project.flat_bolt`.orders
) AS bqflat_model;
    SET bqflat_inserted = @@row_count;
  END IF;

  SET bqflat_results = ARRAY_CONCAT(bqflat_results, [STRUCT(
    'totals', bqflat_changes.must_write, bqflat_deleted, bqflat_inserted, '81295f2234b4c10e', bqflat_warnings, bqflat_changes.rebuild
  )]);
END;

CREATE OR REPLACE PROCEDURE `your-project.flat_bolt.refresh_totals`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 405bec5f7227b4f6. [bqflat model 8aa38353e9dc1253]')
BEGIN
  -- Brings models up to date in one transaction: an error leaves them all as they were.
  DECLARE listed, state ARRAY<STRUCT<table_name STRING, definition STRING, row_count INT64, updated_at TIMESTAMP, written_at TIMESTAMP, reloaded_at TIMESTAMP,
    inputs ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>, digests ARRAY<STRUCT<side STRING, part STRING, digest NUMERIC>>>>;
  DECLARE results ARRAY<STRUCT<table_name STRING, refreshed BOOL, rows_deleted INT64, rows_inserted INT64, config STRING,
    warnings ARRAY<STRUCT<table_name STRING, message STRING>>, reloaded BOOL>> DEFAULT [];

  BEGIN TRANSACTION;
  CALL `your-project.flat_bolt.bqflat_read_model_state`(ARRAY<STRING>[], listed);
  SET state = listed;
  CALL `your-project.flat_bolt.bqflat_build_totals`(full_reload, state, results);
  CALL `your-project.flat_bolt.bqflat_save_model_state`(listed, state, results, FALSE);
  COMMIT TRANSACTION;

  SELECT * FROM UNNEST(results);
END;

CREATE OR REPLACE PROCEDURE `your-project.flat_bolt.bqflat_compare_totals`()
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 5ef081059bfa4c71. [bqflat worker 71353bd9d634b3e3]')
BEGIN
  -- Compares totals with its SELECT, by row count and by a fingerprint of the values.
  -- It changes nothing. The transaction is for one snapshot.
  DECLARE bqflat_state ARRAY<STRUCT<table_name STRING, definition STRING, row_count INT64, updated_at TIMESTAMP, written_at TIMESTAMP, reloaded_at TIMESTAMP,
    inputs ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>, digests ARRAY<STRUCT<side STRING, part STRING, digest NUMERIC>>>>;
  DECLARE bqflat_changes STRUCT<is_built BOOL, is_stale BOOL, must_write BOOL, rebuild BOOL, days ARRAY<DATE>, null_day BOOL>;
  DECLARE bqflat_differences ARRAY<STRUCT<part STRING, source_rows INT64, flat_rows INT64>> DEFAULT [];

  BEGIN TRANSACTION;
  CALL `your-project.flat_bolt.bqflat_read_model_state`(ARRAY<STRING>[], bqflat_state);
  CALL `your-project.flat_bolt.bqflat_find_model_changes`(
    STRUCT('totals' AS name, 'a43561f664d08ae8' AS definition, ['orders'] AS inputs, FALSE AS is_incremental), NULL, FALSE, bqflat_state, bqflat_changes);
  IF NOT bqflat_changes.is_stale THEN
    SET bqflat_differences = ARRAY(
      SELECT AS STRUCT 'all', COUNTIF(side = 1), COUNTIF(side = -1)
      FROM (
        SELECT 1 AS side, TO_JSON_STRING(STRUCT(orders, total)) AS row_text
        FROM (
SELECT COUNT(*) AS orders, SUM(total) AS total FROM `your-project.flat_bolt`.orders
        ) AS bqflat_model
        UNION ALL
        SELECT -1, TO_JSON_STRING(STRUCT(orders, total))
        FROM `your-project.flat_bolt.totals` AS bqflat_model
      )
      HAVING SUM(side) != 0 OR SUM(side * CAST(FARM_FINGERPRINT(row_text) AS NUMERIC)) != 0
    );
  END IF;
  COMMIT TRANSACTION;

  SELECT
    'totals' AS table_name,
    bqflat_changes.is_built AS loaded,
    '81295f2234b4c10e' AS config,
    1 AS partitions,
    ARRAY_LENGTH(bqflat_differences) AS differing,
    bqflat_differences AS differences,
    IF(bqflat_changes.is_stale, 1, 0) AS pending,
    IF(bqflat_changes.is_stale, ['all'], []) AS pending_partitions;
END;

-- The manifest tells runs and reports what each table is. It is for bqflat to read.
CREATE OR REPLACE TABLE `your-project.flat_bolt.bqflat_manifest`
OPTIONS (description = 'What bqflat apply last put in this dataset, as JSON in numbered parts', expiration_timestamp = NULL) AS
SELECT 1 AS part, '{"version":1,"nodes":[{"name":"orders","kind":"source","owner":"ultracart-dw-bolt.uc_orders","reads":[{"project":"ultracart-dw-bolt","dataset":"ultracart_dw","name":"uc_orders"}],"key":["merchant_id","order_id"],"columns":[{"name":"merchant_id","type":"STRING","description":"The store that took the order","sql":"uc_orders.merchant_id"},{"name":"order_id","type":"STRING","required":true,"description":"The order number","sql":"uc_orders.order_id"},{"name":"partition_date","type":"DATE","description":"The Sunday that starts the week in which the order was placed","sql":"uc_orders.partition_date"},{"name":"total","type":"NUMERIC","description":"What the buyer paid for the order, in the store\'s currency","sql":"uc_orders.summary.total.value"}],"config":"558919ec4ee9c183","definition":"5cb780f79c898fe4","sql":"SELECT\\n  uc_orders.merchant_id,\\n  uc_orders.order_id,\\n  uc_orders.partition_date,\\n  uc_orders.summary.total.value AS total\\nFROM `ultracart-dw-bolt.ultracart_dw.uc_orders` AS uc_orders","source":{"name":"uc_orders","view":{"project":"ultracart-dw-bolt","dataset":"ultracart_dw","name":"uc_orders"},"log":{"project":"ultracart-dw-bolt","dataset":"ultracart_dw_streaming","name":"uc_order_streaming"},"from":"uc_orders","routines":["bqflat_load_uc_orders","bqflat_save_state","bqflat_read_state","bqflat_rows_orders_831fd788","bqflat_keys_uc_orders_de127f51","bqflat_digests_uc_orders_0e074afb"]}},{"name":"totals","kind":"model","inputs":["orders"],"reads":[{"project":"your-project","dataset":"flat_bolt","name":"orders"}],"columns":[{"name":"orders","type":"INT64"},{"name":"total","type":"NUMERIC"}],"config":"81295f2234b4c10e","definition":"a43561f664d08ae8","sql":"SELECT COUNT(*) AS orders, SUM(total) AS total FROM `your-project.flat_bolt`.orders"}]}' AS json;
CREATE SCHEMA IF NOT EXISTS `your-project.flat_all`
OPTIONS (location = 'US');

CREATE OR REPLACE VIEW `your-project.flat_all.orders` (
  merchant OPTIONS (description = 'The merchant in the config whose dataset the row is from'),
  merchant_id OPTIONS (description = 'The store that took the order'),
  order_id OPTIONS (description = 'The order number'),
  partition_date OPTIONS (description = 'The Sunday that starts the week in which the order was placed'),
  total OPTIONS (description = 'What the buyer paid for the order, in the store\'s currency')
)
OPTIONS (description = 'Written by bqflat: change the config and run bqflat apply. Version fd676964cf591e4c. [bqflat combined 3a43eeb0d64a1440]')
AS
SELECT 'DEMO' AS merchant, merchant_id, order_id, partition_date, total
FROM `your-project.flat_demo.orders` AS bqflat_row
UNION ALL
SELECT 'BOLT' AS merchant, merchant_id, order_id, partition_date, total
FROM `your-project.flat_bolt.orders` AS bqflat_row;

CREATE OR REPLACE VIEW `your-project.flat_all.totals` (
  merchant OPTIONS (description = 'The merchant in the config whose dataset the row is from'),
  orders,
  total
)
OPTIONS (description = 'Written by bqflat: change the config and run bqflat apply. Version 412b6df1c93a8e9d. [bqflat combined 8d32570e23b156ed]')
AS
SELECT 'DEMO' AS merchant, orders, total
FROM `your-project.flat_demo.totals` AS bqflat_row
UNION ALL
SELECT 'BOLT' AS merchant, orders, total
FROM `your-project.flat_bolt.totals` AS bqflat_row;
