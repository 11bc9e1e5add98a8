package plugin

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/internal/problem"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// A Kind is a sort of place that a plugin is fetched from.
type Kind string

// The kinds.
const (
	Git     Kind = "git"
	Archive Kind = "archive"
)

// A Source is where a plugin lives, if that is outside its marketplace.
type Source struct {
	Kind Kind `json:"kind"`
	// Address is a URL or, for git, OWNER/REPO. Whoever asks it must first check that it may.
	Address string `json:"address"`
	// Ref is a branch or tag, or "" for the default.
	Ref string `json:"ref,omitempty"`
	// Pin is a commit or an archive's SHA-256, in lower-case hex. It wins against Ref.
	Pin string `json:"pin,omitempty"`
}

// sourceJSON is the "source" of a marketplace's entry.
type sourceJSON struct {
	Kind   string `json:"source"`
	URL    string `json:"url"`
	Repo   string `json:"repo"`
	Path   string `json:"path"`
	Ref    string `json:"ref"`
	SHA    string `json:"sha"`
	SHA256 string `json:"sha256"`
	// malformed keeps a pin of the wrong type from counting as no pin.
	malformed bool
}

// UnmarshalJSON also takes a string: a path, or in Cursor's format a repo's URL.
func (s *sourceJSON) UnmarshalJSON(data []byte) error {
	type object sourceJSON
	var written string
	switch {
	case json.Unmarshal(data, &written) != nil:
		s.malformed = json.Unmarshal(data, (*object)(s)) != nil
	case strings.Contains(written, "://") || strings.HasPrefix(written, "git@"):
		s.Kind, s.URL = "url", written
	case written != "":
		s.Kind, s.Path = "local", written
	}
	return nil
}

// parse returns the source, and the plugin's directory in it or else in the marketplace.
func (s sourceJSON) parse() (source Source, root string, err error) {
	root = withSlashes(s.Path)
	switch s.Kind {
	case "local":
		if skillfs.IsRooted(root) || strings.HasPrefix(root, "~") {
			err = errLocalPath()
		}
	case "github", "url", "git-subdir":
		source = Source{Kind: Git, Address: cmp.Or(s.URL, s.Repo), Ref: s.Ref, Pin: strings.ToLower(s.SHA)}
		err = source.Check()
	case "archive":
		source = Source{Kind: Archive, Address: s.URL, Pin: strings.TrimPrefix(strings.ToLower(s.SHA256), "sha256:")}
		err = source.Check()
	case "":
		err = skipped(`it has no "source" that says where it is`)
	case "command":
		err = skipped(`its source is of the kind "command", and a marketplace may run nothing`)
	default:
		err = skipped("its source is of the kind %.40q, which skilldriver does not fetch; "+
			"it takes a path, github, url, git-subdir and archive", s.Kind)
	}
	if s.malformed {
		err = skipped(`its "source" is neither a path nor an object of strings`)
	}
	if err != nil {
		return Source{}, ".", err
	}
	return source, root, nil
}

// Check accepts a source that is well formed. It does not say that the address may be asked.
func (s Source) Check() error {
	pinKey, pinDigits := "sha", 40
	if s.Kind == Archive {
		pinKey, pinDigits = "sha256", 64
	}
	switch {
	case strings.TrimSpace(s.Address) == "":
		return skipped(`its source has no "url" or "repo"`)
	case gitsyntax.Redact(s.Address) != s.Address:
		return problem.Errorf(problem.SourceDenied, "its URL holds a login, which a marketplace may not give")
	case s.Pin != "" && (len(s.Pin) != pinDigits || !gitsyntax.IsHex(s.Pin)):
		return skipped("its %q is not %d hexadecimal digits", pinKey, pinDigits)
	case s.Pin == "" && s.Ref != "" && gitsyntax.CheckRef(s.Ref) != nil:
		return skipped(`its "ref" is not valid: %v`, gitsyntax.CheckRef(s.Ref))
	}
	return nil
}

func skipped(format string, args ...any) error {
	return problem.Errorf(problem.PluginSkipped, format, args...)
}

func errLocalPath() error {
	return problem.Errorf(problem.SourceDenied, "its path leads out of the repo, which a marketplace may not do")
}
