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
  FROM (SELECT * FROM UNNEST(['(bqflat lock)', 'ad_costs', 'ad_placements']) AS table_name) LEFT JOIN `your-project.ultracart_flat.load_state` USING (table_name)
  GROUP BY table_name
) AS voided ON FALSE
WHEN NOT MATCHED BY SOURCE AND stored.table_name IN UNNEST(['(bqflat lock)', 'ad_costs', 'ad_placements']) THEN DELETE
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

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.bqflat_load_ad_costs`(table_names ARRAY<STRING>, full_reload BOOL, redo ARRAY<STRING>, state STRUCT<tables ARRAY<STRUCT<table_name STRING, updated_at TIMESTAMP, written_at TIMESTAMP, definition STRING, last_definition STRING, owner STRING, watermark DATETIME, row_count INT64, key_count INT64, view_version STRING, guard STRUCT<filters BOOL, shows_unlogged BOOL, repeat_rate FLOAT64, left_out_digest NUMERIC, lost_keys ARRAY<INT64>>>>, digests STRING, has_view_digests BOOL>, current_view_version STRING, is_inspected BOOL, was_verified BOOL, edited_tables ARRAY<STRING>, compare_keys BOOL)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version d0fd0c0ef760dfe5. [bqflat worker 1ba442fd13b4f440]')
BEGIN
  -- Brings the named tables up to date with ad_costs, all or nothing: an error rolls the transaction back.
  -- The source has no change log, so its recent rows are copied into a batch, and their keys are replaced.
  -- The named tables, each with a hash of what it holds, a hash of its YAML, and its state row.
  DECLARE tables DEFAULT ARRAY(
    SELECT AS STRUCT
      *, IFNULL(definition = current_definition, FALSE) AS is_loaded, IFNULL(view_version != current_view_version, FALSE) AS has_new_view,
      IFNULL(last_definition = current_definition, FALSE) AS has_same_definition, 0 AS rows_before, 0 AS rows_deleted, 0 AS rows_inserted
    FROM (SELECT 'ad_costs' AS table_name, '669863d8fe941cff' AS current_definition, '09127443348dff2b' AS config, TRUE AS is_guarded
      UNION ALL SELECT 'ad_placements' AS table_name, '18ff94750d6803a4' AS current_definition, 'b01ca65dbec244cb' AS config, TRUE AS is_guarded)
    LEFT JOIN (SELECT * FROM UNNEST(state.tables)) USING (table_name)
    WHERE table_name IN UNNEST(table_names)
    QUALIFY ROW_NUMBER() OVER (PARTITION BY table_name ORDER BY is_loaded DESC, updated_at DESC) = 1
  );
  DECLARE listed DEFAULT ARRAY(SELECT AS STRUCT table_name, updated_at, written_at, definition FROM UNNEST(tables));
  DECLARE to_reload, to_write ARRAY<STRING>;
  DECLARE bqflat_warnings ARRAY<STRUCT<table_name STRING, message STRING>> DEFAULT [];
  DECLARE source_stats STRUCT<is_changed BOOL, digest NUMERIC, watermark DATETIME, key_count INT64>;
  DECLARE bqflat_since, bqflat_read_from DATETIME;
  DECLARE cursors STRUCT<has_null BOOL, old_rows INT64, old_digest NUMERIC, loaded_digest NUMERIC,
    next_old_rows INT64, next_old_digest NUMERIC, next_loaded_digest NUMERIC>;
  DECLARE held_keys, all_keys, late_keys, gone_keys, tied_keys INT64 DEFAULT 0;
  DECLARE old_digest DEFAULT REGEXP_EXTRACT(state.digests, 'view,old,([^;]*)');
  DECLARE loaded_digest DEFAULT REGEXP_EXTRACT(state.digests, 'view,loaded,([^;]*)');
  DECLARE old_rows_differ, loaded_rows_differ, may_be_outage, bqflat_reload BOOL DEFAULT FALSE;
  DECLARE to_prune ARRAY<STRING> DEFAULT [];

  -- 1. A table is reloaded if its definition or the view's SQL is new, if someone else has written it,
  -- or if the source has other rows from before the look-back, which came late or are back after an outage.
  BEGIN TRANSACTION;
  IF ARRAY_LENGTH(tables) = 2 THEN
    SET tables = ARRAY(SELECT AS STRUCT * REPLACE (CASE table_name
      WHEN 'ad_costs' THEN (SELECT COUNT(*) FROM `your-project.ultracart_flat.ad_costs`)
      WHEN 'ad_placements' THEN (SELECT COUNT(*) FROM `your-project.ultracart_flat.ad_placements`)
    END AS rows_before) FROM UNNEST(tables));
  ELSE
    IF 'ad_costs' IN UNNEST(table_names) THEN
      SET tables = ARRAY(SELECT AS STRUCT * REPLACE (IF(table_name = 'ad_costs', (SELECT COUNT(*) FROM `your-project.ultracart_flat.ad_costs`), rows_before) AS rows_before) FROM UNNEST(tables));
    END IF;
    IF 'ad_placements' IN UNNEST(table_names) THEN
      SET tables = ARRAY(SELECT AS STRUCT * REPLACE (IF(table_name = 'ad_placements', (SELECT COUNT(*) FROM `your-project.ultracart_flat.ad_placements`), rows_before) AS rows_before) FROM UNNEST(tables));
    END IF;
  END IF;
  SET bqflat_since = (SELECT DATETIME_SUB(GREATEST(MIN(watermark), DATETIME_ADD(DATETIME '0001-01-01', INTERVAL 4320 MINUTE)), INTERVAL 4320 MINUTE) FROM UNNEST(tables));
  -- Sum up the old rows, from before the look-back, and the loaded ones, up to the watermark: for this run, and for the next.
  -- This reads only the key and the cursor.
  SET cursors = (
    WITH stamps AS (
      SELECT updated_at AS cursor_value, DATETIME(updated_at, 'UTC') AS stamp,
        CAST(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(id)) || TO_JSON_STRING(DATETIME(updated_at, 'UTC'))) AS NUMERIC) AS row_hash
      FROM `your-ads.raw.costs` AS bqflat_view
      WHERE (updated_at >= TIMESTAMP(DATETIME '0001-01-01', 'UTC') OR updated_at IS NULL)
    )
    SELECT AS STRUCT
      COUNTIF(cursor_value IS NULL) > 0,
      COUNTIF(is_old), IFNULL(SUM(IF(is_old, row_hash, 0)), 0), IFNULL(SUM(IF(stamp > watermark, 0, row_hash)), 0),
      COUNTIF(will_be_old), IFNULL(SUM(IF(will_be_old, row_hash, 0)), 0), IFNULL(SUM(IF(stamp > newest, 0, row_hash)), 0)
    FROM (
      SELECT *, cursor_value < TIMESTAMP(bqflat_since, 'UTC') AS is_old,
        cursor_value < TIMESTAMP(DATETIME_SUB(GREATEST(newest, DATETIME_ADD(DATETIME '0001-01-01', INTERVAL 4320 MINUTE)), INTERVAL 4320 MINUTE), 'UTC') AS will_be_old
      FROM stamps
      CROSS JOIN (SELECT IFNULL(MAX(stamp), DATETIME '1970-01-01') AS newest FROM stamps WHERE stamp <= CURRENT_DATETIME('UTC'))
      CROSS JOIN (SELECT MIN(watermark) AS watermark FROM UNNEST(state.tables) WHERE table_name IN UNNEST(table_names))
    )
  );
  -- A stored digest is '' where the tables disagree, and NULL where an earlier release stored none.
  SET old_rows_differ = old_digest != CAST(cursors.old_digest AS STRING);
  SET loaded_rows_differ = loaded_digest != CAST(cursors.loaded_digest AS STRING);
  SET to_reload = ARRAY(
    SELECT table_name FROM UNNEST(tables)
    WHERE full_reload OR 'all' IN UNNEST(redo) OR NOT is_loaded OR has_new_view OR rows_before != row_count
      OR ((cursors.old_rows > key_count OR (cursors.old_rows = key_count AND old_rows_differ AND old_digest != ''))
        AND DATETIME_SUB(GREATEST(watermark, DATETIME_ADD(DATETIME '0001-01-01', INTERVAL 4320 MINUTE)), INTERVAL 4320 MINUTE) = bqflat_since)
  );
  -- Rows that were loaded have changed. Updates explain that, unless keys have been deleted or have come late as well.
  IF loaded_rows_differ AND 'ad_costs' IN UNNEST(table_names) AND 'ad_costs' NOT IN UNNEST(to_reload) THEN
    SET (all_keys, gone_keys, late_keys) = (
      WITH bqflat_ranked AS (
        SELECT id, updated_at, cost, placements
        FROM `your-ads.raw.costs` AS bqflat_view
        WHERE (updated_at >= TIMESTAMP(DATETIME '0001-01-01', 'UTC') OR updated_at IS NULL)
        QUALIFY RANK() OVER (PARTITION BY TO_JSON_STRING(STRUCT(id)) ORDER BY updated_at DESC) = 1
      )
      SELECT AS STRUCT COUNT(*), COUNTIF(NOT in_source), COUNTIF(is_due AND NOT is_held)
      FROM (
        SELECT LOGICAL_OR(side = 'table') AS is_held, LOGICAL_OR(side = 'source') AS in_source, LOGICAL_OR(side = 'old') AS is_due
        FROM (
          SELECT 'table' AS side, TO_JSON_STRING(STRUCT(id)) AS row_key FROM `your-project.ultracart_flat.ad_costs` AS bqflat_flat
          UNION ALL SELECT 'source', TO_JSON_STRING(STRUCT(id)) FROM bqflat_ranked
          UNION ALL SELECT 'old', TO_JSON_STRING(STRUCT(id)) FROM (
            SELECT
              ad_costs.id
            FROM (SELECT * FROM bqflat_ranked WHERE DATETIME(updated_at, 'UTC') < bqflat_since) AS ad_costs
          ) AS bqflat_row
        )
        GROUP BY row_key
      )
    );
    IF late_keys > 0 THEN
      SET to_reload = ARRAY_CONCAT(to_reload, ['ad_costs']);
    ELSEIF gone_keys > 0 THEN
      SET to_prune = ARRAY_CONCAT(to_prune, ['ad_costs']);
      SET may_be_outage = may_be_outage OR (gone_keys >= GREATEST(10, all_keys / 100) OR gone_keys * 2 > all_keys);
    END IF;
  END IF;
  -- Rows that were loaded have changed. Updates explain that, unless keys have been deleted or have come late as well.
  IF loaded_rows_differ AND 'ad_placements' IN UNNEST(table_names) AND 'ad_placements' NOT IN UNNEST(to_reload) THEN
    SET (all_keys, gone_keys, late_keys) = (
      WITH bqflat_ranked AS (
        SELECT id, updated_at, cost, placements
        FROM `your-ads.raw.costs` AS bqflat_view
        WHERE (updated_at >= TIMESTAMP(DATETIME '0001-01-01', 'UTC') OR updated_at IS NULL)
        QUALIFY RANK() OVER (PARTITION BY TO_JSON_STRING(STRUCT(id)) ORDER BY updated_at DESC) = 1
      )
      SELECT AS STRUCT COUNT(*), COUNTIF(NOT in_source), COUNTIF(is_due AND NOT is_held)
      FROM (
        SELECT LOGICAL_OR(side = 'table') AS is_held, LOGICAL_OR(side = 'source') AS in_source, LOGICAL_OR(side = 'old') AS is_due
        FROM (
          SELECT 'table' AS side, TO_JSON_STRING(STRUCT(id)) AS row_key FROM `your-project.ultracart_flat.ad_placements` AS bqflat_flat
          UNION ALL SELECT 'source', TO_JSON_STRING(STRUCT(id)) FROM bqflat_ranked
          UNION ALL SELECT 'old', TO_JSON_STRING(STRUCT(id)) FROM (
            SELECT
              ad_costs.id
            FROM (SELECT * FROM bqflat_ranked WHERE DATETIME(updated_at, 'UTC') < bqflat_since) AS ad_costs
            CROSS JOIN UNNEST(ad_costs.placements) AS placement WITH OFFSET AS placement_position
          ) AS bqflat_row
        )
        GROUP BY row_key
      )
    );
    IF late_keys > 0 THEN
      SET to_reload = ARRAY_CONCAT(to_reload, ['ad_placements']);
    ELSEIF gone_keys > 0 THEN
      SET to_prune = ARRAY_CONCAT(to_prune, ['ad_placements']);
      SET may_be_outage = may_be_outage OR (gone_keys >= GREATEST(10, all_keys / 100) OR gone_keys * 2 > all_keys);
    END IF;
  END IF;
  IF ARRAY_LENGTH(to_reload) > 0 THEN
    -- Lock before a full load, so that BigQuery aborts a concurrent run and not this expensive one.
    CALL `your-project.ultracart_flat.bqflat_save_state`(listed, [], [], NULL);
  END IF;

  -- 2. Copy the newest row of each key that changed since the watermark, less the look-back.
  IF ARRAY_LENGTH(to_reload) > 0 THEN
    SET bqflat_since = DATETIME '0001-01-01';
    -- Of a key's newest rows only one is kept. If they differ, the key does not tell the rows apart.
    SET tied_keys = (SELECT COUNT(*) FROM (
      SELECT 1 FROM (
        SELECT id, updated_at, cost, placements
        FROM `your-ads.raw.costs` AS bqflat_view
        WHERE (updated_at >= TIMESTAMP(DATETIME '0001-01-01', 'UTC') OR updated_at IS NULL)
        QUALIFY RANK() OVER (PARTITION BY TO_JSON_STRING(STRUCT(id)) ORDER BY updated_at DESC) = 1
      ) AS bqflat_row
      GROUP BY TO_JSON_STRING(STRUCT(id)) HAVING MIN(TO_JSON_STRING(bqflat_row)) != MAX(TO_JSON_STRING(bqflat_row))
    ));
  END IF;
  -- A row without a cursor is always in the batch, unless its key has a row with one, of any age.
  SET bqflat_read_from = IF(cursors.has_null, DATETIME '0001-01-01', bqflat_since);
  CREATE TEMP TABLE bqflat_batch AS
  SELECT id, updated_at, cost, placements
  FROM `your-ads.raw.costs` AS bqflat_view
  WHERE (updated_at >= TIMESTAMP(bqflat_read_from, 'UTC') OR updated_at IS NULL)
  QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY updated_at DESC, TO_JSON_STRING(STRUCT(id, updated_at, cost, placements))) = 1
    AND (updated_at >= TIMESTAMP(bqflat_since, 'UTC') OR updated_at IS NULL);
  -- Figures can be restated without a new cursor, so the batch is compared by its content.
  -- The digest to store is that of the rows which the next batch will hold again.
  SET source_stats = (
    SELECT AS STRUCT
      STRPOS(state.digests, 'log,recent,' || CAST(IFNULL(SUM(row_hash), 0) AS STRING) || ';') = 0,
      IFNULL(SUM(IF(cursor_value < TIMESTAMP(DATETIME_SUB(GREATEST(newest, DATETIME_ADD(DATETIME '0001-01-01', INTERVAL 4320 MINUTE)), INTERVAL 4320 MINUTE), 'UTC'), 0, row_hash)), 0),
      IFNULL(MAX(newest), DATETIME '1970-01-01'),
      COUNT(*)
    FROM (
      SELECT
        CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC) AS row_hash,
        updated_at AS cursor_value,
        MAX(IF(DATETIME(updated_at, 'UTC') <= CURRENT_DATETIME('UTC'), DATETIME(updated_at, 'UTC'), NULL)) OVER () AS newest
      FROM bqflat_batch AS bqflat_row
    )
  );
  SET to_write = IF(source_stats.is_changed OR loaded_rows_differ OR ARRAY_LENGTH(redo) > 0, table_names, to_reload);

  -- 3. Delete the old rows of ad_costs.
  IF 'ad_costs' IN UNNEST(to_write) THEN
    IF 'ad_costs' IN UNNEST(to_reload) THEN
      -- A source that has lost most of the table's keys is more likely broken than right.
      IF full_reload IS NOT TRUE THEN
        SET held_keys = (SELECT COUNT(DISTINCT TO_JSON_STRING(STRUCT(id))) FROM `your-project.ultracart_flat.ad_costs` AS bqflat_flat);
        IF source_stats.key_count * 2 < held_keys AND (source_stats.key_count = 0 OR held_keys - source_stats.key_count >= 10) THEN
          RAISE USING MESSAGE = FORMAT('bqflat[row_guard] %s has lost most of its keys: it has %d, and %s holds %d.',
            'your-ads.raw.costs', source_stats.key_count, 'ad_costs', held_keys);
        END IF;
      END IF;
      TRUNCATE TABLE `your-project.ultracart_flat.ad_costs`;
    ELSEIF 'ad_costs' IN UNNEST(to_prune) AND NOT may_be_outage THEN -- many keys that go at once wait for a repair
      DELETE FROM `your-project.ultracart_flat.ad_costs` AS bqflat_flat WHERE TO_JSON_STRING(STRUCT(id)) IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM bqflat_batch)
        OR NOT TO_JSON_STRING(STRUCT(id)) IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM `your-ads.raw.costs` AS bqflat_view WHERE (updated_at >= TIMESTAMP(DATETIME '0001-01-01', 'UTC') OR updated_at IS NULL));
    ELSE
      DELETE FROM `your-project.ultracart_flat.ad_costs` AS bqflat_flat WHERE TO_JSON_STRING(STRUCT(id)) IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM bqflat_batch);
    END IF;
  END IF;

  -- 3. Delete the old rows of ad_placements.
  IF 'ad_placements' IN UNNEST(to_write) THEN
    IF 'ad_placements' IN UNNEST(to_reload) THEN
      -- A source that has lost most of the table's keys is more likely broken than right.
      IF full_reload IS NOT TRUE THEN
        SET held_keys = (SELECT COUNT(DISTINCT TO_JSON_STRING(STRUCT(id))) FROM `your-project.ultracart_flat.ad_placements` AS bqflat_flat);
        IF source_stats.key_count * 2 < held_keys AND (source_stats.key_count = 0 OR held_keys - source_stats.key_count >= 10) THEN
          RAISE USING MESSAGE = FORMAT('bqflat[row_guard] %s has lost most of its keys: it has %d, and %s holds %d.',
            'your-ads.raw.costs', source_stats.key_count, 'ad_placements', held_keys);
        END IF;
      END IF;
      TRUNCATE TABLE `your-project.ultracart_flat.ad_placements`;
    ELSEIF 'ad_placements' IN UNNEST(to_prune) AND NOT may_be_outage THEN -- many keys that go at once wait for a repair
      DELETE FROM `your-project.ultracart_flat.ad_placements` AS bqflat_flat WHERE TO_JSON_STRING(STRUCT(id)) IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM bqflat_batch)
        OR NOT TO_JSON_STRING(STRUCT(id)) IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM `your-ads.raw.costs` AS bqflat_view WHERE (updated_at >= TIMESTAMP(DATETIME '0001-01-01', 'UTC') OR updated_at IS NULL));
    ELSE
      DELETE FROM `your-project.ultracart_flat.ad_placements` AS bqflat_flat WHERE TO_JSON_STRING(STRUCT(id)) IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM bqflat_batch);
    END IF;
  END IF;

  IF ARRAY_LENGTH(to_write) > 0 THEN
    IF ARRAY_LENGTH(tables) = 2 THEN
      SET tables = ARRAY(SELECT AS STRUCT * REPLACE (rows_before - CASE table_name
        WHEN 'ad_costs' THEN (SELECT COUNT(*) FROM `your-project.ultracart_flat.ad_costs`)
        WHEN 'ad_placements' THEN (SELECT COUNT(*) FROM `your-project.ultracart_flat.ad_placements`)
      END AS rows_deleted) FROM UNNEST(tables));
    ELSE
      IF 'ad_costs' IN UNNEST(table_names) THEN
        SET tables = ARRAY(SELECT AS STRUCT * REPLACE (IF(table_name = 'ad_costs', rows_before - (SELECT COUNT(*) FROM `your-project.ultracart_flat.ad_costs`), rows_deleted) AS rows_deleted) FROM UNNEST(tables));
      END IF;
      IF 'ad_placements' IN UNNEST(table_names) THEN
        SET tables = ARRAY(SELECT AS STRUCT * REPLACE (IF(table_name = 'ad_placements', rows_before - (SELECT COUNT(*) FROM `your-project.ultracart_flat.ad_placements`), rows_deleted) AS rows_deleted) FROM UNNEST(tables));
      END IF;
    END IF;
  END IF;

  -- 4. Insert the new rows of ad_costs.
  IF 'ad_costs' IN UNNEST(to_write) THEN
    INSERT INTO `your-project.ultracart_flat.ad_costs` (
      id, updated_at, cost)
    SELECT
      ad_costs.id,
      ad_costs.updated_at,
      ad_costs.cost
    FROM bqflat_batch AS ad_costs;
    SET tables = ARRAY(SELECT AS STRUCT * REPLACE (IF(table_name = 'ad_costs', @@row_count, rows_inserted) AS rows_inserted) FROM UNNEST(tables));
  END IF;

  -- 4. Insert the new rows of ad_placements.
  IF 'ad_placements' IN UNNEST(to_write) THEN
    INSERT INTO `your-project.ultracart_flat.ad_placements` (
      id, placement_position, site, clicks)
    SELECT
      ad_costs.id,
      placement_position,
      placement.site,
      placement.clicks
    FROM bqflat_batch AS ad_costs
    CROSS JOIN UNNEST(ad_costs.placements) AS placement WITH OFFSET AS placement_position;
    SET tables = ARRAY(SELECT AS STRUCT * REPLACE (IF(table_name = 'ad_placements', @@row_count, rows_inserted) AS rows_inserted) FROM UNNEST(tables));
    -- One or two edits may empty the batch's arrays, but not the old rows' too.
    IF full_reload IS NOT TRUE AND EXISTS(SELECT 1 FROM UNNEST(tables)
      WHERE table_name = 'ad_placements' AND table_name NOT IN UNNEST(to_reload) AND rows_deleted > 0 AND rows_inserted = 0) THEN
      SELECT ERROR(FORMAT('bqflat[row_guard] %s would lose %d rows, and its source has lost the arrays of most other keys too.', table_name, rows_deleted))
      FROM UNNEST(tables)
      WHERE table_name = 'ad_placements' AND 2 * (SELECT COUNT(*) FROM (
        SELECT
          ad_costs.id
        FROM (
          SELECT id, updated_at, cost, placements
          FROM `your-ads.raw.costs` AS bqflat_view
          WHERE (updated_at >= TIMESTAMP(DATETIME '0001-01-01', 'UTC') OR updated_at IS NULL)
          QUALIFY RANK() OVER (PARTITION BY TO_JSON_STRING(STRUCT(id)) ORDER BY updated_at DESC) = 1
        ) AS ad_costs
        CROSS JOIN UNNEST(ad_costs.placements) AS placement WITH OFFSET AS placement_position
      )) < (
        SELECT COUNT(*) FROM `your-project.ultracart_flat.ad_placements` AS bqflat_flat WHERE TO_JSON_STRING(STRUCT(id)) IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM `your-ads.raw.costs` AS bqflat_view WHERE (updated_at >= TIMESTAMP(DATETIME '0001-01-01', 'UTC') OR updated_at IS NULL)));
    END IF;
  END IF;

  IF ARRAY_LENGTH(to_write) > 0 THEN
    -- Keys may still exist while their arrays are empty. A full load may not take most of a table's rows,
    -- and an ordinary one may not take all the rows of its batch, unless a `where`, deleted keys or one or two edits explain that.
    SELECT ERROR(FORMAT('bqflat[row_guard] %s would lose %d rows and get %d back.', table_name, rows_lost, rows_inserted))
    FROM (SELECT *, row_count - rows_before + rows_deleted AS rows_lost FROM UNNEST(tables))
    WHERE is_guarded AND has_same_definition AND full_reload IS NOT TRUE AND rows_inserted * 2 < rows_lost AND IF(
      table_name IN UNNEST(to_reload), rows_inserted = 0 OR rows_lost - rows_inserted >= 10,
      table_name IN UNNEST(['ad_costs', 'ad_placements']) AND table_name NOT IN UNNEST(to_prune)
        AND rows_inserted = 0 AND source_stats.key_count > 2 AND rows_lost >= source_stats.key_count
    );
  END IF;
  DROP TABLE bqflat_batch;

  -- 5. Record the state, commit, and report what was done.
  IF ARRAY_LENGTH(to_write) > 0 OR was_verified OR EXISTS(
    SELECT 1 FROM UNNEST(tables) WHERE row_count IS NULL OR (view_version IS NULL AND current_view_version IS NOT NULL)
  ) THEN
    CALL `your-project.ultracart_flat.bqflat_save_state`(listed,
      ARRAY(SELECT AS STRUCT
        table_name, current_definition, CAST(NULL AS STRING), rows_before - rows_deleted + rows_inserted,
        table_name IN UNNEST(ARRAY_CONCAT(to_write, edited_tables)), table_name IN UNNEST(ARRAY_CONCAT(to_reload, edited_tables)) OR ARRAY_LENGTH(redo) > 0,
        is_inspected, ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>[] FROM UNNEST(tables)),
      [(CAST(NULL AS STRING), 'log', 'recent', source_stats.digest),
        (NULL, 'view', 'old', cursors.next_old_digest), (NULL, 'view', 'loaded', cursors.next_loaded_digest)],
      ('your-ads.raw.costs', source_stats.watermark, cursors.next_old_rows, current_view_version, NULL)
    );
  END IF;
  COMMIT TRANSACTION;
  SELECT
    table_name, table_name IN UNNEST(to_write) AS refreshed, table_name IN UNNEST(to_reload) AS reloaded, rows_deleted, rows_inserted,
    IF(is_loaded, IFNULL(row_count - rows_before, 0), 0) AS rows_missing,
    source_stats.watermark AS watermark, config, tied_keys, bqflat_warnings AS warnings
  FROM UNNEST(tables);
END;

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.bqflat_refresh_ad_costs`(table_names ARRAY<STRING>, full_reload BOOL, redo ARRAY<STRING>)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version 25c96f33f4cb9765. [bqflat worker 155448dda5b34c5d]')
BEGIN
  CALL `your-project.ultracart_flat.bqflat_load_ad_costs`(table_names, full_reload, redo, (SELECT AS STRUCT * FROM `your-project.ultracart_flat.bqflat_read_state`(table_names)), NULL, FALSE, FALSE, ARRAY<STRING>[], FALSE);
END;

CREATE OR REPLACE PROCEDURE `your-project.ultracart_flat.bqflat_verify_ad_costs`(table_names ARRAY<STRING>, since_date DATE, counts_only BOOL)
OPTIONS (strict_mode = FALSE, description = 'Written by bqflat: change the config and run bqflat apply. Version e981a461855ad5ca. [bqflat worker f1b05fa742c8b83c]')
BEGIN
  -- Compares each partition of the named tables with ad_costs, by row count and by a fingerprint of the values. It changes nothing.
  DECLARE source_stats STRUCT<is_changed BOOL, digest NUMERIC, watermark DATETIME, key_count INT64>;
  DECLARE bqflat_since, bqflat_read_from DATETIME;
  DECLARE cursors STRUCT<has_null BOOL, old_rows INT64, old_digest NUMERIC, loaded_digest NUMERIC,
    next_old_rows INT64, next_old_digest NUMERIC, next_loaded_digest NUMERIC>;
  DECLARE state STRUCT<tables ARRAY<STRUCT<table_name STRING, updated_at TIMESTAMP, written_at TIMESTAMP, definition STRING, last_definition STRING, owner STRING, watermark DATETIME, row_count INT64, key_count INT64, view_version STRING, guard STRUCT<filters BOOL, shows_unlogged BOOL, repeat_rate FLOAT64, left_out_digest NUMERIC, lost_keys ARRAY<INT64>>>>, digests STRING, has_view_digests BOOL>;
  DECLARE pending ARRAY<STRING>;
  CREATE OR REPLACE TEMP TABLE bqflat_totals (table_name STRING, in_source BOOL, partition_id STRING, row_count INT64, fingerprint NUMERIC);

  BEGIN TRANSACTION; -- for one snapshot
  SET state = (SELECT AS STRUCT * FROM `your-project.ultracart_flat.bqflat_read_state`(table_names));
  -- If the recent rows have changed since the last refresh, their keys are left out as pending.
  SET bqflat_since = (
    SELECT IFNULL(DATETIME_SUB(GREATEST(MIN(watermark), DATETIME_ADD(DATETIME '0001-01-01', INTERVAL 4320 MINUTE)), INTERVAL 4320 MINUTE), DATETIME '0001-01-01') FROM UNNEST(state.tables)
    WHERE table_name IN UNNEST(table_names) AND definition IS NOT NULL
  );
  -- Sum up the old rows, from before the look-back, and the loaded ones, up to the watermark: for this run, and for the next.
  -- This reads only the key and the cursor.
  SET cursors = (
    WITH stamps AS (
      SELECT updated_at AS cursor_value, DATETIME(updated_at, 'UTC') AS stamp,
        CAST(FARM_FINGERPRINT(TO_JSON_STRING(STRUCT(id)) || TO_JSON_STRING(DATETIME(updated_at, 'UTC'))) AS NUMERIC) AS row_hash
      FROM `your-ads.raw.costs` AS bqflat_view
      WHERE (updated_at >= TIMESTAMP(DATETIME '0001-01-01', 'UTC') OR updated_at IS NULL)
    )
    SELECT AS STRUCT
      COUNTIF(cursor_value IS NULL) > 0,
      COUNTIF(is_old), IFNULL(SUM(IF(is_old, row_hash, 0)), 0), IFNULL(SUM(IF(stamp > watermark, 0, row_hash)), 0),
      COUNTIF(will_be_old), IFNULL(SUM(IF(will_be_old, row_hash, 0)), 0), IFNULL(SUM(IF(stamp > newest, 0, row_hash)), 0)
    FROM (
      SELECT *, cursor_value < TIMESTAMP(bqflat_since, 'UTC') AS is_old,
        cursor_value < TIMESTAMP(DATETIME_SUB(GREATEST(newest, DATETIME_ADD(DATETIME '0001-01-01', INTERVAL 4320 MINUTE)), INTERVAL 4320 MINUTE), 'UTC') AS will_be_old
      FROM stamps
      CROSS JOIN (SELECT IFNULL(MAX(stamp), DATETIME '1970-01-01') AS newest FROM stamps WHERE stamp <= CURRENT_DATETIME('UTC'))
      CROSS JOIN (SELECT MIN(watermark) AS watermark FROM UNNEST(state.tables) WHERE table_name IN UNNEST(table_names))
    )
  );
  -- A row without a cursor is always in the batch, unless its key has a row with one, of any age.
  SET bqflat_read_from = IF(cursors.has_null, DATETIME '0001-01-01', bqflat_since);
  CREATE TEMP TABLE bqflat_batch AS
  SELECT id, updated_at, cost, placements
  FROM `your-ads.raw.costs` AS bqflat_view
  WHERE (updated_at >= TIMESTAMP(bqflat_read_from, 'UTC') OR updated_at IS NULL)
  QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY updated_at DESC, TO_JSON_STRING(STRUCT(id, updated_at, cost, placements))) = 1
    AND (updated_at >= TIMESTAMP(bqflat_since, 'UTC') OR updated_at IS NULL);
  -- Figures can be restated without a new cursor, so the batch is compared by its content.
  -- The digest to store is that of the rows which the next batch will hold again.
  SET source_stats = (
    SELECT AS STRUCT
      STRPOS(state.digests, 'log,recent,' || CAST(IFNULL(SUM(row_hash), 0) AS STRING) || ';') = 0,
      IFNULL(SUM(IF(cursor_value < TIMESTAMP(DATETIME_SUB(GREATEST(newest, DATETIME_ADD(DATETIME '0001-01-01', INTERVAL 4320 MINUTE)), INTERVAL 4320 MINUTE), 'UTC'), 0, row_hash)), 0),
      IFNULL(MAX(newest), DATETIME '1970-01-01'),
      COUNT(*)
    FROM (
      SELECT
        CAST(FARM_FINGERPRINT(TO_JSON_STRING(bqflat_row)) AS NUMERIC) AS row_hash,
        updated_at AS cursor_value,
        MAX(IF(DATETIME(updated_at, 'UTC') <= CURRENT_DATETIME('UTC'), DATETIME(updated_at, 'UTC'), NULL)) OVER () AS newest
      FROM bqflat_batch AS bqflat_row
    )
  );
  SET pending = IF(source_stats.is_changed, ['recent'], []);
  IF NOT source_stats.is_changed THEN
    DELETE FROM bqflat_batch WHERE TRUE;
  END IF;
  IF 'ad_costs' IN UNNEST(table_names) AND counts_only THEN
    INSERT INTO bqflat_totals
    SELECT 'ad_costs', TRUE, 'all', COUNT(*), 0 FROM (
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
    ) AS bqflat_row WHERE NOT TO_JSON_STRING(STRUCT(id)) IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM bqflat_batch) GROUP BY 3
    UNION ALL
    SELECT 'ad_costs', FALSE, 'all', COUNT(*), 0 FROM `your-project.ultracart_flat.ad_costs` AS bqflat_flat WHERE NOT TO_JSON_STRING(STRUCT(id)) IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM bqflat_batch) GROUP BY 3;
  ELSEIF 'ad_costs' IN UNNEST(table_names) THEN
    INSERT INTO bqflat_totals
    SELECT 'ad_costs', bqflat_in_source, 'all', COUNT(*),
      SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING((SELECT AS STRUCT bqflat_row.* EXCEPT (bqflat_in_source)))) AS NUMERIC))
    FROM (
      SELECT TRUE AS bqflat_in_source, * FROM (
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
      ) AS bqflat_row WHERE NOT TO_JSON_STRING(STRUCT(id)) IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM bqflat_batch)
      UNION ALL
      SELECT FALSE, id, updated_at, cost
      FROM `your-project.ultracart_flat.ad_costs` AS bqflat_flat WHERE NOT TO_JSON_STRING(STRUCT(id)) IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM bqflat_batch)
    ) AS bqflat_row
    GROUP BY 2, 3;
  END IF;
  IF 'ad_placements' IN UNNEST(table_names) AND counts_only THEN
    INSERT INTO bqflat_totals
    SELECT 'ad_placements', TRUE, 'all', COUNT(*), 0 FROM (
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
    ) AS bqflat_row WHERE NOT TO_JSON_STRING(STRUCT(id)) IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM bqflat_batch) GROUP BY 3
    UNION ALL
    SELECT 'ad_placements', FALSE, 'all', COUNT(*), 0 FROM `your-project.ultracart_flat.ad_placements` AS bqflat_flat WHERE NOT TO_JSON_STRING(STRUCT(id)) IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM bqflat_batch) GROUP BY 3;
  ELSEIF 'ad_placements' IN UNNEST(table_names) THEN
    INSERT INTO bqflat_totals
    SELECT 'ad_placements', bqflat_in_source, 'all', COUNT(*),
      SUM(CAST(FARM_FINGERPRINT(TO_JSON_STRING((SELECT AS STRUCT bqflat_row.* EXCEPT (bqflat_in_source)))) AS NUMERIC))
    FROM (
      SELECT TRUE AS bqflat_in_source, * FROM (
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
      ) AS bqflat_row WHERE NOT TO_JSON_STRING(STRUCT(id)) IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM bqflat_batch)
      UNION ALL
      SELECT FALSE, id, placement_position, site, clicks
      FROM `your-project.ultracart_flat.ad_placements` AS bqflat_flat WHERE NOT TO_JSON_STRING(STRUCT(id)) IN (SELECT TO_JSON_STRING(STRUCT(id)) FROM bqflat_batch)
    ) AS bqflat_row
    GROUP BY 2, 3;
  END IF;
  DROP TABLE bqflat_batch;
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
  FROM (SELECT 'ad_costs' AS table_name, '669863d8fe941cff' AS current_definition, '09127443348dff2b' AS config, TRUE AS is_guarded
    UNION ALL SELECT 'ad_placements' AS table_name, '18ff94750d6803a4' AS current_definition, 'b01ca65dbec244cb' AS config, TRUE AS is_guarded)
  LEFT JOIN (SELECT DISTINCT table_name, definition, definition AS current_definition FROM UNNEST(state.tables)) USING (table_name, current_definition)
  LEFT JOIN compared USING (table_name)
  GROUP BY table_name, config HAVING table_name IN UNNEST(table_names);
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
OPTIONS (description = 'What bqflat apply last put in this dataset, as JSON in numbered parts', expiration_timestamp = NULL) AS
SELECT 1 AS part, '{"version":1,"nodes":[{"name":"ad_costs","kind":"source","owner":"your-ads.raw.costs","reads":[{"project":"your-ads","dataset":"raw","name":"costs"}],"key":["id"],"columns":[{"name":"id","type":"INT64","sql":"ad_costs.id"},{"name":"updated_at","type":"TIMESTAMP","sql":"ad_costs.updated_at"},{"name":"cost","type":"NUMERIC","sql":"ad_costs.cost"}],"config":"09127443348dff2b","definition":"669863d8fe941cff","sql":"SELECT\\n  ad_costs.id,\\n  ad_costs.updated_at,\\n  ad_costs.cost\\nFROM (\\n  SELECT id, updated_at, cost, placements\\n  FROM `your-ads.raw.costs` AS bqflat_view\\n  WHERE TRUE\\n  QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY updated_at DESC, TO_JSON_STRING(STRUCT(id, updated_at, cost, placements))) = 1\\n) AS ad_costs","source":{"name":"ad_costs","view":{"project":"your-ads","dataset":"raw","name":"costs"},"cursor":"updated_at","from":"ad_costs","routines":["bqflat_load_ad_costs","bqflat_save_state","bqflat_read_state"]}},{"name":"ad_placements","kind":"source","owner":"your-ads.raw.costs","reads":[{"project":"your-ads","dataset":"raw","name":"costs"}],"key":["id","placement_position"],"columns":[{"name":"id","type":"INT64","sql":"ad_costs.id"},{"name":"placement_position","type":"INT64","required":true,"description":"0-based position in ad_costs.placements","sql":"placement_position"},{"name":"site","type":"STRING","sql":"placement.site"},{"name":"clicks","type":"INT64","sql":"placement.clicks"}],"config":"b01ca65dbec244cb","definition":"18ff94750d6803a4","sql":"SELECT\\n  ad_costs.id,\\n  placement_position,\\n  placement.site,\\n  placement.clicks\\nFROM (\\n  SELECT id, updated_at, cost, placements\\n  FROM `your-ads.raw.costs` AS bqflat_view\\n  WHERE TRUE\\n  QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY updated_at DESC, TO_JSON_STRING(STRUCT(id, updated_at, cost, placements))) = 1\\n) AS ad_costs\\nCROSS JOIN UNNEST(ad_costs.placements) AS placement WITH OFFSET AS placement_position","source":{"name":"ad_costs","view":{"project":"your-ads","dataset":"raw","name":"costs"},"cursor":"updated_at","from":"ad_costs.placements","routines":["bqflat_load_ad_costs","bqflat_save_state","bqflat_read_state"]}}]}' AS json;
