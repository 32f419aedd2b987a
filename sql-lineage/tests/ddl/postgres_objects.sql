-- The objects that the test has made: kind, owner, name and detail. 16384 is the first oid of a user's object.
WITH relation AS (
    SELECT c.*, n.nspname || '.' || c.relname AS name
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.oid >= 16384 AND n.nspname <> 'pg_toast'
), type AS (
    SELECT t.*, t.typnamespace::regnamespace || '.' || t.typname AS name FROM pg_type t WHERE t.oid >= 16384
), type_name AS (
    SELECT oid, name FROM type WHERE typelem = 0
    UNION ALL
    SELECT typarray, name || '[]' FROM type WHERE typelem = 0
)
SELECT 'schema', '', nspname::text, '' FROM pg_namespace WHERE oid >= 16384 AND nspname <> 'public'
UNION ALL
SELECT CASE relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'matview' WHEN 'c' THEN 'composite' ELSE 'table' END, '', name,
       coalesce((SELECT string_agg(p.relname, ',' ORDER BY inhseqno)
                 FROM pg_inherits JOIN pg_class p ON p.oid = inhparent WHERE inhrelid = r.oid), '')
FROM relation r WHERE relkind IN ('r', 'p', 'v', 'm', 'c')
UNION ALL
SELECT 'column', r.name, attname,
       concat_ws(' ', row_number() OVER (PARTITION BY r.oid ORDER BY attnum),
                 coalesce(t.name, format_type(atttypid, atttypmod)),
                 CASE WHEN attnotnull THEN 'required' END,
                 CASE WHEN attgenerated <> '' THEN 'generated' WHEN atthasdef OR attidentity <> '' THEN 'default' END)
FROM relation r JOIN pg_attribute ON attrelid = r.oid LEFT JOIN type_name t ON t.oid = atttypid
WHERE relkind IN ('r', 'p', 'v', 'm', 'c') AND attnum > 0 AND NOT attisdropped
UNION ALL
SELECT CASE WHEN EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid AND contype <> 'f')
            THEN 'key' ELSE 'index' END, r.name, i.relname,
       CASE WHEN indisprimary THEN 'primary ' WHEN indisunique THEN 'unique ' ELSE 'plain ' END
       || coalesce((SELECT string_agg(attname, ',' ORDER BY place)
                    FROM unnest(indkey) WITH ORDINALITY k (number, place)
                    JOIN pg_attribute ON attrelid = r.oid AND attnum = number WHERE place <= indnkeyatts), '')
FROM relation r JOIN pg_index ON indrelid = r.oid JOIN pg_class i ON i.oid = indexrelid
UNION ALL
-- The schema holds an inherited CHECK or foreign key once, with the parent.
SELECT 'check', coalesce(r.name, t.name), conname, ''
FROM pg_constraint c LEFT JOIN relation r ON r.oid = conrelid LEFT JOIN type t ON t.oid = contypid
WHERE c.oid >= 16384 AND contype = 'c' AND conislocal
UNION ALL
SELECT 'foreign', r.name, conname,
       (SELECT string_agg(attname, ',' ORDER BY place) FROM unnest(conkey) WITH ORDINALITY k (number, place)
        JOIN pg_attribute ON attrelid = r.oid AND attnum = number) || ' ' || other.name
FROM pg_constraint JOIN relation r ON r.oid = conrelid JOIN relation other ON other.oid = confrelid
WHERE conparentid = 0
UNION ALL
SELECT 'sequence', '', name,
       coalesce((SELECT attname FROM pg_depend JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
                 WHERE classid = 'pg_class'::regclass AND objid = r.oid), '')
FROM relation r WHERE relkind = 'S'
UNION ALL
SELECT 'enum', '', name, (SELECT string_agg(enumlabel, ',' ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid)
FROM type t WHERE typtype = 'e'
UNION ALL
SELECT 'domain', '', t.name, coalesce(base.name, format_type(typbasetype, typtypmod))
FROM type t LEFT JOIN type_name base ON base.oid = typbasetype WHERE typtype = 'd'
UNION ALL
SELECT CASE prokind WHEN 'p' THEN 'procedure' WHEN 'a' THEN 'aggregate' ELSE 'function' END, '',
       pronamespace::regnamespace || '.' || proname,
       coalesce((SELECT string_agg(coalesce(t.name, format_type(argument, NULL)), ', ' ORDER BY place)
                 FROM unnest(proargtypes) WITH ORDINALITY a (argument, place)
                 LEFT JOIN type_name t ON t.oid = argument), '')
FROM pg_proc WHERE oid >= 16384
UNION ALL
SELECT 'trigger', r.name, tgname, '' FROM relation r JOIN pg_trigger ON tgrelid = r.oid
WHERE NOT tgisinternal AND tgparentid = 0
UNION ALL
SELECT 'rule', r.name, rulename, '' FROM relation r JOIN pg_rewrite ON ev_class = r.oid WHERE rulename <> '_RETURN'
UNION ALL
SELECT 'policy', r.name, polname, '' FROM relation r JOIN pg_policy ON polrelid = r.oid
UNION ALL
SELECT 'publication', '', pubname, '' FROM pg_publication
UNION ALL
SELECT 'published', pubname, r.name, r.name
FROM pg_publication p JOIN pg_publication_rel ON prpubid = p.oid JOIN relation r ON r.oid = prrelid
