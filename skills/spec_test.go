package skills_test

import (
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/skills"
)

var specs = map[string]skills.Spec{
	"deploy":                          {Skill: "deploy"},
	"PDF Tools":                       {Skill: "PDF Tools"},
	"部署":                              {Skill: "部署"},
	"app:deploy":                      {Repo: "app", Skill: "deploy"},
	"app@v1:deploy":                   {Repo: "app", Ref: "v1", Skill: "deploy"},
	"acme/kit:*":                      {Owner: "acme", Repo: "kit", Skill: "*"},
	"acme/kit.git/:deploy/":           {Owner: "acme", Repo: "kit", Skill: "deploy"},
	"acme/kit:./deploy":               {Owner: "acme", Repo: "kit", Skill: "deploy/SKILL.md"},
	"acme/kit:ns:deploy":              {Owner: "acme", Repo: "kit", Skill: "ns:deploy"},
	`acme/kit:skills\elm`:             {Owner: "acme", Repo: "kit", Skill: "skills/elm"},
	"a/b/c@team/q3/try:x/SKILL.md":    {Owner: "a/b", Repo: "c", Ref: "team/q3/try", Skill: "x/SKILL.md"},
	"https://h.test:8443/a/b.git@v:x": {URL: "https://h.test:8443/a/b.git", Repo: "b", Ref: "v", Skill: "x"},
	"ssh://git@h.test:22/a/b:x":       {URL: "ssh://git@h.test:22/a/b", Repo: "b", Skill: "x"},
	"git@h.test:a/b.git@v1:x":         {URL: "git@h.test:a/b.git", Repo: "b", Ref: "v1", Skill: "x"},
	"file:///srv/kit.git:x":           {URL: "file:///srv/kit.git", Repo: "kit", Skill: "x"},
	"/srv/kit:x":                      {URL: "/srv/kit", Repo: "kit", Skill: "x"},
	"org/My Project/_git/kit:x":       {Owner: "org/My Project/_git", Repo: "kit", Skill: "x"},
	"acme/kit:SKILL.md#x":             {Owner: "acme", Repo: "kit", Skill: "SKILL.md#x"},
	"../kit:x":                        {URL: "../kit", Repo: "kit", Skill: "x"},
	"https://h.test/a/b/-/blob/v/tree/x/SKILL.md?plain=1": {URL: "https://h.test/a/b", Repo: "b", Skill: "tree/x/SKILL.md", WebPath: "v/tree/x/SKILL.md"},
}

func TestParseSpec(t *testing.T) {
	for raw, want := range specs {
		got, err := skills.ParseSpec(raw)
		if err != nil || got != want {
			t.Errorf("%q: got %#v, %v", raw, got, err)
		}
		if again, err := skills.ParseSpec(got.String()); err != nil || again != got {
			t.Errorf("%q does not survive as %q: %#v, %v", raw, got, again, err)
		}
	}
}

func TestParseSpecSaysWhatWasMeant(t *testing.T) {
	for raw, want := range map[string]string{
		"acme/kit@deploy":                "write acme/kit:deploy",
		"acme/kit:deploy@v1":             "write acme/kit@v1:deploy",
		"https://h.test/acme/kit/":       "https://h.test/acme/kit:*",
		"https://me:hush@h.test/a/b":     "https://h.test/a/b:SKILL",
		"":                               "names no skill",
		"acme/kit:":                      "names no skill",
		":x":                             "names no repo",
		"acme/:x":                        "no repo follows",
		"acme//kit:x":                    "cannot be part",
		"-o/kit:x":                       "cannot be part",
		"acme/kit@:x":                    "no ref",
		"acme/kit@--upload-pack=sh:x":    "not a valid branch",
		"acme/kit:../x":                  "inside the repo",
		"acme/kit:/ x":                   "begin or end with a space",
		"acme/kit:.git/config":           "inside the repo",
		"acme/kit:dep*":                  "* stands for all",
		"acme/kit:a\x1b[2J":              "control character",
		strings.Repeat("a", 2049):        "longer than 2048",
		"https://me:hush@h.test/a@:b/c":  "no ref",
		"https://me:hush/x@h.test/a/b:c": "%2F",
	} {
		_, err := skills.ParseSpec(raw)
		if skills.CodeOf(err) != skills.CodeInvalidSpec || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%.40q: got %v, want %q", raw, err, want)
		}
	}
}

func TestWebPathIsSplitByRefs(t *testing.T) {
	spec, _ := skills.ParseSpec("https://h.test/acme/kit/tree/team/q3/try/skills/elm/")
	got := spec.WithRefs([]string{"refs/heads/team/q", "refs/heads/team/q3/try", "main"})
	if got.String() != "https://h.test/acme/kit@team/q3/try:skills/elm" {
		t.Errorf("got %s", got)
	}
}

func TestPagesOfEachHost(t *testing.T) {
	const github, other = "https://github.com/acme/kit", "https://h.test/"
	for page, want := range map[string]string{
		github + "/blob/refs/heads/team/q3/x/SKILL.md":                          github + "@refs/heads/team/q3:x/SKILL.md",
		github + "/raw/refs/tags/v1/x/SKILL.md":                                 github + "@refs/tags/v1:x/SKILL.md",
		github + "/tree/main/src/raw":                                           github + "@main:src/raw",
		"https://raw.githubusercontent.com/acme/kit/main/x/SKILL.md?token=hush": github + "@main:x/SKILL.md",
		other + "acme/tree/tree/main":                                           other + "acme/tree@main:*",
		other + "a/b/src/-/raw/main/x/SKILL.md":                                 other + "a/b/src@main:x/SKILL.md",
		other + "a/b/raw/branch/main/x/SKILL.md":                                other + "a/b@main:x/SKILL.md",
		other + "a/b/src/team/q3/x/":                                            other + "a/b@team/q3:x/SKILL.md",
		other + "kit/+/refs/heads/main/a/x":                                     other + "kit@refs/heads/main:a/x",
		other + "o/A%20B/_git/kit?path=/a/x&version=GBv/2":                      other + "o/A%20B/_git/kit@v/2:a/x",
		other + "o/p/_git/kit?version=GTv1":                                     other + "o/p/_git/kit@refs/tags/v1:*",
		other + "o/p/_git/kit?path=%2Fx&_a=contents":                            other + "o/p/_git/kit:x/SKILL.md",
		other + "projects/P/repos/kit/browse/a/x?at=v%2F2":                      other + "scm/P/kit.git@v/2:a/x",
		other + "bb/users/me/repos/kit/browse":                                  other + "bb/scm/~me/kit.git:*",
	} {
		spec, err := skills.ParseSpec(page)
		if got := spec.WithRefs([]string{"team/q3"}).String(); err != nil || got != want {
			t.Errorf("%s: got %s, %v, want %s", page, got, err, want)
		}
		if again, err := skills.ParseSpec(spec.String()); err != nil || again != spec {
			t.Errorf("%s does not survive as %s: %#v, %v", page, spec, again, err)
		}
	}
}

func FuzzParseSpec(f *testing.F) {
	for raw := range specs {
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		spec, err := skills.ParseSpec(raw)
		if err != nil {
			return
		}
		spec = spec.WithRefs(nil)
		if strings.HasPrefix(spec.Ref, "-") || strings.HasPrefix(spec.Remote(), "-") || spec.Skill == "" || strings.Contains("/"+spec.Dir()+"/", "/../") {
			t.Errorf("%q gave %#v", raw, spec)
		}
	})
}
