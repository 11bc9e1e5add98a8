package gittest

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"path"
)

// LFSFilter is the git configuration that `git lfs install` writes.
const LFSFilter = "[filter \"lfs\"]\nclean = git-lfs clean -- %f\nprocess = git-lfs filter-process\nrequired\n"

// ServeLFS commits data/model.bin as a pointer to content, and serves that by the LFS batch API, as the server's fault.
func (f *Fixture) ServeLFS(repo, content string) {
	oid, size := fmt.Sprintf("%x", sha256.Sum256([]byte(content))), len(content)
	f.Push(repo, Commit{Files: Files{
		"data/.gitattributes": "*.bin filter=lfs -text\n",
		"data/model.bin":      fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", oid, size),
	}})
	f.SetFault(func(w http.ResponseWriter, req *http.Request, git http.Handler) {
		const batch = `{"objects": [{"oid": %q, "size": %d, "actions": {"download": {"href": "%s/%[1]s"}}}]}`
		switch path.Base(req.URL.Path) {
		case "batch":
			w.Header().Set("Content-Type", "application/vnd.git-lfs+json")
			_, _ = fmt.Fprintf(w, batch, oid, size, f.URL) // the client reports a short answer
		case oid:
			_, _ = fmt.Fprint(w, content)
		default:
			git.ServeHTTP(w, req)
		}
	})
}
