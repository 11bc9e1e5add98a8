package environment

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/filewrite"
	"github.com/skilldriver/skilldriver/internal/gitconfig"
)

// track writes the refs, HEAD and settings that git clone would, for a clone with t checked out.
func (j *job) track(gitDir string, state *manifest, t target) error {
	fetched := "*"
	if j.repo.Depth > 0 && len(state.Shallow) > 0 {
		fetched = cmp.Or(t.branch(), strings.TrimPrefix(state.Head, headsPrefix))
	}
	refspec := "+" + headsPrefix + fetched + ":" + trackingPrefix(origin) + fetched
	settings := gitconfig.Settings{{Key: "remote." + origin + ".fetch", Value: refspec}}
	if branch := t.branch(); branch != "" {
		settings = append(settings,
			gitconfig.Setting{Key: "branch." + branch + ".remote", Value: origin},
			gitconfig.Setting{Key: "branch." + branch + ".merge", Value: t.name})
	}
	return errors.Join(state.writeRefs(gitDir, t), state.writeShallow(gitDir), addSettings(gitDir, settings))
}

// writeRefs stores the remote's refs under the names that they have in a clone.
func (m *manifest) writeRefs(gitDir string, t target) error {
	tracking := trackingPrefix(origin)
	local := refs{}
	for name, hash := range m.Refs {
		if branch, isBranch := strings.CutPrefix(name, headsPrefix); isBranch && branch != "HEAD" {
			local[tracking+branch] = hash
		} else if strings.HasPrefix(name, tagsPrefix) && !strings.HasSuffix(name, peeled) {
			local[name] = hash
		}
	}
	files := map[string]string{"HEAD": cmp.Or(t.commit, "ref: "+headsPrefix+"main")}
	if t.branch() != "" {
		files["HEAD"], files[t.name] = "ref: "+t.name, t.commit
	} else if t.commit != "" && local[t.name] == "" {
		local[fetchedPrefix+t.commit] = t.commit
	}
	if branch, ok := strings.CutPrefix(m.Head, headsPrefix); ok && m.Refs[m.Head] != "" {
		files[tracking+"HEAD"] = "ref: " + tracking + branch
	}
	files["packed-refs"] = local.packed()
	var err error
	for name, text := range files {
		err = errors.Join(err, writeText(filepath.Join(gitDir, name), text+"\n"))
	}
	return err
}

// packed is the text of a packed-refs file, without its last line break.
func (r refs) packed() string {
	lines := []string{"# pack-refs with: sorted "}
	for _, name := range slices.Sorted(maps.Keys(r)) {
		if strings.HasPrefix(name, "refs/") && !strings.HasSuffix(name, peeled) {
			lines = append(lines, r[name]+" "+name)
		}
	}
	return strings.Join(lines, "\n")
}

func readShallow(gitDir string) []string {
	text, _ := os.ReadFile(filepath.Join(gitDir, "shallow")) // most clones have none
	return strings.Fields(string(text))
}

func (m *manifest) writeShallow(gitDir string) error {
	if len(m.Shallow) == 0 {
		return nil
	}
	text := strings.Join(m.Shallow, "\n") + "\n"
	return filewrite.Replace(filepath.Join(gitDir, "shallow"), filewrite.Bytes([]byte(text)))
}

// addSettings is for a repository that nobody else uses yet. It saves a process for each setting.
func addSettings(gitDir string, settings gitconfig.Settings) error {
	file := filepath.Join(gitDir, "config")
	return writeText(file, gitconfig.ReadFile(file)+settings.Text())
}

func writeText(name, text string) error {
	return cmp.Or(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, []byte(text), 0o666))
}
