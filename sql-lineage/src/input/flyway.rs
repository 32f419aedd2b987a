//! What Flyway makes of a file's name.

use super::history::{Phase, Version};

pub(super) enum FlywayName {
    /// `V1.2__add_email.sql`.
    Versioned(Version),
    /// `U1.2__add_email.sql`.
    Undo(Version),
    /// `B5__schema.sql`, which a new database runs in place of the versions up to its own.
    Baseline(Version),
    /// `R__views.sql`.
    Repeatable,
    /// `afterMigrate__grants.sql`, with when it runs, unless a migration that succeeds never runs it.
    Callback(Option<Phase>),
}

impl FlywayName {
    /// `stem` is a file's name less its extension.
    pub fn of(stem: &str) -> Option<Self> {
        let head = stem.split_once("__").map_or(stem, |(head, _)| head);
        if stem.starts_with("R__") {
            return Some(Self::Repeatable);
        }
        if let Some(callback) = callback(head) {
            return Some(callback);
        }
        let (prefix, digits) = head.split_at_checked(1)?;
        let is_number = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
        // Flyway would run `V2.sql`, but that is as likely the second version of a query.
        if head == stem || !digits.split(['.', '_']).all(is_number) {
            return None;
        }
        let version = Version::of_numbers(digits.split(['.', '_']));
        match prefix {
            "V" => Some(Self::Versioned(version)),
            "U" => Some(Self::Undo(version)),
            "B" => Some(Self::Baseline(version)),
            _ => None,
        }
    }
}

fn callback(event: &str) -> Option<FlywayName> {
    let phase = match event {
        "afterConnect"
        | "createSchema"
        | "beforeCreateSchema"
        | "beforeValidate"
        | "afterValidate"
        | "beforeMigrate"
        | "beforeEachMigrate"
        | "beforeEachMigrateStatement" => Phase::Before,
        "afterEachMigrateStatement"
        | "afterEachMigrate"
        | "afterVersioned"
        | "beforeRepeatables" => Phase::Between,
        "afterMigrateApplied" | "afterMigrate" => Phase::After,
        _ => {
            let command = (event.strip_prefix("before")).or(event.strip_prefix("after"))?;
            let command = command.trim_start_matches("Each").trim_end_matches("Error");
            let is_event = matches!(
                command.trim_end_matches("Statement"),
                "Migrate" | "Undo" | "Clean" | "Info" | "Validate" | "Baseline" | "Repair"
            );
            return is_event.then_some(FlywayName::Callback(None));
        }
    };
    Some(FlywayName::Callback(Some(phase)))
}
