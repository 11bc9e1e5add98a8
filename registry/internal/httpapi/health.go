package httpapi

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

const healthTimeout = time.Second

type health struct {
	Status string `json:"status" enum:"ok"`
}

func (a *API) mountHealth() {
	op := huma.Operation{
		OperationID: "health", Summary: "Answer 200 while the database does, and else 503", Tags: []string{"Operation"},
		Method: http.MethodGet, Path: "/healthz",
	}
	register(a, op, func(ctx context.Context, _ *struct{}) (*health, error) {
		ctx, cancel := context.WithTimeout(ctx, healthTimeout)
		defer cancel()
		err := a.DB.Query(ctx, "", func(tx *store.Tx) error {
			_, err := tx.Version()
			return err
		})
		if err != nil {
			return nil, skills.Errorf(skills.CodeUnavailable, "the health check failed: %w", err)
		}
		return &health{Status: "ok"}, nil
	})
}
