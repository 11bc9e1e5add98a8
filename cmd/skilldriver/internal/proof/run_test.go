//go:build unix

package proof

import (
	"bufio"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/skills"
)

// checkRun looks at both directories of copies while an agent runs.
func (s *setup) checkRun(config string, want model) {
	// The project's own skills stay where they are, so a namesake cannot be copied there.
	var own []string
	if s.agentTree != nil {
		for _, skill := range s.agentTree.inOrder(claudePlace) {
			if skill.name != innerName {
				own = append(own, skill.name)
			}
		}
	}
	copied := slices.DeleteFunc(slices.Collect(maps.Keys(want.winners)), func(name string) bool {
		want.fails = want.fails || want.winners[name].asked == required && slices.Contains(own, name)
		return slices.Contains(own, name)
	})

	// The last word names the agent. Without it, a blocked skill of the project's would stop the run.
	run := s.command("run", "--config", config, "--harness", "claude",
		"--", "sh", "-c", "echo $SKILLDRIVER_SKILLS_DIR; cat", "claude")
	input, err := run.StdinPipe()
	must(s.t, err)
	output, err := run.StdoutPipe()
	must(s.t, err)
	must(s.t, run.Start())
	defer func() {
		input.Close()
		if err := run.Wait(); (err != nil) != want.fails {
			s.t.Errorf("run ended with %v; that it should fail is %t\n%s", err, want.fails, run.Stderr)
		}
	}()
	if skillsDir, err := bufio.NewReader(output).ReadString('\n'); err == nil && !want.fails {
		s.checkCopies("SKILLDRIVER_SKILLS_DIR", strings.TrimSpace(skillsDir), want.selected, nil, want)
		s.checkCopies("run", filepath.Join(s.agentDir, claudePlace), copied, own, want)
	}
}

func (s *setup) checkExport(config string, want model) {
	dir := s.mkdir("export")
	export := s.command("export", dir, "--config", config)
	if err := export.Run(); (err != nil) != want.fails {
		s.t.Fatalf("export ended with %v; that it should fail is %t\n%s", err, want.fails, export.Stderr)
	}
	if !want.fails {
		s.checkCopies("export", dir, slices.Collect(maps.Keys(want.winners)), nil, want)
	}
}

// checkCopies checks that dir holds the winners of these names, the project's own skills, and nothing else.
func (s *setup) checkCopies(through, dir string, copied, own []string, want model) {
	entries, _ := os.ReadDir(dir) // it need not exist
	var got []string
	for _, entry := range entries {
		if !isBookkeeping(entry.Name()) && !slices.Contains(own, entry.Name()) {
			got = append(got, entry.Name())
		}
	}
	s.compareKeys(through+" has the skills", got, copied)

	allowedTexts := map[string]bool{}
	for _, name := range copied {
		winner := want.winners[name]
		for _, file := range s.checkCopy(through, filepath.Join(dir, name), winner, want) {
			allowedTexts[file.text] = true
		}
	}
	for name, text := range s.readDir(dir) {
		top, _, _ := strings.Cut(name, "/")
		isMain := filepath.Base(name) == "SKILL.md" && !strings.Contains(name, "/"+innerName+"/")
		if !allowedTexts[text] && !isMain && !slices.Contains(own, top) {
			s.t.Fatalf("%s: %s holds %q, which no offered skill has", through, name, text)
		}
	}
}

// checkCopy returns all the files that the copy may have.
func (s *setup) checkCopy(through, dir string, skill offer, want model) map[string]servedFile {
	files := want.allowed(skill.own)
	texts := map[string]string{}
	for name, file := range files {
		if !isBookkeeping(filepath.Base(name)) {
			texts[name] = file.text
		}
	}
	got := s.readDir(dir)
	s.compareFiles(through+": "+skill.mark, got, texts)
	if !strings.Contains(got["SKILL.md"], skill.mark+"\n") {
		s.t.Fatalf("%s: %s is not %q:\n%s", through, dir, skill.mark, got["SKILL.md"])
	}

	named := want.allowed(skill.named)
	if skill.bringsNamed {
		maps.Copy(files, named)
	}
	for name, file := range files {
		if isBookkeeping(filepath.Base(name)) {
			continue
		}
		// Not filepath.Join, which would take ".." away before the system follows the links.
		data, err := os.ReadFile(dir + "/" + name)
		must(s.t, err)
		info, err := os.Stat(dir + "/" + name)
		must(s.t, err)
		if name != "SKILL.md" && string(data) != file.text {
			s.t.Fatalf("%s: %s of %q holds %q, want %q", through, name, skill.mark, data, file.text)
		}
		if executable := info.Mode()&0o100 != 0; executable != file.executable {
			s.t.Fatalf("%s: that %s of %q is executable is %t", through, name, skill.mark, executable)
		}
	}
	maps.Copy(files, named)
	return files
}

// isBookkeeping reports the files that skilldriver writes among the copies.
func isBookkeeping(name string) bool {
	return name == ".gitignore" || strings.HasPrefix(name, skills.PrivatePrefix)
}

// readDir returns the texts of the skills' regular files below dir, by path.
func (s *setup) readDir(dir string) map[string]string {
	texts := map[string]string{}
	// The walk fails only for a missing dir, which has no files.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		if isBookkeeping(entry.Name()) || isBookkeeping(filepath.Base(filepath.Dir(name))) {
			return nil
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		must(s.t, err)
		texts[name] = string(data)
		return nil
	})
	return texts
}
