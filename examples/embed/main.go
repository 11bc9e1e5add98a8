// Embed is a harness with all that `skilldriver serve` has. Its arguments are configuration files.
package main

import (
	"context"
	"log"
	"os"

	"github.com/skilldriver/skilldriver"
)

func main() {
	if err := serve(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func serve(ctx context.Context) error {
	cfg, err := skilldriver.LoadConfigEnv(os.Getenv, os.Args[1:]...)
	if err != nil {
		return err
	}
	cfg.Visible = func(_ context.Context, s *skilldriver.Skill) bool { return s.Name != "payroll" }
	agent, err := skilldriver.Begin(ctx, cfg)
	if err != nil {
		return err
	}
	defer agent.Close()
	return agent.Serve(ctx, os.Stdin, os.Stdout)
}
