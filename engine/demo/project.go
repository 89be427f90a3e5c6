package demo

import (
	"fmt"
	"strings"

	"tidemark/engine"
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

type example struct {
	about string
	engine.Table
}

func examples() []example {
	const modified = "data_modificacao"
	table := func(name, watermark string, key ...string) engine.Table {
		t := engine.Table{Name: name, Source: "origem_" + name, Target: "dw_" + name, Key: key, Watermark: watermark}
		if watermark == modified {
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
	paises := table("paises", "", "codigo")
	paises.Mode = engine.ModeCompare
	leituras := table("leituras", "id_leitura", "id_leitura")
	leituras.BatchRows = 10_000

	return []example{
		{"Sales. A row that the source marks as deleted leaves the target.", vendas},
		{"Customers. A closed account stays in the target, with a flag.", clientes},
		{"Stock has a composite key, and its rows are deleted outright.", stock},
		{"Payments are only ever added, so their ID is the watermark.", table("pagamentos", "id_pagamento", "id_pagamento")},
		{"Sensor readings: a backlog large enough to watch, committed in ranges.", leituras},
		{"Something is wrong with the products. Try verify, why and doctor.", table("produtos", modified, "sku")},
		{"Countries have no modification date, so each load compares them all.", paises},
	}
}

// configText is written from the same tables that the first load used, so the two cannot drift.
func configText() string {
	var b strings.Builder
	b.WriteString(configHead)
	for _, t := range examples() {
		fmt.Fprintf(&b, "  # %s\n  %s:\n    source: %s\n    target: %s\n    key: [%s]\n", t.about, t.Name, t.Source, t.Target, strings.Join(t.Key, ", "))
		if t.Incremental() {
			fmt.Fprintf(&b, "    watermark: %s\n", t.Watermark)
		} else {
			fmt.Fprintf(&b, "    mode: %s\n", t.Mode)
		}
		if t.Timezone != "" {
			fmt.Fprintf(&b, "    timezone: %s\n", t.Timezone)
		}
		if t.BatchRows > 0 {
			fmt.Fprintf(&b, "    batch_rows: %d\n", t.BatchRows)
		}
		if t.Deletes.When != "" {
			fmt.Fprintf(&b, "    deletes:\n      when: %q\n", t.Deletes.When)
		}
		if t.Deletes.Missing != nil {
			fmt.Fprintf(&b, "    deletes:\n      missing: %t\n", *t.Deletes.Missing)
		}
		if t.Deletes.TargetFlag != "" {
			fmt.Fprintf(&b, "      target_flag: %s\n", t.Deletes.TargetFlag)
		}
	}
	return b.String()
}
