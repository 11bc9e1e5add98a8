package catalog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/internal/document"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// incoming is a skill of the feed, checked and ready to store.
type incoming struct {
	id     string
	record *record
	// valid is false for a skill of which only the fault is stored.
	valid   bool
	content string
	files   []feed.File
	layout  layout
}

// checkSkill checks one skill. A skill that cannot be served as its publisher
// meant it becomes a problem, and takes its earlier version with it.
func checkSkill(from *feed.Skill) incoming {
	in := incoming{id: from.ID, record: &record{}}
	skill, err := describe(from)
	if err == nil {
		err = checkFiles(from)
	}
	extra := extras{precedence: uint64(max(from.Precedence, 0))}
	if err != nil {
		skill = &skills.Skill{ID: idPrefix + from.ID}
		extra.fault = faultOf(from, "is not served", err)
	} else {
		in.valid, in.content, in.files = true, from.Content, allFiles(from)
		in.layout = layoutOf(from)
		if err := in.addFlow(from, skill); err != nil {
			extra.fault = faultOf(from, "is served without its steps", err)
		}
	}
	in.record.key = sortKey(skill, extra.precedence)
	in.record.summary = string(packSummary(skill, extra))
	return in
}

func faultOf(from *feed.Skill, outcome string, err error) fault {
	problem := skills.ProblemOf(err, skills.CodeInvalidSkill, skills.SeverityWarning)
	message := fmt.Sprintf("the skill %.64q (%q) %s: %.500s", from.Name, idPrefix+from.ID, outcome, problem.Message)
	return fault{problem.Code, message}
}

// describe takes a skill's metadata from the feed, and what that lacks from the
// skill's own frontmatter.
func describe(from *feed.Skill) (*skills.Skill, error) {
	if !slices.Contains([]skills.Kind{"", skills.KindKnowledge, skills.KindFlowTemplate}, skills.Kind(from.Kind)) {
		return nil, fmt.Errorf("its kind is %.64q, and this program knows only knowledge and flow_template",
			from.Kind)
	}
	if strings.ContainsFunc(from.ID, unicode.IsControl) {
		return nil, errors.New("its id holds a control character")
	}
	name := strings.Join(strings.Fields(from.Name), " ")
	doc := &skills.Document{Name: from.ID, Raw: from.Content}
	if strings.TrimSpace(from.Content) != "" {
		var err error
		if doc, err = skills.Parse([]byte(from.Content), cmp.Or(name, from.ID)); err != nil {
			return nil, err
		}
	}
	skill := &skills.Skill{
		ID:           idPrefix + from.ID,
		Name:         cmp.Or(name, doc.Name),
		Description:  cmp.Or(strings.TrimSpace(from.Description), doc.Description),
		Tags:         from.Tags,
		Version:      cmp.Or(from.Version, doc.Version),
		UpdatedAt:    from.UpdatedAt,
		Origin:       skills.Origin{Publisher: from.Source},
		ModelHidden:  doc.ModelHidden || slices.ContainsFunc(from.Files, forbidsImplicitUse),
		PersonHidden: doc.PersonHidden,
	}
	if len(skill.Tags) == 0 {
		skill.Tags = doc.Tags
	}
	return skill, checkSizes(skill, doc)
}

// checkSizes applies the limits of a SKILL.md to the one that readers will get.
// Composing it is slow, so that is skipped far below the limits.
func checkSizes(skill *skills.Skill, doc *skills.Document) error {
	header := len(doc.Raw) - len(doc.Body)
	header += len(skill.Description) + len(skill.Version) + len(skill.Publisher) + len(strings.Join(skill.Tags, ", "))
	farBelowLimits := header < skills.MaxHeaderSize/16 && len(doc.Raw) < skills.MaxDocumentSize/2
	if farBelowLimits && len(skill.Name) <= skills.MaxNameLength {
		return nil
	}
	if len(skill.Version)+len(skill.Publisher) > skills.MaxHeaderSize {
		return skills.Errorf(skills.CodeTooLarge,
			"its version and source are larger than %d KiB", skills.MaxHeaderSize>>10)
	}
	_, err := skills.Parse([]byte(skills.Compose(skill.Name, skill.Description, skill.Tags, doc.Raw)), skill.Name)
	return err
}

// checkFiles refuses files that could not be written below one directory.
func checkFiles(from *feed.Skill) error {
	if len(from.Files) == 0 && from.Outside == nil {
		return nil
	}
	files := allFiles(from)
	size := len(from.Content)
	paths := []string{skills.MainFile, skills.FlowFile}
	for _, file := range files {
		paths = append(paths, file.Path)
		size += len(file.Data)
	}
	if err := feed.CheckSize(len(files)+1, int64(size)); err != nil { // with SKILL.md
		return err
	}
	if from.Outside == nil {
		return skillfs.CheckPaths(paths)
	}
	firstOutside := len(paths) - len(from.Outside.Files)
	own, outside := paths[:firstOutside], paths[firstOutside:]
	return cmp.Or(skillfs.CheckPaths(own), skillfs.CheckOutside(from.Outside.Dir, own, outside))
}

func forbidsImplicitUse(file feed.File) bool {
	return file.Path == document.PolicyFile && document.ForbidsImplicitUse(file.Data)
}

// addFlow stores a flow template's lists as its flow file. A broken flow is
// stored too, so that resolving it says what is wrong.
func (in *incoming) addFlow(from *feed.Skill, skill *skills.Skill) error {
	if skills.Kind(from.Kind) != skills.KindFlowTemplate {
		return nil
	}
	parameters, steps := cmp.Or(string(from.Parameters), "[]"), cmp.Or(string(from.Steps), "[]")
	data := fmt.Appendf(nil, `{"parameters": %s, "steps": %s}`, parameters, steps)
	// A feed may add fields, which a file that a person wrote may not.
	var known skills.Flow
	if json.Unmarshal(data, &known) == nil {
		if plain, err := json.Marshal(known); err == nil {
			data = plain
		}
	}
	in.files = append(slices.Clip(in.files), feed.File{Path: skills.FlowFile, Data: data})
	flow, err := skills.ParseFlow(data)
	if err != nil {
		return err
	}
	skill.Kind, skill.Tools = skills.KindFlowTemplate, flow.Tools()
	return nil
}
