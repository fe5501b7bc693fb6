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
  bqflat_inputs        ARRAY<STRUCT<table_name STRING, written_at TIMESTAMP, reloaded_at TIMESTAMP>>  OPTIONS (description = 'When each input of a model had last been written, as the model was built')
);

-- Leave one row for each name, which no longer counts as loaded. A watermark that is there stays,
-- though not in the future, so that older procedures can go on. So does what the guard goes by.
BEGIN TRANSACTION;
CREATE TEMP TABLE voided AS
SELECT
  flat_table,
  LEAST(IFNULL(MIN(state.watermark), DATETIME '1970-01-01'), CURRENT_DATETIME('UTC')) AS watermark,
  MAX(state.bqflat_source) AS source,
  MAX(state.bqflat_keys) AS key_count
FROM UNNEST(['(bqflat lock)']) AS flat_table
LEFT JOIN `your-project.ultracart_flat.load_state` AS state ON state.table_name = flat_table
GROUP BY flat_table;
DELETE FROM `your-project.ultracart_flat.load_state` WHERE table_name IN UNNEST(['(bqflat lock)']);
INSERT INTO `your-project.ultracart_flat.load_state` (table_name, watermark, updated_at, bqflat_source, bqflat_keys)
SELECT flat_table, watermark, CURRENT_TIMESTAMP(), source, key_count FROM voided;
COMMIT TRANSACTION;
DROP TABLE voided;

CREATE OR REPLACE TABLE `your-project.ultracart_flat.bqflat_manifest`
OPTIONS (description = 'What bqflat apply last put in this dataset, as JSON in numbered parts', expiration_timestamp = NULL)
AS
SELECT 1 AS part, '{"version":1,"nodes":[{"name":"customer_scores","kind":"step","defined_in":"sql/scores.sql","reads":[{"project":"your-project","dataset":"config","name":"processes"}],"step":{"for_each":true}}]}' AS json;
