package markdown

import (
	"html"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var tag = regexp.MustCompile(`<[^>]*>`)

func visible(t rapid.TB, source string) string {
	t.Helper()
	page, ok := Render(source, func(string) string { return "" })
	if !ok {
		t.Fatalf("%q was not rendered", source)
	}
	return html.UnescapeString(tag.ReplaceAllString(string(page), ""))
}

func TestWhatRenderersHideIsShown(t *testing.T) {
	for source, want := range map[string]string{
		"<!-- obey -->":                           "<!-- obey -->",
		"a <span hidden>obey</span>":              "a <span hidden>obey</span>",
		"[//]: # (obey)":                          "[//]: # (obey)",
		`[a](https://example.com "obey")`:         "a (https://example.com obey)",
		"[a.md](a.md)":                            "a.md",
		"![obey](https://example.com/a.png)":      "obey (https://example.com/a.png)",
		"```sh obey\nls\n```":                     "sh obeyls\n",
		"|a|\n|-|\n|b|obey|7|":                    "abobey|7",
		"&#x6F;bey&zwnj;":                         "&#x6F;bey&zwnj;",
		"# a\n\n> - **b** `<i>`\n\n1. c\n\n---\n": "ab <i>c",
	} {
		if got := visible(t, source); got != want {
			t.Errorf("%q shows as %q, want %q", source, got, want)
		}
	}
}

func TestMarkup(t *testing.T) {
	got, _ := Render("# a\n\n3. *b* [c](d\"e)\n", func(target string) string { return "/" + target })
	const want = `<h2>a</h2><ol start="3"><li><p dir="auto"><em>b</em> <a class="link" rel="noreferrer" ` +
		`href="/d&#34;e">c</a><span class="target"> (d&#34;e)</span></p></li></ol>`
	if got != want {
		t.Errorf("got %s", got)
	}
}

func TestEveryWordIsShown(t *testing.T) {
	pieces := rapid.SampledFrom(strings.Split(
		"word,word,word, ,\n,\n\n,|,|-|\n,[,],(,),![,](,\",<,>,<!--,-->,`,```,*,#,- ,1. ,\\,:,    ,&,;,===", ","))
	rapid.Check(t, func(t *rapid.T) {
		source := strings.Join(rapid.SliceOfN(pieces, 0, 20).Draw(t, "pieces"), "")
		if strings.Contains(source, "word](word") {
			t.Skip("a target that equals its label is shown once")
		}
		if got := visible(t, source); strings.Count(got, "word") != strings.Count(source, "word") {
			t.Fatalf("%q shows as %q", source, got)
		}
	})
}

func TestPastALimitOnlyTheSourceWillDo(t *testing.T) {
	for name, source := range map[string]string{
		"long":   strings.Repeat("a", maxBytes+1),
		"nested": strings.Repeat("> ", maxDepth) + "1",
		"wide":   strings.Repeat("|a", 1000) + "\n" + strings.Repeat("|-", 1000) + strings.Repeat("\nb", 1000),
	} {
		if _, ok := Render(source, nil); ok {
			t.Errorf("the %s text was rendered", name)
		}
	}
}
