package globalskills_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/globalskills"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

func Example() {
	dir, base, stop := startGitHost() // stands in for https://github.com
	defer stop()

	cfg := globalskills.Config{Host: githost.Config{Base: base}, Cache: cache.Open(filepath.Join(dir, "cache"))}
	requests, _, _ := globalskills.Resolve([]string{"acme/kit:deploy", "acme/kit:audti"}, cfg.Host)
	for _, request := range requests {
		result := globalskills.Fetch(context.Background(), cfg, request)
		defer result.Close()
		for _, skill := range result.Set.All() {
			fmt.Println(skill.ID, "at", skill.Path)
		}
		for _, problem := range result.Set.Problems() {
			fmt.Println(problem)
		}
	}
	// Output:
	// acme/kit:deploy at skills/deploy/SKILL.md
	// skill_not_found: acme/kit:audti: the repo has no skill named "audti"; did you mean audit?
}

func startGitHost() (dir, base string, stop func()) {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	host, err := gittest.NewServer(dir, gittest.Options{})
	if err == nil {
		_, err = host.Commit("acme/kit", gittest.Commit{Files: gittest.Files{
			"skills/deploy/SKILL.md": gittest.Skill("deploy", "Ship a release"),
			"skills/audit/SKILL.md":  gittest.Skill("audit", "Review a change"),
		}})
	}
	if err != nil {
		log.Fatal(err)
	}
	return dir, host.URL, func() {
		host.Close()
		os.RemoveAll(dir)
	}
}
