-- A burst of work in the source, different each time.
BEGIN IMMEDIATE;

CREATE TEMP TABLE burst AS SELECT 5 + abs(random() % 40) AS size;

UPDATE origem_vendas
SET estado = 'paga', total = round(total + 4.5, 2), data_modificacao = datetime('now')
WHERE id_venda IN (SELECT id_venda FROM origem_vendas WHERE eliminado = 0 ORDER BY random() LIMIT (SELECT size / 2 FROM burst));

UPDATE origem_vendas
SET eliminado = 1, data_modificacao = datetime('now')
WHERE id_venda IN (SELECT id_venda FROM origem_vendas WHERE eliminado = 0 ORDER BY random() LIMIT 1);

INSERT INTO origem_vendas (cliente, total, estado, data_modificacao)
SELECT name, amount, 'pendente', datetime('now') FROM samples ORDER BY random() LIMIT (SELECT size FROM burst);

UPDATE origem_clientes
SET pontos = pontos + 10, data_modificacao = datetime('now')
WHERE id_cliente IN (SELECT id_cliente FROM origem_clientes WHERE encerrado_em IS NULL ORDER BY random() LIMIT 3);

UPDATE origem_stock
SET quantidade = quantidade + 12, data_modificacao = datetime('now')
WHERE rowid IN (SELECT rowid FROM origem_stock ORDER BY random() LIMIT (SELECT size FROM burst));

DELETE FROM origem_stock WHERE rowid IN (SELECT rowid FROM origem_stock ORDER BY random() LIMIT 1);

UPDATE origem_paises SET portes = round(portes + 0.1, 2) WHERE rowid IN (SELECT rowid FROM origem_paises ORDER BY random() LIMIT 1);

INSERT INTO origem_pagamentos (id_venda, metodo, valor)
SELECT n, method, amount FROM samples ORDER BY random() LIMIT (SELECT size FROM burst);

INSERT INTO origem_leituras (sensor, temperatura) SELECT n % 40, (20 + abs(random() % 60)) / 10.0 FROM numbers;

COMMIT;
