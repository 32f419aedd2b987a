CREATE TABLE app.customers (id int PRIMARY KEY, email text, phone text, country text);
COMMENT ON COLUMN app.customers.email IS 'Where receipts go. @pii';

CREATE TABLE app.orders (id int PRIMARY KEY, customer_id int REFERENCES app.customers, total numeric);
