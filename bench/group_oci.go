package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/bench/internal/corpus"
	"github.com/skilldriver/skilldriver/bench/internal/measure"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/ocitest"
)

const ociMethod = `An artifact from docker-registry, behind the link of the group "fetch". skilldriver is timed
until the skills are listed, and skopeo until it exits with the layers on disk, still packed.
The private registry asks for a password.`

// An ociHost is a registry in the place of a git host.
type ociHost struct {
	*gitHost
	registry *ocitest.Real // nil if docker-registry is missing
}

func raceOCI(l *lab) error {
	one, many := corpus.Generate(1, 8000), corpus.Generate(l.scaled(40, 2), 8000)
	toolHive := ocitest.Index("", imageOf(one).On("linux", "amd64"), imageOf(one).On("linux", "arm64"))
	err := l.withOCIRegistry(false, func(h ociHost) error {
		return errors.Join(
			h.raceCold("one skill", "one", imageOf(one), 1, 2),
			h.raceCold(fmt.Sprintf("%d skills in one image", many.Len), "many", imageOf(many), many.Len, 2),
			h.raceCold("one skill behind an index of platforms", "index", toolHive, 1, 3),
			h.raceRepeatedStarts("one"))
	})
	if err != nil {
		return err
	}
	return l.withOCIRegistry(true, func(h ociHost) error {
		return h.raceCold("one skill of a private registry", "one", imageOf(one), 1, 3)
	})
}

// imageOf gives each skill five more files of 10 kB.
func imageOf(list corpus.Corpus) ocitest.Node {
	files := gittest.Files{}
	for _, skill := range list.Sample(list.Len) {
		files[skill.Name+"/SKILL.md"] = skill.Text
		files.Fill(skill.Name+"/references", 5, 10_000)
	}
	return ocitest.Image(gittest.Commit{Files: files})
}

func (l *lab) withOCIRegistry(private bool, races func(ociHost) error) error {
	return l.withHost(func(git *gitHost) (err error) {
		h := ociHost{gitHost: git}
		if _, err := exec.LookPath("docker-registry"); err != nil {
			return races(h)
		}
		if h.registry, err = ocitest.StartReal(private); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, h.registry.Close()) }()
		h.SetFault(h.answer)
		if private {
			config := l.newPath()
			login := ocitest.DockerConfig(h.address(), ocitest.Password)
			err := errors.Join(corpus.WriteFile(config+"/config.json", login), os.Setenv("DOCKER_CONFIG", config))
			if err != nil {
				return err
			}
			defer os.Unsetenv("DOCKER_CONFIG")
		}
		return races(h)
	})
}

// answer counts all requests as those of one repo.
func (h ociHost) answer(w http.ResponseWriter, r *http.Request, _ http.Handler) {
	counted := r.Clone(r.Context())
	counted.URL.Path = "/"
	serve := func(http.ResponseWriter, *http.Request) { h.registry.ServeHTTP(w, r) }
	h.gitHost.answer(w, counted, http.HandlerFunc(serve))
}

func (h ociHost) address() string            { return strings.TrimPrefix(h.URL, "http://") }
func (h ociHost) artifact(tag string) string { return h.address() + "/acme/kit:" + tag }

func (h ociHost) race(title string, rows ...*measure.Row) *measure.Table {
	for _, row := range rows {
		if h.registry == nil {
			row.Skipped = "docker-registry is not installed"
		}
	}
	return h.gitHost.race(title, rows...)
}

func (h ociHost) raceCold(what, tag string, artifact ocitest.Node, skills, roundTrips int) error {
	l := h.lab
	if h.registry != nil {
		if err := h.registry.Push(l.ctx, "acme/kit", tag, artifact); err != nil {
			return err
		}
	}
	copyIt := strings.Fields("skopeo --insecure-policy --override-os linux --override-arch amd64 copy --quiet " +
		"--src-tls-verify=false docker://" + h.artifact(tag) + " dir:copy")
	skopeo := l.commands("`skopeo copy`", []string{"copy/manifest.json"},
		slices.Concat([]string{"env"}, ocitest.SkopeoVariables(os.Getenv("HOME")), copyIt))
	if _, err := exec.LookPath("skopeo"); err != nil {
		skopeo.Skipped = "skopeo is not installed"
	}
	ours := l.startRows(start{skills: []string{"oci://" + h.artifact(tag)}}, listAll(skills, ""))
	table := h.race("Cold, "+what, append(ours, skopeo)...)
	table.Within(ours[0], skopeo, 1)
	table.Count(ours[0], "round trips", ours[0].RoundTrips, roundTrips)
	return nil
}

func (h ociHost) raceRepeatedStarts(tag string) error {
	if h.registry == nil {
		return nil
	}
	return h.raceCached("An artifact", "oci://"+h.artifact(tag), listAll(1, ""))
}
