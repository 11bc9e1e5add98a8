package gitwire

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"

	"github.com/skilldriver/skilldriver/internal/giterr"
)

// MaxRefBytes bounds a list of refs, and any other text before a pack.
const MaxRefBytes = 128 << 20

const (
	// delimiter separates the sections of a version 2 message.
	delimiter = "0001"
	agent     = "skilldriver"
)

// An advertisement is what a host says about itself. Version 0 includes all its refs.
type advertisement struct {
	version2 bool
	features []string
	refs     Refs
}

// likelyHost is what nearly every host supports. Assuming it saves the round trip that would ask.
func likelyHost() *advertisement {
	return &advertisement{version2: true, features: []string{"agent", "shallow", "filter"}}
}

func (a *advertisement) has(feature string) bool {
	return slices.ContainsFunc(a.features, func(f string) bool {
		name, _, _ := strings.Cut(f, "=")
		return name == feature
	})
}

// filters reports whether blobs can be left out now and asked for later.
func (a *advertisement) filters() bool {
	return a.has("filter") && (a.version2 || a.has("allow-reachable-sha1-in-want"))
}

// serves reports whether an object may be asked for. In version 0 that takes a ref
// that names it, or a capability; a host may answer any other request with a crash.
func (a *advertisement) serves(id Hash) bool {
	if a.version2 || a.has("allow-reachable-sha1-in-want") || a.has("allow-tip-sha1-in-want") {
		return true
	}
	return slices.ContainsFunc(a.refs, func(ref *Ref) bool { return ref.Object == id || ref.Commit == id })
}

// A lineReader reads the text lines of a response.
type lineReader struct {
	in      *bufio.Reader
	scanner *pktline.Scanner
	read    int
}

func newLineReader(in *bufio.Reader) *lineReader {
	return &lineReader{in: in, scanner: pktline.NewScanner(in)}
}

// next returns the next line without its newline, or "" at the end of a section.
func (r *lineReader) next() (string, error) {
	r.read += len(r.scanner.Bytes()) + len(delimiter)
	if r.read > MaxRefBytes {
		return "", tooLarge("the list of refs", MaxRefBytes)
	}
	if head, _ := r.in.Peek(len(delimiter)); string(head) == delimiter {
		_, err := r.in.Discard(len(delimiter))
		return "", err
	}
	if r.scanner.Scan() {
		return strings.TrimSuffix(string(r.scanner.Bytes()), "\n"), nil
	}
	err := r.scanner.Err()
	if line, ok := errors.AsType[*pktline.ErrorLine](err); ok {
		return "", giterr.HostSaid(line.Text)
	}
	switch {
	case errors.Is(err, pktline.ErrInvalidPktLen):
		return "", fmt.Errorf("%w: its answer is not in git's smart protocol", giterr.ErrRejected)
	case err == nil && r.read == len(delimiter):
		return "", fmt.Errorf("%w: its answer was empty", giterr.ErrRejected)
	case err == nil || errors.Is(err, io.ErrUnexpectedEOF):
		return "", giterr.Transient(errors.New("the answer ends early"))
	}
	return "", err
}

// section passes each line up to the end of the section to visit.
func (r *lineReader) section(visit func(line string) error) error {
	for {
		line, err := r.next()
		if err != nil || line == "" {
			return err
		}
		if err := visit(line); err != nil {
			return err
		}
	}
}

func readAdvertisement(in *bufio.Reader) (*advertisement, error) {
	lines, ad, overHTTP := newLineReader(in), &advertisement{}, false
	visit := func(line string) error {
		if strings.HasPrefix(line, "# service=") {
			overHTTP = true
			return nil
		}
		return ad.addLine(line)
	}
	err := lines.section(visit)
	if err == nil && overHTTP {
		err = lines.section(visit)
	}
	if err == nil && ad.has("object-format") && !slices.Contains(ad.features, "object-format=sha1") {
		err = fmt.Errorf("%w: the repository does not use SHA-1 object ids; use it as an environment repo, with git",
			errors.ErrUnsupported)
	}
	for _, feature := range ad.features {
		branch, isHead := strings.CutPrefix(feature, "symref=HEAD:")
		if isHead && len(ad.refs) > 0 && ad.refs[0].Name == "HEAD" {
			ad.refs[0].Target = branch
		}
	}
	return ad, err
}

func (a *advertisement) addLine(line string) error {
	switch {
	case line == "version 2":
		a.version2 = true
	case a.version2 && strings.HasPrefix(line, "fetch="):
		a.features = append(a.features, strings.Fields(line[len("fetch="):])...)
	case a.version2:
		a.features = append(a.features, line)
	default:
		ref, features, _ := strings.Cut(line, "\x00")
		a.features = append(a.features, strings.Fields(features)...)
		// Other lines, such as "version 1" and "shallow ID", name no ref.
		_ = a.refs.addLine(ref)
	}
	return nil
}
