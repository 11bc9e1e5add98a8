package skills

import (
	"path"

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
	if again, _ := weburl.Parse(spec.String()); again.Skill != spec.Skill {
		spec.Prefix = spec.URL + "/:" // the skill's digits would read as a port
	}
	return spec, nil
}
