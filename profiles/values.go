package profiles

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"tidemark/engine/human"
	"tidemark/profiles/internal/yamlfile"
)

// field ties a key to a variable in both directions, so that reading and editing cannot disagree.
type field struct {
	key string
	// read never gets an alias or an empty value.
	read func(n *yaml.Node) error
	// write returns nil for a value that need not be in the file.
	write func() *yaml.Node
}

var problemf = yamlfile.Problemf

func scalar(key string, read func(text string) *yamlfile.Problem, write func() string) field {
	return field{
		key: key,
		read: func(n *yaml.Node) error {
			if n.Kind != yaml.ScalarNode {
				return problemf(n.Line, "%s needs a single value", key).Advise("Put the value in single quotes.").In(key)
			}
			if key != "password" && strings.IndexAny(n.Value, "“”‘’") == 0 {
				return problemf(n.Line, "%s starts with a typographic quote", key).Advise("Use plain quotes, ' or \".").In(key)
			}
			if problem := read(n.Value); problem != nil {
				problem.Line = n.Line
				return problem.In(key)
			}
			return nil
		},
		write: func() *yaml.Node {
			if text := write(); text != "" {
				return yamlfile.Scalar(text)
			}
			return nil
		},
	}
}

func text[T ~string](key string, value *T) field {
	read := func(text string) *yamlfile.Problem {
		*value = T(strings.TrimSpace(text))
		return nil
	}
	return scalar(key, read, func() string { return string(*value) })
}

// sqlName is text that may be written [Name], which YAML takes for a list.
func sqlName(key string, value *string) field {
	f := text(key, value)
	readText := f.read
	f.read = func(n *yaml.Node) error {
		if n.Kind == yaml.SequenceNode && len(n.Content) == 1 && n.Content[0].Kind == yaml.ScalarNode {
			*value = "[" + n.Content[0].Value + "]"
			return nil
		}
		return readText(n)
	}
	return f
}

func choice[T ~string](key string, value *T, choices ...string) field {
	read := func(text string) *yamlfile.Problem {
		i := slices.IndexFunc(choices, func(c string) bool { return yamlfile.SameKey(c, strings.TrimSpace(text)) })
		if i < 0 {
			return problemf(0, "%s cannot be %q", key, text).Advise("%s", human.Suggest(text, choices, ""))
		}
		*value = T(choices[i])
		return nil
	}
	return scalar(key, read, func() string { return string(*value) })
}

func parseSwitch(key, text string) (bool, *yamlfile.Problem) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "y", "on", "1":
		return true, nil
	case "false", "no", "n", "off", "0", "":
		return false, nil
	}
	return false, problemf(0, "%s cannot be %q", key, text).Advise("Use true or false.").In(key)
}

func toggle(key string, value *bool) field {
	read := func(text string) (problem *yamlfile.Problem) {
		*value, problem = parseSwitch(key, text)
		return problem
	}
	return scalar(key, read, func() string {
		if *value {
			return "true"
		}
		return ""
	})
}

// optionalToggle is a toggle whose default depends on other keys.
func optionalToggle(key string, value **bool) field {
	read := func(text string) *yamlfile.Problem {
		on, problem := parseSwitch(key, text)
		*value = &on
		return problem
	}
	return scalar(key, read, func() string {
		if *value == nil {
			return ""
		}
		return strconv.FormatBool(**value)
	})
}

func duration(key string, value *time.Duration) field {
	read := func(text string) *yamlfile.Problem {
		if slices.Contains([]string{"off", "false", "no", "0"}, strings.ToLower(strings.TrimSpace(text))) {
			*value = 0
			return nil
		}
		var err error
		if *value, err = human.ParseDuration(text); err != nil {
			return problemf(0, "%s: %v", key, err).Advise("Write a number and its unit, such as 6h or 1d.")
		}
		return nil
	}
	return scalar(key, read, func() string {
		if *value == 0 {
			return ""
		}
		return human.Duration(*value)
	})
}

func count(key string, value *int) field {
	read := func(text string) *yamlfile.Problem {
		n, err := strconv.Atoi(strings.ReplaceAll(strings.TrimSpace(text), "_", ""))
		if err != nil || n < 1 {
			return problemf(0, "%s cannot be %q", key, text).Advise("Use a whole number from 1 up, in digits alone.")
		}
		*value = n
		return nil
	}
	return scalar(key, read, func() string {
		if *value == 0 {
			return ""
		}
		return strconv.Itoa(*value)
	})
}

// names reads a list, or one value with commas.
func names(key string, values *[]string) field {
	read := func(n *yaml.Node) error {
		if n.Kind != yaml.SequenceNode {
			var joined string
			err := text(key, &joined).read(n)
			*values = splitNames(joined)
			return err
		}
		*values = make([]string, len(n.Content))
		for i, item := range n.Content {
			if err := sqlName(key, &(*values)[i]).read(yamlfile.Follow(item)); err != nil {
				return err
			}
		}
		return nil
	}
	write := func() *yaml.Node {
		list := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
		for _, name := range *values {
			list.Content = append(list.Content, yamlfile.Scalar(name))
		}
		return unlessEmpty(list)
	}
	return field{key, read, write}
}

// statements reads a list of SQL texts, or one. A comma in it separates nothing.
func statements(key string, values *[]string) field {
	read := func(n *yaml.Node) error {
		items := []*yaml.Node{n}
		if n.Kind == yaml.SequenceNode {
			items = n.Content
		}
		*values = make([]string, len(items))
		for i, item := range items {
			if err := text(key, &(*values)[i]).read(yamlfile.Follow(item)); err != nil {
				return err
			}
		}
		*values = slices.DeleteFunc(*values, func(sql string) bool { return sql == "" })
		return nil
	}
	write := func() *yaml.Node {
		list := &yaml.Node{Kind: yaml.SequenceNode}
		for _, sql := range *values {
			list.Content = append(list.Content, yamlfile.Scalar(sql))
		}
		if len(list.Content) == 1 {
			return list.Content[0]
		}
		return unlessEmpty(list)
	}
	return field{key, read, write}
}

// splitNames splits at the commas that are outside brackets and double quotes.
func splitNames(joined string) []string {
	var closer rune
	parts := strings.FieldsFunc(joined, func(r rune) bool {
		switch {
		case closer != 0 && r == closer:
			closer = 0
		case closer == 0 && r == '[':
			closer = ']'
		case closer == 0 && r == '"':
			closer = '"'
		}
		return r == ',' && closer == 0
	})
	for i, part := range parts {
		parts[i] = strings.TrimSpace(part)
	}
	return slices.DeleteFunc(parts, func(part string) bool { return part == "" })
}

func unlessEmpty(n *yaml.Node) *yaml.Node {
	if len(n.Content) == 0 {
		return nil
	}
	return n
}
