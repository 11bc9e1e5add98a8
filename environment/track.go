package environment

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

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

// writeRefs stores the remote's refs under the names that they have in a clone. t may be the zero target.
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
	packed := []string{"# pack-refs with: sorted "}
	for _, name := range slices.Sorted(maps.Keys(local)) {
		packed = append(packed, local[name]+" "+name)
	}
	files["packed-refs"] = strings.Join(packed, "\n")
	var err error
	for name, text := range files {
		err = errors.Join(err, writeFile(filepath.Join(gitDir, name), text+"\n"))
	}
	return err
}

func (m *manifest) writeShallow(gitDir string) error {
	if len(m.Shallow) == 0 {
		return nil
	}
	return replaceFile(filepath.Join(gitDir, "shallow"), []byte(strings.Join(m.Shallow, "\n")+"\n"))
}

// addSettings is for a repository that nobody else uses yet. It saves a process for each setting.
func addSettings(gitDir string, settings gitconfig.Settings) error {
	file := filepath.Join(gitDir, "config")
	return writeFile(file, gitconfig.ReadFile(file)+settings.Text())
}

func writeFile(name, text string) error {
	return cmp.Or(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, []byte(text), 0o666))
}

// replaceFile lets no reader see a part of the file. It has one writer at a time. Libraries
// for this sync the file, which a start cannot afford, and close it to other users.
func replaceFile(name string, data []byte) error {
	if err := os.WriteFile(name+".new", data, 0o644); err != nil {
		return err
	}
	return os.Rename(name+".new", name)
}
