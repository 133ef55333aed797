//! What each finding would mean on the node.

use pilotlight_source::diagnostic::{Code, Diagnostic, Severity};

pub fn of(finding: &Diagnostic) -> &'static str {
    let is_error = finding.severity == Severity::Error;
    match finding.code {
        Code::BadEncoding => "cloud-init cannot decode this, and stops before what comes after it",
        Code::BadHeader | Code::MissingHeader => {
            "given as it is, cloud-init ignores the whole file"
        }
        Code::BadMode => "the file gets other permissions than were meant",
        Code::BadSshKey => "this key lets nobody in",
        Code::BadValue | Code::MissingKey if is_error => {
            "this value is lost, and its module may fail"
        }
        Code::BadValue | Code::Deprecated => "it works, but cloud-init may end as `degraded`",
        Code::CommandIsMap => "no command of the list runs",
        Code::CronNewline => "cron ignores the file, or its last line",
        Code::Deadlock => "the first boot never ends",
        Code::DuplicateKey | Code::PartOverrides | Code::SnippetOverrides => {
            "the discarded value never reaches it"
        }
        Code::FoldedScript => "the script fails, or does nothing",
        Code::HiddenFailure => "a half-provisioned node says that it is ready",
        Code::JinjaWithoutHeader => "the braces arrive as they are, in place of the value",
        Code::LockOut => "nobody can log in",
        Code::LockedPassword | Code::PlainPassword => "this password lets nobody in",
        Code::LooseHeader => {
            "cloud-init runs the file; coreos-cloudinit and some clouds' checks do not"
        }
        Code::MisplacedKey | Code::UnknownKey | Code::Ignored | Code::Skipped => {
            "this has no effect"
        }
        Code::NeedsDefer => {
            "given as it is, the file or the home stays root's, and a missing owner stops the later files"
        }
        Code::NoShebang => "only a shell can start the file, and reads it as its own dialect",
        Code::NotExecutable => "running it fails with `Permission denied`",
        Code::PublicSecret => "nothing; but whoever can reach the server can read this",
        Code::ResolvConfIgnored => "it keeps the nameservers that it had",
        Code::Retyped if is_error => "it gets another value than the one written, or none",
        Code::Retyped => "it works, but cloud-init ends as `degraded`",
        Code::ScriptLineEndings => "with CRLF, a script fails with `not found`",
        Code::SnippetSkipped => "this snippet never reaches it",
        Code::NotText if !is_error => "the text arrives changed, or not at all",
        Code::Tab | Code::YamlSyntax | Code::NotText => {
            "cloud-init cannot read the file, and applies none of it"
        }
        Code::TooLarge => "the cloud refuses to create it",
        Code::Unchecked | Code::Template | Code::LocalScript if !is_error => {
            "not known; `pilotlight try` would show"
        }
        Code::UnknownAccount => "the file cannot be given to its owner",
        Code::UnsetVariable if !is_error => "the file has nothing in this place",
        Code::WrongFormat => "neither cloud-init nor Ignition applies any of it",
        Code::AptKey => "apt does not trust this source, and installs nothing from it",
        Code::BadSyntax => "the program that reads this refuses it, or passes over the line",
        Code::BashOnly => {
            "on Debian and Ubuntu, where sh is dash, this fails or does something else"
        }
        Code::CutByComment => {
            "the command is cut short, and a quote that it leaves open swallows the later ones"
        }
        Code::Encoded => "unless the cloud decodes it, cloud-init ignores the whole file",
        Code::LastStatus => "a healthy node is reported as failed",
        Code::ModuleDropped => "this key has no effect",
        Code::NoHome => "`$HOME/x` is `/x`, and under `set -u` the script stops",
        Code::NoIndent => "the value's later lines break the YAML, and none of it is applied",
        Code::NotEnabled => "the unit does not start at the next boot",
        Code::OrderingCycle => "systemd drops one of the units from the boot",
        Code::Overridden => "sshd goes on with the other value",
        Code::PartSkipped => "this part never reaches it",
        Code::ReadableSecret => "every user and service can read the secret",
        Code::ShellSyntax => "the shell stops here, and nothing after it runs",
        Code::UnfilledVariable => "the variable's name arrives in place of its value",
        Code::UnknownKeyword => "unless the program knows it, the line is refused or ignored",
        Code::BadAllow => "nothing",
        Code::PathConflict => "one of the two files replaces or blocks the other",
        _ if is_error => "`pilotlight build` refuses this, so no node gets it",
        _ => "it boots, with this difference",
    }
}
