CREATE TABLE customers (id int, email text, country text);
CREATE TABLE newsletter (address text);
