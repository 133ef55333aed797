//! The file name of a seed image, by which we know our own among a storage's ISOs.

pub fn file(vmid: u32, digest: &str) -> String {
    format!("pilotlight-{vmid}-{digest:.16}.iso")
}

/// The vmid that a file was made for, if it is a seed.
pub fn owner(file: &str) -> Option<u32> {
    let middle = file.strip_prefix("pilotlight-")?.strip_suffix(".iso")?;
    let (vmid, _digest) = middle.split_once('-')?;
    vmid.parse().ok()
}
