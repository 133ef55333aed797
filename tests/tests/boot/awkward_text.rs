//! Awkward text, through every path, value and content, into every target. It arrives unchanged or
//! is refused, and is never executed.

use pilotlight_tests::awkward::{PIECES, texts};
use pilotlight_tests::guest::Guest;
use pilotlight_tests::project::Project;
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Slot {
    Path,
    RunPath,
    Content,
    RunContent,
    ScriptPath,
    GeneratorPath,
    Variable,
    Argument,
    Comment,
    Package,
}
use Slot::*;
const SLOTS: [Slot; 10] = [
    Path,
    RunPath,
    Content,
    RunContent,
    ScriptPath,
    GeneratorPath,
    Variable,
    Argument,
    Comment,
    Package,
];

/// A config with these uses, and each file that the node must then have, with its content.
fn config(uses: &[(usize, &str, Slot)]) -> (Project, Vec<(String, String)>) {
    let (mut project, mut expected) = (Project::new(&[]), Vec::new());
    let (mut commands, mut users, mut packages): (Vec<Value>, Vec<Value>, Vec<Value>) =
        Default::default();
    for (number, text, slot) in uses.iter().copied() {
        let out = format!("/opt/{slot:?}/{number}");
        let put = |path: &str, content: &str, stat: &str| {
            project
                .write(&format!("config/write_files{path}"), content)
                .write(&format!("config/write_files{path}.stat"), stat);
        };
        let (named, mut wanted) = (format!("{out}/{text}"), (out.clone(), text.to_owned()));
        let record = |words: &[&str]| {
            json!(
                [&["sh", "-c", "mkdir -p \"${0%/*}\"; printf %s \"$1\" >\"$0\"", &out][..], words]
                    .concat()
            )
        };
        match slot {
            Path => {
                put(&named, "x", "");
                wanted = (named, "x".into());
            }
            RunPath => {
                put(&format!("/run{named}"), "x", "");
                wanted = (format!("/run{named}"), "x".into());
            }
            Content => put(&out, text, ""),
            RunContent => {
                put(&format!("/run{out}"), text, "");
                wanted.0 = format!("/run{out}");
            }
            ScriptPath => {
                put(&named, "#!/bin/sh\nprintf x >\"$0.ran\"", super::SCRIPT);
                wanted = (named + ".ran", "x".into());
            }
            GeneratorPath => {
                put(&named, "printf x", "execute: remote");
                wanted = (named, "x".into());
            }
            Variable => {
                project = project.env(&format!("CLOUD_ENV_V{number}"), text);
                commands.push(
                    format!("mkdir -p /opt/Variable; printf %s \"$V{number}\" >{out}").into(),
                );
            }
            Argument => commands.push(record(&[text])),
            Comment => {
                users.push(json!({"name": format!("u{number}"), "gecos": text}));
                commands.push(format!("mkdir -p /opt/Comment; getent passwd u{number} | cut -d: -f5 | head -c -1 >{out}").into());
            }
            Package => packages.push(text.into()),
        }
        if slot != Package {
            expected.push(wanted);
        }
    }
    let settings = json!({"package_update": false, "package_upgrade": false, "runcmd": commands, "users": users});
    project.write("config/cloud-config.yaml", settings.to_string().replace('\u{2028}', "\\u2028"));
    project.write(
        "config/packages",
        packages.iter().map(|name| format!("[{name}, '1']\n")).collect::<String>(),
    );
    (project, expected)
}

/// `deliver` takes the artefact to a guest that has yet to boot, and gives the probe that waits.
fn arrives_or_is_refused(
    arguments: &[&str],
    deliver: impl Fn(&[u8]) -> (Guest, Option<&'static str>),
) {
    let texts = texts();
    let every_use = texts
        .iter()
        .enumerate()
        .flat_map(|(number, text)| SLOTS.map(|slot| (number, text.as_str(), slot)));
    let is_taken = |one: &(usize, &str, Slot)| {
        let run = config(&[*one]).0.build(arguments);
        assert!(
            run.code == Some(0) || (run.code == Some(1) && run.stderr.contains("error[")),
            "{one:?}: {}",
            run.stderr
        );
        run.code == Some(0)
    };
    let mut taken: Vec<_> = every_use.filter(is_taken).collect();
    for slot in [Content, RunContent, Variable, Argument] {
        assert_eq!(
            taken.iter().filter(|one| one.2 == slot).count(),
            texts.len(),
            "{slot:?} has to take any text"
        );
    }
    assert!(taken.iter().filter(|one| one.2 == Path).count() > PIECES.len() / 2);
    // No guest has these packages. A name that is taken has nothing in it that a shell acts on.
    for (_, name, _) in taken.extract_if(.., |one| one.2 == Package) {
        assert!(!name.contains(['$', '`', ';', '\'', '"', '\n', '&', '|']), "{name}");
    }

    let (project, expected) = config(&taken);
    let (guest, wait) = deliver(project.build(arguments).bytes());
    guest.put("/expected.json", json!(expected).to_string(), 0o644);
    let compare = "python3 -c 'import json, os\nfor path, text in json.load(open(\"/expected.json\")):
 found = os.path.exists(path) and open(path, newline=\"\").read()\n if found != text: print(ascii((path, text, found)))'";
    let probes = [("wrong", compare), ("executed", "find / /run /tmp -xdev -name CANARY")];
    let seen =
        guest.boot(&Vec::from_iter(wait.map(|wait| ("wait", wait)).into_iter().chain(probes)));
    assert_eq!([&seen["wrong"], &seen["executed"]], ["", ""]);
}

fn with_agent(guest: Guest) -> Guest {
    guest.bake_agent("/usr/bin");
    guest
}

#[test]
fn through_cloud_init() {
    for agent in ["none", "baked"] {
        arrives_or_is_refused(&["--agent", agent], |user_data| {
            let guest = with_agent(Guest::container());
            guest.seed(user_data);
            (guest, None)
        });
    }
}

#[test]
fn through_ignition() {
    for agent in ["none", "baked"] {
        arrives_or_is_refused(&["--target", "ignition", "--agent", agent], |config| {
            (with_agent(Guest::ignited(config)), None)
        });
    }
}

#[test]
fn through_the_post_install() {
    arrives_or_is_refused(&["--target", "installimage", "--agent", "none"], |script| {
        let guest = Guest::container();
        assert!(guest.put("/post-install", script, 0o755).chroot("/post-install"));
        (guest, None)
    });
}

#[test]
fn through_the_ssh_script() {
    arrives_or_is_refused(&["--target", "script"], |script| {
        let guest = Guest::container();
        guest.put("/script", script, 0o644);
        (guest, Some("systemctl is-system-running --wait; bash -s </script"))
    });
}

/// These carry what has been booted above.
#[test]
fn through_butane_and_a_seed() {
    let texts = texts();
    let uses: Vec<_> = texts
        .iter()
        .enumerate()
        .flat_map(|(number, text)| {
            [Content, RunContent, Variable, Argument].map(|slot| (number, text.as_str(), slot))
        })
        .collect();
    let (project, _) = config(&uses);
    for (target, output) in [("butane", "bu"), ("ignition", "ign"), ("nocloud", "seed")] {
        project.build(&["--target", target, "-o", output]).bytes();
    }
    assert_eq!(project.run(&["diff", "bu", "ign"]).text(), "");
    assert_eq!(std::fs::read(project.path("seed/user-data")).unwrap(), project.build(&[]).bytes());
}
