// Package render gives a skill's text to a model, with its paths and arguments
// filled in, and gives the skill a directory in which its scripts can run.
package render

import (
	"cmp"
	"context"
	"log/slog"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/skilldriver/skilldriver/internal/tempdir"
	"github.com/skilldriver/skilldriver/skills"
)

// Config sets up a [Renderer]. Only Skills is required.
type Config struct {
	// Skills is where the skills come from. A copy is removed when its skill is no longer there.
	Skills *skills.Manager
	// WorkDir is where the agent works, by default the current directory. It fills
	// ${CLAUDE_PROJECT_DIR}, and files that were edited in a copy are kept below it.
	WorkDir string
	// Linger lets the copies outlast Close, for a program that hands its text to
	// an agent and exits. The first renderer after that time removes them.
	Linger time.Duration
	// Logger is told where edits were kept. Nil is silent.
	Logger *slog.Logger
}

// A Renderer holds the directories of one run. A local skill is used where it
// lies. Any other gets a writable copy in the system's temporary directory when
// it is first rendered. It is safe for concurrent use.
type Renderer struct {
	cfg         Config
	unsubscribe func()
	swept       chan struct{}

	outside sync.Map // outsideFiles, by the id of a local skill

	pruning    sync.Mutex // taken before mu
	pruneIsDue atomic.Bool

	mu     sync.Mutex
	temp   *tempdir.Dir
	copies map[copyKey][]*skillCopy
	made   int
	closed bool
}

// New returns a renderer, which the caller must close. In the background it
// removes the copies that killed processes have left, and keeps their edits.
func New(cfg Config) *Renderer {
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	cfg.WorkDir, _ = filepath.Abs(cfg.WorkDir) // without a current directory there is none
	r := &Renderer{cfg: cfg, copies: map[copyKey][]*skillCopy{}, swept: make(chan struct{})}
	r.unsubscribe = cfg.Skills.Subscribe(r.pruneSoon)
	go func() {
		defer close(r.swept)
		tempdir.Sweep(r.rescue)
	}()
	return r
}

// Request says for whom, and with what, a skill is rendered. The zero value is fine.
type Request struct {
	// Arguments, if not nil, fill $ARGUMENTS and the like.
	Arguments *Arguments
	// Caller keeps the copies of one user apart from those of the others.
	Caller string
	// Visible is that of the view's [skills.Filter]. It is asked again, with the
	// manager's rules and the values of the context, for as long as the copy lasts.
	Visible func(*skills.Skill) bool
	// HasTools tells that the reader has the MCP tools, so that the text can point to them.
	HasTools bool
}

// Render returns a skill as a model reads it: where it is, its instructions,
// then a flow's parameters and the names of its files. A fault in those last
// two is told in the text, and does not withhold the rest.
func (r *Renderer) Render(ctx context.Context, skill skills.Skill, request Request) (string, error) {
	doc, err := skill.Content.Document(ctx)
	if err != nil {
		return "", err
	}
	p := page{skill: skill, hasTools: request.HasTools, body: strings.Trim(doc.Body, "\n")}
	if strings.TrimSpace(p.body) == "" {
		p.body = skill.Description
	}
	p.at, p.fault = r.layoutOf(ctx, skill, p.body, request)
	switch skills.CodeOf(p.fault) {
	case skills.CodeSkillNotFound, skills.CodeRepoDenied, skills.CodeFetchFailed:
		return "", p.fault
	}
	if p.at.dir != "" {
		p.body, p.unfilled = p.at.fill(p.body)
	}
	if request.Arguments != nil {
		if p.body, err = request.Arguments.fill(p.body, signatureOf(doc)); err != nil {
			return "", err
		}
	}
	return p.write(ctx), nil
}

// Body returns only a skill's instructions, for a person to read. It makes a copy only to fill in a path.
func (r *Renderer) Body(ctx context.Context, skill skills.Skill) (string, error) {
	doc, err := skill.Content.Document(ctx)
	if err != nil {
		return "", err
	}
	if needsCopy(skill) {
		listing, err := skills.ListFiles(ctx, skill.Content)
		if err != nil || FillPaths(doc.Body, listing, path.Join("/", listing.Dir)) == doc.Body {
			return doc.Body, err
		}
	}
	at, err := r.layoutOf(ctx, skill, doc.Body, Request{})
	if err != nil {
		return "", err
	}
	body, _ := at.fill(doc.Body)
	return body, nil
}

// Dir returns the directory that [Renderer.Render] names.
func (r *Renderer) Dir(ctx context.Context, skill skills.Skill, request Request) (string, error) {
	if !needsCopy(skill) {
		return skill.Dir, nil
	}
	at, err := r.copyOf(ctx, skill, request)
	return at.dir, err
}

// layoutOf gives as much of the layout as it can, also with an error.
func (r *Renderer) layoutOf(
	ctx context.Context, skill skills.Skill, body string, request Request,
) (at layout, err error) {
	if needsCopy(skill) {
		at, err = r.copyOf(ctx, skill, request)
	} else {
		at = layout{dir: skill.Dir, inPlace: true}
		at.listing, err = r.listInPlace(ctx, skill, body)
	}
	at.projectDir = r.cfg.WorkDir
	if at.listing == nil {
		at.listing = &skills.Listing{Dir: "."}
	}
	return at, err
}
