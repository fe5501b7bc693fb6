// Package duck runs plans on DuckDB. It writes DuckDB SQL with BigQuery's meaning for a fixed
// list of functions, and refuses every other function by name.
package duck

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"strings"
	"time"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/bqflat/bqflat/internal/sandbox/engine/bq"
	"github.com/bqflat/bqflat/internal/sandbox/engine/plan"
)

// DB is one database in memory.
type DB struct{ pool *sql.DB }

// Open starts an empty database that touches neither files nor the network.
func Open() (*DB, error) {
	// window_self_join evaluates a window's input twice, and loses the rows whose keys come out differently.
	pool, err := sql.Open("duckdb", "?autoinstall_known_extensions=false&autoload_known_extensions=false"+
		"&temp_directory=&disabled_optimizers=window_self_join")
	if err != nil {
		return nil, err
	}
	pool.SetMaxIdleConns(16)
	db := &DB{pool}
	c, err := db.Conn(context.Background())
	if err == nil {
		err = errors.Join(registerGoFunctions(c.conn), c.exec(context.Background(), "CREATE TABLE snapshot (x BOOLEAN)"), c.Close())
	}
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return db, nil
}

// Close frees the database.
func (db *DB) Close() error { return db.pool.Close() }

// Conn is a connection, which has at most one transaction.
type Conn struct{ conn *sql.Conn }

// Conn takes a connection from the pool.
func (db *DB) Conn(ctx context.Context) (*Conn, error) {
	conn, err := db.pool.Conn(ctx)
	return &Conn{conn}, translate(ctx, err)
}

// Close returns the connection, which must have no transaction.
func (c *Conn) Close() error { return c.conn.Close() }

// Begin starts a transaction and takes its snapshot, which DuckDB would put off until the first read.
// Like Commit and Rollback it cannot be cancelled, so the state of the connection is always known.
func (c *Conn) Begin() error { return c.exec(context.Background(), "BEGIN; FROM snapshot") }

// Commit ends the transaction and keeps its changes.
func (c *Conn) Commit() error { return c.exec(context.Background(), "COMMIT") }

// Rollback ends the transaction and drops its changes.
func (c *Conn) Rollback() error { return c.exec(context.Background(), "ROLLBACK") }

// Alive reports whether the transaction can go on. DuckDB aborts it when a statement fails while running.
func (c *Conn) Alive() bool { return c.exec(context.Background(), "SELECT 1") == nil }

// Create makes a table's storage. Each row also records when it was written, and whether it was streamed.
func (c *Conn) Create(ctx context.Context, t *plan.Table) error {
	return c.exec(ctx, "CREATE TABLE "+t.Storage+" ("+columnTypes(t.Schema)+", written TIMESTAMP, streamed BOOLEAN)")
}

// Drop removes a table's storage.
func (c *Conn) Drop(t *plan.Table) error {
	return c.exec(context.Background(), "DROP TABLE IF EXISTS "+t.Storage)
}

// Append adds rows that already fit the table's schema.
func (c *Conn) Append(ctx context.Context, t *plan.Table, rows []bq.Row, at time.Time, streamed bool) error {
	return translate(ctx, c.conn.Raw(func(conn any) error {
		appender, err := duckdb.NewAppenderFromConn(conn.(driver.Conn), "", t.Storage)
		if err != nil {
			return err
		}
		values := append(make([]driver.Value, len(t.Schema)), at, streamed)
		for n := 0; n < len(rows) && err == nil; n++ {
			for i, v := range rows[n] {
				values[i] = encode(v)
			}
			err = appender.AppendRow(values...)
		}
		return errors.Join(err, appender.Close())
	}))
}

// Query runs a query on which plan.Reads has been called.
func (c *Conn) Query(ctx context.Context, q *plan.Query) (rows []bq.Row, err error) {
	defer bq.Catch(&err)
	types := make([]bq.Type, len(q.Columns))
	for i, column := range q.Columns {
		types[i] = column.Type
	}
	return c.query(ctx, newWriter().query(q), types...)
}

func (c *Conn) exec(ctx context.Context, statement string) error {
	_, err := c.affect(ctx, statement)
	return err
}

func (c *Conn) affect(ctx context.Context, statement string) (int64, error) {
	result, err := c.conn.ExecContext(ctx, statement)
	if err != nil {
		return 0, translate(ctx, err)
	}
	return result.RowsAffected()
}

func (c *Conn) query(ctx context.Context, query string, types ...bq.Type) (out []bq.Row, err error) {
	rows, err := c.conn.QueryContext(ctx, query)
	if err != nil {
		return nil, translate(ctx, err)
	}
	raw, targets := make([]any, len(types)), make([]any, len(types))
	for i := range raw {
		targets[i] = &raw[i]
	}
	for err == nil && rows.Next() {
		err = rows.Scan(targets...)
		row := make(bq.Row, len(types))
		for i, t := range types {
			row[i] = decode(raw[i], t)
		}
		out = append(out, row)
	}
	return out, translate(ctx, errors.Join(err, rows.Err(), rows.Close()))
}

// integers runs a query of one row of n integers, of which NULL counts as 0.
func (c *Conn) integers(ctx context.Context, query string, n int) ([]int64, error) {
	rows, err := c.query(ctx, query, make([]bq.Type, n)...)
	if err != nil {
		return nil, err
	}
	out := make([]int64, n)
	for i, v := range rows[0] {
		out[i], _ = v.V.(int64)
	}
	return out, nil
}

// raised marks the start of a message that is already in BigQuery's words.
const raised = "\x01"

// fail returns SQL that raises an error with the value of the SQL message.
func fail(message string) string { return "error(" + quote(raised) + " || " + message + ")" }

var rewordings = [][2]string{
	{"More than one row returned by a subquery", "Scalar subquery produced more than one element"},
	{"of DECIMAL", "numeric overflow"},
	{"Overflow", "Integer Overflow"},
	{"out of range for the destination type INT64", "int64 overflow"},
	{"Like pattern must not end with escape", "LIKE pattern ends with a backslash"},
}

func translate(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if _, message, ok := strings.Cut(err.Error(), raised); ok {
		return bq.Errorf(bq.InvalidQuery, "%s", message)
	}
	message, _, _ := strings.Cut(err.Error(), "\n")
	for _, r := range rewordings {
		if strings.Contains(message, r[0]) {
			return bq.Errorf(bq.InvalidQuery, "%s", r[1])
		}
	}
	return bq.Errorf(bq.InvalidQuery, "The sandbox could not run this statement. DuckDB says: %s", message)
}
