//! Chooses what runs a script. Naming the interpreter lets a script run from a `noexec` mount.

use crate::shell;
use pilotlight_protocol::plan::Invocation;

/// For `execute`. lok8s runs these under bash whatever they say, so `#!/bin/sh` means bash too.
pub fn for_generator(script: &[u8], path: &str) -> Invocation {
    let mut invocation = for_script(script, path);
    if shell::is_shell(&invocation.program) {
        invocation.program = "bash".to_owned();
    }
    invocation
}

/// For `runcmd`: the shebang as Linux reads it, and bash without one.
pub fn for_script(script: &[u8], path: &str) -> Invocation {
    if script.starts_with(b"\x7fELF") {
        return Invocation::new(path, []);
    }
    let line = shebang(script).unwrap_or("bash");
    let (program, option) = line.split_once([' ', '\t']).unwrap_or((line, ""));
    let arguments = [option.trim(), path].into_iter().filter(|word| !word.is_empty());
    Invocation::new(program, arguments)
}

/// For a script that is generated on the node, whose first line we cannot know.
pub fn for_unknown(path: &str) -> Invocation {
    Invocation::new("bash", ["-c", "exec \"$0\"", path])
}

pub fn shebang(script: &[u8]) -> Option<&str> {
    let line = script.strip_prefix(b"#!")?.split(|byte| *byte == b'\n').next()?;
    std::str::from_utf8(line)
        .ok()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.contains('\0'))
}

/// The script, if a shell is what runs it.
pub fn shell_text(script: &[u8]) -> Option<&str> {
    let is_shell = shebang(script).is_none_or(|line| line.split_whitespace().any(shell::is_shell));
    std::str::from_utf8(script).ok().filter(|text| is_shell && !text.contains('\0'))
}
