// Package stringmap transforms maps of text, such as variables and headers.
package stringmap

// Map returns a new map, never nil, with what change makes of each value.
func Map[T ~string](values map[string]T, change func(string) string) map[string]string {
	changed := make(map[string]string, len(values))
	for name, value := range values {
		changed[name] = change(string(value))
	}
	return changed
}
