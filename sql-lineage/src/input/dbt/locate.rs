//! Finds the manifest that a path stands for.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::{Encoding, Error};

const PROJECT_FILE: &str = "dbt_project.yml";
const MANIFEST: &str = "manifest.json";

/// The manifest of `path`, if that is one, a project's folder, its `target`, or the compiled SQL in there.
pub(super) fn manifest(path: &Path) -> Result<Option<PathBuf>, Error> {
    if !path.is_dir() {
        // A query log may be a JSON file too, and a large one. dbt writes its mark first.
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        let is_manifest = name.ends_with(".json")
            && (name.contains("manifest") || path.is_file() && has_mark_within(path, 1 << 12));
        return Ok(is_manifest.then(|| path.into()));
    }
    if path.join(PROJECT_FILE).is_file() {
        let manifest = path.join(target_folder(path)).join(MANIFEST);
        if !manifest.is_file() {
            return Err(Error::Dbt(format!(
                "the dbt project has no {}. Run `dbt docs generate` or `dbt compile`, or name its manifest",
                manifest.display()
            )));
        }
        return Ok(Some(manifest));
    }
    let is_output = |folder: &&Path| folder.ends_with("compiled") || folder.ends_with("run");
    let targets = path.ancestors().filter(is_output).filter_map(Path::parent);
    let mut candidates = [path]
        .into_iter()
        .chain(targets)
        .map(|it| it.join(MANIFEST));
    // Web applications have a `manifest.json` too.
    Ok(candidates.find(|candidate| has_mark_within(candidate, u64::MAX)))
}

/// The folder of the project that `manifest` is in, or else an empty path.
pub(super) fn root(manifest: &Path) -> PathBuf {
    let mut folders = manifest.ancestors().skip(1);
    let root = folders.find(|folder| folder.join(PROJECT_FILE).is_file());
    let root = root.unwrap_or(Path::new(""));
    root.strip_prefix(".").unwrap_or(root).into()
}

fn target_folder(project: &Path) -> PathBuf {
    if let Some(folder) = std::env::var_os("DBT_TARGET_PATH") {
        return folder.into();
    }
    let settings = fs::read_to_string(project.join(PROJECT_FILE)).unwrap_or_default();
    let setting = (settings.lines()).find_map(|line| line.strip_prefix("target-path:"));
    let value = setting.and_then(|value| value.split(" #").next());
    let value = value.unwrap_or("target").trim();
    value.trim_matches(['"', '\'']).into()
}

/// Whether the first `bytes` of a file show that dbt wrote it.
fn has_mark_within(path: &Path, bytes: u64) -> bool {
    let text = File::open(path)
        .and_then(|file| io::read_to_string(Encoding::default().decode(file.take(bytes))));
    text.is_ok_and(|text| text.contains("\"dbt_schema_version\""))
}
