# Every key of version 1. Later releases must read this file as it is, so never edit it.
version: 1
default_profile: dev
profiles:
  dev:
    driver: sqlite
    path: dev.db
  prod:
    driver: sqlserver
    host: dw.example.com
    port: 1433
    instance: DW
    database: dw
    user: etl
    password: ${DW_PASSWORD}
    auth: sql
    encrypt: true
    trust_server_certificate: true
    certificate: ca.pem
    production: true
    read_only: true
    state_schema: etl
    lock_timeout: 45s
    sources:
      erp:
        driver: postgres
        url: postgres://reader@erp.example.com/erp
        password: ${keyring:prod_erp-k3x7q2ma}
    control:
      table: dbo.controlo_carga
      name_column: tabela_origem
      watermark_column: ultimo_watermark
tables:
  vendas:
    source: origem.vendas
    target: dw.vendas
    key: [id_venda]
    watermark: data_modificacao
    from: erp
    profiles: [prod]
    staging: stg.vendas
    columns:
      - id_venda
      - {name: cliente, expr: UPPER(cliente)}
      - {name: valor, from: total}
      - data_modificacao
    where: total > 0
    lookback: 5m
    timezone: Europe/Lisbon
    deletes:
      when: eliminado = 1
      target_flag: is_deleted
    on_new_column: add
    batch_rows: 50000
    strategy: update_insert
  eventos:
    source: eventos
    target: dw_eventos
    key: [id]
    watermark: id
    lookback: 200
