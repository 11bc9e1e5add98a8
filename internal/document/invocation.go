package document

import (
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/internal/yamlnode"
)

// PolicyFile is where a skill tells Codex who may invoke it.
const PolicyFile = "agents/openai.yaml"

// ForbidsImplicitUse reports whether a [PolicyFile] keeps its skill from the
// model. A fault in another field does not lift that.
func ForbidsImplicitUse(data []byte) bool {
	const key = "allow_implicit_invocation"
	source, _ := text.Decode(string(data[:min(len(data), MaxHeaderSize)]))
	if !strings.Contains(source, key) {
		return false
	}
	fields, _ := header{text: strings.TrimPrefix(source, fence+"\n")}.fields()
	return isFalse(yamlnode.FieldsOf(fields.Value("policy")).Text(key))
}

func isFalse(value string) bool {
	return slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(value))
}
