//! Chooses what runs a script. Naming the interpreter lets a script run from a `noexec` mount.

use pilotlight_protocol::plan::Invocation;

/// For `execute`. lok8s runs these under bash whatever they say, so `#!/bin/sh` means bash too.
pub fn for_generator(script: &[u8], path: &str) -> Invocation {
    let mut invocation = for_script(script, path);
    if matches!(invocation.program.rsplit('/').next(), Some("sh" | "dash" | "bash")) {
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
