package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/internal/retryafter"
	"github.com/skilldriver/skilldriver/skills"
)

const maxProblemBytes = 64 << 10

// StatusError is an answer other than 200 OK. The client's *skills.Error wraps it.
type StatusError struct {
	Status int
	// Code and Detail are those of the registry's problem document, if it sent one.
	Code   skills.Code
	Detail string
	// RetryAfter is how long the registry asks to be left alone.
	RetryAfter time.Duration
}

// Error gives the status, and what to check.
func (e *StatusError) Error() string {
	message := fmt.Sprintf("the registry answered %d %s", e.Status, http.StatusText(e.Status))
	if e.Detail != "" {
		message += fmt.Sprintf(" (%.200q)", e.Detail)
	}
	switch {
	case e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden:
		return message + "; check the token"
	case e.Status == http.StatusNotFound:
		return message + "; check its URL and the subscription's id"
	case e.Status/100 == 3:
		return message + "; redirects are not followed, so give its final URL"
	}
	return message
}

// failure describes an answer other than 200 OK.
func (c *Client) failure(resp *http.Response) error {
	var problem Problem
	_ = json.NewDecoder(io.LimitReader(resp.Body, maxProblemBytes)).Decode(&problem) // else the status must do
	answer := &StatusError{
		Status:     resp.StatusCode,
		Code:       skills.Code(c.redact(problem.Code)),
		Detail:     c.redact(problem.Detail),
		RetryAfter: retryafter.Of(resp.Header),
	}
	if to, err := resp.Location(); err == nil && answer.Detail == "" {
		answer.Detail = c.redact("it redirects to " + to.Scheme + "://" + to.Host)
	}
	err := skills.Errorf(cmp.Or(answer.Code, skills.CodeUnavailable), "%w", answer)
	if coded, ok := errors.AsType[*skills.Error](err); ok && answer.Code != "" {
		coded.Message = answer.Detail // the registry's own words say more than the status
	}
	return err
}

func (c *Client) unreachable(err error) error {
	if errors.Is(err, context.Canceled) {
		return context.Canceled
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return skills.Errorf(skills.CodeUnavailable, "no answer from the registry at %s: %w", c.url, err)
}

func (c *Client) malformed(err error) error {
	return skills.Errorf(skills.CodeUnavailable,
		"%s did not answer as a registry does; its answer is malformed: %.200s",
		c.url, c.redact(err.Error()))
}

// redact removes the token from text that the registry wrote, since errors are logged and stored.
func (c *Client) redact(text string) string {
	const shortestSecret = 4 // a shorter token would match ordinary words
	if len(c.token) < shortestSecret {
		return text
	}
	return strings.ReplaceAll(text, c.token, "[token]")
}
