package skills

import (
	"path"
	"strings"

	"github.com/skilldriver/skilldriver/internal/weburl"
)

// siteSpec reads the spec of a site or an archive. The result has none of the URL's secrets.
func siteSpec(raw string) (Spec, error) {
	parsed, err := weburl.Parse(raw)
	if err != nil {
		return Spec{}, err
	}
	spec := Spec{URL: weburl.Public(parsed.URL), Repo: path.Base(weburl.Name(parsed.URL))}
	spec.Prefix = spec.URL + ":"
	if spec, err = spec.WithSkill(parsed.Skill); err != nil {
		return Spec{}, err
	}
	first, _, _ := strings.Cut(spec.Skill, "/")
	if readsAsPort := spec.URL == weburl.Origin(parsed.URL) && strings.Trim(first, "0123456789") == ""; readsAsPort {
		spec.Prefix = spec.URL + "/:"
	}
	return spec, nil
}
