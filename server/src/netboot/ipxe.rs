//! Writes iPXE scripts.

/// The first six parameters are Matchbox's. A serial may have spaces, so it is encoded.
pub const FIRST_SCRIPT: &str = "#!ipxe\nchain ipxe?uuid=${uuid}&mac=${mac:hexhyp}&domain=${domain:uristring}\
    &hostname=${hostname:uristring}&serial=${serial:uristring}&arch=${buildarch:uristring}\
    &platform=${platform}&manufacturer=${manufacturer:uristring}&product=${product:uristring}\n";

/// UEFI firmware goes on to its next entry only after a failure. After a success, it shows its menu.
pub const DISK: &str = "#!ipxe\niseq ${platform} efi && exit 1 ||\nexit\n";

/// A setting that nobody has, and that so expands to nothing. iPXE looks for its operators before that.
const NOTHING: &str = "${pilotlight-nothing}";
const BIOS_DISKS: std::ops::RangeInclusive<u8> = 0x80..=0x87;

pub struct NetworkBoot {
    /// A URL, like each of `initrds`.
    pub kernel: String,
    pub initrds: Vec<String>,
    pub arguments: Vec<String>,
}

impl NetworkBoot {
    pub fn script(&self) -> String {
        format!("#!ipxe\n{}", self.commands())
    }

    /// Under UEFI, iPXE cannot tell a blank disk from one that it fails to boot, so there it gives up.
    pub fn script_for_blank_disks(&self) -> String {
        let mut script = "#!ipxe\niseq ${platform} pcbios || exit 1\n".to_owned();
        for drive in BIOS_DISKS {
            script += &format!("sanboot --no-describe --drive {drive:#x} ||\n");
        }
        script + &self.commands()
    }

    fn commands(&self) -> String {
        let mut words = vec![self.kernel.clone()];
        let mut initrds = String::new();
        // Under UEFI, an older kernel loads each initrd itself, by the name that it is given.
        let has_names = self.arguments.iter().any(|argument| argument.starts_with("initrd="));
        for (index, url) in self.initrds.iter().enumerate() {
            if has_names {
                initrds += &format!("initrd {}\n", as_text(url));
            } else {
                words.push(format!("initrd=initrd{index}"));
                initrds += &format!("initrd --name initrd{index} {}\n", as_text(url));
            }
        }
        words.extend(self.arguments.iter().cloned());
        format!("kernel {}\n{initrds}boot\n", as_text(&words.join(" ")))
    }
}

/// iPXE has no quoting. A word alone can be an operator or start a comment, and a backslash can join lines.
fn as_text(text: &str) -> String {
    let guard = |word: &str| {
        let is_special = ["||", "&&", ";"].contains(&word) || word.starts_with('#');
        let before = if is_special { NOTHING } else { "" };
        let after = if word.ends_with('\\') { NOTHING } else { "" };
        format!("{before}{word}{after}")
    };
    text.split_ascii_whitespace().map(guard).collect::<Vec<_>>().join(" ")
}
