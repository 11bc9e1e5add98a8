package httpapi

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/registry/internal/problem"
	"github.com/skilldriver/skilldriver/skills"
)

const (
	problemType = "application/problem+json"
	maxDetails  = 5
)

// failure is a problem document as huma wants a handler's error.
type failure struct{ client.Problem }

func (f failure) Error() string           { return f.Detail }
func (f failure) GetStatus() int          { return f.Status }
func (failure) ContentType(string) string { return problemType }

func (f failure) GetHeaders() http.Header {
	switch f.Status {
	case http.StatusUnauthorized:
		return http.Header{"Www-Authenticate": {"Bearer"}}
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return http.Header{"Retry-After": {"1"}}
	}
	return nil
}

func (a *API) failure(ctx context.Context, err error) failure {
	return failure{problem.Of(ctx, a.Log, err)}
}

// refuse answers with an error outside a handler.
func (a *API) refuse(w http.ResponseWriter, r *http.Request, err error) {
	f := a.failure(r.Context(), err)
	a.Log.DebugContext(r.Context(), "a request was refused", "route", r.Pattern, "code", f.Code, "remote", r.RemoteAddr)
	for name, values := range f.GetHeaders() {
		w.Header()[name] = values
	}
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(f.Status)
	_ = json.NewEncoder(w).Encode(f) // it fails only if the caller has gone
}

// withCode turns huma's own errors, which are about the input, into problems with a code.
// It drops the values that they quote, which can be megabytes.
func withCode(_ huma.Context, _ string, body any) (any, error) {
	model, ok := body.(*huma.ErrorModel)
	if !ok {
		return body, nil
	}
	code := skills.CodeInvalidParameter
	switch {
	case model.Status == http.StatusRequestEntityTooLarge:
		code = skills.CodeTooLarge
	case model.Status == http.StatusUnsupportedMediaType:
		return problem.New(model.Status, code, "send the body as application/json"), nil
	case model.Status >= http.StatusInternalServerError:
		code = skills.CodeInternal
	}
	var details []string
	for _, e := range model.Errors[:min(len(model.Errors), maxDetails)] {
		if e != nil {
			details = append(details, strings.TrimPrefix(fmt.Sprintf("%.100s: %.200s", e.Location, e.Message), ": "))
		}
	}
	if len(details) == 0 {
		return problem.New(model.Status, code, model.Detail), nil
	}
	return problem.New(model.Status, code, strings.Join(details, "; ")), nil
}
