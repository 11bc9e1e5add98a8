// Package web is the page on which humans decide their agents' requests and browse skills.
// It is rendered on the server, and runs no script.
package web

import (
	"bytes"
	"embed"
	"html/template"
	"log/slog"
	"net/http"
	"sync"

	"github.com/dustin/go-humanize"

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
		"ago":  humanize.Time,
		"size": func(n int64) string { return humanize.IBytes(uint64(n)) },
	}
	return template.Must(template.New("").Funcs(functions).ParseFS(assets, "templates/*.html"))
})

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
		"GET /signin": func(v *visit) error {
			return v.render(http.StatusOK, "signin", "Sign in", nil)
		},
		"POST /signin":                 s.signIn,
		"POST /signout":                s.signedIn(s.signOut),
		"GET /{$}":                     s.signedIn(s.pending),
		"GET /history":                 s.signedIn(s.history),
		"POST /approvals/{id}/approve": s.signedIn(s.decide(client.Approved)),
		"POST /approvals/{id}/reject":  s.signedIn(s.decide(client.Rejected)),
		"GET /skills":                  s.signedIn(s.skills),
		"GET /skills/{id}":             s.signedIn(s.skill),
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
			"default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; frame-ancestors 'none'; "+
				"base-uri 'none'")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
		v := &visit{w: w, r: r}
		if err := handle(v); err != nil {
			p := problem.Of(r.Context(), s.Log, err)
			if err := v.render(p.Status, "failure", p.Title, p.Detail); err != nil {
				http.Error(w, p.Detail, p.Status)
			}
		}
	})
}

func (v *visit) render(status int, name, title string, data any) error {
	v.Name, v.Title, v.Data = name, title, data
	var page bytes.Buffer
	if err := templates().ExecuteTemplate(&page, name+".html", v); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = page.WriteTo(v.w) // it fails only if the browser has gone
	return nil
}

func (v *visit) redirect(path string) error {
	http.Redirect(v.w, v.r, path, http.StatusSeeOther)
	return nil
}
