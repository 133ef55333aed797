//! The codes by which `disk_setup` names a partition's type.

use pilotlight_protocol::disk::Table;

/// Each MBR code with its GPT type.
const TYPES: &[(&str, &str)] = &[
    ("83", "0fc63daf-8483-4772-8e79-3d69d8477de4"),
    ("82", "0657fd6d-a4ab-43c4-84e5-0933c84b4f4f"),
    ("8e", "e6d6d379-f507-44c2-a23c-238f2a3df928"),
    ("fd", "a19d880f-05fc-4d3b-a006-743f0f84911e"),
    ("ef", "c12a7328-f81f-11d2-ba4b-00a0c93ec93b"),
    ("07", BASIC_DATA),
    ("01", BASIC_DATA),
    ("04", BASIC_DATA),
    ("06", BASIC_DATA),
    ("0b", BASIC_DATA),
    ("0c", BASIC_DATA),
    ("0e", BASIC_DATA),
    ("27", "de94bba4-06d1-4d40-a16a-bfd50179d6ac"),
    ("85", "5dfbf5f4-2848-4bac-aa5e-0d9a20b745a6"),
    ("a5", "516e7cb4-6ecf-11d6-8ff8-00022d09712b"),
    ("bf", "6a85cf4d-1dd2-11b2-99a6-080020736631"),
    ("ea", "bc13c2ff-59e6-4262-a352-b275fd6f7172"),
];
const BASIC_DATA: &str = "ebd0a0a2-b9e5-4433-87c0-68b6b72699c7";
/// The codes of `sgdisk` for types that only GPT has.
const GPT_TYPES: &[(&str, &str)] = &[
    ("ef02", "21686148-6449-6e6f-744e-656564454649"),
    ("8301", "8da63339-0007-60c0-c436-083ac8230908"),
    ("8302", "933ac7e1-2eb4-4f13-b844-0e14e2aef915"),
    ("8304", "4f68bce3-e8cd-4db1-96e7-fbcaf984b709"),
    ("8306", "3b8f8425-20e0-4f3b-907f-1a25a76f98e8"),
    ("8309", "ca7d7ccb-63ed-4c53-861c-1742536059cc"),
    ("8310", "4d21b016-b534-45c2-a9fb-5c16e091fd2d"),
    ("bf01", "6a898cc3-1dd2-11b2-99a6-080020736631"),
];

/// The type as this table spells it, and then as the other kind of table would.
pub fn of(written: &str, table: Table) -> Option<Vec<String>> {
    let written = written.to_ascii_lowercase();
    if let Some((_, gpt)) = GPT_TYPES.iter().find(|(code, _)| *code == written) {
        return (table == Table::Gpt).then(|| vec![(*gpt).to_owned()]);
    }
    let code = format!(
        "{:0>2}",
        written.strip_suffix("00").filter(|code| code.len() == 2).unwrap_or(&written)
    );
    let is_hex = written.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    match (TYPES.iter().find(|(mbr, gpt)| *mbr == code || *gpt == written), table) {
        (Some((mbr, gpt)), Table::Gpt) => Some(vec![(*gpt).to_owned(), (*mbr).to_owned()]),
        (Some((mbr, gpt)), Table::Mbr) => Some(vec![(*mbr).to_owned(), (*gpt).to_owned()]),
        (None, Table::Gpt) => (is_hex && written.len() == 36).then(|| vec![written]),
        (None, Table::Mbr) => (is_hex && code.len() == 2).then(|| vec![code]),
    }
}
