package skills

import (
	"io/fs"
	"path"

	"github.com/git-pkgs/gitignore"
)

// ignorer applies git's ignore rules to a skill's files, which keeps a local
// .env or key from being served. It reads the rules as they are needed.
type ignorer struct {
	*folder
	// top is the real directory at which the rules start.
	top     string
	matcher *gitignore.Matcher
	seen    map[string]bool
	// own holds the rules for the skill's directory when that is itself
	// ignored, as a personal or generated skill often is.
	own *ignorer
}

func (ig *ignorer) ignores(target string, isDir bool) bool {
	if ig.matcher == nil {
		ig.start()
	}
	switch {
	case ig.own != nil && within(target, ig.dir):
		return ig.own.match(target, isDir)
	case ig.top == "" || !within(target, ig.top):
		return false
	}
	return ig.match(target, isDir)
}

func (ig *ignorer) start() {
	ig.matcher, ig.seen = gitignore.New(""), map[string]bool{}
	if ig.top = ig.workTree(); ig.top == "" {
		return
	}
	if text, _, err := ig.read(join(ig.top, ".git/info/exclude")); err == nil {
		ig.matcher.AddPatterns([]byte(text), "")
	}
	if ig.dir == ig.top || !ig.match(join(ig.dir, MainFile), false) {
		return
	}
	// Keep the rules from above that go by name, unless they hide everything.
	ig.own = &ignorer{folder: ig.folder, top: ig.dir, matcher: gitignore.New(""), seen: map[string]bool{}}
	for dir := ig.dir; dir != ig.top; {
		dir = path.Dir(dir)
		rules, probe := ig.rulesOf(dir), gitignore.New("")
		if probe.AddPatterns(rules, ""); !probe.MatchPath(MainFile, false) {
			ig.own.matcher.AddPatterns(rules, "")
		}
	}
}

// workTree returns the root of the checkout that holds the skill. Outside one,
// the rules start at the scanned directory; for committed files there are none.
func (ig *ignorer) workTree() string {
	for dir := ig.dir; ; dir = path.Dir(dir) {
		if _, err := fs.Lstat(ig.fsys, join(dir, ".git")); err == nil {
			return dir
		}
		if ig.committed && (dir == ig.root || dir == ".") {
			return ""
		}
		if dir == "." {
			break
		}
	}
	if within(ig.dir, ig.root) {
		return ig.root
	}
	return ig.dir
}

func (ig *ignorer) match(target string, isDir bool) bool {
	if target == ig.top {
		return false
	}
	ig.learn(path.Dir(target))
	return ig.matcher.MatchPath(relative(target, ig.top), isDir)
}

// learn adds the rules of dir and of the directories above it, outermost first.
func (ig *ignorer) learn(dir string) {
	if ig.seen[dir] {
		return
	}
	ig.seen[dir] = true
	scope := ""
	if dir != ig.top {
		ig.learn(path.Dir(dir))
		scope = relative(dir, ig.top)
	}
	ig.matcher.AddPatterns(ig.rulesOf(dir), scope)
}

func (ig *ignorer) rulesOf(dir string) []byte {
	text, _ := ig.readLinked(dir, ".gitignore") // most directories have none
	text, _ = decodeText(text)
	return []byte(text)
}
