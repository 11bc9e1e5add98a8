// Package starter holds the built-in templates from which a new skill can begin.
package starter

import (
	"embed"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/skills"
)

// Each file is named SLUG-LANGUAGE.md, and that name is the template's id and slug.
//
//go:embed templates/*.md
var files embed.FS

var templates = sync.OnceValue(func() (list []client.Skill) {
	names, _ := fs.Glob(files, "templates/*.md") // the pattern is valid
	for _, name := range names {
		list = append(list, load(name))
	}
	return list
})

// load panics, since the files are part of the program.
func load(name string) client.Skill {
	data, err := files.ReadFile(name)
	if err != nil {
		panic(err)
	}
	id := strings.TrimSuffix(path.Base(name), ".md")
	doc, err := skills.Parse(data, id)
	if err != nil {
		panic(err)
	}
	return client.Skill{
		ID: id, Slug: id, Name: doc.Name, Description: doc.Description, Kind: string(skills.KindKnowledge),
		Tags:    []string{},
		Version: "1", Visibility: "workspace", Access: "read", Template: true,
		Content: doc.Raw, Files: []client.File{{Path: skills.MainFile, Size: int64(len(data))}},
	}
}

// List returns the templates, without their content: in Chinese for any tag of that language,
// and in English otherwise.
func List(locale string) (list []client.Skill) {
	suffix := "-en"
	if language, _, _ := strings.Cut(strings.ReplaceAll(locale, "_", "-"), "-"); strings.EqualFold(language, "zh") {
		suffix = "-zh"
	}
	for _, t := range templates() {
		if strings.HasSuffix(t.ID, suffix) {
			t.Content, t.Files = "", nil
			list = append(list, t)
		}
	}
	return list
}

// Get returns a template with its content. An id without a language means the English one.
func Get(id string) (client.Skill, bool) {
	for _, t := range templates() {
		if t.ID == id || t.ID == id+"-en" {
			return t, true
		}
	}
	return client.Skill{}, false
}
