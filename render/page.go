package render

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/skills"
)

// page is what stands around a skill's instructions.
type page struct {
	skill    skills.Skill
	hasTools bool
	body     string
	at       layout
	// unfilled has the meaning of each variable that stays in the body.
	unfilled map[string]string
	// fault tells why the files could not be listed or copied.
	fault error
}

func (p *page) write(ctx context.Context) string {
	var b strings.Builder
	b.Grow(len(p.body) + 1024)
	fmt.Fprintf(&b, "Skill: %s (id: %s)\n", text.OneLine(p.skill.Name), text.OneLine(p.skill.ID))
	if p.at.dir != "" {
		fmt.Fprintf(&b, "Directory: %s (relative paths in the instructions start here)\n", text.OneLine(p.at.dir))
	}
	if p.at.dir != "" && !p.at.inPlace {
		b.WriteString("It is a temporary copy: run and install there, but save results elsewhere.\n")
	}
	for _, name := range slices.Sorted(maps.Keys(p.unfilled)) {
		fmt.Fprintf(&b, "In a command to run, the variable %s means %s\n", name, text.OneLine(p.unfilled[name]))
	}
	b.WriteString("\n")
	b.WriteString(p.body)
	b.WriteString("\n")
	if p.skill.Kind == skills.KindFlowTemplate {
		p.describeFlow(ctx, &b)
	}
	p.listFiles(&b)
	return b.String()
}

func (p *page) listFiles(b *strings.Builder) {
	listing, how := p.at.listing, ""
	if p.hasTools {
		how = "; read one with read_skill_file, or run it from the directory"
	}
	if p.fault != nil {
		what := "listed"
		if len(listing.Files) > 0 {
			what = "put on disk"
		}
		fmt.Fprintf(b, "\n---\nThe skill's files cannot be %s: %s\n", what, text.OneLine(p.fault.Error()))
	}
	list := func(title string, files []skillfs.File) {
		fmt.Fprintf(b, "\n---\n%s%s:\n", title, how)
		for _, file := range files {
			if file.Path != skills.MainFile {
				b.WriteString("- " + text.OneLine(file.Path) + "\n")
			}
		}
	}
	if len(listing.Files) > 1 {
		list("Files of this skill", listing.Files)
	}
	if len(listing.Outside) > 0 {
		list("Files that it names outside its directory", listing.Outside)
	}
}

// describeFlow tells the model how to resolve a template.
func (p *page) describeFlow(ctx context.Context, b *strings.Builder) {
	flow, err := skills.LoadFlow(ctx, p.skill.Content)
	if err != nil {
		fmt.Fprintf(b, "\n---\nThe steps of this flow template cannot be read: %s\n", text.OneLine(err.Error()))
		return
	}
	source := skills.FlowFile
	if p.hasTools {
		source = "resolve_flow_template"
	}
	fmt.Fprintf(b, "\n---\nThis is a flow template. Get its steps from %s, then make each call yourself.\n", source)
	fmt.Fprintf(b, "Tools: %s\n", text.OneLine(strings.Join(flow.Tools(), ", ")))
	if len(flow.Parameters) > 0 {
		b.WriteString("Parameters:\n")
	}
	for _, parameter := range flow.Parameters {
		need := "optional"
		if parameter.Default != nil {
			need = "default " + string(parameter.Default)
		} else if parameter.Required {
			need = "required"
		}
		description := strings.Join(strings.Fields(parameter.Description), " ")
		line := fmt.Sprintf("- %s (%s, %s) %s", parameter.Name, cmp.Or(parameter.Type, "any type"), need, description)
		b.WriteString(strings.TrimSpace(line) + "\n")
	}
}
