//! Hashes the source of the analysis. A stored graph's cache counts only for the code that wrote it, and the crate's
//! version does not change between the builds of one release.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{env, fs, io};

/// In a package from a registry only the first is there. Such a package changes only with its version.
const SOURCES: &[&str] = &[
    "src",
    "../lineage-core/src",
    "../lineage-graph/src",
    "../dialect-common/src",
    "../dialect-postgres/src",
    "../dialect-mysql/src",
    "../dialect-starrocks/src",
    "../Cargo.lock",
];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var_os("CARGO_FEATURE_SQLITE").is_none() {
        return Ok(());
    }
    let mut hasher = DefaultHasher::new();
    for path in SOURCES.iter().map(Path::new).filter(|path| path.exists()) {
        println!("cargo::rerun-if-changed={}", path.display());
        hash_files(path, &mut hasher)?;
    }
    let hash = hasher.finish();
    println!("cargo::rustc-env=ANALYSIS_SOURCE_HASH={hash:016x}");
    Ok(())
}

fn hash_files(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_file() {
        fs::read(path)?.hash(hasher);
    } else if path.is_dir() {
        let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
        let mut paths = entries.collect::<io::Result<Vec<_>>>()?;
        paths.sort();
        for path in paths {
            hash_files(&path, hasher)?;
        }
    }
    Ok(())
}
