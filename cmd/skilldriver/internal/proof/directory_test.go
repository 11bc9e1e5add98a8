//go:build unix

package proof

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// neverNamed is paths from a tree's root that no skill may bring.
var neverNamed = []string{
	"shared/secrets.yaml", "shared/.env", "references/unnamed.md", ".gitignore", "../" + outsideFile,
}

var (
	directoryLine = regexp.MustCompile(`(?m)^Directory: (.*) \(relative`)
	pluginScript  = regexp.MustCompile(`(?m)^Call (.*)$`)
)

// checkDirectory checks the files outside a skill, and the directory that get_skill names.
func (c *mcpClient) checkDirectory(id, text string, skill offer, want model) {
	read := func(name string) (string, bool) {
		return c.call("read_skill_file", `"skill_id":%q,"path":%q`, id, name)
	}
	allowed := want.allowed(skill.named)
	toRoot := strings.Repeat("../", strings.Count(skill.dir, "/")+1)
	candidates := slices.Collect(maps.Keys(skill.named))
	for _, name := range neverNamed {
		candidates = append(candidates, toRoot+name)
	}
	for _, name := range candidates {
		file, isAllowed := allowed[name]
		if got, ok := read(name); ok != isAllowed || ok && got != file.text {
			c.t.Fatalf("%s of %q reads %q; that it should be readable is %t", name, skill.mark, got, isAllowed)
		}
	}

	match := directoryLine.FindStringSubmatch(text)
	if match == nil {
		c.t.Fatalf("%q has no directory:\n%s", skill.mark, text)
	}
	dir := match[1]
	maps.Copy(allowed, want.allowed(skill.own))
	for name, file := range allowed {
		data, err := os.ReadFile(filepath.Join(dir, name))
		must(c.t, err)
		info, err := os.Stat(filepath.Join(dir, name))
		must(c.t, err)
		const writeAndRun = 0o300
		hasMode := info.Mode()&writeAndRun == treeFile{executable: file.executable}.mode()&writeAndRun
		if hasText := name == "SKILL.md" || string(data) == file.text; !hasText || !hasMode {
			c.t.Fatalf("in the directory of %q, %s has the mode %v and holds %q", skill.mark, name, info.Mode(), data)
		}
	}
	_, hasScript := allowed[toRoot+pluginScriptPath]
	if script := pluginScript.FindStringSubmatch(text); script != nil && hasScript {
		if want := filepath.Join(dir, toRoot, pluginScriptPath); script[1] != want {
			c.t.Fatalf("%q calls %s, want %s", skill.mark, script[1], want)
		}
	}
	if strings.Contains(text, "temporary copy") {
		c.checkNothingElse(dir, allowed)
	}
}

// checkNothingElse walks the whole copy that holds a skill's directory.
func (c *mcpClient) checkNothingElse(dir string, allowed map[string]servedFile) {
	top := regexp.MustCompile(`^.*/skilldriver-run-\d+/files/\d+`).FindString(dir)
	must(c.t, filepath.WalkDir(top, func(name string, entry fs.DirEntry, err error) error {
		relative, _ := filepath.Rel(dir, name)
		if _, isAllowed := allowed[relative]; err == nil && !entry.IsDir() && !isAllowed {
			c.t.Fatalf("the copy at %s also has %s", dir, relative)
		}
		return err
	}))
}
