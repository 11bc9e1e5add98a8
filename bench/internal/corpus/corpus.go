// Package corpus gives the benchmark its skills: generated ones with the
// statistics of public skills, or real ones from a folder.
package corpus

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/skilldriver/skilldriver/skills"
)

// Skill is one SKILL.md.
type Skill struct {
	Name, Description, Body string
	// Text is the whole file.
	Text string
}

// Query returns about seven keywords that should find the skill.
func (s Skill) Query() string {
	words := strings.Fields(strings.ReplaceAll(s.Name, "-", " "))
	about := strings.Fields(s.Description)
	return strings.Join(append(words, about[:min(len(about), 5)]...), " ")
}

// Opening returns the start of the body, by which an answer is recognized.
func (s Skill) Opening() string {
	body := strings.TrimSpace(s.Body)
	return body[:min(len(body), 500)]
}

// Corpus is a list of skills with different names. At may make a skill anew on
// each call, and is safe for concurrent use.
type Corpus struct {
	Len int
	At  func(i int) Skill
}

// Sample returns up to n skills from all over the corpus.
func (c Corpus) Sample(n int) []Skill {
	sample := make([]Skill, min(n, c.Len))
	for i := range sample {
		sample[i] = c.At((2*i + 1) * c.Len / (2 * len(sample)))
	}
	return sample
}

// Write puts each skill at dir/NAME/SKILL.md, and returns their total size.
func (c Corpus) Write(dir string) (size int64, err error) {
	for i := range c.Len {
		skill := c.At(i)
		if err := WriteFile(filepath.Join(dir, skill.Name, skills.MainFile), skill.Text); err != nil {
			return 0, err
		}
		size += int64(len(skill.Text))
	}
	return size, nil
}

// WriteFile writes text, and makes the directories above it.
func WriteFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o644)
}

// Read returns the skills below dir that a model may use, the first of each name.
func Read(ctx context.Context, dir string) (Corpus, error) {
	if _, err := os.Stat(dir); err != nil {
		return Corpus{}, err
	}
	var list []Skill
	set := skills.Scan(ctx, skills.ScanConfig{Dir: dir, Layout: skills.Collection})
	for skill := range skills.NewManager(set).View(ctx, skills.Filter{ForModel: true}).All() {
		if skill.ShadowedBy != "" || skill.Name != skills.FoldName(skill.Name) || !fs.ValidPath(skill.Name) {
			continue
		}
		doc, err := skill.Content.Document(ctx)
		if err != nil {
			return Corpus{}, err
		}
		list = append(list, Skill{skill.Name, skill.Description, doc.Body, doc.Raw})
	}
	if len(list) == 0 {
		return Corpus{}, fmt.Errorf("%s holds no %s", dir, skills.MainFile)
	}
	return Corpus{len(list), func(i int) Skill { return list[i] }}, nil
}
