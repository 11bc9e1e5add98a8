package skilldriver_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/skilldriver/skilldriver"
)

func Example() {
	ctx := context.Background()
	cfg, err := skilldriver.LoadConfig("testdata/agent.yaml")
	if err != nil {
		log.Fatal(err)
	}
	if cfg.CacheDir, err = os.MkdirTemp("", "cache"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(cfg.CacheDir)
	agent, err := skilldriver.Start(ctx, cfg)
	if err != nil {
		fmt.Println(err)
		return
	}
	defer agent.Close()

	// A harness would now return agent.ServeStdio(ctx, os.Stdin, os.Stdout).
	for skill := range agent.View(ctx).All() {
		fmt.Println(skill.Name+":", skill.Description)
	}
	fmt.Println("payroll is available:", agent.Why(ctx, "payroll").Found)
	// Output:
	// deploy: Ships the app.
	// payroll is available: false
}

func ExampleAgent_Handler() {
	cache, err := os.MkdirTemp("", "cache")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(cache)
	agent, err := skilldriver.Start(context.Background(), skilldriver.Config{
		WorkDir: "testdata", Dirs: []string{"testdata/skills"}, NoHome: true, CacheDir: cache,
		HTTPToken: skilldriver.NewSecret("open-sesame"),
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer agent.Close()
	endpoint, err := agent.Handler()
	if err != nil {
		fmt.Println(err)
		return
	}

	routes := http.NewServeMux()
	routes.Handle("/mcp", endpoint)
	answer := httptest.NewRecorder()
	routes.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/mcp", nil))
	fmt.Println("without the token:", answer.Code)
	// Output: without the token: 401
}

func ExampleLoadConfigEnv() {
	variables := map[string]string{"SKILLDRIVER_EXCLUDE": "draft-*", "SKILLDRIVER_GIT_TOKEN": "hush"}
	getenv := func(name string) string { return variables[name] } // or os.Getenv
	cfg, err := skilldriver.LoadConfigEnv(getenv, "testdata/agent.yaml")
	fmt.Println(cfg.Exclude, cfg.GitToken, err)
	// Output: [payroll draft-*] [secret] <nil>
}
