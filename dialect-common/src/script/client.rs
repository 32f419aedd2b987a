//! What a script's statements set in the program that reads it.

use std::sync::Arc;

use hashbrown::HashMap;

use crate::lex::Lexical;

/// Whether the file that a script includes is analysed in its own right.
pub type IsInput = Arc<dyn Fn(&str) -> bool + Send + Sync>;

/// The state of psql or the mysql client. The server knows nothing of it.
#[derive(Clone)]
pub struct ClientState {
    /// The file that is being read.
    pub file: Option<Arc<str>>,
    /// The lexical rules now in force.
    pub lexical: Lexical,
    /// Those that the script began with.
    pub initial_lexical: Lexical,
    /// psql's variables.
    pub variables: HashMap<String, String>,
    /// How many of psql's `\if` enclose the statement at hand.
    pub open_branches: usize,
    pub is_input: Option<IsInput>,
}

impl ClientState {
    pub fn new(lexical: Lexical) -> Self {
        Self {
            file: None,
            lexical,
            initial_lexical: lexical,
            variables: HashMap::new(),
            open_branches: 0,
            is_input: None,
        }
    }
}
