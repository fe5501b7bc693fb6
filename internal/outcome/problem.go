package outcome

import (
	"fmt"
	"strings"
)

// Kind names a class of problem. Programs match on it, and
// docs/troubleshooting.md has a section for each.
type Kind string

// Kinds of failure.
const (
	BadRequest       Kind = "bad_request"
	BodyTooLarge     Kind = "body_too_large"
	UnknownTable     Kind = "unknown_table"
	BadConfig        Kind = "bad_config"
	NotApplied       Kind = "not_applied"
	MissingProcedure Kind = "missing_procedure"
	NeverLoaded      Kind = "never_loaded"
	Conflict         Kind = "concurrent_transaction"
	AccessDenied     Kind = "access_denied"
	NotFound         Kind = "not_found"
	SchemaChanged    Kind = "schema_changed"
	Timeout          Kind = "timeout"
	Cancelled        Kind = "cancelled"
	ByteCap          Kind = "byte_cap"
	Quota            Kind = "quota_exceeded"
	Unavailable      Kind = "unavailable"
	WrongSource      Kind = "wrong_source"
	RowGuard         Kind = "row_guard"
	CheckFailed      Kind = "check_failed"
	Aborted          Kind = "aborted"
	Mismatch         Kind = "mismatch"
	QueryFailed      Kind = "query_failed"
	BackupDamaged    Kind = "backup_damaged"
	PublishFailed    Kind = "publish_failed"
	Internal         Kind = "internal"
)

// Kinds of warning. CheckFailed is also one, for a check of severity warn.
const (
	ConfigAhead       Kind = "config_ahead"
	DuplicateKey      Kind = "duplicate_key"
	EmptySource       Kind = "empty_source"
	FiguresFailed     Kind = "figures_failed"
	HighCost          Kind = "high_cost"
	NoLongerRefreshed Kind = "no_longer_refreshed"
	RowsChanged       Kind = "rows_changed"
	NotExported       Kind = "not_exported"
	Repaired          Kind = "repaired"
	StateUnreadable   Kind = "alert_state_unreadable"
)

// Problem is a failure or a warning: what happened, and what to do about it.
type Problem struct {
	Kind    Kind   `json:"kind"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
}

func (p *Problem) Error() string { return p.Message }

// Text is the problem as a terminal shows it.
func (p *Problem) Text() string {
	return fmt.Sprintf("%s: %s\nFix: %s\n", p.Kind, strings.TrimSpace(p.Message), p.Fix)
}

// Refusal is the problem of a request that is wrong in itself.
func Refusal(fix, format string, args ...any) *Problem {
	return &Problem{Kind: BadRequest, Message: fmt.Sprintf(format, args...), Fix: fix}
}

// NoSuchPage is the error for an address whose run, table or dashboard does not exist.
type NoSuchPage struct{ *Problem }

func (e NoSuchPage) Unwrap() error { return e.Problem }
