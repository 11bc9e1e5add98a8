package mcpserver

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/skilldriver/skilldriver/skills"
)

// The benchmarks' client only writes a request and reads the answer, so that
// its own cost does not hide the server's.

func requestLine(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":{%s%s}}`+"\n", method, modernMeta, params)
}

func callLine(tool, args string) string {
	return requestLine("tools/call", fmt.Sprintf(`,"name":%q,"arguments":%s`, tool, args))
}

func benchStdio(b *testing.B, serve func(context.Context, io.Reader, io.Writer) error, line, want string) {
	pipes := overPipes(b, serve)
	answers := bufio.NewReaderSize(pipes.Reader, 1<<20)
	roundTrip := func() []byte {
		_, err := io.WriteString(pipes.Writer, line)
		check(b, err)
		answer, err := answers.ReadSlice('\n')
		check(b, err)
		return answer
	}
	contains(b, string(roundTrip()), want)
	b.ReportAllocs()
	for b.Loop() {
		roundTrip()
	}
}

func benchHTTP(b *testing.B, handler http.Handler, line, want string) {
	web := httptest.NewServer(handler)
	defer web.Close()
	roundTrip := func(out io.Writer) {
		r, err := http.NewRequestWithContext(b.Context(), http.MethodPost, web.URL, strings.NewReader(line))
		check(b, err)
		r.Header = http.Header{
			"Content-Type": {"application/json"}, "Authorization": {"Bearer " + testToken},
			"Mcp-Protocol-Version": {"2026-07-28"}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {toolGet},
		}
		response, err := web.Client().Do(r)
		check(b, err)
		defer response.Body.Close()
		_, err = io.Copy(out, response.Body)
		check(b, err)
	}
	var first strings.Builder
	roundTrip(&first)
	contains(b, first.String(), want)
	b.ReportAllocs()
	for b.Loop() {
		roundTrip(io.Discard)
	}
}

// BenchmarkGetSkill loads an 8 KB skill with three more files. The floor is a
// bare mcp-go tool that returns the same bytes; the target is twice its time.
func BenchmarkGetSkill(b *testing.B) {
	files := basicSkills()
	files["deploy/SKILL.md"] += strings.Repeat("Run the checks, and read what they print.\n", 195)
	manager := files.manager(b)
	s := newServer(b, Config{Skills: manager})
	text := open(b, Config{Skills: manager}).text(toolGet, `{"skill_id": "deploy"}`)
	bare := server.NewMCPServer("bare", "1")
	bare.AddTool(mcp.NewTool(toolGet), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText(text), nil
	})
	handler, err := s.Handler(HTTPConfig{Token: testToken})
	check(b, err)
	line, want := callLine(toolGet, `{"skill_id":"deploy"}`), "logo.png"

	b.Run("stdio/floor", func(b *testing.B) { benchStdio(b, server.NewStdioServer(bare).Listen, line, want) })
	b.Run("stdio/skilldriver", func(b *testing.B) { benchStdio(b, s.ServeStdio, line, want) })
	b.Run("http/floor", func(b *testing.B) { benchHTTP(b, server.NewStreamableHTTPServer(bare), line, want) })
	b.Run("http/skilldriver", func(b *testing.B) { benchHTTP(b, handler, line, want) })
}

// BenchmarkScale times each kind of request on stdio. The floor of each is the
// same request with 1,000 skills.
func BenchmarkScale(b *testing.B) {
	for _, n := range []int{1000, 100_000} {
		s := newServer(b, Config{Skills: skills.NewManager(skills.NewSet(manySkills(b, n), nil))})
		for _, c := range [][3]string{
			{"handshake", requestLine("server/discover", ""), "too many"},
			{"list", callLine(toolList, `{}`), "next_cursor"},
			{"search", callLine(toolSearch, `{"query":"000777"}`), "skill-000777"},
			{"get", callLine(toolGet, `{"skill_id":"skill-000777"}`), "Steps"},
			{"miss", callLine(toolGet, `{"skill_id":"refunds"}`), "skill_not_found"},
			{"prompts", requestLine("prompts/list", ""), "nextCursor"},
			{"resource", requestLine("resources/read", `,"uri":"skill://skill-000777/SKILL.md"`), "Steps"},
		} {
			b.Run(fmt.Sprintf("%s/%d", c[0], n), func(b *testing.B) { benchStdio(b, s.ServeStdio, c[1], c[2]) })
		}
	}
}

// BenchmarkCrowd fails on any error among 200 HTTP clients during reloads.
func BenchmarkCrowd(b *testing.B) {
	crowd(b, 200, b.N)
	b.ReportMetric(float64(2*200*b.N)/b.Elapsed().Seconds(), "requests/s")
}
