//! Reads `pg_catalog`, which unlike information_schema shows every column to every user.

use lineage_connect::Address;
use lineage_connect::postgres::{self, Client, IsolationLevel, Row};

use super::{Snapshot, catalog_of};
use crate::{Column, Dialect, Error, SqlFile};

const COLUMNS: &str = "
    SELECT nspname::text, relname::text, attname::text, attgenerated <> ''
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = relnamespace
    LEFT JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND relpersistence <> 't'
    ORDER BY c.oid, attnum";

/// A function's result columns are its output parameters, or else those of its result type.
const FUNCTIONS: &str = "
    SELECT nspname::text, proname::text, coalesce(
        (SELECT array_agg(name ORDER BY i) FROM unnest(proargnames, proargmodes) WITH ORDINALITY AS a (name, mode, i)
         WHERE mode IN ('o', 'b', 't')),
        (SELECT array_agg(attname::text ORDER BY attnum) FROM pg_attribute
         WHERE attrelid = typrelid AND attnum > 0 AND NOT attisdropped),
        '{}')
    FROM pg_proc p
    JOIN pg_namespace n ON n.oid = pronamespace
    JOIN pg_type t ON t.oid = prorettype
    WHERE nspname NOT IN ('pg_catalog', 'information_schema') AND prokind = 'f'
        AND (prorettype <> 'record'::regtype OR proargmodes IS NOT NULL)
    ORDER BY p.oid DESC";

/// Each object's name, with SQL that defines it. Extensions' functions are no part of a project.
const DEFINITIONS: &str = "
    WITH own AS (SELECT oid FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'),
    relations AS (SELECT oid, oid::regclass::text AS name, relkind FROM pg_class WHERE relnamespace IN (TABLE own))
    SELECT name, format('CREATE %s %s AS%s', CASE relkind WHEN 'm' THEN 'MATERIALIZED VIEW' ELSE 'VIEW' END, name, pg_get_viewdef(oid))
    FROM relations WHERE relkind IN ('v', 'm')
    UNION ALL
    SELECT format('%s.%I', name, attname), format('ALTER TABLE ONLY %s ALTER %I SET EXPRESSION AS (%s)', name, attname, pg_get_expr(adbin, adrelid))
    FROM relations r JOIN pg_attribute ON attrelid = r.oid JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
    WHERE attgenerated <> ''
    UNION ALL
    SELECT format('%s/%I', name, conname), format('ALTER TABLE %s ADD %s', name, pg_get_constraintdef(c.oid))
    FROM relations r JOIN pg_constraint c ON conrelid = r.oid WHERE contype = 'f' AND conparentid = 0
    UNION ALL
    SELECT format('%s/%s', name, inhparent::regclass), format('ALTER TABLE %s INHERIT %s', name, inhparent::regclass)
    FROM relations r JOIN pg_inherits ON inhrelid = r.oid WHERE relkind IN ('r', 'p', 'f')
    UNION ALL
    SELECT format('%s/%I', name, polname), format('CREATE POLICY %I ON %s USING (%s) WITH CHECK (%s)',
        polname, name, pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid))
    FROM relations r JOIN pg_policy ON polrelid = r.oid
    UNION ALL
    SELECT format('%s/%I', name, tgname), pg_get_triggerdef(t.oid)
    FROM relations r JOIN pg_trigger t ON tgrelid = r.oid WHERE NOT tgisinternal
    UNION ALL
    SELECT format('%s/%I', name, rulename), pg_get_ruledef(w.oid)
    FROM relations r JOIN pg_rewrite w ON ev_class = r.oid WHERE rulename <> '_RETURN'
    UNION ALL
    SELECT p.oid::regprocedure::text, pg_get_functiondef(p.oid)
    FROM pg_proc p
    WHERE pronamespace IN (TABLE own) AND prokind IN ('f', 'p')
        AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype = 'e')";

pub(super) fn read(address: &Address) -> Result<Snapshot, Error> {
    Ok(snapshot(&mut address.postgres()?).map_err(|reason| address.error(&reason))?)
}

fn snapshot(client: &mut Client) -> Result<Snapshot, postgres::Error> {
    let mut reading = client
        .build_transaction()
        .read_only(true)
        .isolation_level(IsolationLevel::RepeatableRead)
        .start()?;
    let session = reading.query_one(
        "SELECT pg_catalog.current_database()::text, pg_catalog.current_schemas(false)::text[]",
        &[],
    )?;
    // With no search path, definitions spell every name in full.
    reading.batch_execute("SET LOCAL search_path = ''; SET LOCAL standard_conforming_strings = on; SET LOCAL statement_timeout = '60s'")?;
    let name = |row: &Row| [row.get::<_, &str>(0), row.get(1)].into();
    let column = |row: &Row| {
        let mut column = Column::from(row.get::<_, Option<&str>>(2)?);
        column.generated = row.get(3);
        Some(column)
    };
    let mut catalog = catalog_of(
        reading
            .query(COLUMNS, &[])?
            .iter()
            .map(|row| (name(row), column(row)))
            .collect(),
    );
    reading
        .query(FUNCTIONS, &[])?
        .iter()
        .for_each(|row| catalog.insert_function(name(row), row.get(2)));
    let file = |row: &Row| {
        SqlFile::new(
            &format!("db:{}", row.get::<_, &str>(0)),
            row.get::<_, Option<&str>>(1).unwrap_or_default(),
        )
    };
    Ok(Snapshot {
        dialect: Dialect::Postgres,
        name: Some(session.get(0)),
        search_path: session.get(1),
        ignores_table_case: false,
        catalog,
        definitions: reading.query(DEFINITIONS, &[])?.iter().map(file).collect(),
        other_catalogs: None,
    })
}
