CREATE TABLE customers (id int, email text, country text);
CREATE TABLE orders (id int, customer_id int, status text, total numeric);
CREATE TABLE mailing (address text);
