//! Finds secrets by their form, for text in which we do not know their values: the output of
//! scripts, and cloud-init's messages. Only the value is found, so the rest of a line stays useful.

use std::ops::Range;

/// pilotlight's and sops' own variables, which templates never see.
pub fn is_reserved_variable(name: &str) -> bool {
    name.starts_with("PILOTLIGHT_") || name.starts_with("SOPS_") || name == "PVE_API_TOKEN"
}

/// Whether a variable's name plainly says that it is a credential. A spec's fields with such names
/// are not exported, so widening this would change what existing specs build.
pub fn names_a_credential(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    is_reserved_variable(&name)
        || ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL"]
            .iter()
            .any(|word| name.contains(word))
        || name.split('_').any(|word| matches!(word, "KEY" | "APIKEY" | "AUTHKEY" | "PASS" | "PSK"))
}

/// Whether a variable's value should be masked. This also takes `ROOT_PW`, `MYSQL_PWD`, `DBPASS` and
/// WireGuard's `PrivateKey`.
pub fn holds_secret(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let is_short_form = |word: &str| {
        ["PW", "PWD", "PASS", "PRIVATEKEY", "PRESHAREDKEY"]
            .iter()
            .any(|ending| word.ends_with(ending))
            && !["BYPASS", "COMPASS"].contains(&word)
    };
    let is_directory = name == "PWD" || name == "OLDPWD";
    names_a_credential(&name) || (!is_directory && name.split('_').any(is_short_form))
}

/// Whether a variable is a credential by its name or its form, and not plainly public by its value.
pub fn is_secret_variable(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let is_about_one = name.split('_').any(|word| ["PUB", "PUBLIC", "PUBKEY"].contains(&word))
        || ["_DIR", "_FILE", "_ID", "_NAME", "_PATH", "_TTL", "_USER"]
            .iter()
            .any(|end| name.ends_with(end));
    let is_public = value.len() < crate::redact::SHORTEST_SECRET
        || ["true", "false", "none"].contains(&value.to_ascii_lowercase().as_str())
        || ["/etc/", "/run/", "/var/", "/root/", "/opt/", "/home/"].iter().any(|start| value.starts_with(start))
        // An SSH public key, of any type.
        || value.contains(" AAAA");
    (holds_secret(&name) && !is_about_one && !is_public)
        || has_private_key(value)
        || value.lines().any(|line| !find(line).is_empty())
}

pub fn has_private_key(text: &str) -> bool {
    text.contains("PRIVATE KEY-----") || text.contains("AGE-SECRET-KEY-")
}

/// The secrets in one line, in order and without overlaps.
pub fn find(line: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let words = words(line);
    let has_word = |wanted: &[&str]| {
        words.iter().any(|word| wanted.iter().any(|start| word.text.starts_with(start)))
    };
    let sets_passwords = has_word(&["chpasswd"]);
    let has_short_flag =
        has_word(&["mysql", "mariadb", "sshpass"]) || line.contains("docker login");
    let is_curl = has_word(&["curl"]);

    for word in &words {
        let rest = line.get(word.end..).unwrap_or_default();
        let after_spaces = word.end + rest.len() - rest.trim_start().len();
        let is_spaced = after_spaces > word.end;
        let start = if let Some(default) = default_of_secret(word, line) {
            found.push(default);
            continue;
        } else if let Some(start) = after_secret_name(word, line) {
            start
        } else if is_spaced && ["Bearer", "Basic"].contains(&word.text) && line.contains("uthoriz")
        {
            after_spaces
        } else if has_short_flag && word.text.starts_with("-p") {
            if word.text == "-p" { after_spaces } else { word.end - word.text.len() + 2 }
        } else if is_curl && is_spaced && ["-u", "--user"].contains(&word.text) {
            let user = value_at(line, after_spaces);
            let colon = line.get(user.clone()).and_then(|text| text.find(':'));
            found.extend(colon.map(|colon| user.start + colon + 1..user.end));
            continue;
        } else if sets_passwords && is_password_pair(word, rest) {
            word.end + 1
        } else {
            continue;
        };
        found.push(value_at(line, start));
    }
    found.retain(|range| !is_plainly_public(line.get(range.clone()).unwrap_or_default()));
    add_url_passwords(line, &mut found);
    add_hashes(line, &mut found);
    joined(found)
}

struct Word<'a> {
    text: &'a str,
    end: usize,
}

fn words(line: &str) -> Vec<Word<'_>> {
    let (mut words, mut start) = (Vec::new(), 0);
    for (index, c) in line.char_indices().chain([(line.len(), ' ')]) {
        if !(c.is_ascii_alphanumeric() || "_-.".contains(c)) {
            let text = line.get(start..index).unwrap_or_default();
            if !text.is_empty() {
                words.push(Word { text, end: index });
            }
            start = index + c.len_utf8();
        }
    }
    words
}

/// Where the value starts in `NAME=value`, `name: value`, `"name": "value"`, `--name value` and
/// Python's `'--name', 'value'`.
fn after_secret_name(word: &Word<'_>, line: &str) -> Option<usize> {
    let is_flag = word.text.starts_with("--");
    let rest = line.get(word.end..)?;
    let closed = rest.trim_start_matches(['"', '\'']);
    let value = if let Some(value) = closed.strip_prefix('=') {
        value
    } else if let Some(value) = rest.strip_prefix(" = ") {
        value
    } else if let Some(value) = closed.strip_prefix(':') {
        // `passwd: password updated` and `/etc/a.key: No such file` only name who or what is meant.
        let is_quoted = closed.len() < rest.len();
        let is_label = value.starts_with(' ') && word.text != "passwd" && !word.text.contains('.');
        (is_quoted || is_label).then_some(value.trim_start())?
    } else if is_flag && closed.starts_with([' ', ',']) {
        Some(closed.trim_start_matches([' ', ','])).filter(|value| !value.starts_with('-'))?
    } else {
        return None;
    };
    is_secret_name(word.text).then_some(line.len() - value.len())
}

/// The value in `${NAME:-value}`.
fn default_of_secret(word: &Word<'_>, line: &str) -> Option<Range<usize>> {
    let rest = line.get(word.end..)?;
    let value = rest.strip_prefix(":-").or_else(|| rest.strip_prefix(":="))?;
    let start = line.len() - value.len();
    let is_secret =
        line.get(..word.end - word.text.len())?.ends_with("${") && is_secret_name(word.text);
    is_secret.then(|| start..start + value.find('}').unwrap_or(value.len()))
}

fn is_secret_name(name: &str) -> bool {
    let name = name.trim_start_matches('-').to_ascii_lowercase().replace(['-', '.'], "_");
    let is_public = ["key", "pass", "chpasswd", "nopasswd", "lock_passwd"].contains(&name.as_str())
        || name.starts_with("pilotlight_")
        || name.contains("pub")
        || ["_file", "_path", "_dir", "_ttl", "_stdin", "_name", "_hash", "authentication"]
            .iter()
            .any(|ending| name.ends_with(ending));
    !is_public && holds_secret(&name)
}

/// `ann:hunter2`, and not `chpasswd: error` or `http://`.
fn is_password_pair(word: &Word<'_>, rest: &str) -> bool {
    !word.text.starts_with(|c: char| c.is_ascii_digit())
        && rest.strip_prefix(':').is_some_and(|value| !value.starts_with([' ', '/']))
}

/// What stands between the quotes that start there, or else the word.
fn value_at(line: &str, start: usize) -> Range<usize> {
    let rest = line.get(start..).unwrap_or_default();
    let Some(quote) = rest.chars().next().filter(|c| ['"', '\''].contains(c)) else {
        let length = rest.find(|c: char| c.is_whitespace() || "\"'&;|".contains(c));
        return start..start + length.unwrap_or(rest.len());
    };
    // bash shows `it's` as `'it'\''s'`, and JSON shows a quote as `\"`.
    let inside = rest.get(1..).unwrap_or_default().replace(r"'\''", "____");
    let length = inside.replace(&format!("\\{quote}"), "__").find(quote).unwrap_or(inside.len());
    start + 1..start + 1 + length
}

/// A switch, a path, a public key, or a variable that has yet to be expanded.
fn is_plainly_public(value: &str) -> bool {
    let word = value.trim_end_matches([',', '}', '.']).to_ascii_lowercase();
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        name.starts_with(['(', '{']) || name.chars().all(|c| c.is_ascii_alphabetic() || c == '_')
    });
    is_variable
        || ["", "true", "false", "yes", "no", "none", "null", "[redacted]"].contains(&word.as_str())
        || ["/etc/", "/run/", "/var/", "/root/", "/opt/", "/home/", "/tmp/", "ssh-", "{{", "`"]
            .iter()
            .any(|start| value.starts_with(start))
}

fn add_url_passwords(line: &str, found: &mut Vec<Range<usize>>) {
    for (index, separator) in line.match_indices("://") {
        let start = index + separator.len();
        let rest = line.get(start..).unwrap_or_default();
        let authority =
            rest.split(|c: char| c.is_whitespace() || c == '/').next().unwrap_or_default();
        let Some((login, _host)) = authority.rsplit_once('@') else { continue };
        match login.split_once(':') {
            Some((_, password)) if is_plainly_public(password) => {}
            Some((user, _)) => found.push(start + user.len() + 1..start + login.len()),
            // A token may stand in the place of the user's name.
            None if login.len() >= 20 => found.push(start..start + login.len()),
            None => {}
        }
    }
}

fn add_hashes(line: &str, found: &mut Vec<Range<usize>>) {
    for (index, _) in line.match_indices('$') {
        let rest = line.get(index..).unwrap_or_default();
        let is_new = found.last().is_none_or(|last| !last.contains(&index));
        if is_new
            && ["$1$", "$5$", "$6$", "$y$", "$2a$", "$2b$", "$2y$"]
                .iter()
                .any(|id| rest.starts_with(id))
        {
            let length = rest.find(|c: char| !(c.is_ascii_alphanumeric() || "$./=".contains(c)));
            let length = length.unwrap_or(rest.len());
            // `$1$2` is two of a script's arguments.
            if length > 8 {
                found.push(index..index + length);
            }
        }
    }
}

fn joined(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    let mut joined: Vec<Range<usize>> = Vec::new();
    for range in ranges {
        match joined.last_mut() {
            Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
            _ => joined.push(range),
        }
    }
    joined
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(line: &str) -> Vec<&str> {
        find(line).into_iter().map(|range| line.get(range).unwrap()).collect()
    }

    #[test]
    fn finds_each_form() {
        for line in [
            "fatal: https://ann:s3cr3t@example.com/a.git",
            "redis://:s3cr3t@db",
            "+ kubeadm join a:6443 --token s3cr3t --ttl 0",
            "k3s agent --token=s3cr3t",
            "Command: ['join', '--token', 's3cr3t']",
            "+ ROOT_PW=s3cr3t",
            "export MYSQL_PWD='s3cr3t'",
            "DBPASS=\"s3cr3t\" run",
            "GET /a?access_token=s3cr3t&b=1",
            "{'name': 'ann', 'plain_text_passwd': 's3cr3t'}",
            "{\"api_key\":\"s3cr3t\"}",
            "  password: s3cr3t",
            "password = s3cr3t",
            "API_TOKEN=${API_TOKEN:-s3cr3t}",
            "> Authorization: Bearer s3cr3t",
            "mysql -u root -ps3cr3t -e 'select 1'",
            "curl -u ann:s3cr3t https://a",
            "echo 'root:s3cr3t' | chpasswd",
        ] {
            assert_eq!(found(line), ["s3cr3t"], "{line}");
        }
        assert_eq!(found(r"+ TOKEN='it'\''s é' a"), [r"it'\''s é"]);
        assert_eq!(found("ann:$6$salt$hash:1"), ["$6$salt$hash"]);
    }

    #[test]
    fn leaves_what_is_no_secret() {
        for line in [
            "passwd: password updated successfully",
            "cat: /etc/a.key: No such file or directory",
            "PWD=/srv OLDPWD=/srv KEYBOARD=us BYPASS=all",
            "join --token $TOKEN --token-file /srv/t --password-stdin --token \"${T}\"",
            "PasswordAuthentication=no lock_passwd: false",
            "ann ALL=(ALL) NOPASSWD: ALL",
            "ssh://git@example.com:22/a https://example.com:8443/a@b",
            "mkdir -p /a",
            "chpasswd: line 1: missing new password",
        ] {
            assert_eq!(found(line), [""; 0], "{line}");
        }
    }
}
