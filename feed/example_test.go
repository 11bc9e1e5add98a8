package feed_test

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/skilldriver/skilldriver/feed"
)

func Example() {
	answer := `{"active": true, "latest_version": 7, "has_more": false, "removed_ids": ["old"],
		"skills": [{"id": "s1", "name": "refund", "content": "Run go.sh.",
			"files": [{"path": "go.sh", "executable": true, "data": "ZWNobyBoaQ=="}]}]}`
	var page feed.Page
	if err := json.Unmarshal([]byte(answer), &page); err != nil {
		log.Fatal(err)
	}
	script := page.Skills[0].Files[0]
	fmt.Printf("%s: %s\n", script.Path, script.Data)
	fmt.Printf("next: %s?since_version=%d\n", feed.SkillsPath("team"), page.LatestVersion)
	// Output:
	// go.sh: echo hi
	// next: /api/v1/subscriptions/team/skills?since_version=7
}
