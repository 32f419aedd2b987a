//! dbt projects. `fixtures/dbt/target` is what dbt made of `fixtures/dbt`: see `.ci/dbt/run`.

mod changes;
mod reading;

use serde_json::Value;
use tempfile::TempDir;

use super::{ROOT, Run, folder, run_in};

/// The fixture's manifest and catalog, to be edited.
#[derive(Clone)]
struct Target {
    manifest: Value,
    catalog: Option<Value>,
}

impl Target {
    fn new() -> Self {
        let read = |name| {
            let path = format!("{ROOT}/fixtures/dbt/target/{name}.json");
            serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
        };
        Self {
            manifest: read("manifest"),
            catalog: Some(read("catalog")),
        }
    }

    fn model(&mut self, name: &str) -> &mut Value {
        &mut self.manifest["nodes"][format!("model.lending.{name}")]
    }

    /// Replaces `old` in the model's template and in its compiled SQL.
    fn edit(mut self, name: &str, old: &str, new: &str) -> Self {
        assert!(
            self.model(name)["compiled_code"]
                .as_str()
                .unwrap()
                .contains(old)
        );
        for key in ["raw_code", "compiled_code"] {
            let code = &mut self.model(name)[key];
            *code = code.as_str().unwrap().replace(old, new).into();
        }
        self
    }

    fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    fn write(&self) -> TempDir {
        let folder = folder(&[("manifest.json", &self.manifest.to_string())]);
        if let Some(catalog) = &self.catalog {
            std::fs::write(folder.path().join("catalog.json"), catalog.to_string()).unwrap();
        }
        folder
    }

    fn run(&self, command: &str) -> Run {
        run_in(self.write(), &format!("{command} manifest.json"), "")
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}
