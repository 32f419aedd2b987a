//! The little that is read of Jinja: the names in hooks, which dbt stores uncompiled, and the calls of a template.

use super::manifest::{Manifest, Node, Resource};

/// `hook` as SQL, if it has no template but `this`, `ref()` and `source()`.
pub(super) fn render(hook: &str, node: &Node, manifest: &Manifest) -> Option<String> {
    // What a GRANT leaves open, such as `{{ target.user }}`, is no lineage.
    let first_word = words(hook).next().unwrap_or_default().to_lowercase();
    let is_one_statement = !hook.trim_end().trim_end_matches(';').contains(';');
    let is_grant = matches!(&*first_word, "grant" | "revoke") && !hook.trim().starts_with('{');
    if is_grant && is_one_statement {
        return Some(String::new());
    }
    if hook.contains("{%") || hook.contains("{#") {
        return None;
    }
    let mut sql = String::new();
    let mut rest = hook;
    while let Some((before, after)) = rest.split_once("{{") {
        let (expression, after) = after.split_once("}}")?;
        sql += before;
        sql += value_of(expression.trim_matches('-').trim(), node, manifest)?;
        rest = after;
    }
    Some(sql + rest)
}

fn value_of<'m>(expression: &str, node: &'m Node, manifest: &'m Manifest) -> Option<&'m str> {
    match expression {
        "this" => return node.relation(),
        "this.name" | "this.table" | "this.identifier" => return node.alias.as_deref(),
        "this.schema" => return node.schema.as_deref(),
        "this.database" => return node.database.as_deref(),
        _ => {}
    }
    let (function, arguments) = expression.strip_suffix(')')?.split_once('(')?;
    let (mut names, mut version) = (Vec::new(), None);
    for argument in arguments.split(',').map(str::trim) {
        match argument.split_once('=') {
            Some((_, value)) => version = Some(value.trim().trim_matches(['"', '\''])),
            None => names.push(
                argument
                    .strip_prefix(['"', '\''])?
                    .strip_suffix(['"', '\''])?,
            ),
        }
    }
    let is_meant = |other: &&Node| match (function.trim(), &names[..]) {
        ("source", [source, name]) => {
            other.source_name.as_deref() == Some(source) && other.name == *name
        }
        ("ref", [packages @ .., name]) => {
            other.name == *name
                && other.resource_type != Resource::Source
                && packages
                    .iter()
                    .all(|package| other.package_name == *package)
                && version.map_or(other.is_latest(), |_| other.version().as_deref() == version)
        }
        _ => false,
    };
    let inputs = manifest.inputs(node).into_iter();
    inputs.chain([node]).find(is_meant)?.relation()
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_in_word(c)).filter(|it| !it.is_empty())
}

/// Each word that a `(` follows. SQL's functions are among them, as a template is not told from the SQL around it.
pub(super) fn calls(template: &str) -> impl Iterator<Item = &str> {
    let starts = template.match_indices('(').map(|(at, _)| at);
    starts.filter_map(|at| template[..at].trim_end().rsplit(|c| !is_in_word(c)).next())
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}
