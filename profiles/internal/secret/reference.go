// Package secret finds passwords in connection strings, and expands the references that stand for them.
package secret

import (
	"regexp"
	"strings"
	"sync"
)

func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var referencePattern = lazy(`\$\$\{|\$\{keyring:([^{}\s]+)\}|\$\{([A-Za-z_]\w*)(:-[^}]*)?\}`)

// Reference is ${NAME}, ${NAME:-fallback} or ${keyring:NAME}.
type Reference struct {
	Name        string
	Keyring     bool
	Fallback    string
	HasFallback bool
}

func (r Reference) String() string {
	switch {
	case r.Keyring:
		return "${keyring:" + r.Name + "}"
	case r.HasFallback:
		return "${" + r.Name + ":-" + r.Fallback + "}"
	}
	return "${" + r.Name + "}"
}

// AsReference reports whether text is one reference and nothing else.
func AsReference(text string) (Reference, bool) {
	if !strings.HasPrefix(text, "${") {
		return Reference{}, false
	}
	parts := referencePattern().FindStringSubmatch(text)
	if parts == nil || parts[0] != text {
		return Reference{}, false
	}
	if parts[1] != "" {
		return Reference{Name: parts[1], Keyring: true}, true
	}
	fallback, hasFallback := strings.CutPrefix(parts[3], ":-")
	return Reference{Name: parts[2], Fallback: fallback, HasFallback: hasFallback}, true
}

// Expand replaces references by their values, which are not expanded again. $${ gives ${, and any
// other dollar sign is itself.
func Expand(text string, lookup func(Reference) (string, error)) (expanded string, err error) {
	if !strings.Contains(text, "${") {
		return text, nil
	}
	expanded = referencePattern().ReplaceAllStringFunc(text, func(match string) (value string) {
		reference, ok := AsReference(match)
		if !ok {
			return "${"
		}
		if err == nil {
			value, err = lookup(reference)
		}
		return value
	})
	return expanded, err
}

// Escape makes text that Expand gives back unchanged.
func Escape(text string) string { return strings.ReplaceAll(text, "${", "$${") }
