package globalskills

import (
	"slices"

	"github.com/skilldriver/skilldriver/globalskills/internal/gitsource"
	"github.com/skilldriver/skilldriver/globalskills/internal/ocisource"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/globalskills/internal/websource"
	"github.com/skilldriver/skilldriver/skills"
)

// kinds lists the kinds of source. The first that recognizes a spec gets it.
var kinds = []source.Kind{
	ocisource.Kind{},
	websource.Site{},
	websource.Archive{},
	gitsource.Kind{}, // last, because it recognizes every spec
}

func kindOf(text string) source.Kind {
	return kinds[slices.IndexFunc(kinds, func(kind source.Kind) bool { return kind.Recognizes(text) })]
}

// ParseSpec reads a spec of any kind of source. The error has the code invalid_spec.
func ParseSpec(text string) (skills.Spec, error) { return kindOf(text).Parse(text) }
