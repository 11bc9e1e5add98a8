package ocisource

import (
	"strings"
	"testing"

	"oras.land/oras-go/v2/registry"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/ocitest"
)

func loginIn(t *testing.T, config, host string) login {
	home := t.TempDir()
	gittest.WriteFile(t, home, ".docker/config.json", config)
	return findLogin(t.Context(), gitconfig.Env{"HOME=" + home}, registry.Reference{Registry: host})
}

func TestALoginIsFoundUnderEachOfItsNames(t *testing.T) {
	for key, host := range map[string]string{
		"r.example.com": "r.example.com", "https://r.example.com:5000/v2/": "r.example.com:5000",
		"https://index.docker.io/v1/": dockerHub, "docker.io": dockerHub,
	} {
		config := "\ufeff" + ocitest.DockerConfig(key, "secret") + "\r\n"
		if got := loginIn(t, config, host); got.Password != "secret" {
			t.Errorf("%s gives %s the login %+v", key, host, got)
		}
		if got := loginIn(t, config, "other.example.com"); got != (login{}) {
			t.Errorf("%s gives another registry the login %+v", key, got)
		}
	}
}

func TestABadConfigurationIsNamedAndNotQuoted(t *testing.T) {
	for _, config := range []string{`{"auths": {"r": {"auth": "c2VjcmV0"}}}`, `{"auths": "secret"`} {
		err := loginIn(t, config, "r").err
		if err == nil || !strings.Contains(err.Error(), "config.json") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gives the error %v", config, err)
		}
	}
}
