package report

import (
	"context"
	"net"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	grpcstatus "google.golang.org/grpc/status"

	"github.com/bqflat/bqflat/internal/e2e/rig"
	"github.com/bqflat/bqflat/internal/outcome"
	"github.com/bqflat/bqflat/internal/report/doctor"
	"github.com/bqflat/bqflat/internal/sandbox/faults"
	"github.com/bqflat/bqflat/internal/sandbox/sample"
)

// wantFindings runs doctor and checks its findings, in order. Each is written
// as its kind and then, after bars, parts of its message or fix.
func wantFindings(r *rig.Rig, args []string, want ...string) doctor.Report {
	r.T.Helper()
	report := decode[doctor.Report](r, min(len(want), outcome.ExitFailed), append([]string{"doctor"}, args...)...)
	var gotKinds, wantKinds []string
	for _, f := range report.Findings {
		gotKinds = append(gotKinds, string(f.Kind))
	}
	for _, w := range want {
		wantKinds = append(wantKinds, strings.Split(w, "|")[0])
	}
	if diff := cmp.Diff(wantKinds, gotKinds); diff != "" {
		r.T.Fatalf("findings (-want +got):\n%s\n%s", diff, report)
	}
	for i, f := range report.Findings {
		r.WantText(f.Message+" "+f.Fix, strings.Split(want[i], "|")[1:]...)
		if f.Fix == "" {
			r.T.Errorf("no fix for %s", f.Message)
		}
	}
	return report
}

func deny(r *rig.Rig, match faults.Match, table string) (allow func()) {
	return r.Proxy.On(match, faults.Fail(faults.AccessDenied("Table "+strings.Replace(table, ".", ":", 1), "bigquery.tables.getData")))
}

// dropField takes a field out of the orders' view.
func dropField(r *rig.Rig, field string) {
	r.SQL("CREATE OR REPLACE VIEW `" + orderView + "` AS SELECT * EXCEPT (RecordTime, IsDelete, " + field + ") FROM `" + orderLog + "`")
}

func TestDoctorWorksBeforeApplyAndPassesAHealthyInstall(t *testing.T) {
	r := withOrders(t)
	r.File("totals.sql", "CREATE OR REPLACE TABLE {{dataset}}.totals AS SELECT SUM(quantity) AS units FROM {{dataset}}.items;")
	r.File("twice.sql", "IF full_reload OR start_date < end_date THEN SELECT units * 2 FROM {{dataset}}.totals; END IF;")
	r.Config(itemsConfig + "steps:\n  totals: {file: totals.sql, after: [items]}\n  twice: {file: twice.sql, after: [totals], window: 3d}\n")
	if report := wantFindings(r, nil, "not_applied|create dataset ultracart_flat|bqflat apply"); report.BytesBilled != 10<<20 {
		t.Errorf("billed %d bytes, want one query's minimum", report.BytesBilled)
	}
	r.WantExit(0, "apply")
	wantFindings(r, nil) // the second step's table is not there yet
	r.WantExit(0, "run")

	const tables = "SELECT (SELECT COUNT(*) FROM ultracart_flat.refresh_runs), (SELECT MAX(updated_at) FROM ultracart_flat.load_state)"
	before := r.SQL(tables)
	write(r, order("D", week(3), ago(time.Minute), "d")) // a waiting week is not a missing one
	r.WantText(r.WantExit(0, "doctor"), "No findings. Checking your-project.ultracart_flat billed ", " MiB.")
	r.WantRows(tables, before...)
	if n := len(r.Published()); n != 1 {
		t.Errorf("%d outcomes were published, want only the run's", n)
	}

	r.File("twice.sql", "IF full_reload THEN SELECT unit FROM {{dataset}}.totals; END IF;")
	wantFindings(r, nil, "procedure_differs|bqflat_step_twice", "broken_procedure|The step twice|Unrecognized name: unit")
}

func TestOneFaultHidesNoOther(t *testing.T) {
	r := withOrders(t)
	r.Must(r.Demo.FillCustomers(t.Context(), 3, ago(time.Hour)))
	apply(r, itemsConfig+"  customers: {from: uc_customers, columns: [tax_exempt]}\n")
	write(r, order("A", week(5), ago(time.Hour), "x"))
	r.SQL(`CREATE OR REPLACE PROCEDURE ultracart_flat.refresh_customers(full_reload BOOL) BEGIN SELECT 1; END;
		DELETE FROM ultracart_flat.items WHERE order_id = 'B' OR merchant_item_id = 'q';
		UPDATE ultracart_flat.load_state SET watermark = DATETIME '2999-01-01' WHERE table_name = 'customers'`)
	allow := deny(r, faults.Match{Path: "/tables/uc_customer_streaming"}, customerLog)
	r.Setenv("BQFLAT_TOPIC", "nowhere")
	const (
		topic     = "missing_topic|projects/your-project/topics/nowhere"
		key       = "duplicate_key|2 of 5 rows|(merchant_id, order_id)|sources.uc_orders"
		watermark = "future_watermark|customers is 2999-01-01"
		missing   = "missing_partitions|items lacks|2025-01-12|--mode repair"
		odd       = "odd_partitions|2025-01-19 (1 rows for the source's 2)"
	)
	wantFindings(r, nil, topic, key, "access_denied|ultracart-dw-demo.ultracart_dw_streaming", watermark, missing, odd)
	allow()
	wantFindings(r, nil, topic, key, watermark, "procedure_differs|by hand|refresh_customers", missing, odd)
}

func TestDoctorNamesEachAccessThatIsMissing(t *testing.T) {
	r := withOrders(t)
	write(r, order("A", week(5), ago(time.Hour), "x"))
	r.Config(itemsConfig)
	const notApplied = "not_applied|create dataset"

	allowLog := deny(r, faults.Match{Path: "/tables/uc_order_streaming"}, orderLog)
	wantFindings(r, nil, "access_denied|ultracart_dw_streaming", "duplicate_key", notApplied)
	allowView := deny(r, faults.Match{Body: "ultracart_dw.uc_orders"}, orderView) // it can be described, but not queried
	wantFindings(r, nil, "access_denied|ultracart_dw.uc_orders|UltraCart's user configuration", "access_denied|ultracart_dw_streaming", notApplied)
	allowLog()
	allowView()

	r.Proxy.On(faults.Match{Method: "POST", Path: "/jobs"}, faults.Fail(faults.Error{
		Status: 403, Reason: "accessDenied", Message: "Access Denied: Project your-project: User does not have bigquery.jobs.create permission in project your-project.",
	}))
	wantFindings(r, nil, "access_denied|roles/bigquery.jobUser", notApplied)
}

func TestDoctorNamesTheWrongLocation(t *testing.T) {
	r := withOrders(t)
	r.Config(itemsConfig)
	dataset := r.BQ.Query("CREATE SCHEMA ultracart_flat OPTIONS (location = 'EU')")
	dataset.Location = "EU"
	_, err := dataset.Read(t.Context())
	r.Must(err)
	wantFindings(r, nil, "wrong_location|ultracart_flat is in EU, and jobs run in US", "not_applied|create table items")
	wantFindings(r, []string{"--location", "EU"}, "wrong_location|ultracart_dw is in US", "wrong_location|ultracart_dw_streaming is in US")
}

func TestDoctorTellsAFieldThatHasGoneFromAMistake(t *testing.T) {
	r := withOrders(t)
	const listed = "merchant: DEMO\ntables:\n  orders: {from: uc_orders, columns: [current_stage]}\n"
	apply(r, listed)
	r.Config(strings.Replace(listed, "current_stage", "current_stag", 1))
	wantFindings(r, nil, "bad_config|bqflat.yaml:3|current_stage")
	r.Config(strings.Replace(listed, "current_stage", "current_stage, currency_code", 1))
	wantFindings(r, nil, "procedure_differs|bqflat_load_uc_orders", "not_applied|alter table orders")

	r.Config(listed + "colour: red\n")
	r.Setenv("BQFLAT_TOPIC", "nowhere")
	r.WantText(r.WantExit(outcome.ExitUsage, "doctor"), "bad_config", "colour", "missing_topic")
	r.Setenv("BQFLAT_TOPIC", "")

	r.Config(listed)
	dropField(r, "current_stage")
	wantFindings(r, nil, "schema_changed|bqflat.yaml:3|current_stage")
	r.Setenv("BQFLAT_CONFIG", "")
	wantFindings(r, nil, "broken_procedure|The SELECT of orders|current_stage")
}

func TestDoctorSeesAFieldGoFromUnderAWildcard(t *testing.T) {
	r := withOrders(t)
	apply(r, "merchant: DEMO\ntables:\n  orders: {from: uc_orders}\n")
	dropField(r, "current_stage")
	wantFindings(r, nil, "not_applied|current_stage|--drop-columns", "procedure_differs", "broken_procedure|current_stage")
}

func TestDoctorChecksHandWrittenProceduresWithoutAConfig(t *testing.T) {
	r := withOrders(t)
	wantFindings(r, nil, "not_found|your-project.ultracart_flat does not exist")
	r.SQL("CREATE SCHEMA ultracart_flat")
	wantFindings(r, nil, "missing_procedure")
	r.SQL(handWritten)
	wantFindings(r, nil, "never_loaded|bqflat run stages --mode full")
	r.WantExit(0, "run", "--mode", "full")
	r.SQL("CREATE PROCEDURE ultracart_flat.refresh_bare() BEGIN SELECT 1; END")
	r.WantText(wantFindings(r, nil).String(), "refresh_bare is never run", "refresh_bare(full_reload BOOL)")

	r.SQL("UPDATE ultracart_flat.load_state SET watermark = DATETIME '2999-01-01' WHERE TRUE")
	fix := wantFindings(r, nil, "future_watermark|stages").Findings[0].Fix
	r.SQL(fix[strings.Index(fix, "UPDATE"):])
	allow := deny(r, faults.Match{Path: "/tables/uc_order_streaming"}, orderLog)
	wantFindings(r, nil, "access_denied|ultracart_dw_streaming")
	allow()

	write(r, order("A", week(5), ago(time.Hour), "x"))
	dropField(r, "current_stage")
	wantFindings(r, nil, "duplicate_key", "broken_procedure|refresh_stages|Unrecognized name: current_stage")
	r.WantRows("SELECT COUNT(*) FROM ultracart_flat.stages", "4") // its DELETE was only compiled
}

func TestDoctorSendsAParentToTheLinkedViewAndPricesIt(t *testing.T) {
	r := withOrders(t)
	r.Warehouse(sample.Options{Merchant: "NEW"})
	r.Warehouse(sample.Options{Merchant: "MUM"})
	r.Must(r.Warehouse(sample.Options{Merchant: "MUM", Linked: true}).Fill(t.Context(), 20, ago(time.Hour)))
	apply(r, "dataset: flat_{{merchant}}\nmerchants: [DEMO, NEW, MUM]"+itemsTable)
	report := wantFindings(r, nil, "empty_source|ultracart-dw-new|if it is new", "empty_source|This is a parent account|warehouse: ultracart_dw_linked")
	r.WantText(report.String(), "empty_source (flat_new)", "empty_source (flat_mum)", "Findings: 2.")
	wantFindings(r, []string{"--merchant", "demo"})

	apply(r, "merchant: MUM\nwarehouse: ultracart_dw_linked"+itemsTable)
	// 730 runs of 10 MiB, and four times as many.
	wantFindings(r, nil, "no_pruning|ultracart_dw_linked.uc_orders|every 1h|7.1 GiB a month: $0.04|`merchants`")
	wantFindings(r, []string{"--interval", "15m"}, "no_pruning|every 15m|28 GiB a month: $0.17")
	r.WantText(r.WantExit(outcome.ExitUsage, "doctor", "--interval", "0s"), "a minute or more")
}

func TestDoctorNamesPartitionsThatDefeatTheirPurpose(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.SQL(`CREATE SCHEMA raw;
		CREATE TABLE raw.plain AS SELECT n AS id, DATETIME '2025-01-01' AS RecordTime, FALSE AS IsDelete FROM UNNEST(GENERATE_ARRAY(1, 10000)) AS n;
		CREATE TABLE raw.undated PARTITION BY partition_date AS SELECT *, IF(id < 10, DATE '2025-01-05', NULL) AS partition_date FROM raw.plain;
		CREATE TABLE raw.daily AS SELECT *, DATE '2000-01-01' + MOD(id, 4001) AS partition_date FROM raw.plain;
		CREATE TABLE raw.wide AS SELECT *, MOD(id, 10) AS partition_oid, '` + strings.Repeat("x", 1100) + `' AS padding FROM raw.plain`)
	r.Config(`
sources:
  plain: {table: raw.plain, key: [id], log: plain}
  undated: {table: raw.undated, key: [id], log: undated}
  daily: {table: raw.daily, key: [id], log: daily}
  wide: {table: raw.wide, key: [id], log: wide}
tables: {a: {from: plain}, b: {from: undated}, c: {from: daily}, d: {from: wide}}
`)
	wantFindings(r, nil, "uneven_partitions|raw.plain has no partition column", "uneven_partitions|9991 of 10000 rows have the partition_date NULL",
		"uneven_partitions|4001 values|MONTH", "no_pruning|raw.daily", "no_pruning|partition_oid does not prune your-project.raw.wide", "not_applied")
}

func TestDoctorChecksCursorSourcesAndCompanies(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.SQL(`CREATE SCHEMA raw;
		CREATE TABLE raw.costs AS SELECT 1 AS id, TIMESTAMP '2025-01-01' AS updated_at, 5 AS cost UNION ALL SELECT 1, TIMESTAMP '2025-01-02', 6;
		CREATE TABLE raw.processes AS SELECT 'scores' AS process_name, 'acme' AS company,
			'{"Costs": "your-project.raw.costs"}' AS source_tables, '{}' AS source_where_clauses, '{}' AS target_tables`)
	r.File("scores.sql", "SELECT SUM(cost) FROM {{source.Costs}};")
	apply(r, `
sources:
  costs: {table: raw.costs, key: [id], cursor: updated_at}
tables:
  costs: {from: costs}
steps:
  scores: {file: scores.sql, for_each: your-project.raw.processes}
`)
	wantFindings(r, nil) // versions of a key are expected here
	r.SQL(`INSERT INTO raw.costs VALUES (1, TIMESTAMP '2025-01-02', 7);
		INSERT INTO raw.processes VALUES ('scores', 'bolt', '{"Costs": "your-project.raw.gone"}', '{}', '{}')`)
	wantFindings(r, nil, "duplicate_key|(id, updated_at)", "broken_procedure|scores for bolt|raw.gone")
}

// publisherOnly is Pub/Sub as an account with only the publisher role sees it.
type publisherOnly struct {
	pubsubpb.UnimplementedPublisherServer
}

func (publisherOnly) GetTopic(context.Context, *pubsubpb.GetTopicRequest) (*pubsubpb.Topic, error) {
	return nil, grpcstatus.Error(codes.PermissionDenied, "User not authorized to perform this action.")
}

func TestATopicThatMayNotBeLookedAtIsNoFault(t *testing.T) {
	r := withOrders(t)
	apply(r, itemsConfig)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.Must(err)
	server := grpc.NewServer()
	pubsubpb.RegisterPublisherServer(server, &publisherOnly{})
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	r.Setenv("PUBSUB_EMULATOR_HOST", listener.Addr().String())
	r.WantText(wantFindings(r, nil).String(), "may not look at the topic")
}

func TestDoctorCountsTheDaysOfAnyPartitionColumn(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.SQL(`CREATE SCHEMA raw;
		CREATE TABLE raw.costs AS SELECT n AS id, DATE '2000-01-01' + n AS day FROM UNNEST(GENERATE_ARRAY(1, 4001)) AS n`)
	r.Config(`
sources:
  costs: {table: raw.costs, key: [id], cursor: day}
tables:
  costs: {from: costs, partition_by: day}
`)
	wantFindings(r, nil, "uneven_partitions|costs would have 4001 days of day|DATE_TRUNC(day, MONTH)", "not_applied")
}

func TestDoctorCountsTheDaysOfAModelOnceItsInputsAreThere(t *testing.T) {
	r := withOrders(t)
	const model = `models:
  calendar:
    partition_by: day
    sql: SELECT DATE '2000-01-01' + n AS day FROM {{dataset}}.items, UNNEST(GENERATE_ARRAY(1, 4001)) AS n -- days
`
	r.Config(itemsConfig + model)
	r.WantText(wantFindings(r, nil, "not_applied").String(), "The partitions of calendar were not counted")

	apply(r, itemsConfig)
	r.Config(itemsConfig + model)
	wantFindings(r, nil, "not_applied", "uneven_partitions|calendar would have 4001 days of day|DATE_TRUNC(day, MONTH)")
}

func TestDoctorFindsThatTheDailyBackupHasStopped(t *testing.T) {
	const pause = 37 * time.Hour
	r := withOrders(t)
	apply(r, itemsConfig+"backup: {keep: 2d}\n")
	wantFindings(r, nil)

	r.Box.Advance(pause)
	wantFindings(r, nil, "no_backup|there is no whole one|--mode backup")
	r.WantExit(0, "run", "--mode", "backup")
	r.Box.Advance(pause)
	wantFindings(r, nil, "no_backup|the last whole one is of|Cloud Scheduler")
	r.WantExit(0, "run", "--mode", "backup")
	wantFindings(r, nil)
}
