-- An operator with no function is only a name that another has reserved as its commutator or negator.
SELECT nspname::text, oprname::text, oprcode::oid, format_type(oprresult, NULL) AS returns,
    array_remove(ARRAY[format_type(nullif(oprleft, 0), NULL), format_type(nullif(oprright, 0), NULL)], NULL) AS types
FROM pg_operator o JOIN own_schemas n ON n.oid = oprnamespace
WHERE oprcode <> 0 AND o.oid NOT IN (SELECT objid FROM implied WHERE classid = 'pg_operator'::regclass)
ORDER BY o.oid
