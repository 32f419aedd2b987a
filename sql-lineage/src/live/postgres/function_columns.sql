-- A function's result columns are its output parameters, or else those of its result type.
SELECT nspname::text, proname::text, coalesce(
    (SELECT array_agg(name ORDER BY i) FROM unnest(proargnames, proargmodes) WITH ORDINALITY AS a (name, mode, i)
     WHERE mode IN ('o', 'b', 't')),
    (SELECT array_agg(attname::text ORDER BY attnum) FROM pg_attribute
     WHERE attrelid = typrelid AND attnum > 0 AND NOT attisdropped),
    '{}') AS columns
FROM pg_proc p
JOIN own_schemas n ON n.oid = pronamespace
JOIN pg_type t ON t.oid = prorettype
WHERE prokind = 'f' AND (prorettype <> 'record'::regtype OR proargmodes IS NOT NULL)
ORDER BY p.oid DESC
