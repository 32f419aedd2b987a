//! A snapshot test over a folder of SQL: copy it to your `tests/`, and review changes with `cargo insta review`.
//!
//!     cargo test -p sql-lineage --example snapshot_folder

use sql_lineage::{Analyzer, Dialect, Error, Lineage, SqlFile};

fn warehouse() -> Result<Lineage, Error> {
    let files = SqlFile::find(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../fixtures/warehouse"
    ))?;
    Analyzer::new(Dialect::Postgres)
        .session()
        .analyze_files(&files)
}

#[test]
fn lineage_is_unchanged() -> Result<(), Error> {
    insta::assert_snapshot!(warehouse()?);
    Ok(())
}

fn main() -> Result<(), Error> {
    print!("{}", warehouse()?);
    Ok(())
}
