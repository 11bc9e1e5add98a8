package skillfs

import (
	"io/fs"
	"slices"
	"time"
)

// Git tells what cannot be seen in the files of a work tree, whose root is given
// as a path on disk. It is asked from several goroutines.
//
// It may also have the method TextLinks(workTree string) []string, which returns
// the links that git has checked out as regular files.
type Git interface {
	// Excludes returns the ignore rules that are kept outside the work tree.
	Excludes(workTree string) string
	// Tracks reports whether the file, or a file in the directory, is in the
	// index, so that no rule ignores it. name is relative to the root.
	Tracks(workTree, name string) bool
}

// Ignores reports whether git ignores what is at a real path.
func (r *Reader) Ignores(realPath string, isDir bool) bool {
	return !r.Committed && r.ignorerOf(parentOf(realPath)).ignores(realPath, isDir)
}

// tracks reports whether git is known to track what is at a real path.
func (r *Reader) tracks(realPath string) bool {
	if r.Committed || r.git == nil {
		return r.Committed
	}
	top := r.workTreeOf(parentOf(realPath))
	return top != "" && r.git.Tracks(r.ToOS(top), Relative(realPath, top))
}

// ignorer applies the ignore rules of one checkout. It reads them as they are needed.
type ignorer struct {
	reader *Reader
	// top is the real directory at which the rules start.
	top string
	// spared, if set, is the real path of a file. The rules that ignore it are not applied at all.
	spared string
	scopes memo[scope]
}

// scope is what holds within one directory.
type scope struct {
	// layers is the rules in force, weakest first.
	layers  []layer
	ignored bool
}

// layer is a list of rules, and the real directory to which they are relative.
type layer struct {
	*ruleList
	dir string
}

// ignorerOf returns the rules for a real directory. Outside a checkout they start at the root.
func (r *Reader) ignorerOf(dir string) *ignorer {
	top := r.workTreeOf(dir)
	switch {
	case top != "":
	case Within(dir, r.Root):
		top = r.Root
	default:
		top = dir
	}
	return r.ignorers.get(top, func() *ignorer { return &ignorer{reader: r, top: top} })
}

// sparing returns the rules for the files around one that is wanted, though git
// may ignore it, as it often does a personal or generated skill.
func (ig *ignorer) sparing(realPath string) *ignorer {
	if !ig.excludes(realPath, false) {
		return ig
	}
	return &ignorer{reader: ig.reader, top: ig.top, spared: realPath}
}

func (ig *ignorer) ignores(realPath string, isDir bool) bool {
	return ig.excludes(realPath, isDir) && !ig.reader.tracks(realPath)
}

// excludes reports whether the rules match a path or a directory above it.
func (ig *ignorer) excludes(realPath string, isDir bool) bool {
	if realPath == ig.top || !Within(realPath, ig.top) {
		return false
	}
	around := ig.scopeOf(parentOf(realPath))
	if around.ignored {
		return true
	}
	for _, layer := range slices.Backward(around.layers) {
		name := Relative(realPath, layer.dir)
		for _, at := range slices.Backward(layer.candidates(name)) {
			if rule := &layer.rules[at]; rule.matches(name, isDir) && !ig.hitsSpared(rule, layer.dir) {
				return !rule.negates
			}
		}
	}
	return false
}

func (ig *ignorer) hitsSpared(rule *rule, dir string) bool {
	if ig.spared == "" || rule.negates || !Within(ig.spared, dir) {
		return false
	}
	for name, isDir := Relative(ig.spared, dir), false; name != "."; name, isDir = parentOf(name), true {
		if rule.matches(name, isDir) {
			return true
		}
	}
	return false
}

func (ig *ignorer) scopeOf(dir string) scope {
	return ig.scopes.get(dir, func() (s scope) {
		r := ig.reader
		var lists []*ruleList
		if dir != ig.top {
			s = scope{layers: slices.Clip(ig.scopeOf(parentOf(dir)).layers), ignored: ig.excludes(dir, true)}
		} else if r.IsCheckout(dir) {
			lists = append(lists, r.rulesOfUser(dir), r.rulesOfRepo(dir))
		}
		if !s.ignored {
			lists = append(lists, r.rulesIn(dir))
		}
		for _, list := range lists {
			if list != nil {
				s.layers = append(s.layers, layer{list, dir})
			}
		}
		return s
	})
}

// rulesIn returns the rules of a directory's own .gitignore, or nil.
func (r *Reader) rulesIn(dir string) *ruleList {
	const name = ".gitignore"
	if !r.has(dir, name) {
		return nil
	}
	to := r.resolve(dir, name)
	if to.err != nil || !Within(to.realPath, r.Root) && !Within(to.realPath, dir) {
		return nil
	}
	return r.rulesAt(to.realPath, r.lstat(to.realPath))
}

func (t *Tree) rulesOfRepo(workTree string) *ruleList {
	name := Join(workTree, ".git/info/exclude")
	info, err := fs.Stat(t.FS, name)
	if err != nil {
		return nil
	}
	return t.rulesAt(name, info)
}

func (t *Tree) rulesOfUser(workTree string) *ruleList {
	if t.git == nil {
		return nil
	}
	text := t.git.Excludes(t.ToOS(workTree))
	return t.userRules.get(text, func() *ruleList { return parseRules(text) })
}

// ruleFile is an ignore file as it was last read.
type ruleFile struct {
	stamp Stamp
	rules *ruleList
}

// rulesAt returns the rules of a file, which is not there if info is nil. They
// outlast a [Reader], since each file that is opened by name has a reader of its own.
func (t *Tree) rulesAt(realPath string, info fs.FileInfo) *ruleList {
	if info == nil {
		return nil
	}
	if last, ok := t.ruleFiles.Load(realPath); ok && last.(*ruleFile).stamp.Matches(info) {
		return last.(*ruleFile).rules
	}
	stamp := StampOf(info, time.Now())
	text, _, _ := t.Read(realPath) // as for git, a file that cannot be read has no rules
	rules := parseRules(text)
	t.ruleFiles.Store(realPath, &ruleFile{stamp, rules})
	return rules
}
