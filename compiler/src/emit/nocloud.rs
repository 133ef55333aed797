//! The NoCloud target: a seed, as a directory or as a `cidata` image.

use crate::limits;
use hadris_fs::sync::Volume;
use hadris_fs::{Content, MountOptions, Node, OpenOptions, Tree};
use hadris_iso::sync::IsoFs;
use hadris_iso::{IsoId, IsoOptions};
use hadris_storage::{BlockSize, MemDevice};
use pilotlight_source::diagnostic::{Code, Diagnostic};
use pilotlight_source::location::Location;
use pilotlight_system::digest::sha256;
use std::error::Error;
use std::io::Read;

/// Each file's name and content.
pub type Seed = Vec<(&'static str, Vec<u8>)>;

pub const SEED_FILES: [&str; 4] = ["meta-data", "user-data", "vendor-data", "network-config"];

/// The instance id follows the content, so a node that boots a changed seed is provisioned again.
pub fn seed(user_data: String, network_config: Option<String>, server: Option<&str>) -> Seed {
    let (name, network) =
        (server.unwrap_or_default(), network_config.as_deref().unwrap_or_default());
    let digest = sha256(format!("{name}\n{user_data}{network}").as_bytes());
    let mut meta_data = format!("instance-id: pilotlight-{digest:.16}\n");
    if let Some(name) = server {
        meta_data += &format!("local-hostname: {}\n", serde_json::Value::from(name));
    }
    // Over HTTP, cloud-init retries a missing vendor-data for ten seconds.
    let mut seed = vec![
        ("meta-data", meta_data.into()),
        ("user-data", user_data.into()),
        ("vendor-data", Vec::new()),
    ];
    if let Some(text) = network_config {
        seed.push(("network-config", text.into()));
    }
    seed
}

pub fn image(seed: Seed) -> Result<Vec<u8>, Diagnostic> {
    write_image(seed).map_err(|error| {
        Diagnostic::error(
            Code::Output,
            &Location::new("the seed"),
            format!("cannot make the image: {error}"),
            "write a directory instead",
        )
    })
}

fn write_image(seed: Seed) -> Result<Vec<u8>, Box<dyn Error>> {
    let mut tree = Tree::new();
    for (name, content) in seed {
        tree.insert(name, Node::file(Content::bytes(content)))?;
    }
    let options =
        IsoOptions::default().with_id(IsoId::Volume, "CIDATA").with_joliet().with_rock_ridge();
    let size = usize::try_from(hadris_iso::plan(&tree, &options)?.size())?;
    let mut device =
        MemDevice::new(vec![0; size], BlockSize::new(2048).ok_or("no such block size")?);
    hadris_iso::sync::write(&mut device, &tree, &options)?;
    Ok(device.into_inner())
}

pub fn is_image(bytes: &[u8]) -> bool {
    bytes.get(0x8001..0x8006) == Some(b"CD001")
}

pub fn read_image(image: Vec<u8>, at: &Location) -> Result<Seed, Diagnostic> {
    let read = || {
        let device = MemDevice::new(image, BlockSize::new(2048)?);
        let volume = Volume::new(IsoFs::mount(device, MountOptions::new()).ok()?);
        let file = |name: &'static str| {
            let mut bytes = Vec::new();
            let file = volume.open(format!("/{name}"), OpenOptions::new().read()).ok()?;
            file.take(limits::FILE_BYTES as u64).read_to_end(&mut bytes).ok().map(|_| (name, bytes))
        };
        Some(SEED_FILES.into_iter().filter_map(file).collect::<Seed>())
            .filter(|files| !files.is_empty())
    };
    read().ok_or_else(|| {
        Diagnostic::error(
            Code::UnknownInput,
            at,
            "this image is no NoCloud seed",
            "give one that has user-data",
        )
    })
}
