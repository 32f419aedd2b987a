CREATE TABLE customers (id int, email text, city text);
CREATE VIEW events AS
  SELECT jsonb_build_object('user', to_jsonb(c) - 'id') AS payload FROM customers c;
CREATE VIEW contacts AS
  SELECT payload -> 'user' ->> 'email' AS mail,
         payload -> 'user' ->> 'city' AS town
  FROM events;
