//! `--provider`.

use base64::prelude::{BASE64_STANDARD, Engine};
use pilotlight_tests::noise;
use pilotlight_tests::project::{Project, gunzip};

const LIMITS: [(&str, usize); 6] = [
    ("hetzner", 32_768),
    ("aws", 16_384),
    ("gce", 262_144),
    ("azure", 65_535),
    ("openstack", 49_149),
    ("digitalocean", 65_536),
];

#[test]
fn output_is_plain_up_to_the_limit_and_compressed_past_it() {
    let project = Project::new(&[("write_files/f", "a")]);
    let overhead = project.build(&[]).bytes().len() - 1;
    for (provider, limit) in LIMITS {
        project.write("config/write_files/f", "a".repeat(limit - overhead));
        assert_eq!(project.build(&["--provider", provider]).bytes().len(), limit, "{provider}");

        project.write("config/write_files/f", "a".repeat(limit - overhead + 1));
        let run = project.build(&["--provider", provider]);
        let compressed = match provider {
            "hetzner" => BASE64_STANDARD.decode(run.bytes()).unwrap(),
            "gce" | "digitalocean" => {
                let body = run
                    .text()
                    .rsplit("\n\n")
                    .next()
                    .unwrap()
                    .lines()
                    .filter(|line| !line.starts_with("--"));
                BASE64_STANDARD.decode(body.collect::<String>()).unwrap()
            }
            _ => run.bytes().to_vec(),
        };
        assert_eq!(gunzip(&compressed), project.build(&[]).bytes(), "{provider}");
    }
}

#[test]
fn what_cannot_fit_is_refused() {
    let project = Project::new(&[]);
    for (provider, limit) in LIMITS {
        project.write("config/write_files/f", noise(limit, 1));
        project
            .build(&["--provider", provider])
            .refused("config", "too-large")
            .said(&format!("takes {limit}"));
    }
}
