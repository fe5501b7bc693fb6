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
  FROM (SELECT * FROM UNNEST(['ad_costs', 'ad_placements']) AS table_name) LEFT JOIN `your-project.ultracart_flat.load_state` USING (table_name)
  GROUP BY table_name
) AS voided ON FALSE
WHEN NOT MATCHED BY SOURCE AND stored.table_name IN UNNEST(['ad_costs', 'ad_placements']) THEN DELETE
WHEN NOT MATCHED THEN INSERT (table_name, watermark, updated_at, bqflat_source, bqflat_keys, bqflat_guard)
  VALUES (voided.table_name, LEAST(IFNULL(oldest, DATETIME '1970-01-01'), CURRENT_DATETIME('UTC')), CURRENT_TIMESTAMP(), owner, key_count, guard);

CREATE TABLE IF NOT EXISTS `your-project.ultracart_flat.ad_costs` (
  id          INT64,
  updated_at  TIMESTAMP,
  cost        NUMERIC
)
CLUSTER BY id
OPTIONS (description = 'One row for each of ad_costs. Kept up to date by bqflat.');

CREATE TABLE IF NOT EXISTS `your-project.ultracart_flat.ad_placements` (
  id                  INT64,
  placement_position  INT64 NOT NULL     OPTIONS (description = '0-based position in ad_costs.placements'),
  site                STRING,
  clicks              INT64
)
CLUSTER BY id
OPTIONS (description = 'One row for each of ad_costs.placements. Kept up to date by bqflat.');

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.bqflat_refresh_ad_costs`(table_names ARRAY<STRING>, full_reload BOOL, redo ARRAY<STRING>)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 96922bad6739b60f. [bqflat worker 9036671291b49ea4]')
BEGIN
  -- Brings the named tables up to date with ad_costs, all or nothing: an error rolls the transaction back.
  -- redo names partitions to rewrite even if they have not changed, or is ['all'].

  -- The tables, each with a hash of what it holds and a hash of the YAML that it came from.
  DECLARE definitions ARRAY<STRUCT<table_name STRING, definition STRING, config STRING>> DEFAULT [
    ('ad_costs', '669863d8fe941cff', '09127443348dff2b'),
    ('ad_placements', '18ff94750d6803a4', 'b01ca65dbec244cb')
  ];
  DECLARE changed_partitions ARRAY<STRING>;
  DECLARE found STRUCT<
    has_lock_row BOOL,
    loaded_tables ARRAY<STRING>,
    stored_rows ARRAY<STRUCT<table_name STRING, row_count INT64>>,
    since DATETIME,
    digests ARRAY<NUMERIC>,
    has_null_cursor BOOL
  >;
  DECLARE batch STRUCT<changed BOOL, digest NUMERIC, watermark DATETIME, key_count INT64>;
  DECLARE held_keys INT64;
  -- A column would win over a variable of the same name, hence the prefix.
  DECLARE bqflat_since, bqflat_read_from DATETIME;
  DECLARE row_counts ARRAY<STRUCT<table_name STRING, row_count INT64>>;
  DECLARE to_reload, to_write ARRAY<STRING>;
  DECLARE deleted, inserted INT64;
  DECLARE written ARRAY<STRUCT<table_name STRING, rows_deleted INT64, rows_inserted INT64>> DEFAULT [];
  DECLARE bqflat_warnings ARRAY<STRUCT<table_name STRING, message STRING>> DEFAULT [];

  BEGIN TRANSACTION;

  -- 1. Copy the newest row of each key that changed since the watermark, less the look-back.
  SET found = (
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
      )
    SELECT AS STRUCT
      EXISTS(SELECT 1 FROM `your-project.ultracart_flat.load_state` WHERE table_name = '(bqflat lock)') AS has_lock_row,
      ARRAY(SELECT table_name FROM loaded) AS loaded_tables,
      ARRAY(SELECT AS STRUCT table_name, bqflat_rows AS row_count FROM loaded WHERE bqflat_rows IS NOT NULL) AS stored_rows,
      (SELECT DATETIME_SUB(GREATEST(MIN(watermark), DATETIME_ADD(DATETIME '0001-01-01', INTERVAL 4320 MINUTE)), INTERVAL 4320 MINUTE) FROM loaded) AS since,
      ARRAY(SELECT DISTINCT digest FROM loaded CROSS JOIN UNNEST(bqflat_digests)) AS digests,
      EXISTS(SELECT 1 FROM `your-ads.raw.costs` AS bqflat_view WHERE updated_at IS NULL) AS has_null_cursor
  );
  IF NOT found.has_lock_row THEN
    RAISE USING MESSAGE = 'bqflat[not_applied] load_state has lost the row that keeps two runs apart.';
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
      ('ad_costs', (SELECT COUNT(*) FROM `your-project.ultracart_flat.ad_costs`)),
      ('ad_placements', (SELECT COUNT(*) FROM `your-project.ultracart_flat.ad_placements`))
    ]) AS counted
    LEFT JOIN (SELECT * FROM UNNEST(found.stored_rows)) AS stored ON stored.table_name = counted.table_name
    WHERE counted.table_name IN UNNEST(table_names)
  );
  SET to_reload = IFNULL(to_reload, ARRAY<STRING>[]);
  IF ARRAY_LENGTH(to_reload) > 0 THEN
    -- A full load is dear, so it takes the lock first. A rival run is then cancelled in its place.
    UPDATE `your-project.ultracart_flat.load_state` SET updated_at = CURRENT_TIMESTAMP() WHERE table_name = '(bqflat lock)';
  END IF;
  SET bqflat_since = IF(ARRAY_LENGTH(to_reload) > 0 OR found.since IS NULL, DATETIME '0001-01-01', found.since);
  -- A row without a cursor is always in the batch, unless its key has a row with one, of any age.
  SET bqflat_read_from = IF(found.has_null_cursor, DATETIME '0001-01-01', bqflat_since);
  CREATE TEMP TABLE bqflat_batch AS
  SELECT id, updated_at, cost, placements
  FROM `your-ads.raw.costs` AS bqflat_view
  WHERE (updated_at >= TIMESTAMP(bqflat_read_from, 'UTC') OR updated_at IS NULL)
  QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY updated_at DESC, TO_JSON_STRING(STRUCT(id, updated_at, cost, placements))) = 1
    AND (updated_at >= TIMESTAMP(bqflat_since, 'UTC') OR updated_at IS NULL);

  -- Figures can be restated without a new cursor, so the batch is compared by its content.
  -- The digest to store is that of the rows which the next batch will hold again.
  SET batch = (
    SELECT AS STRUCT
      (ARRAY_LENGTH(found.digests) = 1 AND IFNULL(SUM(row_hash), 0) IN UNNEST(found.digests)) IS NOT TRUE AS changed,
      IFNULL(SUM(IF(cursor_value < TIMESTAMP(DATETIME_SUB(GREATEST(newest, DATETIME_ADD(DATETIME '0001-01-01', INTERVAL 4320 MINUTE)), INTERVAL 4320 MINUTE), 'UTC'), 0, row_hash)), 0) AS digest,
      IFNULL(MAX(newest), DATETIME '1970-01-01') AS watermark,
      COUNT(*) AS key_count
    FROM (
      SELECT
        CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC) AS row_hash,
        updated_at AS cursor_value,
        MAX(IF(DATETIME(updated_at, 'UTC') <= CURRENT_DATETIME('UTC'), DATETIME(updated_at, 'UTC'), NULL)) OVER () AS newest
      FROM bqflat_batch AS bqflat_row
    )
  );
  SET changed_partitions = IF(batch.changed, ['recent'], ARRAY<STRING>[]);
  SET to_write = IF(ARRAY_LENGTH(changed_partitions) > 0, table_names, to_reload);

  -- 3. Replace the rows of ad_costs.
  IF 'ad_costs' IN UNNEST(to_write) THEN
    -- A source that has lost most of the table's keys is more likely broken than right.
    IF full_reload IS NOT TRUE AND 'ad_costs' IN UNNEST(to_reload) THEN
      SET held_keys = (SELECT COUNT(DISTINCT TO_JSON_STRING(STRUCT(id))) FROM `your-project.ultracart_flat.ad_costs` AS bqflat_flat);
      IF batch.key_count * 2 < held_keys AND (batch.key_count = 0 OR held_keys - batch.key_count >= 100) THEN
        RAISE USING MESSAGE = FORMAT('bqflat[row_guard] %s has lost most of its keys: it has %d, and %s holds %d.',
          'your-ads.raw.costs', batch.key_count, 'ad_costs', held_keys);
      END IF;
    END IF;

    IF 'ad_costs' IN UNNEST(to_reload) THEN
      SET deleted = (SELECT COUNT(*) FROM `your-project.ultracart_flat.ad_costs`);
      TRUNCATE TABLE `your-project.ultracart_flat.ad_costs`;

      INSERT INTO `your-project.ultracart_flat.ad_costs` (
        id, updated_at, cost
      )
      SELECT
        ad_costs.id,
        ad_costs.updated_at,
        ad_costs.cost
      FROM bqflat_batch AS ad_costs;
      SET inserted = @@row_count;
    ELSE
      DELETE FROM `your-project.ultracart_flat.ad_costs` AS bqflat_flat
      WHERE TO_JSON_STRING(STRUCT(id)) IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM bqflat_batch);
      SET deleted = @@row_count;

      INSERT INTO `your-project.ultracart_flat.ad_costs` (
        id, updated_at, cost
      )
      SELECT
        ad_costs.id,
        ad_costs.updated_at,
        ad_costs.cost
      FROM bqflat_batch AS ad_costs;
      SET inserted = @@row_count;
    END IF;
    SET written = ARRAY_CONCAT(written, [STRUCT('ad_costs' AS table_name, deleted AS rows_deleted, inserted AS rows_inserted)]);
  END IF;

  -- 3. Replace the rows of ad_placements.
  IF 'ad_placements' IN UNNEST(to_write) THEN
    -- A source that has lost most of the table's keys is more likely broken than right.
    IF full_reload IS NOT TRUE AND 'ad_placements' IN UNNEST(to_reload) THEN
      SET held_keys = (SELECT COUNT(DISTINCT TO_JSON_STRING(STRUCT(id))) FROM `your-project.ultracart_flat.ad_placements` AS bqflat_flat);
      IF batch.key_count * 2 < held_keys AND (batch.key_count = 0 OR held_keys - batch.key_count >= 100) THEN
        RAISE USING MESSAGE = FORMAT('bqflat[row_guard] %s has lost most of its keys: it has %d, and %s holds %d.',
          'your-ads.raw.costs', batch.key_count, 'ad_placements', held_keys);
      END IF;
    END IF;

    IF 'ad_placements' IN UNNEST(to_reload) THEN
      SET deleted = (SELECT COUNT(*) FROM `your-project.ultracart_flat.ad_placements`);
      TRUNCATE TABLE `your-project.ultracart_flat.ad_placements`;

      INSERT INTO `your-project.ultracart_flat.ad_placements` (
        id, placement_position, site, clicks
      )
      SELECT
        ad_costs.id,
        placement_position,
        placement.site,
        placement.clicks
      FROM bqflat_batch AS ad_costs
      CROSS JOIN UNNEST(ad_costs.placements) AS placement WITH OFFSET AS placement_position;
      SET inserted = @@row_count;
    ELSE
      DELETE FROM `your-project.ultracart_flat.ad_placements` AS bqflat_flat
      WHERE TO_JSON_STRING(STRUCT(id)) IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM bqflat_batch);
      SET deleted = @@row_count;

      INSERT INTO `your-project.ultracart_flat.ad_placements` (
        id, placement_position, site, clicks
      )
      SELECT
        ad_costs.id,
        placement_position,
        placement.site,
        placement.clicks
      FROM bqflat_batch AS ad_costs
      CROSS JOIN UNNEST(ad_costs.placements) AS placement WITH OFFSET AS placement_position;
      SET inserted = @@row_count;
    END IF;
    SET written = ARRAY_CONCAT(written, [STRUCT('ad_placements' AS table_name, deleted AS rows_deleted, inserted AS rows_inserted)]);
  END IF;

  DROP TABLE bqflat_batch;
  -- 5. Write the state. BigQuery locks by table, and the lock row makes sure that a row
  --    is always updated, so of two runs that overlap only one can commit.
  IF ARRAY_LENGTH(to_write) > 0 OR ARRAY_LENGTH(found.stored_rows) < ARRAY_LENGTH(found.loaded_tables) THEN
    MERGE `your-project.ultracart_flat.load_state` AS state
    USING (
      SELECT
        defined.table_name,
        defined.definition,
        'your-ads.raw.costs' AS source,
        [STRUCT('recent' AS part, batch.digest AS digest)] AS digests,
        ARRAY<STRUCT<part STRING, digest NUMERIC>>[] AS view_digests,
        CAST(NULL AS INT64) AS key_count,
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
        watermark = batch.watermark,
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
        fresh.table_name, batch.watermark, CURRENT_TIMESTAMP(), CURRENT_TIMESTAMP(), fresh.definition, fresh.source,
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
    batch.watermark AS watermark,
    defined.config,
    bqflat_warnings AS warnings
  FROM UNNEST(definitions) AS defined
  LEFT JOIN (SELECT * FROM UNNEST(written)) AS changes ON changes.table_name = defined.table_name
  LEFT JOIN (SELECT * FROM UNNEST(found.stored_rows)) AS stored ON stored.table_name = defined.table_name
  WHERE defined.table_name IN UNNEST(table_names);
END;

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.bqflat_verify_ad_costs`(table_names ARRAY<STRING>, since_date DATE, counts_only BOOL)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 5d6c1134b81f9d98. [bqflat worker 6b57dd8e6de77686]')
BEGIN
  -- Compares each partition of the named tables with ad_costs, by row count and by a
  -- fingerprint of the values. It changes nothing. The transaction is for one snapshot.
  -- The tables, each with a hash of what it holds and a hash of the YAML that it came from.
  DECLARE definitions ARRAY<STRUCT<table_name STRING, definition STRING, config STRING>> DEFAULT [
    ('ad_costs', '669863d8fe941cff', '09127443348dff2b'),
    ('ad_placements', '18ff94750d6803a4', 'b01ca65dbec244cb')
  ];
  DECLARE changed_partitions ARRAY<STRING>;
  DECLARE found STRUCT<
    has_lock_row BOOL,
    loaded_tables ARRAY<STRING>,
    stored_rows ARRAY<STRUCT<table_name STRING, row_count INT64>>,
    since DATETIME,
    digests ARRAY<NUMERIC>,
    has_null_cursor BOOL
  >;
  DECLARE batch STRUCT<changed BOOL, digest NUMERIC, watermark DATETIME, key_count INT64>;
  DECLARE held_keys INT64;
  -- A column would win over a variable of the same name, hence the prefix.
  DECLARE bqflat_since, bqflat_read_from DATETIME;

  CREATE OR REPLACE TEMP TABLE bqflat_totals (table_name STRING, in_source BOOL, partition_id STRING, row_count INT64, fingerprint NUMERIC);
  BEGIN TRANSACTION;

  -- If the recent rows have changed since the last refresh, their keys are left out as pending.
  SET found = (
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
      )
    SELECT AS STRUCT
      EXISTS(SELECT 1 FROM `your-project.ultracart_flat.load_state` WHERE table_name = '(bqflat lock)') AS has_lock_row,
      ARRAY(SELECT table_name FROM loaded) AS loaded_tables,
      ARRAY(SELECT AS STRUCT table_name, bqflat_rows AS row_count FROM loaded WHERE bqflat_rows IS NOT NULL) AS stored_rows,
      (SELECT DATETIME_SUB(GREATEST(MIN(watermark), DATETIME_ADD(DATETIME '0001-01-01', INTERVAL 4320 MINUTE)), INTERVAL 4320 MINUTE) FROM loaded) AS since,
      ARRAY(SELECT DISTINCT digest FROM loaded CROSS JOIN UNNEST(bqflat_digests)) AS digests,
      EXISTS(SELECT 1 FROM `your-ads.raw.costs` AS bqflat_view WHERE updated_at IS NULL) AS has_null_cursor
  );
  SET bqflat_since = IFNULL(found.since, DATETIME '0001-01-01');
  -- A row without a cursor is always in the batch, unless its key has a row with one, of any age.
  SET bqflat_read_from = IF(found.has_null_cursor, DATETIME '0001-01-01', bqflat_since);
  CREATE TEMP TABLE bqflat_batch AS
  SELECT id, updated_at, cost, placements
  FROM `your-ads.raw.costs` AS bqflat_view
  WHERE (updated_at >= TIMESTAMP(bqflat_read_from, 'UTC') OR updated_at IS NULL)
  QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY updated_at DESC, TO_JSON_STRING(STRUCT(id, updated_at, cost, placements))) = 1
    AND (updated_at >= TIMESTAMP(bqflat_since, 'UTC') OR updated_at IS NULL);

  -- Figures can be restated without a new cursor, so the batch is compared by its content.
  -- The digest to store is that of the rows which the next batch will hold again.
  SET batch = (
    SELECT AS STRUCT
      (ARRAY_LENGTH(found.digests) = 1 AND IFNULL(SUM(row_hash), 0) IN UNNEST(found.digests)) IS NOT TRUE AS changed,
      IFNULL(SUM(IF(cursor_value < TIMESTAMP(DATETIME_SUB(GREATEST(newest, DATETIME_ADD(DATETIME '0001-01-01', INTERVAL 4320 MINUTE)), INTERVAL 4320 MINUTE), 'UTC'), 0, row_hash)), 0) AS digest,
      IFNULL(MAX(newest), DATETIME '1970-01-01') AS watermark,
      COUNT(*) AS key_count
    FROM (
      SELECT
        CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC) AS row_hash,
        updated_at AS cursor_value,
        MAX(IF(DATETIME(updated_at, 'UTC') <= CURRENT_DATETIME('UTC'), DATETIME(updated_at, 'UTC'), NULL)) OVER () AS newest
      FROM bqflat_batch AS bqflat_row
    )
  );
  SET changed_partitions = IF(batch.changed, ['recent'], ARRAY<STRING>[]);
  IF NOT batch.changed THEN
    DELETE FROM bqflat_batch WHERE TRUE;
  END IF;

  IF 'ad_costs' IN UNNEST(table_names) THEN
    IF counts_only THEN
      INSERT INTO bqflat_totals (table_name, in_source, partition_id, row_count, fingerprint)
      SELECT 'ad_costs', TRUE, 'all', COUNT(*), NUMERIC '0'
      FROM (
        SELECT
          ad_costs.id
        FROM (
          SELECT id, updated_at, cost, placements
          FROM `your-ads.raw.costs` AS bqflat_view
          WHERE TRUE
          QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY updated_at DESC, TO_JSON_STRING(STRUCT(id, updated_at, cost, placements))) = 1
        ) AS ad_costs
        WHERE TO_JSON_STRING(STRUCT(ad_costs.id)) NOT IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM bqflat_batch)
      ) AS bqflat_row
      GROUP BY 3
      UNION ALL
      SELECT 'ad_costs', FALSE, 'all', COUNT(*), NUMERIC '0'
      FROM (
        SELECT
          id
        FROM `your-project.ultracart_flat.ad_costs` AS bqflat_flat
        WHERE TO_JSON_STRING(STRUCT(id)) NOT IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM bqflat_batch)
      ) AS bqflat_row
      GROUP BY 3;
    ELSE
      INSERT INTO bqflat_totals (table_name, in_source, partition_id, row_count, fingerprint)
      SELECT 'ad_costs', TRUE, 'all', COUNT(*), SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC))
      FROM (
        SELECT
          ad_costs.id,
          ad_costs.updated_at,
          ad_costs.cost
        FROM (
          SELECT id, updated_at, cost, placements
          FROM `your-ads.raw.costs` AS bqflat_view
          WHERE TRUE
          QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY updated_at DESC, TO_JSON_STRING(STRUCT(id, updated_at, cost, placements))) = 1
        ) AS ad_costs
        WHERE TO_JSON_STRING(STRUCT(ad_costs.id)) NOT IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM bqflat_batch)
      ) AS bqflat_row
      GROUP BY 3
      UNION ALL
      SELECT 'ad_costs', FALSE, 'all', COUNT(*), SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC))
      FROM (
        SELECT
          id, updated_at, cost
        FROM `your-project.ultracart_flat.ad_costs` AS bqflat_flat
        WHERE TO_JSON_STRING(STRUCT(id)) NOT IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM bqflat_batch)
      ) AS bqflat_row
      GROUP BY 3;
    END IF;
  END IF;

  IF 'ad_placements' IN UNNEST(table_names) THEN
    IF counts_only THEN
      INSERT INTO bqflat_totals (table_name, in_source, partition_id, row_count, fingerprint)
      SELECT 'ad_placements', TRUE, 'all', COUNT(*), NUMERIC '0'
      FROM (
        SELECT
          ad_costs.id
        FROM (
          SELECT id, updated_at, cost, placements
          FROM `your-ads.raw.costs` AS bqflat_view
          WHERE TRUE
          QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY updated_at DESC, TO_JSON_STRING(STRUCT(id, updated_at, cost, placements))) = 1
        ) AS ad_costs
        CROSS JOIN UNNEST(ad_costs.placements) AS placement WITH OFFSET AS placement_position
        WHERE TO_JSON_STRING(STRUCT(ad_costs.id)) NOT IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM bqflat_batch)
      ) AS bqflat_row
      GROUP BY 3
      UNION ALL
      SELECT 'ad_placements', FALSE, 'all', COUNT(*), NUMERIC '0'
      FROM (
        SELECT
          id
        FROM `your-project.ultracart_flat.ad_placements` AS bqflat_flat
        WHERE TO_JSON_STRING(STRUCT(id)) NOT IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM bqflat_batch)
      ) AS bqflat_row
      GROUP BY 3;
    ELSE
      INSERT INTO bqflat_totals (table_name, in_source, partition_id, row_count, fingerprint)
      SELECT 'ad_placements', TRUE, 'all', COUNT(*), SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC))
      FROM (
        SELECT
          ad_costs.id,
          placement_position,
          placement.site,
          placement.clicks
        FROM (
          SELECT id, updated_at, cost, placements
          FROM `your-ads.raw.costs` AS bqflat_view
          WHERE TRUE
          QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY updated_at DESC, TO_JSON_STRING(STRUCT(id, updated_at, cost, placements))) = 1
        ) AS ad_costs
        CROSS JOIN UNNEST(ad_costs.placements) AS placement WITH OFFSET AS placement_position
        WHERE TO_JSON_STRING(STRUCT(ad_costs.id)) NOT IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM bqflat_batch)
      ) AS bqflat_row
      GROUP BY 3
      UNION ALL
      SELECT 'ad_placements', FALSE, 'all', COUNT(*), SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC))
      FROM (
        SELECT
          id, placement_position, site, clicks
        FROM `your-project.ultracart_flat.ad_placements` AS bqflat_flat
        WHERE TO_JSON_STRING(STRUCT(id)) NOT IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM bqflat_batch)
      ) AS bqflat_row
      GROUP BY 3;
    END IF;
  END IF;

  COMMIT TRANSACTION;
  DROP TABLE bqflat_batch;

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

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.refresh_ad_costs`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 78ddf1597572c076. [bqflat table 21995582f25f45cb]')
BEGIN
  CALL `your-project.ultracart_flat.bqflat_refresh_ad_costs`(['ad_costs'], full_reload, ARRAY<STRING>[]);
END;

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.refresh_ad_placements`(full_reload BOOL)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 40d1e3fa345cb311. [bqflat table b74888ebedb850f3]')
BEGIN
  CALL `your-project.ultracart_flat.bqflat_refresh_ad_costs`(['ad_placements'], full_reload, ARRAY<STRING>[]);
END;

-- The manifest tells runs and reports what each table is. It is for bqflat to read.
CREATE OR REPLACE TABLE `your-project.ultracart_flat.bqflat_manifest`
OPTIONS (description = 'What bqflat apply last put in this dataset, as JSON in numbered parts', expiration_timestamp = NULL)
AS
SELECT 1 AS part, '{"version":1,"nodes":[{"name":"ad_costs","kind":"source","owner":"your-ads.raw.costs","reads":[{"project":"your-ads","dataset":"raw","name":"costs"}],"key":["id"],"columns":[{"name":"id","type":"INT64","sql":"ad_costs.id"},{"name":"updated_at","type":"TIMESTAMP","sql":"ad_costs.updated_at"},{"name":"cost","type":"NUMERIC","sql":"ad_costs.cost"}],"config":"09127443348dff2b","definition":"669863d8fe941cff","sql":"SELECT\\n  ad_costs.id,\\n  ad_costs.updated_at,\\n  ad_costs.cost\\nFROM (\\n  SELECT id, updated_at, cost, placements\\n  FROM `your-ads.raw.costs` AS bqflat_view\\n  WHERE TRUE\\n  QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY updated_at DESC, TO_JSON_STRING(STRUCT(id, updated_at, cost, placements))) = 1\\n) AS ad_costs","source":{"name":"ad_costs","view":{"project":"your-ads","dataset":"raw","name":"costs"},"cursor":"updated_at","from":"ad_costs"}},{"name":"ad_placements","kind":"source","owner":"your-ads.raw.costs","reads":[{"project":"your-ads","dataset":"raw","name":"costs"}],"key":["id","placement_position"],"columns":[{"name":"id","type":"INT64","sql":"ad_costs.id"},{"name":"placement_position","type":"INT64","required":true,"description":"0-based position in ad_costs.placements","sql":"placement_position"},{"name":"site","type":"STRING","sql":"placement.site"},{"name":"clicks","type":"INT64","sql":"placement.clicks"}],"config":"b01ca65dbec244cb","definition":"18ff94750d6803a4","sql":"SELECT\\n  ad_costs.id,\\n  placement_position,\\n  placement.site,\\n  placement.clicks\\nFROM (\\n  SELECT id, updated_at, cost, placements\\n  FROM `your-ads.raw.costs` AS bqflat_view\\n  WHERE TRUE\\n  QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY updated_at DESC, TO_JSON_STRING(STRUCT(id, updated_at, cost, placements))) = 1\\n) AS ad_costs\\nCROSS JOIN UNNEST(ad_costs.placements) AS placement WITH OFFSET AS placement_position","source":{"name":"ad_costs","view":{"project":"your-ads","dataset":"raw","name":"costs"},"cursor":"updated_at","from":"ad_costs.placements"}}]}' AS json;
