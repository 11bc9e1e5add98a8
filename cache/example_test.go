package cache_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/skilldriver/skilldriver/cache"
)

func Example() {
	ctx := context.Background()
	tmp, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	dir := cache.Open(tmp)

	for range 2 {
		entry, err := dir.Fill(ctx, cache.Skills, "acme/kit@4f2a", func(dir string) error {
			fmt.Println("fetching")
			return os.WriteFile(filepath.Join(dir, "SKILL.md"), []byte("Deploy."), 0o444)
		})
		if err != nil {
			log.Fatal(err)
		}
		pruned, _ := dir.Prune(ctx, cache.Policy{All: true})
		fmt.Println("removed:", pruned.Removed, "in use:", pruned.InUse)
		entry.Close()
	}
	os.RemoveAll(tmp)
	// Output:
	// fetching
	// removed: 0 in use: 1
	// removed: 0 in use: 1
}
