package main

import (
	"tidemark/engine"
)

type column struct {
	Name string `json:"name"`
	Key  bool   `json:"key"`
}

func newColumn(h engine.Heading) column { return column{h.Name, h.Key} }

// cells maps column names to values. It is null in JSON for a row that does not exist.
type cells map[string]engine.Cell

func newCells(headings []engine.Heading, row []engine.Cell) cells {
	if row == nil {
		return nil
	}
	byName := cells{}
	for i, cell := range row {
		byName[headings[i].Name] = cell
	}
	return byName
}

func changedColumns(headings []engine.Heading, changed []bool) []string {
	names := []string{}
	for i, differs := range changed {
		if differs {
			names = append(names, headings[i].Name)
		}
	}
	return names
}

// cellText quotes the values that would otherwise look like NULL, like nothing, or like each other.
func cellText(cell engine.Cell) string {
	switch text := cell.Text; {
	case cell.Null:
		return "NULL"
	case text == "", text == "NULL", text[0] == ' ', text[len(text)-1] == ' ':
		return `"` + text + `"`
	}
	return cell.Text
}
