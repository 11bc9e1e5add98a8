//go:build unix

package proof

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
)

// An mcpClient speaks to `skilldriver serve` on stdio.
type mcpClient struct {
	*setup
	requests io.Writer
	answers  *json.Decoder
	lastID   int
}

func (s *setup) checkMCP(config string, want model) {
	server := s.command("serve", "--config", config)
	requests, err := server.StdinPipe()
	must(s.t, err)
	answers, err := server.StdoutPipe()
	must(s.t, err)
	must(s.t, server.Start())
	defer func() {
		requests.Close()
		if err := server.Wait(); (err != nil) != want.fails {
			s.t.Errorf("serve ended with %v; that it should fail is %t\n%s", err, want.fails, server.Stderr)
		}
	}()
	if want.fails {
		_, _ = io.Copy(io.Discard, answers) // until the server gives up by itself
		return
	}
	c := &mcpClient{setup: s, requests: requests, answers: json.NewDecoder(answers)}
	request[struct{}](c, "initialize",
		`{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"proof","version":"1"}}`)
	s.compare("the tools", c.throughTools(want), want.listing())
	s.compare("the extension", c.throughExtension(), want.listing())
}

func request[Result any](c *mcpClient, method, params string) Result {
	c.lastID++
	_, err := fmt.Fprintf(c.requests, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", c.lastID, method, params)
	must(c.t, err)
	for {
		var answer struct {
			ID     int
			Error  json.RawMessage
			Result Result
		}
		must(c.t, c.answers.Decode(&answer))
		if answer.Error != nil {
			c.t.Fatalf("%s %s: %s", method, params, answer.Error)
		}
		if answer.ID == c.lastID {
			return answer.Result
		}
	}
}

func (c *mcpClient) call(tool, arguments string, values ...any) (text string, ok bool) {
	result := request[struct {
		Content []struct{ Text string }
		IsError bool
	}](c, "tools/call", fmt.Sprintf(`{"name":%q,"arguments":{%s}}`, tool, fmt.Sprintf(arguments, values...)))
	return result.Content[0].Text, !result.IsError
}

func (c *mcpClient) throughTools(want model) map[string]seenSkill {
	var list struct {
		Skills []struct{ ID, Name, Description string }
	}
	text, _ := c.call("list_skills", "")
	must(c.t, json.Unmarshal([]byte(text), &list))
	all := map[string]seenSkill{}
	for _, skill := range list.Skills {
		byName, _ := c.call("get_skill", `"skill_id":%q`, skill.Name)
		byID, _ := c.call("get_skill", `"skill_id":%q`, skill.ID)
		seen := seenSkill{Wins: byName == byID, Files: map[string]string{"SKILL.md": ""}}
		read := func(name string) (string, bool) {
			return c.call("read_skill_file", `"skill_id":%q,"path":%q`, skill.ID, name)
		}
		for line := range strings.Lines(byID) {
			if name, isFile := strings.CutPrefix(strings.TrimSpace(line), "- "); isFile && !strings.HasPrefix(name, "../") {
				seen.Files[name], _ = read(name)
			}
		}
		for _, name := range forbidden {
			if _, ok := read(name); ok {
				if skill.Name == innerName {
					name = strings.TrimPrefix(name, innerName+"/") // its own file, named from the directory above
				}
				c.checkListed("the tools", seen, name)
			}
		}
		if at := slices.IndexFunc(want.listed, func(o offer) bool { return o.mark == skill.Description }); at >= 0 {
			c.checkDirectory(skill.ID, byID, want.listed[at], want)
		}
		c.see(all, skill.Description, seen)
	}
	return all
}

func (c *mcpClient) throughExtension() map[string]seenSkill {
	list := request[struct {
		Skills []struct {
			URI         string
			Frontmatter struct{ Name, Description string }
			Resources   []struct{ URI string }
		}
	}](c, "skills/list", "{}")
	all := map[string]seenSkill{}
	for _, skill := range list.Skills {
		root := strings.TrimSuffix(skill.URI, "SKILL.md")
		seen := seenSkill{Wins: root == "skill://"+skill.Frontmatter.Name+"/", Files: map[string]string{}}
		for _, file := range skill.Resources {
			content := request[struct {
				Contents []struct{ Text, Blob string }
			}](c, "resources/read", fmt.Sprintf(`{"uri":%q}`, file.URI)).Contents[0]
			blob, err := base64.StdEncoding.DecodeString(content.Blob)
			must(c.t, err)
			seen.Files[strings.TrimPrefix(file.URI, root)] = content.Text + string(blob)
		}
		c.see(all, skill.Frontmatter.Description, seen)
	}
	return all
}
