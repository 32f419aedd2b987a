//! Compares paths without asking the file system.

use std::path::{Component, Path, PathBuf};

/// `a/c` for `./a/b/../c`. The file need not exist, since it may be one of an old revision.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => _ = plain.pop(),
            _ => plain.push(part),
        }
    }
    plain
}
