SELECT nspname::text, proname::text, p.oid, prokind::text, proretset, pronargs, pronargdefaults,
    format_type(prorettype, NULL) AS returns,
    coalesce(proargnames, '{}') AS names,
    coalesce(proargmodes::text[], '{}') AS modes,
    ARRAY(
        SELECT format_type(type, NULL)
        FROM unnest(coalesce(proallargtypes, proargtypes::oid[])) WITH ORDINALITY AS a (type, position)
        ORDER BY position
    ) AS types,
    format_type(aggtranstype, NULL) AS state,
    array_remove(ARRAY[aggtransfn, aggfinalfn]::oid[], NULL) AS functions
FROM own_routines p LEFT JOIN pg_aggregate ON aggfnoid = p.oid
ORDER BY p.oid
