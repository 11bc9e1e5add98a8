package cli

import (
	"time"

	"github.com/skilldriver/skilldriver"
	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/githost"
)

// oldSettings stays until registry_publish.go uses app.config.
type oldSettings struct {
	config       *skilldriver.Config
	fetchTimeout time.Duration
}

func (s oldSettings) host() githost.Config { return s.config.Host() }
func (s oldSettings) cache() *cache.Dir    { return s.config.Cache() }
