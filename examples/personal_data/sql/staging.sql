CREATE VIEW staging.buyers AS
SELECT c.id, lower(c.email) AS contact, c.country, sum(o.total) AS spent
FROM app.customers c JOIN app.orders o ON o.customer_id = c.id
WHERE c.email NOT LIKE '%@example.com'
GROUP BY c.id;
