package demo

import (
	"fmt"
	"strings"
	"time"

	"tidemark/engine"
	"tidemark/engine/human"
)

// configMark tells the demo's configuration from any other.
const configMark = "# Tidemark demo project."

const configHead = configMark + ` Delete this folder to start again.
version: 1
default_profile: dev
profiles:
  dev:
    driver: sqlite
    path: ` + devFile + `
  prod:
    driver: sqlite
    path: ` + prodFile + `
    production: true
    read_only: true
tables:
`

const stockValue = `SELECT s.loja, s.sku, s.quantidade, round(s.quantidade * p.preco, 2) AS valor,
  max(s.carregado_em, p.carregado_em) AS carregado_em
FROM dw_stock s JOIN dim_produtos p ON p.sku = s.sku AND p.is_current`

type example struct {
	about string
	engine.Table
}

func examples() []example {
	const modified, written, journal = "data_modificacao", "carregado_em", 7 * 24 * time.Hour
	table := func(name, watermark string, key ...string) engine.Table {
		t := engine.Table{Name: name, Source: "origem_" + name, Target: "dw_" + name, Key: key, Watermark: watermark}
		if t.Journal = journal; watermark == modified {
			t.Timezone = "UTC"
		}
		return t
	}
	vendas := table("vendas", modified, "id_venda")
	vendas.Deletes = engine.Deletes{When: "eliminado = 1"}
	clientes := table("clientes", modified, "id_cliente")
	clientes.Deletes = engine.Deletes{When: "encerrado_em IS NOT NULL", TargetFlag: "eliminado"}
	stock := table("stock", modified, "loja", "sku")
	stock.Deletes.Missing = new(true)
	stock.Audit.UpdatedAt = written
	dimension := engine.Table{
		Name: "dim_produtos", Source: "origem_produtos", Target: "dim_produtos", Key: []string{"sku"}, Mode: engine.ModeCompare,
		SCD2: &engine.SCD2{Track: []string{"preco"}}, Audit: stock.Audit, Journal: journal,
	}
	fact := engine.Table{
		Name: "facto_stock", Query: stockValue, Target: "facto_stock", Key: stock.Key, Watermark: written, Timezone: "UTC",
		Deletes: stock.Deletes, DependsOn: []string{stock.Name, dimension.Name}, Journal: journal,
	}
	paises := table("paises", "", "codigo")
	paises.Mode = engine.ModeCompare
	leituras := table("leituras", "id_leitura", "id_leitura")
	leituras.BatchRows, leituras.Journal = 10_000, 0
	pagamentos := table("pagamentos", "id_pagamento", "id_pagamento")
	pagamentos.Checks, pagamentos.OnBadRow = []string{"valor > 0"}, engine.RejectBadRow

	return []example{
		{"Sales. A row that the source marks as deleted leaves the target.", vendas},
		{"Customers. A closed account stays in the target, with a flag.", clientes},
		{"Stock has a composite key, and its rows are deleted outright.", stock},
		{"Payments are only ever added, so their ID is the watermark. Two are bad, and are set aside.", pagamentos},
		{"Sensor readings: a backlog large enough to watch, committed in ranges.", leituras},
		{"Something is wrong with the products. Try verify, why and doctor.", table("produtos", modified, "sku")},
		{"Countries have no modification date, so each load compares them all.", paises},
		{"A dimension that keeps a version of each product for every price.", dimension},
		{"A fact: the value of the stock. It follows the loads of both its parents.", fact},
	}
}

// configText is written from the same tables that the first load used, so the two cannot drift.
func configText() string {
	var b strings.Builder
	b.WriteString(configHead)
	for _, t := range examples() {
		fmt.Fprintf(&b, "  # %s\n  %s:\n", t.about, t.Name)
		line := func(format, value string) {
			if value != "" {
				fmt.Fprintf(&b, "    "+format+"\n", value)
			}
		}
		line("source: %s", t.Source)
		line("query: |\n      %s", strings.ReplaceAll(t.Query, "\n", "\n      "))
		line("target: %s", t.Target)
		line("key: [%s]", strings.Join(t.Key, ", "))
		line("watermark: %s", t.Watermark)
		line("mode: %s", string(t.Mode))
		line("timezone: %s", t.Timezone)
		if t.BatchRows > 0 {
			line("batch_rows: %s", fmt.Sprint(t.BatchRows))
		}
		line("deletes:\n      when: %q", t.Deletes.When)
		line("  target_flag: %s", t.Deletes.TargetFlag)
		if t.Deletes.Missing != nil {
			line("deletes: {missing: %s}", fmt.Sprint(*t.Deletes.Missing))
		}
		line("audit: {updated_at: %s}", t.Audit.UpdatedAt)
		if t.SCD2 != nil {
			line("scd2: {track: [%s]}", strings.Join(t.SCD2.Track, ", "))
		}
		line("depends_on: [%s]", strings.Join(t.DependsOn, ", "))
		line("checks: [%s]", strings.Join(t.Checks, ", "))
		line("on_bad_row: %s", string(t.OnBadRow))
		if t.Journal > 0 {
			line("journal: %s", human.Duration(t.Journal))
		}
	}
	return b.String()
}
