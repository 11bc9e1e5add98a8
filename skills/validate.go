package skills

import (
	"cmp"
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/skilldriver/skilldriver/internal/parallel"
	"github.com/skilldriver/skilldriver/internal/scan"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/internal/validate"
)

// Validation is the result of [Validate].
type Validation struct {
	// Skills is how many skills were checked, whether they load or not.
	Skills int `json:"skills"`
	// Problems are sorted by Path and Line. Each has both, and its message gives the fix.
	// An error breaks the specification or hides text; a warning costs portability.
	Problems []Problem `json:"problems"`
}

// Count returns the number of problems of one severity.
func (v *Validation) Count(severity Severity) int {
	n := 0
	for _, p := range v.Problems {
		if p.Severity == severity {
			n++
		}
	}
	return n
}

// Validate checks skills strictly against the Agent Skills specification
// (https://agentskills.io/specification), checks their flow files, and looks for invisible
// characters in all their text files.
//
// target is a SKILL.md, the flow file beside one, or a directory to search at any depth; the
// paths of problems start with it. The error is for a target that holds no skill at all.
// git may be nil, as in [ScanConfig].
func Validate(ctx context.Context, target string, git Git) (*Validation, error) {
	cfg, err := validationScan(target)
	if err != nil {
		return nil, err
	}
	cfg.Git = git
	ctx = scan.OnePass(ctx)
	set := Scan(ctx, cfg)
	list := distinctFiles(set.All())
	found := make([][]Problem, len(list))
	v := &validator{dir: cfg.Dir, workTree: skillfs.WorkTrees()}
	parallel.Each(len(list), func(i int) { found[i] = v.checkSkill(ctx, list[i]) })
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	problems := slices.Concat(append(found, judgeScan(set.Problems()))...)
	if len(list) == 0 && len(problems) == 0 {
		return nil, Errorf(CodeSkillNotFound,
			"there is no skill in %s; a skill is a directory with a file named %s", target, MainFile)
	}
	return &Validation{Skills: len(list) + countUnloaded(set), Problems: locateProblems(problems, cfg.Dir)}, nil
}

func validationScan(target string) (ScanConfig, error) {
	cfg := ScanConfig{Dir: target, Layout: Collection, FollowOutside: true}
	info, err := os.Stat(target)
	switch base := filepath.Base(target); {
	case err != nil:
		return cfg, Errorf(CodeFileNotFound, "%s cannot be validated: %w", target, skillfs.Cause(err))
	case info.IsDir():
	case skillfs.IsMain(base):
		cfg.Dir, cfg.Only = filepath.Dir(target), []string{base}
	case base == FlowFile:
		cfg.Dir, cfg.Only = filepath.Dir(target), []string{MainFile}
	default:
		return cfg, Errorf(CodeSkillNotFound,
			"%s is not a skill; name a %s, or a directory that holds skills", target, MainFile)
	}
	return cfg, nil
}

// distinctFiles keeps one skill for each SKILL.md, by its real path if links lead there too.
func distinctFiles(all []*Skill) []*Skill {
	var list []*Skill
	at := map[string]int{}
	for _, skill := range all {
		folder := skill.Content.(scannedContent).Folder
		if i, seen := at[folder.Main]; !seen {
			at[folder.Main], list = len(list), append(list, skill)
		} else if path.Join(folder.Tree.Root, skill.Path) == folder.Main {
			list[i] = skill
		}
	}
	return list
}

// countUnloaded counts the SKILL.md files that a scan found but could not load.
func countUnloaded(set *Set) int {
	unloaded := map[string]bool{}
	for _, p := range set.Problems() {
		if skillfs.IsMain(p.Path) {
			unloaded[path.Dir(p.Path)] = true
		}
	}
	for _, skill := range set.All() {
		delete(unloaded, path.Dir(skill.Path))
	}
	return len(unloaded)
}

// judgeScan makes errors of what a scan only warns of, except for a bad link to a supporting
// file, which may lead to a part of the repo outside what is being validated, and for a secret,
// which is no part of the skill.
func judgeScan(problems []Problem) []Problem {
	problems = slices.Clone(problems)
	for i := range problems {
		p := &problems[i]
		isLeftOut := p.Code == CodeBadLink || p.Code == CodeSecretFile
		if !isLeftOut || skillfs.IsMain(p.Path) {
			p.Severity = SeverityError
		}
		if p.Code == CodeBadLink {
			p.Message += "; mend or remove the link"
		}
	}
	return problems
}

// locateProblems puts dir before each path, sorts, and drops what was found twice.
func locateProblems(problems []Problem, dir string) []Problem {
	located := make([]Problem, len(problems))
	for i, p := range problems {
		if p.Path != dir {
			p.Path = filepath.Join(dir, filepath.FromSlash(p.Path))
		}
		p.Line = max(p.Line, 1)
		located[i] = p
	}
	slices.SortFunc(located, func(a, b Problem) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), a.Line-b.Line,
			cmp.Compare(a.Severity, b.Severity), strings.Compare(a.Message, b.Message))
	})
	return slices.Compact(located)
}

// A validator checks the skills of one scan.
type validator struct {
	// dir is the directory that was scanned.
	dir      string
	workTree func(dir string) string
	// onDisk remembers, by OS path, whether something is there.
	onDisk sync.Map
}

func (v *validator) checkSkill(ctx context.Context, skill *Skill) []Problem {
	doc, err := skill.Content.Document(ctx)
	if err != nil {
		unreadable := ProblemOf(err, CodeInvalidSkill, SeverityError)
		unreadable.Path = skill.Path
		return []Problem{unreadable}
	}
	seenAs, _ := filepath.Abs(filepath.Join(v.dir, path.Dir(skill.Path)))
	problems := validate.Document(skill.Path, doc, filepath.Base(seenAs), filepath.Base(skill.Dir))
	listing, err := skill.Content.(scannedContent).List(ctx, skillfs.Options{})
	if err != nil {
		return problems // The scan has reported why its files cannot be listed.
	}
	exists := v.existsFor(skill, listing.Files)
	for _, file := range listing.Files {
		found, err := checkFile(skill, doc, file, exists)
		if err != nil {
			unchecked := ProblemOf(err, CodeFileNotFound, SeverityWarning)
			unchecked.Path, unchecked.Message = shownPath(skill, file.Path), "not checked: "+unchecked.Message
			found = []Problem{unchecked}
		}
		problems = append(problems, found...)
	}
	return problems
}

func checkFile(skill *Skill, doc *Document, file skillfs.File, exists validate.Exists) (_ []Problem, err error) {
	raw := doc.Raw
	if file.Path != MainFile {
		if raw, err = readListed(file); err != nil {
			return nil, err
		}
	}
	problems, err := validate.File(shownPath(skill, file.Path), raw)
	return append(problems, checkNamedFiles(skill, file.Path, raw, exists)...), err
}

func readListed(file skillfs.File) (string, error) {
	content, err := file.Open()
	if err != nil {
		return "", err
	}
	defer content.Close()
	var raw strings.Builder
	raw.Grow(int(file.Size))
	buffer := copyBuffers.Get().(*copyBuffer)
	defer copyBuffers.Put(buffer)
	_, err = io.CopyBuffer(&raw, io.LimitReader(content, MaxSkillSize), buffer[:])
	return raw.String(), err
}
