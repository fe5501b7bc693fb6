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
  FROM (SELECT * FROM UNNEST(['items']) AS table_name) LEFT JOIN `your-project.ultracart_flat.load_state` USING (table_name)
  GROUP BY table_name
) AS voided ON FALSE
WHEN NOT MATCHED BY SOURCE AND stored.table_name IN UNNEST(['items']) THEN DELETE
WHEN NOT MATCHED THEN INSERT (table_name, watermark, updated_at, bqflat_source, bqflat_keys, bqflat_guard)
  VALUES (voided.table_name, LEAST(IFNULL(oldest, DATETIME '1970-01-01'), CURRENT_DATETIME('UTC')), CURRENT_TIMESTAMP(), owner, key_count, guard);

CREATE TABLE IF NOT EXISTS `your-project.ultracart_flat.items` (
  merchant_id       STRING             OPTIONS (description = 'The store that took the order'),
  order_id          STRING NOT NULL    OPTIONS (description = 'The order number'),
  partition_date    DATE               OPTIONS (description = 'The Sunday that starts the week in which the order was placed'),
  item_position     INT64 NOT NULL     OPTIONS (description = '0-based position in uc_orders.items'),
  merchant_item_id  STRING             OPTIONS (description = 'The store\'s code for the product'),
  quantity          NUMERIC            OPTIONS (description = 'Units bought'),
  cost_value        NUMERIC            OPTIONS (description = 'The price of one unit in the store\'s currency')
)
PARTITION BY partition_date
OPTIONS (description = 'One row for each of uc_orders.items. Kept up to date by bqflat.');

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.bqflat_refresh_uc_orders`(table_names ARRAY<STRING>, full_reload BOOL, redo ARRAY<STRING>)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version d68f0de560f42115. [bqflat worker df6ff34f75ded8e2]')
BEGIN
  -- Brings the named tables up to date with uc_orders, all or nothing: an error rolls the transaction back.
  -- redo names partitions to rewrite even if they have not changed, or is ['all'].

  -- The tables, each with a hash of what it holds and a hash of the YAML that it came from.
  DECLARE definitions ARRAY<STRUCT<table_name STRING, definition STRING, config STRING>> DEFAULT [
    ('items', '9c04d78cd7cb4b01', 'd5f7cb1a2ac2d492')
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
  DECLARE bqflat_offending ARRAY<INT64>;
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
            AND table_name IN UNNEST(['items'])
            AND bqflat_source = 'ultracart-dw-demo.uc_orders'
        ) AS previous_keys
      ) AS found
    FROM judged
  );
  IF NOT found.has_lock_row THEN
    RAISE USING MESSAGE = 'bqflat[not_applied] load_state has lost the row that keeps two runs apart.';
  END IF;

  -- A view that has lost most of its keys is more likely broken than right.
  IF full_reload IS NOT TRUE AND ('items' IN UNNEST(table_names)) THEN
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
      ('items', (SELECT COUNT(*) FROM `your-project.ultracart_flat.items`))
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

  -- 3. Replace the rows of items.
  IF 'items' IN UNNEST(to_write) THEN
    IF 'items' IN UNNEST(to_reload) THEN
      SET deleted = (SELECT COUNT(*) FROM `your-project.ultracart_flat.items`);
      TRUNCATE TABLE `your-project.ultracart_flat.items`;

      INSERT INTO `your-project.ultracart_flat.items` (
        merchant_id, order_id, partition_date, item_position, merchant_item_id, quantity, cost_value
      )
      SELECT
        uc_orders.merchant_id,
        uc_orders.order_id,
        uc_orders.partition_date,
        item_position,
        item.merchant_item_id,
        item.quantity,
        item.cost.value AS cost_value
      FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders
      CROSS JOIN UNNEST(uc_orders.items) AS item WITH OFFSET AS item_position;
      SET inserted = @@row_count;
    ELSE
      -- BigQuery drops whole partitions for free when they are listed as literals.
      SET deleted = 0;
      IF bqflat_listed IS NOT NULL THEN
        EXECUTE IMMEDIATE 'DELETE FROM `your-project.ultracart_flat.items` AS bqflat_flat WHERE partition_date IN ' || bqflat_listed;
        SET deleted = @@row_count;
      END IF;
      IF bqflat_null_changed THEN
        DELETE FROM `your-project.ultracart_flat.items` AS bqflat_flat WHERE partition_date IS NULL;
        SET deleted = deleted + @@row_count;
      END IF;

      INSERT INTO `your-project.ultracart_flat.items` (
        merchant_id, order_id, partition_date, item_position, merchant_item_id, quantity, cost_value
      )
      SELECT
        uc_orders.merchant_id,
        uc_orders.order_id,
        uc_orders.partition_date,
        item_position,
        item.merchant_item_id,
        item.quantity,
        item.cost.value AS cost_value
      FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders
      CROSS JOIN UNNEST(uc_orders.items) AS item WITH OFFSET AS item_position
      WHERE (uc_orders.partition_date IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND uc_orders.partition_date IS NULL));
      SET inserted = @@row_count;
    END IF;

    -- The keys may all be there, and the rows under them be gone.
    IF full_reload IS NOT TRUE AND 'items' IN UNNEST(found.loaded_tables)
      AND deleted >= 1000 AND inserted * 2 < deleted THEN
      RAISE USING MESSAGE = FORMAT('bqflat[row_guard] %s would lose %d rows and get %d back.', 'items', deleted, inserted);
    END IF;
    SET written = ARRAY_CONCAT(written, [STRUCT('items' AS table_name, deleted AS rows_deleted, inserted AS rows_inserted)]);
  END IF;

  -- 4. Check items.
  IF 'items' IN UNNEST(to_write) THEN
    IF 'items' IN UNNEST(to_reload) THEN
      SET bqflat_offending = [
        (SELECT COUNT(*) FROM `your-project.ultracart_flat.items` AS items WHERE (cost_value < 0)),
        (SELECT COUNT(*) FROM (SELECT order_id FROM `your-project.ultracart_flat`.items GROUP BY order_id, merchant_item_id HAVING COUNT(*) > 1))
      ];
    ELSE
      SET bqflat_offending = [
        (SELECT COUNT(*) FROM `your-project.ultracart_flat.items` AS items WHERE (partition_date IN UNNEST(bqflat_changed) OR (bqflat_null_changed AND partition_date IS NULL)) AND (cost_value < 0)),
        (SELECT COUNT(*) FROM (SELECT order_id FROM `your-project.ultracart_flat`.items GROUP BY order_id, merchant_item_id HAVING COUNT(*) > 1))
      ];
    END IF;
    IF bqflat_offending[OFFSET(0)] > 0 THEN
      RAISE USING MESSAGE = FORMAT('bqflat[check_failed] The check "Prices are not negative" on items found offending rows: %d.', bqflat_offending[OFFSET(0)]);
    END IF;
    IF bqflat_offending[OFFSET(1)] > 0 THEN
      SET bqflat_warnings = ARRAY_CONCAT(bqflat_warnings, [STRUCT('items' AS table_name,
        FORMAT('The check "No item is on an order twice" on items found offending rows: %d.', bqflat_offending[OFFSET(1)]) AS message)]);
    END IF;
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
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version eada3f54138159d3. [bqflat worker efba7bcee3d0beca]')
BEGIN
  -- Compares each partition of the named tables with uc_orders, by row count and by a
  -- fingerprint of the values. It changes nothing. The transaction is for one snapshot.
  -- The tables, each with a hash of what it holds and a hash of the YAML that it came from.
  DECLARE definitions ARRAY<STRUCT<table_name STRING, definition STRING, config STRING>> DEFAULT [
    ('items', '9c04d78cd7cb4b01', 'd5f7cb1a2ac2d492')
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

  IF 'items' IN UNNEST(table_names) THEN
    IF counts_only THEN
      INSERT INTO bqflat_totals (table_name, in_source, partition_id, row_count, fingerprint)
      SELECT 'items', TRUE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), NUMERIC '0'
      FROM (
        SELECT
          uc_orders.partition_date
        FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders
        CROSS JOIN UNNEST(uc_orders.items) AS item WITH OFFSET AS item_position
        WHERE (uc_orders.partition_date >= bqflat_from OR (bqflat_with_null AND uc_orders.partition_date IS NULL))
      ) AS bqflat_row
      GROUP BY 3
      UNION ALL
      SELECT 'items', FALSE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), NUMERIC '0'
      FROM (
        SELECT
          partition_date
        FROM `your-project.ultracart_flat.items` AS bqflat_flat
        WHERE (partition_date >= bqflat_from OR (bqflat_with_null AND partition_date IS NULL))
      ) AS bqflat_row
      GROUP BY 3;
    ELSE
      INSERT INTO bqflat_totals (table_name, in_source, partition_id, row_count, fingerprint)
      SELECT 'items', TRUE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC))
      FROM (
        SELECT
          uc_orders.merchant_id,
          uc_orders.order_id,
          uc_orders.partition_date,
          item_position,
          item.merchant_item_id,
          item.quantity,
          item.cost.value AS cost_value
        FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders
        CROSS JOIN UNNEST(uc_orders.items) AS item WITH OFFSET AS item_position
        WHERE (uc_orders.partition_date >= bqflat_from OR (bqflat_with_null AND uc_orders.partition_date IS NULL))
      ) AS bqflat_row
      GROUP BY 3
      UNION ALL
      SELECT 'items', FALSE, IFNULL(CAST(partition_date AS STRING), 'NULL'), COUNT(*), SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC))
      FROM (
        SELECT
          merchant_id, order_id, partition_date, item_position, merchant_item_id, quantity, cost_value
        FROM `your-project.ultracart_flat.items` AS bqflat_flat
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
            AND table_name IN UNNEST(['items'])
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

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.refresh_items`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version accb15534e08e29c. [bqflat table bf51a1803602c069]')
BEGIN
  CALL `your-project.ultracart_flat.bqflat_refresh_uc_orders`(['items'], full_reload, ARRAY<STRING>[]);
END;

-- The manifest tells runs and reports what each table is. It is for bqflat to read.
CREATE OR REPLACE TABLE `your-project.ultracart_flat.bqflat_manifest`
OPTIONS (description = 'What bqflat apply last put in this dataset, as JSON in numbered parts', expiration_timestamp = NULL)
AS
SELECT 1 AS part, '{"version":1,"nodes":[{"name":"items","kind":"source","owner":"ultracart-dw-demo.uc_orders","reads":[{"project":"ultracart-dw-demo","dataset":"ultracart_dw","name":"uc_orders"}],"key":["merchant_id","order_id","item_position"],"columns":[{"name":"merchant_id","type":"STRING","description":"The store that took the order","sql":"uc_orders.merchant_id"},{"name":"order_id","type":"STRING","required":true,"description":"The order number","sql":"uc_orders.order_id"},{"name":"partition_date","type":"DATE","description":"The Sunday that starts the week in which the order was placed","sql":"uc_orders.partition_date"},{"name":"item_position","type":"INT64","required":true,"description":"0-based position in uc_orders.items","sql":"item_position"},{"name":"merchant_item_id","type":"STRING","description":"The store\'s code for the product","sql":"item.merchant_item_id"},{"name":"quantity","type":"NUMERIC","description":"Units bought","sql":"item.quantity"},{"name":"cost_value","type":"NUMERIC","description":"The price of one unit in the store\'s currency","sql":"item.cost.value"}],"checks":[{"name":"Prices are not negative","fail_if":"cost_value \\u003c 0","warns":false,"find":"SELECT * FROM (SELECT uc_orders.merchant_id, uc_orders.order_id, item.cost.value AS cost_value FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders CROSS JOIN UNNEST(uc_orders.items) AS item WITH OFFSET AS item_position ) AS items WHERE (cost_value \\u003c 0)"},{"name":"No item is on an order twice","query":"SELECT order_id FROM {{dataset}}.items\\nGROUP BY order_id, merchant_item_id HAVING COUNT(*) \\u003e 1","warns":true,"find":"SELECT order_id FROM (SELECT uc_orders.merchant_id, uc_orders.order_id, item.merchant_item_id FROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders CROSS JOIN UNNEST(uc_orders.items) AS item WITH OFFSET AS item_position ) AS items GROUP BY order_id, merchant_item_id HAVING COUNT(*) \\u003e 1"}],"config":"d5f7cb1a2ac2d492","definition":"9c04d78cd7cb4b01","sql":"SELECT\\n  uc_orders.merchant_id,\\n  uc_orders.order_id,\\n  uc_orders.partition_date,\\n  item_position,\\n  item.merchant_item_id,\\n  item.quantity,\\n  item.cost.value AS cost_value\\nFROM `ultracart-dw-demo.ultracart_dw.uc_orders` AS uc_orders\\nCROSS JOIN UNNEST(uc_orders.items) AS item WITH OFFSET AS item_position","source":{"name":"uc_orders","view":{"project":"ultracart-dw-demo","dataset":"ultracart_dw","name":"uc_orders"},"log":{"project":"ultracart-dw-demo","dataset":"ultracart_dw_streaming","name":"uc_order_streaming"},"from":"uc_orders.items"}}]}' AS json;
