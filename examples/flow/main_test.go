package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/feed/feedtest"
)

func Example() {
	if err := run(context.Background()); err != nil {
		fmt.Println(err)
	}
	// Output:
	// tap {"x":200,"y":80}: the search field has the focus
	// input_text {"text":"\"green\" tea"}: the field reads "green" tea
	// tap {"x":380,"y":80}: results for "green" tea
}

func TestCatalogThroughMCP(t *testing.T) {
	ctx := t.Context()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var page feed.Page
	must(json.Unmarshal([]byte(teamFeed), &page))
	registry := feedtest.NewServer(100)
	defer registry.Close()
	registry.Put("team", page.Skills...)
	subscribed, err := subscribe(ctx, registry.URL, t.TempDir())
	must(err)
	defer subscribed.Close()
	must(subscribed.Tick(ctx))
	phone := &device{}
	tools := harness(subscribed, phone)
	model, err := connect(ctx, tools)
	must(err)
	defer model.Close()
	want := func(tool, args string, parts ...string) {
		t.Helper()
		text, err := model.call(ctx, tool, json.RawMessage(args))
		if slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) }) {
			t.Errorf("%s %s = %q, %v; want %q", tool, args, text, err, parts)
		}
	}
	const resolve = `{"skill_id": "catalog:s2", "params": {"query": "tea"}}`

	want("list_skills", `{}`, `"total":2`, "shop-manners", "flow_template")
	want("search_skills", `{"query": "buying"}`, `"total":1`, "shop-manners")
	want("search_skills", `{"query": "product"}`, `"total":1`, "search-the-shop")
	want("get_skill", `{"skill_id": "shop-manners"}`, "Never buy anything")
	want("get_skill", `{"skill_id": "s2"}`, "Check the screen", "query")
	want("resolve_flow_template", `{"skill_id": "s2"}`, "missing_parameter:")
	want("resolve_flow_template", resolve, `"steps"`)

	// Resolving touches nothing, and no tool is there that could.
	listed, err := model.ListTools(ctx, mcp.ListToolsRequest{})
	must(err)
	var names []string
	for _, tool := range listed.Tools {
		names = append(names, tool.Name)
	}
	if slices.Sort(names); *phone != (device{}) || fmt.Sprint(names) != "[get_skill input_text list_skills read_skill_file resolve_flow_template search_skills tap]" {
		t.Errorf("device %+v, tools %v", phone, names)
	}
	if err := model.follow(ctx, "s2", map[string]any{"query": "tea", "row": 5}, io.Discard); err == nil || phone.typed != "" {
		t.Errorf("the agent went on after a step failed: %v, %+v", err, phone)
	}

	registry.Remove("team", "s1")
	must(subscribed.Tick(ctx))
	want("get_skill", `{"skill_id": "shop-manners"}`, "skill_not_found:")

	tools.DeleteTools("tap")
	want("list_skills", `{}`, `"total":0`)
	want("get_skill", `{"skill_id": "s2"}`, "skill_not_found:")
	want("resolve_flow_template", resolve, "invalid_flow_template:")
	phone.addTools(tools)
	want("list_skills", `{}`, `"total":1`)

	registry.Close()
	must(subscribed.Revoke(ctx, "team"))
	want("list_skills", `{}`, `"total":0`)
	want("resolve_flow_template", resolve, "skill_not_found:")
}
