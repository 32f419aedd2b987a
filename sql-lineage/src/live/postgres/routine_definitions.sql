SELECT oid::regprocedure::text AS name, pg_get_functiondef(oid) AS sql FROM own_routines WHERE prokind <> 'a'
