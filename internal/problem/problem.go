// Package problem has the faults that skilldriver reports: errors with a code,
// and problems, which are faults that were skipped.
package problem

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// Severity tells whether a problem cost the caller something it asked for.
type Severity string

// The severities.
const (
	// SeverityError means that something asked for is missing.
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
)

// Problem is a fault that was skipped, with the spec, repo, path or
// subscription that it concerns.
type Problem struct {
	Code         Code     `json:"code"`
	Severity     Severity `json:"severity"`
	Message      string   `json:"message"`
	Spec         string   `json:"spec,omitempty"`
	Repo         string   `json:"repo,omitempty"`
	Path         string   `json:"path,omitempty"`
	Line         int      `json:"line,omitempty"`
	Subscription string   `json:"subscription,omitempty"`
}

// String gives the problem on one line, with what it concerns.
func (p Problem) String() string {
	subject := cmp.Or(p.Spec, p.Repo, p.Subscription)
	if p.Path != "" {
		subject = strings.TrimPrefix(p.Repo+":"+p.Path, ":")
		if p.Line > 0 {
			subject += fmt.Sprintf(":%d", p.Line)
		}
	}
	if strings.Contains(p.Message, subject) {
		return fmt.Sprintf("%s: %s", p.Code, p.Message)
	}
	return fmt.Sprintf("%s: %s: %s", p.Code, subject, p.Message)
}

// Error is a failure with a [Code].
type Error struct {
	Code    Code
	Message string
	// Line is the line of the file at fault, counted from 1, or 0.
	Line int

	cause error
}

// Errorf returns an [*Error]. The verb %w wraps, as in [fmt.Errorf].
func Errorf(code Code, format string, args ...any) error {
	cause := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: cause.Error(), cause: cause}
}

// Error gives the code, a colon and the message.
func (e *Error) Error() string { return string(e.Code) + ": " + e.Message }

// Unwrap returns what [Errorf] wrapped.
func (e *Error) Unwrap() error { return e.cause }

// CodeOf returns the code of the first [*Error] in err's chain, or
// [Internal] if there is none.
func CodeOf(err error) Code {
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded.Code
	}
	return Internal
}

// Of describes err as a problem. An [*Error] keeps its own code; any
// other error gets the code given.
func Of(err error, code Code, severity Severity) Problem {
	if coded, ok := errors.AsType[*Error](err); ok {
		return Problem{Code: coded.Code, Severity: severity, Message: coded.Message, Line: coded.Line}
	}
	return Problem{Code: code, Severity: severity, Message: err.Error()}
}
