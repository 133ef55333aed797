//! A rack that powers on at once, and its kernel beside nginx.

use super::nginx::Nginx;
use super::{Figure, amount, race, ratio};
use pilotlight_tests::programs::output_of;
use pilotlight_tests::project::Project;
use pilotlight_tests::server::Server;
use std::process::Command;
use std::sync::Barrier;
use std::time::Duration;

const MACHINES: usize = 1000;
const KERNEL_BYTES: usize = 16 << 20;

fn mac(index: usize) -> String {
    format!("52-54-00-00-{:02x}-{:02x}", index / 256, index % 256)
}

fn rack() -> Project {
    let project = Project::new(&[]);
    let mut inventory =
        "config: node\nboot: a\nboots: {a: {kernel: vmlinuz, once: true}}\nmachines:\n".to_owned();
    for index in 0..MACHINES {
        inventory += &format!("- {{hostname: w{index}, macs: [{}]}}\n", mac(index));
    }
    project
        .write("inventory.yaml", inventory)
        .write("node/cloud-config.yaml", "pilotlight: {edition: 2}\nruncmd: [date]")
        .write("config/vmlinuz", pilotlight_tests::noise(KERNEL_BYTES, 1))
        .run(&["build", "inventory.yaml", "--all-servers", "-o", "out"])
        .bytes();
    project
}

/// A script that leads to the disk counts as an error too.
fn errors(server: &Server) -> usize {
    let start = &Barrier::new(MACHINES);
    let boot = |index: usize| {
        start.wait();
        let answers = [
            ("/boot.ipxe".to_owned(), "chain".to_owned()),
            (format!("/ipxe?mac={}", mac(index)), format!("?machine=w{index} ")),
            (format!("/api/v1/machines/w{index}/meta-data"), format!("hostname: w{index}\n")),
            (format!("/api/v1/machines/w{index}/user-data"), format!("hostname: w{index}\n")),
        ];
        answers.iter().all(|(path, part)| {
            let answer = server.try_request(&format!("GET {path}"), &["User-Agent: iPXE"], "");
            answer.is_ok_and(|(status, body)| status == 200 && body.contains(part))
        })
    };
    std::thread::scope(|scope| {
        let boots: Vec<_> = (0..MACHINES).map(|index| scope.spawn(move || boot(index))).collect();
        boots.into_iter().map(|boot| boot.join().unwrap()).filter(|is_fine| !is_fine).count()
    })
}

fn download(url: &str) -> Duration {
    let figures = ["-w", "%{size_download} %{time_total}"];
    let said = output_of(
        Command::new("curl")
            .args(["-fs", "--noproxy", "*", "-o", "/dev/null"])
            .args(figures)
            .arg(url),
    );
    let (bytes, seconds) = said.split_once(' ').unwrap();
    assert_eq!(bytes, KERNEL_BYTES.to_string());
    Duration::from_secs_f64(seconds.parse().unwrap())
}

pub fn figures() -> Vec<Figure> {
    let project = rack();
    let server = Server::start(&project, &["--inventory", "inventory.yaml", "--artefacts", "out"]);
    let errors = errors(&server) as f64;
    let nginx = Nginx::start(&project, "config");
    let ours = format!("{}/public/vmlinuz?machine=w1", server.url);
    let times =
        race(101, [&mut || download(&ours), &mut || download(&format!("{}/vmlinuz", nginx.url))]);
    vec![
        amount("1,000 network boots at once, errors", errors, 0.0),
        ratio("a kernel of 16 MiB : nginx", times, 1.5),
    ]
}
