package githost_test

import (
	"context"
	"fmt"
	"log"

	"github.com/skilldriver/skilldriver/githost"
)

func Example() {
	host := githost.Config{Base: "https://git.example.com"}
	for _, name := range []string{
		"acme/kit", "git@git.example.com:Acme/kit.git", "https://me:secret@other.example.com/tools/kit",
	} {
		repo, err := host.Repo(name)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(repo.Key(), repo.URL)
	}
	// Output:
	// git.example.com/acme/kit https://git.example.com/acme/kit.git
	// git.example.com/acme/kit git@git.example.com:Acme/kit.git
	// other.example.com/tools/kit https://other.example.com/tools/kit
}

func ExampleHostTokens() {
	const base = "https://git.example.com"
	host := githost.Config{Base: base, Token: githost.HostTokens(base, "ours", "")}
	for _, name := range []string{"acme/kit", "https://other.example.com/acme/kit"} {
		repo, _ := host.Repo(name)
		token, _ := host.Token(context.Background(), repo)
		fmt.Printf("%s gets %q\n", repo, token)
	}
	// Output:
	// acme/kit gets "ours"
	// other.example.com/acme/kit gets ""
}
