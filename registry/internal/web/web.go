// Package web is the page on which humans review skills and decide their agents' requests.
// It is rendered on the server, and runs no script.
package web

import (
	"bufio"
	"embed"
	"errors"
	"html"
	"html/template"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/skilldriver/skilldriver/internal/validate"
	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/registry/internal/library"
	"github.com/skilldriver/skilldriver/registry/internal/problem"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/registry/internal/throttle"
)

//go:embed templates style.css
var assets embed.FS

var templates = sync.OnceValue(func() *template.Template {
	functions := template.FuncMap{
		"ago":   humanize.Time,
		"size":  func(n int64) string { return humanize.IBytes(uint64(n)) },
		"count": count,
		"comma": humanize.Comma,
	}
	return template.Must(template.New("").Funcs(functions).ParseFS(assets, "templates/*.html"))
})

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

const maxFormBytes = 16 << 10

// Site is the services behind the pages.
type Site struct {
	DB       *store.DB
	Lister   *library.Lister
	Throttle *throttle.Throttle
	Log      *slog.Logger
}

// Mount adds the pages to mux.
func (s *Site) Mount(mux *http.ServeMux) {
	sameOrigin := http.NewCrossOriginProtection()
	for pattern, handle := range map[string]func(*visit) error{
		"GET /signin":                  signInPage,
		"POST /signin":                 s.signIn,
		"POST /signout":                s.signedIn(s.signOut),
		"GET /{$}":                     s.signedIn(s.pending),
		"GET /history":                 s.signedIn(s.decided),
		"GET /approvals/{id}":          s.signedIn(s.request),
		"POST /approvals/{id}/approve": s.signedIn(s.decide(client.Approved)),
		"POST /approvals/{id}/reject":  s.signedIn(s.decide(client.Rejected)),
		"GET /skills":                  s.signedIn(s.skills),
		"GET /deleted":                 s.signedIn(s.deleted),
		"GET /skills/{id}":             s.signedIn(showSkill(s, "skill", readFile)),
		"GET /skills/{id}/download":    s.signedIn(s.download),
		"GET /skills/{id}/history":     s.signedIn(showSkill(s, "revisions", readRevisions)),
		"GET /skills/{id}/diff":        s.signedIn(showSkill(s, "diff", readDiff)),
		"GET /skills/{id}/restore":     s.signedIn(showSkill(s, "restore", readRestore)),
		"POST /skills/{id}/restore":    s.signedIn(s.restore),
		"GET /skills/{id}/usage":       s.signedIn(showSkill(s, "holders", readHolders)),
		"GET /usage":                   s.signedIn(s.usage),
		"GET /agents":                  s.signedIn(s.agents),
	} {
		mux.Handle(pattern, sameOrigin.Handler(s.page(handle)))
	}
	mux.Handle("GET /style.css", http.FileServerFS(assets))
}

// visit is one request. Its exported fields are what a template sees.
type visit struct {
	w       http.ResponseWriter
	r       *http.Request
	session string

	Caller *store.Caller
	CSRF   string
	Title  string
	Name   string
	Data   any
}

func (s *Site) page(handle func(*visit) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy",
			"default-src 'none'; style-src 'self'; img-src 'self' data:; form-action 'self'; frame-ancestors 'none'; "+
				"base-uri 'none'")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
		v := &visit{w: w, r: r}
		err := handle(v)
		if to, isRedirect := errors.AsType[redirect](err); isRedirect {
			http.Redirect(w, r, string(to), http.StatusSeeOther)
		} else if err != nil {
			p := problem.Of(r.Context(), s.Log, err)
			if err := v.render(p.Status, "failure", p.Title, p.Detail); err != nil {
				http.Error(w, p.Detail, p.Status)
			}
		}
	})
}

// redirect, returned as an error, sends the browser to an address on this site.
type redirect string

func (to redirect) Error() string { return "see " + string(to) }

// read runs fn on one snapshot, with the skills as the signed-in human may see them.
func (s *Site) read(v *visit, fn func(*store.Tx, library.Human) error) error {
	return s.DB.Read(v.r.Context(), v.Caller.Workspace.ID, func(tx *store.Tx) error {
		reviewer, err := library.Reviewer(tx, v.Caller)
		if err != nil {
			return err
		}
		return fn(tx, reviewer)
	})
}

// Query returns a parameter of the address.
func (v *visit) Query(name string) string { return v.r.URL.Query().Get(name) }

// number returns a parameter that counts from 1, or 0.
func (v *visit) number(name string) int64 {
	n, _ := strconv.ParseInt(v.r.FormValue(name), 10, 32)
	return max(n, 0)
}

func (v *visit) render(status int, name, title string, data any) error {
	v.Name, v.Title, v.Data = name, title, data
	var page strings.Builder
	if err := templates().ExecuteTemplate(&page, name+".html", v); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	writeRevealed(v.w, page.String())
	return nil
}

// writeRevealed marks the invisible characters in a page's text. It works on the whole page, so
// that no template can forget it. In escaped HTML, every "<" begins a tag.
func writeRevealed(w io.Writer, page string) {
	out := bufio.NewWriter(w) // it fails only if the browser has gone
	defer out.Flush()
	mark := func(shown string) string { return `<mark class="invisible">` + html.EscapeString(shown) + "</mark>" }
	body := strings.Index(page, "<body>")
	_, _ = out.WriteString(page[:body])
	for piece := range strings.SplitAfterSeq(page[body:], ">") {
		text, _, _ := strings.Cut(piece, "<")
		_, _ = out.WriteString(validate.Reveal(text, mark))
		_, _ = out.WriteString(piece[len(text):])
	}
}
