//! What has changed in a node itself.

use super::probe::Edit;
use super::reach::Search;
use super::templates::Template;
use super::version::Version;
use crate::input::dbt::manifest::{Node, Resource};
use crate::{Action, Statement, StatementKind, Status};

/// The settings that change nothing in the database.
const DESCRIPTIVE: [&str; 5] = ["tags", "meta", "docs", "group", "access"];

impl Search<'_> {
    /// Marks what the differences between `was` and `node` change. `edit` is that of their compiled SQL.
    pub(super) fn mark_edits(&mut self, was: &Node, node: &Node, edit: &Edit) {
        let (old, new) = (self.old, self.new);
        let template = &self.templates[&*node.id];
        let old_template = Template::of(was, &old.project.manifest, self.macros);
        let hides_sql = template.hides_sql() || old_template.hides_sql();
        let has_other_jinja = template.differs_from(&old_template);
        let may_have_hidden_edit = has_other_jinja
            && (template.has_if || old_template.has_if || old_template.has_changed_macro);
        let is_edited = *edit != Edit::None;
        // A function that is not built in may return a set or fold rows.
        let mut statements = old.statements(was).iter().chain(new.statements(node));
        let items_may_decide_rows =
            !self.is_read(node) || statements.any(|it| !it.calls.is_empty());
        let mut hooks = node.hooks().concat().into_iter();
        let has_other_hooks =
            was.hooks() != node.hooks() || hooks.any(|hook| self.macros.is_changed_in(hook));
        let compiled_sql_tells_all =
            !hides_sql && !template.reads_columns && node.compiled_code.is_some();
        let has_other_code = is_edited
            || template.has_changed_macro
            || may_have_hidden_edit
            || (has_other_jinja && !compiled_sql_tells_all);

        if node.resource_type == Resource::Operation {
            if has_other_code {
                self.mark_hooks(old, was);
                self.mark_hooks(new, node);
                if template.may_use_any_column || may_have_hidden_edit {
                    self.mark_everything(format!("{} may run any SQL", node.name));
                }
            }
            return;
        }
        if has_other_hooks {
            self.mark_hooks(old, was);
            self.mark_hooks(new, node);
        }
        let reason = match node.resource_type {
            Resource::Source if old.name(was) == new.name(node) => None,
            _ if old.name(was) != new.name(node) => Some("it has another name"),
            _ if has_other_hooks => Some("a hook has changed"),
            _ if has_other_settings(was, node) => Some("its configuration has changed"),
            // dbt keeps no hash of a seed that is over a megabyte.
            Resource::Seed if node.checksum["name"] == "path" => Some("it is too large to compare"),
            Resource::Function if has_other_definition(was, node) => {
                Some("its definition has changed")
            }
            Resource::Seed | Resource::UnitTest => {
                (was.checksum != node.checksum).then_some("its file has changed")
            }
            _ if template.has_changed_macro => Some("a macro has changed"),
            _ if may_have_hidden_edit => Some("its SQL has changed"),
            _ if has_other_code
                && (hides_sql || items_may_decide_rows || !matches!(edit, Edit::Items(_))) =>
            {
                Some("its SQL has changed")
            }
            _ => None,
        };
        if let Some(reason) = reason {
            self.mark_whole(new.name(node), reason);
        }
        let reason = match is_edited {
            true => "its SQL has changed",
            false => "the columns that it reads have changed",
        };
        if is_edited {
            self.mark(new.name(node), reason);
        }
        for (target, ..) in old.facts(was).symmetric_difference(&new.facts(node)) {
            self.mark_target(node, target, reason);
        }
        self.mark_columns(was, node, reason);
    }

    /// Marks the columns that only one version has, or has with its type.
    fn mark_columns(&mut self, was: &Node, node: &Node, reason: &str) {
        let (Some(old), Some(new)) = (self.old.columns(was), self.new.columns(node)) else {
            return;
        };
        let names = [old, new].map(|all| all.iter().map(|it| &it.name).collect::<Vec<_>>());
        if names[0] != names[1] {
            self.mark(self.new.name(node), reason).has_other_columns = true;
        }
        for (ours, theirs) in [(old, new), (new, old)] {
            for (index, own) in ours.iter().enumerate() {
                // Most columns are where they were, so the search starts there.
                let (before, after) = theirs.split_at(index.min(theirs.len()));
                let other = after.iter().chain(before).find(|it| it.name == own.name);
                if other.is_none_or(|other| other.has_other_type_than(own)) {
                    self.mark(self.new.name(node), reason).add_column(&own.name);
                }
            }
        }
    }

    /// Marks what the hooks of `node` write, which is everything if that cannot be told.
    pub(super) fn mark_hooks(&mut self, version: &Version, node: &Node) {
        let reason = format!("a hook of {} has changed", node.name);
        for name in version.side_effects(node) {
            self.mark_whole(name, &reason);
        }
        let is_model = |statement: &Statement| {
            let mut changes = statement.changes.iter();
            changes.any(|change| {
                change.relation == *version.name(node)
                    && matches!(change.action, Action::Create { .. })
            })
        };
        let mut statements = version.statements(node).iter();
        if !statements.all(|statement| is_model(statement) || only_writes_tables(statement)) {
            self.mark_everything(format!("{reason}, and may do anything"));
        }
    }
}

fn only_writes_tables(statement: &Statement) -> bool {
    use StatementKind::*;
    let is_plain = matches!(
        statement.kind,
        Select
            | Insert
            | Replace
            | Update
            | Delete
            | Merge
            | Truncate
            | CreateTable
            | CreateTableAs
            | CreateView
            | CreateSchema
            | CreateIndex
            | AlterTable
            | DropTable
    );
    statement.status == Status::Skipped
        || statement.status == Status::Complete && is_plain && statement.calls.is_empty()
}

fn has_other_definition(was: &Node, function: &Node) -> bool {
    was.checksum != function.checksum
        || was.compiled_code != function.compiled_code
        || was.arguments != function.arguments
        || was.returns != function.returns
}

fn has_other_settings(was: &Node, node: &Node) -> bool {
    let configs = [&was.config, &node.config].map(serde_json::Value::as_object);
    let mut keys = configs
        .into_iter()
        .flatten()
        .flat_map(|config| config.keys());
    let differs = |key: &String| was.config[key] != node.config[key];
    let persists_docs = (node.config["persist_docs"].as_object()).is_some_and(|it| !it.is_empty());
    let uses_yaml = persists_docs || node.config["contract"]["enforced"] == true;
    let has_other_yaml = was.columns != node.columns
        || was.constraints != node.constraints
        || was.description != node.description;
    keys.any(|key| !DESCRIPTIVE.contains(&key.as_str()) && differs(key))
        || uses_yaml && has_other_yaml
}
