package gitwire

import (
	"fmt"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/giterr"
)

// A Ref is a full ref name, or HEAD, and the commit that it names. Annotated tags are peeled.
type Ref struct {
	Name   string
	Commit Hash
	Object Hash   // before peeling
	Target string // the branch that HEAD names, if the host says
}

// Refs is a host's list of refs. There may be millions, so growing it must not copy them.
type Refs []*Ref

// Spellings returns the full names that a short ref may stand for, best first.
// A branch comes before a tag, as in git clone --branch.
func Spellings(ref string) []string {
	switch {
	case ref == "" || ref == "HEAD":
		return []string{"HEAD"}
	case strings.HasPrefix(ref, "refs/"):
		return []string{ref}
	}
	return []string{"refs/heads/" + ref, "refs/tags/" + ref}
}

// Find returns the commit of a branch, tag or full ref name, or of HEAD for "".
func (r Refs) Find(ref string) (Hash, bool) {
	for _, name := range Spellings(ref) {
		if i := slices.IndexFunc(r, func(ref *Ref) bool { return ref.Name == name }); i >= 0 {
			return r[i].Commit, true
		}
	}
	return Hash{}, false
}

// ShortNames returns the names of the branches and tags.
func (r Refs) ShortNames() []string {
	var names []string
	for _, ref := range r {
		for _, prefix := range branchesAndTags() {
			if name, ok := strings.CutPrefix(ref.Name, prefix); ok {
				names = append(names, name)
			}
		}
	}
	return names
}

func branchesAndTags() []string { return []string{"refs/heads/", "refs/tags/"} }

// addLine reads "ID NAME", followed by attributes in version 2, or by "^{}" for a peeled tag in version 0.
func (r *Refs) addLine(line string) error {
	fields := strings.Split(line, " ")
	id, ok := ParseHash(fields[0])
	if !ok || len(fields) < 2 {
		return fmt.Errorf("%w: %.80q is not a ref", giterr.ErrRejected, line)
	}
	if name, peeled := strings.CutSuffix(fields[1], "^{}"); peeled {
		if last := len(*r) - 1; last >= 0 && (*r)[last].Name == name {
			(*r)[last].Commit = id
		}
		return nil
	}
	// A ref must not keep its whole line in memory.
	ref := &Ref{Name: strings.Clone(fields[1]), Commit: id, Object: id}
	for _, attribute := range fields[2:] {
		switch name, value, _ := strings.Cut(attribute, ":"); name {
		case "peeled":
			ref.Commit, _ = ParseHash(value)
		case "symref-target":
			ref.Target = value
		}
	}
	*r = append(*r, ref)
	return nil
}
