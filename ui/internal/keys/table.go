package keys

var (
	everywhere = &Group{Title: "Everywhere"}
	moving     = &Group{Title: "Moving"}
	table      = &Group{Title: "On the selected table, or the marked ones"}
	tables     = &Group{Title: "Tables pane"}
	profiles   = &Group{Title: "Profiles pane"}
	delta      = &Group{Title: "Delta tab"}
	plan       = &Group{Title: "Plan tab and exports"}
	history    = &Group{Title: "History tab"}
	health     = &Group{Title: "Health tab"}
	log        = &Group{Title: "SQL log"}
	proposals  = &Group{Title: "Registering tables"}
	confirming = &Group{Title: "Before a run"}
	dialogs    = &Group{Title: "Dialogs"}
)

// Groups lists every binding, in the order of the manual.
func Groups() []*Group {
	return []*Group{table, everywhere, moving, tables, profiles, delta, plan, history, health, log, proposals, confirming, dialogs}
}

// Keys that work wherever no dialog is open.
var (
	Help        = everywhere.add("?", "help", "List the keys")
	Refresh     = everywhere.add("r", "refresh", "Read the configuration and the tables' state again")
	AutoRefresh = everywhere.add("A", "", "Refresh every 15 seconds, or stop doing so")
	CancelRuns  = everywhere.add("x", "cancel run", "Cancel the running and queued loads")
	Log         = everywhere.add("@", "SQL log", "Show the SQL that was sent")
	Simulate    = everywhere.add("S", "simulate", "Simulate activity in the demo's source")
	Quit        = everywhere.add("q", "quit", "Quit")
	Interrupt   = everywhere.add("ctrl+c", "", "Cancel the running loads, or quit if there are none")
)

// Keys that move the cursor and the focus.
var (
	Up       = moving.add("up k", "", "Up")
	Down     = moving.add("down j", "", "Down")
	PageUp   = moving.add("pgup ctrl+u", "", "A page up")
	PageDown = moving.add("pgdown ctrl+d", "", "A page down")
	Top      = moving.add("g home", "", "To the top")
	Bottom   = moving.add("G end", "", "To the bottom")
	NextPane = moving.add("tab", "", "Next pane")
	PrevPane = moving.add("shift+tab", "", "Previous pane")
	NextTab  = moving.add("]", "", "Next tab")
	PrevTab  = moving.add("[", "", "Previous tab")
	Tabs     = []*Key{
		moving.add("1", "", "Delta: the rows that a load would change"),
		moving.add("2", "", "Plan: the SQL that a load would send"),
		moving.add("3", "", "History: runs and resets"),
		moving.add("4", "", "Health: doctor and verify"),
		moving.add("5", "", "Run: progress, results and failures"),
	}
	Zoom = moving.add("z", "", "Give the pane in focus the whole width, or take it back")
	Back = moving.add("esc", "", "Clear a filter or the marks, go back, or dismiss a result")
)

// Keys that act on the marked tables, or without marks on the selected one.
var (
	Load     = table.add("l", "load", "Load, after showing the plan")
	LoadAll  = table.add("L", "", "Load every table of the profile")
	Rehearse = table.add("T", "", "Rehearse the load: list its bad rows, and roll it back")
	Why      = table.add("w", "why", "Ask why a row is or is not in the selected table's target, and which runs changed it")
	Changes  = table.add("C", "changes", "Show what the selected table's last run changed, or in History the run under the cursor")
	BadRows  = table.add("B", "", "List its bad rows that are set aside")
	Verify   = table.add("v", "verify", "Compare source and target, row by row")
	Reset    = table.add("X", "reset", "Reset the watermark")
	Backfill = table.add("b", "backfill", "Load a range again, leaving the watermark alone")
	Undo     = table.add("u", "", "Undo the latest reset")
	Repair   = table.add("R", "repair", "Repair the differences that verify finds")
	Count    = table.add("c", "", "Count the selected table's pending rows, even if that takes a full scan")
	Export   = table.add("E", "", "Export a stored procedure, a pipeline or the grants")
	Pause    = table.add("p", "", "Pause the loads, for everyone")
	Resume   = table.add("P", "", "Resume them")
	AllRuns  = table.add("H", "", "Show one history of the marked tables, or of all")
)

// Keys of the list of tables.
var (
	OpenTable   = tables.add("enter right", "open", "Open the table")
	Mark        = tables.add("space", "mark", "Mark the table")
	MarkShown   = tables.add("*", "", "Mark every table that passes the filter, or unmark them")
	MarkFailed  = tables.add("F", "", "Mark the tables whose last load failed or was skipped")
	Filter      = tables.add("/", "filter", "Filter by part of a name, by a glob or by tag:NAME")
	Sort        = tables.add("o", "", "Order by name, lag, pending rows or last result")
	AddTable    = tables.add("n", "", "Register tables from the catalog, which is marked and filtered with the same keys")
	EditTable   = tables.add("e", "", "Edit the table")
	RemoveTable = tables.add("D", "", "Remove the table, or the marked ones, from the configuration")
)

// Keys of the list of profiles.
var (
	UseProfile    = profiles.add("enter", "connect", "Connect to the profile")
	AddProfile    = profiles.add("n", "new", "Add a profile")
	CopyProfile   = profiles.add("N", "", "Add a profile like this one, with its sources")
	EditProfile   = profiles.add("e", "edit", "Edit the profile")
	EditSources   = profiles.add("s", "sources", "Add, edit or remove the other databases that it reads from")
	TestProfile   = profiles.add("t", "test", "Test its connections")
	RemoveProfile = profiles.add("D", "remove", "Remove the profile")
)

// Keys of the grid of pending rows.
var (
	OpenRow    = delta.add("enter", "row", "Show the whole row, old beside new")
	Left       = delta.add("left <", "", "Scroll left")
	Right      = delta.add("right >", "", "Scroll right; the key stays in view")
	FilterKind = delta.add("f", "kind", "Show only new, changed or deleted rows")
	FilterKey  = delta.add("/", "key", "Filter by key")
	SaveRows   = delta.add("s", "save", "Save every row that passes the filters, as CSV or JSON")
	CopyRow    = delta.add("y", "copy", "Copy the row as JSON")
)

// Keys of a script.
var (
	Dialect    = plan.add("d", "dialect", "Show the plan in the next database's SQL")
	Explain    = plan.add("e", "explain", "Ask the server for its own query plan")
	NextStep   = plan.add("J", "next step", "Scroll to the next step, in a confirmation too")
	PrevStep   = plan.add("K", "", "Scroll to the previous step")
	CopyScript = plan.add("y", "copy", "Copy the script")
	SaveScript = plan.add("s", "save", "Save the script")
)

// Keys of the history and of the health report.
var (
	OpenRun = history.add("enter", "details", "Show the run in full")
	UndoRun = history.add("U", "undo", "Undo the run and all the later ones; also in the grid of its changes")
	ResetTo = history.add("t", "reset to", "Reset the watermark to where it was before the run")
	WhyKey  = health.add("enter", "why", "Explain the difference under the cursor")
	CopyFix = health.add("y", "copy fixes", "Copy the statements that doctor suggests")
)

// Keys of the SQL log.
var (
	OpenStatement = log.add("enter", "statement", "Show the whole statement")
	CopyStatement = log.add("y", "copy", "Copy it")
)

// Keys of the catalog, and of the review of many new tables.
var (
	WriteQuery   = proposals.add("Q", "query", "In the catalog, register a query in place of a table")
	RegisterAll  = proposals.add("enter y", "register", "Register them; nothing is loaded yet")
	LeaveOut     = proposals.add("space", "leave out", "Leave the table out, or take it back")
	EditProposal = proposals.add("e", "edit", "Change its settings")
	KeepJournals = proposals.add("J", "journal", "Give them a journal of seven days, or none")
	NameTargets  = proposals.add("t", "targets", "Change the template of the targets' names")
)

// Keys of a confirmation.
var (
	Yes         = confirming.add("y", "yes", "Go ahead; on production, a destructive action then asks for the table's name")
	No          = confirming.add("n esc", "no", "Do nothing")
	OtherButton = confirming.add("tab left right", "", "Move between No and Yes")
	PressButton = confirming.add("enter", "", "Press that button; No is the default")
	GiveReason  = confirming.add("r", "reason", "Give a reason, which the history keeps")
	LimitTime   = confirming.add("t", "time limit", "Set a time limit, after which what is not done fails")
	SavePlan    = confirming.add("s", "save", "Save the plan as a script, without running it")
	UndoneRows  = confirming.add("C", "rows", "Show the rows that an undo changes")
	MassDelete  = confirming.add("m", "", "Allow a mass delete")
	DeleteExtra = confirming.add("e", "", "In a repair, also delete the extra rows")
	MoreAtOnce  = confirming.add("+ =", "", "Load more tables at once")
	FewerAtOnce = confirming.add("-", "", "Load fewer tables at once")
)

// Keys of the other dialogs.
var (
	Accept     = dialogs.add("enter", "accept", "Accept, choose or go on")
	NextField  = dialogs.add("tab down", "next field", "Next field")
	PrevField  = dialogs.add("shift+tab up", "", "Previous field")
	PrevChoice = dialogs.add("left", "", "Previous choice")
	NextChoice = dialogs.add("right", "choose", "Next choice")
	NextFormat = dialogs.add("tab", "format", "When saving rows, switch between CSV and JSON")
	Cancel     = dialogs.add("esc", "cancel", "Leave a form or a text field")
	Close      = dialogs.add("esc q", "close", "Close")
)
