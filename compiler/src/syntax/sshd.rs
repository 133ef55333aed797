//! `sshd_config`. sshd refuses to start over any line that it does not understand.

use super::{Backslash, Line, lines, report_unknown, starts_with_hash};
use crate::model::shape::is_digits;
use pilotlight_source::diagnostic::{Code, Diagnostics};
use pilotlight_source::location::Location;

const SWITCHES: &str = "AllowAgentForwarding ChallengeResponseAuthentication DebianBanner DisableForwarding \
    ExposeAuthInfo GSSAPIAuthentication GSSAPICleanupCredentials GSSAPIKeyExchange \
    GSSAPIStoreCredentialsOnRekey GSSAPIStrictAcceptorCheck HostbasedAuthentication \
    HostbasedUsesNameFromPacketOnly IgnoreUserKnownHosts KbdInteractiveAuthentication KeepAlive \
    KerberosAuthentication KerberosOrLocalPasswd KerberosTicketCleanup PasswordAuthentication \
    PermitEmptyPasswords PermitTTY PermitUserRC PrintLastLog PrintMotd PubkeyAuthentication \
    RefuseConnection StreamLocalBindUnlink StrictModes TCPKeepAlive UseDNS UsePAM X11Forwarding \
    X11UseLocalhost";
const NUMBERS: &str =
    "ClientAliveCountMax MaxAuthTries MaxSessions RequiredRSASize X11DisplayOffset";
const TIMES: &str = "ClientAliveInterval LoginGraceTime";
const SINGLE_WORDS: &str = "AuthorizedKeysCommandUser AuthorizedPrincipalsCommandUser AuthorizedPrincipalsFile Banner \
    CASignatureAlgorithms ChrootDirectory Ciphers FingerprintHash GSSAPIKexAlgorithms \
    HostCertificate HostKey HostKeyAgent HostKeyAlgorithms HostbasedAcceptedAlgorithms \
    HostbasedAcceptedKeyTypes KexAlgorithms MACs MaxStartups ModuliFile PAMServiceName \
    PerSourceMaxStartups PerSourceNetBlockSize PerSourcePenaltyExemptList PermitUserEnvironment \
    PidFile PubkeyAcceptedAlgorithms PubkeyAcceptedKeyTypes RDomain SecurityKeyProvider SshdAuthPath \
    SshdSessionPath StreamLocalBindMask TrustedUserCAKeys UnusedConnectionTimeout XAuthLocation";
const OTHERS: &str = "AcceptEnv AllowGroups AllowUsers AuthenticationMethods AuthorizedKeysCommand AuthorizedKeysFile \
    AuthorizedPrincipalsCommand ChannelTimeout DenyGroups DenyUsers ForceCommand IPQoS Include \
    ListenAddress LogVerbose Match PerSourcePenalties PermitListen PermitOpen Port PubkeyAuthOptions \
    RekeyLimit RevokedKeys SetEnv Subsystem VersionAddendum";
/// sshd passes over these, whatever follows them.
const RETIRED: &str = "AFSTokenPassing AuthorizedKeysFile2 CheckMail DSAAuthentication HostDSAKey KerberosGetAFSToken \
    KerberosTgtPassing KeyRegenerationInterval Protocol ReverseMappingCheck RhostsAuthentication \
    RhostsRSAAuthentication RSAAuthentication ServerKeyBits SkeyAuthentication UseLogin \
    UsePrivilegeSeparation VerifyReverseMapping";
const CLIENTS: &str = "ForwardAgent ForwardX11 HashKnownHosts Host HostName IdentitiesOnly IdentityFile ProxyCommand \
    ProxyJump SendEnv ServerAliveCountMax ServerAliveInterval StrictHostKeyChecking User \
    UserKnownHostsFile";
const NOT_IN_MATCH: &str = "AddressFamily Ciphers Compression HostCertificate HostKey HostKeyAlgorithms KexAlgorithms \
    ListenAddress LoginGraceTime MACs MaxStartups PermitUserEnvironment PidFile Port PrintLastLog \
    PrintMotd StrictModes SyslogFacility TCPKeepAlive UseDNS UsePAM";
/// Each line of these adds to the earlier ones. Of any other keyword, the first line wins.
const REPEATABLE: &str = "AcceptEnv AllowGroups AllowUsers DenyGroups DenyUsers HostCertificate HostKey Include \
    ListenAddress PerSourcePenalties Port Subsystem";
const CHOICES: &[(&str, &str)] = &[
    ("AddressFamily", "any inet inet6"),
    ("AllowStreamLocalForwarding", "yes no all local remote"),
    ("AllowTcpForwarding", "yes no all local remote"),
    ("Compression", "yes no delayed"),
    ("GatewayPorts", "yes no clientspecified"),
    ("IgnoreRhosts", "yes no shosts-only"),
    ("LogLevel", "quiet fatal error info verbose debug debug1 debug2 debug3 silent"),
    ("PermitRootLogin", "yes no prohibit-password without-password forced-commands-only"),
    ("PermitTunnel", "yes no point-to-point ethernet"),
    (
        "SyslogFacility",
        "daemon user auth authpriv local0 local1 local2 local3 local4 local5 local6 local7",
    ),
];

/// How the names of each keyword's algorithms start.
const ALGORITHMS: &[(&str, &str)] = &[
    ("Ciphers", "aes chacha20 3des rijndael"),
    ("MACs", "hmac-sha hmac-md5 umac"),
    ("KexAlgorithms", "curve25519 diffie-hellman ecdh sntrup mlkem"),
];
const DROPPED_ALGORITHMS: &str = "arcfour blowfish cast128 hmac-ripemd160";

/// A line before the first `Match`.
pub struct Setting {
    /// As the manual spells it.
    pub keyword: &'static str,
    pub value: String,
    pub at: Location,
}

impl Setting {
    pub fn adds_up(&self) -> bool {
        has(REPEATABLE, self.keyword)
    }
}

fn has(list: &str, keyword: &str) -> bool {
    list.split(' ').any(|own| own.eq_ignore_ascii_case(keyword))
}

fn keywords() -> impl Iterator<Item = &'static str> {
    let lists = [SWITCHES, NUMBERS, TIMES, SINGLE_WORDS, OTHERS, RETIRED];
    lists
        .into_iter()
        .flat_map(|list| list.split(' '))
        .chain(CHOICES.iter().map(|(keyword, _)| *keyword))
}

pub fn check(text: &str, found: &mut Diagnostics) -> Vec<Setting> {
    let (mut settings, mut is_in_match) = (Vec::new(), false);
    for Line { text, at } in lines(text, starts_with_hash, Backslash::IsPlain) {
        let (written, rest) = text.split_once([' ', '\t', '=']).unwrap_or((&text, ""));
        let rest = rest.trim_start().strip_prefix('=').unwrap_or(rest);
        let words: Vec<&str> =
            rest.split_whitespace().take_while(|word| !word.starts_with('#')).collect();
        let Some(keyword) = keywords().find(|keyword| keyword.eq_ignore_ascii_case(written)) else {
            if has(CLIENTS, written) {
                found.error(
                    Code::UnknownKeyword,
                    &at,
                    format!("`{written}` is the client's, and not sshd's"),
                    "move it to ssh_config",
                );
            } else {
                report_unknown(written, keywords(), "sshd", &at, found);
            }
            continue;
        };
        if keyword == "Match" {
            is_in_match = !rest.trim().eq_ignore_ascii_case("all");
        }
        check_algorithms(keyword, &words, &at, found);
        if let Some(expected) = expectation(keyword, &words) {
            found.error(
                Code::BadSyntax,
                &at,
                format!("sshd does not take this value for `{keyword}`"),
                format!("give it {expected}"),
            );
        } else if is_in_match && has(NOT_IN_MATCH, keyword) {
            let message = format!(
                "`{keyword}` cannot stand in a `Match` block, which lasts to the end of the file"
            );
            found.error(Code::BadSyntax, &at, message, "move it above the first `Match`");
        } else if !is_in_match && keyword != "Match" {
            settings.push(Setting { keyword, value: words.join(" "), at });
        }
    }
    let setting =
        |keyword: &str| settings.iter().find(|setting: &&Setting| setting.keyword == keyword);
    if let Some(command) =
        setting("AuthorizedKeysCommand").filter(|command| command.value != "none")
        && setting("AuthorizedKeysCommandUser").is_none()
    {
        let message =
            "sshd does not start with this, unless some file sets `AuthorizedKeysCommandUser`";
        found.warning(
            Code::BadSyntax,
            &command.at,
            message,
            "add `AuthorizedKeysCommandUser nobody`",
        );
    }
    settings
}

/// sshd gains algorithms, so only one that it has dropped is an error.
fn check_algorithms(keyword: &str, words: &[&str], at: &Location, found: &mut Diagnostics) {
    let Some((_, families)) = ALGORITHMS.iter().find(|(own, _)| *own == keyword) else { return };
    // A list that starts with `-` takes algorithms away, and may name any.
    let [list] = words else { return };
    for name in list
        .trim_matches('"')
        .trim_start_matches(['+', '^'])
        .split(',')
        .filter(|_| !list.starts_with('-'))
    {
        let is_of = |families: &str| families.split(' ').any(|family| name.starts_with(family));
        if is_of(DROPPED_ALGORITHMS) {
            return found.error(
                Code::BadSyntax,
                at,
                format!("sshd has dropped `{name:.40}`, and does not start with it"),
                "remove it from the list",
            );
        } else if !is_of(families) && !name.is_empty() {
            return found.warning(
                Code::UnknownKeyword,
                at,
                format!("we know no algorithm `{name:.40}`"),
                "check it against `ssh -Q`",
            );
        }
    }
}

fn has_criteria(words: &[&str]) -> bool {
    match words {
        [] => false,
        [only] => has("all invalid-user", only) || only.contains('='),
        [first, ..] => {
            first.contains('=')
                || has(
                    "all invalid-user address group host localaddress localport rdomain user version",
                    first,
                )
        }
    }
}

/// What the keyword takes, if these words are not that.
fn expectation(keyword: &str, words: &[&str]) -> Option<String> {
    let single = match words {
        [word] => Some(word.trim_matches(['"', '\''])),
        _ => None,
    };
    let choices = CHOICES.iter().find(|(own, _)| *own == keyword).map(|(_, choices)| *choices);
    let is_time = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_digit())
            && word.chars().all(|c| c.is_ascii_digit() || "smhdw".contains(c.to_ascii_lowercase()))
    };
    let (fits, expected) =
        if let Some(choices) = choices.or(has(SWITCHES, keyword).then_some("yes no")) {
            (
                single.is_some_and(|word| has(choices, word)),
                format!("one of: {}", choices.replace(' ', ", ")),
            )
        } else if keyword == "Port" {
            // The name of a service does too.
            let is_port = |word: &str| {
                if is_digits(word) {
                    word.parse::<u16>().is_ok_and(|port| port > 0)
                } else {
                    word.starts_with(char::is_lowercase)
                }
            };
            (single.is_some_and(is_port), "one number from 1 to 65535".to_owned())
        } else if has(NUMBERS, keyword) {
            (single.is_some_and(is_digits), "a whole number".to_owned())
        } else if has(TIMES, keyword) {
            (single.is_some_and(is_time), "a time such as 30 or 2m".to_owned())
        } else if has(SINGLE_WORDS, keyword) {
            let is_quoted = words.first().is_some_and(|word| word.contains(['"', '\'', '\\']));
            (single.is_some() || is_quoted, "one word; a list has commas and no spaces".to_owned())
        } else if keyword == "Match" {
            (has_criteria(words), "pairs such as `User ann`, or `all`".to_owned())
        } else {
            (!words.is_empty(), "a value".to_owned())
        };
    (!fits).then_some(expected)
}
