package mcpserver

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/skills"
)

// What the Skills extension asks of a skill.
const (
	extensionMaxFiles       = 512
	extensionMaxSize        = 16 << 20
	extensionMaxName        = 64
	extensionMaxDescription = 1024
)

var extensionName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`) })

func isExtensionName(name string) bool {
	return len(name) <= extensionMaxName && extensionName().MatchString(name)
}

// A skillEntry is a skill as the extension lists it.
type skillEntry struct {
	URI         string          `json:"uri"`
	Frontmatter json.RawMessage `json:"frontmatter"`
	Resources   []fileDigest    `json:"resources"`
}

type fileDigest struct {
	URI    string `json:"uri"`
	Digest string `json:"digest"`
	Size   int    `json:"size"`
}

// CheckExtension tells why the MCP Skills extension cannot express a skill, or
// returns nil if it can. Such a skill stays available through the tools and as
// a prompt.
func CheckExtension(ctx context.Context, skill skills.Skill) error {
	if _, err := newEntry(ctx, skill, rootURI(skill)); err != nil {
		return errors.New(notExpressible(err))
	}
	return nil
}

func notExpressible(reason error) string {
	return "the MCP Skills extension cannot express it, so it is served through the tools only: " +
		skills.ProblemOf(reason, skills.CodeInvalidSkill, skills.SeverityWarning).Message
}

// newEntry hashes the files anew each time, so no edit can leave a digest stale.
func newEntry(ctx context.Context, skill skills.Skill, root string) (skillEntry, error) {
	frontmatter, err := strictFrontmatter(ctx, skill)
	if err != nil {
		return skillEntry{}, err
	}
	files, err := ownFiles(ctx, skill)
	if err != nil {
		return skillEntry{}, err
	}
	if err := checkFiles(files); err != nil {
		return skillEntry{}, err
	}
	e := skillEntry{URI: fileURI(root, skills.MainFile), Frontmatter: frontmatter}
	for _, file := range files {
		if file.Path == skills.MainFile {
			file = ownFile(ctx, skill, file.Path) // as it was scanned
		}
		data, err := readAll(ctx, file)
		if err != nil {
			return skillEntry{}, err
		}
		data = asServed(file.Path, data)
		digest := fmt.Sprintf("sha256:%x", sha256.Sum256(data))
		e.Resources = append(e.Resources, fileDigest{URI: fileURI(root, file.Path), Digest: digest, Size: len(data)})
	}
	return e, nil
}

// asServed returns a file's bytes as resources/read gives them. They are those
// on disk, except for a SKILL.md whose encoding hides its first line from hosts.
func asServed(path string, data []byte) []byte {
	start := string(data[:min(len(data), 5)])
	if path != skills.MainFile || strings.HasPrefix(start, "---\n") || start == "---\r\n" {
		return data
	}
	if decoded, err := text.Decode(string(data)); err == nil {
		return []byte(decoded)
	}
	return data
}

// strictFrontmatter returns what a host will read from SKILL.md, if a host would accept it.
func strictFrontmatter(ctx context.Context, skill skills.Skill) (json.RawMessage, error) {
	if !isExtensionName(skill.Name) {
		return nil, fmt.Errorf("its name must be at most %d lower-case letters, digits and single hyphens",
			extensionMaxName)
	}
	doc, err := skill.Content.Document(ctx)
	if err != nil {
		return nil, err
	}
	frontmatter, err := doc.StrictFrontmatter()
	if err != nil {
		return nil, err
	}
	// A struct would also take "Name" for "name".
	var fields map[string]any
	if err := json.Unmarshal(frontmatter, &fields); err != nil {
		return nil, err
	}
	description, _ := fields["description"].(string)
	switch {
	case fields["name"] != skill.Name:
		return nil, fmt.Errorf("its frontmatter must say `name: %q`", skill.Name)
	case strings.TrimSpace(description) == "":
		return nil, errors.New("its frontmatter needs a description")
	case utf8.RuneCountInString(description) > extensionMaxDescription:
		return nil, fmt.Errorf("its description must be at most %d characters", extensionMaxDescription)
	}
	return frontmatter, nil
}

func checkFiles(files []skillfs.File) error {
	var size int64
	for _, file := range files {
		size += file.Size
		if !utf8.ValidString(file.Path) {
			return fmt.Errorf("the file name %q is not UTF-8", file.Path)
		}
	}
	if len(files) > extensionMaxFiles || size > extensionMaxSize {
		return fmt.Errorf("it has %d files and %d bytes, and hosts need accept only %d files and %d MiB",
			len(files), size, extensionMaxFiles, extensionMaxSize>>20)
	}
	return nil
}
