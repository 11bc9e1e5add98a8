// Package otel turns an agent's start-up steps, and each use of a skill, into OpenTelemetry spans.
// It is a module of its own, so that skilldriver does not link OpenTelemetry.
package otel

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/skilldriver/skilldriver"
	"github.com/skilldriver/skilldriver/driver"
	"github.com/skilldriver/skilldriver/mcpserver"
)

// Start is [skilldriver.Start] under a span, with a child for each step. Afterwards each search, load
// and read is a child of the span in its request's context. It sets cfg.OnStep and cfg.OnUse.
func Start(ctx context.Context, tracer trace.Tracer, cfg skilldriver.Config) (*skilldriver.Agent, error) {
	ctx, start := tracer.Start(ctx, "skilldriver start")
	defer start.End()
	cfg.OnStep, cfg.OnUse = traceSteps(ctx, tracer), traceUses(tracer)
	agent, err := skilldriver.Start(ctx, cfg)
	if err != nil {
		start.SetStatus(codes.Error, err.Error())
	}
	return agent, err
}

func traceSteps(ctx context.Context, tracer trace.Tracer) func(driver.Event) {
	running := map[int]trace.Span{} // it needs no lock, since calls do not overlap
	return func(event driver.Event) {
		span, hasBegun := running[event.Index]
		if !hasBegun {
			subject := attribute.String("skilldriver.subject", event.Step.Subject)
			_, span = tracer.Start(ctx, "skilldriver "+string(event.Step.Kind), trace.WithAttributes(subject))
			running[event.Index] = span
		}
		if event.Detail != "" {
			span.AddEvent(event.Detail)
		}
		if event.Step.Error != "" {
			span.SetStatus(codes.Error, event.Step.Error)
		}
		if event.Step.Done {
			span.End()
			delete(running, event.Index)
		}
	}
}

// traceUses marks the moment of each use. It leaves out a search's query, which is a user's text.
func traceUses(tracer trace.Tracer) func(context.Context, mcpserver.Event) {
	return func(ctx context.Context, event mcpserver.Event) {
		_, span := tracer.Start(ctx, "skilldriver "+string(event.Type))
		defer span.End()
		span.SetAttributes(attribute.String("skilldriver.via", event.Via))
		if skill := event.Skill; skill != nil {
			span.SetAttributes(
				attribute.String("skilldriver.skill.id", skill.ID),
				attribute.String("skilldriver.skill.source", string(skill.Source)),
				attribute.String("skilldriver.skill.commit", skill.Commit),
			)
		}
	}
}
