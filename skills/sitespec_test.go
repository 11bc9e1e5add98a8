package skills_test

import (
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/skills"
)

// siteSpecs gives the one spelling of each spec, or "git" for one that names a repo, or "!" and a part of the error.
var siteSpecs = map[string]string{
	"https://docs.example.com":                                 "https://docs.example.com:*",
	"HTTPS://Docs.Example.com:443/:deploy":                     "https://docs.example.com:deploy",
	"https://docs.example.com:8443":                            "https://docs.example.com:8443:*",
	"https://docs.example.com:8443:2fa":                        "https://docs.example.com:8443:2fa",
	"https://docs.example.com:2fa":                             "https://docs.example.com:2fa",
	"https://docs.example.com/:2048":                           "https://docs.example.com/:2048",
	"https://docs.example.com/:1#2":                            "https://docs.example.com/:1#2",
	"https://docs.example.com:a/SKILL.md":                      "https://docs.example.com:a/SKILL.md",
	"https://docs.example.com/#install":                        "https://docs.example.com:*",
	"http://[::1]:8080:deploy":                                 "http://[::1]:8080:deploy",
	"https://e.com/.well-known":                                "https://e.com:*",
	"https://e.com/docs/.well-known:deploy":                    "https://e.com/docs/.well-known/:deploy",
	"https://e.com/docs/.well-known/agent-skills/index.json:*": "https://e.com/docs/.well-known/agent-skills/index.json:*",
	"https://e.com/.well-known/skills/deploy/SKILL.md":         "https://e.com/.well-known/skills/index.json:deploy",
	"https://e.com/.well-known/agent-skills/deploy.tar.gz":     "https://e.com/.well-known/agent-skills/deploy.tar.gz:*",
	"https://github.com/acme/kit/raw/main/kit.zip":             "https://github.com/acme/kit/raw/main/kit.zip:*",
	"https://e.com/kit.zip:ops/*":                              "https://e.com/kit.zip:ops/*",
	"https://e.com/my kit.skill":                               "https://e.com/my%20kit.skill:*",
	"https://e.com/kit.zip?sig=hush:deploy":                    "https://e.com/kit.zip:deploy",
	"https://e.com/kit.zip:deploy?sig=hush&ref=v1":             "https://e.com/kit.zip?ref=v1:deploy",
	"https://e.com/kit.zip?sig=hush&se=2030-01-01T00:00:00Z":   "https://e.com/kit.zip:*",
	"https://e.com/kit.zip?sig=hush&se=2030-01-01T00:00:00Z:a": "https://e.com/kit.zip:a",

	"https://e.com/acme/kit:deploy":                                  "git",
	"https://e.com/acme/kit:dist/a.zip":                              "git",
	"https://e.com/acme/kit:site/.well-known/skills/a":               "git",
	"https://e.com/acme/kit.skill.git:deploy":                        "git",
	"https://github.com/acme/kit/tree/main/www/.well-known/skills/a": "git",

	"https://me:hush@e.com/kit.zip":            "!SKILLDRIVER_SITE_TOKENS",
	"https://me:hush/hush@e.com:deploy":        "!SKILLDRIVER_SITE_TOKENS",
	"https://e.com/kit.zip?sig=hush:../a":      "!inside",
	"https://e.com/kit.zip#deploy":             "!URL:SKILL",
	"https://e.com:":                           "!names no skill",
	"https://:deploy":                          "!not valid",
	"https://e.com/.well-known/security.txt:a": "!index.json",
}

func TestSiteAndArchiveSpecs(t *testing.T) {
	for raw, want := range siteSpecs {
		spec, err := skills.ParseSpec(raw)
		got := spec.String()
		switch cause, fails := strings.CutPrefix(want, "!"); {
		case fails && err != nil && strings.Contains(err.Error(), cause) && !strings.Contains(err.Error(), "hush"):
		case want == "git" && err == nil && spec.Prefix == "":
		case got != want || err != nil:
			t.Errorf("%s: got %s (%v), want %s", raw, got, err, want)
		}
	}
}

// A lock keeps a spec's String, so that must read as the same spec.
func FuzzSiteSpec(f *testing.F) {
	for raw := range siteSpecs {
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		spec, err := skills.ParseSpec(raw)
		if err != nil || spec.Prefix == "" || len(spec.String()) > 2048 {
			return
		}
		if again, err := skills.ParseSpec(spec.String()); err != nil || again != spec {
			t.Errorf("%q is %+v, and its spelling %q is %+v (%v)", raw, spec, spec, again, err)
		}
	})
}
