package skillfs

import (
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// anchoredTargets returns the paths, from the root, that a file names through a placeholder or as a bare path.
func (w *walker) anchoredTargets(file File, content string) []string {
	var targets []string
	for p := range Placeholders(content) {
		if target, _ := w.locate(p.Anchor, p.Path); target != "" {
			targets = append(targets, target)
		}
	}
	for _, name := range BarePaths(content) {
		target, mode := w.locate(Nearby, name)
		if target == "" || !mode.IsRegular() || Within(target, w.base) {
			continue
		}
		if liesBesideFile := w.resolve(parentOf(file.Real), name).err == nil; !liesBesideFile {
			targets = append(targets, target)
		}
	}
	return targets
}

// locate returns the path from the root, and the type, of the first thing that name means under an anchor, or "".
func (w *walker) locate(anchor Anchor, name string) (string, fs.FileMode) {
	if name == "." {
		return "", 0
	}
	has := func(entry string) bool { return w.has(w.folder.Dir, entry) }
	first, _, _ := strings.Cut(name, "/")
	for _, root := range anchor.Roots(w.base, has) {
		target := path.Join(w.base, root, name)
		// Most paths in a text lead nowhere, and this tells so from what the reader remembers.
		mayExist := first == ".." || w.has(path.Join(w.folder.Dir, root), first) ||
			w.has(path.Join(w.Root, w.base, root), first)
		if !mayExist || !fs.ValidPath(target) || InGitDir(target) {
			continue
		}
		inSkillDir := File{Path: "file", Real: Join(w.folder.Dir, "file")}
		if to := w.meaningOf(inSkillDir, target); to.err == nil || errors.Is(to.err, ErrNotFetched) {
			return target, to.mode
		}
	}
	return "", 0
}

// PluginManifestDir marks the root of a plugin.
const PluginManifestDir = ".claude-plugin"

const scriptExtensions = `\.(?:sh|bash|py|js|mjs|cjs|ts|rb|ps1)`

// The ways in which a script names another: by its file name, as a module of JavaScript, and as one of Python.
var (
	scriptName = lazyRegexp(`(?:\$\w+)?/?([\w./-]+` + scriptExtensions + `)\b`)
	nodeImport = lazyRegexp(`(?:from|require\(|import\(?)\s*['"](\.\.?/[\w./-]+)['"]`)
	pyImport   = lazyRegexp(`(?m)^[ \t]*(?:from|import)[ \t]+\.?(\w[\w.]*)`)
	scriptFile = lazyRegexp(scriptExtensions + `$`)
)

func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// HasScriptExtension reports whether a file is named like a script.
func HasScriptExtension(name string) bool { return scriptFile().MatchString(name) }

func isScript(file File) bool {
	return HasScriptExtension(file.Path) || file.Executable && path.Ext(file.Path) == ""
}

// importsOf returns the paths, from the root, of the code that a script may load. They need not exist.
func importsOf(script, content string) []string {
	var names []string
	for _, match := range scriptName().FindAllStringSubmatch(content, -1) {
		names = append(names, match[1])
	}
	extension := path.Ext(script)
	if extension == ".py" {
		for _, match := range pyImport().FindAllStringSubmatch(content, -1) {
			module := strings.ReplaceAll(match[1], ".", "/")
			names = append(names, module+".py", module)
		}
	}
	for _, match := range nodeImport().FindAllStringSubmatch(content, -1) {
		names = append(names, match[1], match[1]+extension, match[1]+".js")
	}
	for i, name := range names {
		names[i] = path.Join(path.Dir(script), name)
	}
	return slices.DeleteFunc(names, func(name string) bool { return !fs.ValidPath(name) || InGitDir(name) })
}
