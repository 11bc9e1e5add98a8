package websource

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/skilldriver/skilldriver/globalskills/internal/selection"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/archive"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/internal/tempfile"
	"github.com/skilldriver/skilldriver/internal/webclient"
	"github.com/skilldriver/skilldriver/skills"
)

const digestPrefix = "sha256:"

func digestOf(text string) string {
	return fmt.Sprintf("%s%x", digestPrefix, sha256.Sum256([]byte(text)))
}

func checkDigest(digest string) error {
	digits, hasPrefix := strings.CutPrefix(digest, digestPrefix)
	if !hasPrefix || len(digits) != 2*sha256.Size || strings.Trim(digits, "0123456789abcdef") != "" {
		return errors.New("must be sha256: and 64 hexadecimal digits")
	}
	return nil
}

// An artifact is the bytes of one download. Whoever gets one closes it.
type artifact struct {
	content *io.SectionReader
	digest  string
	etag    string
	// buffer holds the content, and what is unpacked from it.
	buffer tempfile.Buffer
}

func readArtifact(data io.Reader) (*artifact, error) {
	a, hash := &artifact{}, sha256.New()
	var err error
	if a.content, err = a.buffer.Append(io.TeeReader(data, hash)); err != nil {
		a.close()
		return nil, err
	}
	a.digest = fmt.Sprintf("%s%x", digestPrefix, hash.Sum(nil))
	return a, nil
}

// readAnswer is readArtifact for a file that cannot be HTML.
func readAnswer(asked *url.URL, resp *http.Response, body io.Reader) (*artifact, error) {
	a, err := readArtifact(body)
	if err != nil {
		return nil, err
	}
	head, _ := io.ReadAll(io.LimitReader(a.reader(), 512)) // a failure shows at the next read
	if archive.IsWebPage(head) {
		a.close()
		return nil, webPage(asked, resp)
	}
	a.etag = resp.Header.Get("ETag")
	return a, nil
}

func (a *artifact) reader() io.Reader { return io.NewSectionReader(a.content, 0, a.content.Size()) }

func (a *artifact) unpack() (*archive.FS, error) { return archive.Open(a.content, &a.buffer) }

// selectFrom delivers the skills of an unpacked artifact, and warns of each whose files' names are garbled.
func selectFrom(ctx context.Context, files *archive.FS, name string, query source.Query) (*source.Delivery, error) {
	delivery, err := (&selection.Tree{FS: files, Name: name, Noun: Archive{}.Noun()}).Select(ctx, query)
	if err != nil {
		return nil, err
	}
	for selector, match := range delivery.Matches {
		for _, main := range match.Paths {
			var names []skillfs.File
			for _, file := range delivery.Skills[main].Files {
				names = append(names, skillfs.File{Path: file.Path})
			}
			if err := files.CheckNames(names); err != nil {
				problem := skills.ProblemOf(err, skills.CodeInvalidArchive, skills.SeverityWarning)
				problem.Path = main
				match.Problems = append(match.Problems, problem)
			}
		}
		delivery.Matches[selector] = match
	}
	return delivery, nil
}

// close accepts nil.
func (a *artifact) close() {
	if a != nil {
		a.buffer.Close()
	}
}

// errDigest means that a download is not what its digest promised.
var errDigest = errors.New("the digest is wrong")

// download returns the artifact at a URL if it has the digest, and keeps it in the cache.
func (r *remote) download(
	ctx context.Context, client *webclient.Client, request webclient.Request, digest string,
) (a *artifact, err error) {
	err = r.get(ctx, client, request, func(resp *http.Response) (err error) {
		a, err = readAnswer(request.URL, resp, resp.Body)
		return err
	})
	if err != nil {
		return nil, err
	}
	if a.digest != digest {
		a.close()
		return nil, fmt.Errorf("%w: %.300s has %s, but should have %s",
			errDigest, webclient.Redact(request.URL), a.digest, digest)
	}
	r.store.saveArtifact(ctx, a)
	return a, nil
}
