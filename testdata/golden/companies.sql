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
  FROM (SELECT * FROM UNNEST(['(bqflat lock)']) AS table_name) LEFT JOIN `your-project.ultracart_flat.load_state` USING (table_name)
  GROUP BY table_name
) AS voided ON FALSE
WHEN NOT MATCHED BY SOURCE AND stored.table_name IN UNNEST(['(bqflat lock)']) THEN DELETE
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

-- The manifest tells runs and reports what each table is. It is for bqflat to read.
CREATE OR REPLACE TABLE `your-project.ultracart_flat.bqflat_manifest`
OPTIONS (description = 'What bqflat apply last put in this dataset, as JSON in numbered parts', expiration_timestamp = NULL) AS
SELECT 1 AS part, '{"version":1,"nodes":[{"name":"customer_scores","kind":"step","defined_in":"sql/scores.sql","reads":[{"project":"your-project","dataset":"config","name":"processes"}],"step":{"for_each":true}}]}' AS json;
