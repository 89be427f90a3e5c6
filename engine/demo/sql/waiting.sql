-- What has happened in the source since the first load.
BEGIN;

-- Sales come in two waves, which the histogram shows.
INSERT INTO origem_vendas (id_venda, cliente, total, estado, data_modificacao, nota)
SELECT 5000 + n, name, amount, 'pendente',
       datetime('now', '-530 minutes', CAST(n * 245 + 1900 * sin(n / 9.0) AS INTEGER) || ' seconds'),
       iif(n % 4 = 0, 'entrega em ' || city, NULL)
FROM samples WHERE n <= 120;

UPDATE origem_vendas
SET estado           = iif(n % 3 = 0, estado, 'paga'),
    total            = iif(n % 3 = 1, total, round(total + 15.5, 2)),
    nota             = iif(n % 6 = 1, 'embrulho 🎁', nota),
    data_modificacao = datetime('now', '-532 minutes', (n * n * 9 + n * 480) || ' seconds')
FROM numbers WHERE n <= 37 AND id_venda = 1007 + n * 35;

UPDATE origem_vendas
SET eliminado = 1, data_modificacao = datetime('now', iif(id_venda = 977, '-500 minutes', '-95 minutes'))
WHERE id_venda IN (977, 2310);

INSERT INTO origem_clientes (id_cliente, nome, cidade, pontos, data_modificacao)
SELECT 600 + n, name, city, 0, datetime('now', (-n * 41) || ' minutes') FROM samples WHERE n <= 8;

UPDATE origem_clientes
SET pontos           = pontos + 25,
    encerrado_em     = iif(id_cliente = 300, datetime('now', '-300 minutes'), NULL),
    data_modificacao = datetime('now', -min(id_cliente, 500) || ' minutes')
WHERE id_cliente % 100 = 0 AND id_cliente <= 500;

UPDATE origem_stock
SET quantidade = quantidade + 24, data_modificacao = datetime('now', -(1 + rowid / 4) || ' minutes')
WHERE rowid % 20 = 0;

-- One article was discontinued, and its rows are simply gone.
DELETE FROM origem_stock WHERE sku = 'P-1013';

UPDATE origem_paises SET portes = 7.5 WHERE codigo = 'ES';
INSERT INTO origem_paises VALUES ('MZ', 'Moçambique', 31);
DELETE FROM origem_paises WHERE codigo = 'GB';

INSERT INTO origem_pagamentos SELECT 3000 + n, 3000 + n, method, amount FROM samples WHERE n <= 64;
-- Two of them fail the check on their amount.
UPDATE origem_pagamentos SET valor = -valor WHERE id_pagamento IN (3017, 3042);

-- The planted faults. No watermark can see the first three.
-- A price list was imported without touching the timestamp.
UPDATE origem_produtos SET preco = round(preco + 2, 2) WHERE sku IN ('P-1007', 'P-1042', 'P-1077');
-- Two products arrived with their supplier's old dates.
INSERT INTO origem_produtos VALUES
    ('P-2001', 'Ginjinha de Óbidos', 11.95, datetime('now', '-12 days')),
    ('P-2002', 'Queijo São Jorge', 18.45, datetime('now', '-11 days'));
-- One was deleted outright.
DELETE FROM origem_produtos WHERE sku = 'P-1013';
-- And a mistyped year lies in the future.
UPDATE origem_produtos SET data_modificacao = datetime('now', '+16 years') WHERE sku = 'P-1099';

COMMIT;
