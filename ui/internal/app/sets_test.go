package app_test

import (
	"strings"
	"testing"
)

const shop = `
	CREATE TABLE orders (id INTEGER PRIMARY KEY, total REAL, modified DATETIME);
	INSERT INTO orders VALUES (1, 5, '2025-01-10 10:00:00'), (2, 7, '2025-02-01 10:00:00'), (3, 9, '2025-02-10 10:00:00');
	CREATE TABLE order_lines (id INTEGER PRIMARY KEY, total REAL, modified DATETIME);
	INSERT INTO order_lines VALUES (1, 5, '2025-01-10 10:00:00');
	CREATE TABLE people (id INTEGER PRIMARY KEY, born DATE);
	CREATE VIEW everyone AS SELECT * FROM people;`

const shopTables = `defaults: {target: "dw_{name}", watermark: modified}
tables:
  order_lines: {source: order_lines, key: id, depends_on: orders, tags: sales}
  orders: # the head of an order
    source: orders
    key: [ID]
    tags: sales
    where: |
      total > 0
      AND id > 0
  people: {source: people, key: id, mode: compare}
`

func TestRegisteringAWholeDatabase(t *testing.T) {
	p := newProject(t, shop+"CREATE TABLE log (line TEXT); CREATE TABLE copy_people (other TEXT)", "")
	u := p.workbench(80, 24).press("n").sees("everyone view", "orders table")
	u.press("/", "cop").misses("orders").press("enter", "space", "/", "esc", "*").sees("5 marked")
	u.press("enter").sees("Register 5 tables", "log dw_log (replace)", "orders dw_orders id modified")
	u.press("space", "t", "ctrl+u", "copy_{table}", "enter").sees("Register 3 tables", "✗ people")
	u.press("g", "j", "j").sees("The key is the primary key, and modified tracks changes.")
	u.press("enter").sees("Registered 3 tables")
	contains(t, p.read("tidemark.yaml"), "target: copy_{table}", "orders: {source: orders, key: [id]}")
	u.press("L", "y").sees("3 ok").press("*", "v").sees("In step: 3 of 3 tables")
}

func TestEditingATableChangesOnlyWhatWasTyped(t *testing.T) {
	p := newProject(t, shop, shopTables)
	before := p.read("tidemark.yaml")
	u := p.workbench(80, 24).selectTable("orders").press("e").sees("Edit orders").press(enters(33)...).sees("Saved orders")
	if after := p.read("tidemark.yaml"); after != before {
		t.Fatalf("a form that was left alone changed the file:\n%s", after)
	}
	u.press("e").press(enters(18)...).press("order_lines").press(enters(15)...).sees("cycle", "> Back to the form")
	u.press(enters(19)...).press("ctrl+u", "enter", "26h").press(enters(14)...).sees("Saved orders", "overdue")
	if after := p.read("tidemark.yaml"); strings.Replace(after, "    max_age: 1d2h\n", "", 1) != before {
		t.Fatalf("the file should have gained max_age alone:\n%s", after)
	}
}

func TestMarksTakeEveryAction(t *testing.T) {
	p := newProject(t, shop, shopTables)
	u := p.workbench(100, 30).press("L", "y").sees("3 ok")
	p.exec("UPDATE dw_orders SET total = 0; UPDATE dw_order_lines SET total = 0")

	u.press("/", "tag:sa", "enter", "*").sees("2 marked").press("b", "2025-01", "tab", "2025-01", "enter")
	u.sees("Backfill 2 tables on dev", "orders 1 row to read").press("y").sees("2 ok", "~2 changed")
	u.press("*", "v").sees("In step: 1 of 2 tables", "orders: 0 missing, 1 different").press("esc")
	u.press("R").sees("Repair 2 tables", "orders 1 row to change").press("y").sees("~1 changed")
	u.press("esc", "*", "X", "-3d", "enter").sees("Reset 3 tables", "people skipped", "2025-02-10 10:00:00 → 2025-02-07").press("y").sees("2 ok", "1 skipped")
	u.press("H").sees("History of 3 tables", "order_lines #4", "orders #4", "people #1").press("esc")
	u.press("*", "E").sees("Export 3 tables", "parents first")
}

func TestAPausedParentHoldsItsChildBack(t *testing.T) {
	p := newProject(t, shop, shopTables)
	u := p.workbench(100, 30).selectTable("orders").press("p", "checking totals", "enter").sees("paused", "checking totals")
	u.press("L").sees("paused, so skipped").press("y").sees("1 ok", "2 skipped").press("5").sees("checking totals", "depends on orders")
	u.press("P").sees("Resumed orders").press("F").sees("1 marked", "* order_lines")
}

func TestCopyingAProfile(t *testing.T) {
	p := newProject(t, shop, "    lock_timeout: 45s\n")
	p.workbench(80, 24).press("shift+tab", "N", "test").press(enters(13)...).sees("Saved test")
	if n := strings.Count(p.read("tidemark.yaml"), "lock_timeout: 45s"); n != 2 {
		t.Fatalf("%d profiles have the setting, want 2", n)
	}
}
