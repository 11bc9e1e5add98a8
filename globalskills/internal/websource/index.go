package websource

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/skilldriver/skilldriver/internal/jsonc"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/internal/weburl"
	"github.com/skilldriver/skilldriver/skills"
)

const (
	schemaV2 = "https://schemas.agentskills.io/discovery/0.2.0/schema.json"

	maxIndexBytes = 8 << 20
	maxEntries    = 10_000
)

// The types of entry. An index of version 0.1 has only typeFiles, and no word for it.
const (
	typeDocument = "skill-md"
	typeArchive  = "archive"
	typeFiles    = "files"
)

// An index is a site's list of skills. Its JSON is the cache's note on a revision, and has no secrets.
type index struct {
	// ID is a hash of the entries. That of the file would change with each new signature in it.
	ID string `json:"id"`
	// Asked is the URL that was asked, and URL the one that answered.
	Asked string `json:"asked"`
	URL   string `json:"url"`
	// IsSigned says that entries have signed URLs, which only a new download can give. ETag is then left out.
	IsSigned bool    `json:"signed,omitempty"`
	ETag     string  `json:"etag,omitempty"`
	Entries  []entry `json:"entries"`
	// Faults tell of the entries that have no name to be asked for by.
	Faults []string `json:"faults,omitempty"`

	// isRevalidated says that the entries come from the cache, and only the ETag from the host.
	isRevalidated bool
}

// An entry says where one skill is.
type entry struct {
	Name string `json:"name"`
	Type string `json:"type,omitempty"`
	// URL is that of the artifact, or of the directory that has the Files.
	URL string `json:"url,omitempty"`
	// Digest is the artifact's. For typeFiles it is that of their tar, once they are downloaded.
	Digest string   `json:"digest,omitempty"`
	Files  []string `json:"files,omitempty"`
	// ETags are those of the downloaded Files.
	ETags []string `json:"etags,omitempty"`
	// Fault says why the entry cannot be used.
	Fault string `json:"fault,omitempty"`
	// Failed says that the revision was delivered without this skill.
	Failed bool `json:"failed,omitempty"`

	signedURL string
}

func (e entry) main() string { return e.Name + "/" + skills.MainFile }

// mainURL is that of the download which has the entry's SKILL.md.
func (e entry) mainURL() string {
	if at := slices.IndexFunc(e.Files, isMainFile); at >= 0 {
		return e.URL + escapePath(e.Files[at])
	}
	return cmp.Or(e.signedURL, e.URL)
}

// find returns the entry of a name, or the zero entry. It accepts a nil index.
func (x *index) find(name string) entry {
	if x != nil {
		if at := slices.IndexFunc(x.Entries, func(e entry) bool { return e.Name == name }); at >= 0 {
			return x.Entries[at]
		}
	}
	return entry{}
}

var errSchema = errors.New("its $schema is not known")

// parseIndex reads either version. A bad entry costs only itself. at is the URL that answered.
func parseIndex(data []byte, at *url.URL) (*index, error) {
	var file struct {
		Schema string            `json:"$schema"`
		Skills []json.RawMessage `json:"skills"`
	}
	err := jsonc.Unmarshal(data, &file)
	if syntax, ok := errors.AsType[*jsonc.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d: %w", syntax.Line, syntax)
	}
	switch {
	case file.Schema != "" && file.Schema != schemaV2:
		return nil, fmt.Errorf("%w: %.200q; this skilldriver reads %s, or none", errSchema, file.Schema, schemaV2)
	case err != nil, file.Skills == nil:
		return nil, errors.New(`it is not an object with a list named "skills"`)
	case len(file.Skills) > maxEntries:
		return nil, fmt.Errorf("it lists more than %d skills", maxEntries)
	}
	x := &index{URL: weburl.Public(at)}
	seen := map[string]bool{}
	for i, raw := range file.Skills {
		e := parseEntry(raw, at, file.Schema != "")
		switch name := skillfs.FoldPath(e.Name); {
		case !isName(e.Name):
			x.Faults = append(x.Faults, fmt.Sprintf(`entry %d of the index has no "name" that can be used`, i+1))
		case seen[name]:
			x.Faults = append(x.Faults, fmt.Sprintf("the index lists %q again in entry %d", e.Name, i+1))
		default:
			x.Entries = append(x.Entries, e)
			seen[name] = true
		}
	}
	summary, err := json.Marshal(index{Entries: x.Entries, Faults: x.Faults})
	x.ID = digestOf(string(summary))
	return x, err
}

// isName accepts more than the specification, as long as it can be a directory's and a spec can name it.
func isName(name string) bool {
	isOdd := func(r rune) bool { return !unicode.IsPrint(r) || strings.ContainsRune(`/\*`, r) }
	return name != "" && len(name) <= skills.MaxNameLength && !strings.ContainsFunc(name, isOdd) &&
		!strings.HasPrefix(name, ".") && skillfs.CheckPath(name+"/"+skills.MainFile) == nil
}

func parseEntry(raw json.RawMessage, at *url.URL, hasSchema bool) entry {
	var fields struct {
		Name   string   `json:"name"`
		Type   string   `json:"type"`
		URL    string   `json:"url"`
		Digest string   `json:"digest"`
		Files  []string `json:"files"`
	}
	err := json.Unmarshal(raw, &fields) // it reads the other fields even if one has the wrong type
	e := entry{Name: strings.TrimSpace(fields.Name), Type: fields.Type}
	e.Digest = strings.ToLower(strings.TrimSpace(fields.Digest))
	wrongType, _ := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case wrongType != nil:
		err = fmt.Errorf("%q has the wrong type", wrongType.Field)
	case !hasSchema && fields.Files != nil:
		e.Type, e.Digest, e.Files = typeFiles, "", fields.Files
		err = e.complete(at, "./"+url.PathEscape(e.Name)+"/")
	case e.Type == typeDocument, e.Type == typeArchive:
		err = e.complete(at, fields.URL)
	case e.Type == "" && !hasSchema:
		err = errors.New(`it has no "files"`)
	default:
		err = fmt.Errorf("its type is %.50q, not %q or %q", e.Type, typeDocument, typeArchive)
	}
	if err != nil {
		return entry{Name: e.Name, Fault: fmt.Sprintf("the index's entry for %.300q cannot be used: %s",
			e.Name, skills.ProblemOf(err, "", "").Message)}
	}
	return e
}

// complete gives an entry its URL, and checks it. base may be nil.
func (e *entry) complete(base *url.URL, rawURL string) error {
	if strings.TrimSpace(rawURL) == "" {
		return errors.New(`it has no "url"`)
	}
	u, err := parseURL(base, rawURL)
	if err != nil {
		return err
	}
	e.URL = weburl.Public(u)
	if weburl.SecretQuery(u) != "" {
		e.signedURL = u.String()
	}
	if e.Type == typeFiles {
		return e.checkFiles()
	}
	if err := checkDigest(e.Digest); err != nil {
		return fmt.Errorf(`its "digest" %w`, err)
	}
	return nil
}

// checkFiles also sorts them, and drops repetitions.
func (e *entry) checkFiles() error {
	if len(e.Files) > skills.MaxSkillFiles {
		return fmt.Errorf("it has more than %d files", skills.MaxSkillFiles)
	}
	for i, name := range e.Files {
		e.Files[i] = strings.TrimPrefix(strings.ReplaceAll(name, `\`, "/"), "./")
	}
	e.Files = slices.Compact(slices.Sorted(slices.Values(e.Files)))
	if !slices.ContainsFunc(e.Files, isMainFile) {
		return fmt.Errorf(`its "files" lack %s`, skills.MainFile)
	}
	return skillfs.CheckPaths(e.Files)
}

func isMainFile(name string) bool { return strings.EqualFold(name, skills.MainFile) }
