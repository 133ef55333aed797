//! Keeps secrets out of the text that scripts print.

pub const MASK: &str = "[redacted]";
/// Masking `1` or `yes` everywhere would make a log useless and protect nothing.
const SHORTEST_SECRET: usize = 4;

/// pilotlight's and sops' own variables, which templates never see.
pub fn is_reserved_variable(name: &str) -> bool {
    name.starts_with("PILOTLIGHT_") || name.starts_with("SOPS_") || name == "PVE_API_TOKEN"
}

/// Whether a variable's name says that it is secret.
pub fn holds_secret(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    is_reserved_variable(&name)
        || ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL"]
            .iter()
            .any(|word| name.contains(word))
        || name.split('_').any(|word| matches!(word, "KEY" | "APIKEY" | "AUTHKEY" | "PASS" | "PSK"))
}

#[derive(Clone, Default)]
pub struct Secrets(Vec<Vec<u8>>);

impl Secrets {
    /// The values of those variables whose names say that they are secret.
    pub fn among<'a>(variables: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut secrets = Self::default();
        for (_, value) in variables.into_iter().filter(|(name, _)| holds_secret(name)) {
            secrets.add(value);
        }
        secrets
    }

    /// Each line counts alone, so that a key is masked however a script re-wraps it.
    pub fn add(&mut self, secret: &str) {
        let lines = secret.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_SECRET);
        self.0.extend(lines.map(|line| line.as_bytes().to_vec()));
        self.0.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    }

    pub fn mask(&self, text: &str) -> String {
        let mut masker = self.masker();
        let mut masked = masker.push(text.as_bytes());
        masked.extend(masker.finish());
        String::from_utf8_lossy(&masked).into_owned()
    }

    pub fn masker(&self) -> Masker<'_> {
        Masker { secrets: &self.0, held: Vec::new() }
    }
}

/// Masks a stream, in which a secret may arrive in pieces.
pub struct Masker<'a> {
    secrets: &'a [Vec<u8>],
    held: Vec<u8>,
}

impl Masker<'_> {
    /// Returns what is safe to show so far.
    pub fn push(&mut self, chunk: &[u8]) -> Vec<u8> {
        self.held.extend_from_slice(chunk);
        self.release(true)
    }

    pub fn finish(&mut self) -> Vec<u8> {
        self.release(false)
    }

    fn release(&mut self, more_may_come: bool) -> Vec<u8> {
        let held = std::mem::take(&mut self.held);
        if self.secrets.is_empty() {
            return held;
        }
        let mut shown = Vec::with_capacity(held.len());
        let mut rest = held.as_slice();
        while let Some((first, others)) = rest.split_first() {
            let may_grow = |secret: &Vec<u8>| secret.len() > rest.len() && secret.starts_with(rest);
            if more_may_come && self.secrets.iter().any(may_grow) {
                break;
            }
            match self.secrets.iter().find_map(|secret| rest.strip_prefix(secret.as_slice())) {
                Some(after) => {
                    shown.extend_from_slice(MASK.as_bytes());
                    rest = after;
                }
                None => {
                    shown.push(*first);
                    rest = others;
                }
            }
        }
        self.held = rest.to_vec();
        shown
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_only_secret_variables() {
        let secrets = Secrets::among([("API_TOKEN", "hunter22"), ("KEYBOARD", "dvorak")]);
        assert_eq!(secrets.mask("a hunter22 dvorak hunt"), "a [redacted] dvorak hunt");
    }

    #[test]
    fn masks_a_secret_that_arrives_in_pieces() {
        let secrets = Secrets::among([("SOPS_AGE_KEY", "hunter22")]);
        let mut masker = secrets.masker();
        let shown = [masker.push(b"x hun"), masker.push(b"ter22 y"), masker.finish()].concat();
        assert_eq!(shown, b"x [redacted] y");
    }
}
