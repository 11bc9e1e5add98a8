package skills

import "github.com/skilldriver/skilldriver/internal/problem"

// Problem is a fault that was skipped. It has a Code, a Severity and a Message,
// and the Spec, Repo, Path, Line or Subscription that it concerns.
type Problem = problem.Problem

// Severity tells whether a problem cost the caller something it asked for.
type Severity = problem.Severity

// The severities.
const (
	// SeverityError means that something asked for is missing.
	SeverityError   = problem.SeverityError
	SeverityWarning = problem.SeverityWarning
)

// Error is a failure with a Code, a Message and, if a file is at fault, its Line.
type Error = problem.Error

// Errorf returns an [*Error]. The verb %w wraps, as in [fmt.Errorf].
func Errorf(code Code, format string, args ...any) error {
	return problem.Errorf(code, format, args...)
}

// CodeOf returns the code of the first [*Error] in err's chain, or
// [CodeInternal] if there is none.
func CodeOf(err error) Code { return problem.CodeOf(err) }

// ProblemOf describes err as a problem. An [*Error] keeps its own code; any
// other error gets the code given.
func ProblemOf(err error, code Code, severity Severity) Problem {
	return problem.Of(err, code, severity)
}
