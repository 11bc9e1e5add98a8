package driver

import (
	"log/slog"
	"math"
	"slices"
	"strings"
	"sync"
	"time"
)

// StepKind is a sort of work that a start does.
type StepKind string

// The kinds of step.
const (
	StepSpecs StepKind = "specs" // calling Config.GlobalSkillsFunc
	StepFetch StepKind = "fetch"
	StepClone StepKind = "clone"
	StepScan  StepKind = "scan"
	StepSetup StepKind = "setup"
	StepSync  StepKind = "sync" // preparing one of Config.Sources
)

// Step is one piece of a start. Steps overlap.
type Step struct {
	Kind StepKind `json:"kind"`
	// Subject is the repo or directory, if the step has one.
	Subject string `json:"subject,omitempty"`
	// StartMS counts from the beginning of the start.
	StartMS    float64 `json:"start_ms"`
	DurationMS float64 `json:"duration_ms"`
	Done       bool    `json:"done"`
	Error      string  `json:"error,omitempty"`
}

// String gives the kind and the subject.
func (s Step) String() string { return strings.TrimSpace(string(s.Kind) + " " + s.Subject) }

// Event tells that a step has begun, advanced or ended.
type Event struct {
	// Index identifies the step: it is its place in [Report.Steps].
	Index int
	Step  Step
	// Detail says what a step that has advanced is doing now.
	Detail string
}

// journal records the steps of the start. Those of a refresh are only logged.
type journal struct {
	onEvent func(Event)
	logger  *slog.Logger
	began   time.Time

	mu       sync.Mutex
	steps    []Step
	finished bool
	tookMS   float64
}

func newJournal(cfg Config) *journal {
	return &journal{onEvent: cfg.OnEvent, logger: cfg.Logger, began: time.Now()}
}

func (j *journal) nowMS() float64 { return float64(time.Since(j.began).Microseconds()) / 1000 }

// runningStep is a step between its beginning and its end.
type runningStep struct {
	journal *journal
	event   Event
}

func (j *journal) begin(kind StepKind, subject string) *runningStep {
	j.mu.Lock()
	defer j.mu.Unlock()
	step := Step{Kind: kind, Subject: subject, StartMS: j.nowMS()}
	s := &runningStep{journal: j, event: Event{Index: len(j.steps), Step: step}}
	if !j.finished {
		j.steps = append(j.steps, step)
	}
	s.emit()
	return s
}

func (s *runningStep) advance(detail string) {
	s.journal.mu.Lock()
	defer s.journal.mu.Unlock()
	s.event.Detail = detail
	s.emit()
}

func (s *runningStep) end(err error) {
	s.journal.mu.Lock()
	defer s.journal.mu.Unlock()
	step := &s.event.Step
	s.event.Detail, step.Done = "", true
	step.DurationMS = math.Round((s.journal.nowMS()-step.StartMS)*1000) / 1000
	if err != nil {
		step.Error = err.Error()
	}
	s.journal.logger.Debug("step done", "step", step.String(), "ms", step.DurationMS, "error", step.Error)
	s.emit()
}

func (s *runningStep) emit() {
	if s.journal.finished {
		return
	}
	s.journal.steps[s.event.Index] = s.event.Step
	if s.journal.onEvent != nil {
		s.journal.onEvent(s.event)
	}
}

func (j *journal) finish() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.finished, j.tookMS = true, j.nowMS()
}

func (j *journal) snapshot() (steps []Step, tookMS float64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.steps), j.tookMS
}

func (j *journal) pending() []string {
	steps, _ := j.snapshot()
	var names []string
	for _, step := range steps {
		if !step.Done {
			names = append(names, step.String())
		}
	}
	return names
}
