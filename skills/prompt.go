package skills

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"unicode"

	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/internal/validate"
)

// DefaultPromptTokens is the budget of [View.Prompt] when none is given.
const DefaultPromptTokens = 4000

// bytesPerToken errs on the safe side: English takes about four bytes a token,
// and Chinese about three.
const bytesPerToken = 3

// PromptConfig shapes the block that [View.Prompt] renders.
type PromptConfig struct {
	// MaxTokens bounds the block, at three bytes a token. The default is
	// [DefaultPromptTokens].
	MaxTokens int
	// Locations adds the path of each SKILL.md that is on disk, for an agent
	// that reads skills with its own file tool.
	Locations bool
	// Compact writes each skill as "- name: description", which takes about 50 bytes less than its elements.
	Compact bool
	// Omit, if set, leaves out the skills for which it is true, such as those that the model knows of already.
	Omit func(Skill) bool
	// More tells the model how to find what the block has no room for, such as
	// "Call search_skills to find one."
	More string
}

// Prompt renders the view as an <available_skills> block for a system prompt,
// leaving out skills with disable-model-invocation. All text is escaped, and
// the same skills give the same bytes.
//
// It lists every skill or none. To fit the budget it shortens the descriptions,
// then leaves them out, then gives only the number of the view's skills; the
// block says which. That last form is returned even if it is over the budget.
func (v *View) Prompt(cfg PromptConfig) string {
	budget := min(cmp.Or(cfg.MaxTokens, DefaultPromptTokens), 1<<28) * bytesPerToken
	v = v.forModel()
	rooms, shortestEntry := []int{MaxHeaderSize, 240, 160, 80, 0}, len("<skill><name>x</name></skill>\n")
	if cfg.Compact {
		rooms, shortestEntry = []int{MaxHeaderSize, 240, 160, 120, 100, 80, 60, 40, 0}, len("- x\n")
	}
	list, isAll := v.promptSkills(cfg.Omit, budget/shortestEntry)
	if isAll && len(list) == 0 {
		return promptOpen + promptClose
	}
	for _, room := range rooms {
		if block, fits := promptBlock(list, cfg, room, budget); fits && isAll {
			return block
		}
	}
	note := fmt.Sprintf("Skills available: %d. They are too many to list here.", v.Len())
	return promptOpen + promptNote(note, cfg) + promptClose
}

const (
	promptOpen  = "<available_skills>\n"
	promptClose = "</available_skills>"
)

// promptSkills returns the skills that are not omitted, or false if they are more than most.
func (v *View) promptSkills(omit func(Skill) bool, most int) (list []Skill, isAll bool) {
	if omit == nil && v.Len() > most {
		return nil, false
	}
	for skill := range v.All() {
		if omit != nil && omit(skill) {
			continue
		}
		if len(list) == most {
			return nil, false
		}
		list = append(list, skill)
	}
	return list, true
}

// promptBlock lists every skill with at most room characters of description.
func promptBlock(list []Skill, cfg PromptConfig, room, budget int) (block string, fits bool) {
	var b strings.Builder
	b.WriteString(promptOpen)
	if room == 0 {
		b.WriteString(promptNote("Descriptions are left out to save space.", cfg))
	} else if room < MaxHeaderSize {
		b.WriteString(promptNote("Long descriptions are shortened to save space.", cfg))
	}
	for i := range list {
		b.WriteString(promptEntry(&list[i], cfg, room))
		if b.Len() > budget {
			return "", false
		}
	}
	b.WriteString(promptClose)
	return b.String(), b.Len() <= budget
}

func promptEntry(skill *Skill, cfg PromptConfig, room int) string {
	var entry strings.Builder
	add := func(tag, compactForm, value string) {
		if cfg.Compact {
			fmt.Fprintf(&entry, compactForm, promptText(value))
		} else {
			entry.WriteString(promptField(tag, value))
		}
	}
	add("name", "- %s", skill.Name)
	if skill.ShadowedBy != "" {
		add("id", " (id %s)", skill.ID)
	}
	if room > 0 {
		add("description", ": %s", Shorten(skill.Description, room))
	}
	if cfg.Locations && skill.Dir != "" {
		add("location", " (%s)", filepath.Join(skill.Dir, MainFile))
	}
	if cfg.Compact {
		return entry.String() + "\n"
	}
	return "<skill>" + entry.String() + "</skill>\n"
}

func promptNote(note string, cfg PromptConfig) string {
	return promptField("note", note+" "+cfg.More) + "\n"
}

func promptField(tag, value string) string {
	return "<" + tag + ">" + promptText(value) + "</" + tag + ">"
}

// promptText escapes a text and puts it on one line. It drops the characters
// that a person who reviews the prompt could not see.
func promptText(value string) string {
	var b strings.Builder
	visible := validate.Reveal(strings.TrimSpace(strings.Map(asPlainSpace, value)), func(string) string { return "" })
	for _, r := range visible {
		switch {
		case r == '&':
			b.WriteString("&amp;")
		case r == '<':
			b.WriteString("&lt;")
		case r == '>':
			b.WriteString("&gt;")
		case !unicode.Is(unicode.Noncharacter_Code_Point, r):
			b.WriteRune(r)
		}
	}
	return b.String()
}

func asPlainSpace(r rune) rune {
	if unicode.IsSpace(r) {
		return ' '
	}
	return r
}

// Shorten cuts s to at most limit characters, the last of which is then "…".
func Shorten(s string, limit int) string { return text.Shorten(s, limit) }

// forModel returns the same snapshot without what is not offered to the model.
func (v *View) forModel() *View {
	if v.filter.ForModel {
		return v
	}
	narrowed := *v
	narrowed.filter.ForModel = true
	narrowed.mask = sync.OnceValues(narrowed.computeMask)
	return &narrowed
}
