//! Findings, each with a place, a stable code and a fix.

use crate::location::Location;
use crate::text::NotText;
use crate::yaml::{Yaml, YamlError, YamlErrorKind};
use indexmap::IndexSet;
use pilotlight_protocol::terminal::printable;
use std::collections::HashSet;
use std::fmt;

macro_rules! codes {
    ($($variant:ident = $name:literal,)*) => {
        /// Users' scripts match these names, so they never change. `docs/diagnostics.md` lists them.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Code { $($variant,)* }

        impl Code {
            const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

codes! {
    AlreadyTrue = "already-true",
    AptKey = "apt-key",
    BadAgent = "bad-agent",
    BadAllow = "bad-allow",
    BadEncoding = "bad-encoding",
    BadHeader = "bad-header",
    BadMode = "bad-mode",
    BadName = "bad-name",
    BadNameserver = "bad-nameserver",
    BadOwner = "bad-owner",
    BadPackage = "bad-package",
    BadPath = "bad-path",
    BadRef = "bad-ref",
    BadSecret = "bad-secret",
    BadSshKey = "bad-ssh-key",
    BadStat = "bad-stat",
    BadSyntax = "bad-syntax",
    BadValue = "bad-value",
    BadVariable = "bad-variable",
    BashOnly = "bash-only",
    ClearText = "clear-text",
    CommandIsMap = "command-is-map",
    Compressed = "compressed",
    CronNewline = "cron-newline",
    CutByComment = "cut-by-comment",
    Deadlock = "deadlock",
    Deprecated = "deprecated",
    Differs = "differs",
    DuplicateKey = "duplicate-key",
    Encoded = "encoded",
    FoldedScript = "folded-script",
    GroupClash = "group-clash",
    HiddenByMount = "hidden-by-mount",
    HiddenFailure = "hidden-failure",
    Ignored = "ignored",
    InheritedStat = "inherited-stat",
    JinjaWithoutHeader = "jinja-without-header",
    LastStatus = "last-status",
    LateFile = "late-file",
    Limit = "limit",
    LocalScript = "local-script",
    LockOut = "lock-out",
    LockedPassword = "locked-password",
    LooseHeader = "loose-header",
    MergeConflict = "merge-conflict",
    MisplacedKey = "misplaced-key",
    MissingHeader = "missing-header",
    MissingKey = "missing-key",
    MissingPath = "missing-path",
    MissingProgram = "missing-program",
    ModuleCycle = "module-cycle",
    ModuleDropped = "module-dropped",
    NeedsAgent = "needs-agent",
    NeedsDefer = "needs-defer",
    NetplanNotApplied = "netplan-not-applied",
    NoHome = "no-home",
    NoIndent = "no-indent",
    NoJoinToken = "no-join-token",
    NoShebang = "no-shebang",
    NoSshKey = "no-ssh-key",
    NotEnabled = "not-enabled",
    NotExecutable = "not-executable",
    NotText = "not-text",
    OrderingCycle = "ordering-cycle",
    OrphanStat = "orphan-stat",
    Output = "output",
    Overridden = "overridden",
    PartOverrides = "part-overrides",
    PartSkipped = "part-skipped",
    PathConflict = "path-conflict",
    PlainPassword = "plain-password",
    PublicSecret = "public-secret",
    ReadableSecret = "readable-secret",
    ResolvConfIgnored = "resolv-conf-ignored",
    Retyped = "retyped",
    ScriptLineEndings = "script-line-endings",
    ShellSyntax = "shell-syntax",
    Skipped = "skipped",
    SnippetOverrides = "snippet-overrides",
    SnippetSkipped = "snippet-skipped",
    SpecialFile = "special-file",
    SshKey = "ssh-key",
    SymlinkLoop = "symlink-loop",
    Tab = "tab",
    Template = "template",
    TooLarge = "too-large",
    Unchecked = "unchecked",
    UnfilledVariable = "unfilled-variable",
    UnknownAccount = "unknown-account",
    UnknownInput = "unknown-input",
    UnknownKey = "unknown-key",
    UnknownKeyword = "unknown-keyword",
    UnknownModule = "unknown-module",
    UnknownServer = "unknown-server",
    Unmanaged = "unmanaged",
    Unreadable = "unreadable",
    Unsealable = "unsealable",
    UnsetVariable = "unset-variable",
    Unsupported = "unsupported",
    UnwritablePath = "unwritable-path",
    VariableNotExported = "variable-not-exported",
    WrongFormat = "wrong-format",
    YamlSyntax = "yaml-syntax",
}

impl std::str::FromStr for Code {
    /// The fix.
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::ALL.iter().copied().find(|code| code.name() == name);
        known
            .ok_or_else(|| suggest(name, &Vec::from_iter(Self::ALL.iter().map(|code| code.name()))))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    Note,
    Warning,
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

/// Neither the message nor the fix quotes a value that could be a secret.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: Code,
    pub at: Location,
    pub message: String,
    pub fix: Option<String>,
}

impl Diagnostic {
    pub fn error(
        code: Code,
        at: &Location,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        let fix = Some(fix.into());
        Self { severity: Severity::Error, code, at: at.clone(), message: message.into(), fix }
    }

    pub fn wrong_type(value: &Yaml, name: &str, expected: &str) -> Self {
        let message = format!("`{name}` is {}", value.kind());
        Self::error(Code::BadValue, &value.at, message, format!("make it {expected}"))
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = self.severity.name();
        let message = self.message.replace('\n', "\n  | ");
        let mut text = format!("{}: {severity}[{}]: {message}", self.at, self.code.name());
        if let Some(fix) = &self.fix {
            text = format!("{text}\n  fix: {fix}");
        }
        f.write_str(&printable(&text))
    }
}

impl From<YamlError> for Diagnostic {
    fn from(error: YamlError) -> Self {
        let code = match error.kind {
            YamlErrorKind::Syntax | YamlErrorKind::Stricter => Code::YamlSyntax,
            YamlErrorKind::Limit => Code::Limit,
        };
        Self::error(code, &error.at, error.message, error.fix)
    }
}

impl From<NotText> for Diagnostic {
    fn from(error: NotText) -> Self {
        Self::error(Code::NotText, &error.at, error.to_string(), "save the file as UTF-8")
    }
}

/// Collects findings, so that all of them come at once. A repeat is kept once.
#[derive(Default)]
pub struct Diagnostics {
    found: IndexSet<Diagnostic>,
    places: HashSet<(Code, Location)>,
    failed: bool,
}

impl Diagnostics {
    pub fn push(&mut self, diagnostic: Diagnostic) {
        self.failed |= diagnostic.severity == Severity::Error;
        self.places.insert((diagnostic.code, diagnostic.at.clone()));
        self.found.insert(diagnostic);
    }

    pub fn extend(&mut self, other: Self) {
        for diagnostic in other.found {
            self.push(diagnostic);
        }
    }

    /// Adds the findings about a text that stands at `outer`.
    pub fn extend_within(&mut self, outer: &Location, inner: Self) {
        for diagnostic in inner.found {
            self.push(Diagnostic { at: outer.within(&diagnostic.at), ..diagnostic });
        }
    }

    pub fn error(
        &mut self,
        code: Code,
        at: &Location,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) {
        self.push(Diagnostic::error(code, at, message, fix));
    }

    pub fn warning(
        &mut self,
        code: Code,
        at: &Location,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) {
        self.push(Diagnostic {
            severity: Severity::Warning,
            ..Diagnostic::error(code, at, message, fix)
        });
    }

    /// An error, or else a warning.
    pub fn finding(
        &mut self,
        is_error: bool,
        code: Code,
        at: &Location,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) {
        if is_error {
            self.error(code, at, message, fix)
        } else {
            self.warning(code, at, message, fix)
        }
    }

    pub fn note(&mut self, code: Code, at: &Location, message: impl Into<String>) {
        let (severity, at) = (Severity::Note, at.clone());
        self.push(Diagnostic { severity, code, at, message: message.into(), fix: None });
    }

    /// The value, or `None` once the error is recorded.
    pub fn take<T>(&mut self, result: Result<T, impl Into<Diagnostic>>) -> Option<T> {
        result.map_err(|error| self.push(error.into())).ok()
    }

    /// Whether this mistake has been named at this place already.
    pub fn has(&self, code: Code, at: &Location) -> bool {
        self.places.contains(&(code, at.clone()))
    }

    pub fn has_errors(&self) -> bool {
        self.failed
    }

    pub fn promote_warnings(&mut self) {
        for mut diagnostic in std::mem::take(&mut self.found) {
            if diagnostic.severity == Severity::Warning {
                diagnostic.severity = Severity::Error;
            }
            self.push(diagnostic);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Diagnostic> {
        self.found.iter()
    }

    pub fn into_vec(self) -> Vec<Diagnostic> {
        self.found.into_iter().collect()
    }
}

/// The candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.get(..word.len().min(64))?.to_lowercase();
    let distance = |candidate: &str| strsim::osa_distance(&word, &candidate.to_lowercase());
    let best = candidates.into_iter().min_by_key(|candidate| distance(candidate))?;
    (distance(best) <= (best.len() / 3).clamp(1, 3)).then_some(best)
}

/// A fix for a word that should have been one of `candidates`.
pub fn suggest(word: &str, candidates: &[&str]) -> String {
    match nearest(word, candidates.iter().copied()) {
        Some(best) => format!("did you mean `{best}`?"),
        None if candidates.is_empty() || candidates.len() > 20 => {
            "check the spelling, or remove it".to_owned()
        }
        None => format!("use one of: {}", candidates.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_every_code() {
        let page = include_str!("../../../docs/diagnostics.md");
        let rows = page.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next());
        let mut codes: Vec<_> = Code::ALL.iter().map(|code| code.name()).collect();
        codes.sort_unstable();
        assert_eq!(rows.collect::<Vec<_>>(), codes);
    }
}
