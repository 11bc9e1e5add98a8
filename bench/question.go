package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/bench/internal/corpus"
)

// The tools that every interface has, under some name.
const (
	listTool   = "list_skills"
	searchTool = "search_skills"
	getTool    = "get_skill"
)

// question is a call and what its answer must hold.
type question struct {
	tool string
	args arguments
	// params, if set, makes tool an MCP method that is sent with these.
	params string

	wantTotal int    // if not 0
	wantName  string // among the skills listed, if not ""
	wantText  string
}

// arguments are those of all the tools.
type arguments struct {
	Query   string            `json:"query,omitempty"`
	Limit   int               `json:"limit,omitempty"`
	SkillID string            `json:"skill_id,omitempty"`
	Path    string            `json:"path,omitempty"`
	Params  map[string]string `json:"params,omitempty"`

	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
}

// pageSize is how many skills a listing is asked for, where it has pages.
const pageSize = 50

// listAll wants total skills, and those of the first page to include name.
func listAll(total int, name string) question {
	return question{tool: listTool, args: arguments{Limit: pageSize}, wantTotal: total, wantName: name}
}

// searchFor wants the skill among the first ten.
func searchFor(skill corpus.Skill) question {
	return question{tool: searchTool, args: arguments{Query: skill.Query(), Limit: 10}, wantName: skill.Name}
}

// searchByTask is searchFor with as many more words as a whole task has.
func searchByTask(skill corpus.Skill) question {
	const taskWords = 200
	words := strings.Fields(skill.Description + " " + skill.Body)
	q := searchFor(skill)
	q.args.Query = strings.Join(words[:min(len(words), taskWords)], " ")
	return q
}

func getOf(skill corpus.Skill) question {
	return question{tool: getTool, args: arguments{SkillID: skill.Name}, wantText: skill.Opening()}
}

// each makes a question of each skill.
func each(sample []corpus.Skill, ask func(corpus.Skill) question) []question {
	questions := make([]question, len(sample))
	for i, skill := range sample {
		questions[i] = ask(skill)
	}
	return questions
}

// answer is what an interface returned, and when. Decoding it is not timed.
type answer struct {
	Total  int      `json:"total"`
	Skills []listed `json:"skills"`
	Text   string   `json:"body"`
	// Pending is set when the server has stopped waiting for a slow start.
	Pending []string `json:"pending"`

	sent, received time.Time
}

type listed struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

func (a *answer) decode(text string) error {
	if err := json.Unmarshal([]byte(text), a); err != nil {
		return fmt.Errorf("%w in %.300q", err, text)
	}
	return nil
}

func (q question) check(a answer) error {
	if q.wantTotal > 0 && (a.Total != q.wantTotal || len(a.Skills) == 0) {
		return fmt.Errorf("%s gave %d skills of %d, and there are %d", q.tool, len(a.Skills), a.Total, q.wantTotal)
	}
	if q.wantName != "" && !slices.ContainsFunc(a.Skills, func(s listed) bool { return s.Name == q.wantName }) {
		return fmt.Errorf("%s %q did not give %s: %.300s", q.tool, q.args.Query, q.wantName, fmt.Sprint(a.Skills))
	}
	return contains(a.Text, q.wantText)
}

// session is skilldriver after a start, behind one of its interfaces.
type session interface {
	ask(question) (answer, error)
	close() (usage, error)
}

func askAndCheck(s session, q question) (answer, error) {
	a, err := s.ask(q)
	for err == nil && len(a.Pending) > 0 {
		a, err = s.ask(q)
	}
	if err != nil {
		return a, err
	}
	return a, q.check(a)
}
