package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os/exec"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

// createHistory makes a repo in the proportions of a large public one: 36,000
// commits of about 350 packed bytes, and a tip of 5,000 files and 7 MB.
func (h *gitHost) createHistory(name string) (repo, error) {
	l := h.lab
	commits, note := l.capped(36_000, 30, 3, "commits")
	files, _ := l.capped(5000, 10, 3, "")
	r, err := h.create(name, shape{skillsDir: ".agents/skills", skills: 5, files: files, fileSize: 1400})
	if err != nil {
		return r, err
	}
	script, tags, branches := historyScript(commits)
	cmd := exec.CommandContext(l.ctx, "git", "fast-import", "--quiet")
	cmd.Dir, cmd.Stdin = h.Dir(name), script
	if out, err := cmd.CombinedOutput(); err != nil {
		return r, fmt.Errorf("git fast-import: %w: %s", err, out)
	}
	for _, args := range [][]string{{"repack", "-a", "-d", "-q", "--write-bitmap-index"}, {"pack-refs", "--all"}} {
		if _, err := gittest.Git(h.Dir(name), args...); err != nil {
			return r, err
		}
	}
	r.about = fmt.Sprintf("%s commits, %d tags, %d branches%s; %s", count(commits), tags, branches, note, r.about)
	r.head, err = gittest.Git(h.Dir(name), "rev-parse", "HEAD")
	return r, err
}

// historyScript continues main in git fast-import's language. Each commit changes one file.
func historyScript(commits int) (script *bytes.Buffer, tags, branches int) {
	script = bytes.NewBufferString("reset refs/heads/main\nfrom refs/heads/main^0\n\n")
	random := rand.NewChaCha8([32]byte{})
	noise := make([]byte, 200)
	for i := 1; i <= commits; i++ {
		_, _ = random.Read(noise) // it never fails
		signature := fmt.Sprintf("Fixture <fixture@example.com> %d +0000", 1700000000+60*i)
		commit := func(branch, from string) {
			fmt.Fprintf(script, "commit refs/heads/%s\ncommitter %s\ndata <<END\n%x\nEND\n%s", branch, signature, noise, from)
			fmt.Fprintf(script, "M 100644 inline lib/%d/%d.txt\ndata <<END\n%s %d\nEND\n", i%17, i%23, branch, i)
		}
		commit("main", "")
		if i%100 == 10 {
			tags++
			fmt.Fprintf(script, "tag v%d\nfrom refs/heads/main\ntagger %s\ndata 0\n", tags, signature)
		}
		if i%400 == 20 {
			branches++
			commit(fmt.Sprint("topic-", branches), "from refs/heads/main\n")
		}
	}
	return script, tags, branches
}
