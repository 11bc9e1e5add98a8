package globalskills

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"
	"testing/fstest"
	"time"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/globalskills/internal/selection"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/freshness"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/skills"
)

// memoryKind is a whole kind of source, with specs such as memory://HOST#SKILL.
// It has no cache, lock or outage code. TestMain wires it in with one line.
type memoryKind struct{}

const memoryScheme = "memory://"

// memoryHosts holds each *memoryHost by its URL.
var memoryHosts sync.Map

func (memoryKind) Recognizes(text string) bool { return strings.HasPrefix(text, memoryScheme) }

func (memoryKind) Parse(text string) (skills.Spec, error) {
	url, skill, ok := strings.Cut(text, "#")
	if !ok {
		skill = "*"
	}
	return skills.Spec{URL: url, Prefix: url + "#", Skill: skill}, nil
}

func (memoryKind) Locate(_ string, spec skills.Spec, _ githost.Config) (source.Location, error) {
	host, ok := memoryHosts.Load(spec.URL)
	if !ok {
		return source.Location{}, errors.New("no such host")
	}
	open := func(settings source.Settings) source.Fetcher { return memoryFetcher{host.(*memoryHost), settings} }
	return source.Location{Name: strings.TrimPrefix(spec.URL, memoryScheme), URL: spec.URL, Key: spec.URL, Open: open}, nil
}

func (memoryKind) CheckRevision(id string) error {
	_, err := strconv.Atoi(id)
	return err
}

func (memoryKind) Noun() string                      { return "shelf" }
func (memoryKind) DescribeRevision(id string) string { return "edition " + id }

type memoryFetcher struct {
	host *memoryHost
	source.Settings
}

func (memoryFetcher) IsLocal() bool { return false }
func (memoryFetcher) Close()        {}

func (f memoryFetcher) Credential(ctx context.Context) string {
	token, _ := f.Host.Token(ctx, githost.Repo{})
	return token
}

func (f memoryFetcher) CheckAccess(ctx context.Context, _ time.Duration) source.Reply {
	f.host.count++
	switch token := f.Credential(ctx); {
	case f.host.down || token == "":
		return source.Reply{Err: errors.New("no answer")}
	case f.host.refused[token]:
		return source.Reply{Outcome: freshness.Refused, Err: errors.New("not for you")}
	}
	return source.Reply{Outcome: freshness.Answered}
}

func (f memoryFetcher) Latest(ctx context.Context, _ []source.Revision, _ time.Duration) (source.Revision, source.Reply) {
	reply := f.CheckAccess(ctx, 0)
	if reply.Err == nil && f.host.removed {
		reply = source.Reply{Outcome: freshness.Gone, Err: errors.New("removed")}
	}
	return source.Revision{ID: strconv.Itoa(len(f.host.editions) - 1)}, reply
}

func (f memoryFetcher) Fetch(ctx context.Context, query source.Query) (*source.Delivery, source.Reply) {
	if query.CachedOnly {
		return &source.Delivery{}, source.Reply{}
	}
	if reply := f.CheckAccess(ctx, 0); reply.Err != nil {
		return nil, reply
	}
	edition, _ := strconv.Atoi(query.Revision.ID)
	delivery, err := (&selection.Tree{FS: f.host.editions[edition]}).Select(ctx, query)
	if err != nil {
		return nil, source.Reply{Err: err}
	}
	f.host.lastLocators, delivery.Failures = query.Locators, f.host.failures
	for selector := range f.host.failures {
		delete(delivery.Matches, selector)
	}
	for main, skill := range delivery.Skills {
		skill.Locator = fmt.Sprintf("edition-%d/%s", edition, main)
		delivery.Skills[main] = skill
	}
	return delivery, source.Reply{Outcome: freshness.Answered}
}

// A memoryHost is the other end of a memoryFetcher, and a backend.
type memoryHost struct {
	url           string
	editions      []fstest.MapFS
	down, removed bool
	refused       map[string]bool
	failures      map[string]source.Reply
	count         int
	lastLocators  map[string]string
}

func (h *memoryHost) spec(skill string) string        { return h.url + "#" + skill }
func (h *memoryHost) setDown(down bool)               { h.down = down }
func (h *memoryHost) setRefused(token string, b bool) { h.refused[token] = b }
func (h *memoryHost) remove()                         { h.removed = true }
func (h *memoryHost) requestCount() int               { return h.count }

func (h *memoryHost) publish(files gittest.Files) {
	next := fstest.MapFS{}
	if len(h.editions) > 0 {
		maps.Copy(next, h.editions[len(h.editions)-1])
	}
	for name, content := range files {
		next[name] = &fstest.MapFile{Data: []byte(content)}
	}
	h.editions, h.removed = append(h.editions, next), false
}
