//go:build unix

package skilldriver_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

type container struct {
	Command    []string
	WorkingDir string `yaml:"workingDir"`
	Env        []struct {
		Name, Value string
		ValueFrom   map[string]any `yaml:"valueFrom"`
	}
	Mounts []struct {
		Name string
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
}

// The init container runs with only its own variables, so with no home and no git.
// A directory stands in for each volume.
func TestTheManualsPod(t *testing.T) {
	var pod struct {
		Spec struct {
			Init       []container `yaml:"initContainers"`
			Containers []container
			Volumes    []struct{ Name string }
		}
	}
	if err := yaml.Unmarshal([]byte(page{text: read(t, "docs/harnesses.md")}.blocks("yaml")[0].text), &pod); err != nil {
		t.Fatal(err)
	}
	volumes := map[string]string{}
	for _, volume := range pod.Spec.Volumes {
		volumes[volume.Name] = t.TempDir()
	}
	var pairs []string
	first := pod.Spec.Init[0]
	for _, mount := range first.Mounts {
		pairs = append(pairs, mount.Path, volumes[mount.Name])
	}
	mounted := strings.NewReplacer(pairs...)

	host := gittest.Start(t, gittest.Options{Token: "the-secret"})
	host.Push("acme/kit", gittest.Commit{Files: gittest.Files{
		"skills/deploy/SKILL.md": gittest.Skill("deploy", "Ships.") + "Run ${CLAUDE_PLUGIN_ROOT}/scripts/go.sh\n",
		"scripts/go.sh":          "echo shipped",
	}})
	cmd := exec.Command(filepath.Join(buildCommand(t), first.Command[0]))
	for _, arg := range first.Command[1:] {
		cmd.Args = append(cmd.Args, mounted.Replace(arg))
	}
	cmd.Dir, cmd.Env = mounted.Replace(first.WorkingDir), []string{"SKILLDRIVER_GIT_BASE=" + host.URL}
	for _, variable := range first.Env {
		if variable.ValueFrom != nil {
			variable.Value = "the-secret"
		}
		cmd.Env = append(cmd.Env, variable.Name+"="+mounted.Replace(variable.Value))
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}

	// The agent has only its own volume, at the same path.
	mount := pod.Spec.Containers[0].Mounts[0]
	if err := os.RemoveAll(cmd.Dir); err != nil {
		t.Fatal(err)
	}
	_, script, _ := strings.Cut(read(t, filepath.Join(mounted.Replace(mount.Path), "deploy/SKILL.md")), "Run ")
	if !strings.HasPrefix(script, volumes[mount.Name]) || read(t, strings.TrimSpace(script)) != "echo shipped" {
		t.Errorf("the skill says to run %s", script)
	}
}
