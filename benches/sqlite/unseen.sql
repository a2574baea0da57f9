-- A web log, with other tables, keys and queries than train.sql.
CREATE TABLE pages(id INTEGER PRIMARY KEY, path TEXT UNIQUE, section TEXT);
CREATE TABLE visits(page INTEGER, visitor TEXT, moment INTEGER, seconds REAL, status INTEGER);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000)
INSERT INTO pages SELECT i, '/docs/' || (i * 613 % 5003) || '/index', 'part-' || (i % 41) FROM n;
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 120000)
INSERT INTO visits SELECT i * i % 5000 + 1, 'v' || (i * 48271 % 20011), 1700000000 + i * 17, i % 77 * 0.25,
  CASE WHEN i % 53 = 0 THEN 404 ELSE 200 END FROM n;
CREATE INDEX by_visitor ON visits(visitor, moment);
CREATE INDEX by_page ON visits(page);
SELECT section, count(*), avg(seconds) FROM pages JOIN visits ON page = pages.id WHERE status = 200
GROUP BY section ORDER BY 2 DESC, 1 LIMIT 3;
SELECT visitor, max(moment) - min(moment) AS stay FROM visits GROUP BY visitor ORDER BY stay DESC, 1 LIMIT 3;
SELECT count(*) FROM pages WHERE NOT EXISTS (SELECT 1 FROM visits WHERE page = pages.id AND status = 404);
SELECT moment / 86400 AS day, count(DISTINCT visitor) FROM visits GROUP BY day ORDER BY day LIMIT 3;
UPDATE visits SET seconds = seconds * 2, page = page % 100 + 1 WHERE status = 404 OR seconds > 17;
DELETE FROM visits WHERE visitor LIKE 'v19%';
SELECT count(*), total(seconds), min(substr(visitor, 2)) FROM visits;
