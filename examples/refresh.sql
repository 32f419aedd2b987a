CREATE TABLE orders (id int, customer_id int, total numeric, status text);
CREATE VIEW paid AS SELECT id, customer_id, total FROM orders WHERE status = 'paid';
CREATE VIEW spending AS SELECT customer_id, sum(total) AS spent FROM paid GROUP BY customer_id;
CREATE VIEW later_orders AS SELECT p.id, o.id AS later FROM paid p JOIN orders o USING (customer_id) WHERE o.id > p.id;
