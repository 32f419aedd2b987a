SELECT nspname::text, typname::text, typtype::text, format_type(typbasetype, typtypmod) AS base,
    ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder) AS labels,
    ARRAY(
        SELECT refobjid FROM pg_depend
        WHERE classid = 'pg_type'::regclass AND objid = t.oid AND refclassid = 'pg_proc'::regclass
            AND typdefaultbin IS NOT NULL
    ) AS functions,
    ARRAY(
        SELECT refobjid::regclass::text FROM pg_depend
        WHERE classid = 'pg_type'::regclass AND objid = t.oid AND refclassid = 'pg_class'::regclass
            AND typdefaultbin IS NOT NULL
    ) AS sequences,
    typdefaultbin IS NOT NULL AS has_default,
    CASE WHEN typnotnull THEN coalesce(
        (SELECT conname::text FROM pg_constraint WHERE contypid = t.oid AND contype = 'n' LIMIT 1),
        format('%s_not_null', typname)
    ) END AS not_null
FROM own_types t
ORDER BY t.oid
