//! The variables that say where the age keys are. This crate never looks at its own process.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::process::Command;

/// It has no `Debug`, since `SOPS_AGE_KEY` holds keys.
#[derive(Clone, Default)]
pub struct Environment {
    variables: BTreeMap<OsString, OsString>,
}

impl Environment {
    /// Give it every variable, and not only those of sops: `SOPS_AGE_KEY_CMD` runs with them.
    pub fn new(
        variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        let mut environment = Self::default();
        for (name, value) in variables {
            environment.variables.insert(name.into(), value.into());
        }
        environment
    }

    /// An empty variable counts as unset.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        let value = self.variables.get(OsStr::new(name))?.to_str()?;
        if value.is_empty() { None } else { Some(value) }
    }

    /// A line for the shell, which gets these variables and no others.
    pub(crate) fn shell_command(&self, line: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", line]).env_clear().envs(&self.variables);
        command
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_gets_only_the_given_variables() {
        let environment = Environment::new([("GIVEN", "yes")]);
        let output = environment.shell_command("echo $GIVEN ${HOME-unset}").output().unwrap();
        assert_eq!(output.stdout, b"yes unset\n");
    }
}
