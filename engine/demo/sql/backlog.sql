-- Enough readings that their load takes a few seconds.
INSERT INTO origem_leituras
SELECT a.n * 5000 + b.n, b.n % 40, (20 + (a.n + b.n) * 31 % 60) / 10.0
FROM numbers AS a CROSS JOIN numbers AS b
WHERE a.n <= 80;
