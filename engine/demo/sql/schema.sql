-- The source tables. Every timestamp is UTC. The first load creates the targets.

CREATE TABLE origem_vendas (
    id_venda         INTEGER PRIMARY KEY,
    cliente          VARCHAR(80)    NOT NULL,
    total            DECIMAL(12, 2) NOT NULL,
    estado           VARCHAR(20)    NOT NULL,
    data_modificacao DATETIME       NOT NULL,
    nota             VARCHAR(200),
    eliminado        INTEGER        NOT NULL DEFAULT 0
);
CREATE INDEX origem_vendas_modificacao ON origem_vendas (data_modificacao);

CREATE TABLE origem_clientes (
    id_cliente       INTEGER PRIMARY KEY,
    nome             VARCHAR(80) NOT NULL,
    cidade           VARCHAR(40) NOT NULL,
    pontos           INTEGER     NOT NULL,
    encerrado_em     DATETIME,
    data_modificacao DATETIME    NOT NULL
);
CREATE INDEX origem_clientes_modificacao ON origem_clientes (data_modificacao);

CREATE TABLE origem_stock (
    loja             VARCHAR(40) NOT NULL,
    sku              VARCHAR(12) NOT NULL,
    quantidade       INTEGER     NOT NULL,
    data_modificacao DATETIME    NOT NULL,
    PRIMARY KEY (loja, sku)
);
CREATE INDEX origem_stock_modificacao ON origem_stock (data_modificacao);

CREATE TABLE origem_pagamentos (
    id_pagamento INTEGER PRIMARY KEY,
    id_venda     INTEGER        NOT NULL,
    metodo       VARCHAR(20)    NOT NULL,
    valor        DECIMAL(12, 2) NOT NULL
);

CREATE TABLE origem_leituras (
    id_leitura  INTEGER PRIMARY KEY,
    sensor      INTEGER NOT NULL,
    temperatura REAL    NOT NULL
);

CREATE TABLE origem_produtos (
    sku              VARCHAR(12)    NOT NULL PRIMARY KEY,
    nome             VARCHAR(80)    NOT NULL,
    preco            DECIMAL(12, 2) NOT NULL,
    data_modificacao DATETIME       NOT NULL
);
CREATE INDEX origem_produtos_modificacao ON origem_produtos (data_modificacao);

CREATE TABLE origem_paises (
    codigo VARCHAR(2)    NOT NULL PRIMARY KEY,
    nome   VARCHAR(40)   NOT NULL,
    portes DECIMAL(6, 2) NOT NULL
);

-- Left unregistered, for trying the form that registers a table.
CREATE TABLE origem_lojas (
    id_loja          INTEGER PRIMARY KEY,
    cidade           VARCHAR(40) NOT NULL,
    data_modificacao DATETIME    NOT NULL
);
CREATE INDEX origem_lojas_modificacao ON origem_lojas (data_modificacao);
