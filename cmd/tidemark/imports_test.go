package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// layers may import those that come after them.
var layers = []string{"cmd", "ui", "profiles", "engine"}

// forbidden lists the libraries that a layer must do without.
var forbidden = map[string][]string{
	"cmd":      {"database/sql", "github.com/jackc/", "github.com/microsoft/", "github.com/ncruces/"},
	"ui":       {"database/sql", "github.com/jackc/", "github.com/microsoft/", "github.com/ncruces/", "github.com/spf13/"},
	"profiles": {"database/sql", "github.com/charmbracelet/", "github.com/spf13/"},
	"engine":   {"github.com/charmbracelet/", "github.com/spf13/"},
}

// eachSourceFile visits the files of a layer that are not tests.
func eachSourceFile(t *testing.T, layer string, visit func(path string, file *ast.File)) {
	t.Helper()
	module := os.DirFS("../..")
	succeed(t, fs.WalkDir(module, layer, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../../"+path, nil, parser.SkipObjectResolution)
		if err == nil {
			visit(path, file)
		}
		return err
	}))
}

func TestImportsRunOneWay(t *testing.T) {
	for i, layer := range layers {
		banned := slices.Concat(forbidden[layer], mapped(layers[:i], func(above string) string { return "tidemark/" + above }))
		eachSourceFile(t, layer, func(path string, file *ast.File) {
			for _, spec := range file.Imports {
				if slices.ContainsFunc(banned, func(prefix string) bool { return strings.HasPrefix(spec.Path.Value[1:], prefix) }) {
					t.Errorf("%s imports %s", path, spec.Path.Value)
				}
			}
		})
	}
}

func TestEnginePackagesImportOnlyThoseBelowThemInTheManual(t *testing.T) {
	page, err := os.ReadFile("../../docs/architecture.md")
	succeed(t, err)
	_, section, _ := strings.Cut(string(page), "### The engine")
	section, _, _ = strings.Cut(section, "###")
	rows := regexp.MustCompile("(?m)^\\|[^|]*\\| `(\\w+)` \\|").FindAllStringSubmatch(section, -1)
	listed := mapped(rows, func(row []string) string { return row[1] })
	// A package's own folders, such as the drivers, share its row.
	packageOf := regexp.MustCompile(`engine/internal/(\w+)`).FindStringSubmatch

	eachSourceFile(t, "engine/internal", func(path string, file *ast.File) {
		name := packageOf(path)[1]
		row := slices.Index(listed, name)
		if row < 0 && name != "test" {
			t.Fatalf("docs/architecture.md does not list the package of %s", path)
		}
		for _, spec := range file.Imports {
			if imported := packageOf(spec.Path.Value); imported != nil && slices.Index(listed, imported[1]) < row {
				t.Errorf("%s imports %s, which docs/architecture.md lists above it", path, imported[1])
			}
		}
	})
}

func TestFrontEndsHoldNoSQL(t *testing.T) {
	statement := regexp.MustCompile(`(?s)\b(SELECT\b.*\bFROM|INSERT INTO|MERGE INTO|UPDATE\b.*\bSET|DELETE FROM|(CREATE|ALTER|DROP) TABLE)\b`)
	for _, layer := range []string{"cmd", "ui"} {
		eachSourceFile(t, layer, func(path string, file *ast.File) {
			for node := range ast.Preorder(file) {
				if literal, ok := node.(*ast.BasicLit); ok && statement.MatchString(literal.Value) {
					t.Errorf("%s holds SQL: %s", path, literal.Value)
				}
			}
		})
	}
}
