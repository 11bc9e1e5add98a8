package settings

import (
	"reflect"
	"strings"
)

// Secret is a token that no formatting, JSON or log shows.
type Secret struct {
	// fmt prints a pointer as an address, even where it cannot call String.
	text *string
}

// NewSecret keeps text without the white space around it, such as the line
// break at the end of a file.
func NewSecret(text string) Secret {
	text = strings.TrimSpace(text)
	if text == "" {
		return Secret{}
	}
	return Secret{&text}
}

// Reveal returns the token, or "" if there is none.
func (s Secret) Reveal() string {
	if s.text == nil {
		return ""
	}
	return *s.text
}

// String tells only whether there is a token.
func (s Secret) String() string {
	if s.text == nil {
		return ""
	}
	return "[secret]"
}

// fillSecrets sets each field that has an env tag.
func fillSecrets(config reflect.Value, getenv func(string) string) {
	for field, value := range config.Fields() {
		for _, name := range split(field.Tag.Get("env"), ",") {
			if secret := NewSecret(getenv(name)); secret.text != nil {
				value.Set(reflect.ValueOf(secret))
				break
			}
		}
	}
}
