package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/skilldriver/skilldriver/bench/internal/corpus"
	"github.com/skilldriver/skilldriver/bench/internal/measure"
	"github.com/skilldriver/skilldriver/feed"
)

const (
	feedSkillSize = 4000
	feedPageSize  = 500
)

// recordedFeed serves a subscription from pages that are already encoded, so
// that it takes little from the cores that it shares with the catalog. A page's
// version is its index plus one.
type recordedFeed struct {
	*httptest.Server
	corpus.Corpus

	mu    sync.Mutex
	pages [][]byte
}

func newRecordedFeed(skills int) (*recordedFeed, error) {
	f := &recordedFeed{Corpus: corpus.Generate(skills, feedSkillSize), pages: make([][]byte, (skills-1)/feedPageSize+1)}
	workers := runtime.NumCPU()
	_, err := measure.InParallel(workers, func(worker int) (err error) {
		for p := worker; p < len(f.pages) && err == nil; p += workers {
			var list []feed.Skill
			for i := p * feedPageSize; i < min((p+1)*feedPageSize, skills); i++ {
				list = append(list, feedSkill(f.At(i)))
			}
			f.pages[p], err = json.Marshal(list)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	routes := http.NewServeMux()
	routes.HandleFunc(feed.SkillsPath(subscription), f.servePage)
	f.Server = httptest.NewServer(routes)
	return f, nil
}

func feedSkill(s corpus.Skill) feed.Skill {
	return feed.Skill{ID: s.Name, Name: s.Name, Description: s.Description, Kind: "knowledge", Version: "1", UpdatedAt: time.Unix(1.7e9, 0), Content: s.Text}
}

func (f *recordedFeed) servePage(w http.ResponseWriter, r *http.Request) {
	since, _ := strconv.Atoi(r.URL.Query().Get("since_version")) // none is 0
	f.mu.Lock()
	pages := f.pages
	f.mu.Unlock()
	list, version := []byte("[]"), len(pages)
	if since < len(pages) {
		list, version = pages[since], since+1
	}
	fmt.Fprintf(w, `{"active":true,"latest_version":%d,"has_more":%t,"removed_ids":[],"skills":`, version, version < len(pages))
	_, _ = w.Write(list) // the client reports a cut answer
	fmt.Fprint(w, "}")
}

// change publishes a new version of one skill, and returns it.
func (f *recordedFeed) change() (corpus.Skill, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	skill := f.At(len(f.pages) * 7919 % f.Len)
	header := strings.TrimSuffix(skill.Text, skill.Body)
	skill.Body = fmt.Sprintf("Version %d.\n\n%s", len(f.pages), skill.Body)
	skill.Text = header + skill.Body
	page, err := json.Marshal([]feed.Skill{feedSkill(skill)})
	f.pages = append(f.pages, page)
	return skill, err
}
