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
  bqflat_job           STRING             OPTIONS (description = 'The job that last wrote the table\'s rows'),
  bqflat_view_version  STRING             OPTIONS (description = 'A hash of the SQL of the source\'s view'),
  bqflat_guard         STRUCT<filters BOOL, shows_unlogged BOOL, repeat_rate FLOAT64, left_out_digest NUMERIC, lost_keys ARRAY<INT64>>  OPTIONS (description = 'How the view is known to differ from its change log')
);

-- Leaves one row for each name, owed a full load. It keeps the watermark and what the row guard needs.
MERGE `your-project.ultracart_flat.load_state` AS stored
USING (
  SELECT table_name, MIN(watermark) AS oldest, MAX(bqflat_source) AS owner, MAX(bqflat_keys) AS key_count, ANY_VALUE(bqflat_guard) AS guard
  FROM (SELECT * FROM UNNEST(['(bqflat lock)']) AS table_name) LEFT JOIN `your-project.ultracart_flat.load_state` USING (table_name)
  GROUP BY table_name
) AS voided ON FALSE
WHEN NOT MATCHED BY SOURCE AND stored.table_name IN UNNEST(['(bqflat lock)']) THEN DELETE
WHEN NOT MATCHED THEN INSERT (table_name, watermark, updated_at, bqflat_source, bqflat_keys, bqflat_guard)
  VALUES (voided.table_name, LEAST(IFNULL(oldest, DATETIME '1970-01-01'), CURRENT_DATETIME('UTC')), CURRENT_TIMESTAMP(), owner, key_count, guard);

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.bqflat_save_state`(listed ARRAY<STRUCT<table_name STRING, updated_at TIMESTAMP, written_at TIMESTAMP, definition STRING>>, tables ARRAY<STRUCT<table_name STRING, definition STRING, config STRING, row_count INT64, is_written BOOL, is_reloaded BOOL, inputs ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>>>, digests ARRAY<STRUCT<table_name STRING, side STRING, part STRING, digest NUMERIC>>, source_state STRUCT<owner STRING, watermark DATETIME, key_count INT64, view_version STRING, guard STRUCT<filters BOOL, shows_unlogged BOOL, repeat_rate FLOAT64, left_out_digest NUMERIC, lost_keys ARRAY<INT64>>>)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version d6e4b95522cb906d. [bqflat worker 3babf94f678d6672]')
BEGIN
  -- Records what a transaction wrote, and fails if a state row is no longer as the caller listed it.
  -- The lock row is always updated. BigQuery locks by table, so of two overlapping runs only one commits.
  MERGE `your-project.ultracart_flat.load_state` AS stored
  USING (
    SELECT
      saved.*,
      source_state AS origin,
      ARRAY(SELECT AS STRUCT part, digest FROM UNNEST(digests) AS d WHERE side = 'log' AND IFNULL(d.table_name = saved.table_name, TRUE)) AS log_digests,
      ARRAY(SELECT AS STRUCT part, digest FROM UNNEST(digests) AS d WHERE side = 'view' AND IFNULL(d.table_name = saved.table_name, TRUE)) AS view_digests
    FROM UNNEST(tables) AS saved
    UNION ALL
    SELECT
      CASE
        WHEN NOT EXISTS(SELECT 1 FROM `your-project.ultracart_flat.load_state` WHERE table_name = '(bqflat lock)')
          THEN ERROR('bqflat[not_applied] load_state has lost the row that keeps two runs apart.')
        WHEN EXISTS(
          SELECT * FROM UNNEST(listed)
          EXCEPT DISTINCT
          SELECT table_name, updated_at, bqflat_written_at, IF(bqflat_updated_at = updated_at, bqflat_definition, NULL)
          FROM (SELECT table_name FROM UNNEST(listed)) LEFT JOIN `your-project.ultracart_flat.load_state` USING (table_name)
        ) THEN ERROR('bqflat[state_changed] load_state is not as it was read, due to concurrent update.')
        ELSE '(bqflat lock)'
      END,
      NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
  ) AS fresh
  ON stored.table_name = fresh.table_name
  WHEN MATCHED THEN UPDATE SET
    watermark = IFNULL(origin.watermark, stored.watermark), updated_at = CURRENT_TIMESTAMP(), bqflat_updated_at = CURRENT_TIMESTAMP(),
    bqflat_definition = fresh.definition, bqflat_config = fresh.config, bqflat_rows = fresh.row_count, bqflat_inputs = fresh.inputs,
    bqflat_digests = log_digests, bqflat_view_digests = view_digests, bqflat_source = origin.owner, bqflat_keys = origin.key_count,
    bqflat_guard = origin.guard, bqflat_view_version = IFNULL(origin.view_version, bqflat_view_version),
    bqflat_job = IF(is_written, @@script.job_id, bqflat_job),
    bqflat_written_at = IF(is_written, CURRENT_TIMESTAMP(), bqflat_written_at),
    bqflat_reloaded_at = IF(is_reloaded, CURRENT_TIMESTAMP(), bqflat_reloaded_at)
  WHEN NOT MATCHED THEN INSERT (
    table_name, watermark, updated_at, bqflat_updated_at, bqflat_definition, bqflat_config, bqflat_rows, bqflat_inputs, bqflat_digests,
    bqflat_view_digests, bqflat_source, bqflat_keys, bqflat_guard, bqflat_view_version, bqflat_job, bqflat_written_at, bqflat_reloaded_at
  ) VALUES (
    fresh.table_name, IFNULL(origin.watermark, DATETIME '1970-01-01'), CURRENT_TIMESTAMP(), CURRENT_TIMESTAMP(), fresh.definition, fresh.config,
    fresh.row_count, fresh.inputs, log_digests, view_digests, origin.owner, origin.key_count, origin.guard, origin.view_version,
    @@script.job_id, CURRENT_TIMESTAMP(), CURRENT_TIMESTAMP()
  );
END;

-- Leaves one row for each name, owed a full load. It keeps the watermark and what the row guard needs.
MERGE `your-project.ultracart_flat.load_state` AS stored
USING (
  SELECT table_name, MIN(watermark) AS oldest, MAX(bqflat_source) AS owner, MAX(bqflat_keys) AS key_count, ANY_VALUE(bqflat_guard) AS guard
  FROM (SELECT * FROM UNNEST(['orders', 'daily_sales', 'big_days', 'sales_between', 'weekly_orders']) AS table_name) LEFT JOIN `your-project.ultracart_flat.load_state` USING (table_name)
  GROUP BY table_name
) AS voided ON FALSE
WHEN NOT MATCHED BY SOURCE AND stored.table_name IN UNNEST(['orders', 'daily_sales', 'big_days', 'sales_between', 'weekly_orders']) THEN DELETE
WHEN NOT MATCHED THEN INSERT (table_name, watermark, updated_at, bqflat_source, bqflat_keys, bqflat_guard)
  VALUES (voided.table_name, LEAST(IFNULL(oldest, DATETIME '1970-01-01'), CURRENT_DATETIME('UTC')), CURRENT_TIMESTAMP(), owner, key_count, guard);

CREATE TABLE IF NOT EXISTS `your-project.ultracart_flat.orders` (
  merchant_id     STRING             OPTIONS (description = 'The store that took the order'),
  order_id        STRING NOT NULL    OPTIONS (description = 'The order number'),
  partition_date  DATE               OPTIONS (description = 'The Sunday that starts the week in which the order was placed'),
  creation_dts    DATETIME           OPTIONS (description = 'When the order was placed, in UTC'),
  total           NUMERIC            OPTIONS (description = 'What the buyer paid for the order, in the store\'s currency')
)
PARTITION BY partition_date
OPTIONS (description = 'One row for each of uc_orders. Kept up to date by bqflat.');

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.bqflat_refresh_uc_orders`(table_names ARRAY<STRING>, full_reload BOOL, redo ARRAY<STRING>)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version d83e26a63a1e7b73. [bqflat worker 7e3172a8fb953158]')
BEGIN
  -- Brings the named tables up to date with uc_orders, all or nothing: an error rolls the transaction back.
  -- redo names partitions to rewrite even if they have not changed, or is ['all'].

  -- The tables, each with a hash of what it holds and a hash of the YAML that it came from.
  DECLARE definitions ARRAY<STRUCT<table_name STRING, definition STRING, config STRING>> DEFAULT [
    ('orders', 'dcb946f2f95443cc', 'ddb5fc7e86548d60')
  ];
  DECLARE changed_partitions ARRAY<STRING>;
  DECLARE found STRUCT<
    has_lock_row BOOL,
    loaded_tables ARRAY<STRING>,
    stored_rows ARRAY<STRUCT<table_name STRING, row_count INT64>>,
    watermark DATETIME,
    view_keys INT64,
    log_keys INT64,
    deleted_keys INT64,
    previous_keys INT64
  >;
  -- A variable holds 1 MB, so each long list has its own.
  DECLARE new_digests, new_view_digests ARRAY<STRUCT<part STRING, digest NUMERIC>>;
  -- A column would win over a variable of the same name, hence the prefix.
  DECLARE bqflat_changed ARRAY<DATE>;
  DECLARE bqflat_null_changed BOOL;
  DECLARE bqflat_listed STRING;
  DECLARE row_counts ARRAY<STRUCT<table_name STRING, row_count INT64>>;
  DECLARE to_reload, to_write ARRAY<STRING>;
  DECLARE deleted, inserted INT64;
  DECLARE written ARRAY<STRUCT<table_name STRING, rows_deleted INT64, rows_inserted INT64>> DEFAULT [];
  DECLARE bqflat_warnings ARRAY<STRUCT<table_name STRING, message STRING>> DEFAULT [];

  BEGIN TRANSACTION;

  -- 1. Find the partitions that changed, in the log or in the view. This reads only keys.
  SET (changed_partitions, new_digests, new_view_digests, found) = (
    WITH
      -- A state row is valid only if bqflat wrote it last, under the table's present definition.
      loaded AS (
        SELECT state.table_name, watermark, updated_at, bqflat_digests, bqflat_view_digests, bqflat_keys, bqflat_rows
        FROM `your-project.ultracart_flat.load_state` AS state
        CROSS JOIN UNNEST(definitions) AS defined
        WHERE state.table_name = defined.table_name
          AND state.table_name IN UNNEST(table_names)
          AND bqflat_updated_at = updated_at
          AND bqflat_definition = defined.definition
        QUALIFY ROW_NUMBER() OVER (PARTITION BY state.table_name ORDER BY updated_at DESC) = 1
      ),
      versions AS (
        SELECT
          IFNULL(CAST(partition_date AS STRING), 'NULL') AS partition_id,
          TO_JSON_STRING(STRUCT(merchant_id, order_id)) AS row_key,
          RecordTime AS record_time,
          IsDelete IS TRUE AS is_marker
        FROM `ultracart-dw-demo.ultracart_dw_streaming.uc_order_streaming` AS bqflat_log
      ),
      -- Each key's newest row in each partition.
      newest_versions AS (
        SELECT
          *,
          MAX(record_time) OVER (PARTITION BY row_key) AS newest_anywhere,
          COUNT(*) OVER (PARTITION BY row_key, record_time) AS tied_rows,
          COUNTIF(is_marker) OVER (PARTITION BY row_key, record_time) AS tied_markers
        FROM versions
        WHERE TRUE
        QUALIFY ROW_NUMBER() OVER (PARTITION BY row_key, partition_id ORDER BY record_time DESC, is_marker) = 1
      ),
      readings AS (
        SELECT
          'log' AS side,
          partition_id,
          -- A digest depends on no clock, so late rows, bad clocks and cleared markers all show in it. A key's
          -- hash also changes when it gets a newer row in another partition, or a second row with the same time.
          SUM(IF(is_marker, NULL, CAST(FARM_FINGERPRINT(TO_JSON_STRING(
            STRUCT(row_key, record_time AS stamp, newest_anywhere, tied_rows, tied_markers)
          )) AS NUMERIC))) AS digest,
          COUNTIF(record_time = newest_anywhere AND tied_markers = 0) AS key_count,
          COUNTIF(record_time = newest_anywhere AND is_marker) AS marker_count,
          MAX(record_time) AS latest,
          MAX(IF(record_time <= CURRENT_DATETIME('UTC'), record_time, NULL)) AS watermark
        FROM newest_versions
        GROUP BY partition_id
        UNION ALL
        -- Rows are copied from the view, so its keys count too. If it lacks some for a while, they come back with it.
        SELECT 'view', partition_id, SUM(CAST(FARM_FINGERPRINT(row_key) AS NUMERIC)), COUNT(*), 0, NULL, NULL
        FROM (
          SELECT IFNULL(CAST(partition_date AS STRING), 'NULL') AS partition_id, TO_JSON_STRING(STRUCT(merchant_id, order_id)) AS row_key
          FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS bqflat_view
        )
        GROUP BY partition_id
      ),
      -- Today's digests beside the stored ones. A digest is live if its partition has it today.
      compared AS (
        SELECT
          side,
          partition_id,
          digest,
          LOGICAL_OR(is_live) AS live,
          COUNTIF(is_stored) AS stored_by,
          SUM(key_count) AS key_count,
          SUM(marker_count) AS marker_count,
          MAX(latest) AS latest,
          MAX(watermark) AS watermark
        FROM (
          SELECT *, digest IS NOT NULL AS is_live, FALSE AS is_stored FROM readings
          UNION ALL
          SELECT 'log', part, digest, 0, 0, NULL, NULL, FALSE, TRUE FROM loaded CROSS JOIN UNNEST(bqflat_digests)
          UNION ALL
          SELECT 'view', part, digest, 0, 0, NULL, NULL, FALSE, TRUE FROM loaded CROSS JOIN UNNEST(bqflat_view_digests)
        )
        GROUP BY side, partition_id, digest
      ),
      -- A partition has changed unless every loaded table has stored its live digest, and no other.
      -- A table that an earlier release loaded has yet to store the view's.
      judged AS (
        SELECT *, IF(side = 'view', stored_by != IF(live, tables_with_keys, 0), stored_by != IF(live, table_count, 0)) AS changed
        FROM compared
        CROSS JOIN (
          SELECT COUNT(*) AS table_count, COUNT(bqflat_keys) AS tables_with_keys
          FROM loaded
        )
      )
    SELECT AS STRUCT
      ARRAY_AGG(DISTINCT IF(changed, partition_id, NULL) IGNORE NULLS) AS changed_partitions,
      ARRAY_AGG(IF(live AND side = 'log', STRUCT(partition_id AS part, digest), NULL) IGNORE NULLS) AS new_digests,
      ARRAY_AGG(IF(live AND side = 'view', STRUCT(partition_id AS part, digest), NULL) IGNORE NULLS) AS new_view_digests,
      STRUCT(
        EXISTS(SELECT 1 FROM `your-project.ultracart_flat.load_state` WHERE table_name = '(bqflat lock)') AS has_lock_row,
        ARRAY(SELECT table_name FROM loaded) AS loaded_tables,
        ARRAY(SELECT AS STRUCT table_name, bqflat_rows AS row_count FROM loaded WHERE bqflat_rows IS NOT NULL) AS stored_rows,
        IFNULL(MAX(watermark), DATETIME '1970-01-01') AS watermark,
        IFNULL(SUM(IF(side = 'view', key_count, 0)), 0) AS view_keys,
        IFNULL(SUM(IF(side = 'log', key_count, 0)), 0) AS log_keys,
        IFNULL(SUM(marker_count), 0) AS deleted_keys,
        (
          SELECT MAX(bqflat_keys) FROM `your-project.ultracart_flat.load_state`
          WHERE table_name IN UNNEST(table_names)
            AND table_name IN UNNEST(['orders'])
            AND bqflat_source = 'ultracart-dw-demo.uc_orders'
        ) AS previous_keys
      ) AS found
    FROM judged
  );
  IF NOT found.has_lock_row THEN
    RAISE USING MESSAGE = 'bqflat[not_applied] load_state has lost the row that keeps two runs apart.';
  END IF;

  -- A view that has lost most of its keys is more likely broken than right.
  IF full_reload IS NOT TRUE AND ('orders' IN UNNEST(table_names)) THEN
    IF found.view_keys = 0 AND found.log_keys > 0 AND IFNULL(found.previous_keys, 1) > 0 THEN
      RAISE USING MESSAGE = FORMAT('bqflat[row_guard] %s has no rows, while its change log has %d live keys.',
        'ultracart-dw-demo.ultracart_dw.uc_orders', found.log_keys);
    END IF;
    IF found.view_keys * 2 < found.previous_keys AND (
      found.view_keys * 2 < found.log_keys
      OR found.previous_keys - found.view_keys >= 1000
      OR found.previous_keys - found.view_keys - found.deleted_keys >= 100
    ) THEN
      RAISE USING MESSAGE = FORMAT('bqflat[row_guard] %s has lost most of its keys: it has %d of %d.',
        'ultracart-dw-demo.ultracart_dw.uc_orders', found.view_keys, found.previous_keys);
    END IF;
  END IF;

  -- 2. Choose the tables to write. One is loaded in full if it has no valid state row,
  --    or if someone else has added or deleted rows. Counting them is free.
  SET (row_counts, to_reload) = (
    SELECT AS STRUCT
      ARRAY_AGG(counted),
      ARRAY_AGG(IF(
        full_reload
        OR 'all' IN UNNEST(redo)
        OR counted.table_name NOT IN UNNEST(found.loaded_tables)
        OR counted.row_count != stored.row_count,
        counted.table_name, NULL
      ) IGNORE NULLS)
    FROM UNNEST(ARRAY<STRUCT<table_name STRING, row_count INT64>>[
      ('orders', (SELECT COUNT(*) FROM `your-project.ultracart_flat.orders`))
    ]) AS counted
    LEFT JOIN (SELECT * FROM UNNEST(found.stored_rows)) AS stored ON stored.table_name = counted.table_name
    WHERE counted.table_name IN UNNEST(table_names)
  );
  SET to_reload = IFNULL(to_reload, ARRAY<STRING>[]);
  IF ARRAY_LENGTH(to_reload) > 0 THEN
    -- A full load is dear, so it takes the lock first. A rival run is then cancelled in its place.
    UPDATE `your-project.ultracart_flat.load_state` SET updated_at = CURRENT_TIMESTAMP() WHERE table_name = '(bqflat lock)';
  END IF;
  SET changed_partitions = ARRAY_CONCAT(IFNULL(changed_partitions, ARRAY<STRING>[]), IFNULL(redo, ARRAY<STRING>[]));
  IF ARRAY_LENGTH(changed_partitions) > 0 THEN
    -- The changed partitions again, as values that BigQuery can prune by.
    SET bqflat_null_changed = 'NULL' IN UNNEST(changed_partitions);
    SET (bqflat_changed, bqflat_listed) = (
      SELECT AS STRUCT ARRAY_AGG(day), '(' || STRING_AGG(FORMAT("'%t'", day), ', ') || ')'
      FROM (
        SELECT DISTINCT CAST(partition_id AS DATE) AS day
        FROM UNNEST(changed_partitions) AS partition_id
        WHERE partition_id NOT IN ('NULL', 'all')
      )
    );
  END IF;
  SET to_write = IF(ARRAY_LENGTH(changed_partitions) > 0, table_names, to_reload);

  -- 3. Replace the rows of orders.
  IF 'orders' IN UNNEST(to_write) THEN
    IF 'orders' IN UNNEST(to_reload) THEN
      SET deleted = (SELECT COUNT(*) FROM `your-project.ultracart_flat.orders`);
      TRUNCATE TABLE `your-project.ultracart_flat.orders`;

      INSERT INTO `your-project.ultracart_flat.orders` (
        merchant_id, order_id, partition_date, creation_dts, total
      )
      SELECT
        uc_orders.merchant_id,
        uc_orders.order_id,
        uc_orders.partition_date,
        uc_orders.creation_dts,
        uc_orders.summary.total.value AS total
      FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders;
      SET inserted = @@row_count;
    ELSE
      -- BigQuery drops whole partitions for free when they are listed as literals.
      SET deleted = 0;
      IF bqflat_listed IS NOT NULL THEN
        EXECUTE IMMEDIATE 'DELETE FROM `your-project.ultracart_flat.orders` AS bqflat_flat WHERE partition_date IN ' || bqflat_listed;
        SET deleted = @@row_count;
      END IF;
      IF bqflat_null_changed THEN
        DELETE FROM `your-project.ultracart_flat.orders` AS bqflat_flat WHERE partition_date IS NULL;
        SET deleted = deleted + @@row_count;
      END IF;

      INSERT INTO `your-project.ultracart_flat.orders` (
        merchant_id, order_id, partition_date, creation_dts, total
      )
      SELECT
        uc_orders.merchant_id,
        uc_orders.order_id,
        uc_orders.partition_date,
        uc_orders.creation_dts,
        uc_orders.summary.total.value AS total
      FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders
      WHERE (uc_orders.partition_date IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND uc_orders.partition_date IS NULL));
      SET inserted = @@row_count;
    END IF;

    -- The keys may all be there, and the rows under them be gone.
    IF full_reload IS NOT TRUE AND 'orders' IN UNNEST(found.loaded_tables)
      AND deleted >= 1000 AND inserted * 2 < deleted THEN
      RAISE USING MESSAGE = FORMAT('bqflat[row_guard] %s would lose %d rows and get %d back.', 'orders', deleted, inserted);
    END IF;
    SET written = ARRAY_CONCAT(written, [STRUCT('orders' AS table_name, deleted AS rows_deleted, inserted AS rows_inserted)]);
  END IF;

  -- 5. Write the state. BigQuery locks by table, and the lock row makes sure that a row
  --    is always updated, so of two runs that overlap only one can commit.
  IF ARRAY_LENGTH(to_write) > 0 OR ARRAY_LENGTH(found.stored_rows) < ARRAY_LENGTH(found.loaded_tables) THEN
    MERGE `your-project.ultracart_flat.load_state` AS state
    USING (
      SELECT
        defined.table_name,
        defined.definition,
        'ultracart-dw-demo.uc_orders' AS source,
        new_digests AS digests,
        new_view_digests AS view_digests,
        found.view_keys AS key_count,
        counted.row_count - IFNULL(changes.rows_deleted, 0) + IFNULL(changes.rows_inserted, 0) AS row_count,
        IF(defined.table_name IN UNNEST(to_write), CURRENT_TIMESTAMP(), NULL) AS written_at,
        IF(defined.table_name IN UNNEST(to_reload) OR ARRAY_LENGTH(redo) > 0, CURRENT_TIMESTAMP(), NULL) AS reloaded_at
      FROM UNNEST(definitions) AS defined
      JOIN (SELECT * FROM UNNEST(row_counts)) AS counted ON counted.table_name = defined.table_name
      LEFT JOIN (SELECT * FROM UNNEST(written)) AS changes ON changes.table_name = defined.table_name
      WHERE defined.table_name IN UNNEST(table_names)
      UNION ALL
      SELECT '(bqflat lock)', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
    ) AS fresh
    ON state.table_name = fresh.table_name
    WHEN MATCHED THEN
      UPDATE SET
        watermark = found.watermark,
        updated_at = CURRENT_TIMESTAMP(),
        bqflat_updated_at = CURRENT_TIMESTAMP(),
        bqflat_definition = fresh.definition,
        bqflat_source = fresh.source,
        bqflat_digests = fresh.digests,
        bqflat_view_digests = fresh.view_digests,
        bqflat_keys = fresh.key_count,
        bqflat_rows = fresh.row_count,
        bqflat_written_at = IFNULL(fresh.written_at, state.bqflat_written_at),
        bqflat_reloaded_at = IFNULL(fresh.reloaded_at, state.bqflat_reloaded_at)
    WHEN NOT MATCHED THEN
      INSERT (
        table_name, watermark, updated_at, bqflat_updated_at, bqflat_definition, bqflat_source,
        bqflat_digests, bqflat_view_digests, bqflat_keys, bqflat_rows, bqflat_written_at, bqflat_reloaded_at
      )
      VALUES (
        fresh.table_name, found.watermark, CURRENT_TIMESTAMP(), CURRENT_TIMESTAMP(), fresh.definition, fresh.source,
        fresh.digests, fresh.view_digests, fresh.key_count, fresh.row_count, fresh.written_at, fresh.reloaded_at
      );
  END IF;
  COMMIT TRANSACTION;

  -- Report what was done.
  SELECT
    defined.table_name,
    defined.table_name IN UNNEST(to_write) AS refreshed,
    defined.table_name IN UNNEST(to_reload) AS reloaded,
    IFNULL(changes.rows_deleted, 0) AS rows_deleted,
    IFNULL(changes.rows_inserted, 0) AS rows_inserted,
    IF(defined.table_name IN UNNEST(to_reload), IFNULL(stored.row_count - changes.rows_deleted, 0), 0) AS rows_missing,
    found.watermark AS watermark,
    defined.config,
    bqflat_warnings AS warnings
  FROM UNNEST(definitions) AS defined
  LEFT JOIN (SELECT * FROM UNNEST(written)) AS changes ON changes.table_name = defined.table_name
  LEFT JOIN (SELECT * FROM UNNEST(found.stored_rows)) AS stored ON stored.table_name = defined.table_name
  WHERE defined.table_name IN UNNEST(table_names);
END;

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.bqflat_verify_uc_orders`(table_names ARRAY<STRING>, since_date DATE, counts_only BOOL)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 5a54776827e34bb0. [bqflat worker 7bb9aab9d8ed6b28]')
BEGIN
  -- Compares each partition of the named tables with uc_orders, by row count and by a
  -- fingerprint of the values. It changes nothing. The transaction is for one snapshot.
  -- The tables, each with a hash of what it holds and a hash of the YAML that it came from.
  DECLARE definitions ARRAY<STRUCT<table_name STRING, definition STRING, config STRING>> DEFAULT [
    ('orders', 'dcb946f2f95443cc', 'ddb5fc7e86548d60')
  ];
  DECLARE changed_partitions ARRAY<STRING>;
  DECLARE found STRUCT<
    has_lock_row BOOL,
    loaded_tables ARRAY<STRING>,
    stored_rows ARRAY<STRUCT<table_name STRING, row_count INT64>>,
    watermark DATETIME,
    view_keys INT64,
    log_keys INT64,
    deleted_keys INT64,
    previous_keys INT64
  >;
  -- A variable holds 1 MB, so each long list has its own.
  DECLARE new_digests, new_view_digests ARRAY<STRUCT<part STRING, digest NUMERIC>>;
  -- A column would win over a variable of the same name, hence the prefix.
  DECLARE bqflat_changed ARRAY<DATE>;
  DECLARE bqflat_null_changed BOOL;
  DECLARE bqflat_listed STRING;
  DECLARE bqflat_from DATE DEFAULT IFNULL(since_date, DATE '0001-01-01');
  DECLARE bqflat_with_null BOOL DEFAULT since_date IS NULL;

  CREATE OR REPLACE TEMP TABLE bqflat_totals (table_name STRING, in_source BOOL, partition_id STRING, row_count INT64, fingerprint NUMERIC);
  BEGIN TRANSACTION;

  IF 'orders' IN UNNEST(table_names) THEN
    IF counts_only THEN
      INSERT INTO bqflat_totals (table_name, in_source, partition_id, row_count, fingerprint)
      SELECT 'orders', TRUE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), NUMERIC '0'
      FROM (
        SELECT
          uc_orders.partition_date
        FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders
        WHERE (uc_orders.partition_date >= bqflat_from OR (bqflat_with_null AND uc_orders.partition_date IS NULL))
      ) AS bqflat_row
      GROUP BY 3
      UNION ALL
      SELECT 'orders', FALSE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), NUMERIC '0'
      FROM (
        SELECT
          partition_date
        FROM `your-project.ultracart_flat.orders` AS bqflat_flat
        WHERE (partition_date >= bqflat_from OR (bqflat_with_null AND partition_date IS NULL))
      ) AS bqflat_row
      GROUP BY 3;
    ELSE
      INSERT INTO bqflat_totals (table_name, in_source, partition_id, row_count, fingerprint)
      SELECT 'orders', TRUE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC))
      FROM (
        SELECT
          uc_orders.merchant_id,
          uc_orders.order_id,
          uc_orders.partition_date,
          uc_orders.creation_dts,
          uc_orders.summary.total.value AS total
        FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders
        WHERE (uc_orders.partition_date >= bqflat_from OR (bqflat_with_null AND uc_orders.partition_date IS NULL))
      ) AS bqflat_row
      GROUP BY 3
      UNION ALL
      SELECT 'orders', FALSE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC))
      FROM (
        SELECT
          merchant_id, order_id, partition_date, creation_dts, total
        FROM `your-project.ultracart_flat.orders` AS bqflat_flat
        WHERE (partition_date >= bqflat_from OR (bqflat_with_null AND partition_date IS NULL))
      ) AS bqflat_row
      GROUP BY 3;
    END IF;
  END IF;

  -- The log is read last, so that any change which the comparison saw counts as waiting.
  SET (changed_partitions, new_digests, new_view_digests, found) = (
    WITH
      -- A state row is valid only if bqflat wrote it last, under the table's present definition.
      loaded AS (
        SELECT state.table_name, watermark, updated_at, bqflat_digests, bqflat_view_digests, bqflat_keys, bqflat_rows
        FROM `your-project.ultracart_flat.load_state` AS state
        CROSS JOIN UNNEST(definitions) AS defined
        WHERE state.table_name = defined.table_name
          AND state.table_name IN UNNEST(table_names)
          AND bqflat_updated_at = updated_at
          AND bqflat_definition = defined.definition
        QUALIFY ROW_NUMBER() OVER (PARTITION BY state.table_name ORDER BY updated_at DESC) = 1
      ),
      versions AS (
        SELECT
          IFNULL(CAST(partition_date AS STRING), 'NULL') AS partition_id,
          TO_JSON_STRING(STRUCT(merchant_id, order_id)) AS row_key,
          RecordTime AS record_time,
          IsDelete IS TRUE AS is_marker
        FROM `ultracart-dw-demo.ultracart_dw_streaming.uc_order_streaming` AS bqflat_log
      ),
      -- Each key's newest row in each partition.
      newest_versions AS (
        SELECT
          *,
          MAX(record_time) OVER (PARTITION BY row_key) AS newest_anywhere,
          COUNT(*) OVER (PARTITION BY row_key, record_time) AS tied_rows,
          COUNTIF(is_marker) OVER (PARTITION BY row_key, record_time) AS tied_markers
        FROM versions
        WHERE TRUE
        QUALIFY ROW_NUMBER() OVER (PARTITION BY row_key, partition_id ORDER BY record_time DESC, is_marker) = 1
      ),
      readings AS (
        SELECT
          'log' AS side,
          partition_id,
          -- A digest depends on no clock, so late rows, bad clocks and cleared markers all show in it. A key's
          -- hash also changes when it gets a newer row in another partition, or a second row with the same time.
          SUM(IF(is_marker, NULL, CAST(FARM_FINGERPRINT(TO_JSON_STRING(
            STRUCT(row_key, record_time AS stamp, newest_anywhere, tied_rows, tied_markers)
          )) AS NUMERIC))) AS digest,
          COUNTIF(record_time = newest_anywhere AND tied_markers = 0) AS key_count,
          COUNTIF(record_time = newest_anywhere AND is_marker) AS marker_count,
          MAX(record_time) AS latest,
          MAX(IF(record_time <= CURRENT_DATETIME('UTC'), record_time, NULL)) AS watermark
        FROM newest_versions
        GROUP BY partition_id
        UNION ALL
        -- Rows are copied from the view, so its keys count too. If it lacks some for a while, they come back with it.
        SELECT 'view', partition_id, SUM(CAST(FARM_FINGERPRINT(row_key) AS NUMERIC)), COUNT(*), 0, NULL, NULL
        FROM (
          SELECT IFNULL(CAST(partition_date AS STRING), 'NULL') AS partition_id, TO_JSON_STRING(STRUCT(merchant_id, order_id)) AS row_key
          FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS bqflat_view
        )
        GROUP BY partition_id
      ),
      -- Today's digests beside the stored ones. A digest is live if its partition has it today.
      compared AS (
        SELECT
          side,
          partition_id,
          digest,
          LOGICAL_OR(is_live) AS live,
          COUNTIF(is_stored) AS stored_by,
          SUM(key_count) AS key_count,
          SUM(marker_count) AS marker_count,
          MAX(latest) AS latest,
          MAX(watermark) AS watermark
        FROM (
          SELECT *, digest IS NOT NULL AS is_live, FALSE AS is_stored FROM readings
          UNION ALL
          SELECT 'log', part, digest, 0, 0, NULL, NULL, FALSE, TRUE FROM loaded CROSS JOIN UNNEST(bqflat_digests)
          UNION ALL
          SELECT 'view', part, digest, 0, 0, NULL, NULL, FALSE, TRUE FROM loaded CROSS JOIN UNNEST(bqflat_view_digests)
        )
        GROUP BY side, partition_id, digest
      ),
      -- A partition has changed unless every loaded table has stored its live digest, and no other.
      -- A table that an earlier release loaded has yet to store the view's.
      judged AS (
        SELECT *, IF(side = 'view', stored_by != IF(live, tables_with_keys, 0), stored_by != IF(live, table_count, 0)) AS changed
        FROM compared
        CROSS JOIN (
          SELECT COUNT(*) AS table_count, COUNT(bqflat_keys) AS tables_with_keys
          FROM loaded
        )
      )
    SELECT AS STRUCT
      ARRAY_AGG(DISTINCT IF(changed, partition_id, NULL) IGNORE NULLS) AS changed_partitions,
      ARRAY_AGG(IF(live AND side = 'log', STRUCT(partition_id AS part, digest), NULL) IGNORE NULLS) AS new_digests,
      ARRAY_AGG(IF(live AND side = 'view', STRUCT(partition_id AS part, digest), NULL) IGNORE NULLS) AS new_view_digests,
      STRUCT(
        EXISTS(SELECT 1 FROM `your-project.ultracart_flat.load_state` WHERE table_name = '(bqflat lock)') AS has_lock_row,
        ARRAY(SELECT table_name FROM loaded) AS loaded_tables,
        ARRAY(SELECT AS STRUCT table_name, bqflat_rows AS row_count FROM loaded WHERE bqflat_rows IS NOT NULL) AS stored_rows,
        IFNULL(MAX(watermark), DATETIME '1970-01-01') AS watermark,
        IFNULL(SUM(IF(side = 'view', key_count, 0)), 0) AS view_keys,
        IFNULL(SUM(IF(side = 'log', key_count, 0)), 0) AS log_keys,
        IFNULL(SUM(marker_count), 0) AS deleted_keys,
        (
          SELECT MAX(bqflat_keys) FROM `your-project.ultracart_flat.load_state`
          WHERE table_name IN UNNEST(table_names)
            AND table_name IN UNNEST(['orders'])
            AND bqflat_source = 'ultracart-dw-demo.uc_orders'
        ) AS previous_keys
      ) AS found
    FROM judged
  );
  COMMIT TRANSACTION;
  SET changed_partitions = ARRAY(
    SELECT partition_id FROM UNNEST(changed_partitions) AS partition_id WHERE IFNULL(SAFE_CAST(partition_id AS DATE) >= bqflat_from, bqflat_with_null)
  );

  WITH
    compared AS (
      SELECT
        table_name,
        partition_id,
        SUM(IF(in_source, row_count, 0)) AS source_rows,
        SUM(IF(in_source, 0, row_count)) AS flat_rows,
        SUM(IF(in_source, fingerprint, 0)) != SUM(IF(in_source, 0, fingerprint)) AS values_differ
      FROM bqflat_totals
      GROUP BY table_name, partition_id
    ),
    judged AS (
      SELECT *, (source_rows != flat_rows OR values_differ) AND NOT waiting AS differs
      FROM (
        SELECT *, partition_id IN UNNEST(changed_partitions) AS waiting
        FROM compared
      )
    )
  SELECT
    defined.table_name,
    defined.table_name IN UNNEST(found.loaded_tables) AS loaded,
    defined.config,
    COUNT(judged.partition_id) AS partitions,
    COUNTIF(judged.differs) AS differing,
    ARRAY_AGG(IF(judged.differs, STRUCT(judged.partition_id AS part, judged.source_rows, judged.flat_rows), NULL) IGNORE NULLS ORDER BY judged.partition_id DESC LIMIT 2000) AS differences,
    IFNULL(ARRAY_LENGTH(changed_partitions), 0) AS pending,
    ARRAY(SELECT pending_partition FROM UNNEST(changed_partitions) AS pending_partition ORDER BY pending_partition DESC LIMIT 50) AS pending_partitions
  FROM (SELECT * FROM UNNEST(definitions) WHERE table_name IN UNNEST(table_names)) AS defined
  LEFT JOIN judged ON judged.table_name = defined.table_name
  GROUP BY defined.table_name, defined.config;
END;

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.refresh_orders`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 005d653f3f030383. [bqflat table 7745fcfc50cbd9d9]')
BEGIN
  CALL `your-project.ultracart_flat.bqflat_refresh_uc_orders`(['orders'], full_reload, ARRAY<STRING>[]);
END;

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.bqflat_read_model_state`(with_digests ARRAY<STRING>, INOUT state ARRAY<STRUCT<table_name STRING, definition STRING, row_count INT64, updated_at TIMESTAMP, written_at TIMESTAMP, reloaded_at TIMESTAMP,
    inputs ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>, digests ARRAY<STRUCT<side STRING, part STRING, digest NUMERIC>>>>)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 0820320146281407. [bqflat worker 92bd69ec16913885]')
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
    FROM `your-project.ultracart_flat.load_state`
    WHERE table_name != '(bqflat lock)'
  );
END;

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.bqflat_find_model_changes`(model STRUCT<name STRING, definition STRING, inputs ARRAY<STRING>, is_incremental BOOL>, rows_now INT64, full_reload BOOL, INOUT state ARRAY<STRUCT<table_name STRING, definition STRING, row_count INT64, updated_at TIMESTAMP, written_at TIMESTAMP, reloaded_at TIMESTAMP,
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

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.bqflat_save_model_state`(listed ARRAY<STRUCT<table_name STRING, definition STRING, row_count INT64, updated_at TIMESTAMP, written_at TIMESTAMP, reloaded_at TIMESTAMP,
    inputs ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>, digests ARRAY<STRUCT<side STRING, part STRING, digest NUMERIC>>>>, state ARRAY<STRUCT<table_name STRING, definition STRING, row_count INT64, updated_at TIMESTAMP, written_at TIMESTAMP, reloaded_at TIMESTAMP,
    inputs ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>, digests ARRAY<STRUCT<side STRING, part STRING, digest NUMERIC>>>>, results ARRAY<STRUCT<table_name STRING, refreshed BOOL, rows_deleted INT64, rows_inserted INT64, config STRING,
    warnings ARRAY<STRUCT<table_name STRING, message STRING>>, reloaded BOOL>>)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 36eb931df3176bbd. [bqflat worker ff131d0da64ecd41]')
BEGIN
  -- Saves the rows that models have put in state, if there are any. It fails if a listed row has changed.
  DECLARE unsaved DEFAULT ARRAY(SELECT AS STRUCT * FROM UNNEST(state) WHERE updated_at IS NULL);
  IF ARRAY_LENGTH(unsaved) > 0 THEN
    CALL `your-project.ultracart_flat.bqflat_save_state`(
      ARRAY(SELECT AS STRUCT table_name, updated_at, written_at, definition FROM UNNEST(listed)),
      ARRAY(
        SELECT AS STRUCT
          table_name, definition, config, row_count - rows_deleted + rows_inserted AS row_count,
          refreshed AS is_written, reloaded AS is_reloaded, inputs
        FROM (SELECT * FROM UNNEST(unsaved))
        JOIN (SELECT * FROM UNNEST(results)) USING (table_name)
      ),
      ARRAY(SELECT AS STRUCT table_name, side, part, digest FROM UNNEST(unsaved) AS model CROSS JOIN UNNEST(model.digests)),
      NULL
    );
  END IF;
END;

CREATE TABLE IF NOT EXISTS `your-project.ultracart_flat.daily_sales` (
  merchant_id  STRING,
  day          DATE,
  orders       INT64,
  sales        NUMERIC            OPTIONS (description = 'The total of the day\'s orders')
)
OPTIONS (description = 'One row for each day with an order');

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.bqflat_build_daily_sales`(full_reload BOOL, INOUT bqflat_state ARRAY<STRUCT<table_name STRING, definition STRING, row_count INT64, updated_at TIMESTAMP, written_at TIMESTAMP, reloaded_at TIMESTAMP,
    inputs ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>, digests ARRAY<STRUCT<side STRING, part STRING, digest NUMERIC>>>>, INOUT bqflat_results ARRAY<STRUCT<table_name STRING, refreshed BOOL, rows_deleted INT64, rows_inserted INT64, config STRING,
    warnings ARRAY<STRUCT<table_name STRING, message STRING>>, reloaded BOOL>>)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 90ca3beed979c0a4. [bqflat worker 1f3b66659e1cd261]')
BEGIN
  -- Rewrites daily_sales if it is stale, within the transaction of its caller.
  DECLARE bqflat_changes STRUCT<is_built BOOL, is_stale BOOL, must_write BOOL, rebuild BOOL, days ARRAY<DATE>, null_day BOOL>;
  DECLARE bqflat_rows_before INT64 DEFAULT (SELECT COUNT(*) FROM `your-project.ultracart_flat.daily_sales`);
  DECLARE bqflat_deleted, bqflat_inserted INT64 DEFAULT 0;
  DECLARE bqflat_warnings ARRAY<STRUCT<table_name STRING, message STRING>> DEFAULT [];

  CALL `your-project.ultracart_flat.bqflat_find_model_changes`(
    STRUCT('daily_sales' AS name, '718a10f84e92505d' AS definition, ['orders'] AS inputs, FALSE AS is_incremental), bqflat_rows_before, full_reload, bqflat_state, bqflat_changes);

  IF bqflat_changes.must_write THEN
    TRUNCATE TABLE `your-project.ultracart_flat.daily_sales`;
    SET bqflat_deleted = bqflat_rows_before;

INSERT INTO `your-project.ultracart_flat.daily_sales` (
  merchant_id, day, orders, sales
)
SELECT
  merchant_id, day, orders, sales
FROM (
  SELECT
    *,
    COUNT(*) OVER (PARTITION BY merchant_id, day) > 1 AS bqflat_offends_1,
    (day IS NULL) AS bqflat_offends_2
  FROM (
SELECT
  merchant_id,
  DATE(TIMESTAMP(creation_dts), 'America/New_York') AS day,
  COUNT(*) AS orders,
  SUM(total) AS sales
FROM `your-project.ultracart_flat`.orders
GROUP BY merchant_id, day
  ) AS bqflat_row
) AS bqflat_checked
WHERE TRUE
QUALIFY CASE
  WHEN COUNTIF(bqflat_offends_1) OVER offenders > 0
    THEN ERROR(FORMAT('bqflat[check_failed] The check "unique: merchant_id, day" on daily_sales found offending rows: %d.', COUNTIF(bqflat_offends_1) OVER offenders))
  WHEN COUNTIF(bqflat_offends_2) OVER offenders > 0
    THEN ERROR(FORMAT('bqflat[check_failed] The check "not_null: day" on daily_sales found offending rows: %d.', COUNTIF(bqflat_offends_2) OVER offenders))
  ELSE TRUE
END
WINDOW offenders AS (
  PARTITION BY IF(bqflat_offends_1 OR bqflat_offends_2, '', GENERATE_UUID())
  ORDER BY bqflat_offends_1 ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
);
    SET bqflat_inserted = @@row_count;
  END IF;

  SET bqflat_results = ARRAY_CONCAT(bqflat_results, [STRUCT(
    'daily_sales', bqflat_changes.must_write, bqflat_deleted, bqflat_inserted, 'dc10d450dbfcc837', bqflat_warnings, bqflat_changes.rebuild
  )]);
END;

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.refresh_daily_sales`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 1dcdac970287ef0c. [bqflat model feba39c6e0d3e70e]')
BEGIN
  -- Brings models up to date in one transaction: an error leaves them all as they were.
  DECLARE listed, state ARRAY<STRUCT<table_name STRING, definition STRING, row_count INT64, updated_at TIMESTAMP, written_at TIMESTAMP, reloaded_at TIMESTAMP,
    inputs ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>, digests ARRAY<STRUCT<side STRING, part STRING, digest NUMERIC>>>>;
  DECLARE results ARRAY<STRUCT<table_name STRING, refreshed BOOL, rows_deleted INT64, rows_inserted INT64, config STRING,
    warnings ARRAY<STRUCT<table_name STRING, message STRING>>, reloaded BOOL>> DEFAULT [];

  BEGIN TRANSACTION;
  CALL `your-project.ultracart_flat.bqflat_read_model_state`(ARRAY<STRING>[], listed);
  SET state = listed;
  CALL `your-project.ultracart_flat.bqflat_build_daily_sales`(full_reload, state, results);
  CALL `your-project.ultracart_flat.bqflat_save_model_state`(listed, state, results);
  COMMIT TRANSACTION;

  SELECT * FROM UNNEST(results);
END;

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.bqflat_compare_daily_sales`()
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version dea012c923857714. [bqflat worker ad21c3d42b4d13a5]')
BEGIN
  -- Compares daily_sales with its SELECT, by row count and by a fingerprint of the values.
  -- It changes nothing. The transaction is for one snapshot.
  DECLARE bqflat_state ARRAY<STRUCT<table_name STRING, definition STRING, row_count INT64, updated_at TIMESTAMP, written_at TIMESTAMP, reloaded_at TIMESTAMP,
    inputs ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>, digests ARRAY<STRUCT<side STRING, part STRING, digest NUMERIC>>>>;
  DECLARE bqflat_changes STRUCT<is_built BOOL, is_stale BOOL, must_write BOOL, rebuild BOOL, days ARRAY<DATE>, null_day BOOL>;
  DECLARE bqflat_differences ARRAY<STRUCT<part STRING, source_rows INT64, flat_rows INT64>> DEFAULT [];

  BEGIN TRANSACTION;
  CALL `your-project.ultracart_flat.bqflat_read_model_state`(ARRAY<STRING>[], bqflat_state);
  CALL `your-project.ultracart_flat.bqflat_find_model_changes`(
    STRUCT('daily_sales' AS name, '718a10f84e92505d' AS definition, ['orders'] AS inputs, FALSE AS is_incremental), NULL, FALSE, bqflat_state, bqflat_changes);
  IF NOT bqflat_changes.is_stale THEN
    SET bqflat_differences = ARRAY(
      SELECT AS STRUCT 'all', COUNTIF(side = 1), COUNTIF(side = -1)
      FROM (
        SELECT 1 AS side, TO_JSON_STRING(STRUCT(merchant_id, day, orders, sales)) AS row_text
        FROM (
SELECT
  merchant_id,
  DATE(TIMESTAMP(creation_dts), 'America/New_York') AS day,
  COUNT(*) AS orders,
  SUM(total) AS sales
FROM `your-project.ultracart_flat`.orders
GROUP BY merchant_id, day
        ) AS bqflat_model
        UNION ALL
        SELECT -1, TO_JSON_STRING(STRUCT(merchant_id, day, orders, sales))
        FROM `your-project.ultracart_flat.daily_sales` AS bqflat_model
      )
      HAVING SUM(side) != 0 OR SUM(side * CAST(FARM_FINGERPRINT(row_text) AS NUMERIC)) != 0
    );
  END IF;
  COMMIT TRANSACTION;

  SELECT
    'daily_sales' AS table_name,
    bqflat_changes.is_built AS loaded,
    'dc10d450dbfcc837' AS config,
    1 AS partitions,
    ARRAY_LENGTH(bqflat_differences) AS differing,
    bqflat_differences AS differences,
    IF(bqflat_changes.is_stale, 1, 0) AS pending,
    IF(bqflat_changes.is_stale, ['all'], []) AS pending_partitions;
END;

CREATE OR REPLACE VIEW `your-project.ultracart_flat.big_days`
OPTIONS (description = 'One row for each of its SELECT. Kept up to date by bqflat.')
AS
SELECT day, sales FROM `your-project.ultracart_flat`.daily_sales WHERE sales >= 100;
UPDATE `your-project.ultracart_flat.load_state`
SET
  updated_at = CURRENT_TIMESTAMP(),
  bqflat_updated_at = CURRENT_TIMESTAMP(),
  bqflat_written_at = CURRENT_TIMESTAMP(),
  bqflat_definition = '1cb40ab590d40aa9',
  bqflat_config = '6456916c09b755bc',
  bqflat_source = '(view)'
WHERE table_name = 'big_days';

CREATE OR REPLACE TABLE FUNCTION `your-project.ultracart_flat.sales_between`(start_date DATE, end_date DATE)
OPTIONS (description = 'One row for each of its SELECT. Kept up to date by bqflat.')
AS
SELECT SUM(sales) AS sales
FROM `your-project.ultracart_flat`.daily_sales
WHERE day BETWEEN start_date AND end_date;
UPDATE `your-project.ultracart_flat.load_state`
SET
  updated_at = CURRENT_TIMESTAMP(),
  bqflat_updated_at = CURRENT_TIMESTAMP(),
  bqflat_written_at = CURRENT_TIMESTAMP(),
  bqflat_definition = 'f8cc70890cc75450',
  bqflat_config = '8efed435ac269aa1',
  bqflat_source = '(function)'
WHERE table_name = 'sales_between';

CREATE TABLE IF NOT EXISTS `your-project.ultracart_flat.weekly_orders` (
  partition_date  DATE,
  orders          INT64
)
PARTITION BY partition_date
OPTIONS (description = 'One row for each of its SELECT. Kept up to date by bqflat.');

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.bqflat_build_weekly_orders`(full_reload BOOL, INOUT bqflat_state ARRAY<STRUCT<table_name STRING, definition STRING, row_count INT64, updated_at TIMESTAMP, written_at TIMESTAMP, reloaded_at TIMESTAMP,
    inputs ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>, digests ARRAY<STRUCT<side STRING, part STRING, digest NUMERIC>>>>, INOUT bqflat_results ARRAY<STRUCT<table_name STRING, refreshed BOOL, rows_deleted INT64, rows_inserted INT64, config STRING,
    warnings ARRAY<STRUCT<table_name STRING, message STRING>>, reloaded BOOL>>)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 46e27ba9c97eb8f6. [bqflat worker 484242eaba33e230]')
BEGIN
  -- Rewrites weekly_orders if it is stale, within the transaction of its caller.
  DECLARE bqflat_changes STRUCT<is_built BOOL, is_stale BOOL, must_write BOOL, rebuild BOOL, days ARRAY<DATE>, null_day BOOL>;
  DECLARE bqflat_rebuild, bqflat_null_day BOOL;
  DECLARE bqflat_days ARRAY<DATE>;
  DECLARE bqflat_listed STRING;
  DECLARE bqflat_rows_before INT64 DEFAULT (SELECT COUNT(*) FROM `your-project.ultracart_flat.weekly_orders`);
  DECLARE bqflat_deleted, bqflat_inserted INT64 DEFAULT 0;
  DECLARE bqflat_warnings ARRAY<STRUCT<table_name STRING, message STRING>> DEFAULT [];

  CALL `your-project.ultracart_flat.bqflat_find_model_changes`(
    STRUCT('weekly_orders' AS name, '17d5cd67cdf93495' AS definition, ['orders'] AS inputs, TRUE AS is_incremental), bqflat_rows_before, full_reload, bqflat_state, bqflat_changes);

  IF bqflat_changes.must_write THEN
    -- BigQuery prunes partitions by plain variables, and deletes them for free when they are listed as literals.
    SET (bqflat_rebuild, bqflat_days, bqflat_null_day) = (bqflat_changes.rebuild, bqflat_changes.days, bqflat_changes.null_day);
    IF bqflat_rebuild THEN
      TRUNCATE TABLE `your-project.ultracart_flat.weekly_orders`;
      SET bqflat_deleted = bqflat_rows_before;
    ELSEIF ARRAY_LENGTH(bqflat_days) > 0 THEN
      SET bqflat_listed = (SELECT '(' || STRING_AGG(FORMAT("'%t'", day), ', ') || ')' FROM UNNEST(bqflat_days) AS day);
      EXECUTE IMMEDIATE 'DELETE FROM `your-project.ultracart_flat.weekly_orders` AS bqflat_flat WHERE partition_date IN ' || bqflat_listed;
      SET bqflat_deleted = @@row_count;
    END IF;
    IF bqflat_null_day AND NOT bqflat_rebuild THEN
      DELETE FROM `your-project.ultracart_flat.weekly_orders` AS bqflat_flat WHERE partition_date IS NULL;
      SET bqflat_deleted = bqflat_deleted + @@row_count;
    END IF;

INSERT INTO `your-project.ultracart_flat.weekly_orders` (
  partition_date, orders
)
SELECT
  partition_date, orders
FROM (
SELECT partition_date, COUNT(*) AS orders FROM (SELECT * FROM `your-project.ultracart_flat.orders` AS bqflat_input WHERE bqflat_rebuild OR partition_date IN UNNEST(bqflat_days) OR (bqflat_null_day AND partition_date IS NULL))  AS orders GROUP BY partition_date
) AS bqflat_model;
    SET bqflat_inserted = @@row_count;
  END IF;

  SET bqflat_results = ARRAY_CONCAT(bqflat_results, [STRUCT(
    'weekly_orders', bqflat_changes.must_write, bqflat_deleted, bqflat_inserted, '98e56cf17c74d034', bqflat_warnings, bqflat_changes.rebuild
  )]);
END;

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.refresh_weekly_orders`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version bf01b7674b4ec32a. [bqflat model d37d7089a3bbcda4]')
BEGIN
  -- Brings models up to date in one transaction: an error leaves them all as they were.
  DECLARE listed, state ARRAY<STRUCT<table_name STRING, definition STRING, row_count INT64, updated_at TIMESTAMP, written_at TIMESTAMP, reloaded_at TIMESTAMP,
    inputs ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>, digests ARRAY<STRUCT<side STRING, part STRING, digest NUMERIC>>>>;
  DECLARE results ARRAY<STRUCT<table_name STRING, refreshed BOOL, rows_deleted INT64, rows_inserted INT64, config STRING,
    warnings ARRAY<STRUCT<table_name STRING, message STRING>>, reloaded BOOL>> DEFAULT [];

  BEGIN TRANSACTION;
  CALL `your-project.ultracart_flat.bqflat_read_model_state`(['weekly_orders', 'orders'], listed);
  SET state = listed;
  CALL `your-project.ultracart_flat.bqflat_build_weekly_orders`(full_reload, state, results);
  CALL `your-project.ultracart_flat.bqflat_save_model_state`(listed, state, results);
  COMMIT TRANSACTION;

  SELECT * FROM UNNEST(results);
END;

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.bqflat_compare_weekly_orders`()
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 9f4fafe8af50f73a. [bqflat worker 66a0c89a9d7055f3]')
BEGIN
  -- Compares weekly_orders with its SELECT, by row count and by a fingerprint of the values.
  -- It changes nothing. The transaction is for one snapshot.
  DECLARE bqflat_state ARRAY<STRUCT<table_name STRING, definition STRING, row_count INT64, updated_at TIMESTAMP, written_at TIMESTAMP, reloaded_at TIMESTAMP,
    inputs ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>, digests ARRAY<STRUCT<side STRING, part STRING, digest NUMERIC>>>>;
  DECLARE bqflat_changes STRUCT<is_built BOOL, is_stale BOOL, must_write BOOL, rebuild BOOL, days ARRAY<DATE>, null_day BOOL>;
  DECLARE bqflat_differences ARRAY<STRUCT<part STRING, source_rows INT64, flat_rows INT64>> DEFAULT [];

  BEGIN TRANSACTION;
  CALL `your-project.ultracart_flat.bqflat_read_model_state`(ARRAY<STRING>[], bqflat_state);
  CALL `your-project.ultracart_flat.bqflat_find_model_changes`(
    STRUCT('weekly_orders' AS name, '17d5cd67cdf93495' AS definition, ['orders'] AS inputs, TRUE AS is_incremental), NULL, FALSE, bqflat_state, bqflat_changes);
  IF NOT bqflat_changes.is_stale THEN
    SET bqflat_differences = ARRAY(
      SELECT AS STRUCT 'all', COUNTIF(side = 1), COUNTIF(side = -1)
      FROM (
        SELECT 1 AS side, TO_JSON_STRING(STRUCT(partition_date, orders)) AS row_text
        FROM (
SELECT partition_date, COUNT(*) AS orders FROM `your-project.ultracart_flat`.orders GROUP BY partition_date
        ) AS bqflat_model
        UNION ALL
        SELECT -1, TO_JSON_STRING(STRUCT(partition_date, orders))
        FROM `your-project.ultracart_flat.weekly_orders` AS bqflat_model
      )
      HAVING SUM(side) != 0 OR SUM(side * CAST(FARM_FINGERPRINT(row_text) AS NUMERIC)) != 0
    );
  END IF;
  COMMIT TRANSACTION;

  SELECT
    'weekly_orders' AS table_name,
    bqflat_changes.is_built AS loaded,
    '98e56cf17c74d034' AS config,
    1 AS partitions,
    ARRAY_LENGTH(bqflat_differences) AS differing,
    bqflat_differences AS differences,
    IF(bqflat_changes.is_stale, 1, 0) AS pending,
    IF(bqflat_changes.is_stale, ['all'], []) AS pending_partitions;
END;

-- The manifest tells runs and reports what each table is. It is for bqflat to read.
CREATE OR REPLACE TABLE `your-project.ultracart_flat.bqflat_manifest`
OPTIONS (description = 'What bqflat apply last put in this dataset, as JSON in numbered parts', expiration_timestamp = NULL)
AS
SELECT 1 AS part, '{"version":1,"nodes":[{"name":"orders","kind":"source","owner":"ultracart-dw-demo.uc_orders","reads":[{"project":"ultracart-dw-demo","dataset":"ultracart_dw","name":"uc_orders"}],"key":["merchant_id","order_id"],"columns":[{"name":"merchant_id","type":"STRING","description":"The store that took the order","sql":"uc_orders.merchant_id"},{"name":"order_id","type":"STRING","required":true,"description":"The order number","sql":"uc_orders.order_id"},{"name":"partition_date","type":"DATE","description":"The Sunday that starts the week in which the order was placed","sql":"uc_orders.partition_date"},{"name":"creation_dts","type":"DATETIME","description":"When the order was placed, in UTC","sql":"uc_orders.creation_dts"},{"name":"total","type":"NUMERIC","description":"What the buyer paid for the order, in the store\'s currency","sql":"uc_orders.summary.total.value"}],"config":"ddb5fc7e86548d60","definition":"dcb946f2f95443cc","sql":"SELECT\\n  uc_orders.merchant_id,\\n  uc_orders.order_id,\\n  uc_orders.partition_date,\\n  uc_orders.creation_dts,\\n  uc_orders.summary.total.value AS total\\nFROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders","source":{"name":"uc_orders","view":{"project":"ultracart-dw-demo","dataset":"ultracart_dw","name":"uc_orders"},"log":{"project":"ultracart-dw-demo","dataset":"ultracart_dw_streaming","name":"uc_order_streaming"},"from":"uc_orders"}},{"name":"daily_sales","kind":"model","description":"One row for each day with an order","defined_in":"sql/daily_sales.sql","inputs":["orders"],"reads":[{"project":"your-project","dataset":"ultracart_flat","name":"orders"}],"key":["merchant_id","day"],"columns":[{"name":"merchant_id","type":"STRING"},{"name":"day","type":"DATE"},{"name":"orders","type":"INT64"},{"name":"sales","type":"NUMERIC","description":"The total of the day\'s orders"}],"checks":[{"name":"unique: merchant_id, day","unique":["merchant_id","day"],"warns":false,"find":"SELECT * FROM (SELECT merchant_id, DATE(TIMESTAMP(creation_dts), \'America/New_York\') AS day, COUNT(*) AS orders, SUM(total) AS sales FROM `your-project.ultracart_flat`.orders GROUP BY merchant_id, day ) AS bqflat_row WHERE TRUE QUALIFY COUNT(*) OVER (PARTITION BY TO_JSON_STRING(STRUCT(merchant_id, day))) \\u003e 1"},{"name":"not_null: day","not_null":["day"],"warns":false,"find":"SELECT * FROM (SELECT merchant_id, DATE(TIMESTAMP(creation_dts), \'America/New_York\') AS day, COUNT(*) AS orders, SUM(total) AS sales FROM `your-project.ultracart_flat`.orders GROUP BY merchant_id, day ) AS bqflat_row WHERE (day IS NULL)"}],"config":"dc10d450dbfcc837","definition":"718a10f84e92505d","sql":"SELECT\\n  merchant_id,\\n  DATE(TIMESTAMP(creation_dts), \'America/New_York\') AS day,\\n  COUNT(*) AS orders,\\n  SUM(total) AS sales\\nFROM `your-project.ultracart_flat`.orders\\nGROUP BY merchant_id, day"},{"name":"big_days","kind":"view","inputs":["daily_sales"],"reads":[{"project":"your-project","dataset":"ultracart_flat","name":"daily_sales"}],"columns":[{"name":"day","type":"DATE"},{"name":"sales","type":"NUMERIC"}],"config":"6456916c09b755bc","definition":"1cb40ab590d40aa9","sql":"SELECT day, sales FROM `your-project.ultracart_flat`.daily_sales WHERE sales \\u003e= 100"},{"name":"sales_between","kind":"function","inputs":["daily_sales"],"reads":[{"project":"your-project","dataset":"ultracart_flat","name":"daily_sales"}],"columns":[{"name":"sales","type":"NUMERIC"}],"config":"8efed435ac269aa1","definition":"f8cc70890cc75450","sql":"SELECT SUM(sales) AS sales\\nFROM `your-project.ultracart_flat`.daily_sales\\nWHERE day BETWEEN start_date AND end_date"},{"name":"weekly_orders","kind":"model","inputs":["orders"],"reads":[{"project":"your-project","dataset":"ultracart_flat","name":"orders"}],"columns":[{"name":"partition_date","type":"DATE"},{"name":"orders","type":"INT64"}],"config":"98e56cf17c74d034","definition":"17d5cd67cdf93495","sql":"SELECT partition_date, COUNT(*) AS orders FROM `your-project.ultracart_flat`.orders GROUP BY partition_date","model":{"incremental":"partition_date"}}]}' AS json;
