//go:build linux

package faults

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"

	"github.com/skilldriver/skilldriver/skills"
)

// An agent is an MCP client of `skilldriver serve` that checks all that it reads.
type agent struct {
	server  *process
	in      io.WriteCloser
	pipe    io.ReadCloser // under out
	out     *json.Decoder
	calls   int
	highest editions
}

type editions map[source]edition

func (m machine) connect(flags string) (*agent, error) { return connectTo(m.command("serve" + flags)) }

func connectTo(server *process) (a *agent, err error) {
	a = &agent{server: server, highest: editions{}}
	a.server.Stdout = nil
	if a.pipe, err = a.server.StdoutPipe(); err != nil {
		return nil, err
	}
	if a.in, err = a.server.StdinPipe(); err != nil {
		return nil, err
	}
	a.out = json.NewDecoder(bufio.NewReader(a.pipe))
	if err := a.server.start(); err != nil {
		return nil, err
	}
	if _, err = a.request("initialize", initializeParams); err != nil {
		return nil, errors.Join(err, a.close())
	}
	return a, nil
}

func (a *agent) close() error { return errors.Join(a.in.Close(), a.server.succeed()) }

// request returns the text of the answer.
func (a *agent) request(method, params string) (string, error) {
	a.calls++
	if _, err := fmt.Fprintf(a.in, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", a.calls, method, params); err != nil {
		return "", err
	}
	for {
		var answer struct {
			ID     int
			Error  json.RawMessage
			Result struct{ Content []struct{ Text string } }
		}
		switch err := a.out.Decode(&answer); {
		case err != nil:
			return "", fmt.Errorf("%s: %w", method, err)
		case answer.Error != nil:
			return "", fmt.Errorf("%s: %s", method, answer.Error)
		case answer.ID != a.calls: // a notification
		case len(answer.Result.Content) == 0:
			return "", nil
		default:
			return answer.Result.Content[0].Text, nil
		}
	}
}

func (a *agent) call(tool, arguments string, values ...any) (string, error) {
	return a.request("tools/call", fmt.Sprintf(`{"name":%q,"arguments":{%s}}`, tool, fmt.Sprintf(arguments, values...)))
}

type listing struct {
	Skills            []skills.Skill
	Problems, Pending json.RawMessage
}

// list waits for the start. It is an error if a source is not there whole in
// one edition, or has gone back to an earlier one.
func (a *agent) list() (list listing, found editions, err error) {
	for pending := true; pending; pending = list.Pending != nil {
		text, err := a.call("list_skills", "")
		if list = (listing{}); err != nil || json.Unmarshal([]byte(text), &list) != nil {
			return list, nil, errors.Join(err, errors.New("list_skills: "+text))
		}
	}
	found, counts := editions{}, map[source]int{}
	for _, skill := range list.Skills {
		e, s := markIn(skill.Description)
		if counts[s]++; e == nothing || counts[s] > 1 && found[s] != e || e < a.highest[s] {
			return list, nil, fmt.Errorf("%q is listed beside %v, after %v", skill.Description, found, a.highest)
		}
		found[s] = e
	}
	for s, count := range counts {
		if count != len(s.names()) {
			return list, nil, fmt.Errorf("%d of the %s skills are listed; problems: %s", count, s, list.Problems)
		}
	}
	maps.Copy(a.highest, found)
	return list, found, nil
}

// read reads every file of every skill. A sync may come between two calls;
// then it starts again.
func (a *agent) read() (editions, error) {
	for {
		list, before, err := a.list()
		if err != nil {
			return nil, err
		}
		for _, skill := range list.Skills {
			err = errors.Join(err, a.compare(skill))
		}
		if _, after, failed := a.list(); failed != nil || maps.Equal(before, after) {
			return before, errors.Join(err, failed)
		}
	}
}

func (a *agent) compare(skill skills.Skill) error {
	e, _ := markIn(skill.Description)
	text, err := a.call("get_skill", `"skill_id":%q`, skill.ID)
	if !strings.Contains(text, e.mark(skill.Name)) || !strings.Contains(text, e.ownFile()) || strings.Count(text, "only-in-") != 1 {
		return errors.Join(err, fmt.Errorf("%q has the instructions and files %q", skill.Description, text))
	}
	for path, want := range e.files(skill.Name) {
		if got, err := a.call("read_skill_file", `"skill_id":%q,"path":%q`, skill.ID, path); got != want {
			return errors.Join(err, fmt.Errorf("%s of %q has %d bytes, not %d: %.200q", path, skill.Description, len(got), len(want), got))
		}
	}
	return nil
}

// readUntil reads all skills over and over, and once more after done is closed.
func (a *agent) readUntil(done <-chan struct{}, s source) error {
	for last := false; !last; {
		select {
		case <-done:
			last = true
		default:
		}
		if got, err := a.read(); err != nil || got[s] == nothing {
			return errors.Join(err, fmt.Errorf("a concurrent reader found %v", got))
		}
	}
	return nil
}
