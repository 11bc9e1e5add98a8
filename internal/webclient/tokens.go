package webclient

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"unicode"

	"github.com/skilldriver/skilldriver/internal/weburl"
)

// ParseTokens reads pairs such as https://docs.example.com=TOKEN, with white space or commas between
// them, and returns a [Config.Token]. An origin without a scheme has https. The error quotes nothing.
func ParseTokens(list string) (func(context.Context, string) (string, error), error) {
	tokens := map[string]string{}
	isSeparator := func(r rune) bool { return r == ',' || unicode.IsSpace(r) }
	for i, pair := range strings.FieldsFunc(list, isSeparator) {
		origin, token, _ := strings.Cut(pair, "=")
		if !strings.Contains(origin, "://") {
			origin = "https://" + origin
		}
		u, err := url.Parse(strings.TrimSuffix(origin, "/"))
		isOrigin := err == nil && u.Hostname() != "" && u.Path == "" && u.User == nil && u.RawQuery == ""
		// A lone token may end in the = of base64.
		if !isOrigin || strings.Trim(token, "=") == "" {
			return nil, fmt.Errorf("item %d is not ORIGIN=TOKEN, as in https://example.com=TOKEN, with no path", i+1)
		}
		tokens[weburl.Origin(u)] = token
	}
	return func(_ context.Context, origin string) (string, error) { return tokens[origin], nil }, nil
}
