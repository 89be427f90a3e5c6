package forms

import (
	"regexp"
	"testing"
)

func TestEachPatternMatchesItsExample(t *testing.T) {
	for _, rule := range refusals {
		if !regexp.MustCompile(rule.pattern).MatchString(rule.example) {
			t.Errorf("%s does not match %s", rule.pattern, rule.example)
		}
	}
}
