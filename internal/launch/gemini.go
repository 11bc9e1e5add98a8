package launch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/natefinch/atomic"

	"github.com/skilldriver/skilldriver/internal/agenthome"
	"github.com/skilldriver/skilldriver/internal/jsonc"
	"github.com/skilldriver/skilldriver/internal/skillcopy"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/internal/stringmap"
)

// Gemini CLI has no flag for settings, and reads system settings only from files
// of root's. So it gets a home of links to the user's, but for the files that differ.

const geminiSettings = "settings.json"

func (p *Plan) forGemini() error {
	own := agenthome.Gemini.Path()
	settings := object{}
	data, err := os.ReadFile(filepath.Join(own, geminiSettings))
	if err == nil {
		err = jsonc.Unmarshal(data, &settings)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) || settings == nil {
		return fmt.Errorf("%s: %w", filepath.Join(own, geminiSettings), cmp.Or(err, errors.New("it is null")))
	}
	for name, server := range p.serversByName(false) {
		child(settings, "mcpServers")[name] = p.geminiServer(server)
	}
	for _, skill := range p.Off {
		name := skill.Name
		if strings.Contains(name, "$") {
			name = p.refer(name) // or it would be expanded
		}
		disabled, _ := child(settings, "skills")["disabled"].([]any)
		child(settings, "skills")["disabled"] = append(disabled, name)
	}

	home := filepath.Join(p.TempDir, "home")
	dir := filepath.Join(home, ".gemini")
	p.Env = append(p.Env, agenthome.Gemini.Variable+"="+home)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	written := []string{geminiSettings}
	err = writeJSON(filepath.Join(dir, geminiSettings), settings)
	if p.Note != "" {
		name := contextFile(settings)
		memory, _ := os.ReadFile(filepath.Join(own, name)) // there need not be any
		written = append(written, name)
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), append(memory, "\n\n"+p.Note...), 0o600))
	}
	if own != "" {
		// The sessions go straight to the user's home, so that they outlast a kill.
		_ = os.MkdirAll(filepath.Join(own, "tmp"), 0o700) // a home may be read-only
		err = errors.Join(err, linkEntries(own, dir), linkEntries(filepath.Dir(own), home))
	}
	if err != nil {
		return err
	}
	return p.returnChangesAtClose(dir, own, written)
}

func (p *Plan) geminiServer(server Server) object {
	if server.Command == "" {
		return object{
			"type": server.remoteType(), "url": p.refer(server.URL), "headers": stringmap.Map(server.Headers, p.refer),
			"trust": server.Permitted,
		}
	}
	return object{
		"command": p.refer(server.Command), "args": p.referToEach(server.Args), "cwd": p.refer(server.Cwd),
		"env": stringmap.Map(server.Env, p.refer),
	}
}

// contextFile returns the name of the file with the user's instructions.
func contextFile(settings object) string {
	context, _ := settings["context"].(object)
	named := context["fileName"]
	if list, ok := named.([]any); ok && len(list) > 0 {
		named = list[0]
	}
	name, _ := named.(string)
	return filepath.Base(cmp.Or(name, "GEMINI.md"))
}

// linkEntries gives dir a link to each entry of own that it lacks.
func linkEntries(own, dir string) error {
	entries, _ := os.ReadDir(own) // Gemini CLI could not list it either
	for _, entry := range entries {
		err := os.Symlink(filepath.Join(own, entry.Name()), filepath.Join(dir, entry.Name()))
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// returnChangesAtClose gives the user what Gemini CLI has saved in dir, such as a
// new login. An edit to a file that we wrote is kept instead, as it has our additions.
func (p *Plan) returnChangesAtClose(dir, own string, written []string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	sums := skillcopy.Sums{}
	for _, name := range written {
		data, _ := root.ReadFile(name) // otherwise it counts as edited
		sums[name], _ = skillcopy.Sum(strings.NewReader(string(data)))
	}
	p.closers = append(p.closers, func() (err error) {
		defer root.Close()
		for _, name := range sums.Added(root) {
			if own != "" && !strings.HasPrefix(name, geminiSettings) { // as its backup does
				err = errors.Join(err, copyOut(root, name, filepath.Join(own, name)))
			}
		}
		if edited := sums.Edited(root); len(edited) > 0 {
			kept, keepErr := skillcopy.Keep(root, edited, cmp.Or(own, p.WorkDir), "settings")
			notice := fmt.Errorf("the agent changed this run's copy of its %s; that is kept in %s",
				strings.Join(edited, " and "), kept)
			err = errors.Join(err, cmp.Or(keepErr, notice))
		}
		return err
	})
	return nil
}

func copyOut(root *os.Root, name, to string) error {
	file, err := root.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	if target, err := skillfs.RealPath(to); err == nil {
		to = target
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	return atomic.WriteFile(to, file)
}
