package display

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"tidemark/engine"
)

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got\n%q\nwant\n%q", got, want)
	}
}

func TestABlockKeepsItsLinesAndTabs(t *testing.T) {
	expect(t, Block("a\n\tb\x07"), "a\n\tb\\a")
}

func TestColumnsAlignInTerminalCells(t *testing.T) {
	var out strings.Builder
	Table(&out, append(Left("NAME"), Right("N")...), [][]string{{"東京都", "1"}, {"a\tb", "200"}})
	expect(t, out.String(), "NAME      N\n東京都    1\na\\tb    200\n")
	expect(t, Shorten("東京都", 6), "東京都")
	expect(t, Shorten("東京都", 5), "東京…")
}

func TestDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{
		12 * time.Millisecond: "12ms", 59990 * time.Millisecond: "59.9s", 2 * time.Second: "2s",
		90 * time.Second: "1m30s", -2 * time.Hour: "-2h", 50*time.Hour + time.Minute: "2d2h",
	} {
		expect(t, Duration(d), want)
	}
}

var halfway = engine.Event{Step: 3, Steps: 5, Title: "Merge", Range: 2, Ranges: 4, Rows: 2000, Total: 4000, Elapsed: 4 * time.Second}

const halfwayText = "2,000 rows, 500/s, 5s left, range 2/4, step 3/5: Merge"

func TestTheBarIsDrawnAndWiped(t *testing.T) {
	var out strings.Builder
	log := NewLog(Stream{&out, 120})
	log.Start("sales")
	out.Reset()
	log.Progress("sales", halfway)
	bar := "sales  ██████████░░░░░░░░░░  50%  " + halfwayText
	expect(t, out.String(), "\r"+bar+"\r")
	out.Reset()
	log.End("sales")
	expect(t, out.String(), "\r"+strings.Repeat(" ", len([]rune(bar)))+"\r")
}

func TestALogGetsFewLinesWithTimestamps(t *testing.T) {
	var out strings.Builder
	log := NewLog(Stream{Writer: &out})
	log.Start("sales")
	log.Progress("sales", engine.Event{Retry: "deadlock; trying again"})
	log.running["sales"].shown = time.Time{}
	log.Progress("sales", halfway)
	log.Progress("sales", halfway)
	stamped := regexp.MustCompile(`(?m)^\d{4}-\d\d-\d\dT\S+`).ReplaceAllString(out.String(), "TIME")
	expect(t, stamped, "TIME sales: started\nTIME sales: deadlock; trying again\nTIME sales: "+halfwayText+"\n")
}
