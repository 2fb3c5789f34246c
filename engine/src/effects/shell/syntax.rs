//! A script as the walk needs it, free of the parser's types and of its source text.

use std::rc::Rc;
use std::sync::Arc;

pub use shuck_ast::{ArithmeticBinaryOp as Operator, RedirectKind};

pub type List = Vec<Statement>;
pub type Word = Vec<Part>;

pub struct Statement {
    pub command: Command,
    pub redirects: Vec<Redirect>,
    pub negated: bool,
    pub background: bool,
    /// The start of its text.
    pub text: Arc<str>,
}

pub enum Command {
    Simple(Simple),
    Pipeline(List),
    /// The first statement, then each that runs after success (`true`) or after failure.
    Chain(Box<Statement>, Vec<(bool, Statement)>),
    Group(List),
    Subshell(List),
    /// Conditions with their bodies, then the `else` part.
    If(Vec<(List, List)>, List),
    For {
        name: String,
        words: Vec<Word>,
        body: List,
    },
    While {
        condition: List,
        until: bool,
        body: List,
        step: List,
    },
    Case(Word, Vec<Arm>),
    Test(Test),
    Arithmetic(Expression),
    Function(String, Rc<Statement>),
    /// Text that the parser could not read.
    Unparsed(String),
}

#[derive(Default)]
pub struct Simple {
    pub assignments: Vec<Assignment>,
    pub words: Vec<Word>,
    /// The assignments among the arguments of `export` and its kin.
    pub declared: Vec<Assignment>,
}

pub struct Arm {
    pub patterns: Vec<Word>,
    pub body: List,
    pub falls_through: bool,
}

pub struct Assignment {
    pub name: String,
    pub append: bool,
    /// It has the form `name=(…)`.
    pub is_array: bool,
    /// Each value, with its subscript if it has one.
    pub values: Vec<(Option<Word>, Word)>,
}

pub struct Redirect {
    pub fd: Option<i32>,
    /// The variable of `{name}>file`.
    pub variable: Option<String>,
    pub kind: RedirectKind,
    /// The file, the descriptor or the body of a heredoc.
    pub target: Word,
}

/// The inside of `[[ … ]]`.
pub enum Test {
    Not(Box<Test>),
    /// Two tests joined by `&&` (`true`) or by `||`.
    Joined(bool, Box<Test>, Box<Test>),
    Unary(&'static str, Word),
    Binary(&'static str, Word, Word),
}

pub enum Expression {
    Word(Word),
    Variable(String),
    Binary(Operator, Box<Expression>, Box<Expression>),
    Choice(Box<[Expression; 3]>),
    Assign(String, Box<Expression>),
    /// Something that is not computed, with the parts that still have effects.
    Other(Vec<Expression>),
}

pub enum Part {
    /// Unquoted text, in which braces, a tilde and wildcards are special.
    Bare(String),
    Quoted(String),
    DoubleQuoted(Word),
    Parameter(Box<Parameter>),
    Substitution(List, Arc<str>),
    Arithmetic(Box<Expression>, Arc<str>),
    /// `<(…)` when `true`, or `>(…)`.
    Process(bool, Rc<List>),
}

pub struct Parameter {
    pub name: String,
    pub subscript: Option<Word>,
    pub is_indirect: bool,
    pub modifier: Modifier,
    pub text: Arc<str>,
}

pub enum Modifier {
    None,
    Length,
    Keys,
    /// `-`, `=`, `+` or `?`, and whether empty counts as unset.
    Fallback(char, bool, Word),
    Trim {
        suffix: bool,
        longest: bool,
        pattern: Word,
    },
    Replace {
        all: bool,
        pattern: Word,
        with: Word,
    },
    Case {
        upper: bool,
        all: bool,
    },
    Slice(Expression, Option<Expression>),
    Unknown,
}
