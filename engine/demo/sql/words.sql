-- What the other scripts make rows from. Each list is numbered from 0.

CREATE TEMP TABLE numbers (n INTEGER PRIMARY KEY);
WITH RECURSIVE up (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < 5000)
INSERT INTO numbers SELECT n FROM up;

CREATE TEMP TABLE names (i INTEGER PRIMARY KEY, word TEXT);
INSERT INTO names (i, word) VALUES
    (0, 'Conceição Lda'), (1, 'João Araújo'), (2, 'Inês Sá'), (3, 'António Brandão'),
    (4, 'Padaria São Brás'), (5, 'Luísa Magalhães'), (6, '山田商店'), (7, 'Gonçalo Simões'),
    (8, 'Café Estrela ☕'), (9, 'Mónica Falcão'), (10, 'Sebastião & Irmão'), (11, 'Fátima Lourenço'),
    (12, '澳門茶行'), (13, 'Tomé Guimarães'), (14, 'Peixaria Maré 🐟'), (15, 'Cecília Romão'),
    (16, 'Adega d''Ouro'), (17, 'André Assunção'), (18, 'Lúcia Gusmão');

CREATE TEMP TABLE cities (i INTEGER PRIMARY KEY, word TEXT);
INSERT INTO cities (i, word) VALUES
    (0, 'Lisboa'), (1, 'Porto'), (2, 'Évora'), (3, 'Setúbal'), (4, 'Bragança'), (5, 'Santarém'), (6, 'Olhão');

CREATE TEMP TABLE goods (i INTEGER PRIMARY KEY, word TEXT);
INSERT INTO goods (i, word) VALUES
    (0, 'Azeite'), (1, 'Pão de ló'), (2, 'Chá verde'), (3, 'Requeijão'), (4, 'Amêndoas'), (5, 'Maçã de Alcobaça');

CREATE TEMP TABLE methods (i INTEGER PRIMARY KEY, word TEXT);
INSERT INTO methods (i, word) VALUES (0, 'cartão'), (1, 'transferência'), (2, 'numerário');

-- One made-up row for each number. No amount ends in a zero, which SQLite would not print.
CREATE TEMP VIEW samples AS
SELECT n,
       (SELECT word FROM names WHERE i = n * 7 % 19)  AS name,
       (SELECT word FROM cities WHERE i = n % 7)      AS city,
       (SELECT word FROM goods WHERE i = n % 6)       AS good,
       (SELECT word FROM methods WHERE i = n % 3)     AS method,
       ((n * 7919 % 4001 + 40) * 10 + 1 + n % 9) / 100.0 AS amount
FROM numbers;
