-- The start of every other query here: the user's objects, which are those that pg_dump would write.
WITH own_schemas AS (
    SELECT oid, nspname FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'
),
-- What an extension brings, or the server makes along with another object, such as a range's constructors.
implied AS (
    SELECT classid, objid FROM pg_depend
    WHERE objsubid = 0 AND (deptype = 'e' OR deptype = 'i' AND classid IN ('pg_type'::regclass, 'pg_proc'::regclass))
),
own_relations AS (
    SELECT c.*, nspname, c.oid::regclass::text AS name
    FROM pg_class c JOIN own_schemas n ON n.oid = relnamespace
    WHERE c.oid NOT IN (SELECT objid FROM implied WHERE classid = 'pg_class'::regclass)
),
own_types AS (
    SELECT t.*, nspname
    FROM pg_type t JOIN own_schemas n ON n.oid = typnamespace
    WHERE t.oid NOT IN (SELECT objid FROM implied WHERE classid = 'pg_type'::regclass)
),
own_routines AS (
    SELECT p.*, nspname
    FROM pg_proc p JOIN own_schemas n ON n.oid = pronamespace
    WHERE p.oid NOT IN (SELECT objid FROM implied WHERE classid = 'pg_proc'::regclass)
)
