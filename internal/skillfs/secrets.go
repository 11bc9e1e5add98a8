package skillfs

import (
	"path"
	"slices"
	"strings"
)

// The sizes between which a file may be a private key. RSA with 16,384 bits takes 13 KB.
const (
	minKeyBytes = 24
	maxKeyBytes = 32 << 10
)

// namesSecret reports whether a file of this name is a .env file or a private key, whatever it holds.
func namesSecret(name string) bool {
	name = strings.TrimSuffix(strings.ToLower(name), "~")
	switch path.Ext(name) {
	case ".p12", ".pfx", ".ppk":
		return true
	}
	switch strings.TrimSuffix(name, "_sk") {
	case "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", ".envrc":
		return true
	}
	isEnv := strings.HasSuffix(name, ".env")
	for _, prefix := range [...]string{".env.", ".env-", ".env_"} {
		isEnv = isEnv || strings.HasPrefix(name, prefix)
	}
	return isEnv && !slices.ContainsFunc(wordsOf(name), marksExample)
}

func wordsOf(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return r == '.' || r == '-' || r == '_' })
}

func marksExample(word string) bool {
	switch word {
	case "example", "examples", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema", "md":
		return true
	}
	return false
}

// mayNameKey reports whether private keys are kept under names like this one, as other things are too.
func mayNameKey(name string) bool {
	name = strings.ToLower(name)
	switch path.Ext(name) {
	case "":
		return !isCustomaryText(name)
	case ".pem", ".key", ".p8", ".priv", ".asc":
		return true
	case ".json": // the credentials of a cloud's service account
		return slices.ContainsFunc(wordsOf(name), func(word string) bool {
			return slices.Contains([]string{"key", "credentials", "account", "secret"}, word)
		})
	}
	return strings.HasPrefix(name, "id_")
}

// isCustomaryText reports whether a name in lower case is one that text has without an extension.
// Lock files depend on these: see [Options.LockV1].
func isCustomaryText(name string) bool {
	return name == "makefile" || name == "dockerfile" || name == "license" || name == "readme"
}

// looksSecret reports whether the regular file at a real path is a .env file or a private key.
func (r *Reader) looksSecret(realPath string) bool {
	name := path.Base(realPath)
	if namesSecret(name) {
		return true
	}
	if !mayNameKey(name) {
		return false
	}
	if info := r.lstat(realPath); info == nil || info.Size() < minKeyBytes || info.Size() > maxKeyBytes {
		return false
	}
	content, _, _ := r.Read(realPath) // what cannot be read is not served either
	return holdsPrivateKey(content)
}

// holdsPrivateKey finds the line that opens a key in PEM, OpenSSH or PGP armour.
// It must start a line or a JSON string, so a script that looks for keys is not one.
func holdsPrivateKey(content string) bool {
	for line := range strings.Lines(strings.TrimPrefix(content, "\uFEFF")) {
		_, inJSON, _ := strings.Cut(line, `"private_key":`)
		for _, start := range []string{line, strings.TrimLeft(inJSON, ` "`)} {
			rest, opens := strings.CutPrefix(start, "-----BEGIN ")
			label, _, _ := strings.Cut(rest, "-----")
			if opens && strings.Contains(label, "PRIVATE KEY") {
				return true
			}
		}
	}
	return false
}

// LooksSecret reports whether the file at an absolute OS path is, by its name or content, a secret.
func LooksSecret(name string) bool {
	tree := volumeTree(name, nil)
	return NewReader(tree).looksSecret(tree.Root)
}
