package outcome

import "net/http"

// Exit codes of the program.
const (
	ExitOK      = 0
	ExitFailed  = 1
	ExitUsage   = 2
	ExitDiffers = 3
)

// Problems lists the run's failure, if any, and then its tables'.
func (o Outcome) Problems() []*Problem {
	var problems []*Problem
	if o.Error != nil {
		problems = append(problems, o.Error)
	}
	for _, t := range o.Tables {
		if t.Error != nil {
			problems = append(problems, t.Error)
		}
	}
	return problems
}

// Verdict is the Status that follows from the outcome's problems.
func (o Outcome) Verdict() Status {
	if len(o.Problems()) > 0 {
		return Failed
	}
	return OK
}

// HTTPStatus is the status of the response. Of several failures, the one with
// the highest status decides.
func (o Outcome) HTTPStatus() int {
	status := http.StatusOK
	for _, p := range o.Problems() {
		status = max(status, p.Kind.HTTPStatus())
	}
	return status
}

// HTTPStatus is the status of a response whose only failure is of this kind.
func (k Kind) HTTPStatus() int {
	switch k {
	case BadRequest:
		return http.StatusBadRequest
	case UnknownTable:
		return http.StatusNotFound
	case NeverLoaded, Conflict, Mismatch:
		return http.StatusConflict
	case BodyTooLarge:
		return http.StatusRequestEntityTooLarge
	case Unavailable, Cancelled:
		return http.StatusServiceUnavailable
	case Timeout:
		return http.StatusGatewayTimeout
	}
	return http.StatusInternalServerError
}

// IsRefusal reports a request that was wrong in itself, so that nothing ran.
func (k Kind) IsRefusal() bool { return k == BadRequest || k == UnknownTable || k == BodyTooLarge }

// ExitCode is the exit code of `bqflat run`.
func (o Outcome) ExitCode() int {
	if o.Error != nil && (o.Error.Kind.IsRefusal() || o.Error.Kind == BadConfig) {
		return ExitUsage
	}
	code := ExitOK
	for _, p := range o.Problems() {
		if p.Kind != Mismatch {
			return ExitFailed
		}
		code = ExitDiffers
	}
	return code
}
