CREATE TABLE member (id int, email text);
CREATE TABLE orders (id int, member_id int);
CREATE TABLE changes (doc jsonb);
CREATE TABLE member_2026 (id int, email text);

CREATE FUNCTION email_of(who int) RETURNS text LANGUAGE sql AS $$
  SELECT lower(email) FROM member WHERE id = who
$$;
CREATE VIEW receipts AS SELECT id, email_of(member_id) AS sent_to FROM orders;

CREATE FUNCTION keep_row() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO changes VALUES (to_jsonb(NEW));
  RETURN NEW;
END $$;
CREATE TRIGGER audit AFTER UPDATE ON member FOR EACH ROW EXECUTE FUNCTION keep_row();

CREATE PROCEDURE archive(year text) LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('INSERT INTO %I SELECT id, email FROM member', 'member_' || year);
END $$;
CALL archive('2026');
