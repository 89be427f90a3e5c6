-- What the first load finds: weeks of rows that end about nine hours ago.
BEGIN;

INSERT INTO origem_vendas (id_venda, cliente, total, estado, data_modificacao, nota)
SELECT n, name, amount, iif(n % 5 = 0, 'paga', 'pendente'),
       datetime('now', '-9 hours', (-(5000 - n) * 523) || ' seconds'),
       iif(n % 11 = 0, 'entrega em ' || city, NULL)
FROM samples;

INSERT INTO origem_clientes (id_cliente, nome, cidade, pontos, data_modificacao)
SELECT n, name, city, n * 37 % 900, datetime('now', '-9 hours', (-(600 - n) * 4111) || ' seconds')
FROM samples WHERE n <= 600;

INSERT INTO origem_produtos
SELECT 'P-' || (1000 + n), good || ' n.º ' || n, amount, datetime('now', '-3 days', (-(120 - n) * 20011) || ' seconds')
FROM samples WHERE n <= 120;

INSERT INTO origem_stock
SELECT word, 'P-' || (1000 + n), (n * 13 + i * 29) % 200, datetime('now', '-5 hours', (-(n * 7 + i) * 601) || ' seconds')
FROM cities, numbers WHERE n <= 120;

INSERT INTO origem_pagamentos SELECT n, n, method, amount FROM samples WHERE n <= 3000;

INSERT INTO origem_leituras SELECT n, n % 40, (20 + n * 31 % 60) / 10.0 FROM numbers;

INSERT INTO origem_paises VALUES
    ('PT', 'Portugal', 3.5), ('ES', 'Espanha', 6.9), ('FR', 'França', 9.9), ('DE', 'Alemanha', 9.9),
    ('GB', 'Reino Unido', 14.5), ('BR', 'Brasil', 24), ('AO', 'Angola', 29), ('CV', 'Cabo Verde', 22);

INSERT INTO origem_lojas SELECT i + 1, word, datetime('now', -(i + 1) || ' days') FROM cities;

COMMIT;
