// Package problem turns errors into what a caller over HTTP is told.
package problem

import (
	"context"
	"errors"
	"log/slog"
	"net/http"

	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/skills"
)

// New returns the problem document for a code.
func New(status int, code skills.Code, detail string) client.Problem {
	return client.Problem{Title: http.StatusText(status), Status: status, Detail: detail, Code: string(code)}
}

// Of describes an error. A failure of the registry itself is logged, and its cause is not told.
func Of(ctx context.Context, log *slog.Logger, err error) client.Problem {
	coded, _ := errors.AsType[*skills.Error](err)
	if coded != nil && statusOf(coded.Code) != 0 {
		return New(statusOf(coded.Code), coded.Code, coded.Message)
	}
	if !errors.Is(ctx.Err(), context.Canceled) { // else the caller has gone
		log.ErrorContext(ctx, "a request failed", "error", err)
	}
	if ctx.Err() != nil || skills.CodeOf(err) == skills.CodeUnavailable {
		return New(http.StatusServiceUnavailable, skills.CodeUnavailable,
			"the registry cannot use its storage now; try again shortly")
	}
	return New(http.StatusInternalServerError, skills.CodeInternal, "the registry failed; its log has the cause")
}

func statusOf(code skills.Code) int {
	switch code {
	case skills.CodeUnauthorized, skills.CodeTokenRevoked:
		return http.StatusUnauthorized
	case skills.CodeForbidden:
		return http.StatusForbidden
	case skills.CodeNotFound, skills.CodeSkillNotFound:
		return http.StatusNotFound
	case skills.CodeConflict:
		return http.StatusConflict
	case skills.CodeTooLarge:
		return http.StatusRequestEntityTooLarge
	case skills.CodeInvalidParameter, skills.CodeInvalidSkill, skills.CodeInvalidArchive,
		skills.CodeInvalidFlowTemplate, skills.CodeLFSPointer, skills.CodeURLRefused, skills.CodeFetchFailed:
		return http.StatusUnprocessableEntity
	case skills.CodeRateLimited:
		return http.StatusTooManyRequests
	}
	return 0
}
