package gitrelay

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gitremote"
)

// A download is a file of Git LFS that the host has located for an endpoint.
type download struct {
	endpoint *gitremote.Endpoint
	object   gitremote.LFSObject
}

// serveBatch keeps the host's addresses and headers, in which hosts repeat the token, and gives out its own.
func (r *route) serveBatch(w http.ResponseWriter, req *http.Request) {
	var batch gitremote.Batch
	err := json.NewDecoder(http.MaxBytesReader(w, req.Body, maxRequestBytes)).Decode(&batch)
	if err != nil || batch.Operation != "download" {
		refuse(w, req, http.StatusForbidden, "only downloads of Git LFS are relayed")
		return
	}
	endpoint := r.renewed(req.Context())
	var located gitremote.Batch
	err = r.retry(req.Context(), func() (err error) {
		located, err = endpoint.LocateLFS(req.Context(), batch)
		return err
	})
	if err != nil {
		r.fail(w, req, err)
		return
	}
	objects := "http://" + req.Host + strings.TrimSuffix(req.URL.EscapedPath(), "batch")
	for i, object := range located.Objects {
		if own := object.Actions.Download; own != nil {
			r.downloads.Store(object.ID, download{endpoint, object})
			located.Objects[i].Authenticated = true
			located.Objects[i].Actions.Download = &gitremote.LFSDownload{
				URL: objects + url.PathEscape(object.ID), ExpiresIn: own.ExpiresIn, ExpiresAt: own.ExpiresAt,
			}
		}
	}
	w.Header().Set("Content-Type", gitremote.LFSType)
	_ = json.NewEncoder(w).Encode(located) // the child has gone
}

func (r *route) serveObject(w http.ResponseWriter, req *http.Request, id string) {
	stored, found := r.downloads.Load(id)
	if !found {
		refuse(w, req, http.StatusNotFound, "no batch has named this file")
		return
	}
	file := stored.(download)
	resp, err := file.endpoint.DownloadLFS(req.Context(), file.object) // Git LFS repeats it after a failure
	if err != nil {
		r.fail(w, req, err)
		return
	}
	defer resp.Body.Close()
	pass(w, "application/octet-stream", resp.Body)
}
