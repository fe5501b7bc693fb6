#!/usr/bin/env bash
# Checks, on a real account, what bqflat assumes about Google Cloud and cannot
# test locally. See docs/deploy.md. It must run on macOS's bash 3.2.
set -euo pipefail

usage() {
  cat <<'TEXT'
Usage: scripts/smoke-test.sh --project PROJECT [flags]

Works in new datasets, and deletes them at the end. Needs gcloud, curl and jq,
and Go unless BQFLAT_BIN names a built bqflat.
The deployed function is made to run one ordinary refresh. The pages for viewers
are checked too, if they are deployed.

  --location NAME   the BigQuery location (US)
  --region REGION   as given to bqflat deploy (us-central1)
  --name PREFIX     as given to bqflat deploy (bqflat)
  --export FOLDER   also restore from an export to gs://BUCKET/FOLDER; its files stay
  --no-function     leave the function out: before deploying, or with --job
TEXT
}

die() {
  echo "Error: $*" >&2
  exit 2
}

project='' location=US region=us-central1 name=bqflat with_function=true folder=''
while (($#)); do
  case $1 in
    --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" && continue ;;
    --project | --location | --region | --name)
      [[ ${2:-} =~ ^[A-Za-z][A-Za-z0-9-]*$ ]] || die "$1 needs a value made of letters, digits and hyphens."
      printf -v "${1#--}" %s "$2"
      shift
      ;;
    --export)
      [[ ${2:-} =~ ^gs://[A-Za-z0-9._/-]+$ ]] || die "--export needs a folder such as gs://my-bucket/smoke."
      folder=$2
      shift
      ;;
    --no-function) with_function=false ;;
    -h | --help) usage && exit ;;
    *) die "Unknown flag $1. See --help." ;;
  esac
  shift
done
[[ -n $project ]] || die "--project is required. See --help."
for tool in curl jq; do command -v $tool >/dev/null || die "$tool is not on PATH."; done

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
program=${BQFLAT_BIN:-$work/bqflat}
if [[ -z ${BQFLAT_BIN:-} ]]; then
  go -C "$(dirname "${BASH_SOURCE[0]}")/.." build -o "$program" ./function/cmd/bqflat ||
    die "Could not build bqflat. Install Go, or set BQFLAT_BIN."
fi
for variable in ${!BQFLAT_*}; do unset "$variable"; done

if [[ -n ${BIGQUERY_EMULATOR_HOST:-} ]]; then
  echo "BIGQUERY_EMULATOR_HOST is set, so this says nothing about the real BigQuery."
  endpoint=http://$BIGQUERY_EMULATOR_HOST token=none
else
  endpoint=https://bigquery.googleapis.com token=$(gcloud auth print-access-token)
fi
dataset=bqflat_smoke_$(date +%s)_$RANDOM
ds=\`$project.$dataset\`
failures=0

# request TOKEN CURL_ARG...: the token stays off the command line.
request() { curl --silent --show-error --config <(echo "header = \"Authorization: Bearer $1\"") "${@:2}"; }

# api METHOD PATH [JSON]: prints BigQuery's reply, or its error and fails.
api() {
  local reply
  reply=$(request "$token" --max-time 60 -X "$1" -H 'Content-Type: application/json' ${3:+--data-binary "$3"} \
    "$endpoint/bigquery/v2/projects/$project/$2") || return
  if [[ -n $(jq -r '.error // empty' <<<"$reply") ]]; then
    jq -r .error.message <<<"$reply" >&2
    return 1
  fi
  echo "$reply"
}

# start SQL [MAX_BYTES]: prints the new job's id.
start() {
  api POST jobs "$(jq -n --arg sql "$1" --arg project "$project" --arg location "$location" --arg cap "${2:-}" '{
    jobReference: {projectId: $project, location: $location},
    configuration: {jobTimeoutMs: "300000", query: {query: $sql, useLegacySql: false, useQueryCache: false}}
  } | if $cap == "" then . else .configuration.query.maximumBytesBilled = $cap end')" | jq -er .jobReference.jobId
}

# finish JOB_ID: waits, and prints the job.
finish() {
  local job
  while job=$(api GET "jobs/$1?location=$location"); do
    [[ $(jq -r .status.state <<<"$job") != DONE ]] || { echo "$job" && return; }
    sleep 1
  done
  return 1
}

error_of() { finish "$1" | jq -r '.status.errorResult.message // empty'; }

# execute SQL: prints the id of a job that succeeded.
execute() {
  local id message
  id=$(start "$1") && message=$(error_of "$id") || return
  [[ -z $message ]] || { echo "$message" >&2 && return 1; }
  echo "$id"
}

# rows SQL: prints the result's cells, separated by spaces.
rows() {
  local id
  id=$(execute "$1") && api GET "queries/$id?location=$location" | jq -r '[.rows[]?.f[].v] | join(" ")'
}

# expect WHAT PATTERN COMMAND...: the command succeeds, and its output matches the glob.
# The output stays in `got`.
expect() {
  # shellcheck disable=SC2053 # The pattern is a glob.
  if got=$("${@:3}" 2>&1) && [[ $got == $2 ]]; then
    echo "ok    $1"
  else
    printf 'FAIL  %s\n      wanted: %s\n      got:    %s\n' "$1" "$2" "$got"
    failures=$((failures + 1))
  fi
}

# ask QUESTION COMMAND...: prints the answer to something on which Google's documentation is silent.
ask() { echo "note  $1: $("${@:2}" 2>&1 || true)"; }

# Each statement bills 10 MiB, under a cap of 15.
cap_scope() {
  local id message
  execute "CREATE TABLE $ds.capped AS SELECT 1 AS n" >/dev/null &&
    id=$(start "SELECT SUM(n) FROM $ds.capped; SELECT MAX(n) FROM $ds.capped" $((15 << 20))) &&
    message=$(error_of "$id") || return
  case $message in
    '') echo "each statement" ;;
    *'limit for bytes billed'*) echo "the whole script" ;;
    *) echo "$message" ;;
  esac
}

streamed_snapshot() {
  execute "CREATE TABLE $ds.streamed (n INT64)" >/dev/null &&
    api POST "datasets/$dataset/tables/streamed/insertAll" '{"rows": [{"json": {"n": 1}}]}' >/dev/null &&
    execute "CREATE SNAPSHOT TABLE $ds.streamed_copy CLONE $ds.streamed" >/dev/null &&
    rows "SELECT IF(COUNT(*) = 1, 'yes', 'no') FROM $ds.streamed_copy"
}

column_again() {
  execute "CREATE TABLE $ds.twice AS SELECT 1 AS n, 2 AS again; ALTER TABLE $ds.twice DROP COLUMN again" >/dev/null &&
    execute "ALTER TABLE $ds.twice ADD COLUMN again STRING" >/dev/null && echo yes
}

last_select() {
  execute "CREATE PROCEDURE $ds.reports() BEGIN SELECT 'first'; SELECT 'last', 7; END" >/dev/null &&
    rows "CALL $ds.reports()"
}

# Of 11 partitions with one row each, the filter needs one or two. The view keeps
# the newest version of each row with a window, as UltraCart's are taken to.
# A refresh reads it through a table function.
pruning() {
  local day values='(NULL, 1)' flag id bytes whole=$((11 * 16))
  for day in 10 11 12 13 14 15 16 17 18 19; do values="$values, (DATE '2026-01-$day', 1)"; done
  execute "CREATE TABLE $ds.days (partition_date DATE, n INT64) PARTITION BY partition_date;
    INSERT $ds.days (partition_date, n) VALUES $values;
    CREATE VIEW $ds.newest AS SELECT * EXCEPT (recency) FROM (
      SELECT *, ROW_NUMBER() OVER (PARTITION BY partition_date ORDER BY n DESC) AS recency FROM $ds.days
    ) WHERE recency = 1;
    CREATE TABLE FUNCTION $ds.flat_rows() AS SELECT partition_date, n FROM $ds.newest" >/dev/null || return
  for flag in FALSE TRUE; do
    id=$(execute "DECLARE v ARRAY<DATE> DEFAULT [DATE '2026-01-10']; DECLARE flag BOOL DEFAULT $flag;
      DECLARE reload BOOL DEFAULT FALSE;
      SELECT SUM(n) FROM $ds.flat_rows()
      WHERE reload OR (partition_date IN UNNEST(v) OR (flag AND partition_date IS NULL))") || return
    bytes=$(finish "$id" | jq -er .statistics.totalBytesProcessed) || return
    ((bytes > 0 && bytes < whole / 3)) || { echo "read $bytes of about $whole bytes with flag $flag" && return; }
  done
  echo pruned
}

# As a refresh does it. Prints the rows deleted and the bytes billed.
free_delete() {
  local id deleted
  execute "CREATE TABLE $ds.weeks (partition_date DATE, n INT64) PARTITION BY partition_date;
    INSERT $ds.weeks (partition_date, n) VALUES ('2026-01-04', 1), ('2026-01-04', 2), ('2026-01-11', 3)" >/dev/null &&
    id=$(execute "DECLARE listed STRING DEFAULT \"('2026-01-04', '2026-01-18')\"; DECLARE deleted, remaining INT64;
      BEGIN TRANSACTION;
      EXECUTE IMMEDIATE 'DELETE FROM $ds.weeks AS flat WHERE partition_date IN ' || listed;
      SET deleted = @@row_count;
      SET remaining = (SELECT COUNT(*) FROM $ds.weeks);
      TRUNCATE TABLE $ds.weeks;
      COMMIT TRANSACTION;
      SELECT deleted, remaining") &&
    deleted=$(api GET "queries/$id?location=$location" | jq -r '[.rows[]?.f[].v] | join(" ")') &&
    echo "$deleted, billed $(finish "$id" | jq -r '.statistics.query.totalBytesBilled // 0')"
}

uncluster() {
  execute "CREATE TABLE $ds.sorted (n INT64) CLUSTER BY n" >/dev/null &&
    api PATCH "datasets/$dataset/tables/sorted" '{"clustering": null}' | jq -c '[.tableReference.tableId, .clustering]'
}

# Each transaction repeats its MERGE so as to be open when the other begins.
rivals() {
  local merge script first second
  execute "CREATE TABLE $ds.state (id INT64, n INT64); INSERT $ds.state (id, n) VALUES (1, 0)" >/dev/null || return
  merge="MERGE $ds.state t USING (SELECT 1 AS id) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = t.n + 1;"
  script="BEGIN TRANSACTION; $merge $merge $merge $merge $merge $merge $merge $merge COMMIT TRANSACTION;"
  first=$(start "$script") && second=$(start "$script") && error_of "$first" && error_of "$second" &&
    echo "committed: $(rows "SELECT n FROM $ds.state")"
}

blocks() {
  execute "CREATE TABLE $ds.notes (n INT64)" >/dev/null &&
    execute "CREATE PROCEDURE $ds.steps() OPTIONS (strict_mode = FALSE) BEGIN
      BEGIN TRANSACTION;
      step: BEGIN
        CREATE TEMP FUNCTION twice(x INT64) AS (x * 2);
        INSERT $ds.notes (n) VALUES (twice(21));
        IF TRUE THEN LEAVE step; END IF;
        INSERT $ds.notes (n) VALUES (1);
      END step;
      COMMIT TRANSACTION;
    END" >/dev/null &&
    rows "CALL $ds.steps(); SELECT SUM(n) FROM $ds.notes"
}

body="BEGIN
  -- A comment,  with two spaces and an é.
  RAISE USING MESSAGE = 'on purpose';
END"

definition() {
  execute "CREATE PROCEDURE $ds.fails()
OPTIONS (strict_mode = FALSE, description = 'Two\\nlines')
$body" >/dev/null &&
    api GET "datasets/$dataset/routines/fails" | jq -r --arg body "$body" \
      'if .definitionBody == $body and .description == "Two\nlines" then "unchanged" else {definitionBody, description} end'
}

position() {
  local id
  id=$(start "CALL $ds.fails()") && error_of "$id"
}

# bqflat ARG...: runs the program on the new dataset, and prints its output only if it fails.
bqflat() {
  local output
  output=$("$program" "$@" --config "$work/bqflat.yaml" --project "$project" --dataset "$dataset" \
    --location "$location" --timeout 10m 2>&1) || { echo "$output" >&2 && return 1; }
}

back_up() {
  echo "backup: {keep: 2d, export: '$folder'}" >"$work/bqflat.yaml"
  execute "CREATE TABLE $ds.kept (day DATE NOT NULL, visits ARRAY<STRUCT<began DATETIME>>, rate FLOAT64, total NUMERIC)
      PARTITION BY day;
    INSERT $ds.kept (day, visits, rate, total) VALUES (DATE '2026-01-10', [STRUCT(DATETIME '2026-01-10 23:30:00')],
      0.1234567890123, NUMERIC '12345678901234567890.123456789');
    CREATE VIEW $ds.shown AS SELECT CAST(visits[OFFSET(0)].began AS STRING) AS began,
      rate = 0.1234567890123 AS rate_kept, CAST(total AS STRING) AS total FROM $ds.kept" >/dev/null &&
    bqflat run --mode backup && echo made
}

# restore FLAG...: prints what the view shows afterwards, and when the table expires.
restore() {
  execute "DROP VIEW IF EXISTS $ds.shown; DELETE FROM $ds.kept WHERE TRUE" >/dev/null &&
    bqflat restore kept shown --backup latest --in-place "$@" &&
    echo "$(rows "SELECT began, rate_kept, total FROM $ds.shown"), expires $(api GET "datasets/$dataset/tables/kept" | jq -r .expirationTime)"
}

clean_up() {
  local id
  rm -rf "$work"
  for id in "$dataset" "${dataset}_backups"; do
    api GET "datasets/$id" >/dev/null 2>&1 || [[ $id == "$dataset" ]] || continue
    api DELETE "datasets/$id?deleteContents=true" >/dev/null || echo "Delete the dataset $id yourself." >&2
  done
}

# call_function PATH CURL_ARG...: prints the reply, then its status code.
call_function() {
  local url identity
  url=$(describe_service refresh status.url) &&
    identity=$(gcloud auth print-identity-token) &&
    request "$identity" --max-time 1800 --write-out ' HTTP %{http_code}' "${@:2}" "$url$1"
}

# describe_service SUFFIX FIELD
describe_service() {
  gcloud run services describe "$name-$1" --project="$project" --region="$region" --format="value($2)"
}

# Prints the status code that the pages give someone who has not signed in, and who answered.
visit_pages() {
  local headers
  headers=$(curl --silent --show-error --max-time 60 --output /dev/null --dump-header - \
    --header 'X-Goog-Iap-Jwt-Assertion: not.signed.atall' "$1/") || return
  awk 'NR == 1 { code = $2 } tolower($1) == "x-goog-iap-generated-response:" { by = " by IAP" } END { print code by }' \
    <<<"$headers"
}

api POST datasets "$(jq -n --arg project "$project" --arg id "$dataset" --arg location "$location" \
  '{datasetReference: {projectId: $project, datasetId: $id}, location: $location}')" >/dev/null || die "Could not create a dataset in $project."
trap clean_up EXIT

expect "a procedure's last SELECT is the CALL's result" 'last 7' last_select
expect "the partition filter prunes through a table function and a view with a window" pruned pruning
expect "in a transaction, deleting partitions, counting and truncating are free" '2 1, billed 0' free_delete
expect "a patch takes a table's clustering off" '?"sorted",null?' uncluster
expect "of two transactions that MERGE one table, one is aborted" '*Transaction is aborted due to concurrent update*committed: 8' rivals
expect "temporary functions and labelled blocks work in a procedure's transaction" 42 blocks
expect "a routine's body and description come back as written" unchanged definition
expect "an error's line is counted from the procedure's BEGIN" "*on purpose* at [[]$project.$dataset.fails:3:3]*" position
expect "a backup is made" made back_up
restored='2026-01-10 23:30:00 true 12345678901234567890.123456789, expires null'
expect "a table and a view are restored from it, and do not expire with it" "$restored" restore
[[ -z $folder ]] || expect "they are restored from the export" "$restored" restore --from-export
ask "--max-bytes caps" cap_scope
ask "a snapshot has a row that was just streamed" streamed_snapshot
ask "a dropped column's name can be used again at once" column_again
if $with_function; then
  expect "the function answers /health" '* HTTP 200' call_function /health
  expect "the function runs a refresh" '*"run_id"* HTTP 200' call_function / --data '{"mode":"incremental"}'
  # Not a failure: a step has no row counts, and an idle run has nothing to count.
  jq -r '.tables[]? | select(.status == "refreshed") | "note  \(.table): " + if has("rows_inserted") then "row counts came back"
    else "no row counts. For a hand-written procedure, the runner needs bigquery.jobs.list" end' <<<"${got% HTTP *}" 2>/dev/null || true
fi
if { $with_function || [[ $token != none ]]; } && pages=$(describe_service pages status.url 2>/dev/null); then
  expect "Identity-Aware Proxy turns a stranger away from the pages" '[34]0[123] by IAP' visit_pages "$pages"
  echo "note  open $pages as a viewer. The status means that the signed header's issuer and audience are as assumed"
fi

((failures == 0)) || { echo "$failures failed." && exit 1; }
echo "All passed."
