-- A shop: loads, indexes, joins, groups, updates and deletes.
CREATE TABLE customers(id INTEGER PRIMARY KEY, name TEXT NOT NULL, city TEXT, credit REAL);
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INTEGER, item TEXT, amount INTEGER, price REAL);
CREATE INDEX by_customer ON orders(customer);
BEGIN;
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 8000)
INSERT INTO customers SELECT i, 'name ' || (i * 7919 % 8009), 'city ' || (i % 97), i % 1000 / 3.0 FROM n;
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 60000)
INSERT INTO orders SELECT i, i * 104729 % 8000 + 1, 'item ' || (i * 31 % 1500), i % 9 + 1, i % 500 / 4.0 FROM n;
COMMIT;
CREATE INDEX by_item ON orders(item, amount);
CREATE UNIQUE INDEX by_name ON customers(name);
SELECT city, count(*), sum(amount * price) FROM orders JOIN customers ON customers.id = customer
GROUP BY city ORDER BY 3 DESC LIMIT 5;
SELECT item, max(price), avg(amount) FROM orders WHERE item LIKE 'item 1%' GROUP BY item HAVING count(*) > 2 LIMIT 5;
SELECT count(DISTINCT customer) FROM orders WHERE amount BETWEEN 3 AND 6;
SELECT name FROM customers WHERE id IN (SELECT customer FROM orders WHERE price > 120) ORDER BY name LIMIT 5;
UPDATE orders SET amount = amount + 1, item = upper(item) WHERE customer % 4 = 0;
DELETE FROM orders WHERE price < 20;
SELECT count(*), sum(length(item)) FROM orders;
