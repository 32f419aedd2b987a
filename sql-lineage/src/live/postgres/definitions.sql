-- The parts of tables and domains, and views. Each has a name, and SQL that defines it.
SELECT name, CASE relkind WHEN 'm' THEN 'CREATE MATERIALIZED VIEW ' ELSE 'CREATE OR REPLACE VIEW ' END
    || name || ' AS' || pg_get_viewdef(oid) AS sql
FROM own_relations WHERE relkind IN ('v', 'm')

UNION ALL
SELECT format('%s.%I', name, attname), format(
    CASE attgenerated WHEN '' THEN 'ALTER TABLE ONLY %s ALTER %I SET DEFAULT %s'
        ELSE 'ALTER TABLE ONLY %s ALTER %I SET EXPRESSION AS (%s)' END,
    name, attname, pg_get_expr(adbin, adrelid))
FROM own_relations r JOIN pg_attrdef ON adrelid = r.oid JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum

-- A child's inherited CHECK and a partition's copy of a foreign key are defined by their parent.
UNION ALL
SELECT format('%s/%I', name, conname),
    format('ALTER TABLE ONLY %s ADD CONSTRAINT %I %s', name, conname, pg_get_constraintdef(c.oid))
FROM own_relations r JOIN pg_constraint c ON conrelid = r.oid
WHERE contype = 'c' AND conislocal OR contype = 'f' AND conparentid = 0

UNION ALL
SELECT format('%s/%I', name, i.relname), CASE WHEN c.oid IS NULL THEN pg_get_indexdef(i.oid)
    ELSE format('ALTER TABLE ONLY %s ADD CONSTRAINT %I %s', name, conname, pg_get_constraintdef(c.oid)) END
FROM own_relations r
JOIN pg_index ON indrelid = r.oid
JOIN pg_class i ON i.oid = indexrelid
LEFT JOIN pg_constraint c ON conrelid = r.oid AND conindid = i.oid AND contype = 'x'
WHERE indexprs IS NOT NULL OR indpred IS NOT NULL

UNION ALL
SELECT format('%s/%I', t.oid::regtype, conname),
    format('ALTER DOMAIN %s ADD CONSTRAINT %I %s', t.oid::regtype, conname, pg_get_constraintdef(c.oid))
FROM own_types t JOIN pg_constraint c ON contypid = t.oid
WHERE contype = 'c'

UNION ALL
SELECT format('%s/%I', name, polname), concat(
    format('CREATE POLICY %I ON %s', polname, name),
    CASE WHEN NOT polpermissive THEN ' AS RESTRICTIVE' END,
    ' FOR ' || CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' END,
    ' USING (' || pg_get_expr(polqual, polrelid) || ')',
    ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')')
FROM own_relations r JOIN pg_policy ON polrelid = r.oid

-- A partition's copy of a trigger is defined by its parent.
UNION ALL
SELECT format('%s/%I', name, tgname), pg_get_triggerdef(t.oid)
    || CASE tgenabled WHEN 'D' THEN format(E';\nALTER TABLE %s DISABLE TRIGGER %I', name, tgname) ELSE '' END
FROM own_relations r JOIN pg_trigger t ON tgrelid = r.oid
WHERE NOT tgisinternal
    AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_trigger'::regclass AND objid = t.oid AND deptype = 'P')

UNION ALL
SELECT format('%s/%I', name, rulename), pg_get_ruledef(w.oid)
    || CASE ev_enabled WHEN 'D' THEN format(E'\nALTER TABLE %s DISABLE RULE %I', name, rulename) ELSE '' END
FROM own_relations r JOIN pg_rewrite w ON ev_class = r.oid WHERE rulename <> '_RETURN'
