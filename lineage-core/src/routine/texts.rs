//! What is known of a string that may become SQL.

use hashbrown::HashSet;

use super::Flow;

/// Above this many alternatives, only as many are kept as it takes to have been down each branch once.
const ALL_ALTERNATIVES: usize = 16;

/// Past this many, or this many bytes in one, the string counts as computed.
const MAX_ALTERNATIVES: usize = 256;
const MAX_BYTES: usize = 1 << 20;

/// What each source of a computed piece counts for.
const BYTES_PER_SOURCE: usize = 8;

/// The strings that a value can be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Texts {
    /// One for each way through the branches so far. NULL has none.
    pub alternatives: Vec<Template>,
    /// The value is an array, and `alternatives` are its elements in order.
    pub is_list: bool,
}

/// One string, of known and computed pieces.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Template {
    /// No two known pieces are neighbours.
    pub pieces: Vec<Piece>,
    /// The side that it took at each join of branches. After `IF x THEN t := 'a' ELSE t := 'b'`, this is what keeps
    /// `t || t` from being `ab`.
    sides: Vec<(Join, bool)>,
    /// A part of it is `''` where another branch has text. That may be only a first value, which no real run keeps:
    /// `SET @t = ''; IF a THEN SET @t = 'x'; END IF; IF NOT a THEN SET @t = 'y'; END IF`.
    pub has_blank: bool,
}

/// One place where two ways meet, each with its own text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Join {
    /// The end of a branch or a round of a loop, by its number in the run.
    OfBranches(usize),
    /// The choice within an expression, such as CASE, by the address of that in its tree and the number of the option.
    InExpression(usize, usize),
    /// One that no other string shares, so the caller forgets it at once.
    Unshared,
}

/// A piece of a [`Template`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    /// Constant text.
    Known(String),
    /// Text that only running the SQL would give.
    Computed {
        /// Its sources. `None` stands for all those of the string that it is in.
        flow: Option<Flow>,
        /// It is a number, and so cannot be SQL of any other kind.
        is_number: bool,
    },
}

impl Template {
    /// Its text, if all of it is known.
    pub fn known(&self) -> Option<&str> {
        match &self.pieces[..] {
            [] => Some(""),
            [Piece::Known(text)] => Some(text),
            _ => None,
        }
    }

    /// Whether any of its text is known.
    pub fn has_known_text(&self) -> bool {
        let mut pieces = self.pieces.iter();
        pieces.any(|piece| matches!(piece, Piece::Known(_)))
    }

    /// Appends a piece.
    pub fn push(&mut self, piece: Piece) {
        match (self.pieces.last_mut(), piece) {
            (Some(Piece::Known(last)), Piece::Known(text)) => last.push_str(&text),
            (_, piece) => self.pieces.push(piece),
        }
    }

    /// Whether it starts or ends as `earlier` does, as a string that a loop adds to does.
    pub fn extends(&self, earlier: &Self) -> bool {
        let ends = |template: &'_ Self| {
            [
                template.pieces.first().cloned(),
                template.pieces.last().cloned(),
            ]
        };
        match (ends(self), ends(earlier)) {
            ([Some(Piece::Known(own)), _], [Some(Piece::Known(start)), _])
                if !start.is_empty() && own.starts_with(&start) =>
            {
                true
            }
            ([_, Some(Piece::Known(own))], [_, Some(Piece::Known(end))])
                if !end.is_empty() && own.ends_with(&end) =>
            {
                true
            }
            _ => self.pieces.len() > earlier.pieces.len() && earlier.known().is_none(),
        }
    }

    fn agrees_with(&self, other: &Self) -> bool {
        self.sides
            .iter()
            .all(|&(join, side)| !other.sides.contains(&(join, !side)))
    }

    fn size(&self) -> usize {
        let size = |piece: &Piece| match piece {
            Piece::Known(text) => text.len(),
            // In `SET @s = CONCAT(@s, (SELECT ...))`, each piece has the sources of all before it.
            Piece::Computed { flow, .. } => {
                64 + BYTES_PER_SOURCE * flow.as_ref().map_or(0, |flow| flow.sources().len())
            }
        };
        self.pieces.iter().map(size).sum()
    }
}

/// A string of which nothing is known.
impl Default for Texts {
    fn default() -> Self {
        Self::of(Piece::Computed {
            flow: None,
            is_number: false,
        })
    }
}

impl Texts {
    /// NULL.
    pub const NULL: Self = Self {
        alternatives: Vec::new(),
        is_list: false,
    };

    /// Just this piece.
    pub fn of(piece: Piece) -> Self {
        Self {
            alternatives: vec![Template {
                pieces: vec![piece],
                ..Template::default()
            }],
            is_list: false,
        }
    }

    /// Just this text.
    pub fn known(text: &str) -> Self {
        Self::of(Piece::Known(text.into()))
    }

    /// An array of these elements. One that can be several strings counts as computed.
    pub fn list(elements: impl Iterator<Item = Self>) -> Self {
        let mut alternatives = Vec::new();
        let mut size = 0;
        for element in elements {
            size += element.size();
            if size > MAX_BYTES {
                return Self::default();
            }
            let is_plain = element.alternatives.len() == 1 && !element.is_list;
            alternatives.extend(if is_plain { element } else { Self::default() }.alternatives);
        }
        Self {
            alternatives,
            is_list: true,
        }
    }

    /// This as an array, if it is one or spells one, as `{a,b}` does.
    pub fn as_list(&self) -> Option<Self> {
        if self.is_list {
            return Some(self.clone());
        }
        let elements = self.constant()?.strip_prefix('{')?.strip_suffix('}')?;
        let is_plain = !elements.contains(['"', '{']);
        is_plain.then(|| {
            Self::list(
                elements
                    .split(',')
                    .map(|element| Self::known(element.trim())),
            )
        })
    }

    /// The element of an array at `index`, which counts from 0.
    pub fn element(&self, index: usize) -> Self {
        Self {
            alternatives: Vec::from_iter(self.alternatives.get(index).cloned()),
            is_list: false,
        }
    }

    /// Its one text, if that is all that it can be.
    pub fn constant(&self) -> Option<&str> {
        match &self.alternatives[..] {
            [only] if !self.is_list => only.known(),
            _ => None,
        }
    }

    /// Whether any of its text is known.
    pub fn has_known_text(&self) -> bool {
        self.alternatives.iter().any(Template::has_known_text)
    }

    /// The same with `to` in the place of each `from` in its known text.
    pub fn replaced(&self, from: &str, to: &Template) -> Self {
        let mut size = self.size();
        for piece in self
            .alternatives
            .iter()
            .flat_map(|template| &template.pieces)
        {
            if let Piece::Known(text) = piece {
                size += text.matches(from).count() * to.size();
            }
        }
        if size > MAX_BYTES {
            return Self::default();
        }
        self.mapped(|template| {
            let mut pieces = Vec::new();
            for piece in &template.pieces {
                let Piece::Known(text) = piece else {
                    pieces.push(piece.clone());
                    continue;
                };
                for (index, between) in text.split(from).enumerate() {
                    pieces.extend_from_slice(if index > 0 { &to.pieces } else { &[] });
                    pieces.push(Piece::Known(between.into()));
                }
            }
            pieces
        })
    }

    /// Each alternative as `map` rewrites its pieces.
    pub fn mapped(&self, map: impl Fn(&Template) -> Vec<Piece>) -> Self {
        let mut mapped = self.clone();
        for template in &mut mapped.alternatives {
            let pieces = map(template);
            template.pieces.clear();
            for piece in pieces {
                template.push(piece);
            }
        }
        mapped
    }

    /// The same, with `replace` giving each computed piece its sources.
    pub fn with_flows(mut self, replace: impl Fn(Option<Flow>) -> Option<Flow>) -> Self {
        for piece in self
            .alternatives
            .iter_mut()
            .flat_map(|template| &mut template.pieces)
        {
            if let Piece::Computed { flow, .. } = piece {
                *flow = replace(flow.take());
            }
        }
        self
    }

    /// The same with no sources and no past, as it enters or leaves a routine.
    pub fn detached(&self) -> Self {
        let mut detached = self.clone().with_flows(|_| None);
        for template in &mut detached.alternatives {
            template.sides.clear();
        }
        detached
    }

    /// This followed by `next`. NULL adds nothing, since SQL that it would wipe out cannot have been meant.
    pub fn followed_by(self, next: &Self) -> Self {
        if self.is_list || next.is_list {
            return Self::default();
        }
        if self.alternatives.is_empty() {
            return next.clone();
        }
        if next.alternatives.is_empty() {
            return self;
        }
        let mut alternatives = Vec::new();
        let mut size = 0;
        for first in &self.alternatives {
            let has_partner = next
                .alternatives
                .iter()
                .any(|second| first.agrees_with(second));
            for second in &next.alternatives {
                if has_partner && !first.agrees_with(second) {
                    continue;
                }
                let mut both = first.clone();
                both.has_blank |= second.has_blank;
                for piece in &second.pieces {
                    both.push(piece.clone());
                }
                both.sides.extend(
                    second
                        .sides
                        .iter()
                        .filter(|side| !first.sides.contains(side)),
                );
                size += both.size();
                if size > MAX_BYTES * ALL_ALTERNATIVES {
                    return Self::default();
                }
                alternatives.push(both);
            }
        }
        Self::within_limits(alternatives)
    }

    /// This or `other`, where two branches meet. Each such meeting has a number of its own, `join`.
    pub fn or(&self, other: &Self, join: Join) -> Self {
        if self == other || other.alternatives.is_empty() {
            return self.clone();
        }
        if self.alternatives.is_empty() {
            return other.clone();
        }
        if self.is_list || other.is_list {
            return Self::default();
        }
        let mut alternatives: Vec<Template> = Vec::new();
        for (side, texts) in [(false, self), (true, other)] {
            for template in &texts.alternatives {
                match alternatives
                    .iter_mut()
                    .find(|earlier| earlier.pieces == template.pieces)
                {
                    Some(earlier) => {
                        earlier.sides.retain(|side| template.sides.contains(side));
                        earlier.has_blank &= template.has_blank;
                    }
                    None => {
                        let mut template = template.clone();
                        template.sides.push((join, side));
                        alternatives.push(template);
                    }
                }
            }
        }
        if alternatives.len() > 1 {
            for template in &mut alternatives {
                template.has_blank |= template.known() == Some("");
            }
        }
        Self::within_limits(alternatives)
    }

    fn size(&self) -> usize {
        self.alternatives.iter().map(Template::size).sum()
    }

    /// Ten optional conditions make a thousand queries, and a few of them have every piece.
    fn within_limits(mut alternatives: Vec<Template>) -> Self {
        if alternatives.len() > ALL_ALTERNATIVES {
            let mut covered = HashSet::new();
            alternatives.reverse();
            alternatives.retain(|template| {
                let before = covered.len();
                covered.extend(template.sides.iter().copied());
                covered.len() > before || template.sides.is_empty()
            });
            alternatives.reverse();
        }
        if alternatives.len() > MAX_ALTERNATIVES
            || alternatives.iter().map(Template::size).sum::<usize>() > MAX_BYTES
        {
            return Self::default();
        }
        Self {
            alternatives,
            is_list: false,
        }
    }
}
