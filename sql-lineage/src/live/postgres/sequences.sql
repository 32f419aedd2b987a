SELECT nspname::text, relname::text, attrelid::regclass::text AS owner, attname::text
FROM own_relations s
LEFT JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = s.oid
    AND refclassid = 'pg_class'::regclass AND deptype IN ('a', 'i')
LEFT JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
WHERE relkind = 'S'
ORDER BY s.oid
