CREATE TABLE customers (id int, email text, city text);
CREATE TABLE outbox (message jsonb);
CREATE FUNCTION welcome() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  INSERT INTO outbox SELECT to_jsonb(NEW) WHERE NEW.email IS NOT NULL;
  RETURN NEW;
END $$;
CREATE TRIGGER signup AFTER INSERT ON customers FOR EACH ROW EXECUTE FUNCTION welcome();
CREATE VIEW sent AS SELECT message ->> 'email' AS recipient, message ->> 'city' AS city FROM outbox;
