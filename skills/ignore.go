package skills

import (
	"io/fs"
	"path"
	"strings"

	"github.com/git-pkgs/gitignore"

	"github.com/skilldriver/skilldriver/internal/gitsyntax"
)

// Git tells what a scan cannot see in the files of a work tree, whose root is
// given as a path on disk. It is asked from several goroutines.
type Git interface {
	// Excludes returns the ignore rules that are kept outside the work tree.
	Excludes(workTree string) string
	// Tracks reports whether the file, or a file in the directory, is in the
	// index, so that no rule ignores it. name is relative to the root.
	Tracks(workTree, name string) bool
}

// ignorer applies git's ignore rules to a skill's files, which keeps a local
// .env or key from being served. It reads the rules as they are needed.
type ignorer struct {
	*folder
	// top is the real directory at which the rules start, or "" if none apply.
	top string
	// askGit is true if top is the root of a work tree that git knows about.
	askGit bool
	// own holds the rules for the skill's directory. They differ from all when
	// the skill is itself ignored, as a personal or generated one often is.
	all, own *ruleSet
}

// ruleSet is the rules of the directories that have been seen.
type ruleSet struct {
	*gitignore.Matcher
	seen map[string]bool
	// spared, if set, is a path that no rule of the set may match.
	spared string
}

func (ig *ignorer) ignores(target string, isDir bool) bool {
	if ig.all == nil {
		ig.start()
	}
	if ig.top == "" || target == ig.top || !gitsyntax.Within(target, ig.top) {
		return false
	}
	rules := ig.all
	if gitsyntax.Within(target, ig.dir) {
		rules = ig.own
	}
	return ig.match(rules, target, isDir) && (!ig.askGit || !ig.git.Tracks(ig.toOS(ig.top), relative(target, ig.top)))
}

func (ig *ignorer) start() {
	top, isWorkTree := ig.workTree()
	ig.top, ig.askGit = top, isWorkTree && ig.git != nil && ig.onDisk()
	ig.all = &ruleSet{Matcher: gitignore.New(""), seen: map[string]bool{}}
	ig.own = ig.all
	if main := join(ig.dir, MainFile); top != "" && top != ig.dir && ig.match(ig.all, main, false) {
		ig.own = &ruleSet{Matcher: gitignore.New(""), seen: map[string]bool{}, spared: relative(main, top)}
	}
}

// workTree returns the root of the checkout that holds the skill. Outside one,
// the rules start at the scanned directory; for committed files there are none.
func (ig *ignorer) workTree() (top string, found bool) {
	for dir := ig.dir; ; dir = path.Dir(dir) {
		if _, err := fs.Lstat(ig.fsys, join(dir, ".git")); err == nil {
			return dir, true
		}
		if ig.committed && (dir == ig.root || dir == ".") {
			return "", false
		}
		if dir == "." {
			break
		}
	}
	if gitsyntax.Within(ig.dir, ig.root) {
		return ig.root, false
	}
	return ig.dir, false
}

func (ig *ignorer) match(rules *ruleSet, target string, isDir bool) bool {
	ig.learn(rules, path.Dir(target))
	return rules.MatchPath(relative(target, ig.top), isDir)
}

// learn adds the rules of dir and of the directories above it, weakest first.
func (ig *ignorer) learn(rules *ruleSet, dir string) {
	if rules.seen[dir] {
		return
	}
	rules.seen[dir] = true
	scope := ""
	if dir == ig.top {
		if ig.askGit {
			rules.add(ig.git.Excludes(ig.toOS(dir)), scope)
		}
		text, _, _ := ig.read(join(dir, ".git/info/exclude")) // it need not exist
		rules.add(text, scope)
	} else {
		ig.learn(rules, path.Dir(dir))
		scope = relative(dir, ig.top)
	}
	text, _ := ig.readLinked(dir, ".gitignore") // most directories have none
	rules.add(text, scope)
}

func (r *ruleSet) add(text, scope string) {
	if text == "" {
		return
	}
	text, _ = decodeText(text) // what could be decoded still applies
	if r.spared == "" {
		r.AddPatterns([]byte(text), scope)
		return
	}
	for line := range strings.Lines(text) {
		probe := gitignore.New("")
		if probe.AddPatterns([]byte(line), scope); !probe.MatchPath(r.spared, false) {
			r.AddPatterns([]byte(line), scope)
		}
	}
}
